//! A stream gives the same messages however it is split, and encoding them loses nothing.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tenter_copilot::reframe;

fuzz_target!(|input: &[u8]| {
    check(input);
    // Few changes to a body leave its length right, so the input is also tried as one.
    check(&[format!("Content-Length: {}\r\n\r\n", input.len()).as_bytes(), input].concat());
});

fn check(stream: &[u8]) {
    let whole = reframe([stream]);
    assert_eq!(reframe(stream.chunks(1 + stream.len() % 13)), whole);
    assert_eq!(reframe([&whole.0[..]]), (whole.0, None));
}
