//! Codex CLI.

use tenter_hooks::Host;

use crate::tools::{Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};

/// Codex CLI.
pub const HOST: Host = Host { name: "codex", describe: |tool, args| TOOLS.describe(tool, args) };

pub(crate) const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("Bash", Job::Shell, |args| args.run(NATIVE_SHELL, "command", None)),
        // The model's name for `Bash`, and so the one that users see.
        Tool("exec_command", Job::Shell, |args| args.run(NATIVE_SHELL, "cmd", Some("workdir"))),
        Tool("apply_patch", Job::Patch, |args| args.patch()),
        Tool("view_image", Job::Read, |args| args.read("path")),
        Tool("spawn_agent", Job::Subagent, no_effects),
        Tool("request_user_input", Job::AskUser, no_effects),
        Tool("update_plan", Job::Todo, no_effects),
    ],
    mcp: McpNaming { prefix: "mcp__", separator: "__" },
};
