//! Cursor's tools. The names of their arguments differ between versions.

use tenter_hooks::Action;

use crate::tools::{Actions, Args, Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};

pub(super) const SHELL: &str = "Shell";

const FILE: &[&str] = &["file_path", "path", "target_file", "target_notebook"];
const FOLDER: &[&str] = &["file_path", "path", "target_directory"];

pub(super) const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool(SHELL, Job::Shell, |args| {
            args.run(NATIVE_SHELL, "command", used(args, &["cwd", "working_directory"]))
        }),
        Tool("Read", Job::Read, |args| each_file(args, |key| args.read(key))),
        Tool("Write", Job::Create, write),
        Tool("StrReplace", Job::Edit, write),
        Tool("Edit", Job::Edit, write),
        Tool("EditNotebook", Job::Edit, write),
        Tool("ApplyPatch", Job::Patch, |args| args.patch()),
        Tool("Delete", Job::Delete, |args| {
            each_file(args, |key| Ok(vec![Action::Delete { path: args.text(key)?.into() }]))
        }),
        Tool("Grep", Job::Search, |args| args.search(FOLDER, "glob")),
        Tool("Glob", Job::List, |args| args.list(FOLDER, "glob_pattern")),
        Tool("List", Job::List, |args| args.list(FOLDER, "glob_pattern")),
        Tool("WebFetch", Job::Fetch, |args| args.fetch("url")),
        Tool("Fetch", Job::Fetch, |args| args.fetch("url")),
        Tool("WebSearch", Job::WebSearch, no_effects),
        Tool("Task", Job::Subagent, no_effects),
    ],
    // It leaves out the server's name.
    mcp: McpNaming { prefix: "MCP:", separator: ":" },
};

/// Most edits arrive as a `Write` of the whole file.
fn write(args: Args) -> Actions {
    each_file(args, |key| match used(args, &["content", "contents"]) {
        Some(content) => args.write(key, content),
        None => args.edit(key, "old_string", "new_string"),
    })
}

fn each_file(args: Args, actions: impl Fn(&str) -> Actions) -> Actions {
    let keys: Vec<_> = FILE.iter().filter(|key| !args.0[key].is_null()).collect();
    if keys.is_empty() {
        return Err("`file_path` is missing".to_owned());
    }
    Ok(keys.into_iter().map(|key| actions(key)).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The first of these keys that holds a text. Cursor sends an empty one for a value that is not set.
fn used(args: Args, keys: &[&'static str]) -> Option<&'static str> {
    keys.iter().copied().find(|key| args.0[key].as_str().is_some_and(|text| !text.is_empty()))
}
