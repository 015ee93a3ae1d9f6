//! Refusing a prompt by a pattern.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use tenter_hooks::{
    Decision, Finding, Hook, HookError, UserPromptSubmitted, UserPromptSubmittedReply,
};

/// Blocks every prompt in which a pattern is found, a subagent's included.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::PromptBlock};
/// let block = PromptBlock::new("no-prod", r"\bprod(uction)? database\b", "Use a copy.")?;
/// let hooks = Hooks::new().with(block);
/// # Ok::<(), tenter_policy::PatternError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PromptBlock {
    name: String,
    pattern: String,
    reason: String,
    /// Compiled at the first prompt: most hook calls are about tools.
    regex: OnceLock<Result<Regex, PatternError>>,
}

/// A regular expression that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the pattern cannot be used: {0}")]
pub struct PatternError(String);

impl PromptBlock {
    /// Searches prompts for the regular expression `pattern`, without regard to letter case.
    /// The user is told `reason`.
    pub fn new(
        name: impl Into<String>,
        pattern: &str,
        reason: impl Into<String>,
    ) -> Result<Self, PatternError> {
        regex_syntax::parse(pattern).map_err(|error| {
            PatternError(match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                error => error.to_string(),
            })
        })?;
        let (name, pattern, reason) = (name.into(), pattern.to_owned(), reason.into());
        Ok(Self { name, pattern, reason, regex: OnceLock::new() })
    }

    pub(crate) fn matches(&self, prompt: &str) -> Result<bool, PatternError> {
        let regex = self.regex.get_or_init(|| {
            let regex = RegexBuilder::new(&self.pattern).case_insensitive(true).build();
            regex.map_err(|error| PatternError(format!("`{}`: {error}", self.name)))
        });
        Ok(regex.as_ref().map_err(Clone::clone)?.is_match(prompt))
    }

    /// The reason does not quote the match: what is blocked must not appear in any event.
    pub(crate) fn block(&self, source: &str) -> UserPromptSubmittedReply {
        let reason = format!("Blocked by rule `{}` ({source}). {}", self.name, self.reason);
        let mut reply = UserPromptSubmittedReply::block(reason.trim_end());
        reply.findings.push(Finding::new(&self.name, source, Decision::Deny));
        reply
    }
}

impl Hook for PromptBlock {
    fn name(&self) -> &str {
        &self.name
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        let blocked = self.matches(&prompt.prompt)?;
        Ok(if blocked { self.block(super::APPLICATION) } else { UserPromptSubmittedReply::new() })
    }
}
