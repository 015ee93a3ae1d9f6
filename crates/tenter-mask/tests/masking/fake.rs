//! Fake secrets, made while the tests run, and a way to say what must be masked.
//!
//! In a case, `‹a32›` stands for 32 random characters (`a` letters and digits, `x` hex, `u`
//! capitals and digits, `b` base64, `d` digits), and `«` and `»` enclose what must be masked.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use tenter_hooks::Redact;
use tenter_mask::Masker;

static RUN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"‹(\w)(\d+)›").unwrap());
static SECRET: LazyLock<Regex> = LazyLock::new(|| Regex::new("«[^»]*»").unwrap());
static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("MASKED_[A-Z0-9_]+?_[0-9a-f]{16}").unwrap());

/// A masker that the machine's own environment and key do not affect.
pub(crate) fn masker() -> Masker {
    Masker::new().key_folder(env!("CARGO_TARGET_TMPDIR")).environment([("", ""); 0])
}

/// The text of a case, with its runs filled in.
pub(crate) fn text(case: &str) -> String {
    fill(case).replace(['«', '»'], "")
}

/// `masked` with `█` for each marker.
pub(crate) fn without_markers(masked: &str) -> String {
    MARKER.replace_all(masked, "█").into_owned()
}

/// Asserts that each case has what it encloses masked, and nothing else, once and for all.
#[track_caller]
pub(crate) fn assert_masks<'c>(masker: &Masker, cases: impl IntoIterator<Item = &'c str>) {
    let check = |case| {
        let text = text(case);
        let masked = masker.redact(&text).text;
        let right = without_markers(&masked) == SECRET.replace_all(&fill(case), "█")
            && masker.redact(&masked).secrets == 0;
        (!right).then(|| format!("{:?}\n  became {masked:?}\n", fill(case)))
    };
    let wrong: String = cases.into_iter().filter_map(check).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn fill(case: &str) -> String {
    const CHARACTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ+/";
    let mut chance = blake3::Hasher::new().update(case.as_bytes()).finalize_xof();
    let run = |run: &Captures<'_>| -> String {
        let alphabet = match &run[1] {
            "a" => &CHARACTERS[..62],
            "x" => b"0123456789abcdef",
            "u" => &CHARACTERS[26..62],
            "d" => &CHARACTERS[26..36],
            _ => CHARACTERS,
        };
        let mut bytes = vec![0; run[2].parse().unwrap()];
        chance.fill(&mut bytes);
        bytes.iter().map(|&byte| char::from(alphabet[usize::from(byte) % alphabet.len()])).collect()
    };
    RUN.replace_all(case, run).into_owned()
}
