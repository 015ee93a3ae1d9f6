//! Ids for the relay's own events, requests and sessions.

/// A version 4 UUID that depends only on `source`, so that a run can be repeated.
pub(crate) fn uuid_from(source: &str) -> String {
    let mut bytes = [0; 16];
    blake3::Hasher::new().update(source.as_bytes()).finalize_xof().fill(&mut bytes);
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}
