//! The exact values of secret-like environment variables.

use memchr::memmem;

use crate::find::{self, Finding, Undecided};

/// The values to mask wherever they appear.
#[derive(Clone)]
pub(crate) struct Environment(Vec<Vec<u8>>);

impl Environment {
    pub(crate) fn of_this_process() -> Self {
        Self::of(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    pub(crate) fn of(
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in variables {
            for line in value.as_ref().lines().map(|line| line.trim().as_bytes()) {
                let found = find::in_field(name.as_ref().as_bytes(), line);
                let secret = found.map(|found| &line[found.span]);
                secrets.extend(secret.filter(|secret| is_distinctive(secret)).map(<[u8]>::to_vec));
            }
        }
        Self(secrets)
    }

    pub(crate) fn find(&self, text: &[u8], found: &mut Vec<Finding<'_>>) {
        for value in &self.0 {
            let places = memmem::find_iter(text, value);
            found.extend(places.map(|start| Finding::by_context(start..start + value.len())));
        }
    }

    /// Notes where `line` ends in the first part of a value.
    pub(crate) fn note_unfinished(&self, line: &[u8], undecided: &mut Undecided) {
        /// A shorter match is probably chance.
        const LIKELY: usize = 4;
        for value in &self.0 {
            let mut starts = line.len().saturating_sub(value.len())..line.len();
            match starts.find(|&start| line[start] == value[0] && value.starts_with(&line[start..]))
            {
                Some(start) if line.len() - start >= LIKELY => undecided.likely_from(start),
                Some(start) => undecided.possible_from(start),
                None => {}
            }
        }
    }
}

/// A short value, or a short word such as `postgres`, would also match where it is no secret.
fn is_distinctive(value: &[u8]) -> bool {
    value.len() >= if value.iter().all(u8::is_ascii_lowercase) { 9 } else { 6 }
}
