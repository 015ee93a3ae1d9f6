//! A patch is judged or refused, and means the same with either line ending.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::json;
use tenter_fuzz::{isolate, judge, stretched};
use tenter_hosts::{CODEX, COPILOT};

fuzz_target!(init: isolate(), |patch: &str| {
    let patch = stretched(patch, 50_000);
    let tool = (COPILOT.describe)("apply_patch", &json!({"input": patch}));
    assert!(!tool.actions.is_empty(), "a patch without effects would pass every rule");
    judge(&tool);
    if !patch.contains('\r') {
        let args = json!({"command": patch.replace('\n', "\r\n")});
        assert_eq!((CODEX.describe)("apply_patch", &args).actions, tool.actions);
    }
});
