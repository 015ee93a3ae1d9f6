//! The built-in guard. Its rules are the data in the crate's `guard` folder.

mod checks;

use tenter_hooks::Decision;
use tenter_shell::{Command, Effect};

use crate::command_pattern::{MatchLevel, ParsedArgs, words};
use crate::file_use::name_of;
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
    // Lists of patterns, one on each line.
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
}

/// Every rule of the guard.
pub fn rules() -> &'static [Rule] {
    RULES
}

/// Every rule that objects to the call, each once, denials first.
pub fn judge(call: &AnalyzedCall<'_>) -> Vec<Finding> {
    let mut parts = vec![None; RULES.len()];
    let commands = call.commands.iter().zip(&call.parsed_args).enumerate();
    for (at, (command, args)) in commands.skip(checks::steps_in_new_clone(call)) {
        for &(index, patterns) in patterns_for(family(&command.program)) {
            let rule = &RULES[index];
            if parts[index].is_none()
                && rule.stops(patterns, command, args)
                && !rule.exempt.is_some_and(|is_exempt| is_exempt(call, at))
            {
                parts[index] = Some(command.source.clone());
            }
        }
    }
    let finding = |(rule, part): (&'static Rule, Option<String>)| {
        let part = part.or_else(|| rule.find_file(call)).or_else(|| rule.check?(call))?;
        Some(Finding { rule, part })
    };
    let mut findings: Vec<_> = RULES.iter().zip(parts).filter_map(finding).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.rule.decision));
    findings
}

/// A program's name without its variant or version: `mkfs.ext4` is `mkfs`, `pip3` is `pip`.
fn family(program: &str) -> &str {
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

    fn find_file(&self, call: &AnalyzedCall<'_>) -> Option<String> {
        if self.read.is_empty() && self.write.is_empty() && self.remove.is_empty() {
            return None;
        }
        call.files.iter().find(|file| !file.remote && self.guards(file, call)).map(FileUse::part)
    }

    fn guards(&self, file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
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
