//! Gemini CLI.

use tenter_hooks::{Action, Host};

use crate::tools::{Actions, Args, Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};

/// Gemini CLI.
pub const HOST: Host = Host { name: "gemini", describe: |tool, args| TOOLS.describe(tool, args) };

pub(crate) const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("run_shell_command", Job::Shell, |args| {
            args.run(NATIVE_SHELL, "command", Some("dir_path"))
        }),
        Tool("read_background_output", Job::ShellOutput, no_effects),
        Tool("read_file", Job::Read, |args| args.read("file_path")),
        Tool("read_many_files", Job::Read, |args| args.read_matching(&["include", "paths"])),
        Tool("write_file", Job::Create, |args| args.write("file_path", "content")),
        Tool("replace", Job::Edit, |args| args.write("file_path", "new_string")),
        Tool("grep_search", Job::Search, |args| args.search(&["dir_path"], "include_pattern")),
        Tool("glob", Job::List, |args| args.list(&["dir_path"], "pattern")),
        Tool("list_directory", Job::List, |args| args.list(&["dir_path"], "pattern")),
        Tool("web_fetch", Job::Fetch, web_fetch),
        Tool("google_web_search", Job::WebSearch, no_effects),
        Tool("invoke_agent", Job::Subagent, no_effects),
        Tool("activate_skill", Job::Skill, no_effects),
        Tool("ask_user", Job::AskUser, no_effects),
        Tool("write_todos", Job::Todo, no_effects),
    ],
    mcp: McpNaming { prefix: "mcp_", separator: "_" },
};

/// The addresses stand among the words of a prompt.
fn web_fetch(args: Args) -> Actions {
    let words = args.all(&["url", "prompt"])?.into_iter().flat_map(str::split_whitespace);
    let urls = words.filter(|word| word.contains("://"));
    Ok(urls.map(|url| Action::Fetch { url: url.to_owned() }).collect())
}
