//! The exact values of secret-like environment variables.

use memchr::memmem;

use crate::find::{self, Finding};

/// A shorter value would also match by chance.
const SHORTEST: usize = 8;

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
        let secrets = variables.into_iter().filter_map(|(name, value)| {
            let value = value.as_ref().as_bytes();
            find::in_field(name.as_ref().as_bytes(), value).map(|found| value[found.span].to_vec())
        });
        Self(secrets.filter(|secret| secret.len() >= SHORTEST).collect())
    }

    pub(crate) fn find(&self, text: &[u8], found: &mut Vec<Finding<'_>>) {
        for value in &self.0 {
            let places = memmem::find_iter(text, value);
            found.extend(places.map(|start| Finding::by_context(start..start + value.len())));
        }
    }
}
