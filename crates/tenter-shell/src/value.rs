//! Text that may be known only in part.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Stands for text that is known only at run time. No real argument can hold this character.
pub const UNKNOWN: char = '\0';

/// How many files one value is traced back to.
const MAX_SOURCE_FILES: usize = 64;

/// An argument, a variable's value, or what flows through a pipe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    text: Arc<str>,
    /// The text is a pattern, and stands for the names that it matches.
    pub glob: bool,
    /// Some of it came from the network.
    pub downloaded: bool,
    /// Some of it is a listing of the whole environment.
    pub environment: bool,
    /// The files on disk that its unknown parts come from. They are read only if it is run as code.
    pub(crate) files: Option<Arc<[String]>>,
    /// A program has changed what those files hold.
    pub(crate) is_transformed: bool,
    pub(crate) span: Span,
}

/// The bytes of the command line that a word was read from. Empty for any other text.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// Values are equal wherever they stand.
impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Value {
    /// A value of which nothing is known.
    pub fn unknown() -> Self {
        Self::from("\0")
    }

    /// The text, with an [`UNKNOWN`] for each unknown part.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the text has no unknown part.
    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    /// Where it stands in the command line, with its quotes, if it is one literal word there.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.span.start as usize..self.span.end as usize).filter(|span| !span.is_empty())
    }

    /// Another text that was made from this one.
    pub(crate) fn derive(&self, text: &str) -> Self {
        Self { text: text.into(), files: self.files.clone(), span: Span::default(), ..*self }
    }

    pub(crate) fn inherit(&mut self, other: &Self) {
        self.glob |= other.glob;
        self.downloaded |= other.downloaded;
        self.environment |= other.environment;
        self.is_transformed |= other.is_transformed;
        self.files = match (self.files.take(), &other.files) {
            (Some(ours), Some(theirs)) if ours.len() < MAX_SOURCE_FILES && ours != *theirs => {
                Some(ours.iter().chain(theirs.iter()).cloned().collect())
            }
            (ours, theirs) => ours.or_else(|| theirs.clone()),
        };
    }

    /// An unknown text that was made from these.
    pub(crate) fn unknown_from<'a>(sources: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut value = Self::unknown();
        sources.into_iter().for_each(|source| value.inherit(source));
        Self { glob: false, is_transformed: value.files.is_some(), ..value }
    }

    pub(crate) fn join(values: &[Self], separator: &str) -> Self {
        if let [only] = values {
            return only.clone();
        }
        let texts: Vec<_> = values.iter().map(Self::text).collect();
        let mut joined = Self::from(texts.join(separator).as_str());
        values.iter().for_each(|value| joined.inherit(value));
        joined
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self {
            text: text.into(),
            glob: false,
            downloaded: false,
            environment: false,
            files: None,
            is_transformed: false,
            span: Span::default(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text.replace(UNKNOWN, "…"))
    }
}

/// Whether a path starts at a root or a drive.
pub fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..])
}

/// `path` as seen from `folder`. A path whose start is unknown may be anywhere, and stays as it is.
pub fn join_path(folder: &str, path: &str) -> String {
    if is_absolute(path) || path.starts_with(UNKNOWN) {
        return path.to_owned();
    }
    format!("{}/{path}", folder.trim_end_matches('/'))
}

/// The program that a command word names: no folder, no `.exe` or `.phar`, and in lower case, since macOS
/// and Windows run `RM` as `rm`.
pub fn program_name(word: &str) -> String {
    let mut name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase();
    let stem = [".exe", ".cmd", ".phar"].iter().find_map(|suffix| name.strip_suffix(suffix));
    name.truncate(stem.map_or(name.len(), str::len));
    name
}

/// A program's name without the number at its end: `python` for `python3.12`.
pub fn without_version(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Whether `word` is one of the space-separated words of `list`.
pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|entry| entry == word.as_bytes())
        && !word.is_empty()
}
