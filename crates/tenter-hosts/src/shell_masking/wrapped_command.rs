//! Masks a command's output where the host keeps one shell for all commands, and no script of
//! tenter's reaches it.
//!
//! The command is put in braces, with its output going to a named pipe. So it still runs in that
//! shell, where its `cd` and `export` last, and the host's approvals still see its text.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ShellRoute;
use super::script::PLACES;
use crate::Adapter;
use crate::adapter::Payload;

const POSIX_SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];

/// These print names at most. Left as they are, they keep the host's automatic approval.
const PRINT_NO_CONTENT: [&str; 7] = ["cd", "ls", "pwd", "mkdir", "touch", "which", "git status"];

const OPENING: &str = " && { ";

/// What `tenter mask-pipe` must know of one command. It lies in a private folder, beside the pipe.
#[derive(Serialize, Deserialize)]
pub struct PipedCommand {
    /// The agent's own command.
    pub command: String,
    /// The folder that chooses the policy.
    pub project: PathBuf,
    /// Where the hook found the policy and the key. The shell may lack these variables.
    pub variables: BTreeMap<String, PathBuf>,
}

impl PipedCommand {
    /// The name of the pipe in the folder.
    pub const PIPE: &str = "out";
    const FILE: &str = "command.json";

    /// Reads what the hook left in `folder`.
    pub fn read(folder: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(Self::FILE))?)?)
    }
}

impl Adapter {
    /// Whether this tool's commands can be wrapped for this user.
    pub(crate) fn wraps(&self, tool: &str) -> bool {
        self.wrapped_tool() == Some(tool)
    }

    /// The tool whose commands are wrapped, if the user's shell can run the wrapper.
    pub(crate) fn wrapped_tool(&self) -> Option<&'static str> {
        let ShellRoute::WrappedCommand(tool) = self.shell_route else { return None };
        let shell = env::var_os("SHELL").map_or_else(|| "sh".into(), PathBuf::from);
        let is_posix = POSIX_SHELLS.iter().any(|name| shell.ends_with(name));
        (cfg!(unix) && is_posix).then_some(tool)
    }
}

/// The line to run in place of `command`. `None` if that can run as it is.
pub(crate) fn wrap_command(command: &str, project: &Path) -> io::Result<Option<String>> {
    if prints_no_content(command) {
        return Ok(None);
    }
    let places = PLACES
        .iter()
        .filter_map(|&name| Some((name.to_owned(), path::absolute(env::var_os(name)?).ok()?)));
    let (project, variables) = (project.to_owned(), places.collect());
    let piped = PipedCommand { command: command.to_owned(), project, variables };
    let folder = tempfile::Builder::new().prefix("tenter-").tempdir()?.keep();
    #[cfg(unix)]
    fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    fs::write(folder.join(PipedCommand::FILE), serde_json::to_vec(&piped)?)?;

    let (program, pipe) = (word(&env::current_exe()?)?, word(&folder.join(PipedCommand::PIPE))?);
    let (folder, end) = (word(&folder)?, closing(command));
    Ok(Some(format!(
        "{program} mask-pipe open {folder}{OPENING}{command}{end} >{pipe} 2>&1; \
         {program} mask-pipe close {folder} $?"
    )))
}

/// Gives a call that has run the agent's own command back, by which it was judged and recorded.
pub(crate) fn unwrap_command(payload: &mut Payload) {
    let line = payload.get_mut("toolArgs").and_then(|args| args.get_mut("command"));
    if let Some(Value::String(line)) = line
        && let Some(command) = inner_command(line)
    {
        *line = command.to_owned();
    }
}

fn inner_command(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(OPENING).filter(|it| it.0.contains(" mask-pipe open "))?;
    let (body, _) = rest.rsplit_once("} >").filter(|it| it.1.contains(" mask-pipe close "))?;
    body.strip_suffix("; ").or(body.strip_suffix("\n\n"))
}

/// A terminal takes one line best, but a comment, a here-document or a backslash would swallow its end.
fn closing(command: &str) -> &'static str {
    let is_open_ended =
        command.trim_end().ends_with([';', '&', '\\']) || command.contains(['#', '\n']);
    if is_open_ended { "\n\n}" } else { "; }" }
}

fn prints_no_content(command: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || " -_./~,".contains(c);
    let is_listed = |part: &str| {
        let arguments = PRINT_NO_CONTENT.iter().find_map(|it| part.trim().strip_prefix(it));
        // `git status -v` prints the changes.
        let is_quiet = |text: &str| !part.contains("git ") || !text.contains('v');
        arguments.is_some_and(|it| (it.is_empty() || it.starts_with(' ')) && is_quiet(it))
    };
    // Braces around no command are a syntax error.
    command.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
        || command.split("&&").all(|part| part.chars().all(is_plain) && is_listed(part))
}

fn word(path: &Path) -> io::Result<String> {
    let text = path.to_str().ok_or_else(|| io::Error::other("a path is not UTF-8"))?;
    Ok(shlex::try_quote(text).map_err(io::Error::other)?.into_owned())
}
