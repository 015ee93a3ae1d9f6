//! Rules that replace words of a command, before anything judges it.

use std::cmp::Reverse;

use serde_json::Value;
use tenter_hooks::{Action, ToolUse};
use tenter_rules::{Replacement, Rewriter};

use super::rules::Rule;
use super::{Call, RuleMatch};
use crate::{Layer, Layers};

/// What the `rewrite` rules make of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Rewrite {
    /// The call goes on in this form.
    Changed {
        /// Its new command line.
        command: String,
        /// Its new arguments.
        args: Value,
        /// The names of the rules that changed it.
        rules: Vec<String>,
        /// Tells the model which rules changed it, and why.
        notice: String,
        /// The `context` of those rules.
        contexts: Vec<String>,
    },
    /// A rule applies to words that cannot be replaced where they stand, so the call is denied.
    Refused(RuleMatch),
}

impl Layers {
    /// The rules that rewrite. Of two for the same command the higher layer's counts, then the one
    /// with the longer pattern, so that the order in a file does not matter.
    pub(crate) fn rewriting_rules(&self) -> Vec<(&Layer, Rule<'_>)> {
        let mut rules: Vec<_> =
            self.trusted_rules().filter(|(_, rule)| rule.written.rewrite.is_some()).collect();
        rules.sort_by_key(|(layer, Rule { written, .. })| {
            let patterns = written.command.iter().flat_map(|patterns| patterns.iter());
            let words = patterns.map(|pattern| pattern.split_whitespace().count()).max();
            (layer.owner, Reverse(words), &written.name)
        });
        rules
    }

    /// Applies the `rewrite` rules. `describe` says what the tool does with other arguments.
    pub fn rewrite(
        &self,
        call: &Call<'_>,
        describe: impl Fn(&Value) -> ToolUse,
    ) -> Option<Rewrite> {
        let [Action::Run { command: line, .. }] = &call.tool.actions[..] else { return None };
        let rules = Some(self.rewriting_rules()).filter(|rules| !rules.is_empty())?;
        // A call that cannot be analysed is denied when it is judged.
        let analysis = self.analyze(call).ok()?;
        let (mut rewriter, mut applied) = (Rewriter::new(&analysis), Vec::new());
        for (layer, rule) in rules {
            let replacement = Replacement::new(rule.written.rewrite.as_ref()?).ok()?;
            match rewriter.add(rule.conditions, &replacement) {
                Ok(is_changed) => applied.extend(is_changed.then_some((layer, rule))),
                Err(part) => return Some(refusal(layer, rule, &part)),
            }
        }
        let &(layer, first) = applied.first()?;
        let command = rewriter.apply(line);
        let Some(args) = with_command(call.args, line, &command, describe) else {
            return Some(refusal(layer, first, &tenter_shell::excerpt(line)));
        };
        let notices = applied.iter().map(|(layer, Rule { written, .. })| {
            let (name, new) = (&written.name, written.rewrite.as_deref().unwrap_or_default());
            let reason = written.reason.as_deref().unwrap_or_default().trim();
            let notice = format!(
                "Rule `{name}` ({}) changed this command to use `{new}`. {reason}",
                layer.name
            );
            notice.trim_end().to_owned()
        });
        let notice = notices.collect::<Vec<_>>().join("\n");
        let contexts =
            applied.iter().filter_map(|(_, rule)| rule.written.context.clone()).collect();
        let rules = applied.iter().map(|(_, rule)| rule.written.name.clone()).collect();
        Some(Rewrite::Changed { command, args, rules, notice, contexts })
    }
}

/// The arguments with which the tool runs `new`. A description may repeat the command, so the tool's
/// table is asked which field it reads.
fn with_command(
    args: &Value,
    old: &str,
    new: &str,
    describe: impl Fn(&Value) -> ToolUse,
) -> Option<Value> {
    let keys = args.as_object()?.iter().filter(|(_, value)| *value == old).map(|(key, _)| key);
    let mut candidates = keys.map(|key| {
        let mut changed = args.clone();
        changed[key] = new.into();
        changed
    });
    candidates.find(|args| matches!(&describe(args).actions[..], [Action::Run { command, .. }] if command == new))
}

fn refusal(layer: &Layer, Rule { written, .. }: Rule<'_>, part: &str) -> Rewrite {
    let advice = format!(
        "Use `{}` for it, which tenter could not put in here. {}",
        written.rewrite.as_deref().unwrap_or_default(),
        written.reason.as_deref().unwrap_or_default()
    );
    let deny = tenter_hooks::Decision::Deny;
    Rewrite::Refused(RuleMatch::of_rule(&written.name, &layer.name, deny, part, &advice))
}
