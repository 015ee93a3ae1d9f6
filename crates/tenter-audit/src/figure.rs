//! The one definition of each figure. Counting and listing both go by it, so a figure is always
//! the length of its list.

use serde::{Deserialize, Serialize};
use tenter_hooks::{Decision, HookKind};

use crate::{Context, Facts};

/// A count of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Figure {
    /// Every record but routine ones and the results of tools, which belong to their calls.
    Everything,
    /// Prompts to the root agent, blocked ones included.
    Prompts,
    /// Prompts that were blocked.
    BlockedPrompts,
    /// Calls that the model asked for, denied ones included.
    ToolCalls,
    /// Tool calls that were denied.
    Denied,
    /// Tool calls that were sent for approval.
    Asked,
    /// Calls on which an observed rule would have decided.
    Observed,
    /// Calls that changed files.
    ChangedFiles,
    /// Calls in which secrets were kept from the model.
    Masked,
    /// Failed tools and failed model calls.
    Errors,
    /// Calls in which a hook failed.
    FailedHooks,
}

/// Counts of calls by a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ranking {
    /// Tool calls by the host's name for the tool.
    Tool,
    /// Calls by the enforced rules that matched.
    Rule,
    /// Calls by the observed rules that matched.
    ObservedRule,
    /// Denied tool calls by the root of their project.
    Project,
    /// Tool calls by computer.
    Machine,
    /// Tool calls by account.
    User,
}

impl Figure {
    /// Every figure, in the order of their declaration.
    pub const ALL: [Self; 11] = [
        Self::Everything,
        Self::Prompts,
        Self::BlockedPrompts,
        Self::ToolCalls,
        Self::Denied,
        Self::Asked,
        Self::Observed,
        Self::ChangedFiles,
        Self::Masked,
        Self::Errors,
        Self::FailedHooks,
    ];

    /// Whether it counts such a call.
    pub fn counts(self, context: &Context, facts: &Facts) -> bool {
        let (is_prompt, is_tool_call) =
            (facts.hook == HookKind::UserPromptSubmitted, facts.hook == HookKind::PreToolUse);
        match self {
            Self::Everything => facts.hook != HookKind::PostToolUse && !facts.is_routine,
            Self::Prompts => is_prompt && context.agent.is_none(),
            Self::BlockedPrompts => is_prompt && facts.decision == Some(Decision::Deny),
            Self::ToolCalls => is_tool_call,
            Self::Denied => is_tool_call && facts.decision == Some(Decision::Deny),
            Self::Asked => is_tool_call && facts.decision == Some(Decision::Ask),
            Self::Observed => !facts.observed_rules.is_empty(),
            Self::ChangedFiles => facts.has_changed_files,
            Self::Masked => facts.masked_secrets > 0,
            Self::Errors => facts.hook == HookKind::ErrorOccurred,
            Self::FailedHooks => facts.failures > 0,
        }
    }
}

impl Ranking {
    /// Every ranking, in the order of their declaration.
    pub const ALL: [Self; 6] =
        [Self::Tool, Self::Rule, Self::ObservedRule, Self::Project, Self::Machine, Self::User];

    /// The names under which it counts such a call.
    pub fn names<'c>(
        self,
        context: &'c Context,
        facts: &'c Facts,
    ) -> impl Iterator<Item = &'c str> {
        let if_counted = |figure: Figure, name| figure.counts(context, facts).then_some(name);
        let (one, several): (Option<&str>, &[String]) = match self {
            Self::Tool => (if_counted(Figure::ToolCalls, facts.tool.as_deref().unwrap_or("")), &[]),
            Self::Rule => (None, &facts.rules),
            Self::ObservedRule => (None, &facts.observed_rules),
            Self::Project => {
                (if_counted(Figure::Denied, context.project.to_str().unwrap_or("")), &[])
            }
            Self::Machine => (if_counted(Figure::ToolCalls, &context.machine), &[]),
            Self::User => (if_counted(Figure::ToolCalls, &context.user), &[]),
        };
        one.into_iter().chain(several.iter().map(String::as_str))
    }
}
