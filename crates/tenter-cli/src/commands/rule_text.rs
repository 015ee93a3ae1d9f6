//! Writes rules as TOML. Their patterns come from logs and strangers' settings, and stay text.

use tenter_audit::is_hidden;
use tenter_hooks::Decision;

/// A list longer than this takes a line for each item.
const LINE_LENGTH: usize = 80;

/// A rule with one list of patterns, which may be limited to some tools.
#[derive(Clone, Debug)]
pub(super) struct RuleText {
    pub(super) name: String,
    pub(super) decision: Decision,
    pub(super) tools: &'static [&'static str],
    /// The key of the patterns, which may be dotted.
    pub(super) key: &'static str,
    pub(super) patterns: Vec<String>,
}

impl RuleText {
    /// As a `[[rule]]` table.
    pub(super) fn table(&self) -> String {
        format!("[[rule]]\n{}\n", self.fields().join("\n"))
    }

    /// As an item of `rule = [...]`.
    pub(super) fn inline(&self) -> String {
        format!("{{ {} }}", self.fields().join(", "))
    }

    fn fields(&self) -> Vec<String> {
        let tools = (!self.tools.is_empty()).then(|| format!("tool = {}", strings(self.tools)));
        let start =
            [format!("name = {}", string(&self.name)), format!("decision = \"{}\"", self.decision)];
        let patterns = format!("{} = {}", self.key, strings(&self.patterns));
        start.into_iter().chain(tools).chain([patterns]).collect()
    }
}

fn strings(texts: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = texts.iter().map(|text| string(text.as_ref())).collect();
    match (&items[..], items.join(", ")) {
        ([_], one) => one,
        (_, line) if line.len() <= LINE_LENGTH => format!("[{line}]"),
        _ => format!("[\n  {},\n]", items.join(",\n  ")),
    }
}

/// The `toml` crate would leave characters that reverse the direction of text as they are.
fn string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_hidden(c) => format!("\\U{:08X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
