//! The prefilter: one pass that finds every place worth a closer look.
//!
//! Its tables are built while compiling, because a hook's process has no time to build them.

use super::command::COMMANDS;
use super::shape::{self, SHAPES};

/// What to look for at a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// The token with this index in [`SHAPES`].
    Token(u16),
    /// The command with this index in [`COMMANDS`].
    Command(u8),
    Name,
    ForeignName,
    Url,
    BeforeHost,
    OracleLogin,
    Pgpass,
    Signature,
    Cookies,
    KeyOpening,
    KeyClosing,
    PuttyKey,
}

/// Matched in either letter case.
const KEYWORDS: [(&str, Look); 36] = [
    ("key", Look::Name),
    ("token", Look::Name),
    ("secret", Look::Name),
    ("pass", Look::Name),
    ("pwd", Look::Name),
    ("pword", Look::Name),
    ("_pw", Look::Name),
    ("dpw", Look::Name),
    ("tpw", Look::Name),
    ("psk", Look::Name),
    ("auth", Look::Name),
    ("cred", Look::Name),
    ("bearer", Look::Name),
    ("kennwort", Look::Name),
    ("senha", Look::Name),
    ("contrasena", Look::Name),
    ("wachtwoord", Look::Name),
    ("contraseña", Look::ForeignName),
    ("пароль", Look::ForeignName),
    ("Пароль", Look::ForeignName),
    ("密码", Look::ForeignName),
    ("密碼", Look::ForeignName),
    ("パスワード", Look::ForeignName),
    ("비밀번호", Look::ForeignName),
    ("://", Look::Url),
    (":\\/\\/", Look::Url),
    ("@tcp(", Look::BeforeHost),
    (":thin:", Look::OracleLogin),
    (":5432:", Look::Pgpass),
    ("&sig=", Look::Signature),
    ("-Signature=", Look::Signature),
    ("cookie", Look::Cookies),
    ("-BEGIN ", Look::KeyOpening),
    ("- BEGIN ", Look::KeyOpening),
    ("-END ", Look::KeyClosing),
    ("Private-Lines: ", Look::PuttyKey),
];

const MOST: usize = shape::COUNT + COMMANDS.len() + KEYWORDS.len();
const FILTER_BITS: u32 = 16;
const BUCKET_BITS: u32 = 10;
const NONE: u16 = u16::MAX;
/// Setting this bit makes a capital small, and does no harm to the rest.
const FOLD: u32 = 0x2020_2020;

struct Index {
    /// By [`filter_slot`]: whether an anchor may start with these bytes.
    filter: [bool; 1 << FILTER_BITS],
    /// By [`bucket`]: the first of a chain of entries.
    buckets: [u16; 1 << BUCKET_BITS],
    entries: [Entry; MOST],
}

#[derive(Clone, Copy)]
struct Entry {
    /// The anchor's first four bytes as far as `known` has them, folded.
    head: u32,
    known: u32,
    /// An index into shapes, commands and keywords, one after the other.
    anchor: u16,
    next: u16,
}

static INDEX: Index = {
    let mut index = Index {
        filter: [false; _],
        buckets: [NONE; _],
        entries: [Entry { head: 0, known: 0, anchor: 0, next: NONE }; _],
    };
    // Backwards, so that each chain is in the order of the tables.
    let mut number = MOST;
    while number > 0 {
        number -= 1;
        let Some((text, _)) = anchor(number) else { continue };
        let (head, known) = match *text.as_bytes() {
            [a, b, c] => (u32::from_le_bytes([a, b, c, 0]) | FOLD, u32::MAX >> 8),
            [a, b, c, d, ..] => (u32::from_le_bytes([a, b, c, d]) | FOLD, u32::MAX),
            _ => panic!("an anchor needs three bytes"),
        };
        // Any byte may follow an anchor of three.
        let mut fourth = 0;
        while fourth < 8 {
            index.filter[filter_slot(head & known | fourth << 24 & !known)] = true;
            fourth += 1;
        }
        let bucket = &mut index.buckets[bucket(head)];
        index.entries[number] =
            Entry { head: head & known, known, anchor: number as u16, next: *bucket };
        *bucket = number as u16;
    }
    index
};

/// Calls `visit` with the start, the end and the purpose of each anchor in `text`, in order.
pub(super) fn each(text: &[u8], mut visit: impl FnMut(usize, usize, Look)) {
    /// Places for each bounds check. The compiler unrolls the loop over them.
    const STRIDE: usize = 16;
    let mut check = |at, head: [u8; 4]| {
        let head = u32::from_le_bytes(head);
        if INDEX.filter[filter_slot(head)] {
            confirm(text, at, &mut visit);
        }
    };
    let mut at = 0;
    while let Some(block) = text[at..].first_chunk::<{ STRIDE + 3 }>() {
        for offset in 0..STRIDE {
            check(at + offset, head_at(block, offset));
        }
        at += STRIDE;
    }
    (at..text.len().saturating_sub(3)).for_each(|at| check(at, head_at(text, at)));
}

fn head_at(text: &[u8], at: usize) -> [u8; 4] {
    text[at..].first_chunk().copied().unwrap_or_default()
}

#[cold]
#[inline(never)]
fn confirm(text: &[u8], at: usize, visit: &mut impl FnMut(usize, usize, Look)) {
    let head = u32::from_le_bytes(head_at(text, at)) | FOLD;
    let mut next = INDEX.buckets[bucket(head)];
    while let Some(entry) = INDEX.entries.get(usize::from(next)) {
        next = entry.next;
        if head & entry.known == entry.head
            && let Some((expected, look)) = anchor(usize::from(entry.anchor))
            && let Some(here) = text.get(at..at + expected.len())
            && match look {
                Look::Token(_) => here == expected.as_bytes(),
                _ => here.eq_ignore_ascii_case(expected.as_bytes()),
            }
        {
            visit(at, at + here.len(), look);
        }
    }
}

const fn anchor(number: usize) -> Option<(&'static str, Look)> {
    let Some(command) = number.checked_sub(shape::COUNT) else {
        return match SHAPES[number].anchor() {
            Some(text) => Some((text, Look::Token(number as u16))),
            None => None,
        };
    };
    Some(match command.checked_sub(COMMANDS.len()) {
        Some(keyword) => KEYWORDS[keyword],
        None => (COMMANDS[command].0, Look::Command(command as u8)),
    })
}

/// Hashes three bytes, in either case, and the low three bits of a fourth.
const fn filter_slot(head: u32) -> usize {
    hash(head & 0x07DF_DFDF, FILTER_BITS)
}

/// Hashes the first three bytes of a folded `head`.
const fn bucket(head: u32) -> usize {
    hash(head << 8, BUCKET_BITS)
}

const fn hash(bytes: u32, bits: u32) -> usize {
    (bytes.wrapping_mul(0x9E37_79B1) >> (u32::BITS - bits)) as usize
}
