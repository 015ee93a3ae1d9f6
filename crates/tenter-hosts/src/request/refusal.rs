//! What a file hook answers, and records, when it cannot judge a call.

use serde_json::{Value, json};
use tenter_hooks::{
    AgentStop, ErrorOccurred, Event, Hook, HookError, Hooks, PostToolUse, PreToolUse, SessionEnd,
    SessionStart, UserPromptSubmitted,
};

use super::{Answer, Request};
use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, PROMPT, Payload, Reply, Role};
use crate::{ADAPTERS, Adapter, HostEvent, json};

impl Request {
    /// Stands in for a payload that cannot be read, so that the refusal can be recorded.
    pub fn blank(event: HostEvent) -> Self {
        Self::new(event, Payload::new())
    }

    /// The same call with only its origin, for [`Request::refuse`].
    pub fn outline(&self) -> Self {
        let texts = ["sessionId", "parentAgentId", "agentId", "agentType", "cwd", "toolName"];
        let field = |key: &str| Some((key.to_owned(), self.text(key)?.into()));
        let mut payload: Payload = texts.into_iter().filter_map(field).collect();
        payload.insert("timestamp".to_owned(), self.payload["timestamp"].clone());
        Self { payload, folder: self.folder.clone(), ..*self }
    }

    /// Records through `hooks` that this call could not be judged, and refuses it.
    pub fn refuse(&self, hooks: Hooks, cause: &str) -> Answer {
        let mut outline = self.outline();
        let blanks = [("toolName", json!("")), ("prompt", json!("")), ("toolResult", json!({}))];
        for (key, blank) in blanks.into_iter().filter(|(key, _)| is_required(self.event.role, key))
        {
            outline.payload.entry(key).or_insert(blank);
        }
        // The refusal stands whatever comes of recording it.
        let _ = outline.answer(&hooks.with(Failing(HookError::new(cause))));
        self.event.refusal(cause)
    }
}

impl HostEvent {
    /// The event that a payload belongs to if it is about a tool, for a hook whose command line
    /// is wrong. Other events are not guessed: to block some would keep the agent going for ever.
    pub fn guess(adapter: Option<&'static Adapter>, payload: &[u8]) -> Option<Self> {
        let payload = json::payload(payload).ok()?;
        let has = |keys: &[&str]| keys.iter().any(|key| payload.contains_key(*key));
        let name = payload.get("hook_event_name").and_then(Value::as_str);
        // An event for one kind of tool has that tool's arguments beside its other fields.
        let is_for_one_kind =
            name.is_some_and(|name| name.starts_with("before")) && has(&["command", "file_path"]);
        if !(has(&["toolArgs", "tool_input"]) || is_for_one_kind)
            || has(&["error", "error_message"])
        {
            return None;
        }
        let is_after = has(&["toolResult", "tool_result", "tool_response", "tool_output"]);
        let is_calling_editor = |it: &&'static Adapter| {
            it.quirks.editor.is_some_and(|editor| (editor.is_sender)(&payload))
                && (is_for_one_kind || name.is_none_or(|name| it.event(name).is_some()))
        };
        let editor = || ADAPTERS.into_iter().find(is_calling_editor);
        let likely = || ADAPTERS.into_iter().find(|it| has(it.quirks.guessed_by.as_slice()));
        adapter.or_else(editor).or_else(likely)?.event_for(if is_after {
            AFTER_TOOL
        } else {
            BEFORE_TOOL
        })
    }

    /// Denies the call, blocks the prompt or withholds the result. Other events go on.
    pub fn refusal(self, cause: &str) -> Answer {
        let why = format!("tenter could not judge this: {cause}.");
        let reply = match self.role {
            PROMPT => Some(Reply::Prompt(UserPromptSubmitted::refusal(why))),
            BEFORE_TOOL => Some(Reply::BeforeTool(PreToolUse::refusal(why))),
            AFTER_TOOL | Role::Masking => Some(Reply::AfterTool(PostToolUse::refusal(why))),
            _ => None,
        };
        self.answer(reply, vec![cause.to_owned()])
    }
}

fn is_required(role: Role, key: &str) -> bool {
    matches!(
        (role, key),
        (PROMPT, "prompt") | (BEFORE_TOOL | AFTER_TOOL, "toolName") | (AFTER_TOOL, "toolResult")
    )
}

/// Fails every call, so that the chain records the cause as it records any hook's failure.
struct Failing(HookError);

macro_rules! fail {
    ($($method:ident: $event:ty),*) => {$(
        fn $method(&self, _: &$event) -> Result<<$event as Event>::Reply, HookError> {
            Err(self.0.clone())
        }
    )*};
}

impl Hook for Failing {
    fn name(&self) -> &str {
        "file hook"
    }

    fail!(
        session_start: SessionStart,
        user_prompt_submitted: UserPromptSubmitted,
        pre_tool_use: PreToolUse,
        post_tool_use: PostToolUse,
        error_occurred: ErrorOccurred,
        agent_stop: AgentStop,
        session_end: SessionEnd
    );
}
