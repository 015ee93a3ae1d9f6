//! What each hook receives and may reply, and how its replies combine along the chain.
//!
//! Field names are the wire's in Rust's casing, and each type reads and writes the wire's JSON.

pub(crate) mod agent_stop;
pub(crate) mod error_occurred;
pub(crate) mod post_tool_use;
pub(crate) mod post_tool_use_failure;
pub(crate) mod pre_mcp_tool_call;
pub(crate) mod pre_tool_use;
pub(crate) mod session_end;
pub(crate) mod session_start;
pub(crate) mod table;
pub(crate) mod user_prompt_submitted;
pub(crate) mod user_prompt_transformed;

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::hooks::Link;
use crate::{
    Fallbacks, Finding, Hook, HookError, HookKind, Hooks, Metrics, Redact, SessionPolicy,
    SessionState, SessionStep,
};

/// The input of a hook, with the rules that the chain applies to it.
pub trait Event: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// What a hook may answer. The default changes nothing.
    type Reply: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + 'static;

    /// Which hook this is.
    const KIND: HookKind;

    /// The input holds text for the model, so it is masked even if no hook replies.
    const INPUT_REACHES_MODEL: bool = false;

    /// The fields that every input has.
    fn origin(&self) -> &Origin;

    /// The same, for the chain to attach the session's state.
    fn origin_mut(&mut self) -> &mut Origin;

    /// The hooks registered for this event, in order.
    fn links(hooks: &Hooks) -> &[Link<Self>];

    /// Calls the method of `hook` that takes this event.
    fn consult(&self, hook: &dyn Hook) -> Result<Self::Reply, HookError>;

    /// Folds one hook's reply into `all`, and leaves `self` as the next hook must see it.
    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply);

    /// The reply to a call that cannot be judged, whatever its input.
    fn refusal(_why: String) -> Self::Reply {
        Self::Reply::default()
    }

    /// The reply that stands in for a hook that failed on this input.
    fn after_failure(&self, why: String) -> Self::Reply {
        Self::refusal(why)
    }

    /// Masks what the reply would hand to the model, and counts the secrets.
    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize;

    /// Calls the method of `fallbacks` that takes this event, if there is one.
    fn fall_back(&self, _reply: &mut Self::Reply, _fallbacks: &dyn Fallbacks) {}

    /// Applies the policy's settings that bind every hook's reply, not only its own.
    ///
    /// `callbacks` are the replies of the applications that a relay serves.
    fn settle(_all: &mut Self::Reply, _callbacks: &[Self::Reply], _policy: &SessionPolicy) {}

    /// The event and its reply, if they are a tool call and the decision on it.
    fn tool_call<'r>(
        &self,
        _reply: &'r mut Self::Reply,
    ) -> Option<(&crate::PreToolUse, &'r mut crate::PreToolUseReply)> {
        None
    }

    /// What this is to checkpoints, given the final reply.
    fn session_step(&self, _reply: &Self::Reply) -> Option<SessionStep> {
        None
    }

    /// The reply that leaves the call to a person, because no copy could be kept.
    fn ask_for_lack_of_copy(_why: String) -> Self::Reply {
        Self::Reply::default()
    }

    /// Takes the findings that hooks attached to the reply.
    fn findings(_reply: &mut Self::Reply) -> Vec<Finding> {
        Vec::new()
    }

    /// Adds this call to the session's figures.
    fn count(&self, _reply: &Self::Reply, _metrics: &mut Metrics) {}
}

/// Who raised a hook, where and when. Every input has one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Origin {
    /// The session concerned: a subagent has an id of its own.
    pub session_id: String,
    /// Unix milliseconds.
    pub timestamp: u64,
    /// The working directory.
    pub cwd: PathBuf,
    /// The subagent that acts. `None` for the root agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// The kind of subagent, such as `general-purpose`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    /// The agent that started the subagent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_agent_id: Option<String>,
    /// Values that hooks keep for this session and its subagents, until it ends.
    #[serde(skip)]
    pub state: SessionState,
}

impl Origin {
    /// Whether a subagent acts, and not the root agent.
    pub fn is_subagent(&self) -> bool {
        self.agent_id.as_ref().is_some_and(|id| !id.is_empty())
    }
}

/// An error as text: the wire's string, else the object's `message`, else the object as JSON.
pub fn error_text(error: &Value) -> String {
    match error.as_str().or(error["message"].as_str()) {
        Some(text) => text.to_owned(),
        None => error.to_string(),
    }
}

fn error_as_text<'de, D: Deserializer<'de>>(wire: D) -> Result<String, D::Error> {
    Ok(error_text(&Value::deserialize(wire)?))
}

fn optional_error<'de, D: Deserializer<'de>>(wire: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Value>::deserialize(wire)?.as_ref().map(error_text))
}

/// Several SDKs write an unset field as `null`.
fn null_as_default<'de, D, T>(wire: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(wire)?.unwrap_or_default())
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// Adds a paragraph to the text gathered so far.
fn join(all: &mut Option<String>, more: Option<String>) {
    match (all.as_mut(), more.filter(|more| !more.is_empty())) {
        (Some(all), Some(more)) => *all = format!("{all}\n\n{more}"),
        (None, more) => *all = more,
        (_, None) => {}
    }
}

fn mask_text(text: &mut Option<String>, redactor: &dyn Redact) -> usize {
    text.as_mut().map_or(0, |text| redactor.redact_in_place(text))
}

/// Tells the model what the markers in its input are, once.
fn explain_markers(context: &mut Option<String>, redactor: &dyn Redact) {
    if !has_notice(context, redactor) {
        join(context, Some(redactor.notice().to_owned()));
    }
}

fn has_notice(context: &Option<String>, redactor: &dyn Redact) -> bool {
    context.as_ref().is_some_and(|text| text.contains(redactor.notice()))
}

/// The items of [`Event`] that differ between events only by name.
macro_rules! event_wiring {
    ($kind:ident, $method:ident) => {
        const KIND: $crate::HookKind = $crate::HookKind::$kind;

        fn origin(&self) -> &$crate::Origin {
            &self.origin
        }

        fn origin_mut(&mut self) -> &mut $crate::Origin {
            &mut self.origin
        }

        fn links(hooks: &$crate::Hooks) -> &[$crate::hooks::Link<Self>] {
            &hooks.links.$method
        }

        fn consult(&self, hook: &dyn $crate::Hook) -> Result<Self::Reply, $crate::HookError> {
            hook.$method(self)
        }
    };
}
use event_wiring;
