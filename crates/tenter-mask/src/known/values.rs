//! Known secrets that are held in memory as they are.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::find::{self, Finding, Undecided};

/// The values to mask wherever they appear.
#[derive(Clone, Default)]
pub(crate) struct Values {
    values: Vec<Vec<u8>>,
    /// `None` if there are no values.
    searcher: Option<AhoCorasick>,
}

impl Values {
    pub(super) fn new(mut values: Vec<Vec<u8>>) -> Self {
        values.sort();
        values.dedup();
        let searcher = (!values.is_empty()).then(|| {
            // A DFA would take a hook longer to build than to use.
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .match_kind(MatchKind::LeftmostLongest)
                .build(&values)
                .expect("only gigabytes of values exceed the automaton's limits")
        });
        Self { values, searcher }
    }

    pub(crate) fn of_this_process() -> Self {
        Self::of_variables(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    /// The values of the secret-like ones among `variables`.
    pub(crate) fn of_variables(
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in variables {
            for line in value.as_ref().lines().map(|line| line.trim().as_bytes()) {
                let found = find::in_field(name.as_ref().as_bytes(), line);
                let secret = found.map(|found| &line[found.span]);
                secrets.extend(secret.filter(|secret| is_long_enough(secret)).map(<[u8]>::to_vec));
            }
        }
        Self::new(secrets)
    }

    pub(crate) fn find(&self, text: &[u8], found: &mut Vec<Finding<'_>>) {
        let matches = self.searcher.iter().flat_map(|searcher| searcher.find_iter(text));
        found.extend(matches.map(|value| Finding::by_context(value.range())));
    }

    /// Notes where `line` ends in the first part of a value.
    pub(crate) fn note_unfinished(&self, line: &[u8], undecided: &mut Undecided) {
        /// A shorter match is probably a coincidence.
        const LIKELY: usize = 4;
        for value in &self.values {
            let mut starts = line.len().saturating_sub(value.len())..line.len();
            let begins = |&at: &usize| line[at] == value[0] && value.starts_with(&line[at..]);
            match starts.find(begins) {
                Some(start) if line.len() - start >= LIKELY => undecided.likely_from(start),
                Some(start) => undecided.possible_from(start),
                None => {}
            }
        }
    }
}

/// A short value, or a short word, would also match where it is no secret.
pub(super) fn is_long_enough(value: &[u8]) -> bool {
    value.len() >= if value.iter().all(u8::is_ascii_lowercase) { 9 } else { 6 }
}
