//! Finds the built-in kinds of secret.

mod bytes;
mod finding;

pub(crate) use bytes::{char_start, lines};
pub(crate) use finding::{Finding, reconcile};

const PREFIXES: [(&str, &str); 4] = [
    ("ghp_", "github-token"),
    ("AKIA", "aws-access-key"),
    ("sk-ant-", "anthropic-key"),
    ("xoxb-", "slack-token"),
];

/// What one line says about the next.
#[derive(Default)]
pub(crate) struct Carry {}

/// Adds the secrets in `text` to `found`.
pub(crate) fn built_in(text: &[u8], _: &mut Carry, found: &mut Vec<Finding<'_>>) {
    let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    for (prefix, kind) in PREFIXES {
        for start in memchr::memmem::find_iter(text, prefix) {
            let length = text[start..].iter().take(256).take_while(in_token).count();
            if length >= 20 {
                found.push(Finding::of_kind(kind, start..start + length));
            }
        }
    }
}

/// The secret in a field's value, if the field's name says that it holds one.
pub(crate) fn in_field(name: &[u8], value: &[u8]) -> Option<Finding<'static>> {
    let name = name.to_ascii_lowercase();
    let secret = ["password", "secret", "token", "api_key", "apikey"]
        .iter()
        .any(|word| name.ends_with(word.as_bytes()));
    (secret && value.len() >= 6).then(|| Finding::by_context(0..value.len()))
}
