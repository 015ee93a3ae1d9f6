//! Finds the built-in kinds of secret, with no regular expression and nothing to set up.
//!
//! One pass stops at fixed text ([`anchors`]) and another at long words ([`random`]). No finder
//! looks beyond its own line. What a line says about the next goes through [`LineState`], so that the
//! result does not depend on which lines are searched together.

pub(crate) mod anchors;
mod assignment;
mod bytes;
mod colour;
mod column;
mod command;
mod distinctive;
mod encoded;
mod finding;
mod formats;
mod name;
mod output;
mod private_key;
mod random;
mod randomness;
mod record;
mod separator;
mod shape;
mod table;
mod undecided;
mod unnamed;
mod url;
mod value;
mod vocabulary;

use std::ops::Range;

use anchors::AnchorKind;
pub(crate) use bytes::{BLOCK, block_at, char_start, lines};
use bytes::{Class, line_end};
use colour::Uncoloured;
use command::COMMANDS;
pub(crate) use distinctive::{is_common_text, looks_generated};
pub(crate) use finding::{Finding, sort_and_merge};
use name::Confidence;
pub(crate) use output::{asks_for_a_secret, lone_values};
pub(crate) use private_key::possible_key_tail;
pub(crate) use undecided::{AFTER_A_SECRET, Undecided, last_word_start};

/// What the last line that was searched says about the next.
#[derive(Clone, Default)]
pub(crate) struct LineState {
    key: Option<Continuation>,
    /// Separate from `key`, since a line of a key may happen to end like a name.
    other: Option<Continuation>,
    /// Separate too, since a row may hold anything.
    columns: Option<Continuation>,
    /// It ends by naming a secret or a provider.
    cue: bool,
    /// The text is the value of a field such as `toolCallId`, whose name explains its randomness.
    is_id: bool,
}

impl LineState {
    /// The state in which to search a field's value, if its name says that it is an id or the like.
    pub(crate) fn for_id_field(name: &[u8]) -> Option<Self> {
        name::describes_harmless(name).then(|| Self { is_id: true, ..Self::default() })
    }
}

/// Something that goes on in the next line.
#[derive(Clone, Copy)]
enum Continuation {
    PrivateKey(private_key::Body),
    Value(assignment::PendingValue),
    Command(command::Form),
    /// A secret that fills a cell of a table.
    Cell,
    /// A secret that is alone in its line, below a keyword.
    List,
    /// The entries of a Kubernetes Secret.
    Data,
    /// The rows below a header that names a secret.
    Columns(column::Columns),
}

/// Adds the secrets in `text` to `found`, and returns what more text in its last line may change.
pub(crate) fn built_in(
    text: &[u8],
    state: &mut LineState,
    found: &mut Vec<Finding<'_>>,
) -> Undecided {
    let Some(plain) = Uncoloured::of(text) else {
        return Scan::new(text, found).everything(state, |_| true);
    };
    let first = found.len();
    let Undecided { possible, likely } =
        Scan::new(&plain.text, found).everything(state, |kind| kind != AnchorKind::KeyClosing);
    found[first..].iter_mut().for_each(|finding| finding.span = plain.original(&finding.span));
    // A colour code may be all that separates a token from the word before it. And the end of a key
    // is judged as a stream judges it when holding it back: with the codes in.
    Scan::new(text, found)
        .anchors(|kind| matches!(kind, AnchorKind::Token(_) | AnchorKind::KeyClosing));
    Undecided { possible: plain.original_offset(possible), likely: plain.original_offset(likely) }
}

/// The secret in a field's value, if the field's name says that it holds one.
pub(crate) fn in_field(name: &[u8], value: &[u8]) -> Option<Finding<'static>> {
    let value = value.trim_ascii_end();
    if value.len() > value::LONGEST || Class::LINE_END.any(value) {
        return None;
    }
    let start = value::skip_scheme(value, 0);
    let is_secret = name::confidence(name).is_some_and(|confidence| {
        confidence != Confidence::Low && value::is_secret(&value[start..], confidence, true)
    });
    (is_secret || random::is_cued_field(name, value))
        .then(|| Finding::by_context(start..value.len()))
}

/// The same for a variable in a `.env` file, where a random value needs no secret-like name.
pub(crate) fn in_env_file(name: &[u8], value: &[u8]) -> Option<Finding<'static>> {
    // Here a value with blanks and symbols is no message or piece of code.
    let is_password =
        || name::confidence(name) == Some(Confidence::Password) && !value::is_placeholder(value);
    in_field(name, value).or_else(|| {
        (is_password() || random::is_unexplained(name, value))
            .then(|| Finding::by_context(0..value.len()))
    })
}

/// One search of some lines. Each finder adds its methods in its own module.
struct Scan<'t, 'f, 'k> {
    text: &'t [u8],
    found: &'f mut Vec<Finding<'k>>,
    /// What goes on after the line that holds each offset.
    continuations: Vec<(usize, Continuation)>,
    undecided: Undecided,
    /// The text was decoded from base64, and is not decoded again.
    is_decoded: bool,
}

/// How far each finder has read. Going on from there keeps the time linear.
struct Progress {
    token: usize,
    /// Where a shape last failed. Others may still match there.
    failed_token: Option<usize>,
    name: usize,
    /// One for each command, since its arguments may hold another.
    commands: [usize; COMMANDS.len()],
    url: usize,
    key: usize,
}

impl<'t, 'f, 'k> Scan<'t, 'f, 'k> {
    fn new(text: &'t [u8], found: &'f mut Vec<Finding<'k>>) -> Self {
        Self {
            text,
            found,
            continuations: Vec::new(),
            undecided: Undecided::NOTHING,
            is_decoded: false,
        }
    }

    fn everything(
        mut self,
        state: &mut LineState,
        wanted: impl Fn(AnchorKind) -> bool,
    ) -> Undecided {
        let first = self.found.len();
        if state.key.is_some() {
            self.undecided.possible_from(0);
        }
        self.anchors(wanted);
        self.random_words(state);
        state.cue = random::ends_in_cue(self.text).unwrap_or(state.cue);
        self.expect_wrapped_cells(first);
        let is_header = |(_, open): &mut (_, _)| matches!(open, Continuation::Columns(_));
        let headers = self.continuations.extract_if(.., is_header).collect();
        let (keys, others) = self
            .continuations
            .drain(..)
            .partition(|(_, open)| matches!(open, Continuation::PrivateKey(_)));
        self.follow(&mut state.key, keys);
        self.follow(&mut state.other, others);
        self.follow(&mut state.columns, headers);
        self.undecided.named_later(self.text);
        for finding in &self.found[first..] {
            self.undecided.secret(self.text, &finding.span);
        }
        self.undecided
    }

    fn anchors(&mut self, wanted: impl Fn(AnchorKind) -> bool) {
        let mut read =
            Progress { token: 0, failed_token: None, name: 0, commands: [0; _], url: 0, key: 0 };
        anchors::each(self.text, |start, end, kind| {
            if wanted(kind) {
                self.check_anchor(kind, start..end, &mut read);
            }
        });
    }

    fn check_anchor(&mut self, kind: AnchorKind, anchor: Range<usize>, read: &mut Progress) {
        let Range { start, end } = anchor;
        match kind {
            AnchorKind::Token(index) if start >= read.token || Some(start) == read.failed_token => {
                let count = self.found.len();
                read.token = read.token.max(self.token(&shape::SHAPES[usize::from(index)], start));
                read.failed_token = (self.found.len() == count).then_some(start);
            }
            AnchorKind::Command(index) if start >= read.commands[usize::from(index)] => {
                let index = usize::from(index);
                read.commands[index] = self.command(anchor, COMMANDS[index].1);
            }
            AnchorKind::Name if start >= read.name => read.name = self.name(start),
            AnchorKind::TranslatedName if start >= read.name => {
                read.name = self.translated_name(anchor)
            }
            AnchorKind::Url if start >= read.url => read.url = self.url(end),
            AnchorKind::Signature if start >= read.url => read.url = self.signature(end),
            AnchorKind::Cookies if start >= read.url => read.url = self.cookies(end),
            AnchorKind::BeforeHost => self.before_host(start),
            AnchorKind::OracleLogin => self.oracle_login(end),
            AnchorKind::DataSection => self.data_section(anchor),
            AnchorKind::Piped => self.piped(start),
            AnchorKind::Pgpass => self.pgpass(end),
            AnchorKind::KeyOpening if start >= read.key => read.key = self.key_opening(end),
            AnchorKind::PuttyKey if start >= read.key => read.key = self.key_follows(end),
            AnchorKind::KeyClosing => self.key_closing(end),
            _ => {}
        }
    }

    /// Searches each line that continues a key, a value or a command from the line before.
    fn follow(
        &mut self,
        state: &mut Option<Continuation>,
        mut continuations: Vec<(usize, Continuation)>,
    ) {
        let text = self.text;
        continuations.sort_by_key(|&(at, _)| at);
        let mut continuations = continuations.into_iter().peekable();
        let mut at = 0;
        loop {
            at = match (*state, continuations.peek()) {
                (Some(_), _) => Class::LINE_END.end(text, at),
                (None, Some(&(next, _))) => next,
                (None, None) => return,
            };
            if at == text.len() {
                return;
            }
            let line = at..line_end(text, at, usize::MAX);
            at = line.end;
            *state = state.and_then(|open| self.continue_in(open, line));
            while let Some((_, open)) = continuations.next_if(|&(place, _)| place <= at) {
                *state = Some(open);
            }
        }
    }

    fn continue_in(&mut self, open: Continuation, line: Range<usize>) -> Option<Continuation> {
        match open {
            Continuation::PrivateKey(body) => {
                return self.key_line(body, line).map(Continuation::PrivateKey);
            }
            Continuation::Value(pending_value) => self.pending_value(pending_value, line),
            Continuation::Cell => self.wrapped_cell(line),
            Continuation::List => self.list_item(line),
            Continuation::Data => self.data_entry(line),
            Continuation::Columns(columns) => self.row(columns, line),
            Continuation::Command(form) => drop(self.arguments(form, line)),
        }
        self.continuations.pop().map(|(_, open)| open)
    }

    fn open(&mut self, at: usize, open: Continuation) {
        self.continuations.push((at.min(self.text.len() - 1), open));
    }

    fn secret(&mut self, span: Range<usize>) {
        if !span.is_empty() {
            self.found.push(Finding::by_context(span));
        }
    }
}
