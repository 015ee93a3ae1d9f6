//! Plays the chain. Its verdict on a text follows from the seed, so it is the same each time.

use std::borrow::Cow;

use serde_json::json;
use tenter_hooks::{
    ErrorOccurredReply, Event, PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply, Redact,
    RedactStream, Redacted, SessionEndReply, SessionStartReply, UserPromptSubmitted,
    UserPromptSubmittedReply,
};
use tenter_relay::{HookInput, HookReply, Ticket};
use tenter_wire::text;

use crate::checks::{Checks, SECRET};
use crate::random::Random;

/// One run of the chain.
pub(crate) struct Run {
    pub(crate) ticket: Ticket,
    pub(crate) input: HookInput,
    pub(crate) callbacks: std::ops::Range<usize>,
    pub(crate) is_waiting: bool,
    pub(crate) has_failed: bool,
}

/// A number in `0..8` for a text such as `<prompt 3>`.
pub(crate) fn verdict_on(text: &str, seed: u64) -> usize {
    let name = text.split_once('>').map_or(text, |(name, _)| name);
    Random(name.bytes().fold(seed, |sum, byte| sum.wrapping_mul(31) ^ u64::from(byte))).below(8)
}

pub(crate) const SUPPRESSES: usize = 1;

impl Run {
    pub(crate) fn reply(&self, seed: u64, checks: &mut Checks) -> HookReply {
        let why = "a callback failed".to_owned();
        match &self.input {
            HookInput::SessionStart(_) => {
                let reply = SessionStartReply::new().context("house rules");
                HookReply::SessionStart(if seed.is_multiple_of(2) {
                    reply.config("model", "other")
                } else {
                    reply
                })
            }
            HookInput::UserPromptSubmitted(submitted) => {
                HookReply::UserPromptSubmitted(match verdict_on(&submitted.prompt, seed) {
                    _ if self.has_failed => UserPromptSubmitted::refusal(why),
                    0 => UserPromptSubmittedReply::block("no"),
                    SUPPRESSES => UserPromptSubmittedReply::new().suppress_output(),
                    _ => UserPromptSubmittedReply::new(),
                })
            }
            HookInput::PreToolUse(call) => {
                let tool = text(&call.tool_args["command"]);
                let reply = match verdict_on(tool, seed) {
                    _ if self.has_failed => PreToolUse::refusal(why),
                    0 => PreToolUseReply::deny("no"),
                    SUPPRESSES => PreToolUseReply::new().suppress_output(),
                    2 => {
                        PreToolUseReply::ask("sure?").args(json!({"command": tool, "safely": true}))
                    }
                    _ => PreToolUseReply::new(),
                };
                if reply.permission_decision != Some(tenter_hooks::Decision::Deny) {
                    checks.cleared_tools.insert(tool.to_owned());
                }
                HookReply::PreToolUse(reply)
            }
            HookInput::PostToolUse(call) => {
                HookReply::PostToolUse(match verdict_on(call.tool_result.text(), seed) {
                    _ if self.has_failed => PostToolUse::refusal(why),
                    0 => PostToolUseReply::new().result("replaced"),
                    SUPPRESSES => PostToolUseReply::new().suppress_output(),
                    _ => PostToolUseReply::new(),
                })
            }
            HookInput::ErrorOccurred(error) => {
                HookReply::ErrorOccurred(match verdict_on(&error.error, seed) {
                    0 => ErrorOccurredReply::skip(),
                    SUPPRESSES => ErrorOccurredReply::new().suppress_output(),
                    2 => ErrorOccurredReply::abort(),
                    3 => ErrorOccurredReply::new(),
                    _ => ErrorOccurredReply::retry(2),
                })
            }
            HookInput::SessionEnd(_) => {
                HookReply::SessionEnd(SessionEndReply::new().summary("in short"))
            }
            other => unreachable!("the played runtime raises no {}", other.kind()),
        }
    }
}

/// Masks [`SECRET`].
pub(crate) struct Masker;

/// Holds back the whole text.
#[derive(Default)]
struct WholeText(String);

impl Redact for Masker {
    fn redact<'t>(&self, text: &'t str) -> Redacted<'t> {
        match text.matches(SECRET).count() {
            0 => Redacted { text: Cow::Borrowed(text), secrets: 0 },
            secrets => Redacted { text: text.replace(SECRET, "[masked]").into(), secrets },
        }
    }

    fn redact_field<'t>(&self, _: &str, text: &'t str) -> Redacted<'t> {
        self.redact(text)
    }

    fn stream(&self) -> Box<dyn RedactStream> {
        Box::<WholeText>::default()
    }

    fn notice(&self) -> &str {
        ""
    }
}

impl RedactStream for WholeText {
    fn feed(&mut self, piece: &[u8], _: &mut Vec<u8>) {
        self.0.push_str(&String::from_utf8_lossy(piece));
    }

    fn end(self: Box<Self>, output: &mut Vec<u8>) {
        output.extend_from_slice(Masker.redact(&self.0).text.as_bytes());
    }
}
