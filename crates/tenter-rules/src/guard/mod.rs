//! The built-in guard. Its rules are the data in the crate's `guard` folder.

mod checks;

use tenter_hooks::Decision;
use tenter_shell::{Command, Effect, listed};

use crate::command_pattern::{MatchLevel, words};
use crate::file_use::name_of;
use crate::parsed_args::ParsedArgs;
use crate::path_pattern::PathPattern;
use crate::{AnalyzedCall, FileUse};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// One of the guard's rules.
#[derive(Debug)]
pub struct Rule {
    /// Its stable name, such as `git.reset-hard`. The part before the dot is its family.
    pub name: &'static str,
    /// `Ask` or `Deny`, unless a policy changes it.
    pub decision: Decision,
    /// What is at stake: one sentence, with its full stop.
    pub reason: &'static str,
    /// What to do instead: one sentence, with its full stop.
    pub instead: &'static str,
    /// Finds what patterns cannot express, and returns the part that matched.
    check: Option<fn(&AnalyzedCall<'_>) -> Option<String>>,
    /// Whether the command with this index is harmless, though a pattern fits it.
    exempt: Option<fn(&AnalyzedCall<'_>, usize) -> bool>,
    /// What the command with this index would lose, as things are now.
    loss: Option<fn(&AnalyzedCall<'_>, usize) -> Loss>,
    // Lists of patterns, one on each line.
    confirmed: &'static str,
    unless: &'static str,
    read: &'static str,
    write: &'static str,
    remove: &'static str,
    except: &'static str,
}

/// A rule that objects to a call.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule.
    pub rule: &'static Rule,
    /// The command or path that matched: shortened, on one line, and not masked.
    pub part: String,
    /// What would be lost, if the guard could find out.
    lost: Option<String>,
}

impl Finding {
    /// What is at stake, and how to go on.
    pub fn advice(&self) -> String {
        let lost =
            self.lost.as_ref().map_or(String::new(), |lost| format!(" That would lose {lost}."));
        format!("{}{lost} {}", self.rule.reason, self.rule.instead)
    }
}

/// What a command would destroy.
enum Loss {
    Nothing,
    /// Git cannot say, or the call itself changes the answer. This counts as a loss.
    Unknown,
    Of(String),
}

/// Every rule of the guard.
pub fn rules() -> &'static [Rule] {
    RULES
}

/// Every rule that objects to the call, each once, denials first.
pub fn judge(call: &AnalyzedCall<'_>) -> Vec<Finding> {
    let mut found = vec![None; RULES.len()];
    let commands = call.commands.iter().zip(&call.parsed_args).enumerate();
    for (at, (command, args)) in commands.skip(checks::steps_in_new_clone(call)) {
        for &(index, patterns) in patterns_for(family(&command.program)) {
            if found[index].is_none() && RULES[index].stops(patterns, command, args) {
                found[index] = RULES[index].object_to(call, at);
            }
        }
        if !is_answered_yes(command) {
            continue;
        }
        for (rule, finding) in RULES.iter().zip(&mut found) {
            if finding.is_none()
                && rule
                    .confirmed
                    .lines()
                    .any(|pattern| args.fit(command, pattern) == MatchLevel::Yes)
            {
                *finding = rule.object_to(call, at);
            }
        }
    }
    let or_other_finding = |(rule, finding): (&'static Rule, Option<Finding>)| {
        let part = || rule.find_file(call).or_else(|| rule.check?(call));
        finding.or_else(|| Some(Finding { rule, part: part()?, lost: None }))
    };
    let mut findings: Vec<_> = RULES.iter().zip(found).filter_map(or_other_finding).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.rule.decision));
    findings
}

/// Whether a pipe or a here-document answers the command's questions with a yes.
fn is_answered_yes(command: &Command) -> bool {
    let answers = command.input.iter().flat_map(|input| input.text().lines().take(8));
    answers
        .into_iter()
        .any(|answer| ["y", "yes", "1"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}

/// Whether the call opens a file with credentials, or one of tenter's own, even without showing it.
pub(crate) fn uses_credentials(call: &AnalyzedCall<'_>) -> bool {
    let is_listed = |path: &str| {
        named("credentials.read").is_some_and(|rule| rule.lists(rule.read, path, call))
    };
    call.reads().any(|file| file.spellings().any(is_listed)) || checks::data_read(call).is_some()
}

/// A program's name without its variant or version: `mkfs.ext4` is `mkfs`, `pip3` is `pip`.
fn family(program: &str) -> &str {
    // `shutdown.sh` is a script of the project's own.
    let is_script = program
        .rsplit_once('.')
        .is_some_and(|(_, kind)| listed("sh bash py js mjs cjs ts rb php pl", kind));
    if is_script && !listed("manage.py esptool.py idf.py kafka-topics.sh", program) {
        return program;
    }
    let name = program.split(['.', '@']).next().unwrap_or(program);
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}

fn named(name: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.name == name)
}

impl Rule {
    fn stops(&self, patterns: &str, command: &Command, args: &ParsedArgs) -> bool {
        patterns.lines().any(|pattern| args.fit_arguments(words(pattern)) == MatchLevel::Yes)
            && !args.is_dry_run_or_help()
            && (args.has_option("--no-dry-run")
                || !self
                    .unless
                    .lines()
                    .any(|pattern| args.fit(command, pattern) == MatchLevel::Yes))
    }

    /// The finding for a command that fits a pattern, unless it turns out to be harmless.
    fn object_to(&'static self, call: &AnalyzedCall<'_>, index: usize) -> Option<Finding> {
        if self.exempt.is_some_and(|is_exempt| is_exempt(call, index)) {
            return None;
        }
        let lost = match self.loss.map_or(Loss::Unknown, |loss| loss(call, index)) {
            Loss::Nothing => return None,
            Loss::Unknown => None,
            Loss::Of(lost) => Some(lost),
        };
        Some(Finding { rule: self, part: call.commands[index].source.clone(), lost })
    }

    fn find_file(&self, call: &AnalyzedCall<'_>) -> Option<String> {
        if self.read.is_empty() && self.write.is_empty() && self.remove.is_empty() {
            return None;
        }
        call.files.iter().find(|file| !file.remote && self.protects(file, call)).map(FileUse::part)
    }

    fn protects(&self, file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
        let reads = matches!(file.effect, Effect::Read | Effect::Mention | Effect::Move);
        let takes_folder =
            matches!(file.effect, Effect::Delete | Effect::Move | Effect::ChangeMode)
                || (file.recursive && file.effect.changes());
        // A search that is limited to `.env` reads just that.
        let sought = file
            .tree()
            .zip(file.filter.as_deref())
            .map(|(tree, name)| format!("{tree}/{}", name_of(name)));
        file.spellings().chain(sought.as_deref()).any(|path| {
            (reads && self.lists(self.read, path, call))
                || (file.effect.changes() && self.lists(self.write, path, call))
                || (takes_folder && self.names_folder(path, call))
        })
    }

    fn lists(&self, list: &'static str, path: &str, call: &AnalyzedCall<'_>) -> bool {
        let has = |list: &'static str| patterns(list, call).any(|pattern| pattern.matches(path));
        has(list) && !has(self.except)
    }

    /// Whether `path` is itself a folder in `remove`, and not something under one.
    fn names_folder(&self, path: &str, call: &AnalyzedCall<'_>) -> bool {
        let folder = path.strip_suffix("/**/*").or(path.strip_suffix("/*")).unwrap_or(path);
        let parent = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
        patterns(self.remove, call)
            .any(|pattern| pattern.matches(folder) && !pattern.matches(parent))
    }
}

fn patterns<'a>(
    list: &'static str,
    call: &'a AnalyzedCall<'a>,
) -> impl Iterator<Item = PathPattern<'a>> {
    list.lines().filter_map(|pattern| PathPattern::new(pattern, call))
}
