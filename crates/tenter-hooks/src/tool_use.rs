//! Tool calls in terms that hold on every host, so that a rule is written once.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The agent program whose hooks are being run.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    /// Its name in the log, such as `copilot`.
    pub name: &'static str,
    /// Says what one of its tools would do with these arguments.
    pub describe: fn(tool: &str, args: &Value) -> ToolUse,
    /// The whole output, if `result` is only the host's notice that it saved the output to a file.
    pub saved_output: fn(result: &str) -> Option<String>,
    /// Whether the model reads what a hook puts in the place of this tool's result.
    pub can_replace_result: fn(tool: &str) -> bool,
    /// Whether the host itself wrote this prompt, to wake the agent or keep it going.
    pub is_own_prompt: fn(prompt: &str) -> bool,
}

impl Host {
    /// A host whose tools are known by name only.
    pub const UNKNOWN: Self = Self {
        name: "unknown",
        describe: |tool, _| ToolUse::new(vec![tool.to_owned()], Vec::new()),
        saved_output: |_| None,
        can_replace_result: |_| true,
        is_own_prompt: |_| false,
    };
}

/// What a tool call does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolUse {
    /// The host's name for the tool, then the names that other hosts give the same tool.
    pub names: Vec<String>,
    /// Its effects. A tool whose effects are unknown, such as an MCP server's, has at most [`Action::Argument`]s.
    pub actions: Vec<Action>,
    /// It only shows or notes the session's own state, as a list of tasks does, and has no actions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stays_in_session: bool,
}

impl ToolUse {
    /// A call with these effects.
    pub fn new(names: Vec<String>, actions: Vec<Action>) -> Self {
        Self { names, actions, stays_in_session: false }
    }

    /// Whether the actions are all that the call does.
    pub fn has_known_effects(&self) -> bool {
        self.actions.iter().any(|action| !matches!(action, Action::Argument { .. }))
    }
}

/// One effect of a tool call. Paths are as the model wrote them, and may be relative to `cwd`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// Runs a command line.
    Run {
        /// The command line.
        command: String,
        /// The language that it is written in.
        shell: Shell,
        /// Where it runs, if not in the call's `cwd`.
        cwd: Option<PathBuf>,
    },
    /// Shows the model a file.
    Read {
        /// The file.
        path: PathBuf,
    },
    /// Searches the contents of a file, or of the files under a folder.
    Search {
        /// The file or folder.
        path: PathBuf,
        /// The pattern of file names that the search is limited to.
        glob: Option<String>,
    },
    /// Lists the names under a folder, and reads no contents.
    List {
        /// The folder.
        path: PathBuf,
    },
    /// Creates a file or changes one.
    Write {
        /// The file.
        path: PathBuf,
        /// The text that goes into it: the whole file, or the new part of an edit.
        #[serde(skip)]
        text: String,
        /// The part that an edit replaces. Lines that `text` repeats from it are not new.
        #[serde(skip)]
        replaced: String,
    },
    /// Removes a file, or moves it away.
    Delete {
        /// The file.
        path: PathBuf,
    },
    /// Fetches from the web.
    Fetch {
        /// The address.
        url: String,
    },
    /// The tool is known and its arguments cannot be understood, so its effects cannot be judged.
    Unreadable {
        /// What is wrong with them.
        cause: String,
    },
    /// The tool is not known, and one of its arguments suggests an effect. That can get the call
    /// stopped, and never gets it allowed.
    Argument {
        /// What the argument seems to be.
        kind: ArgumentKind,
        /// Its value.
        text: String,
    },
}

/// What an argument of an unknown tool seems to be, by its key and the tool's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentKind {
    /// Statements for a database.
    Sql,
    /// A shell command line.
    Command,
    /// A file that is read.
    ReadPath,
    /// A file that is created or changed.
    WritePath,
    /// A file or folder that is removed or moved away.
    DeletePath,
    /// An address that the tool connects to.
    Url,
}

/// The language of a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    /// Bash and its relatives.
    Bash,
    /// PowerShell.
    PowerShell,
}
