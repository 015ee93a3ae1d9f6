//! Matches a pattern such as `git push -f|--force` against a command.
//!
//! A rule that stops a command reads it loosely, so that no spelling gets past. A rule that allows
//! one reads it strictly, so that nothing else gets in.

use tenter_shell::{Command, UNKNOWN, Value, git_valued_options, listed, program_name};

use crate::wildcard;

/// Programs without subcommands, for which a pattern's word may match any operand.
const FLAT_PROGRAMS: &str = "make gmake just task rake ninja gradle gradlew mvn mvnw sbt rm rmdir cp mv ln cat touch \
    chmod chown tee kill pkill killall curl wget ssh scp rsync find";
/// Programs to which a last `-h` is `--help`. To others it may mean a host, or a halt.
const SHORT_HELP_PROGRAMS: &str = "git gh glab docker podman kubectl oc helm terraform tofu pulumi az gcloud cargo npm \
    pnpm yarn";
/// Options that take no value in any of git's subcommands that destroy something.
const GIT_SWITCHES: &str =
    "-f -D --force --hard --merge --delete --mirror --discard-changes --worktree --abort";

/// How well a pattern fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MatchLevel {
    No,
    /// It depends on something that is known only at run time.
    Possibly,
    Yes,
}

impl From<bool> for MatchLevel {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

/// A command's arguments, sorted without knowing which of its options take a value.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParsedArgs {
    /// Each as `--name`, `--name=value` or `-abc`.
    options: Vec<String>,
    operands: Vec<Operand>,
    is_git: bool,
    is_flat: bool,
    asks_for_help: bool,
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
        let is_flat = listed(FLAT_PROGRAMS, &command.program);
        let mut args = Self { is_git: command.program == "git", is_flat, ..Self::default() };
        let (mut place, mut ended, mut subcommand) = (Place::Free, false, None);
        for (before, word) in command.words.iter().zip(command.arguments()) {
            let text = word.text();
            let is_toolchain = text.starts_with('+') && subcommand.is_none();
            if ended
                || place == Place::OptionValue
                || text == "-"
                || !(text.starts_with('-') || is_toolchain)
            {
                args.operands.push(Operand { value: word.clone(), place });
                subcommand = subcommand.or((place == Place::Free).then_some(text));
                place = Place::Free;
            } else {
                ended = text == "--" && (subcommand.is_some() || !args.is_git);
                args.asks_for_help |= asks_for_help(command, before, word);
                place = args.add_option(text, subcommand);
            }
        }
        args
    }

    /// Returns the place of the word that follows.
    fn add_option(&mut self, text: &str, subcommand: Option<&str>) -> Place {
        let is_long = text.starts_with("--");
        let valued = if self.is_git { git_valued_options(subcommand) } else { "" };
        let takes_text = |name: &str| listed(valued, name);
        // In a cluster, the first letter that takes a value ends the options.
        let letters = text.char_indices().skip(1).take(16).filter(|_| !is_long && self.is_git);
        let mut valued = letters.filter(|(_, letter)| takes_text(&format!("-{letter}")));
        let end = valued.next().map(|(at, _)| at + 1);
        let next = match end {
            _ if takes_text(text) || end == Some(text.len()) => Place::OptionValue,
            _ if self.is_git || text.contains('=') || text == "--" => Place::Free,
            _ => Place::AfterOption,
        };
        let attached = text
            .split_once('=')
            .map(|(_, value)| value)
            .or(text.get(end.unwrap_or(2)..).filter(|_| !is_long));
        if let Some(value) = attached.filter(|value| !value.is_empty()) {
            self.operands.push(Operand { value: value.into(), place: Place::OptionValue });
        }
        self.options.push(text[..end.unwrap_or(text.len())].to_owned());
        next
    }

    /// Whether the command is one that `pattern` describes, however it is spelt.
    pub(crate) fn fit(&self, command: &Command, pattern: &str) -> MatchLevel {
        let mut words = words(pattern);
        if !words.next().is_some_and(|program| names_program(program, &command.program)) {
            return MatchLevel::No;
        }
        self.fit_arguments(words)
    }

    pub(crate) fn fit_arguments<'p>(&self, words: impl Iterator<Item = &'p str>) -> MatchLevel {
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

/// Whether `option`, which follows `before`, has the command only describe itself.
fn asks_for_help(command: &Command, before: &Value, option: &Value) -> bool {
    let asks = match option.text() {
        "--help" | "-help" => true,
        "--version" => command.arguments().len() == 1,
        // What follows the image that a container runs is another program's.
        "-h" => {
            listed(SHORT_HELP_PROGRAMS, &command.program)
                && command.words.last().is_some_and(|last| std::ptr::eq(last, option))
                && !command.words.iter().any(|word| listed("run create", word.text()))
        }
        _ => false,
    };
    // After an option, it may be that option's value, and then the command does run.
    asks && (!before.text().starts_with('-')
        || (command.program == "git" && listed(GIT_SWITCHES, before.text())))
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
        // `pip3.12` is a `pip`.
        let is_version =
            |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let split = program.split_at_checked(word.len());
        return split
            .is_some_and(|(name, rest)| word.eq_ignore_ascii_case(name) && is_version(rest));
    }
    word.split('|').any(|choice| wildcard::matches(&program_name(choice), program, true))
}

/// Whether the command starts with the very words of `pattern`.
pub(crate) fn covers(pattern: &str, command: &Command) -> bool {
    let mut words = words(pattern);
    let written = command.words[0].text();
    let bare = command.system_name();
    let is_program = |choice: &str| {
        let is_path =
            |name: &str| name.contains('/') && (!choice.contains('/') || name.contains("/../"));
        let fits = |name: &str| {
            choice == name
                || (!is_path(name)
                    && wildcard::matches(choice, name, command.role == tenter_shell::Role::Cmdlet))
        };
        choice == "*" || [written].into_iter().chain(bare).any(fits)
    };
    if !words.next().is_some_and(|program| program.split('|').any(is_program)) {
        return false;
    }
    let words: Vec<_> = words.collect();
    let mut arguments = command.arguments();
    loop {
        if starts_with(arguments, &words) {
            return true;
        }
        // These change where git looks and how it prints, and run nothing.
        arguments = match (command.program.as_str(), arguments) {
            ("git", [option, _, rest @ ..]) if option.text() == "-C" => rest,
            ("git", [option, rest @ ..]) if matches!(option.text(), "--no-pager" | "-P") => rest,
            _ => return false,
        };
    }
}

fn starts_with(mut arguments: &[Value], words: &[&str]) -> bool {
    let fits = |word: &str, argument: &Value| {
        // A wildcard must not carry a path out of the folder that the pattern names.
        let may_use_wildcard =
            argument.is_known() && !argument.text().split('/').any(|part| part == "..");
        word.split('|').any(|choice| {
            choice == argument.text()
                || (may_use_wildcard && wildcard::matches(choice, argument.text(), false))
        })
    };
    for (index, run) in
        words.split(|word| *word == "*").enumerate().filter(|(_, run)| !run.is_empty())
    {
        let mut starts = arguments.windows(run.len()).take(if index == 0 { 1 } else { usize::MAX });
        let Some(at) = starts
            .position(|some| run.iter().zip(some).all(|(word, argument)| fits(word, argument)))
        else {
            return false;
        };
        arguments = &arguments[at + run.len()..];
    }
    true
}

/// The words of a pattern. Quotes keep blanks within one.
pub(crate) fn words(pattern: &str) -> impl Iterator<Item = &str> {
    let mut rest = pattern;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let quote = rest.chars().next()?;
        let quoted = matches!(quote, '\'' | '"').then(|| rest[1..].split_once(quote)).flatten();
        let length = rest.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(rest.len());
        let (word, after) = quoted.unwrap_or_else(|| rest.split_at(length));
        rest = after;
        Some(word)
    })
}

/// What is wrong with a pattern, if anything.
pub(crate) fn fault(pattern: &str) -> Option<&'static str> {
    let program = words(pattern).next()?;
    let is_operator = |word: &str| {
        matches!(word, "|" | "||" | "&&" | "&" | ">" | ">>" | "<") || word.ends_with(';')
    };
    if words(pattern).any(is_operator) {
        Some(
            "holds a shell operator; a pattern describes one command, so list each one, or use `write` for a redirection",
        )
    } else if words(pattern).any(|word| word.starts_with(['\'', '"'])) {
        Some("has a quote that is not closed")
    } else if program.contains('=') {
        Some("starts with a variable; leave it out, since a pattern matches with or without one")
    } else if program.starts_with(['-', '^']) {
        Some("must start with a program's name, or with `*` for any program")
    } else if pattern.ends_with(":*") && words(pattern).count() == 1 {
        Some("ends in `:*`; leave that out, since a pattern matches whatever arguments follow")
    } else {
        None
    }
}
