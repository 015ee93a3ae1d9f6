//! Any line of Bash is judged or refused, in bounded time, memory and stack.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tenter_fuzz::{isolate, judge_command, stretched};
use tenter_hooks::Shell;

fuzz_target!(init: isolate(), |line: &str| {
    judge_command(&stretched(line, 50_000), Shell::Bash);
});
