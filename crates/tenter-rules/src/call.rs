//! One tool call, analysed for all rules to share.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Instant;

use tenter_hooks::{Action, ArgumentKind, Shell, ToolUse};
use tenter_shell::{
    Access, Analysis, Command, Concern, ConcernKind, Effect, Limit, ShellContext, Value, join_path,
};

use crate::git::Branches;
use crate::network::Connection;
use crate::parsed_args::ParsedArgs;
use crate::path_context::UNSET_TMPDIR;
use crate::resolve::{MAX_ENTRIES, MAX_PATH_LENGTH, MAX_PATHS, Resolver, normalize, path_text};
use crate::{FileUse, PathContext};

/// What a tool call would run, read and change.
#[derive(Clone, Debug)]
pub struct AnalyzedCall<'a> {
    pub(crate) tool: &'a ToolUse,
    pub(crate) agent: Option<&'a str>,
    pub(crate) args: &'a serde_json::Value,
    pub(crate) context: &'a PathContext,
    pub(crate) cwd: String,
    pub(crate) commands: Vec<Command>,
    /// One for each command.
    pub(crate) parsed_args: Vec<ParsedArgs>,
    pub(crate) files: Vec<FileUse>,
    /// How many of the files are folders whose contents are reached too.
    pub(crate) trees: usize,
    pub(crate) concerns: Vec<Concern>,
    /// See [`Analysis::alters_shell`].
    pub(crate) alters_shell: bool,
    /// What the command lines put into each file, by [`FileUse::written`].
    pub(crate) written: HashMap<String, Vec<Value>>,
    /// Found when a rule first asks for them, as are the next two.
    pub(crate) connections: OnceCell<Vec<Connection>>,
    pub(crate) branches: OnceCell<Branches>,
    pub(crate) reading_commands: OnceCell<Option<Vec<bool>>>,
    /// Stands for the branch that is checked out.
    pub(crate) assumed_branch: Option<String>,
    /// Remembers what the disk has said, for the rules to share.
    resolver: RefCell<Resolver>,
    pub(crate) first_asked_git: OnceCell<Instant>,
}

/// Why a call cannot be judged at all. It must be denied, whatever the rules say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The tool's arguments make no sense.
    #[error("the tool's arguments cannot be read: {0}")]
    Unreadable(String),
    /// The command line is past a limit.
    #[error("{0}; split it up")]
    Limit(#[from] Limit),
    /// See [`MAX_PATHS`] and [`MAX_PATH_BYTES`](crate::MAX_PATH_BYTES).
    #[error(
        "the call names more than {MAX_PATHS} files, or very long ones; name fewer, or their folder"
    )]
    TooManyPaths,
    /// See [`MAX_ENTRIES`].
    #[error("the call's patterns search more than {MAX_ENTRIES} files; narrow them")]
    TooManyEntries,
}

impl<'a> AnalyzedCall<'a> {
    /// Analyses a call that is made in `cwd`, which need not exist. `agent` is the type of the
    /// subagent that makes it, and `None` for the main agent.
    pub fn analyze(
        tool: &'a ToolUse,
        agent: Option<&'a str>,
        cwd: &Path,
        context: &'a PathContext,
    ) -> Result<Self, Refusal> {
        let (commands, parsed_args, files, concerns, resolver, first_asked_git) =
            Default::default();
        let mut call = Self {
            tool,
            agent,
            args: &serde_json::Value::Null,
            context,
            cwd: join_path(&context.project, &path_text(cwd)),
            commands,
            parsed_args,
            files,
            trees: 0,
            concerns,
            alters_shell: false,
            written: HashMap::new(),
            connections: OnceCell::new(),
            branches: OnceCell::new(),
            reading_commands: OnceCell::new(),
            assumed_branch: None,
            resolver,
            first_asked_git,
        };
        let cwd = call.cwd.clone();
        let mut resolver = Resolver::default();
        for (index, action) in tool.actions.iter().enumerate() {
            let earlier = call.files.len();
            call.add_action(action, &cwd, &mut resolver)?;
            call.files[earlier..].iter_mut().for_each(|file| file.action = index);
        }
        call.parsed_args = call.commands.iter().map(ParsedArgs::of).collect();
        call.trees = call.files.iter().filter(|file| file.tree().is_some()).count();
        call.resolver = resolver.into();
        Ok(call)
    }

    /// Adds the tool's arguments as the host sent them, for `args` conditions.
    pub fn with_args(self, args: &'a serde_json::Value) -> Self {
        Self { args, ..self }
    }

    /// Takes `branch` for the one that is checked out, whatever the disk says.
    pub fn on_branch(self, branch: &str) -> Self {
        Self { assumed_branch: Some(branch.to_owned()), ..self }
    }

    /// The commands that it may run, a wrapper before what it wraps.
    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// The commands that can be shown. Those of scripts are left out if the call uses a file with
    /// credentials, since the lines of any file can be taken for commands.
    pub fn commands_to_show(&self) -> impl Iterator<Item = &Command> {
        let hides_scripts = crate::guard::uses_credentials(self);
        self.commands.iter().filter(move |command| !(hides_scripts && command.via.is_some()))
    }

    /// The files whose content it may read.
    pub fn reads(&self) -> impl Iterator<Item = &FileUse> {
        self.files.iter().filter(|file| !file.remote && file.effect.reads())
    }

    /// The files that it may create, change, move or remove.
    pub fn writes(&self) -> impl Iterator<Item = &FileUse> {
        self.files.iter().filter(|file| !file.remote && file.effect.changes())
    }

    /// Whether a part of the command line could not be followed, or is alarming in itself.
    pub fn has_concerns(&self) -> bool {
        !self.concerns.is_empty()
    }

    /// A path with its links resolved.
    pub(crate) fn real(&self, path: &str) -> String {
        self.resolver.borrow_mut().real(path, true)
    }

    pub(crate) fn tool_name(&self) -> &str {
        self.tool.names.first().map_or("", String::as_str)
    }

    fn add_action(
        &mut self,
        action: &Action,
        cwd: &str,
        resolver: &mut Resolver,
    ) -> Result<(), Refusal> {
        let (effect, path, recursive) = match action {
            Action::Run { command, shell, cwd: folder } => {
                let folder = folder
                    .as_deref()
                    .map_or_else(|| cwd.to_owned(), |folder| self.locate(folder, cwd));
                return self.add_analysis(self.follow(command, *shell, &folder)?, resolver);
            }
            Action::Argument { kind, text } => match kind {
                ArgumentKind::Sql | ArgumentKind::Url => return Ok(()),
                ArgumentKind::Command => {
                    let mut analysis = self.follow(text, Shell::Bash, cwd)?;
                    // It may be a command for something other than a shell.
                    analysis.concerns.retain(|concern| {
                        !matches!(
                            concern.kind,
                            ConcernKind::Unparsable | ConcernKind::UnknownProgram
                        )
                    });
                    return self.add_analysis(analysis, resolver);
                }
                _ if !could_be_local(text) => return Ok(()),
                ArgumentKind::ReadPath => (Effect::Read, Path::new(text), false),
                ArgumentKind::WritePath => (Effect::Write, Path::new(text), false),
                ArgumentKind::DeletePath => (
                    Effect::Delete,
                    Path::new(text),
                    Path::new(&self.locate(text.as_ref(), cwd)).is_dir(),
                ),
            },
            Action::Unreadable { cause } => return Err(Refusal::Unreadable(cause.clone())),
            Action::Fetch { .. } => return Ok(()),
            Action::Read { path } => (Effect::Read, path.as_path(), false),
            Action::Search { path, .. } => (Effect::Read, path.as_path(), true),
            Action::List { path } => (Effect::List, path.as_path(), true),
            Action::Write { path, .. } => (Effect::Write, path.as_path(), false),
            Action::Delete { path } => (Effect::Delete, path.as_path(), false),
        };
        let path = self.locate(path, cwd);
        if path.len() > MAX_PATH_LENGTH {
            return Err(Refusal::Unreadable(format!(
                "a path is longer than {MAX_PATH_LENGTH} bytes"
            )));
        }
        // Some tools that read take a pattern for a path.
        let glob = effect == Effect::Read && path.contains('*');
        let access = Access {
            effect,
            path,
            glob,
            recursive,
            command: None,
            source: String::new(),
            remote: false,
            indirect: false,
        };
        self.add_access(access, resolver)?;
        if let (Action::Search { glob: Some(glob), .. }, Some(search)) =
            (action, self.files.last_mut())
        {
            search.filter =
                Some(glob.clone()).filter(|glob| !glob.starts_with('!') && glob.len() < 256);
        }
        Ok(())
    }

    fn follow(&self, line: &str, shell: Shell, folder: &str) -> Result<Analysis, Limit> {
        let variable = |name: &str| self.context.variable(name).map(str::to_owned);
        let context = ShellContext { folder, project: &self.context.project, variable: &variable };
        match shell {
            Shell::Bash => tenter_shell::bash(line, &context),
            Shell::PowerShell => tenter_shell::powershell(line, &context),
        }
    }

    /// A file tool's path, made absolute.
    fn locate(&self, path: &Path, cwd: &str) -> String {
        let path = path_text(path);
        match (path.strip_prefix('~'), &self.context.home) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
                format!("{home}{rest}")
            }
            _ => join_path(cwd, &path),
        }
    }

    fn add_analysis(&mut self, analysis: Analysis, resolver: &mut Resolver) -> Result<(), Refusal> {
        let offset = self.commands.len();
        for mut command in analysis.commands {
            command.wrapper = command.wrapper.map(|index| index + offset);
            command.last_switch = command.last_switch.map(|index| index + offset);
            self.commands.push(command);
        }
        for written in analysis.written {
            self.written.entry(normalize(&written.path)).or_default().push(written.text);
        }
        self.alters_shell |= analysis.alters_shell;
        self.concerns.extend(analysis.concerns);
        let mut seen = HashSet::new();
        // Scripts come last, since passing a limit in one does not refuse the call.
        let (indirect, written): (Vec<_>, Vec<_>) =
            analysis.accesses.into_iter().partition(|access| access.indirect);
        for mut access in written.into_iter().chain(indirect) {
            access.command = access.command.map(|index| index + offset);
            // A path this long names no file, and programs are given long texts too.
            let is_text =
                access.path.len() > 2 * MAX_PATH_LENGTH && access.effect == Effect::Mention;
            if !is_text
                && seen.insert((
                    access.effect,
                    access.recursive,
                    access.command,
                    access.path.clone(),
                ))
            {
                let script = access.indirect.then(|| access.source.clone());
                match (self.add_access(access, resolver), script) {
                    (Err(limit), Some(source)) => {
                        self.concerns.push(Concern {
                            kind: ConcernKind::UnreadScript,
                            source: format!("{source} ({limit})"),
                        });
                        break;
                    }
                    (added, _) => added?,
                }
            }
        }
        Ok(())
    }

    /// Adds a use and, for a pattern, a use of each file that it matches now.
    fn add_access(&mut self, access: Access, resolver: &mut Resolver) -> Result<(), Refusal> {
        if let Some(bare) = access.path.strip_prefix(UNSET_TMPDIR)
            && !bare.starts_with(UNSET_TMPDIR)
            && (bare.starts_with("/*") || Path::new(bare).exists())
        {
            self.add_access(Access { path: bare.to_owned(), ..access.clone() }, resolver)?;
        }
        let expands = access.glob && !access.remote && access.effect != Effect::List;
        let matched = if expands { resolver.expand(&access.path)? } else { Vec::new() };
        resolver.count_paths(matched.iter().chain([&access.path]))?;
        for path in matched {
            self.files.push(FileUse::new(Access { path, glob: false, ..access.clone() }, resolver));
        }
        self.files.push(FileUse::new(access, resolver));
        Ok(())
    }
}

/// Whether an argument can be a path on this machine, and not a route such as `/v1/users`.
fn could_be_local(text: &str) -> bool {
    let top_folder: std::path::PathBuf = Path::new(text).components().take(2).collect();
    !text.starts_with('/') || top_folder.exists()
}
