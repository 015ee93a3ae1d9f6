//! One `[[run]]` table: its mistakes, and the command that it stands for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tenter_home::real_path;
use tenter_rules::Conditions;
use tenter_shell::{listed, program_name};

use crate::format::{Run, RunEvent};
use crate::{Layer, Layers, Note};

/// The argument that stands for the changed files.
pub(super) const FILES: &str = "{files}";

/// Copilot lets an agent stop once it has been sent back this often.
pub(super) const MOST_RETRIES: u32 = 8;

const SHELLS: &str = "sh bash zsh dash ksh fish";
const INTERPRETERS: &str = "python python3 node deno bun php ruby perl pwsh powershell";
/// Package managers and builds replace what is in these folders.
const GENERATED_FOLDERS: &str = "node_modules vendor .venv venv target build dist";

/// A `[[run]]` that counts, as written and as compiled.
#[derive(Clone, Copy)]
pub(super) struct Program<'l> {
    pub(super) layer: &'l Layer,
    pub(super) run: &'l Run,
    pub(super) conditions: &'l Conditions,
}

impl<'l> Program<'l> {
    pub(super) fn has_conditions(self) -> bool {
        !self.run.conditions().is_empty()
    }

    /// Where it starts: the root of the session's project, or of the outer one that it comes from.
    pub(super) fn folder(self, layers: &'l Layers) -> &'l Path {
        self.layer.outer_project.as_ref().unwrap_or(&layers.project).root()
    }

    pub(super) fn words(self, files: &[OsString]) -> Vec<OsString> {
        let expand =
            |word: &String| if word == FILES { files.to_vec() } else { vec![in_home(word)] };
        self.run.program.iter().flat_map(expand).collect()
    }
}

impl Run {
    /// The file that would be started from `folder`.
    pub(crate) fn find_program(&self, folder: &Path) -> Option<PathBuf> {
        super::process::find(&in_home(self.program.first()?), folder)
    }

    /// The user's own script: the program if it is given as a path, or else an interpreter's file.
    fn script(&self, folder: &Path) -> Option<PathBuf> {
        let (program, arguments) = self.program.split_first()?;
        let name = program_name(program);
        let script = if listed(SHELLS, &name) || listed(INTERPRETERS, &name) {
            let first = arguments.iter().find(|word| !word.starts_with('-'))?;
            Some(first).filter(|file| folder.join(in_home(file)).is_file())?
        } else {
            Some(program).filter(|program| program.contains(std::path::is_separator))?
        };
        let is_generated = script.split(['/', '\\']).any(|part| listed(GENERATED_FOLDERS, part));
        (!is_generated).then(|| real_path(&folder.join(in_home(script))))
    }

    /// The key at fault, what is wrong with it, and the remedy.
    fn mistake(&self) -> Option<(&'static str, String, String)> {
        let (words, on) = (&self.program[..], self.on);
        let found = |key, what: &str, remedy: &str| Some((key, what.to_owned(), remedy.to_owned()));
        let Some(program) = words.first().filter(|it| !it.trim().is_empty() && *it != FILES) else {
            return found(
                "program",
                "names no program",
                "start the list with one, as in [\"rustfmt\", \"{files}\"]",
            );
        };
        let is_shell_text = |pair: &[String]| {
            listed(SHELLS, &program_name(program))
                && pair[0].starts_with('-')
                && pair[0].ends_with('c')
                && pair[1] == FILES
        };
        let mut holds_files = words.iter().filter(|word| word.contains(FILES));
        if self.name.trim().is_empty() {
            found("name", "has an empty name", "name it after its job, such as \"format\"")
        } else if words.len() == 1
            && program.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\']))
        {
            let list = Vec::from_iter(program.split_whitespace());
            found("program", "has a command line for a program", &format!("write a list: {list:?}"))
        } else if words.iter().any(|word| word == "{file}") {
            found("program", "has `{file}`, which stands for nothing", "write `{files}`")
        } else if on != RunEvent::AfterWrite && holds_files.clone().next().is_some() {
            let what = format!("has `{FILES}`, and `{on}` gets no files");
            found("program", &what, "take it out, or write `on = \"after_write\"`")
        } else if holds_files.any(|word| word != FILES) || words.windows(2).any(is_shell_text) {
            let remedy = "make it an argument of its own. For a shell, write \
                          [\"sh\", \"-c\", 'tool \"$@\"', \"sh\", \"{files}\"]";
            found(
                "program",
                "has `{files}` inside a text, where a file's name could run as code",
                remedy,
            )
        } else if on != RunEvent::BeforeTool && self.existing.is_some() {
            found("existing", "has `existing`, which is known only before a call", "take it out")
        } else if on != RunEvent::BeforeStop && self.max_retries.is_some() {
            found("max_retries", "has `max_retries`, which only `before_stop` uses", "take it out")
        } else if self.max_retries.is_some_and(|times| times.get() > MOST_RETRIES) {
            let remedy = format!("write at most {MOST_RETRIES}");
            found("max_retries", "would send the agent back more often than hosts allow", &remedy)
        } else {
            None
        }
    }
}

impl Layer {
    pub(crate) fn compile_runs(&self) -> Result<Vec<Option<Conditions>>, Note> {
        let compile = |(index, run): (usize, &Run)| {
            let (index, subject) = (index.to_string(), format!("run `{}`", run.name));
            if let Some((key, what, remedy)) = run.mistake() {
                return Err(self
                    .note(&["run", &index, key], format!("{subject} {what}"))
                    .help(remedy));
            }
            self.compile_conditions(run.conditions(), &["run", &index], &subject)
        };
        self.file.run.iter().enumerate().map(compile).collect()
    }

    /// Its programs for this event, less the observed ones. The caller checks for trust.
    pub(super) fn programs(&self, on: RunEvent) -> impl Iterator<Item = Program<'_>> {
        let all = self.file.run.iter().zip(&self.run_conditions);
        all.filter(move |(run, _)| run.on == on && !self.observes(run.mode)).filter_map(
            |(run, conditions)| {
                Some(Program { layer: self, run, conditions: conditions.as_ref()? })
            },
        )
    }
}

impl Layers {
    /// The scripts that trusted programs start, which the guard protects as it does the policy.
    pub(crate) fn program_scripts(&self) -> impl Iterator<Item = PathBuf> {
        self.all().filter(|layer| layer.is_trusted()).flat_map(|layer| {
            let folder = layer.outer_project.as_ref().unwrap_or(&self.project).root();
            let runs = layer.file.run.iter().filter(|run| !layer.observes(run.mode));
            runs.filter_map(move |run| run.script(folder))
        })
    }
}

/// No shell reads the words, so `~/` is expanded here.
fn in_home(word: &str) -> OsString {
    let expanded = word.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    expanded.map_or_else(|| word.into(), PathBuf::into_os_string)
}
