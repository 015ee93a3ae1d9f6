//! A policy is loaded and checked or its fault is told, and the short cut through a long list of
//! rules reads what `toml` reads.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tenter_fuzz::{PROJECT, isolate};
use tenter_hosts::COPILOT;
use tenter_policy::{Policy, both_readings};

fuzz_target!(init: isolate(), |text: &str| {
    // Only a long list takes the short cut, and its last rule never does.
    let last = format!("[[rule]]\nname = 'z'\ndecision = 'ask'\n#{}", " ".repeat(2048));
    if let Some([quick, whole]) = both_readings(&format!("\n{text}\n{last}")) {
        assert_eq!(quick, whole);
    }
    match Policy::parse(text).and_then(|policy| policy.load(&PROJECT)) {
        Ok(layers) => drop(layers.check(COPILOT)),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
