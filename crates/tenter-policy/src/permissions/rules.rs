//! One layer's rules and its default.

use tenter_hooks::{Action, Decision};
use tenter_rules::{AnalyzedCall, Conditions, Coverage, Match};

use super::{Call, RuleMatch};
use crate::format::{self, Ruling};
use crate::{Layer, Layers};

/// A rule that counts, as written and as compiled.
#[derive(Clone, Copy)]
pub(crate) struct Rule<'l> {
    pub(super) written: &'l format::Rule,
    pub(super) conditions: &'l Conditions,
    observed: bool,
}

impl Layers {
    /// The rules that may rewrite and add context: those of trusted layers that are enforced.
    pub(super) fn trusted_rules(&self) -> impl Iterator<Item = (&Layer, Rule<'_>)> {
        let rules = self.trusted().flat_map(|layer| layer.rules().map(move |rule| (layer, rule)));
        rules.filter(|(_, rule)| !rule.observed)
    }

    /// The rules with a `context`, except those that rewrite, which bring theirs with the rewrite.
    pub(crate) fn context_rules(&self) -> impl Iterator<Item = (&str, &Conditions)> {
        let rules = self.trusted_rules().filter(|(_, rule)| rule.written.rewrite.is_none());
        rules.filter_map(|(_, rule)| Some((rule.written.context.as_deref()?, rule.conditions)))
    }

    /// The `context` of each rule that matches a call, or may.
    pub(crate) fn contexts(&self, call: &Call<'_>) -> Vec<&str> {
        let Ok(call) = self.analyze(call) else { return Vec::new() };
        let matching = self.context_rules().filter(|(_, rule)| rule.find(&call).is_some());
        matching.map(|(text, _)| text).collect()
    }
}

impl Layer {
    fn rules(&self) -> impl Iterator<Item = Rule<'_>> {
        self.file.rule.iter().zip(&self.conditions).filter_map(|(written, conditions)| {
            Some(Rule {
                written,
                conditions: conditions.as_ref()?,
                observed: self.observes(written.mode),
            })
        })
    }

    /// What the `ask` and `deny` rules and the defaults of this file and its includes say.
    pub(super) fn matches(&self, call: &AnalyzedCall<'_>, actions: &[Action]) -> Vec<RuleMatch> {
        let is_one_step = actions.len() <= 1
            && call.commands().iter().filter(|command| command.via.is_none()).count() <= 1;
        let mut defaults: Vec<_> =
            self.files().filter_map(|file| Some((file, file.default_decision()?))).collect();
        let mut matches = Vec::new();
        let objects =
            |rule: &Rule<'_>| matches!(rule.written.decision, Some(Ruling::Ask | Ruling::Deny));
        for file in self.files() {
            for rule in file.rules().filter(objects) {
                let Some(found) = rule.conditions.find(call) else { continue };
                let matched = file.objection(rule, &found);
                let settles = |default| matched.decision >= default || is_one_step && found.certain;
                defaults.retain(|&(of, default)| !(of.binds_default(rule) && settles(default)));
                matches.push(matched);
            }
        }
        let by_default = |(file, decision): (&Self, _)| file.default_match(self, decision, call);
        matches.extend(defaults.into_iter().filter_map(by_default));
        matches
    }

    /// An observed rule must not lift a default that is enforced.
    fn binds_default(&self, rule: Rule<'_>) -> bool {
        !rule.observed || self.observes(None)
    }

    fn objection(&self, rule: Rule<'_>, found: &Match) -> RuleMatch {
        let reason = rule.written.reason.as_deref().unwrap_or_default().trim();
        let (decision, more) = match (found.certain, rule.written.decision) {
            (true, Some(Ruling::Deny)) => {
                (Decision::Deny, "If it cannot be avoided, ask the user.")
            }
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
    fn default_match(
        &self,
        layer: &Self,
        decision: Decision,
        call: &AnalyzedCall<'_>,
    ) -> Option<RuleMatch> {
        let uncovered = |with_allow_rules: bool| {
            let mut coverage = Coverage::new(call);
            for rule in layer.files().flat_map(Self::rules).filter(|rule| self.binds_default(*rule))
            {
                let decision = rule.written.decision;
                if decision == Some(Ruling::Ask)
                    || decision == Some(Ruling::Allow) && with_allow_rules
                {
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
            let allowing =
                layer.rules().filter(|rule| rule.written.decision == Some(Ruling::Allow));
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
