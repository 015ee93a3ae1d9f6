//! A short cut through a long list of rules.
//!
//! A file hook reads the policy for every call, and building a TOML document of a thousand rules
//! takes longer than all the rest of that call. So a run of plainly written rules is read straight
//! from the `toml` crate's own tokens. Whatever is not plain, and every error, is left to `toml`.

use std::borrow::Cow;
use std::iter::Peekable;

use memchr::memmem;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use toml_parser::lexer::{Lexer, Token, TokenKind};
use toml_parser::{ParseError, Source};

use super::{File, Rule, Strings};

const HEADER: &str = "\n[[rule]]";
/// A shorter list is not worth parsing the text before it twice.
const WORTHWHILE_BYTES: usize = 2048;

/// The same as parsing `text` whole. `None` for a short list, and for any fault.
pub(super) fn parse(text: &str) -> Option<File> {
    let (head, list) = text.split_at(memmem::find(text.as_bytes(), HEADER.as_bytes())?);
    if list.len() < WORTHWHILE_BYTES {
        return None;
    }
    // The header may stand inside a multi-line string. Then the text before it does not parse.
    let mut rules = toml::from_str::<File>(head).ok()?.rule;
    let in_head = rules.len();
    rules.reserve(memmem::find_iter(list.as_bytes(), HEADER).count());

    let mut reader =
        Reader { source: Source::new(list), tokens: Source::new(list).lex().peekable() };
    reader.blank()?;
    let mut rest = reader.header()?;
    // A rule is known to be whole only at the next one's header, so the last is always left.
    while let Some(rule) = reader.rule()
        && let Some(next) = reader.header()
    {
        rules.push(rule);
        rest = next;
    }

    let mut file: File = toml::from_str(&format!("{head}\n{}", &list[rest..])).ok()?;
    rules.extend(file.rule.drain(in_head..));
    Some(File { rule: rules, ..file })
}

/// Each method gives `None` at anything but what it expects.
struct Reader<'t> {
    source: Source<'t>,
    tokens: Peekable<Lexer<'t>>,
}

impl<'t> Reader<'t> {
    /// Reads a `[[rule]]` line, and gives its offset.
    fn header(&mut self) -> Option<usize> {
        let start = self.take(TokenKind::LeftSquareBracket)?.span().start();
        self.source.input()[start..].starts_with(&HEADER[1..]).then_some(())?;
        // The other three brackets, and the word.
        self.tokens.nth(3);
        self.line_end().map(|()| start)
    }

    /// Reads lines of `key = value` up to the next thing that is none.
    fn rule(&mut self) -> Option<Rule> {
        let (mut name, mut decision, mut reason, mut mode) = Default::default();
        let [mut tool, mut command, mut read, mut write, mut agent, mut matches, mut ignores] =
            Default::default();
        while let Some(key) = self.take(TokenKind::Atom) {
            self.take(TokenKind::Whitespace);
            self.take(TokenKind::Equals)?;
            self.take(TokenKind::Whitespace);
            match self.source.get(key)?.as_str() {
                "name" => once(&mut name, self.string()?.into_owned()),
                "decision" => once(&mut decision, self.word()?),
                "reason" => once(&mut reason, self.string()?.into_owned()),
                "mode" => once(&mut mode, self.word()?),
                "tool" => once(&mut tool, self.strings()?),
                "command" => once(&mut command, self.strings()?),
                "read" => once(&mut read, self.strings()?),
                "write" => once(&mut write, self.strings()?),
                "agent" => once(&mut agent, self.strings()?),
                "matches" => once(&mut matches, self.strings()?),
                "ignores" => once(&mut ignores, self.strings()?),
                _ => None,
            }?;
            self.line_end()?;
        }
        let (name, decision) = (name?, decision?);
        let (matches, ignores) = (matches.unwrap_or_default(), ignores.unwrap_or_default());
        Some(Rule {
            name,
            decision,
            reason,
            mode,
            tool,
            command,
            read,
            write,
            agent,
            matches,
            ignores,
        })
    }

    fn strings(&mut self) -> Option<Strings> {
        if self.take(TokenKind::LeftSquareBracket).is_none() {
            return Some(Strings(vec![self.string()?.into_owned()]));
        }
        let (mut list, mut is_separated) = (Vec::new(), true);
        self.blank()?;
        while self.take(TokenKind::RightSquareBracket).is_none() {
            list.push(self.string().filter(|_| is_separated)?.into_owned());
            self.blank()?;
            is_separated = self.take(TokenKind::Comma).is_some();
            self.blank()?;
        }
        Some(Strings(list))
    }

    fn word<T: DeserializeOwned>(&mut self) -> Option<T> {
        T::deserialize(StrDeserializer::<Error>::new(&self.string()?)).ok()
    }

    fn string(&mut self) -> Option<Cow<'t, str>> {
        let token = self.tokens.next_if(|token| token.kind().encoding().is_some())?;
        let (mut text, mut fault) = (Cow::default(), None::<ParseError>);
        let _ = self.source.get(token)?.decode_scalar(&mut text, &mut fault);
        fault.is_none().then_some(text)
    }

    fn line_end(&mut self) -> Option<()> {
        self.blank()?.then_some(())
    }

    /// Skips spaces, comments and line breaks, and tells whether it met a line break.
    fn blank(&mut self) -> Option<bool> {
        use TokenKind::{Comment, Newline, Whitespace};
        let (mut has_break, mut fault) = (false, None::<ParseError>);
        let is_blank = |token: &Token| matches!(token.kind(), Comment | Newline | Whitespace);
        while let Some(token) = self.tokens.next_if(is_blank) {
            match token.kind() {
                Comment => self.source.get(token)?.decode_comment(&mut fault),
                Newline => self.source.get(token)?.decode_newline(&mut fault),
                _ => {}
            }
            has_break |= token.kind() == Newline;
        }
        fault.is_none().then_some(has_break)
    }

    fn take(&mut self, kind: TokenKind) -> Option<Token> {
        self.tokens.next_if(|token| token.kind() == kind)
    }
}

/// A key may be given only once.
fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rules(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("[[rule]]\nname = 'r{n}'\ndecision = 'deny'\ntool = 't'\n")).collect()
    }

    const EVERY_KEY: &str = "[[rule]] # why\n  name=\"a\\tb\"\ndecision = 'ask'\nreason = '''\nx'''\n\
        mode = 'observe'\ntool = []\ncommand = [ 'a', # first\n 'b', ]\nread = 'r'\nwrite = ['w']\n\
        agent = '*'\nmatches = 'm'\nignores = ['i','j']\n";
    const SLIPS: [&str; 16] = [
        "",
        " ",
        "\n",
        "\r",
        "\u{1}",
        "#",
        ",",
        ".",
        "[",
        "]",
        "'",
        "\"",
        "\\",
        "x",
        "tool = 'u'\n",
        "[rule.x]\n",
    ];

    fn piece() -> impl Strategy<Value = String> {
        let slipped = (0..EVERY_KEY.len(), 0..2_usize, prop::sample::select(&SLIPS[..]));
        prop_oneof![
            4 => (0..60_usize).prop_map(|count| rules(0..count)),
            6 => slipped.prop_map(|(at, lost, slip)| [&EVERY_KEY[..at], slip, &EVERY_KEY[at + lost..]].concat()),
            1 => Just(format!("[prompt]\ncontext = '''\n{}'''\n", rules(0..50))),
            1 => Just(format!("reason = '''\n{}'''\n", rules(0..50))),
            1 => Just("[permissions]\ndefault = 'ask'\n".to_owned()),
            1 => Just("rule = []\n".to_owned()),
            1 => Just("version = 1\n".to_owned()),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_short_cut_never_reads_a_file_differently(pieces in prop::collection::vec(piece(), 1..4)) {
            let text = format!("\n{}{}", pieces.concat(), rules(0..40));
            if let Some(quick) = parse(&text) {
                let whole = toml::from_str::<File>(&text).ok();
                prop_assert_eq!(format!("{:?}", Some(quick)), format!("{whole:?}"));
            }
        }
    }

    #[test]
    fn a_long_list_takes_the_short_cut() {
        let file = parse(&format!("{}[audit]\nrequired = true\n", rules(0..500))).unwrap();
        assert_eq!((file.rule.len(), file.audit.required), (500, Some(true)));
    }

    #[test]
    fn every_key_of_a_rule_is_plain() {
        let source = Source::new(EVERY_KEY);
        let mut reader = Reader { source, tokens: source.lex().peekable() };
        reader.header().unwrap();
        let whole = toml::from_str::<File>(EVERY_KEY).unwrap().rule.pop();
        assert_eq!(format!("{:?}", reader.rule()), format!("{whole:?}"));
    }
}
