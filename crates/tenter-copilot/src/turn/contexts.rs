//! Context from hooks that the runtime keeps only until a turn fails, and must be given again.

use std::mem::take;

use crate::SessionEvent;

#[derive(Default)]
pub(crate) struct Contexts {
    /// From `sessionStart`. An abort loses it too.
    start: Option<String>,
    /// From the hooks of tools that are still running.
    of_running_tools: Vec<String>,
    /// From the hooks of finished tools, until the model has answered.
    unread: Vec<String>,
    lost: Vec<String>,
    /// It will come back as a user message, which the runtime does keep.
    resent: Option<String>,
}

impl Contexts {
    pub(crate) fn add_for_start(&mut self, context: String) {
        self.start = Some(context);
    }

    pub(crate) fn add_for_tool(&mut self, context: String) {
        self.of_running_tools.push(context);
    }

    /// Returns what was lost when it is time to send it again.
    pub(super) fn follow(&mut self, event: &SessionEvent) -> Option<String> {
        match event.kind() {
            "tool.execution_complete" => self.unread.append(&mut self.of_running_tools),
            "assistant.message" => self.unread.clear(),
            "session.error" => {
                self.lost.extend(self.start.take());
                self.lost.append(&mut self.unread);
            }
            "abort" => self.lost.extend(self.start.take()),
            // Not at `assistant.idle`: a notice between the two keeps `session.idle` from coming.
            "session.idle" => return self.resend(),
            _ => {}
        }
        None
    }

    /// What was lost. With work in the background, the next call may come before `session.idle`.
    pub(crate) fn resend(&mut self) -> Option<String> {
        let lost = Some(take(&mut self.lost)).filter(|lost| !lost.is_empty())?;
        Some(self.resent.insert(lost.join("\n\n")).clone())
    }

    pub(super) fn is_echoed_by(&mut self, event: &SessionEvent) -> bool {
        let is_notice = event.kind() == "user.message" && event.field("source") == "system";
        self.resent
            .take_if(|text| is_notice && event.field("content").contains(text.trim()))
            .is_some()
    }
}
