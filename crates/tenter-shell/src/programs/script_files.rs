//! Shell scripts in files: run by their path, given to a shell, or sourced.

use super::Invocation;
use super::shells::SHELLS;
use crate::value::listed;
use crate::walk::{Printed, ScriptFile, Walker};
use crate::{ConcernKind, Effect, Limit, UNKNOWN, Value, join_path, program_name};

/// How many folders of a changed `PATH` are searched for a script.
const MAX_PATH_FOLDERS: usize = 8;
/// Shells whose scripts are not in the language of `sh`. They are read as far as they can be parsed.
const OTHER_SYNTAX: &str = "zsh fish csh tcsh";
/// Windows runs these files by their extensions.
const OTHER_LANGUAGES: &str = "bat cmd js mjs php pl py rb ts";

impl Walker<'_> {
    /// Follows a command word that names a script, or a copy of a program.
    pub(super) fn run_file(&mut self, file: &Value, call: &Invocation<'_>) -> Result<(), Limit> {
        if !file.text().contains('/') {
            return self.on_changed_path(file).map_or(Ok(()), |found| self.run_file(&found, call));
        }
        self.run_from_disk(file, "", call.arguments, call.input)?;
        if let Some(original) = self.original_of(file) {
            let words = [&[original], call.arguments].concat();
            self.subshell(|walker| walker.run(&words, call.input, Some(call.index)))?;
        }
        let Some(code) = self.known_content(file, None) else { return Ok(()) };
        match interpreter(code.text().lines().next().unwrap_or_default()) {
            name if listed(SHELLS, &name) => {
                self.run_shell_code(&code, file.text(), call.arguments, call.input).map(drop)
            }
            name => self.inline_code(call, &name, &code),
        }
    }

    /// The file that a bare name stands for in a folder that the line has put on `PATH`.
    fn on_changed_path(&self, name: &Value) -> Option<Value> {
        let search_path = self.state.variable("PATH")?.values.first()?;
        let files = search_path
            .text()
            .split(':')
            .take(MAX_PATH_FOLDERS)
            .map(|folder| name.derive(&join_path(folder, name.text())));
        files
            .filter(|file| file.text().contains('/'))
            .find(|file| self.local_paths(file).iter().any(|path| self.has_file(path)))
    }

    /// Follows a script on disk in a new shell. `shell` is that shell with its options, or empty if the
    /// script's first line decides.
    pub(super) fn run_from_disk(
        &mut self,
        file: &Value,
        shell: &str,
        arguments: &[Value],
        input: Option<&Value>,
    ) -> Result<(), Limit> {
        for path in self.script_paths(file, input) {
            let extension = path
                .rsplit_once('.')
                .map(|(_, extension)| extension.to_ascii_lowercase())
                .filter(|_| shell.is_empty());
            if extension.as_deref() == Some("ps1") {
                self.indirectly(&path, arguments, |walker| walker.powershell_file(&path))?;
                continue;
            }
            let needs_shebang =
                extension.is_some_and(|extension| listed(OTHER_LANGUAGES, &extension));
            self.indirectly(&path, arguments, |walker| {
                let mut shell = shell.to_owned();
                let is_shell_script = |first_line: &str| {
                    if !shell.is_empty() {
                        return true;
                    }
                    let options = first_line
                        .split_whitespace()
                        .filter(|word| word.starts_with('-') && first_line.starts_with("#!"));
                    shell =
                        options.fold(interpreter(first_line), |line, option| line + " " + option);
                    listed(SHELLS, &interpreter(first_line))
                        && (first_line.starts_with("#!") || !needs_shebang)
                };
                let Some(code) = walker.disk_text(&path, is_shell_script)? else {
                    return Ok(Value::unknown());
                };
                let (program, options) = shell.split_once(' ').unwrap_or((&shell, ""));
                walker.in_new_shell(&path, arguments, |walker| {
                    walker.state.exits_on_error = options.contains('e');
                    walker.set("BASH_SOURCE", &[path.as_str().into()], false)?;
                    let script = ScriptFile {
                        path: &path,
                        code: &code,
                        must_parse: !listed(OTHER_SYNTAX, program),
                    };
                    walker.run_script_file(&script, input)
                })
            })?;
        }
        Ok(())
    }

    fn powershell_file(&mut self, path: &str) -> Printed {
        let Some(code) = self.disk_text(path, |_| true)? else { return Ok(Value::unknown()) };
        self.set_location(&self.display_name(path));
        self.subshell(|walker| {
            let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
            walker.set("psscriptroot", &[folder.into()], false)?;
            walker.run_powershell(&code)
        })
    }

    /// Where on disk a script may be that is to be read.
    fn script_paths(&self, file: &Value, input: Option<&Value>) -> Vec<String> {
        let mut paths =
            if self.is_replaced(file, input) { Vec::new() } else { self.matching_paths(file) };
        paths.retain(|path| !self.is_installed(path));
        paths
    }

    pub(crate) fn source_file(&mut self, call: &Invocation<'_>) -> Printed {
        let operands = call.arguments.strip_prefix(&["--".into()]).unwrap_or(call.arguments);
        let Some((file, arguments)) = operands.split_first() else { return Ok(Value::default()) };
        self.access(Effect::Use, file, false, Some(call.index))?;
        let (altered, mut is_followed) = (self.state.altered, false);
        for path in self.script_paths(file, call.input) {
            self.indirectly(&path, arguments, |walker| {
                let Some(code) = walker.disk_text(&path, |_| true)? else {
                    return Ok(Value::unknown());
                };
                is_followed = true;
                walker.source_text(&path, &code, arguments)
            })?;
        }
        self.state.altered = altered;
        self.exited &= self.in_script();
        if let Some(code) = self.known_content(file, call.input) {
            return self.nested(|walker| walker.run_code(&code, None));
        }
        // A file that was not read may set any variable. In the line, the values that a file sets
        // are dropped too, since they may be secrets, and the line's commands are shown.
        if !(is_followed && self.in_script()) {
            self.state.forget(|_| true);
        }
        Ok(Value::unknown())
    }

    fn source_text(&mut self, path: &str, code: &Value, arguments: &[Value]) -> Printed {
        let hidden = ["BASH_SOURCE", "@"].map(|name| (name, self.state.variable(name).cloned()));
        self.set("BASH_SOURCE", &[path.into()], false)?;
        if !arguments.is_empty() {
            self.set("@", arguments, false)?;
        }
        let script = ScriptFile { path, code, must_parse: !path.ends_with("zsh") };
        let printed = self.nested(|walker| walker.run_script_file(&script, None));
        for (name, variable) in hidden.into_iter().take(if arguments.is_empty() { 1 } else { 2 }) {
            self.state.restore(name, variable);
        }
        printed
    }

    /// Follows code that is the unchanged text of files, as in `sh < FILE`. Returns whether it is.
    pub(crate) fn run_files_as_code(
        &mut self,
        code: &Value,
        input: Option<&Value>,
    ) -> Result<bool, Limit> {
        let Some(paths) = code.files.as_deref().filter(|_| !code.is_transformed) else {
            return Ok(false);
        };
        let text = code.text().trim();
        if text.len() != paths.len()
            || text.contains(|c| c != UNKNOWN)
            || !paths.iter().all(|path| self.has_file(path))
        {
            return Ok(false);
        }
        self.concern(ConcernKind::CodeFromFile);
        for path in paths {
            self.indirectly(path, &[], |walker| match walker.disk_text(path, |_| true)? {
                Some(code) => walker.subshell(|walker| {
                    walker
                        .run_script_file(&ScriptFile { path, code: &code, must_parse: true }, input)
                }),
                None => Ok(Value::unknown()),
            })?;
        }
        self.state.forget(|_| true);
        Ok(true)
    }
}

/// The program that runs a script with this first line. Without a `#!`, a shell does.
pub(super) fn interpreter(first_line: &str) -> String {
    let mut names =
        first_line.strip_prefix("#!").unwrap_or("sh").split_whitespace().map(program_name);
    names.find(|name| name != "env" && !name.starts_with('-')).unwrap_or_else(|| "sh".to_owned())
}
