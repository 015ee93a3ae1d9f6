//! The keys that choose calls, for every table that has them.

use schemars::JsonSchema;
use serde::Deserialize;
use tenter_rules::Field;

use super::Strings;

/// Declares a table of the policy that has the condition keys after its own.
///
/// `#[serde(flatten)]` would do, but it loses the positions of errors and accepts unknown keys.
macro_rules! with_conditions {
    ($(#[$meta:meta])* pub(crate) struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub(crate) struct $name {
            $($fields)*
            /// Tool names, with `*` for any text.
            pub(crate) tool: Option<$crate::format::Strings>,
            /// Commands, such as `git push --force`, wherever they stand in a command line.
            pub(crate) command: Option<$crate::format::Strings>,
            /// Patterns of paths that the call reads.
            pub(crate) read: Option<$crate::format::Strings>,
            /// Patterns of paths that the call writes, moves or deletes.
            pub(crate) write: Option<$crate::format::Strings>,
            /// With `true`, `write` and `read` match only files that exist; with `false`, only new ones.
            pub(crate) existing: Option<bool>,
            /// Types of subagent, with `*` for any text.
            pub(crate) agent: Option<$crate::format::Strings>,
            /// Hosts that the call connects to, each with an optional path: `*.example.com`, `github.com/acme/**`.
            pub(crate) url: Option<$crate::format::Strings>,
            /// The call connects to an address that is not among these.
            pub(crate) except_url: Option<$crate::format::Strings>,
            /// Fields of the tool's arguments, and their values. A dotted key reaches into nested arguments.
            pub(crate) args: Option<$crate::format::ArgPatterns>,
            /// Regular expressions, searched for in the text that the call adds to a file.
            pub(crate) content: Option<$crate::format::Strings>,
            /// Git branches that the call acts on, with `*` for any text.
            pub(crate) branch: Option<$crate::format::Strings>,
            /// With `true`, calls that are known to change nothing; with `false`, all others.
            pub(crate) read_only: Option<bool>,
        }

        impl $name {
            pub(crate) fn conditions(&self) -> $crate::format::WrittenConditions<'_> {
                use tenter_rules::Field;
                $crate::format::WrittenConditions {
                    lists: [
                        (Field::Tool, &self.tool),
                        (Field::Command, &self.command),
                        (Field::Read, &self.read),
                        (Field::Write, &self.write),
                        (Field::Agent, &self.agent),
                        (Field::Url, &self.url),
                        (Field::ExceptUrl, &self.except_url),
                        (Field::Content, &self.content),
                        (Field::Branch, &self.branch),
                    ],
                    args: self.args.as_ref(),
                    existing: self.existing,
                    read_only: self.read_only,
                }
            }
        }
    };
}
pub(crate) use with_conditions;

/// The conditions of one table, as its author wrote them.
#[derive(Clone, Copy)]
pub(crate) struct WrittenConditions<'t> {
    pub(crate) lists: [(Field, &'t Option<Strings>); 9],
    pub(crate) args: Option<&'t ArgPatterns>,
    pub(crate) existing: Option<bool>,
    pub(crate) read_only: Option<bool>,
}

impl<'t> WrittenConditions<'t> {
    /// The conditions that are lists of patterns, as far as they are given.
    pub(crate) fn fields(self) -> impl Iterator<Item = (Field, &'t [String])> {
        self.lists.into_iter().filter_map(|(field, patterns)| Some((field, &**patterns.as_ref()?)))
    }

    pub(crate) fn has(self, wanted: Field) -> bool {
        self.fields().any(|(field, _)| field == wanted)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.fields().next().is_none() && self.args.is_none() && self.read_only.is_none()
    }

    /// The first condition with an empty list, which nothing meets.
    pub(crate) fn empty_list(self) -> Option<Field> {
        let mut in_args = self.args.into_iter().flat_map(|args| args.flatten().unwrap_or_default());
        let field = self.fields().find(|(_, patterns)| patterns.is_empty()).map(|(field, _)| field);
        field.or_else(|| in_args.any(|(_, patterns)| patterns.is_empty()).then_some(Field::Args))
    }
}

/// For each key: a text with `*` for any part, a number, a boolean, or a list of these.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct ArgPatterns(
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")] toml::Table,
);

impl ArgPatterns {
    /// Each dotted key with its patterns. The error is a key whose value cannot be one.
    pub(crate) fn flatten(&self) -> Result<Vec<(String, Vec<String>)>, String> {
        let (mut tables, mut all) = (vec![(String::new(), &self.0)], Vec::new());
        while let Some((prefix, table)) = tables.pop() {
            for (key, value) in table {
                let key = format!("{prefix}{key}");
                let values = match value {
                    toml::Value::Table(inner) if !inner.is_empty() => {
                        tables.push((format!("{key}."), inner));
                        continue;
                    }
                    toml::Value::Array(items) => items.as_slice(),
                    one => std::slice::from_ref(one),
                };
                match values.iter().map(pattern).collect() {
                    Some(patterns) if !key.split('.').any(str::is_empty) => {
                        all.push((key, patterns))
                    }
                    _ => return Err(key),
                }
            }
        }
        Ok(all)
    }
}

fn pattern(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Array(_) | toml::Value::Table(_) => None,
        other => Some(other.to_string()),
    }
}
