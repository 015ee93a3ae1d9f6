//! The context from `sessionStart`, which the runtime keeps only until a turn fails or is aborted.

use crate::SessionEvent;

#[derive(Default)]
pub(super) enum StartContext {
    #[default]
    Safe,
    AtRisk(String),
    Lost(String),
    /// It has been sent again, and will come back as a user message, which the runtime does keep.
    Resent(String),
}

impl StartContext {
    /// Returns the context when it is time to send it again.
    pub(super) fn follow(&mut self, event: &SessionEvent) -> Option<String> {
        match (&*self, event.kind()) {
            (Self::AtRisk(context), "session.error" | "abort") => {
                *self = Self::Lost(context.clone())
            }
            (Self::Lost(context), "assistant.idle" | "session.idle") => {
                let context = context.clone();
                *self = Self::Resent(context.clone());
                return Some(context);
            }
            _ => {}
        }
        None
    }

    pub(super) fn is_echoed_by(&mut self, event: &SessionEvent) -> bool {
        let is_echo = matches!(self, Self::Resent(context)
            if event.kind() == "user.message" && event.field("source") == "system" && event.field("content").contains(context.trim()));
        if is_echo {
            *self = Self::Safe;
        }
        is_echo
    }
}
