//! Claude Code.

use std::path::Path;

use serde_json::{Value, json};
use tenter_hooks::{Action, Host, PostToolUseReply, Shell};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::{NO_HOOK_REPLACES_FAILURES, ONLY_IN_THE_RELAY};
use crate::capability::{SECRETS_BLOCK_PROMPTS, SHORTCUTS_ARE_CONTEXT};
use crate::setup::{
    Cli, HookCommand, IGNORE_SIGTERM, Launch, OffSwitch, Setup, fail_closed_group, is_second,
};
use crate::shell_masking::{ShellRoute, StartupScript};
use crate::tools::{Actions, Args, Job, McpNaming, Tool, Toolbox, no_effects};
use crate::{
    Adapter, AgentVariable, Capability, HostSettings, IsolatedHost, SettingsError, Support,
};
use crate::{Scope, dialect};

/// Where the text is in each shape of result. The first that holds a string counts.
const TEXT_SLOTS: [&str; 6] = ["", "/stdout", "/file/content", "/0/text", "/result", "/content"];

/// The field of a result that keeps the rest of Claude Code's own, since it takes no other shape.
const SHAPE: &str = "toolResponse";

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Claude Code.
pub const HOST: Host = Host {
    name: "claude",
    describe: |tool, args| TOOLS.describe(tool, args),
    is_own_prompt: |prompt| prompt.trim_start().starts_with("<task-notification>"),
    ..Host::UNKNOWN
};

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "Claude Code",
    toolbox: &TOOLS,
    events: &[
        ("SessionStart", SESSION_START),
        ("UserPromptSubmit", PROMPT),
        ("PreToolUse", BEFORE_TOOL),
        ("PostToolUse", AFTER_TOOL),
        ("PostToolUseFailure", ERROR),
        ("StopFailure", ERROR),
        ("Stop", STOP),
        ("SessionEnd", SESSION_END),
    ],
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    agent_variable: AgentVariable::SessionId("CLAUDE_CODE_SESSION_ID"),
    read,
    write,
    warning_key: Some("systemMessage"),
    shell_route: ShellRoute::StartupScript(&StartupScript {
        env_file_variable: Some("CLAUDE_ENV_FILE"),
        ..StartupScript::PLAIN
    }),
    support,
    quirks: Quirks { command_in_line, ..Quirks::NONE },
    setup: Setup {
        home_variable: ("CLAUDE_CONFIG_DIR", ""),
        home_folder: ".claude",
        user_file: "settings.json",
        project_file: ".claude/settings.json",
        blank: "{}\n",
        allows_comments: false,
        is_served_elsewhere: is_second,
        entry,
        trust: |_| None,
        off_switches: &[
            OffSwitch::in_project(LOCAL_SETTINGS, "disableAllHooks", true),
            OffSwitch::in_project(".claude/settings.json", "disableAllHooks", true),
            OffSwitch::of_user("settings.json", "disableAllHooks", true),
        ],
    },
    cli: Some(Cli {
        package: "@anthropic-ai/claude-code",
        tested_version: "2.1.358",
        copy_settings,
        launch,
        shell_call: |command| ("Bash", json!({"command": command})),
    }),
};

const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("Bash", Job::Shell, |args| args.run(Shell::Bash, "command", None)),
        Tool("PowerShell", Job::Shell, |args| args.run(Shell::PowerShell, "command", None)),
        Tool("Monitor", Job::Shell, monitor),
        Tool("TaskOutput", Job::ShellOutput, no_effects),
        Tool("TaskStop", Job::ShellStop, no_effects),
        Tool("Read", Job::Read, |args| args.read("file_path")),
        Tool("Write", Job::Create, |args| args.write("file_path", "content")),
        Tool("Edit", Job::Edit, |args| args.edit("file_path", "old_string", "new_string")),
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
        Tool("ExitWorktree", Job::LeaveWorktree, exit_worktree),
    ],
    mcp: McpNaming { prefix: "mcp__", separator: "__" },
};

/// Unless it is told to discard them, it refuses to remove a worktree with changes or new commits.
pub(super) fn exit_worktree(args: Args) -> Actions {
    const SAME_EFFECT: &str =
        "git worktree remove --force . && git branch -D \"$(git branch --show-current)\"";
    let discards = args.optional("action")? == Some("remove")
        && args.0["discard_changes"].as_bool().unwrap_or(!args.0["discard_changes"].is_null());
    let kind = tenter_hooks::ArgumentKind::Command;
    Ok(Vec::from_iter(discards.then(|| Action::Argument { kind, text: SAME_EFFECT.to_owned() })))
}

/// Claude Code puts several kilobytes of its own before a command, and notes the folder after it.
fn command_in_line(line: &str) -> Option<&str> {
    let (line, _) = line.rsplit_once(" && pwd -P >| ")?;
    Some(line.split_once(" && eval ")?.1)
}

/// It watches a command, or else a WebSocket.
fn monitor(args: Args) -> Actions {
    match args.optional("command")? {
        Some(_) => args.run(Shell::Bash, "command", None),
        None => Args(&args.0["ws"]).fetch("url"),
    }
}

fn multi_edit(args: Args) -> Actions {
    let edits = || args.0["edits"].as_array().into_iter().flatten();
    let [text, replaced] = ["new_string", "old_string"]
        .map(|key| edits().filter_map(|edit| edit[key].as_str()).collect::<Vec<_>>().join("\n"));
    Ok(vec![Action::Write { path: args.text("file_path")?.into(), text, replaced }])
}

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Shortcuts => SHORTCUTS_ARE_CONTEXT,
        Capability::MaskPrompts => SECRETS_BLOCK_PROMPTS,
        Capability::MaskResults => Support::Partial("a file mentioned with `@` passes"),
        Capability::MaskFailures => NO_HOOK_REPLACES_FAILURES,
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        Capability::FailClosed => Support::Partial("a result passes if the hook is killed"),
        _ => Support::Full,
    }
}

fn read(_: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    if let Some(mut shape) = payload.remove("tool_response") {
        let mut result = dialect::tool_result(text_slot(&mut shape).map(std::mem::take));
        result[SHAPE] = shape;
        payload.insert("toolResult".to_owned(), result);
    }
}

fn text_slot(shape: &mut Value) -> Option<&mut String> {
    // The result of a write repeats the file's content, which the model does not read.
    let is_a_write = shape.get("structuredPatch").is_some();
    let holds_text = |slot: &&str| !is_a_write && shape.pointer(slot).is_some_and(Value::is_string);
    match shape.pointer_mut(TEXT_SLOTS.into_iter().find(holds_text)?)? {
        Value::String(text) => Some(text),
        _ => None,
    }
}

fn write(event: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => dialect::session_start(event, reply),
        Reply::Prompt(reply) => {
            let mut answer = dialect::prompt(event, reply);
            if answer.get("decision").is_some() {
                answer["hookSpecificOutput"] =
                    json!({"hookEventName": event, "suppressOriginalPrompt": true});
            }
            answer
        }
        Reply::BeforeTool(reply) => dialect::before_tool(event, reply),
        Reply::AfterTool(reply) => after_tool(event, reply),
        Reply::ToolFailure(reply) => dialect::context(event, reply.additional_context),
        Reply::Stop(reply) => dialect::stop(reply),
    }
}

fn after_tool(event: &str, reply: PostToolUseReply) -> Value {
    let Some(mut result) = reply.modified_result else {
        return dialect::context(event, reply.additional_context);
    };
    let text = result.text_result_for_llm.unwrap_or_default();
    // Claude Code sends the original in place of a result of another shape, unless the turn ends.
    let Some(mut shape) = result.extra.remove(SHAPE) else {
        return json!({"continue": false, "stopReason": text});
    };
    if let Some(slot) = text_slot(&mut shape) {
        *slot = text;
    }
    let context = reply.additional_context.into();
    dialect::specific(event, [("updatedToolOutput", shape), ("additionalContext", context)])
}

/// Claude Code does not wait for `StopFailure`. As it exits it sends that hook SIGTERM, and SIGKILL
/// 1.5 s later.
fn entry(hook: HookCommand<'_>) -> Value {
    let event = hook.event;
    let prefix = if cfg!(unix) && event.name == "StopFailure" { IGNORE_SIGTERM } else { "" };
    // The editors that run these hooks read no `onFailure`, and stop a call only at exit status 2.
    let suffix = if cfg!(unix) && event.role == BEFORE_TOOL { " || exit 2" } else { "" };
    fail_closed_group(&format!("{prefix}{}{suffix}", hook.line()), event, event.timeout())
}

/// With `-p` Claude Code runs a project's hooks unasked, so it gets a project with only tenter's.
fn copy_settings(user: &HostSettings, isolated: &mut IsolatedHost) -> Result<(), SettingsError> {
    isolated.use_empty_project()?;
    let (keys, copy, shared) =
        (["disableAllHooks"], &isolated.settings, ADAPTER.setup.project_file);
    user.copy_hooks(&user.file(Scope::User), &copy.file(Scope::User), &keys)?;
    if let Some(root) = user.set_up_root() {
        user.copy_hooks(&root.join(shared), &copy.file(Scope::Project), &[])?;
    }
    // Claude Code reads a project's settings only in the folder where it starts.
    [shared, LOCAL_SETTINGS].into_iter().try_for_each(|file| {
        user.copy_hooks(&user.folder.join(file), &copy.folder.join(file), &keys)
    })
}

fn launch(home: &Path, origin: &str, prompt: &str) -> Launch {
    let tools = "Bash,Read,Write,Edit,Grep,Glob";
    Launch::new(&["-p", prompt, "--allowedTools", tools])
        .env("ANTHROPIC_BASE_URL", origin)
        .env("ANTHROPIC_API_KEY", "made-up")
        .env("CLAUDE_CODE_TMPDIR", home.join("tmp"))
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .env("DISABLE_AUTOUPDATER", "1")
        .env("DISABLE_TELEMETRY", "1")
        .env("DISABLE_ERROR_REPORTING", "1")
}
