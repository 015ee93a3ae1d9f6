//! Stopping an agent that repeats itself or makes too many calls.

mod counts;

use std::io;
use std::path::Path;

use serde_json::Value;
use tenter_hooks::{
    Action, Decision, ErrorOccurred, ErrorOccurredReply, Finding, Hook, HookError, Origin,
    PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply, ResultType, SessionEnd,
    SessionEndReply, SessionStart, SessionStartReply, StartSource, ToolUse, UserPromptSubmitted,
    UserPromptSubmittedReply,
};

pub(crate) use counts::CountStore;
use counts::Counts;

/// Opens the reason of a `before_stop` program, which some hosts raise as a prompt.
pub(crate) const SENT_BACK: &str = "tenter sends you back to work.";

/// Only a person's prompt starts a count again. Otherwise an agent could go on for ever.
pub(crate) fn is_from_user(submitted: &UserPromptSubmitted) -> bool {
    let (origin, prompt) = (&submitted.origin, submitted.prompt.as_str());
    !(origin.is_subagent()
        || prompt.contains(SENT_BACK)
        || (origin.state.host().is_own_prompt)(prompt))
}

/// Denies a call that keeps failing, or calls past a number, and tells the model why.
///
/// A session's subagents count toward its limits.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::Limits};
/// let hooks = Hooks::new().with(Limits::new().repeated_failures(3).calls_per_prompt(200));
/// ```
#[derive(Clone, Debug)]
pub struct Limits {
    pub(crate) repeated_failures: Option<u32>,
    pub(crate) calls_per_prompt: Option<u32>,
    pub(crate) calls_per_session: Option<u32>,
    pub(crate) source: String,
    pub(crate) observed: bool,
    pub(crate) store: CountStore,
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}

impl Limits {
    /// No limits yet.
    pub fn new() -> Self {
        Self {
            repeated_failures: None,
            calls_per_prompt: None,
            calls_per_session: None,
            source: super::APPLICATION.to_owned(),
            observed: false,
            store: CountStore::in_memory(),
        }
    }

    /// Denies a call that has failed this often. A command fails by a non-zero exit status too.
    ///
    /// The count starts again after a prompt, and after any call that succeeded and may have
    /// changed something, so an agent can edit and test for as long as it needs.
    pub fn repeated_failures(self, limit: u32) -> Self {
        Self { repeated_failures: Some(limit), ..self }
    }

    /// Denies the calls past this many since the user's last prompt.
    pub fn calls_per_prompt(self, limit: u32) -> Self {
        Self { calls_per_prompt: Some(limit), ..self }
    }

    /// Denies the calls past this many since the session was created or resumed.
    pub fn calls_per_session(self, limit: u32) -> Self {
        Self { calls_per_session: Some(limit), ..self }
    }

    pub(crate) fn has_any(&self) -> bool {
        self.repeated_failures.is_some() || self.counts_calls()
    }

    fn counts_calls(&self) -> bool {
        self.calls_per_prompt.or(self.calls_per_session).is_some()
    }

    /// Keeps the counts under `data`, for hooks that run as one process for each call.
    pub(crate) fn on_disk(self, data: Option<&Path>) -> Self {
        Self { store: CountStore::on_disk(data, &self.source), ..self }
    }

    /// The setting that the call exceeds, and the advice for the model.
    fn exceeded(&self, counts: &Counts, call: &str) -> Option<(&'static str, String)> {
        let failures = counts.failures.get(call).copied().unwrap_or_default();
        if self.repeated_failures.is_some_and(|limit| failures >= limit.max(1)) {
            let advice = format!(
                "This very call has failed {failures} times, and nothing has changed since. Mend \
                 the cause first, try another way, or tell the user what is in the way."
            );
            return Some(("max_repeated_failures", advice));
        }
        let over = |setting, limit: Option<u32>, count: u32, span: &str| {
            let limit = limit.filter(|limit| count > *limit)?;
            let advice = format!(
                "The limit of {limit} tool calls for one {span} is used up. Call no more tools: \
                 tell the user what is done and what is left."
            );
            Some((setting, advice))
        };
        over("max_calls_per_session", self.calls_per_session, counts.in_session, "session").or_else(
            || over("max_calls_per_prompt", self.calls_per_prompt, counts.in_prompt, "prompt"),
        )
    }

    fn count_failure(&self, origin: &Origin, call: String) -> io::Result<()> {
        self.store
            .update(origin, |counts: &mut Counts| *counts.failures.entry(call).or_default() += 1)
    }
}

// Where the counts cannot be kept, a limit on the number of calls denies, since someone relies on
// that budget. The limit on failures only spares time, and is not worth stopping all work for.
impl Hook for Limits {
    fn name(&self) -> &str {
        "limits"
    }

    fn session_start(&self, start: &SessionStart) -> Result<SessionStartReply, HookError> {
        if start.source == StartSource::Resume {
            let _ = self.store.update(&start.origin, std::mem::take::<Counts>);
        }
        Ok(SessionStartReply::new())
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        if is_from_user(prompt) {
            let _ = self.store.update(&prompt.origin, Counts::start_prompt);
        }
        Ok(UserPromptSubmittedReply::new())
    }

    fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let identity = identify(&call.origin, &call.tool_use(), &call.tool_args);
        let exceeded = self.store.update(&call.origin, |counts: &mut Counts| {
            if self.counts_calls() {
                counts.count_call();
            }
            self.exceeded(counts, &identity)
        });
        let (setting, advice) = match exceeded {
            Ok(Some(exceeded)) => exceeded,
            Err(error) if self.counts_calls() && !self.observed => {
                return Err(HookError::new(format!("calls cannot be counted: {error}")));
            }
            _ => return Ok(PreToolUseReply::new()),
        };
        let finding = Finding::new(setting, &self.source, Decision::Deny);
        let reason = format!("Denied by `{setting}` ({}). {advice}", self.source);
        let (mut reply, finding) = match self.observed {
            true => (
                PreToolUseReply::new(),
                Finding { observed: true, reason: Some(reason), ..finding },
            ),
            false => (PreToolUseReply::deny(reason), finding),
        };
        reply.findings.push(finding);
        Ok(reply)
    }

    fn post_tool_use(&self, call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        if self.repeated_failures.is_some() {
            let tool = call.tool_use();
            if has_failed(call, &tool) {
                let identity = identify(&call.origin, &tool, &call.tool_args);
                let _ = self.count_failure(&call.origin, identity);
            } else if may_change_something(&tool) {
                let _ =
                    self.store.update(&call.origin, |counts: &mut Counts| counts.failures.clear());
            }
        }
        Ok(PostToolUseReply::new())
    }

    fn error_occurred(&self, error: &ErrorOccurred) -> Result<ErrorOccurredReply, HookError> {
        if let (Some(_), Some(tool)) = (self.repeated_failures, error.tool_use()) {
            let args = error.tool_args.as_ref().unwrap_or(&Value::Null);
            let _ = self.count_failure(&error.origin, identify(&error.origin, &tool, args));
        }
        Ok(ErrorOccurredReply::new())
    }

    fn session_end(&self, end: &SessionEnd) -> Result<SessionEndReply, HookError> {
        self.store.close(end);
        Ok(SessionEndReply::new())
    }
}

/// What makes two calls the same. It is a hash, since arguments may hold secrets.
fn identify(origin: &Origin, tool: &ToolUse, args: &Value) -> String {
    // Models rephrase a call's description each time, and vary how long they wait for a command.
    let mut compared = match &tool.actions[..] {
        [run @ Action::Run { .. }] => serde_json::json!(run),
        _ => args.clone(),
    };
    if let Some(fields) = compared.as_object_mut() {
        fields.remove("description");
    }
    compared.sort_all_objects();
    let call = serde_json::json!([origin.agent_id, tool.names.first(), compared]);
    blake3::hash(call.to_string().as_bytes()).to_hex()[..32].to_owned()
}

fn has_failed(call: &PostToolUse, tool: &ToolUse) -> bool {
    let is_command = tool.actions.iter().any(|action| matches!(action, Action::Run { .. }));
    call.tool_result.result_type == Some(ResultType::Failure)
        || is_command && exit_status(call.tool_result.text()).is_some_and(|status| status != 0)
}

/// Hosts call a command that ran a success, and give its status only in the last lines of the text.
fn exit_status(text: &str) -> Option<i64> {
    text.lines().rev().take(5).find_map(|line| {
        let copilot = line.strip_suffix('>').and_then(|line| line.rsplit_once(" with exit code "));
        let status = copilot.map(|(_, status)| status).or(line.strip_prefix("Exit Code: "));
        status?.trim().parse().ok()
    })
}

fn may_change_something(tool: &ToolUse) -> bool {
    let looks = |action: &Action| {
        matches!(action, Action::Read { .. } | Action::Search { .. } | Action::List { .. })
    };
    tool.actions.is_empty() || !tool.actions.iter().all(looks)
}
