//! Context from hooks that the runtime keeps only until a turn fails, and must be given again.

use tenter_wire::Event;

#[derive(Default)]
pub(crate) struct Contexts {
    /// From `sessionStart`. An abort loses it too.
    start: Option<String>,
    /// From the hooks of tools that are still running.
    of_running_tools: Vec<String>,
    /// From the hooks of finished tools, until the model has answered.
    unread: Vec<String>,
    lost: Vec<String>,
    /// The session has been idle since the context was lost.
    is_due: bool,
    /// Each comes back as a user message, which the runtime does keep.
    resent: Vec<String>,
}

impl Contexts {
    pub(crate) fn add_for_start(&mut self, context: String) {
        self.start = Some(context);
    }

    pub(crate) fn add_for_tool(&mut self, context: String) {
        self.of_running_tools.push(context);
    }

    /// Takes the lost context if it is time to send it again: when the session is idle, or before a
    /// model call. With work in the background, that call may come before `session.idle`.
    pub(crate) fn take_lost(&mut self, model_call_follows: bool) -> Option<String> {
        if self.lost.is_empty() || !(self.is_due || model_call_follows) {
            return None;
        }
        let lost = std::mem::take(&mut self.lost).join("\n\n");
        self.is_due = false;
        self.resent.push(lost.clone());
        Some(lost)
    }

    pub(super) fn follow(&mut self, event: &Event) {
        match event.kind() {
            "tool.execution_complete" => self.unread.append(&mut self.of_running_tools),
            "assistant.message" => self.unread.clear(),
            "session.error" => {
                self.lost.extend(self.start.take());
                self.lost.append(&mut self.unread);
            }
            "abort" => self.lost.extend(self.start.take()),
            // Not at `assistant.idle`: a notice between the two keeps `session.idle` from coming.
            "session.idle" => self.is_due = !self.lost.is_empty(),
            _ => {}
        }
    }

    /// Whether the event only repeats context that was sent again.
    pub(super) fn is_repeated_by(&mut self, event: &Event) -> bool {
        let is_notice = event.kind() == "user.message" && event.field("source") == "system";
        let is_repeated = |text: &mut String| event.field("content").contains(text.trim());
        is_notice && self.resent.extract_if(.., is_repeated).count() > 0
    }
}
