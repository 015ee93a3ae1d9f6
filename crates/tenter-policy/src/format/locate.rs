//! Finds a key in a policy's text again. Positions are wanted only for errors and warnings, so
//! loading a policy does not keep them.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Position;

pub(crate) struct Locator<'t> {
    text: &'t str,
    root: DeValue<'t>,
}

impl<'t> Locator<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, root: DeValue::Table(DeTable::parse_recoverable(text).0.into_inner()) }
    }

    /// The place of the value at `path`, such as `["rule", "3", "command"]`, or else of the last
    /// value on the way there.
    pub(crate) fn find(&self, path: &[&str]) -> Option<Position> {
        let (mut value, mut offset) = (&self.root, None);
        for step in path {
            let Some(child) = child(value, step) else { break };
            (value, offset) = (child.get_ref(), Some(child.span().start));
        }
        offset.map(|offset| Position::of(offset, self.text))
    }

    /// The name of the last `[[rule]]` that opens before `offset`, unless another table has since.
    pub(crate) fn rule_around(&self, offset: usize) -> Option<&str> {
        let rules = self.root.get("rule")?.get_ref().as_array()?;
        let rule = rules.iter().rfind(|rule| rule.span().start <= offset)?;
        let fields = rule.get_ref().as_table()?;
        let end = fields.values().map(|value| value.span().end).max()?;
        (offset < end).then_some(fields.get("name")?.get_ref().as_str()?)
    }

    /// The keys that the file writes, in its order, as `key` or `table.key`.
    pub(crate) fn settings(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for (key, value) in self.root.as_table().into_iter().flatten() {
            match value.get_ref().as_table() {
                Some(table) => keys.extend(
                    table.keys().map(|inner| (inner.span().start, format!("{key}.{inner}"))),
                ),
                None => keys.push((key.span().start, key.to_string())),
            }
        }
        keys.sort();
        keys.into_iter().map(|(_, key)| key).collect()
    }

    /// The version that the file declares.
    pub(crate) fn version(&self) -> Option<u32> {
        self.root.get("version")?.get_ref().as_integer()?.as_str().parse().ok()
    }
}

fn child<'v, 't>(value: &'v DeValue<'t>, step: &str) -> Option<&'v Spanned<DeValue<'t>>> {
    match value {
        DeValue::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    }
}
