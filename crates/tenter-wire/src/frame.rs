//! Cuts a byte stream into messages.

use std::io;

use bytes::{Buf, BytesMut};

use crate::message::Message;

/// A session's whole history comes back in one frame, so this is generous.
const MAX_BODY_BYTES: usize = 256 << 20;
const MAX_HEADER_BYTES: usize = 1024;
const END_OF_HEADER: &[u8] = b"\r\n\r\n";

/// Why a stream cannot be read any further. No frame is skipped: it may have been a hook call.
#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    /// The header is missing, malformed or too long.
    #[error("a frame has no valid Content-Length header")]
    Header,
    /// The header announces this many bytes.
    #[error("a frame of {0} bytes is over the limit of {MAX_BODY_BYTES}")]
    Oversized(usize),
    /// The body is not a JSON object.
    #[error("a frame is not a JSON-RPC message: {0}")]
    Body(#[from] serde_json::Error),
    /// Bytes were left over at the end.
    #[error("the stream ended in the middle of a frame")]
    CutOff,
    /// The stream itself failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Takes the first frame off `bytes`. `None` if it is not whole yet.
pub fn decode(bytes: &mut BytesMut) -> Result<Option<Message>, FrameError> {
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
    let message = Message::from_body(body)?;
    bytes.advance(body_start + body_length);
    Ok(Some(message))
}

/// Like [`decode`], once the stream has ended.
pub fn decode_last(bytes: &mut BytesMut) -> Result<Option<Message>, FrameError> {
    match decode(bytes)? {
        None if !bytes.trim_ascii().is_empty() => Err(FrameError::CutOff),
        message => Ok(message),
    }
}

/// Appends the frame of `message` to `bytes`.
pub fn encode(message: &Message, bytes: &mut BytesMut) {
    let body = serde_json::to_vec(message).expect("each member is JSON already");
    bytes.extend_from_slice(format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes());
    bytes.extend_from_slice(&body);
}

/// Any other header is an error. An HTTP request, which a web page can send, is thus no frame.
fn content_length(header: &[u8]) -> Option<usize> {
    let mut length = None;
    for line in str::from_utf8(header).ok()?.trim_start().lines() {
        let (name, value) = line.split_once(':')?;
        if name.trim().eq_ignore_ascii_case("content-length") {
            length = Some(value.trim().parse().ok()?);
        } else if !name.trim().eq_ignore_ascii_case("content-type") {
            return None;
        }
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_all(bytes: &str) -> Result<Option<Message>, FrameError> {
        decode_last(&mut BytesMut::from(bytes))
    }

    #[test]
    fn a_message_survives_any_split_with_its_unknown_fields_and_numbers() {
        let body = r#"{"method":"é","params":{"n":123456789012345678901234567890},"x":1.50}"#;
        let frame = format!("content-length:{}\r\nContent-Type: json\r\n\r\n{body}", body.len());
        for split in 0..frame.len() {
            let mut bytes = BytesMut::from(&frame.as_bytes()[..split]);
            assert!(decode(&mut bytes).unwrap().is_none());
            bytes.extend_from_slice(&frame.as_bytes()[split..]);
            let message = decode(&mut bytes).unwrap().unwrap();
            assert_eq!(serde_json::to_string(&message).unwrap(), body);
        }
    }

    #[test]
    fn an_http_request_is_no_frame() {
        for start in ["POST / HTTP/1.1", "POST /content-type:x HTTP/1.1", "Host: localhost"] {
            let request = format!("{start}\r\nContent-Length: 2\r\n\r\n{{}}");
            assert!(matches!(decode_all(&request), Err(FrameError::Header)), "{start}");
        }
    }

    #[test]
    fn each_kind_of_bad_frame_has_its_own_error() {
        assert!(matches!(decode_all("Content-Length: -1\r\n\r\n"), Err(FrameError::Header)));
        assert!(matches!(decode_all("{\"id\":1}\n"), Err(FrameError::Header)));
        assert!(matches!(decode_all("{\r\nContent-Length: 2\r\n\r\n{}"), Err(FrameError::Header)));
        assert!(matches!(decode_all(&"x".repeat(2000)), Err(FrameError::Header)));
        assert!(matches!(
            decode_all("Content-Length: 999999999\r\n\r\n"),
            Err(FrameError::Oversized(_))
        ));
        assert!(matches!(decode_all("Content-Length: 2\r\n\r\n[]"), Err(FrameError::Body(_))));
        assert!(matches!(decode_all("Content-Length: 9\r\n\r\n{}"), Err(FrameError::CutOff)));
    }
}
