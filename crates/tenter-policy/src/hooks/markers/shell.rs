//! Whether a command line may write a marker.
//!
//! Any program may write its arguments somewhere, so a marker passes only where it is known to be
//! searched for or shown.

use std::path::Path;

use tenter_rules::{AnalyzedCall, FileUse};
use tenter_shell::{Command, Effect, Role, Value};

use super::MarkerGuard;
use crate::files;
use crate::hooks::results::{FILE_PREFIX, MAX_WHOLE_BYTES};

/// They take a marker as a pattern, and print only what their input already holds.
const SEARCHERS: [&str; 9] =
    ["grep", "egrep", "fgrep", "rg", "ag", "ack", "findstr", "select-string", "sls"];
/// They write only to their output, except where the analysis says otherwise.
const FILTERS: [&str; 20] = [
    "[", "[[", "awk", "cat", "cd", "cut", "echo", "false", "find", "head", "jq", "ls", "printf",
    "sed", "sort", "tail", "test", "true", "uniq", "wc",
];

impl MarkerGuard {
    pub(super) fn written_by_command(
        &self,
        line: &str,
        analysis: Option<&AnalyzedCall<'_>>,
    ) -> Option<String> {
        let marker = self.marker_in(line);
        if marker.is_none() && !line.contains(FILE_PREFIX) {
            return None;
        }
        let harmless = analysis.is_some_and(|analysis| self.only_reads_markers(analysis));
        let in_line = marker.filter(|_| !harmless).map(str::to_owned);
        in_line.or_else(|| self.copied_from_kept_result(analysis?))
    }

    fn only_reads_markers(&self, analysis: &AnalyzedCall<'_>) -> bool {
        let holds = |value: &Value| self.marker_in(value.text()).is_some();
        let gets_as_input = |command: &Command| {
            command.input.iter().chain(command.exported.iter().map(|(_, value)| value)).any(holds)
        };
        let programs =
            || analysis.commands().iter().filter(|command| command.role == Role::Program);
        let writes_nothing = !analysis.writes().any(is_a_real_file)
            && programs().all(|command| is_search(command) || is_filter(command));
        // A marker that no command is seen to get may reach one by a way that was not followed.
        let mut handlers = programs()
            .filter(|command| gets_as_input(command) || command.words.iter().any(holds))
            .peekable();
        let only_searched = handlers.peek().is_some()
            && handlers.all(|command| is_search(command) && !gets_as_input(command));
        !analysis.has_concerns() && (writes_nothing || only_searched)
    }

    /// A kept result is masked, so copying it over the file that it showed loses the secrets.
    fn copied_from_kept_result(&self, analysis: &AnalyzedCall<'_>) -> Option<String> {
        let kept_results = tenter_home::real_path(self.kept_results.as_ref()?);
        analysis.writes().find(|file| {
            matches!(file.effect, Effect::Write | Effect::Overwrite) && file.path().is_file()
        })?;
        let paths = analysis.reads().chain(analysis.writes()).map(FileUse::path);
        paths.filter(|path| path.starts_with(&kept_results)).find_map(|path| {
            let kept = files::read_text(path, MAX_WHOLE_BYTES).ok()?;
            self.marker_in(&kept).map(str::to_owned)
        })
    }
}

fn is_a_real_file(file: &FileUse) -> bool {
    !["/dev/null", "/dev/stdout", "/dev/stderr"].map(Path::new).contains(&file.path())
}

fn is_search(command: &Command) -> bool {
    let arguments: Vec<_> = command.arguments().iter().map(Value::text).collect();
    match (command.program.as_str(), &arguments[..]) {
        ("git", ["-C", _, rest @ ..] | rest) => {
            let subcommand = rest.iter().find(|word| !word.starts_with('-'));
            subcommand.is_some_and(|word| ["grep", "log", "diff"].contains(word))
        }
        // With a replacement, ripgrep prints its own argument.
        ("rg", words) => !words.iter().any(|word| *word == "-r" || word.starts_with("--replace")),
        (program, _) => SEARCHERS.contains(&program),
    }
}

/// The scripts of sed and awk can open files of their own.
fn is_filter(command: &Command) -> bool {
    let signs: &[&str] = match command.program.as_str() {
        "awk" => &[">", "|", "system", "inplace"],
        "sed" => &["w ", "W "],
        _ => &[],
    };
    let opens_files = |word: &Value| signs.iter().any(|sign| word.text().contains(sign));
    FILTERS.contains(&command.program.as_str()) && !command.arguments().iter().any(opens_files)
}
