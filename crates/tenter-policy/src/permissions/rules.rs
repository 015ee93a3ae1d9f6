//! One layer's rules and its default.

use tenter_hooks::{Action, Decision};
use tenter_rules::{AnalyzedCall, Conditions, Coverage, Field, Match};

use super::RuleMatch;
use crate::format::{self, Ruling};
use crate::{Layer, Note};

/// A rule that counts, as written and as compiled.
#[derive(Clone, Copy)]
struct Rule<'l> {
    written: &'l format::Rule,
    conditions: &'l Conditions,
    observed: bool,
}

impl format::Rule {
    pub(crate) fn fields(&self) -> impl Iterator<Item = (Field, &[String])> {
        let fields = [
            (Field::Tool, &self.tool),
            (Field::Command, &self.command),
            (Field::Read, &self.read),
            (Field::Write, &self.write),
            (Field::Agent, &self.agent),
        ];
        fields.into_iter().filter_map(|(field, patterns)| Some((field, &**patterns.as_ref()?)))
    }
}

impl Layer {
    pub(crate) fn compile_rules(&self) -> Result<Vec<Option<Conditions>>, Note> {
        let mut compiled = Vec::with_capacity(self.file.rule.len());
        for (index, rule) in self.file.rule.iter().enumerate() {
            compiled.push(self.compile_rule(index, rule)?);
        }
        Ok(compiled)
    }

    /// `None` for a rule with an empty list, which nothing meets. Leaving that condition out would
    /// widen the rule.
    fn compile_rule(&self, index: usize, rule: &format::Rule) -> Result<Option<Conditions>, Note> {
        let fault = |key: &str, message| self.note(&["rule", &index.to_string(), key], message);
        if rule.name.trim().is_empty() {
            return Err(fault("name", "a rule's name is empty".to_owned()));
        }
        if rule.fields().next().is_none() {
            return Err(fault("name", format!("rule `{}` has no condition", rule.name)).help(
                "add `tool`, `command`, `read`, `write` or `agent`; `tool = \"*\"` is every call",
            ));
        }
        let conditions =
            rule.fields().try_fold(Conditions::default(), |all, (field, patterns)| {
                let invalid =
                    |error| fault(&field.to_string(), format!("rule `{}`: {error}", rule.name));
                all.with(field, patterns).map_err(invalid)
            })?;
        if rule.existing.is_some() && rule.read.is_none() && rule.write.is_none() {
            return Err(fault("existing", format!("rule `{}` names no path", rule.name))
                .help("`existing` narrows `write` or `read`; add one of them"));
        }
        let can_be_met = rule.fields().all(|(_, patterns)| !patterns.is_empty());
        Ok(can_be_met.then(|| conditions.existing(rule.existing)))
    }

    fn rules(&self) -> impl Iterator<Item = Rule<'_>> {
        self.file.rule.iter().zip(&self.conditions).filter_map(|(written, conditions)| {
            Some(Rule {
                written,
                conditions: conditions.as_ref()?,
                observed: self.observes(written.mode),
            })
        })
    }

    /// What this layer's `ask` and `deny` rules and its default say.
    pub(super) fn matches(&self, call: &AnalyzedCall<'_>, actions: &[Action]) -> Vec<RuleMatch> {
        let default = self.default_decision();
        let is_one_step = actions.len() <= 1
            && call.commands().iter().filter(|command| command.via.is_none()).count() <= 1;
        let (mut matches, mut is_settled) = (Vec::new(), false);
        for rule in self.rules().filter(|rule| rule.written.decision != Ruling::Allow) {
            let Some(found) = rule.conditions.find(call) else { continue };
            let matched = self.objection(rule, &found);
            is_settled |= self.binds_default(rule)
                && (Some(matched.decision) >= default || is_one_step && found.certain);
            matches.push(matched);
        }
        let default = default.filter(|_| !is_settled);
        matches.extend(default.and_then(|decision| self.default_match(decision, call)));
        matches
    }

    /// An observed rule must not lift a default that is enforced.
    fn binds_default(&self, rule: Rule<'_>) -> bool {
        !rule.observed || self.observes(None)
    }

    fn objection(&self, rule: Rule<'_>, found: &Match) -> RuleMatch {
        let reason = rule.written.reason.as_deref().unwrap_or_default().trim();
        let (decision, more) = match (found.certain, rule.written.decision) {
            (true, Ruling::Deny) => (Decision::Deny, "If it cannot be avoided, ask the user."),
            (true, _) => (Decision::Ask, ""),
            (false, _) => (Decision::Ask, "Whether the rule applies is known only at run time."),
        };
        let advice = format!("{reason} {more}");
        let matched =
            RuleMatch::of_rule(&rule.written.name, &self.name, decision, &found.part, &advice);
        RuleMatch { observed: rule.observed, ..matched }
    }

    /// The default decides on whatever the layer's own rules leave uncovered. An `ask` rule covers
    /// its own part of a line, and gets no other part past `default = "deny"`.
    fn default_match(&self, decision: Decision, call: &AnalyzedCall<'_>) -> Option<RuleMatch> {
        let uncovered = |with_allow_rules: bool| {
            let mut coverage = Coverage::new(call);
            for rule in self.rules().filter(|rule| self.binds_default(*rule)) {
                let decision = rule.written.decision;
                if decision == Ruling::Ask || decision == Ruling::Allow && with_allow_rules {
                    coverage.add(rule.conditions);
                }
            }
            coverage.uncovered()
        };
        let (decision, part, advice) = match uncovered(true) {
            Some(part) if decision == Decision::Deny => {
                (decision, part, "Use what the rules allow, or ask the user.")
            }
            Some(part) => (decision, part, ""),
            None if self.is_trusted() => return None,
            None => {
                let advice = "The file is not trusted, so its `allow` rules are ignored. A person \
                              who has read it can run `tenter trust`.";
                (Decision::Ask, uncovered(false)?, advice)
            }
        };
        let matched = RuleMatch::of_default(&self.name, decision, &part, advice);
        Some(RuleMatch { observed: self.observes(None), ..matched })
    }
}

/// The `allow` rules of these layers that between them cover the whole call.
pub(super) fn allowances<'l>(
    layers: impl Iterator<Item = &'l Layer> + Clone,
    call: &AnalyzedCall<'_>,
) -> Vec<RuleMatch> {
    let mut coverage = Coverage::new(call);
    let mut matches = Vec::new();
    // The enforced rules go first, so that an observed one cannot complete their coverage.
    for observed in [false, true] {
        let mut helping = Vec::new();
        for layer in layers.clone() {
            let allowing = layer.rules().filter(|rule| rule.written.decision == Ruling::Allow);
            for rule in allowing.filter(|rule| rule.observed == observed) {
                if coverage.add(rule.conditions) {
                    helping.push(RuleMatch {
                        observed,
                        ..RuleMatch::of_allowance(&rule.written.name, &layer.name)
                    });
                }
            }
        }
        if !helping.is_empty() && coverage.uncovered().is_none() {
            matches.extend(helping);
        }
    }
    matches
}
