//! Claude Code.

use tenter_hooks::{Action, Host, Shell};

use crate::tools::{Actions, Args, Job, McpNaming, Tool, Toolbox, no_effects};

/// Claude Code.
pub const HOST: Host = Host { name: "claude", describe: |tool, args| TOOLS.describe(tool, args) };

pub(crate) const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("Bash", Job::Shell, |args| args.run(Shell::Bash, "command", None)),
        Tool("PowerShell", Job::Shell, |args| args.run(Shell::PowerShell, "command", None)),
        Tool("Monitor", Job::Shell, monitor),
        Tool("TaskOutput", Job::ShellOutput, no_effects),
        Tool("TaskStop", Job::ShellStop, no_effects),
        Tool("Read", Job::Read, |args| args.read("file_path")),
        Tool("Write", Job::Create, |args| args.write("file_path", "content")),
        Tool("Edit", Job::Edit, |args| args.write("file_path", "new_string")),
        Tool("MultiEdit", Job::Edit, multi_edit),
        Tool("NotebookEdit", Job::Edit, |args| args.write("notebook_path", "new_source")),
        Tool("Grep", Job::Search, |args| args.search(&["path"], "glob")),
        Tool("Glob", Job::List, |args| args.list(&["path"], "pattern")),
        Tool("WebFetch", Job::Fetch, |args| args.fetch("url")),
        Tool("WebSearch", Job::WebSearch, no_effects),
        Tool("Agent", Job::Subagent, no_effects),
        Tool("Task", Job::Subagent, no_effects),
        Tool("Skill", Job::Skill, no_effects),
        Tool("AskUserQuestion", Job::AskUser, no_effects),
        Tool("TodoWrite", Job::Todo, no_effects),
    ],
    mcp: McpNaming { prefix: "mcp__", separator: "__" },
};

/// It watches a command, or else a WebSocket.
fn monitor(args: Args) -> Actions {
    match args.optional("command")? {
        Some(_) => args.run(Shell::Bash, "command", None),
        None => Args(&args.0["ws"]).fetch("url"),
    }
}

fn multi_edit(args: Args) -> Actions {
    let edits = args.0["edits"].as_array().into_iter().flatten();
    let texts: Vec<_> = edits.filter_map(|edit| edit["new_string"].as_str()).collect();
    Ok(vec![Action::Write { path: args.text("file_path")?.into(), text: texts.join("\n") }])
}
