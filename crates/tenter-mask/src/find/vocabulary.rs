//! What the words around a value say about it.

use super::bytes::{ends_with, next_word};

/// The part that a word plays in a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Names something that a person chose, so that any value may be one.
    Password,
    /// Names a secret and hardly anything else.
    Secret,
    /// Names a secret or something else, according to the word before it.
    Key,
    /// The same, though more often a secret.
    Token,
    /// Often stands near a secret.
    Hint,
    /// Makes a key or a token a secret: `api`.
    Private,
    /// Makes a key or a token harmless: `cache`.
    Public,
    /// Adds nothing to the name before it: `value`.
    Neutral,
    /// Names something that looks random and is no secret: `sha`, `path`.
    Descriptor,
    /// A service that issues keys.
    Provider,
    Other,
}

const ROLES: [(Role, &str); 10] = [
    // Widely used services, grouped by field. The key of any other needs a keyword.
    (Role::Provider, include_str!("providers.txt")),
    (
        Role::Password,
        "password passwd passphrase pwd pword passcode passwort kennwort senha contrasena wachtwoord \
         motdepasse requirepass masterauth bindpw rootpw storepass keypass sshpass psk",
    ),
    (
        Role::Secret,
        "secret apikey apitoken apihash authorization authtoken authsalt noncesalt insalt",
    ),
    (Role::Key, "key"),
    (Role::Token, "token"),
    (
        Role::Hint,
        "auth authentication authenticate credential credentials creds cred bearer pass pw pat keys \
         tokens secrets passwords oauth jwt ssws sas hmac totp mnemonic appid login fernet apiid wif",
    ),
    (
        Role::Private,
        "api access private priv app application client master encryption encrypt signing license \
         licence account admin shared session service subscription consumer refresh bot deploy \
         personal security webhook server developer integration ingest write",
    ),
    (
        Role::Public,
        "public pub pubkey publishable cache primary foreign partition sort row object idempotency gpg pgp \
         host page next continuation cancellation progress pagination cursor sync resume change \
         lookup map index group unique dedup dedupe websocket site verifying translation \
         first second last render compiler csrf xsrf starting forward backward creation update \
         recv",
    ),
    (
        Role::Neutral,
        "value val string str text plain raw data base hex b encoded prod production dev development \
         test testing staging stage live local sandbox new old current confirm confirmation default \
         v env var secondary is",
    ),
    (
        Role::Descriptor,
        "sha md blake hash hashes checksum sum digest integrity fingerprint thumbprint etag commit \
         rev revision tree parent blob ref tag id ids uuid guid sid nonce iv salt trace span request \
         version name names file filename path dir folder url uri href src arn address type length \
         len size count limit oid cid signature sig ciphertext plaintext cert certificate ssh \
         serial image container challenge keyid kid error",
    ),
];

const SLOTS: usize = 4096;

/// Open addressing on a word's hash, filled while compiling.
static TABLE: ([u32; SLOTS], [Role; SLOTS]) = {
    let (mut hashes, mut roles) = ([0; SLOTS], [Role::Other; SLOTS]);
    let mut list = 0;
    while list < ROLES.len() {
        let (role, words) = (ROLES[list].0, ROLES[list].1.as_bytes());
        let mut at = 0;
        while let Some((start, end)) = next_word(words, at) {
            let hash = extend(EMPTY, words.split_at(end).0.split_at(start).1);
            let slot = slot(&hashes, hash);
            (hashes[slot], roles[slot]) = (hash, role);
            at = end;
        }
        list += 1;
    }
    (hashes, roles)
};

/// The role of one word, in any letter case. It may be several run together: `dbpassword`.
pub(super) fn role(word: &[u8]) -> Role {
    match listed(extend(EMPTY, word)) {
        Role::Other if word.len() > 4 => role_of_compound(word),
        role => role,
    }
}

/// The role of two words that are one in the lists: `SendGrid`, `NEW_RELIC`, `PassWord`.
pub(super) fn role_of_pair(first: &[u8], second: &[u8]) -> Role {
    listed(extend(extend(EMPTY, first), second))
}

/// Whether `word` is a provider's name and more, as in `algoliasearch`.
pub(super) fn starts_with_provider(word: &[u8]) -> bool {
    /// Shorter names also start ordinary words.
    const SHORTEST: usize = 7;
    let Some((start, rest)) = word.split_at_checked(SHORTEST) else { return false };
    let mut hash = extend(EMPTY, start);
    rest.iter().any(|&letter| {
        let is_provider = listed(hash) == Role::Provider;
        hash = extend(hash, &[letter]);
        is_provider
    })
}

fn role_of_compound(word: &[u8]) -> Role {
    let ends_in = |tails: &[&str]| tails.iter().any(|tail| ends_with(word, tail));
    let stem = |tail: &str| listed(extend(EMPTY, &word[..word.len() - tail.len()]));
    let is_qualified = |tail| {
        ends_with(word, tail)
            && matches!(stem(tail), Role::Private | Role::Provider | Role::Secret | Role::Hint)
    };
    match word[word.len() - 1] | 0x20 {
        b'd' | b'e' if ends_in(&["password", "passwd", "passphrase", "pwd"]) => Role::Password,
        b's' if ends_in(&["dbpass", "userpass", "adminpass", "smtppass", "ftppass"]) => {
            Role::Password
        }
        b't' if ends_in(&["secret"]) => Role::Secret,
        b'y' if ends_in(&["apikey", "accesskey", "secretkey"]) || is_qualified("key") => {
            Role::Secret
        }
        b'n' if is_qualified("token") => Role::Secret,
        b'n' if ends_in(&["token"]) && stem("token") != Role::Public => Role::Token,
        // Many small services are named so: `weatherapi`.
        b'i' if word.len() > 5
            && word.ends_with(b"api")
            && !ends_in(&["winapi", "openapi", "fastapi"]) =>
        {
            Role::Provider
        }
        _ => Role::Other,
    }
}

fn listed(hash: u32) -> Role {
    TABLE.1[slot(&TABLE.0, hash)]
}

const fn slot(hashes: &[u32; SLOTS], hash: u32) -> usize {
    let mut slot = (hash >> 8) as usize % SLOTS;
    while hashes[slot] != 0 && hashes[slot] != hash {
        slot = (slot + 1) % SLOTS;
    }
    slot
}

// FNV-1a over small letters. The standard hashers cannot run while compiling.
const EMPTY: u32 = 0x811C_9DC5;

const fn extend(mut hash: u32, mut word: &[u8]) -> u32 {
    while let [letter, rest @ ..] = word {
        hash = (hash ^ (*letter | 0x20) as u32).wrapping_mul(0x0100_0193);
        word = rest;
    }
    hash
}
