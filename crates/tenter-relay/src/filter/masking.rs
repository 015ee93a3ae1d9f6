//! Masks secrets in events, also where a text arrives in chunks that split one.

use std::sync::Arc;

use tenter_hooks::{Redact, RedactStream};
use tenter_wire::Event;

use crate::ids::uuid_from;

/// Events that carry one chunk of a text: their kind, the field with the text's id, and the chunk.
const CHUNKS: &[(&str, &str, &str)] = &[
    (SHELL_CHUNK, "toolCallId", "text"),
    ("assistant.message_delta", "messageId", "deltaContent"),
    ("assistant.reasoning_delta", "reasoningId", "deltaContent"),
    ("assistant.tool_call_delta", "toolCallId", "inputDelta"),
];
const SHELL_CHUNK: &str = "tool.shell_output";
/// The latest stretch of a tool's output. It may begin and end in the middle of a secret.
const WINDOW: &str = "tool.execution_partial_result";
const MAX_WINDOW_BYTES: usize = 16 << 10;

/// Events that ask the application to act on their data, which a mask would corrupt.
const COMMANDS: &[&str] =
    &["external_tool.requested", "command.execute", "mcp.oauth_required", "sampling.requested"];

pub(super) struct EventMasker {
    redactor: Arc<dyn Redact>,
    texts: Vec<Text>,
    /// The masked end of each running call's output, by call id.
    windows: Vec<(String, String)>,
}

/// A text whose chunks are still coming.
struct Text {
    stream: Box<dyn RedactStream>,
    latest: Event,
    id_field: &'static str,
    chunk_field: &'static str,
}

impl EventMasker {
    pub(super) fn new(redactor: Arc<dyn Redact>) -> Self {
        Self { redactor, texts: Vec::new(), windows: Vec::new() }
    }

    pub(super) fn mask(&mut self, event: &mut Event) {
        if let Some(&(_, id_field, chunk_field)) =
            CHUNKS.iter().find(|(kind, ..)| *kind == event.kind())
        {
            self.mask_chunk(event, id_field, chunk_field);
        } else if event.kind() == WINDOW {
            self.mask_window(event);
        } else {
            self.mask_whole(event);
        }
    }

    /// A page of history may begin anywhere in a text, so its chunks are left out.
    pub(super) fn mask_stored(&self, mut event: Event) -> Option<Event> {
        let is_piece =
            event.kind() == WINDOW || CHUNKS.iter().any(|(kind, ..)| *kind == event.kind());
        (!is_piece).then(|| {
            self.mask_whole(&mut event);
            event
        })
    }

    /// Closes the texts that `event` ends, and returns last chunks with what they held back.
    pub(super) fn ended_by(&mut self, event: &Event) -> Vec<Event> {
        let ended: Vec<Text> = self.texts.extract_if(.., |text| text.is_ended_by(event)).collect();
        let tails: Vec<Event> = ended.into_iter().filter_map(Text::finish).collect();
        tails.iter().for_each(|tail| self.extend_window(tail));
        if event.kind() == "session.idle" {
            self.windows.clear();
        }
        tails
    }

    fn mask_whole(&self, event: &mut Event) {
        if !COMMANDS.contains(&event.kind()) {
            event.edit(|data| self.redactor.redact_json(data) > 0);
        }
    }

    fn mask_chunk(&mut self, event: &mut Event, id_field: &'static str, chunk_field: &'static str) {
        let known = self.texts.iter().position(|text| text.is_continued_by(event));
        let mut stream =
            known.map_or_else(|| self.redactor.stream(), |at| self.texts.remove(at).stream);
        event.set_field(chunk_field, stream.push(event.field(chunk_field)));
        self.extend_window(event);
        self.texts.push(Text { stream, latest: event.clone(), id_field, chunk_field });
    }

    fn mask_window(&self, event: &mut Event) {
        let shown = event.field("partialOutput");
        let masked = match self.windows.iter().find(|(id, _)| id == event.field("toolCallId")) {
            Some((_, window)) => last_bytes(window, shown.len()).to_owned(),
            None => self.redactor.stream().push(shown),
        };
        event.set_field("partialOutput", masked);
    }

    fn extend_window(&mut self, chunk: &Event) {
        if chunk.kind() != SHELL_CHUNK {
            return;
        }
        let call = chunk.field("toolCallId");
        let known = self.windows.iter().position(|(id, _)| id == call);
        let window =
            known.map(|at| self.windows.remove(at).1).unwrap_or_default() + chunk.field("text");
        self.windows.push((call.to_owned(), last_bytes(&window, MAX_WINDOW_BYTES).to_owned()));
    }
}

impl Text {
    fn is_continued_by(&self, chunk: &Event) -> bool {
        let same = |field| self.latest.field(field) == chunk.field(field);
        self.latest.kind() == chunk.kind() && same(self.id_field) && same("stream")
    }

    fn is_ended_by(&self, event: &Event) -> bool {
        let is_shell = self.latest.kind() == SHELL_CHUNK;
        match event.kind() {
            "session.idle" => true,
            // Without an exit code, the command goes on in the background.
            "tool.execution_complete" => {
                is_shell
                    && event.field("toolCallId") == self.latest.field("toolCallId")
                    && !event.data()["shellExecution"].is_null()
            }
            "assistant.message" | "assistant.turn_end" => {
                !is_shell && event.agent() == self.latest.agent()
            }
            "assistant.reasoning" => event.field("reasoningId") == self.latest.field(self.id_field),
            _ => false,
        }
    }

    fn finish(self) -> Option<Event> {
        let rest = Some(self.stream.finish()).filter(|rest| !rest.is_empty())?;
        let (id, agent) = (uuid_from(self.latest.id()), self.latest.agent().to_owned());
        let (kind, data) = (self.latest.kind(), self.latest.data().clone());
        let mut tail = Event::transient(kind, data, &id, self.latest.timestamp()).into_json();
        if !agent.is_empty() {
            tail["agentId"] = agent.into();
        }
        let mut tail = Event::new(tail);
        tail.set_field(self.chunk_field, rest);
        if let Some(sequence) = tail.data()["sequence"].as_u64() {
            tail.set_field("sequence", sequence + 1);
        }
        Some(tail)
    }
}

fn last_bytes(text: &str, count: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(count))..]
}
