//! Copilot's tools.

use serde_json::Value;
use tenter_hooks::Shell;

use crate::tools::{Actions, Args, Job, McpNaming, Tool, Toolbox, no_effects};

pub(super) const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("bash", Job::Shell, |args| args.run(Shell::Bash, "command", None)),
        Tool("powershell", Job::Shell, |args| args.run(Shell::PowerShell, "command", None)),
        // Before 1.0.62 the model could type into a running shell.
        Tool("write_bash", Job::Shell, |args| args.run(Shell::Bash, "input", None)),
        Tool("write_powershell", Job::Shell, |args| args.run(Shell::PowerShell, "input", None)),
        Tool("read_bash", Job::ShellOutput, no_effects),
        Tool("read_powershell", Job::ShellOutput, no_effects),
        Tool("list_bash", Job::ShellList, no_effects),
        Tool("list_powershell", Job::ShellList, no_effects),
        Tool("stop_bash", Job::ShellStop, no_effects),
        Tool("stop_powershell", Job::ShellStop, no_effects),
        Tool("view", Job::Read, |args| args.read("path")),
        Tool("create", Job::Create, |args| args.write("path", "file_text")),
        Tool("edit", Job::Edit, |args| args.edit("path", "old_str", "new_str")),
        Tool("str_replace_editor", Job::Edit, editor),
        Tool("apply_patch", Job::Patch, |args| args.patch()),
        // These three honour a `path` that they do not declare.
        Tool("grep", Job::Search, |args| args.search(&["paths", "path"], "glob")),
        Tool("rg", Job::Search, |args| args.search(&["paths", "path"], "glob")),
        Tool("glob", Job::List, |args| args.list(&["paths", "path"], "pattern")),
        Tool("web_fetch", Job::Fetch, |args| args.fetch("url")),
        Tool("web_search", Job::WebSearch, no_effects),
        Tool("task", Job::Subagent, no_effects),
        Tool("read_agent", Job::SubagentOutput, no_effects),
        Tool("skill", Job::Skill, no_effects),
        Tool("ask_user", Job::AskUser, no_effects),
        Tool("update_todo", Job::Todo, no_effects),
        Tool("report_intent", Job::Status, no_effects),
        Tool("sql", Job::SessionDatabase, no_effects),
    ],
    mcp: McpNaming { prefix: "", separator: "-" },
};

fn editor(args: Args) -> Actions {
    match args.text("command")? {
        "view" => args.read("path"),
        "create" => args.write("path", "file_text"),
        _ => args.edit("path", "old_str", "new_str"),
    }
}

/// Whether Copilot has a tool of this name, be it its own or the one that Claude Code gives it.
pub(in crate::hosts) fn has_tool(name: &str) -> bool {
    TOOLS.has(own_name(name, &Value::Null))
}

/// The tool behind a name that Copilot borrowed from Claude Code, whose arguments stay its own.
pub(super) fn own_name<'a>(borrowed: &'a str, args: &Value) -> &'a str {
    match borrowed {
        "Bash" if cfg!(windows) => "powershell",
        "Bash" => "bash",
        "Read" => "view",
        "Write" => "create",
        "Edit" if args.get("path").is_none() => "apply_patch",
        "Edit" if args.get("old_str").is_none() && args.get("command").is_some() => {
            "str_replace_editor"
        }
        "Edit" => "edit",
        "Grep" => "grep",
        "Glob" => "glob",
        "WebFetch" => "web_fetch",
        "WebSearch" => "web_search",
        "Agent" | "Task" => "task",
        "AskUserQuestion" => "ask_user",
        "TodoWrite" => "update_todo",
        own => own,
    }
}
