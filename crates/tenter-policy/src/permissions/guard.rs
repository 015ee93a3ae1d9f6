//! The built-in guard, as the layers set it.

use tenter_hooks::Decision;
use tenter_rules::guard::{self, Rule};

use super::RuleMatch;
use crate::format::{GuardLevel, GuardMode, nearest};
use crate::{Layer, Layers, Note, Owner};

/// What reasons and the log give as the file of the guard's rules.
pub(crate) const SOURCE: &str = "built-in guard";

/// One of the guard's rules, as a policy sets it.
#[derive(Clone, Copy, Debug)]
pub struct GuardRule {
    /// Its name.
    pub name: &'static str,
    /// `deny`, `ask`, `observe` or `off`.
    pub level: &'static str,
    /// What is at stake.
    pub reason: &'static str,
}

impl Layers {
    /// Every rule of the guard.
    pub fn guard_rules(&self) -> Vec<GuardRule> {
        let describe = |rule: &Rule| {
            let level = match self.guard_level(rule) {
                GuardLevel::Off => "off",
                GuardLevel::Observe => "observe",
                GuardLevel::Ask => "ask",
                GuardLevel::Deny => "deny",
            };
            GuardRule { name: rule.name, level, reason: rule.reason }
        };
        guard::rules().iter().map(describe).collect()
    }

    /// Any layer can raise a rule's level. Only a trusted one can set it below the built-in.
    pub(super) fn guard_level(&self, rule: &Rule) -> GuardLevel {
        let sets = |layer: &Layer| !layer.observes(None) && layer.guard_level(rule).is_some();
        let floor = (!self.trusted().any(sets)).then(|| built_in(rule));
        let written = self.enforced().filter_map(|layer| layer.guard_level(rule));
        written.chain(floor).max().unwrap_or(built_in(rule))
    }

    /// Whether a layer higher than `above` holds the guard's rule `name` in force.
    pub(crate) fn holds_guard_rule(&self, name: &str, above: Owner) -> bool {
        let Some(rule) = guard::rules().iter().find(|rule| rule.name == name) else { return false };
        let mut higher = self.enforced().filter(|layer| layer.owner < above);
        higher.any(|layer| layer.guard_level(rule) >= Some(GuardLevel::Ask))
    }

    pub(super) fn guard_matches(&self, call: &tenter_rules::AnalyzedCall<'_>) -> Vec<RuleMatch> {
        let matched = |finding: guard::Finding| {
            let rule = finding.rule;
            let (decision, observed) = match self.guard_level(rule) {
                GuardLevel::Off => return None,
                GuardLevel::Observe => (rule.decision, true),
                GuardLevel::Ask => (Decision::Ask, false),
                GuardLevel::Deny => (Decision::Deny, false),
            };
            let advice = finding.advice();
            Some(RuleMatch {
                observed,
                ..RuleMatch::of_rule(rule.name, SOURCE, decision, &finding.part, &advice)
            })
        };
        self.guard_findings(call).into_iter().filter_map(matched).collect()
    }
}

impl Layer {
    /// What this file says of the rule, and the keys that say it. The narrowest word counts.
    pub(crate) fn guard_entry(&self, rule: &Rule) -> Option<(Vec<&str>, GuardLevel)> {
        let entries = self.file.guard.entries();
        let named = |name| {
            entries.iter().filter(|(keys, _)| keys.join(".") == name).max_by_key(|entry| entry.1)
        };
        if let Some((keys, level)) = named(rule.name).or_else(|| named(family(rule))) {
            return Some(([&["guard", "rules"], &keys[..]].concat(), *level));
        }
        let level = match self.file.guard.mode? {
            GuardMode::Off => GuardLevel::Off,
            GuardMode::Observe => GuardLevel::Observe,
            GuardMode::Enforce => built_in(rule),
        };
        Some((vec!["guard", "mode"], level))
    }

    pub(crate) fn guard_level(&self, rule: &Rule) -> Option<GuardLevel> {
        self.guard_entry(rule).map(|(_, level)| level)
    }

    pub(crate) fn validate_guard(&self) -> Result<(), Note> {
        self.file.guard.entries().into_iter().try_for_each(|(keys, _)| {
            self.require_guard_rule(&keys.join("."), &[&["guard", "rules"], &keys[..]].concat())
        })
    }

    /// `name`, which stands at `path`, must be a rule's or a family's.
    pub(super) fn require_guard_rule(&self, name: &str, path: &[&str]) -> Result<(), Note> {
        let known = || guard::rules().iter().flat_map(|rule| [rule.name, family(rule)]);
        if known().any(|known| known == name) {
            return Ok(());
        }
        let help = match nearest(name, known()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`tenter check --guard` lists the names".to_owned(),
        };
        Err(self.note(path, format!("the guard has no rule `{name}`")).help(help))
    }

    /// Whether it sets any rule below its built-in level.
    pub(crate) fn loosens_guard(&self, key: &str) -> bool {
        guard::rules().iter().any(|rule| {
            self.guard_entry(rule)
                .is_some_and(|(path, level)| path[1] == key && level < built_in(rule))
        })
    }
}

pub(super) fn family(rule: &Rule) -> &'static str {
    rule.name.split_once('.').map_or(rule.name, |(family, _)| family)
}

fn built_in(rule: &Rule) -> GuardLevel {
    if rule.decision == Decision::Deny { GuardLevel::Deny } else { GuardLevel::Ask }
}
