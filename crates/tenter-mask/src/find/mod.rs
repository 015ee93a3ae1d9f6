//! Finds the built-in kinds of secret, with no regular expression and nothing to set up.
//!
//! One pass stops at fixed text ([`anchors`]) and another at long words ([`random`]). No finder
//! looks beyond its own line. What a line says about the next goes through [`Carry`], so that the
//! result does not depend on which lines are searched together.

mod anchors;
mod assignment;
mod bytes;
mod colour;
mod command;
mod finding;
mod formats;
mod link;
mod name;
mod private_key;
mod random;
mod shape;
mod texture;
mod url;
mod value;
mod vocabulary;

use std::ops::Range;

use anchors::Look;
use bytes::{Class, line_end};
pub(crate) use bytes::{char_start, lines};
use colour::Uncoloured;
use command::COMMANDS;
pub(crate) use finding::{Finding, reconcile};
use name::Claim;
pub(crate) use private_key::possible_tail;

/// What the last line that was searched says about the next.
#[derive(Default)]
pub(crate) struct Carry {
    key: Option<Opened>,
    /// Kept apart, since a line of a key may by chance end like a name.
    other: Option<Opened>,
    /// It ends by naming a secret or a provider.
    cue: bool,
}

/// Something that goes on in the next line.
#[derive(Clone, Copy)]
enum Opened {
    PrivateKey(private_key::Body),
    Value(assignment::Awaited),
    Command(command::Form),
}

/// Adds the secrets in `text` to `found`.
pub(crate) fn built_in(text: &[u8], carry: &mut Carry, found: &mut Vec<Finding<'_>>) {
    let Some(plain) = Uncoloured::of(text) else {
        return Scan::new(text, found).everything(carry, |_| true);
    };
    let first = found.len();
    Scan::new(&plain.text, found).everything(carry, |look| look != Look::KeyClosing);
    found[first..].iter_mut().for_each(|finding| finding.span = plain.original(&finding.span));
    // A colour code may be all that parts a token from the word before it. And the end of a key
    // is judged as a stream judges it when holding it back: with the codes in.
    Scan::new(text, found).anchors(|look| matches!(look, Look::Token(_) | Look::KeyClosing));
}

/// The secret in a field's value, if the field's name says that it holds one.
pub(crate) fn in_field(name: &[u8], value: &[u8]) -> Option<Finding<'static>> {
    let value = value.trim_ascii_end();
    if value.len() > value::LONGEST || Class::LINE_END.any(value) {
        return None;
    }
    let start = value::skip_scheme(value, 0);
    let claimed = name::claim(name).is_some_and(|claim| {
        claim != Claim::Hardly && value::is_secret(&value[start..], claim, true)
    });
    (claimed || random::is_cued_field(name, value)).then(|| Finding::by_context(start..value.len()))
}

/// One search of some lines. Each finder adds its methods in its own module.
struct Scan<'t, 'f, 'k> {
    text: &'t [u8],
    found: &'f mut Vec<Finding<'k>>,
    /// What goes on after the line that holds each offset.
    opened: Vec<(usize, Opened)>,
}

/// How far each finder has read. Going on from there keeps the time linear.
struct Progress {
    token: usize,
    name: usize,
    /// One for each command, since its arguments may hold another.
    commands: [usize; COMMANDS.len()],
    url: usize,
    key: usize,
}

impl<'t, 'f, 'k> Scan<'t, 'f, 'k> {
    fn new(text: &'t [u8], found: &'f mut Vec<Finding<'k>>) -> Self {
        Self { text, found, opened: Vec::new() }
    }

    fn everything(mut self, carry: &mut Carry, wanted: impl Fn(Look) -> bool) {
        self.anchors(wanted);
        self.random_words(carry.cue);
        carry.cue = random::ends_in_cue(self.text).unwrap_or(carry.cue);
        let (keys, others) =
            self.opened.drain(..).partition(|(_, open)| matches!(open, Opened::PrivateKey(_)));
        self.follow(&mut carry.key, keys);
        self.follow(&mut carry.other, others);
    }

    fn anchors(&mut self, wanted: impl Fn(Look) -> bool) {
        let mut read = Progress { token: 0, name: 0, commands: [0; _], url: 0, key: 0 };
        anchors::each(self.text, |start, end, look| {
            if wanted(look) {
                self.look(look, start..end, &mut read);
            }
        });
    }

    fn look(&mut self, look: Look, anchor: Range<usize>, read: &mut Progress) {
        let Range { start, end } = anchor;
        match look {
            Look::Token(index) if start >= read.token => {
                read.token = self.token(&shape::SHAPES[usize::from(index)], start);
            }
            Look::Command(index) if start >= read.commands[usize::from(index)] => {
                let index = usize::from(index);
                read.commands[index] = self.command(anchor, COMMANDS[index].1);
            }
            Look::Name if start >= read.name => read.name = self.name(start),
            Look::ForeignName if start >= read.name => read.name = self.foreign_name(anchor),
            Look::Url if start >= read.url => read.url = self.url(end),
            Look::Signature if start >= read.url => read.url = self.signature(end),
            Look::Cookies if start >= read.url => read.url = self.cookies(end),
            Look::BeforeHost => self.before_host(start),
            Look::OracleLogin => self.oracle_login(end),
            Look::Piped => self.piped(start),
            Look::Pgpass => self.pgpass(end),
            Look::KeyOpening if start >= read.key => read.key = self.key_opening(end),
            Look::PuttyKey if start >= read.key => read.key = self.key_follows(end),
            Look::KeyClosing => self.key_closing(end),
            _ => {}
        }
    }

    /// Takes each line that an earlier one left something open for.
    fn follow(&mut self, carry: &mut Option<Opened>, mut opened: Vec<(usize, Opened)>) {
        let text = self.text;
        opened.sort_by_key(|&(at, _)| at);
        let mut opened = opened.into_iter().peekable();
        let mut at = 0;
        loop {
            at = match (*carry, opened.peek()) {
                (Some(_), _) => Class::LINE_END.end(text, at),
                (None, Some(&(next, _))) => next,
                (None, None) => return,
            };
            if at == text.len() {
                return;
            }
            let line = at..line_end(text, at, usize::MAX);
            at = line.end;
            *carry = carry.and_then(|open| self.continue_in(open, line));
            while let Some((_, open)) = opened.next_if(|&(place, _)| place <= at) {
                *carry = Some(open);
            }
        }
    }

    fn continue_in(&mut self, open: Opened, line: Range<usize>) -> Option<Opened> {
        match open {
            Opened::PrivateKey(body) => return self.key_line(body, line).map(Opened::PrivateKey),
            Opened::Value(awaited) => self.awaited(awaited, line),
            Opened::Command(form) => drop(self.arguments(form, line)),
        }
        self.opened.pop().map(|(_, open)| open)
    }

    fn open(&mut self, at: usize, open: Opened) {
        self.opened.push((at.min(self.text.len() - 1), open));
    }

    fn secret(&mut self, span: Range<usize>) {
        if !span.is_empty() {
            self.found.push(Finding::by_context(span));
        }
    }
}
