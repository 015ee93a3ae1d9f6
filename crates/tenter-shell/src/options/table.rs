//! Which of a program's options take a value. The data is in the crate's `options` folder.

use crate::value::listed;

/// One program's options. A list of names converts to a table in which they all take a value.
#[derive(Clone, Copy, Debug, Default)]
pub struct OptionTable<'t> {
    valued: &'t str,
    optional: &'t str,
    flags: &'t str,
}

/// Whether an option takes a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arity {
    Valued,
    /// Only if the value is attached.
    Optional,
    Flag,
}

impl OptionTable<'static> {
    /// A program's own options. Empty for a program that has no table.
    pub fn of(program: &str) -> Self {
        Self::find(program, "").unwrap_or_default()
    }

    /// The options of a subcommand, if it has a table.
    pub fn find(program: &str, subcommand: &str) -> Option<Self> {
        include!(concat!(env!("OUT_DIR"), "/option_tables.rs"))
    }
}

impl OptionTable<'_> {
    pub(crate) fn takes_value(&self, name: &str) -> bool {
        listed(self.valued, name)
    }

    pub(super) fn arity(&self, name: &str) -> Option<Arity> {
        let lists = [
            (self.valued, Arity::Valued),
            (self.optional, Arity::Optional),
            (self.flags, Arity::Flag),
        ];
        let entry = lists.into_iter().find(|(list, _)| listed(list, name));
        entry.map(|(_, arity)| arity).or(name.starts_with("--no-").then_some(Arity::Flag))
    }

    /// Whether a long option is the start of one that takes a value, and of no other kind.
    pub(super) fn shortens_valued(&self, name: &str) -> bool {
        let starts = |list: &str| list.split(' ').any(|full| full.starts_with(name));
        starts(self.valued) && !starts(self.optional) && !starts(self.flags)
    }
}

impl<'t> From<&'t str> for OptionTable<'t> {
    fn from(valued: &'t str) -> Self {
        Self { valued, ..Self::default() }
    }
}
