//! What the `frames` fuzz target may do with the codec.

use bytes::BytesMut;
use tokio_util::codec::{Decoder, Encoder};

use super::{FrameError, Frames};

/// Decodes a stream that arrives in `pieces`, reads each message as the relay may, and encodes it
/// again. Returns those frames, and the error that ended the stream.
pub fn reframe<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<u8>, Option<String>) {
    let mut frames = BytesMut::new();
    let error = pass_on(pieces, &mut frames).err();
    (frames.into(), error.as_ref().map(FrameError::to_string))
}

fn pass_on<'a>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
    frames: &mut BytesMut,
) -> Result<(), FrameError> {
    let mut held = BytesMut::new();
    for piece in pieces {
        held.extend_from_slice(piece);
        while let Some(message) = Frames.decode(&mut held)? {
            message.reply(&message.pruned("params"));
            let _ = message.clone().into_result();
            Frames.encode(message, frames)?;
        }
    }
    Frames.decode_eof(&mut held).map(drop)
}
