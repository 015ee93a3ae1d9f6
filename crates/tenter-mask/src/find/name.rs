//! How strongly a name says that its value is a secret.

use super::bytes::{Class, is_listed, skip};
use super::randomness::words_backward;
use super::vocabulary::{Role, role, role_of_pair, starts_with_provider};
use crate::marker;

/// How sure a name makes it that its value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Confidence {
    /// Any value that is not a placeholder: `DB_PASSWORD`.
    Password,
    /// The same, if it is not very short: `client_secret`, `apiKey`.
    High,
    /// Only a value that does not read as words: `token`, which parsers also use.
    Medium,
    /// Only a value that is a scrambled code: `key`, which also names the keys of maps.
    Low,
}

/// The confidence that `name` gives, or `None` if it names no secret.
pub(super) fn confidence(name: &[u8]) -> Option<Confidence> {
    // The type of a secret in AWS Parameter Store.
    if name == b"SecureString" {
        return Some(Confidence::High);
    }
    let mut words = words_backward(name);
    let (last, last_role) =
        words.by_ref().map(|word| (word, role(word))).find(|&(_, role)| role != Role::Neutral)?;
    let before = words.next().unwrap_or_default();
    // Most names end here, and looking a word up is the greater part of their cost.
    let before_role = if last_role == Role::Other { Role::Other } else { role(before) };

    let is_variable = !before.is_empty() && !Class::SMALL.any(name);
    let is_pass = last.eq_ignore_ascii_case(b"pass") || last.eq_ignore_ascii_case(b"pw");
    match (before_role, last_role) {
        _ if marker::is_in(name) => None,
        (_, Role::Password) => Some(Confidence::Password),
        (_, Role::Secret) => Some(Confidence::High),
        (Role::Public, _) => None,
        (Role::Secret | Role::Hint | Role::Private, Role::Key | Role::Token) => {
            Some(Confidence::High)
        }
        (Role::Provider, Role::Token) => Some(Confidence::High),

        (_, Role::Token | Role::Hint) if is_pass && is_service(before) => {
            Some(Confidence::Password)
        }
        (_, Role::Token | Role::Hint) => Some(Confidence::Medium),
        (_, Role::Key) if is_variable || before_role == Role::Provider => Some(Confidence::Medium),
        (_, Role::Key) => Some(Confidence::Low),
        _ => match role_of_pair(before, last) {
            Role::Password => Some(Confidence::Password),
            Role::Secret => Some(Confidence::High),
            _ if is_variable && is_labelled_secret(name) => Some(Confidence::Low),
            _ => None,
        },
    }
}

/// Whether a label follows the word for a secret, as in `API_KEY_STAGING_EU`.
fn is_labelled_secret(name: &[u8]) -> bool {
    let is_secret =
        |word| matches!(role(word), Role::Password | Role::Secret | Role::Key | Role::Token);
    !describes_harmless(name) && words_backward(name).any(is_secret)
}

/// Whether `name` says that its value is public, or is an id, a hash or the like.
pub(super) fn describes_harmless(name: &[u8]) -> bool {
    let mut roles = words_backward(name).map(role).filter(|&role| role != Role::Neutral);
    roles.clone().next() == Some(Role::Descriptor) || roles.any(|role| role == Role::Public)
}

/// Whether `pass` after this word is a password, not a round or a result.
fn is_service(word: &[u8]) -> bool {
    const SERVICES: &str = "db database mysql postgres pg mongo redis rabbitmq smtp mail email ftp \
        sftp ssh ldap proxy admin root user auth login default";
    is_listed(SERVICES, word)
}

/// Whether a function of this name takes the name of a secret, as `get_secret("db-1")` does.
pub(super) fn is_lookup(name: &[u8]) -> bool {
    const VERBS: &str = "get read load fetch find lookup has is generate create delete remove \
        require resolve expect match";
    let method = name.rsplit(|&byte| byte == b'.').next().unwrap_or(name);
    words_backward(method).last().is_some_and(|verb| is_listed(VERBS, verb))
}

/// What the words before a random-looking value say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cue {
    /// The nearest word names a secret.
    Direct,
    /// A word further back names a secret or a provider.
    Distant,
    /// The nearest word is `key`, and nothing says of which sort.
    BareKey,
    /// The value is the first thing in its line, and the line above ends in a direct cue.
    Above,
    /// The name is that of a private part of a JSON Web Key.
    KeyPart,
}

/// How many words back a cue may be.
const CUE_WORDS: usize = 5;

/// The cue in the text that leads up to a value, if there is one.
pub(super) fn cue(lead: &[u8]) -> Option<Cue> {
    if names_a_key_part(lead) {
        return Some(Cue::KeyPart);
    }
    let mut words = words_backward(lead).take(CUE_WORDS + 1).peekable();
    let (mut nearest, mut bare_key) = (true, false);
    for position in 0.. {
        let Some(word) = words.next() else { break };
        let before = words.peek().copied().unwrap_or_default();
        // One word after `Authorization:` is the name of a scheme.
        let is_header = position == 1 && word.eq_ignore_ascii_case(b"authorization");
        let cue = if nearest || bare_key && position == 1 || is_header {
            Cue::Direct
        } else {
            Cue::Distant
        };
        match role(word) {
            Role::Key | Role::Token if role(before) == Role::Public => return None,
            Role::Hint if role(before) == Role::Public && is_joined(lead, before, word) => {
                return None;
            }
            Role::Key if nearest && !is_joined(lead, before, word) && !is_phrase(lead, before) => {
                bare_key = true;
            }
            Role::Password
            | Role::Secret
            | Role::Key
            | Role::Token
            | Role::Hint
            | Role::Provider => {
                return Some(cue);
            }
            _ if matches!(role_of_pair(before, word), Role::Provider | Role::Secret) => {
                return Some(cue);
            }
            Role::Other if starts_with_provider(word) => return Some(Cue::Distant),
            Role::Neutral => continue,
            Role::Private if nearest && is_listed("api private", word) => {
                return Some(Cue::Distant);
            }
            // Vault's `secret_id` is a password, and an `access_key_id` is half of a credential.
            Role::Descriptor
                if word.eq_ignore_ascii_case(b"id") && role(before) == Role::Secret =>
            {
                continue;
            }
            Role::Descriptor
                if word.eq_ignore_ascii_case(b"id") && is_qualified_key(words.clone()) => {}
            Role::Descriptor
                if word.eq_ignore_ascii_case(b"hash") && role(before) == Role::Password =>
            {
                continue;
            }
            // `client_id` and the like are part of a credential.
            Role::Descriptor
                if word.eq_ignore_ascii_case(b"id") && role(before) == Role::Private =>
            {
                if before.eq_ignore_ascii_case(b"session")
                    || before.eq_ignore_ascii_case(b"account")
                {
                    break;
                }
            }
            Role::Descriptor | Role::Public => break,
            Role::Private | Role::Other => {}
        }
        nearest = false;
    }
    bare_key.then_some(Cue::BareKey)
}

/// Whether `lead` has no word, or only introduces a value: `- "`, `android:value="`.
pub(super) fn has_no_name(lead: &[u8]) -> bool {
    let mut words = words_backward(lead);
    words.next().is_none_or(|word| word.eq_ignore_ascii_case(b"value") && words.nth(1).is_none())
}

fn names_a_key_part(lead: &[u8]) -> bool {
    let Some(lead) = lead.strip_suffix(b"\"") else { return false };
    let Some(name) = lead.trim_ascii_end().strip_suffix(b"\":") else { return false };
    let start = Class::SMALL.start_within(name, name.len(), 2);
    Class::QUOTE.is_before(name, start) && is_listed("k d p q dp dq qi", &name[start..])
}

/// Whether `words`, last first, are `key` and a word such as `access`.
fn is_qualified_key<'w>(mut words: impl Iterator<Item = &'w [u8]>) -> bool {
    words.next().map(role) == Some(Role::Key) && words.next().map(role) == Some(Role::Private)
}

/// Whether `lead` ends in a phrase such as `Secret Key`, whose first word is `first`.
fn is_phrase(lead: &[u8], first: &[u8]) -> bool {
    let start = first.first().and_then(|letter| lead.element_offset(letter));
    matches!(role(first), Role::Secret | Role::Private)
        && start.is_some_and(|start| {
            // Dashes follow in the first line of a PEM file, which has its own finder.
            skip(lead, start + first.len(), " key").is_some_and(|end| lead.get(end) != Some(&b'-'))
        })
}

/// Whether two words of `text` are parts of one name.
fn is_joined(text: &[u8], first: &[u8], second: &[u8]) -> bool {
    let offset = |word: &[u8]| word.first().and_then(|letter| text.element_offset(letter));
    offset(first).zip(offset(second)).is_some_and(|(start, end)| Class::WORD.all(&text[start..end]))
}
