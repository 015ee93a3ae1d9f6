//! One narrow `allow` rule, made from a call.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use tenter_hooks::Action;
use tenter_rules::{AnalyzedCall, Conditions, Coverage, Field};
use tenter_shell::listed;

use super::commands;
use crate::Call;

const FIELDS: [(&str, Field); 5] = [
    ("command", Field::Command),
    ("read", Field::Read),
    ("write", Field::Write),
    ("url", Field::Url),
    ("tool", Field::Tool),
];

/// A tool with one of these words in its name runs what it is given, or destroys something.
const OPEN_TOOL_WORDS: &str = "bash shell terminal command exec execute eval evaluate run script \
    python js javascript sql query tinker delete remove drop";

/// An `allow` rule with one pattern.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allowance {
    /// The key of the pattern.
    pub field: &'static str,
    /// The tools that the rule is limited to, if any.
    pub tools: &'static [&'static str],
    /// The pattern.
    pub pattern: String,
}

impl Allowance {
    /// A rule for each part of the call that has a safe one.
    pub(super) fn candidates(
        call: &Call<'_>,
        found: &AnalyzedCall<'_>,
        root: &Path,
    ) -> BTreeSet<Self> {
        let rule =
            |field, tools, pattern: Option<String>| Some(Self { field, tools, pattern: pattern? });
        let folder = |path: &Path| top_folder(&call.cwd.join(path), root);
        let of_action = |action: &Action| match action {
            Action::Read { path } | Action::Search { path, .. } | Action::List { path } => {
                rule("read", &["view", "grep", "glob"][..], folder(path))
            }
            Action::Write { path, .. } => rule("write", &["create", "edit"], folder(path)),
            Action::Fetch { .. } => rule("url", &["web_fetch"], origin(found.addresses().first()?)),
            _ => None,
        };
        let written = found.commands().iter().filter(|command| command.via.is_none());
        let commands = written.filter_map(|it| rule("command", &[], commands::pattern(it)));
        match call.tool.has_known_effects() {
            true => call.tool.actions.iter().filter_map(of_action).chain(commands).collect(),
            false => rule("tool", &[], tool_name(call)).into_iter().collect(),
        }
    }

    pub(super) fn conditions(&self) -> Option<Conditions> {
        self.condition()?.with(Field::Tool, self.tools).ok()
    }

    /// Whether the pattern fits any part of the call, for any tool, read strictly or loosely.
    pub(super) fn touches(&self, call: &AnalyzedCall<'_>) -> bool {
        let fits = |rule: Conditions| {
            Coverage::new(call).add(&rule) || rule.find(call).is_some_and(|found| found.certain)
        };
        self.condition().is_none_or(fits)
    }

    fn condition(&self) -> Option<Conditions> {
        let (_, field) = FIELDS.into_iter().find(|(key, _)| *key == self.field)?;
        Conditions::default().with(field, [&self.pattern]).ok()
    }
}

/// Whether a host asks about such a call by itself. None does about reading, or its own bookkeeping.
pub(super) fn hosts_ask(call: &Call<'_>) -> bool {
    let only_looks = |action: &Action| {
        matches!(action, Action::Read { .. } | Action::Search { .. } | Action::List { .. })
    };
    match call.tool.has_known_effects() {
        true => !call.tool.actions.iter().all(only_looks),
        false => call.tool.names.iter().any(|name| name.starts_with("mcp")),
    }
}

fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// The file or the whole folder at the project's root that holds `path`, unless that is hidden.
fn top_folder(path: &Path, root: &Path) -> Option<String> {
    let path = tenter_home::real_path(path);
    let mut parts = path.strip_prefix(root).ok()?.components();
    let Component::Normal(first) = parts.next()? else { return None };
    let first = first.to_str().filter(|name| is_plain(name) && !name.starts_with('.'))?;
    let is_folder = parts.next().is_some() || path.is_dir();
    Some(if is_folder { format!("{first}/**") } else { format!("./{first}") })
}

/// `https://HOST`, for a public name. Through a local address a fetch can reach anything.
fn origin(address: &str) -> Option<String> {
    let host = address.strip_prefix("https://")?.split('/').next().filter(|it| is_plain(it))?;
    let (_, top) = host.rsplit_once('.')?;
    let is_public =
        top.chars().all(char::is_alphabetic) && !listed("local localhost internal", top);
    is_public.then(|| format!("https://{host}"))
}

fn tool_name(call: &Call<'_>) -> Option<String> {
    let name = call.tool.names.first().filter(|name| is_plain(name))?;
    let apart = |c: char| if c.is_uppercase() { format!("_{c}") } else { c.to_string() };
    let words = name.chars().map(apart).collect::<String>().to_lowercase();
    let is_open = words.split(['_', '-', '.']).any(|word| listed(OPEN_TOOL_WORDS, word));
    // An argument that seems to be a command, SQL or a path could be any.
    (!is_open && call.tool.actions.is_empty()).then(|| name.clone())
}
