//! The prefilter: one pass that finds every fixed text at which a finder starts.
//!
//! Its tables are built while compiling, because a hook's process has no time to build them.
//! `cargo bench --bench prefilter` compares it with `aho-corasick`.

use wide::bytemuck::cast;
use wide::u16x32;

use super::bytes::{BLOCK, block_at};
use super::command::COMMANDS;
use super::shape::{self, SHAPES};

/// Which finder an anchor starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AnchorKind {
    /// The token with this index in [`SHAPES`].
    Token(u16),
    /// The command with this index in [`COMMANDS`].
    Command(u8),
    Name,
    TranslatedName,
    Url,
    BeforeHost,
    OracleLogin,
    Pgpass,
    Piped,
    DataSection,
    Signature,
    Cookies,
    KeyOpening,
    KeyClosing,
    PuttyKey,
}

/// Matched in either letter case.
const KEYWORDS: &[(&str, AnchorKind)] = &[
    ("key", AnchorKind::Name),
    ("token", AnchorKind::Name),
    ("secret", AnchorKind::Name),
    ("pass", AnchorKind::Name),
    ("pwd", AnchorKind::Name),
    ("pword", AnchorKind::Name),
    ("_pw", AnchorKind::Name),
    ("pw=", AnchorKind::Name),
    ("pw =", AnchorKind::Name),
    ("dpw", AnchorKind::Name),
    ("tpw", AnchorKind::Name),
    ("psk", AnchorKind::Name),
    ("auth", AnchorKind::Name),
    ("cred", AnchorKind::Name),
    ("bearer", AnchorKind::Name),
    ("mnemonic", AnchorKind::Name),
    ("SecureString\"", AnchorKind::Name),
    ("_salt", AnchorKind::Name),
    ("kennwort", AnchorKind::Name),
    ("senha", AnchorKind::Name),
    ("contrasena", AnchorKind::Name),
    ("wachtwoord", AnchorKind::Name),
    ("mot de passe", AnchorKind::TranslatedName),
    ("contraseña", AnchorKind::TranslatedName),
    ("пароль", AnchorKind::TranslatedName),
    ("Пароль", AnchorKind::TranslatedName),
    ("密码", AnchorKind::TranslatedName),
    ("密碼", AnchorKind::TranslatedName),
    ("パスワード", AnchorKind::TranslatedName),
    ("비밀번호", AnchorKind::TranslatedName),
    ("://", AnchorKind::Url),
    (":\\/\\/", AnchorKind::Url),
    ("@tcp(", AnchorKind::BeforeHost),
    (":thin:", AnchorKind::OracleLogin),
    ("sqlplus ", AnchorKind::OracleLogin),
    (":5432:", AnchorKind::Pgpass),
    ("--password-stdin", AnchorKind::Piped),
    ("chpasswd", AnchorKind::Piped),
    ("sudo -S", AnchorKind::Piped),
    ("&sig=", AnchorKind::Signature),
    ("-Signature=", AnchorKind::Signature),
    ("cookie", AnchorKind::Cookies),
    ("data:", AnchorKind::DataSection),
    ("\"data\":", AnchorKind::DataSection),
    ("-BEGIN ", AnchorKind::KeyOpening),
    ("- BEGIN ", AnchorKind::KeyOpening),
    ("-END ", AnchorKind::KeyClosing),
    ("Private-Lines: ", AnchorKind::PuttyKey),
];

const MOST: usize = shape::COUNT + COMMANDS.len() + KEYWORDS.len();
const BUCKET_BITS: u32 = 12;
const NONE: u16 = u16::MAX;
/// Setting this bit makes a capital small, and does no harm to the rest.
const FOLD: u64 = 0x2020_2020_2020_2020;
const FRONT_BITS: u16 = u16::from_ne_bytes([0xDF, 0xDF]);
const BACK_BITS: u16 = u16::from_ne_bytes([0xDF, 0x07]);
const SPREAD: u16 = 0x9E37;

struct Index {
    /// By [`filter_slot`]: whether an anchor may start with these bytes.
    filter: [bool; 1 << u16::BITS],
    /// By [`bucket`]: the first of a chain of entries.
    buckets: [u16; 1 << BUCKET_BITS],
    entries: [Entry; MOST],
}

#[derive(Clone, Copy)]
struct Entry {
    /// The anchor's first eight bytes as far as `known` has them, folded.
    head: u64,
    known: u64,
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
        let (head, known) = head(text.as_bytes());
        // Any byte may follow an anchor of three.
        let mut fourth = 0;
        while fourth < 8 {
            let [a, b, c, d, ..] = (head | fourth << 24 & !known).to_le_bytes();
            index.filter[filter_slot([a, b], [c, d]) as usize] = true;
            fourth += 1;
        }
        let bucket = &mut index.buckets[bucket(head)];
        index.entries[number] = Entry { head, known, anchor: number as u16, next: *bucket };
        *bucket = number as u16;
    }
    index
};

/// Calls `visit` with the start, the end and the purpose of each anchor in `text`, in order.
pub(super) fn each(text: &[u8], mut visit: impl FnMut(usize, usize, AnchorKind)) {
    let length = text.len().saturating_sub(3);
    for start in (0..length).step_by(BLOCK) {
        let within = u64::MAX >> (start + BLOCK).saturating_sub(length);
        let mut places = candidates(&block_at(text, start)) & within;
        while places != 0 {
            confirm(text, start + places.trailing_zeros() as usize, &mut visit);
            places &= places - 1;
        }
    }
}

/// The text of every anchor, for the benchmark that compares this search with `aho-corasick`.
pub fn anchor_texts() -> impl Iterator<Item = &'static str> {
    (0..MOST).filter_map(anchor).map(|(text, _)| text)
}

/// How many anchors are in `text`, for the same benchmark.
pub fn count_anchors(text: &[u8]) -> usize {
    let mut count = 0;
    each(text, |_, _, _| count += 1);
    count
}

/// One bit for each place in a block at which an anchor may start. It has no branch to mispredict.
fn candidates(block: &[u8; BLOCK + 3]) -> u64 {
    let ([even @ .., _], [_, odd @ ..]) = (block, block);
    let hit = |slot: u16| u64::from(INDEX.filter[usize::from(slot)]);
    let (even, odd) = (filter_slots(even), filter_slots(odd));
    even.iter().zip(&odd).rev().fold(0, |bits, (&even, &odd)| bits * 4 + (hit(odd) * 2 + hit(even)))
}

/// The [`filter_slot`] of every second place. Inlined, the slots would be slow to take out of their vectors.
#[inline(never)]
fn filter_slots(bytes: &[u8; BLOCK + 2]) -> [u16; BLOCK / 2] {
    let ([front @ .., _, _], [_, _, back @ ..]) = (bytes, bytes);
    let front = cast::<_, u16x32>(*front) & u16x32::splat(FRONT_BITS);
    let back = cast::<_, u16x32>(*back) & u16x32::splat(BACK_BITS);
    (front + back * u16x32::splat(SPREAD)).to_array()
}

fn confirm(text: &[u8], at: usize, visit: &mut impl FnMut(usize, usize, AnchorKind)) {
    let head = u64::from_le_bytes(block_at(text, at)) | FOLD;
    let mut next = INDEX.buckets[bucket(head)];
    while let Some(entry) = INDEX.entries.get(usize::from(next)) {
        next = entry.next;
        if head & entry.known == entry.head
            && let Some((expected, kind)) = anchor(usize::from(entry.anchor))
            && let Some(here) = text.get(at..at + expected.len())
            && match kind {
                AnchorKind::Token(_) => here == expected.as_bytes(),
                _ => here.eq_ignore_ascii_case(expected.as_bytes()),
            }
        {
            visit(at, at + here.len(), kind);
        }
    }
}

const fn anchor(number: usize) -> Option<(&'static str, AnchorKind)> {
    let Some(command) = number.checked_sub(shape::COUNT) else {
        return match SHAPES[number].anchor() {
            Some(text) => Some((text, AnchorKind::Token(number as u16))),
            None => None,
        };
    };
    Some(match command.checked_sub(COMMANDS.len()) {
        Some(keyword) => KEYWORDS[keyword],
        None => (COMMANDS[command].0, AnchorKind::Command(command as u8)),
    })
}

/// Up to eight bytes of `anchor`, folded, and the mask that covers them.
const fn head(anchor: &[u8]) -> (u64, u64) {
    assert!(anchor.len() >= 3, "an anchor needs three bytes");
    let (mut head, mut known, mut at) = (0, 0, 0);
    while at < anchor.len() && at < 8 {
        head |= (anchor[at] as u64) << (8 * at);
        known |= 0xFF << (8 * at);
        at += 1;
    }
    (head | FOLD & known, known)
}

/// Hashes three bytes, in either case, and the low three bits of a fourth.
const fn filter_slot(front: [u8; 2], back: [u8; 2]) -> u16 {
    let (front, back) =
        (u16::from_ne_bytes(front) & FRONT_BITS, u16::from_ne_bytes(back) & BACK_BITS);
    front.wrapping_add(back.wrapping_mul(SPREAD))
}

/// Hashes the first three bytes of a folded `head`.
const fn bucket(head: u64) -> usize {
    (((head as u32) << 8).wrapping_mul(0x9E37_79B1) >> (u32::BITS - BUCKET_BITS)) as usize
}
