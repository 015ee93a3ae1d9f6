//! The loose reading of a command, for rules that stop it: no spelling may get past.

use tenter_shell::{
    Argument, Command, OptionParser, OptionTable, UNKNOWN, Value, git_options, listed, program_name,
};

use crate::command_pattern::{MatchLevel, words};
use crate::wildcard;

/// Programs without subcommands, for which a pattern's word may match any operand.
const FLAT_PROGRAMS: &str = "make gmake just task rake ninja gradle gradlew mvn mvnw sbt rm rmdir cp mv ln cat touch \
    chmod chown tee kill pkill killall curl wget ssh scp rsync find";
/// Programs to which a last `-h` is `--help`. To others it may mean a host, or a halt.
const SHORT_HELP_PROGRAMS: &str = "git gh glab docker podman kubectl oc helm terraform tofu pulumi az gcloud cargo npm \
    pnpm yarn";

/// A command's arguments. Only git's options are looked up: for any other program, a pattern's word
/// may match what follows an option, whether or not that is the option's value.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParsedArgs {
    /// Each as `--name`, `--name=value` or `-abc`.
    options: Vec<String>,
    operands: Vec<Operand>,
    is_git: bool,
    is_flat: bool,
    asks_for_help: bool,
    /// The other ways to write the same command.
    synonyms: Vec<ParsedArgs>,
}

#[derive(Clone, Debug)]
struct Operand {
    value: Value,
    place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Free,
    /// It follows an option, and so may be that option's value.
    AfterOption,
    /// It is an option's value.
    OptionValue,
}

impl ParsedArgs {
    pub(crate) fn of(command: &Command) -> Self {
        let synonyms =
            command.synonyms().iter().map(|words| Self::parse(&command.program, words)).collect();
        Self { synonyms, ..Self::parse(&command.program, command.arguments()) }
    }

    fn parse(program: &str, words: &[Value]) -> Self {
        let is_git = program == "git";
        let mut args = Self { is_git, is_flat: listed(FLAT_PROGRAMS, program), ..Self::default() };
        let mut parser = OptionParser::new(
            words,
            if is_git { git_options(None) } else { OptionTable::default() },
        );
        let (mut place, mut has_subcommand) = (Place::Free, false);
        while let Some(argument) = parser.next() {
            let before = std::mem::replace(&mut place, Place::Free);
            match argument {
                // A toolchain, as in `cargo +nightly`, is passed over like an option's value.
                Argument::Operand(word) if !has_subcommand && word.text().starts_with('+') => {
                    args.operands.push(Operand { value: word.clone(), place: Place::AfterOption });
                }
                Argument::Operand(word) => {
                    if is_git && !has_subcommand {
                        parser.table = git_options(Some(word.text()));
                    }
                    has_subcommand |= is_git || before == Place::Free;
                    args.operands.push(Operand { value: word.clone(), place: before });
                }
                Argument::Separator => {
                    args.options.push("--".to_owned());
                    if is_git && !has_subcommand {
                        parser.resume_options();
                    }
                }
                Argument::Option { word, name, value, is_known } => {
                    // After an option, it may be that option's value, and then the command does run.
                    args.asks_for_help |=
                        before == Place::Free && asks_for_help(program, words, word);
                    if value.is_none() && !(is_git && is_known) {
                        place = Place::AfterOption;
                    }
                    let is_long = name.starts_with("--");
                    // The rest of an unknown cluster may be a value, as in `-XDELETE`.
                    let rest =
                        name.get(2..).filter(|rest| !is_long && !is_known && !rest.is_empty());
                    let rest = rest
                        .map(|rest| name.split_once('=').map_or(rest, |(_, value)| value).into());
                    args.operands.extend(
                        value.or(rest).map(|value| Operand { value, place: Place::OptionValue }),
                    );
                    place = if name.contains('=') { Place::Free } else { place };
                    args.options.push(if is_long { word.text() } else { name }.to_owned());
                }
            }
        }
        args
    }

    /// Whether the command is one that `pattern` describes, however it is spelt.
    pub(crate) fn fit(&self, command: &Command, pattern: &str) -> MatchLevel {
        let mut words = words(pattern);
        if !words.next().is_some_and(|program| names_program(program, &command.program)) {
            return MatchLevel::No;
        }
        self.fit_arguments(words)
    }

    pub(crate) fn fit_arguments<'p>(
        &self,
        words: impl Iterator<Item = &'p str> + Clone,
    ) -> MatchLevel {
        let spellings = std::iter::once(self).chain(&self.synonyms);
        spellings.map(|args| args.fit_as_written(words.clone())).max().unwrap_or(MatchLevel::No)
    }

    fn fit_as_written<'p>(&self, words: impl Iterator<Item = &'p str>) -> MatchLevel {
        // For each count of operands used up, the best fit that uses up that many.
        let mut reached = vec![(0, MatchLevel::Yes)];
        let (mut after_option, mut skips) = (false, self.is_flat);
        for word in words {
            if word == "*" {
                skips = true;
            } else if word.starts_with('-') && word != "-" {
                if !word.split('|').any(|option| self.has_option(option)) {
                    return MatchLevel::No;
                }
                after_option = word != "--" && !word.contains('=');
            } else {
                reached = self.advance(&reached, word, skips || after_option, after_option);
                (after_option, skips) = (false, self.is_flat);
            }
            if reached.is_empty() {
                break;
            }
        }
        reached.iter().map(|&(_, fit)| fit).max().unwrap_or(MatchLevel::No)
    }

    /// Matches one word against each operand that can come next. Both lists are in order.
    fn advance(
        &self,
        reached: &[(usize, MatchLevel)],
        word: &str,
        skips: bool,
        takes_values: bool,
    ) -> Vec<(usize, MatchLevel)> {
        let (mut starts, mut carried, mut next) =
            (reached.iter().peekable(), MatchLevel::No, Vec::new());
        for (at, operand) in self.operands.iter().enumerate() {
            carried = starts
                .next_if(|(start, _)| *start == at)
                .map_or(carried, |&(_, fit)| fit.max(carried));
            if carried != MatchLevel::No && (takes_values || operand.place != Place::OptionValue) {
                let fit = operand_fit(word, &operand.value).min(carried);
                next.extend((fit != MatchLevel::No).then_some((at + 1, fit)));
            }
            if !skips && operand.place == Place::Free {
                carried = MatchLevel::No;
                if starts.peek().is_none() {
                    break;
                }
            }
        }
        next
    }

    /// Whether the command only prints its help, or what it would do.
    pub(crate) fn is_dry_run_or_help(&self) -> bool {
        let mut choices = self.options.iter().filter(|option| option.contains("dry"));
        let is_dry_run = |option: &String| {
            matches!(
                option.as_str(),
                "--dry-run"
                    | "--dryrun"
                    | "--dry-run=client"
                    | "--dry-run=server"
                    | "--dry-run=true"
            )
        };
        self.asks_for_help || choices.next_back().is_some_and(is_dry_run)
    }

    pub(crate) fn has_option(&self, wanted: &str) -> bool {
        let (name, value) =
            wanted.split_once('=').map_or((wanted, None), |(name, value)| (name, Some(value)));
        let is_given = self.options.iter().any(|given| {
            let given = given.split_once('=').map_or(given.as_str(), |(name, _)| name);
            // Git takes any clear start of a long option, but `--force` is no start of `--force-with-lease`.
            let is_start = || name.strip_prefix(given).is_some_and(|rest| !rest.starts_with('-'));
            wildcard::matches(name, given, false)
                || (self.is_git && given.len() > 2 && given.starts_with("--") && is_start())
        });
        let has_value = |value| {
            let mut values =
                self.operands.iter().filter(|operand| operand.place != Place::Free || self.is_git);
            values.any(|operand| wildcard::matches(value, operand.value.text(), false))
        };
        (is_given || self.has_letters(name)) && value.is_none_or(has_value)
    }

    /// Whether each letter of a short cluster such as `-rf` is in some cluster of the command.
    fn has_letters(&self, cluster: &str) -> bool {
        let letters = cluster.strip_prefix('-').unwrap_or_default();
        let is_given = |letter: char| {
            let clusters = self.options.iter().filter_map(|given| given.strip_prefix('-'));
            clusters
                .flat_map(|given| given.chars().take_while(char::is_ascii_alphanumeric))
                .any(|given| given == letter)
        };
        // `-15` is a number, and no cluster.
        (1..=4).contains(&letters.len())
            && letters.starts_with(char::is_alphabetic)
            && letters.chars().all(is_given)
    }
}

/// Whether `option`, which is one of `words`, has the command only describe itself.
fn asks_for_help(program: &str, words: &[Value], option: &Value) -> bool {
    match option.text() {
        "--help" | "-help" => true,
        "--version" => words.len() == 1,
        // What follows the image that a container runs is another program's.
        "-h" => {
            listed(SHORT_HELP_PROGRAMS, program)
                && words.last().is_some_and(|last| std::ptr::eq(last, option))
                && !words.iter().any(|word| listed("run create", word.text()))
        }
        _ => false,
    }
}

fn operand_fit(word: &str, operand: &Value) -> MatchLevel {
    let text = operand.text();
    let fit = |choice: &str| {
        if wildcard::matches(choice, text, true) {
            return MatchLevel::Yes;
        }
        let is_open = text.len() < 256 && (operand.glob || !operand.is_known());
        if is_open && wildcard::matches(&text.replace(UNKNOWN, "*"), choice, true) {
            MatchLevel::Possibly
        } else {
            MatchLevel::No
        }
    };
    word.split('|').map(fit).max().unwrap_or(MatchLevel::No)
}

fn names_program(word: &str, program: &str) -> bool {
    let is_plain =
        !word.bytes().any(|byte| matches!(byte, b'|' | b'/' | b'\\' | b'.' | b'*' | b'?' | b'['));
    if is_plain {
        // `pip3.12` is a `pip`, and `prisma@latest` a `prisma`.
        let is_version = |rest: &str| {
            rest.starts_with('@') || rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        };
        let split = program.split_at_checked(word.len());
        return split
            .is_some_and(|(name, rest)| word.eq_ignore_ascii_case(name) && is_version(rest));
    }
    word.split('|').any(|choice| wildcard::matches(&program_name(choice), program, true))
}
