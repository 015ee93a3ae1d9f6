//! One layer's rules and its default.

use tenter_hooks::{Action, Decision};
use tenter_rules::{AnalyzedCall, Conditions, Coverage, Field, Match};

use super::Ground;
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
        Ok(rule.fields().all(|(_, patterns)| !patterns.is_empty()).then_some(conditions))
    }

    /// The rules that count. Without trust, those that allow do not.
    fn rules(&self) -> impl Iterator<Item = Rule<'_>> {
        self.file.rule.iter().zip(&self.conditions).filter_map(|(written, conditions)| {
            let counts = self.is_trusted() || written.decision != Ruling::Allow;
            let conditions = conditions.as_ref().filter(|_| counts)?;
            Some(Rule { written, conditions, observed: self.observes(written.mode) })
        })
    }

    /// What this layer's `ask` and `deny` rules and its default say.
    pub(super) fn grounds(&self, call: &AnalyzedCall<'_>, actions: &[Action]) -> Vec<Ground> {
        let default = self.default_decision();
        let is_one_step = actions.len() <= 1 && call.commands().len() <= 1;
        let (mut grounds, mut is_settled) = (Vec::new(), false);
        for rule in self.rules().filter(|rule| rule.written.decision != Ruling::Allow) {
            let Some(found) = rule.conditions.find(call) else { continue };
            let ground = self.objection(rule, &found);
            is_settled |= self.binds_default(rule)
                && (Some(ground.decision) >= default || is_one_step && found.certain);
            grounds.push(ground);
        }
        let default = default.filter(|_| !is_settled);
        grounds.extend(default.and_then(|decision| self.default_ground(decision, call)));
        grounds
    }

    /// An observed rule must not lift a default that is enforced.
    fn binds_default(&self, rule: Rule<'_>) -> bool {
        !rule.observed || self.observes(None)
    }

    fn objection(&self, rule: Rule<'_>, found: &Match) -> Ground {
        let reason = rule.written.reason.as_deref().unwrap_or_default().trim();
        let (decision, more) = match (found.certain, rule.written.decision) {
            (true, Ruling::Deny) => (Decision::Deny, "If it cannot be avoided, ask the user."),
            (true, _) => (Decision::Ask, ""),
            (false, _) => (Decision::Ask, "Whether the rule applies is known only at run time."),
        };
        let advice = format!("{reason} {more}");
        let ground =
            Ground::of_rule(&rule.written.name, &self.name, decision, &found.part, &advice);
        Ground { observed: rule.observed, ..ground }
    }

    /// The default decides on whatever the layer's own rules leave uncovered. An `ask` rule covers
    /// its own part of a line, and gets no other part past `default = "deny"`.
    fn default_ground(&self, decision: Decision, call: &AnalyzedCall<'_>) -> Option<Ground> {
        let mut coverage = Coverage::new(call);
        for rule in self
            .rules()
            .filter(|rule| rule.written.decision != Ruling::Deny && self.binds_default(*rule))
        {
            coverage.add(rule.conditions);
        }
        let advice = match decision {
            _ if !self.is_trusted() => {
                "The file is not trusted, so its `allow` rules are ignored. A person who has read \
                 it can run `tenter trust`."
            }
            Decision::Deny => "Use what the rules allow, or ask the user.",
            _ => "",
        };
        let ground = Ground::of_default(&self.name, decision, &coverage.uncovered()?, advice);
        Some(Ground { observed: self.observes(None), ..ground })
    }
}

/// The `allow` rules of these layers that between them cover the whole call.
pub(super) fn allowances<'l>(
    layers: impl Iterator<Item = &'l Layer> + Clone,
    call: &AnalyzedCall<'_>,
) -> Vec<Ground> {
    let mut coverage = Coverage::new(call);
    let mut grounds = Vec::new();
    // The enforced rules go first, so that an observed one cannot complete their coverage.
    for observed in [false, true] {
        let mut helping = Vec::new();
        for layer in layers.clone() {
            let allowing = layer.rules().filter(|rule| rule.written.decision == Ruling::Allow);
            for rule in allowing.filter(|rule| rule.observed == observed) {
                if coverage.add(rule.conditions) {
                    helping.push(Ground {
                        observed,
                        ..Ground::of_allowance(&rule.written.name, &layer.name)
                    });
                }
            }
        }
        if !helping.is_empty() && coverage.uncovered().is_none() {
            grounds.extend(helping);
        }
    }
    grounds
}
