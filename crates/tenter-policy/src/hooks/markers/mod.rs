//! Keeps a marker from being written over the secret that it stands for.

mod shell;

use std::path::{Path, PathBuf};

use serde_json::Value;
use tenter_home::Home;
use tenter_hooks::{Action, Hook, HookError, PreToolUse, PreToolUseReply, ToolUse};
use tenter_mask::Masker;
use tenter_rules::{AnalyzedCall, PathContext};

use super::results;
use crate::{RuleMatch, Verdict};

const RULE: &str = "masked-write";

const ADVICE: &str = "That is a mask: the real value is intact in its file, and would be lost. Do \
    not rewrite the whole file. Change only the parts that must change, with edits whose old and \
    new text both leave out the mask, or with a command such as `sed -i 's/^PORT=.*/PORT=80/' \
    FILE`. To use or copy the secret, have a command take it from its file or variable.";

/// Tools that only pass a message to a person or to another agent.
const MESSAGE_TOOLS: [&str; 7] =
    ["task", "ask_user", "write_agent", "update_todo", "report_intent", "task_complete", "skill"];
/// Of a tool whose effects are unknown, only the name can say that it only reads.
const READING_VERBS: [&str; 6] = ["search", "grep", "find", "list", "read", "get"];
const CHANGING_VERBS: [&str; 15] = [
    "add", "append", "create", "edit", "exec", "execute", "insert", "modify", "patch", "put",
    "replace", "save", "set", "update", "write",
];

/// Denies a call that would write one of tenter's markers into a file, by any tool.
///
/// A model that has read a masked file tends to write it back, marker and all. The denial tells
/// it how to finish the edit. Searching for a marker passes.
///
/// Every [`Policy`](crate::Policy) includes this. Add it yourself when you mask without one:
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_mask::Masker, tenter_policy::MarkerGuard};
/// let masker = Masker::new();
/// let hooks = Hooks::new().with(MarkerGuard::new(masker.clone())).mask(masker);
/// ```
#[derive(Clone, Debug)]
pub struct MarkerGuard {
    masker: Masker,
    kept_results: Option<PathBuf>,
}

impl MarkerGuard {
    /// Guards against the markers that were issued under `masker`'s key.
    pub fn new(masker: Masker) -> Self {
        Self::in_data(masker, Home::discover().ok().as_ref().map(Home::data))
    }

    pub(crate) fn in_data(masker: Masker, data: Option<&Path>) -> Self {
        Self { masker, kept_results: data.map(|data| data.join(results::FOLDER)) }
    }

    fn marker_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.masker.issued_markers(text).next()
    }

    fn marker_in_json<'v>(&self, value: &'v Value) -> Option<&'v str> {
        match value {
            Value::String(text) => self.marker_in(text),
            Value::Array(items) => items.iter().find_map(|item| self.marker_in_json(item)),
            Value::Object(fields) => fields.values().find_map(|field| self.marker_in_json(field)),
            _ => None,
        }
    }

    /// `analysis` is `None` for a call that could not be analysed.
    pub(crate) fn judge(
        &self,
        tool: &ToolUse,
        args: &Value,
        analysis: Option<&AnalyzedCall<'_>>,
    ) -> Option<RuleMatch> {
        Some(RuleMatch::built_in(
            RULE,
            &format!("{}. {ADVICE}", self.marker_write(tool, args, analysis)?),
        ))
    }

    /// What the call would do with a marker.
    fn marker_write(
        &self,
        tool: &ToolUse,
        args: &Value,
        analysis: Option<&AnalyzedCall<'_>>,
    ) -> Option<String> {
        let by_unknown_tool =
            || Some(format!("The tool may write {} into a file", self.marker_in_json(args)?));
        if !tool.has_known_effects() {
            return by_unknown_tool().filter(|_| !only_reads_or_sends_a_message(&tool.names));
        }
        tool.actions.iter().find_map(|action| match action {
            Action::Write { path, text, .. } => {
                Some(format!("It would write {} into {}", self.marker_in(text)?, path.display()))
            }
            Action::Run { command, .. } => {
                let marker = self.written_by_command(command, analysis)?;
                Some(format!("The command may write {marker} into a file"))
            }
            Action::Unreadable { .. } => by_unknown_tool(),
            _ => None,
        })
    }
}

impl Hook for MarkerGuard {
    fn name(&self) -> &str {
        RULE
    }

    fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let (tool, cwd) = (call.tool_use(), &call.origin.cwd);
        let setting = PathContext::discover(cwd);
        let analysis = AnalyzedCall::analyze(&tool, None, cwd, &setting).ok();
        let matched = self.judge(&tool, &call.tool_args, analysis.as_ref());
        Ok(Verdict::new(Vec::from_iter(matched), false).reply())
    }
}

fn only_reads_or_sends_a_message(names: &[String]) -> bool {
    let words = names.first().map(|name| words_of(name)).unwrap_or_default();
    let has = |verbs: &[&str]| words.split(' ').any(|word| verbs.contains(&word));
    names.iter().any(|name| MESSAGE_TOOLS.contains(&name.as_str()))
        || has(&READING_VERBS) && !has(&CHANGING_VERBS)
}

/// `files-searchAndReplace` gives `files search and replace`.
fn words_of(name: &str) -> String {
    let mut words = String::new();
    for character in name.chars() {
        if !character.is_lowercase() {
            words.push(' ');
        }
        words.extend(character.is_alphabetic().then(|| character.to_ascii_lowercase()));
    }
    words
}
