//! One rule's decision on a call, and its wording.

use tenter_hooks::Decision;

/// A rule that matched a call, or a default that applied to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleMatch {
    /// What it decides.
    pub decision: Decision,
    /// It is only being tried out.
    pub observed: bool,
    /// The rule's name, or `default`.
    pub rule: String,
    /// Its file.
    pub source: String,
    /// Names the rule, its file and the part that matched, and says what to do instead.
    pub reason: String,
}

impl RuleMatch {
    /// The name under which a layer's default decides.
    pub(crate) const DEFAULT: &str = "default";

    pub(super) fn of_rule(
        rule: &str,
        source: &str,
        decision: Decision,
        part: &str,
        advice: &str,
    ) -> Self {
        let opening = format!("Rule `{rule}` ({source}) {} `{part}`.", verb(decision));
        Self::new(rule, source, decision, &opening, advice)
    }

    pub(super) fn of_allowance(rule: &str, source: &str) -> Self {
        Self::new(
            rule,
            source,
            Decision::Allow,
            &format!("Rule `{rule}` ({source}) allows this."),
            "",
        )
    }

    pub(super) fn of_default(source: &str, decision: Decision, part: &str, advice: &str) -> Self {
        let opening =
            format!("No rule covers `{part}`, so the `default` ({source}) {} it.", verb(decision));
        Self::new(Self::DEFAULT, source, decision, &opening, advice)
    }

    /// A denial that is part of tenter, and that no policy can lift.
    pub(crate) fn built_in(rule: &str, reason: &str) -> Self {
        const SOURCE: &str = "built in";
        Self::new(
            rule,
            SOURCE,
            Decision::Deny,
            &format!("Rule `{rule}` ({SOURCE}) denies this."),
            reason,
        )
    }

    fn new(rule: &str, source: &str, decision: Decision, opening: &str, advice: &str) -> Self {
        let reason = format!("{opening} {}", advice.trim()).trim_end().to_owned();
        Self { decision, observed: false, rule: rule.to_owned(), source: source.to_owned(), reason }
    }
}

fn verb(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => "allows",
        Decision::Ask => "asks about",
        _ => "denies",
    }
}
