//! VS Code's tools.

use serde_json::{Value, json};
use tenter_hooks::{Action, ToolUse};

use super::tasks;
use crate::tools::{Actions, Args, Job, McpNaming, NATIVE_SHELL, Tool, Toolbox};
use crate::tools::{file_at, listed_patterns, no_effects};

pub(super) const TERMINAL: &str = "run_in_terminal";

pub(super) const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool(TERMINAL, Job::Shell, |args| args.run(NATIVE_SHELL, "command", None)),
        Tool("send_to_terminal", Job::Shell, |args| args.run(NATIVE_SHELL, "command", None)),
        Tool("create_and_run_task", Job::Shell, tasks::create_and_run),
        Tool("run_task", Job::Shell, tasks::run),
        Tool("get_terminal_output", Job::ShellOutput, no_effects),
        Tool("get_task_output", Job::ShellOutput, no_effects),
        Tool("kill_terminal", Job::ShellStop, no_effects),
        Tool("read_file", Job::Read, |args| args.read("filePath")),
        Tool("view_image", Job::Read, |args| args.read("filePath")),
        Tool("read_notebook_cell_output", Job::Read, |args| args.read("filePath")),
        Tool("create_file", Job::Create, |args| args.write("filePath", "content")),
        Tool("replace_string_in_file", Job::Edit, replace),
        Tool("multi_replace_string_in_file", Job::Edit, replace_several),
        Tool("insert_edit_into_file", Job::Edit, |args| args.write("filePath", "code")),
        Tool("edit_notebook_file", Job::Edit, edit_notebook),
        Tool("apply_patch", Job::Patch, |args| args.patch()),
        Tool("grep_search", Job::Search, search),
        Tool("semantic_search", Job::Search, search),
        Tool("file_search", Job::List, |args| args.list(&[], "query")),
        Tool("list_dir", Job::List, |args| args.list(&["path"], "pattern")),
        Tool("fetch_webpage", Job::Fetch, |args| fetch(args, "urls")),
        Tool("open_browser_page", Job::Fetch, |args| fetch(args, "url")),
        Tool("navigate_page", Job::Fetch, |args| fetch(args, "url")),
        Tool("runSubagent", Job::Subagent, no_effects),
        Tool("search_subagent", Job::Subagent, no_effects),
        Tool("explore_subagent", Job::Subagent, no_effects),
        Tool("execution_subagent", Job::Subagent, no_effects),
        Tool("skill", Job::Skill, no_effects),
        Tool("vscode_askQuestions", Job::AskUser, no_effects),
        Tool("manage_todo_list", Job::Todo, no_effects),
    ],
    mcp: McpNaming { prefix: "mcp_", separator: "_" },
};

/// Its tools take a `file:` address wherever they take a path.
pub(super) fn describe(tool: &str, args: &Value) -> ToolUse {
    let mut tool_use = TOOLS.describe(tool, args);
    for action in &mut tool_use.actions {
        if let Action::Read { path }
        | Action::Search { path, .. }
        | Action::List { path }
        | Action::Write { path, .. }
        | Action::Delete { path } = action
            && let Some(file) = path.to_str().and_then(file_at)
        {
            *path = file;
        }
    }
    tool_use
}

fn replace(args: Args) -> Actions {
    args.edit("filePath", "oldString", "newString")
}

fn replace_several(args: Args) -> Actions {
    let replacements = args.0["replacements"].as_array().ok_or("`replacements` is no list")?;
    let edits = replacements.iter().map(|replacement| replace(Args(replacement)));
    Ok(edits.collect::<Result<Vec<_>, _>>()?.concat())
}

/// `newCode` is a text or a list of lines.
fn edit_notebook(args: Args) -> Actions {
    let (path, text) = (args.text("filePath")?.into(), args.all(&["newCode"])?.join("\n"));
    Ok(vec![Action::Write { path, text, replaced: String::new() }])
}

fn search(args: Args) -> Actions {
    match args.optional("includePattern")? {
        None | Some("") => args.search(&[], "includePattern"),
        Some(pattern) => Args(&json!({"all": listed_patterns(pattern)})).read_matching(&["all"]),
    }
}

fn fetch(args: Args, key: &str) -> Actions {
    let action = |url: &str| match file_at(url) {
        Some(path) => Action::Read { path },
        None => Action::Fetch { url: url.to_owned() },
    };
    Ok(args.all(&[key])?.into_iter().map(action).collect())
}
