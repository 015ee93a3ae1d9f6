//! Prompts such as `/fix the build`, which stand for longer ones.

use std::collections::BTreeMap;

use tenter_hooks::{Hook, HookError, UserPromptSubmitted, UserPromptSubmittedReply};

const ARGUMENTS: &str = "{args}";

/// Expands a prompt that starts with `/name`. A subagent's prompt is left alone.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::Shortcuts};
/// let shortcuts = Shortcuts::new()
///     .define("fix", "Find the cause of this fault and mend it: {args}")
///     .define("test", "Run the tests, and report what fails.");
/// let hooks = Hooks::new().with(shortcuts);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Shortcuts {
    expansions: BTreeMap<String, String>,
}

impl Shortcuts {
    /// No shortcuts yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes `/name`, in any letter case, stand for `expansion`.
    ///
    /// What the user types after the name takes the place of `{args}`, or else follows the text.
    pub fn define(mut self, name: &str, expansion: impl Into<String>) -> Self {
        self.expansions.insert(Self::key(name), expansion.into());
        self
    }

    pub(crate) fn key(name: &str) -> String {
        name.strip_prefix('/').unwrap_or(name).to_lowercase()
    }

    pub(crate) fn expand(&self, prompt: &str) -> Option<String> {
        let typed = prompt.trim().strip_prefix('/')?;
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let expansion = self.expansions.get(&name.to_lowercase())?;
        Some(match arguments.trim_start() {
            arguments if expansion.contains(ARGUMENTS) => expansion.replace(ARGUMENTS, arguments),
            "" => expansion.clone(),
            arguments => format!("{}\n\n{arguments}", expansion.trim_end()),
        })
    }
}

impl Hook for Shortcuts {
    fn name(&self) -> &str {
        "shortcuts"
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        let mut reply = UserPromptSubmittedReply::new();
        if !prompt.origin.is_subagent() {
            reply.modified_prompt = self.expand(&prompt.prompt);
        }
        Ok(reply)
    }
}
