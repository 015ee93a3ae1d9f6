//! Rules that can have no effect, or that hold a mistake.

use std::collections::HashSet;

use tenter_hooks::Decision;

use super::{Checker, ProblemKind, samples};
use crate::format::{Rule, Ruling, nearest};
use crate::permissions::GUARD;
use crate::{Layer, RuleMatch};

/// Each rule is tried against all others, which takes too long past this many.
const MAX_RULES_TO_COMPARE: usize = 2000;

/// One tool for each job. The host gives the other names of each.
const COMMON_TOOLS: [&str; 10] =
    ["bash", "view", "create", "edit", "grep", "glob", "web_fetch", "web_search", "task", "skill"];

impl Checker<'_> {
    pub(super) fn check_rules(&mut self) {
        let tools = COMMON_TOOLS.map(|tool| samples::named(tool, self.host).names);
        let compare =
            self.layers.iter().map(Layer::rule_count).sum::<usize>() <= MAX_RULES_TO_COMPARE;
        let mut names = HashSet::new();
        for (index, rule) in self.layer.file.rule.iter().enumerate() {
            let index = index.to_string();
            if !names.insert(&rule.name) {
                let message = format!(
                    "an earlier rule has the same name, `{}`, so the log cannot tell them apart",
                    rule.name
                );
                self.warn(&["rule", &index, "name"], message);
            }
            if let Some(field) = rule.conditions().empty_list() {
                self.warn_of_no_effect(
                    rule,
                    &["rule", &index, &field.to_string()],
                    "nothing meets an empty list",
                );
                continue;
            }
            self.check_tools(rule, &index, &tools);
            // A made-up call says nothing about these.
            let is_plain = rule.existing.is_none()
                && rule.read_only.is_none()
                && rule.args.is_none()
                && rule.except_url.is_none();
            if compare && is_plain {
                self.check_overruled(rule, &index);
            }
        }
        self.check_default();
    }

    fn warn_of_no_effect(&mut self, rule: &Rule, path: &[&str], why: &str) {
        self.warn(path, format!("rule `{}` has no effect, because {why}", rule.name));
    }

    /// `known` has the names of each common tool, the shell's first.
    fn check_tools(&mut self, rule: &Rule, index: &str, known: &[Vec<String>]) {
        let Some(tools) = &rule.tool else { return };
        let is_among = |tool: &str, names: &[Vec<String>]| {
            names.iter().flatten().any(|name| name.eq_ignore_ascii_case(tool))
        };
        if rule.command.is_some() && tools.iter().all(|tool| is_among(tool, &known[1..])) {
            self.warn_of_no_effect(rule, &["rule", index, "tool"], "its tool runs no commands");
        }
        // Any other name may be an application's or an MCP server's, so only a near miss is reported.
        for (position, tool) in tools.iter().enumerate().filter(|(_, tool)| !is_among(tool, known))
        {
            let near = known.iter().flatten().filter(|name| name.len().abs_diff(tool.len()) <= 1);
            let near =
                near.map(String::as_str).filter(|name| strsim::osa_distance(name, tool) == 1);
            if let Some(near) = nearest(tool, near).filter(|_| !tool.contains(['*', '?'])) {
                let path = ["rule", index, "tool", &position.to_string()];
                let note =
                    self.note(&path, format!("rule `{}`: no host has a tool `{tool}`", rule.name));
                self.report(ProblemKind::Warning, note.help(format!("did you mean `{near}`?")));
            }
        }
    }

    /// Something stricter decides even the plainest call for each of the rule's patterns.
    fn check_overruled(&mut self, rule: &Rule, index: &str) {
        let decision = match rule.decision {
            Some(Ruling::Ask) => Decision::Ask,
            Some(Ruling::Allow) if self.layer.is_trusted() => Decision::Allow,
            _ => return,
        };
        let overrules = |matched: &RuleMatch| {
            let is_own_default =
                matched.rule == RuleMatch::DEFAULT && matched.source == self.layer.name;
            !matched.observed && !is_own_default && matched.decision > decision
        };
        let samples = samples::of_patterns(rule, self.host);
        let stricter = samples.iter().map(|sample| {
            let analysis = self.analyze(sample);
            self.layers
                .verdict(&self.call(sample), analysis.as_ref(), None)
                .matches
                .into_iter()
                .find(overrules)
        });
        let Some(matched) = stricter.collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
        else {
            return;
        };
        let RuleMatch { rule: other, source, .. } = &matched;
        let message =
            format!("rule `{}` has no effect, because `{other}` ({source}) is stricter", rule.name);
        let mut note = self.note(&["rule", index, "decision"], message);
        if source == GUARD && !self.layers.holds_guard_rule(other, self.layer.owner) {
            note = note.help(format!("to lift it, write `{other} = \"off\"` under [guard.rules]"));
        }
        self.report(ProblemKind::Warning, note);
    }

    fn check_default(&mut self) {
        let stricter = |other: &&Layer| {
            !other.observes(None) && other.default_decision() > Some(Decision::Allow)
        };
        if self.layer.default_decision() == Some(Decision::Allow)
            && let Some(other) = self.above().find(stricter)
        {
            self.overruled(&["permissions", "default"], other);
        }
    }
}
