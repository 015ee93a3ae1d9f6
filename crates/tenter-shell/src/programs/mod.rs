//! What well-known programs do with their arguments.

mod archives;
mod containers;
mod databases;
mod files;
mod find;
mod find_expression;
mod frameworks;
mod git;
mod git_config;
mod inline;
mod network;
mod output;
mod patches;
mod powershell;
mod read_only;
mod script_files;
mod sed;
mod shells;
mod synonyms;
mod tasks;
mod wrappers;

pub use git::git_options;
pub use git_config::git_config_entries;

use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Command, ConcernKind, Effect, Limit, Role, UNKNOWN, Value, program_name};

/// A command that is being followed.
pub(crate) struct Invocation<'a> {
    pub(crate) program: &'a str,
    pub(crate) arguments: &'a [Value],
    pub(crate) input: Option<&'a Value>,
    /// Its place among the commands found.
    pub(crate) index: usize,
}

/// What a command prints, or `None` from a family of programs that it does not belong to.
type Followed = Result<Option<Value>, Limit>;

impl Walker<'_> {
    /// Notes a command, and follows it as far as its program is known.
    pub(crate) fn run(
        &mut self,
        words: &[Value],
        input: Option<&Value>,
        wrapper: Option<usize>,
    ) -> Printed {
        self.run_program(words, input, wrapper, true)
    }

    /// `may_be_script` is false for a file that an interpreter is given, which no shell reads.
    fn run_program(
        &mut self,
        words: &[Value],
        input: Option<&Value>,
        wrapper: Option<usize>,
        may_be_script: bool,
    ) -> Printed {
        let Some((name, arguments)) = words.split_first() else { return Ok(Value::default()) };
        let program = program_name(name.text());
        let index = self.note_command(&program, words, input, wrapper)?;
        let call = Invocation { program: &program, arguments, input, index };
        if name.downloaded {
            self.concern(ConcernKind::DownloadedCode);
        } else if program.contains(UNKNOWN)
            || (program.is_empty() && !name.is_known())
            || (name.glob && program != "[")
            || name.text().starts_with("BASH_FUNC_")
        {
            self.concern(ConcernKind::UnknownProgram);
        }
        if may_be_script {
            self.run_file(name, &call)?;
        }
        self.note_queries(&call)?;
        self.run_tasks(&call)?;
        self.run_framework(&call)?;
        // `env` and `sudo` take any such word for a variable, though the shell takes only names.
        if name.text().split('/').next().is_some_and(|start| start.contains('=')) {
            self.subshell(|walker| walker.run(arguments, input, Some(index)))?;
        }
        let families = [
            Self::builtin,
            Self::shell_setup,
            Self::container,
            Self::wrapper,
            Self::shell,
            Self::finder,
            Self::git,
            Self::interpreter,
            Self::transfer,
            Self::archiver,
            Self::printer,
            Self::file_tool,
        ];
        for family in families {
            if let Some(printed) = family(self, &call)? {
                return Ok(printed);
            }
        }
        self.mention(&call, arguments)?;
        Ok(Value::unknown_from(input))
    }

    fn note_command(
        &mut self,
        program: &str,
        words: &[Value],
        input: Option<&Value>,
        wrapper: Option<usize>,
    ) -> Result<usize, Limit> {
        if wrapper.is_some() {
            self.budget.command()?;
            self.budget.fields(words.len())?;
        }
        // Whoever judges the command may search its words and its input.
        let size: usize = words.iter().chain(input).map(|value| value.text().len()).sum();
        let folders: usize = self.state.folders.iter().map(String::len).sum();
        self.budget.bytes(size + folders + self.state.variable_count() * 64)?;
        self.found.commands.push(Command {
            program: program.to_owned(),
            words: words.to_vec(),
            source: self.chained_source(),
            folders: self.state.folders.to_vec(),
            input: input.cloned(),
            exported: self.state.exported(),
            role: Role::Program,
            wrapper: wrapper.or(self.script_starter()),
            altered: self.state.altered,
            remote: self.state.remote,
            via: self.via(),
            predecessor: self.predecessor.take(),
            last_switch: self.state.last_switch,
            queries: Vec::new(),
        });
        Ok(self.found.commands.len() - 1)
    }

    /// Notes each argument that could name a file, `--config=FILE` and `@FILE` included.
    fn mention(&mut self, call: &Invocation<'_>, arguments: &[Value]) -> Result<(), Limit> {
        const LOADING: &str = "--env-file --envfile --dotenv --kubeconfig --private-key --key-file --keyfile \
            --identity-file --ssh-key --key --cert --userconfig --defaults-file venv virtualenv";
        const QUERIES: &str = "--jq --query jsonpath go-template";
        const PROSE: &str = "--body --title --message --description --notes --subject --comment";
        let mut previous = call.program;
        for argument in arguments {
            let text = argument.text();
            let option = text.split_once('=').map_or(previous, |(name, _)| name);
            let effect = if listed(LOADING, option) { Effect::Use } else { Effect::Mention };
            previous = text;
            let is_query = listed(QUERIES, option) && !text.contains(['@', '/']);
            let is_prose = listed(PROSE, option)
                || (listed("gh glab", call.program) && listed("-b -t -m -d -n", option));
            if is_query || (is_prose && text.contains(' ')) {
                continue;
            }
            let path = match text.split_once('=') {
                Some((name, value)) if !name.contains('/') => value,
                _ if text.starts_with('-') => continue,
                _ => text,
            };
            if path.len() <= 4096 && !path.contains('\n') && !path.contains("://") {
                let path = argument.derive(path.trim_start_matches('@'));
                self.touch(call, effect, [&path], false)?;
            }
        }
        Ok(())
    }

    fn touch<'v>(
        &mut self,
        call: &Invocation<'_>,
        effect: Effect,
        files: impl IntoIterator<Item = &'v Value>,
        recursive: bool,
    ) -> Result<(), Limit> {
        files
            .into_iter()
            .try_for_each(|file| self.access(effect, file, recursive, Some(call.index)))
    }
}
