//! What a policy asks of the way it is run. Not every host lets a file hook do all of it.

use tenter_hooks::Decision;

use super::Checker;
use crate::format::Ruling;

/// Something that a policy may rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// A rule or default that allows.
    Allow,
    /// A rule or default that asks.
    Ask,
    /// A rule for subagents.
    AgentRule,
    /// A rule that rewrites a command.
    Rewrite,
    /// A rule with a `context`.
    RuleContext,
    /// `require_decision`
    RequireDecision,
    /// Context at the start of a session.
    Context,
    /// Shortcuts, which change the prompt.
    Shortcuts,
    /// Prompt blocks.
    PromptBlock,
    /// `[masking] strict`
    StrictMasking,
    /// Shortening results.
    LongResults,
    /// `[recovery] retries`
    Retries,
    /// `[recovery] notify`
    Notices,
    /// `[recovery] max_repeated_failures`
    RepeatedFailures,
    /// A program that runs `after_write`.
    AfterWrite,
    /// A program that runs `before_stop`.
    BeforeStop,
    /// A program's timeout.
    ProgramTime {
        /// How long it is.
        time: std::time::Duration,
        /// The program runs at a stop, and not around a call.
        at_stop: bool,
    },
}

impl Feature {
    /// Whether only the relay and the Rust library can do this, and no file hook on any host.
    pub fn needs_relay(self) -> bool {
        matches!(self, Self::RequireDecision | Self::StrictMasking | Self::Retries | Self::Notices)
    }
}

impl Checker<'_> {
    pub(super) fn list_features(&mut self) {
        let (file, trusted) = (&self.layer.file, self.layer.is_trusted());
        self.list_decision(Feature::Ask, Ruling::Ask);
        if trusted {
            self.list_decision(Feature::Allow, Ruling::Allow);
            self.list_settings();
            if let Some(index) = file.rule.iter().position(|rule| rule.rewrite.is_some()) {
                self.list(Feature::Rewrite, &["rule", &index.to_string(), "rewrite"], "`rewrite`");
            }
            if let Some(index) = file.rule.iter().position(|rule| rule.context.is_some()) {
                self.list(
                    Feature::RuleContext,
                    &["rule", &index.to_string(), "context"],
                    "`context`",
                );
            }
        }
        if let Some(index) = file.rule.iter().position(|rule| rule.agent.is_some()) {
            self.list(Feature::AgentRule, &["rule", &index.to_string(), "agent"], "`agent`");
        }
        if !file.prompt.block.is_empty() {
            self.list(Feature::PromptBlock, &["prompt", "block"], "a prompt block");
        }
    }

    fn list_decision(&mut self, feature: Feature, ruling: Ruling) {
        let decision = Decision::from(ruling);
        let subject = format!("`{decision}`");
        let layer = self.layer;
        let mut rules = layer.file.rule.iter();
        if let Some(index) =
            rules.position(|rule| rule.decision == Some(ruling) && !layer.observes(rule.mode))
        {
            self.list(feature, &["rule", &index.to_string(), "decision"], &subject);
        } else if layer.default_decision() == Some(decision) && !layer.observes(None) {
            self.list(feature, &["permissions", "default"], &subject);
        }
    }

    fn list_settings(&mut self) {
        let file = &self.layer.file;
        let (prompt, recovery) = (&file.prompt, &file.recovery);
        let on = |setting: Option<bool>| setting == Some(true);
        #[rustfmt::skip]
        let settings = [
            (Feature::RequireDecision, "permissions", "require_decision", on(file.permissions.require_decision)),
            (Feature::StrictMasking, "masking", "strict", on(file.masking.strict)),
            (Feature::Context, "prompt", "project_context", on(prompt.project_context)),
            (Feature::Context, "prompt", "context", prompt.context.is_some()),
            (Feature::Context, "prompt", "context_files", !prompt.context_files.is_empty()),
            (Feature::Shortcuts, "prompt", "shortcuts", !prompt.shortcuts.is_empty()),
            (Feature::LongResults, "results", "max_bytes", file.results.max_bytes.is_some()),
            (Feature::Retries, "recovery", "retries", recovery.retries > Some(0)),
            (Feature::Notices, "recovery", "notify", on(recovery.notify)),
            (Feature::RepeatedFailures, "recovery", "max_repeated_failures", recovery.max_repeated_failures.is_some()),
        ];
        for (feature, table, key, _) in settings.into_iter().filter(|(.., used)| *used) {
            self.list(feature, &[table, key], &format!("`{table}.{key}`"));
        }
    }

    /// The note's message is only the subject of a sentence, which the caller ends.
    pub(super) fn list(&mut self, feature: Feature, path: &[&str], subject: &str) {
        self.review.features.push((feature, self.note(path, subject)));
    }
}
