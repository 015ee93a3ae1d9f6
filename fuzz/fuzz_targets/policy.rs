//! A policy is loaded and checked, or its fault is told.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tenter_fuzz::{PROJECT, isolate};
use tenter_hosts::COPILOT;
use tenter_policy::Policy;

fuzz_target!(init: isolate(), |text: &str| {
    match Policy::parse(text).and_then(|policy| policy.load(&PROJECT)) {
        Ok(layers) => drop(layers.check(COPILOT)),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
