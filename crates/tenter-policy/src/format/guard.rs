//! The keys of `[guard]`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Strings;

/// The built-in guard against destructive calls.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Guard {
    /// Applies to the guard's rules that `rules` does not name.
    pub(crate) mode: Option<GuardMode>,
    /// What a rule of the guard does (`git.force-push`), or a whole family of them (`git`).
    pub(crate) rules: BTreeMap<String, Entry>,
    /// Paths and commands that one of the guard's rules overlooks.
    pub(crate) except: Vec<Except>,
    /// Whether lower layers may make exceptions. Left out, they may to the rules that this file does not set.
    pub(crate) allow_exceptions: Option<bool>,
}

/// Makes one of the guard's rules overlook some paths or commands. `tenter explain` prints the lines.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Except {
    /// The name of the rule, or of its family.
    pub(crate) rule: String,
    /// Patterns of paths.
    #[serde(default)]
    pub(crate) path: Strings,
    /// Commands, word for word. A last word `*` stands for any further arguments.
    #[serde(default)]
    pub(crate) command: Strings,
}

/// Whether the guard's decisions are enforced, only recorded, or not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GuardMode {
    Off,
    Observe,
    Enforce,
}

/// What one rule of the guard does, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GuardLevel {
    Off,
    Observe,
    Ask,
    Deny,
}

// A name has a dot in it. Written without quotes, TOML reads it as a table and a key.
#[derive(Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum Entry {
    Level(GuardLevel),
    Family(BTreeMap<String, GuardLevel>),
}

impl Guard {
    /// Each entry's level, and its name as one key or two.
    pub(crate) fn entries(&self) -> Vec<(Vec<&str>, GuardLevel)> {
        let mut entries = Vec::new();
        for (key, entry) in &self.rules {
            match entry {
                Entry::Level(level) => entries.push((vec![key.as_str()], *level)),
                Entry::Family(rules) => entries
                    .extend(rules.iter().map(|(rule, level)| (vec![key.as_str(), rule], *level))),
            }
        }
        entries
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(LevelOrFamily)
    }
}

struct LevelOrFamily;

impl<'de> Visitor<'de> for LevelOrFamily {
    type Value = Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("one of `off`, `observe`, `ask`, `deny`")
    }

    fn visit_str<E: Error>(self, level: &str) -> Result<Entry, E> {
        GuardLevel::deserialize(StrDeserializer::new(level)).map(Entry::Level)
    }

    fn visit_map<A: MapAccess<'de>>(self, rules: A) -> Result<Entry, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(rules)).map(Entry::Family)
    }
}
