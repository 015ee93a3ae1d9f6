//! What a host's tools do, and what the other hosts call them.

mod args;
mod mcp;
mod patch;
mod unknown;

use serde_json::Value;
use tenter_hooks::{Action, Shell, ToolUse};

use crate::ADAPTERS;
pub(crate) use args::{Actions, Args, decoded, file_at, listed_patterns};
pub(crate) use mcp::McpNaming;
pub(crate) use patch::Patch;

/// The language of a shell tool that has one name on every system.
pub(crate) const NATIVE_SHELL: Shell = if cfg!(windows) { Shell::PowerShell } else { Shell::Bash };

/// The tools of one host.
pub(crate) struct Toolbox {
    pub(crate) tools: &'static [Tool],
    pub(crate) mcp: McpNaming,
}

/// A tool's name, its job, and how to read its effects from its arguments.
pub(crate) struct Tool(pub(crate) &'static str, pub(crate) Job, pub(crate) fn(Args) -> Actions);

/// Tools that do the same job answer to each other's names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Job {
    Shell,
    ShellOutput,
    ShellList,
    ShellStop,
    Read,
    Create,
    Edit,
    /// Creates and edits, so it answers to the names of whichever it does in a call.
    Patch,
    Delete,
    Search,
    List,
    Fetch,
    WebSearch,
    Subagent,
    SubagentOutput,
    Skill,
    AskUser,
    Todo,
    /// Tells the person what the agent is doing.
    Status,
    /// Queries the database that the host keeps for the session.
    SessionDatabase,
    LeaveWorktree,
}

/// For a tool whose arguments name no command, file or address.
pub(crate) fn no_effects(_: Args) -> Actions {
    Ok(Vec::new())
}

impl Toolbox {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.0 == name)
    }

    pub(crate) fn describe(&self, name: &str, args: &Value) -> ToolUse {
        let mut names = vec![name.to_owned()];
        let Some(Tool(_, job, read)) = self.tools.iter().find(|tool| tool.0 == name) else {
            add_new(&mut names, self.mcp.synonyms(name));
            return ToolUse::new(names, unknown::suggested_actions(name, &decoded(args)));
        };
        let args = decoded(args);
        let actions = read(Args(&args)).unwrap_or_else(|cause| {
            vec![Action::Unreadable { cause: format!("in the arguments of `{name}`, {cause}") }]
        });
        let jobs = job.in_call(Args(&args));
        let tools = ADAPTERS.iter().flat_map(|adapter| adapter.toolbox.tools);
        add_new(&mut names, tools.filter(|tool| jobs.contains(&tool.1)).map(|tool| tool.0.into()));
        ToolUse { names, actions, stays_in_session: job.stays_in_session() }
    }
}

impl Job {
    /// A question to the user is left out, since a host may skip it once a hook has said `allow`.
    fn stays_in_session(self) -> bool {
        use Job::{ShellList, ShellOutput, Status, SubagentOutput, Todo};
        matches!(self, ShellOutput | ShellList | SubagentOutput | Todo | Status)
    }

    /// The jobs whose tools could have made this call.
    fn in_call(self, args: Args) -> Vec<Self> {
        match self {
            Self::Create | Self::Edit => vec![self, Self::Patch],
            Self::Patch => args.patch_text().map(Patch).into_iter().flat_map(Patch::jobs).collect(),
            _ => vec![self],
        }
    }
}

fn add_new(names: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for name in more {
        if !names.contains(&name) {
            names.push(name);
        }
    }
}
