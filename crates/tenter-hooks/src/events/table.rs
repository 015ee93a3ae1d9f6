//! The table of events, and the enums that have a variant for each.
//!
//! A row gives an event its [`HookKind`], its method on `Hooks`, `Hook` and `AsyncHook`, its way
//! through the relay and its record. Its input and reply are in a file beside this one.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Application, Chain, Event, HookError, Outcome};

/// Calls the macro `$define` with every row: input, reply, Rust's name, and the wire's name.
macro_rules! with_events {
    ($define:ident) => {
        $define! {
            /// A session got its first prompt.
            SessionStart, SessionStartReply, session_start, "sessionStart";
            /// A prompt, a subagent's included, is on its way to the model. If the hook fails, the
            /// prompt is blocked.
            UserPromptSubmitted, UserPromptSubmittedReply, user_prompt_submitted, "userPromptSubmitted";
            /// The runtime has added its own text to a prompt. If the hook fails, the prompt is
            /// withheld.
            UserPromptTransformed, UserPromptTransformedReply, user_prompt_transformed, "userPromptTransformed";
            /// The model wants to run a tool. If the hook fails, the tool is denied.
            PreToolUse, PreToolUseReply, pre_tool_use, "preToolUse";
            /// A call that was let through is about to go to its MCP server.
            PreMcpToolCall, PreMcpToolCallReply, pre_mcp_tool_call, "preMcpToolCall";
            /// A tool has run. If the hook fails, the result is withheld.
            PostToolUse, PostToolUseReply, post_tool_use, "postToolUse";
            /// A tool has failed. `errorOccurred` follows.
            PostToolUseFailure, PostToolUseFailureReply, post_tool_use_failure, "postToolUseFailure";
            /// A model call or a tool failed.
            ErrorOccurred, ErrorOccurredReply, error_occurred, "errorOccurred";
            /// An agent is about to end its turn. If the hook fails, the agent is sent back once.
            AgentStop, AgentStopReply, agent_stop, "agentStop";
            /// A session is over.
            SessionEnd, SessionEndReply, session_end, "sessionEnd";
        }
    };
}
pub(crate) use with_events;

macro_rules! define_enums {
    ($($(#[$doc:meta])* $input:ident, $reply:ident, $method:ident, $name:literal;)*) => {
        /// The name of a hook.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum HookKind {
            $($(#[$doc])* #[serde(rename = $name)] $input,)*
        }

        impl HookKind {
            /// Every hook, in the order of a session.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$input),*];

            /// The name on the wire.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$input => $name,)*
                }
            }
        }

        /// The input of any hook.
        #[derive(Debug)]
        pub enum HookInput {
            $($(#[$doc])* $input(crate::$input),)*
        }

        impl HookInput {
            /// Reads the wire's JSON.
            pub fn read(kind: HookKind, wire: &Value) -> serde_json::Result<Self> {
                match kind {
                    $(HookKind::$input => Deserialize::deserialize(wire).map(Self::$input),)*
                }
            }

            /// Stands in for an input that cannot be read.
            pub fn blank(kind: HookKind) -> Self {
                match kind {
                    $(HookKind::$input => Self::$input(Default::default()),)*
                }
            }

            /// Which hook it is for.
            pub fn kind(&self) -> HookKind {
                match self {
                    $(Self::$input(_) => HookKind::$input,)*
                }
            }
        }

        /// The reply to the [`HookInput`] of the same name.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        pub enum HookReply {
            $($(#[$doc])* $input(crate::$reply),)*
        }

        impl HookReply {
            /// The reply to a call that no chain can judge.
            pub fn refusal(kind: HookKind, why: String) -> Self {
                match kind {
                    $(HookKind::$input => Self::$input(crate::$input::refusal(why)),)*
                }
            }
        }

        impl Chain {
            /// [`Chain::run`] for any hook, or [`Chain::refuse`] if its input was `unreadable`.
            pub async fn answer(
                &self,
                input: HookInput,
                unreadable: Option<HookError>,
                application: &dyn Application,
            ) -> Outcome<HookReply> {
                match input {
                    $(HookInput::$input(event) => {
                        let Outcome { reply, findings, failures } = match unreadable {
                            Some(error) => self.refuse(event, error).await,
                            None => self.run(event, Some(application)).await,
                        };
                        Outcome { reply: HookReply::$input(reply), findings, failures }
                    })*
                }
            }
        }
    };
}
with_events!(define_enums);

impl HookKind {
    /// The hook with this name on the wire.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// If so, a failure's cause is withheld too, since it may quote the input.
    #[doc(hidden)]
    pub fn withholds_input_on_failure(self) -> bool {
        matches!(self, Self::PostToolUse | Self::UserPromptTransformed)
    }
}

impl fmt::Display for HookKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
