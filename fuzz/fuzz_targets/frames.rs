//! A stream gives the same messages however it is split, and encoding them loses nothing.

#![no_main]

use bytes::BytesMut;
use libfuzzer_sys::fuzz_target;
use tenter_wire::{FrameError, frame};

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

/// Decodes a stream that arrives in `pieces`, reads each message as the relay may, and encodes it
/// again. Returns those frames, and the error that ended the stream.
fn reframe<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (BytesMut, Option<String>) {
    let mut frames = BytesMut::new();
    let error = pass_on(pieces, &mut frames).err();
    (frames, error.as_ref().map(FrameError::to_string))
}

fn pass_on<'a>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
    frames: &mut BytesMut,
) -> Result<(), FrameError> {
    let mut held = BytesMut::new();
    for piece in pieces {
        held.extend_from_slice(piece);
        while let Some(message) = frame::decode(&mut held)? {
            message.reply(&message.pruned("params"));
            let _ = message.result();
            frame::encode(&message, frames);
        }
    }
    frame::decode_last(&mut held).map(drop)
}
