//! Which masker a shell's output gets.
//!
//! A shell knows its session, unless it is a subagent's: then it has an id that no hook is told,
//! and is recognised by its command.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tenter_hooks::{Redact, RedactStream};

/// More than a session's subagents have waiting to start at one time.
const KEPT_COMMANDS: usize = 32;

/// A session's shells are masked for as long as this lives.
pub struct Registration {
    session: String,
    masker: Arc<dyn Redact>,
    subagent_commands: Mutex<VecDeque<String>>,
}

impl Registration {
    /// Says that one of the session's subagents is about to run `command`.
    pub fn expect_from_subagent(&self, command: &str) {
        let mut commands = self.subagent_commands.lock();
        commands.truncate(KEPT_COMMANDS - 1);
        commands.push_front(command.to_owned());
    }
}

#[derive(Default)]
pub(crate) struct Maskers(Mutex<Vec<Weak<Registration>>>);

impl Maskers {
    pub(crate) fn register(&self, session: &str, masker: Arc<dyn Redact>) -> Arc<Registration> {
        let (session, subagent_commands) = (session.to_owned(), Mutex::default());
        let registration = Arc::new(Registration { session, masker, subagent_commands });
        let mut all = self.0.lock();
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(&registration));
        registration
    }

    /// The masker of every session that the shell may belong to. `line` ends with its command.
    pub(crate) fn for_shell(&self, session: &str, line: &str) -> Vec<Arc<dyn Redact>> {
        let all: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        let tests: [&dyn Fn(&Registration) -> bool; 3] = [
            &|it| it.session == session,
            &|it| it.subagent_commands.lock().iter().any(|command| line.ends_with(command)),
            // A later hook may have changed the command.
            &|it| !it.subagent_commands.lock().is_empty(),
        ];
        let found = tests.into_iter().find(|test| all.iter().any(|it| test(it)));
        let chosen = all.iter().filter(|it| found.is_some_and(|test| test(it)));
        let for_line = |it: &Arc<Registration>| {
            it.masker.for_output_of(line).map_or_else(|| it.masker.clone(), Arc::from)
        };
        chosen.map(for_line).collect()
    }
}

/// Streams that each mask the output of the one before. With none, bytes pass as they are.
pub(crate) struct InSeries(Vec<Box<dyn RedactStream>>);

impl InSeries {
    pub(crate) fn new(maskers: &[Arc<dyn Redact>]) -> Self {
        Self(maskers.iter().map(|masker| masker.stream()).collect())
    }
}

/// Feeds `text` to `stream`, and replaces it with what comes out.
fn pass(stream: &mut dyn RedactStream, text: &mut Vec<u8>) {
    stream.feed(&mem::take(text), text);
}

impl RedactStream for InSeries {
    fn feed(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        let mut text = piece.to_vec();
        self.0.iter_mut().for_each(|stream| pass(&mut **stream, &mut text));
        out.append(&mut text);
    }

    fn end(self: Box<Self>, out: &mut Vec<u8>) {
        let mut text = Vec::new();
        for mut stream in self.0 {
            pass(&mut *stream, &mut text);
            stream.end(&mut text);
        }
        out.append(&mut text);
    }

    fn is_waiting(&self) -> bool {
        self.0.iter().any(|stream| stream.is_waiting())
    }

    fn pause(&mut self, out: &mut Vec<u8>) {
        let mut text = Vec::new();
        for stream in &mut self.0 {
            pass(&mut **stream, &mut text);
            stream.pause(&mut text);
        }
        out.append(&mut text);
    }
}
