//! Cuts a byte stream into messages.

use std::io;

use bytes::{Buf, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

use super::Message;

/// A session's whole history comes back in one frame, so this is generous.
const MAX_BODY_BYTES: usize = 256 << 20;
const MAX_HEADER_BYTES: usize = 1024;
const END_OF_HEADER: &[u8] = b"\r\n\r\n";

/// The codec. After an error the stream cannot be resumed: the lost frame may have been a hook.
pub(crate) struct Frames;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrameError {
    #[error("a frame has no valid Content-Length header")]
    Header,
    #[error("a frame of {0} bytes is over the limit of {MAX_BODY_BYTES}")]
    Oversized(usize),
    #[error("a frame is not a JSON-RPC message: {0}")]
    Body(#[from] serde_json::Error),
    #[error("the stream ended in the middle of a frame")]
    CutOff,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Decoder for Frames {
    type Item = Message;
    type Error = FrameError;

    fn decode(&mut self, bytes: &mut BytesMut) -> Result<Option<Message>, FrameError> {
        // Bare JSON would wait for the end of a header for ever.
        if bytes.starts_with(b"{") {
            return Err(FrameError::Header);
        }
        let start = &bytes[..bytes.len().min(MAX_HEADER_BYTES)];
        let Some(header_length) = memchr::memmem::find(start, END_OF_HEADER) else {
            let more_may_come = start.len() < MAX_HEADER_BYTES;
            return if more_may_come { Ok(None) } else { Err(FrameError::Header) };
        };
        let body_length = content_length(&start[..header_length]).ok_or(FrameError::Header)?;
        if body_length > MAX_BODY_BYTES {
            return Err(FrameError::Oversized(body_length));
        }
        let body_start = header_length + END_OF_HEADER.len();
        let Some(body) = bytes.get(body_start..body_start + body_length) else { return Ok(None) };
        let message = Message::parse(body)?;
        bytes.advance(body_start + body_length);
        Ok(Some(message))
    }

    fn decode_eof(&mut self, bytes: &mut BytesMut) -> Result<Option<Message>, FrameError> {
        match self.decode(bytes)? {
            None if !bytes.trim_ascii().is_empty() => Err(FrameError::CutOff),
            message => Ok(message),
        }
    }
}

impl Encoder<Message> for Frames {
    type Error = FrameError;

    fn encode(&mut self, message: Message, bytes: &mut BytesMut) -> Result<(), FrameError> {
        let body = serde_json::to_vec(&message)?;
        bytes.extend_from_slice(format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes());
        bytes.extend_from_slice(&body);
        Ok(())
    }
}

fn content_length(header: &[u8]) -> Option<usize> {
    let mut fields = str::from_utf8(header).ok()?.lines().filter_map(|line| line.split_once(':'));
    let (_, length) =
        fields.find(|(name, _)| name.trim().eq_ignore_ascii_case("content-length"))?;
    length.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &str) -> Result<Option<Message>, FrameError> {
        Frames.decode_eof(&mut BytesMut::from(bytes))
    }

    #[test]
    fn a_message_survives_any_split_with_its_unknown_fields_and_numbers() {
        let body = r#"{"method":"é","params":{"n":123456789012345678901234567890},"x":1.50}"#;
        let frame = format!("content-length:{}\r\nContent-Type: json\r\n\r\n{body}", body.len());
        for split in 0..frame.len() {
            let mut bytes = BytesMut::from(&frame.as_bytes()[..split]);
            assert!(Frames.decode(&mut bytes).unwrap().is_none());
            bytes.extend_from_slice(&frame.as_bytes()[split..]);
            let message = Frames.decode(&mut bytes).unwrap().unwrap();
            assert_eq!(serde_json::to_string(&message).unwrap(), body);
        }
    }

    #[test]
    fn each_kind_of_bad_frame_has_its_own_error() {
        assert!(matches!(decode("Content-Length: -1\r\n\r\n"), Err(FrameError::Header)));
        assert!(matches!(decode("{\"id\":1}\n"), Err(FrameError::Header)));
        assert!(matches!(decode("{\r\nContent-Length: 2\r\n\r\n{}"), Err(FrameError::Header)));
        assert!(matches!(decode(&"x".repeat(2000)), Err(FrameError::Header)));
        assert!(matches!(
            decode("Content-Length: 999999999\r\n\r\n"),
            Err(FrameError::Oversized(_))
        ));
        assert!(matches!(decode("Content-Length: 2\r\n\r\n[]"), Err(FrameError::Body(_))));
        assert!(matches!(decode("Content-Length: 9\r\n\r\n{}"), Err(FrameError::CutOff)));
    }
}
