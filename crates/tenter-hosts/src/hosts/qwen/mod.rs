//! Qwen Code. It has Claude Code's events and Gemini CLI's results, and honours fewer replies.

mod failures;

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tenter_hooks::{Decision, Host, PostToolUseReply, PreToolUseReply};

use super::claude::exit_worktree;
use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::{CONTEXT_FOLLOWS_THE_CALL, ONLY_IN_THE_RELAY};
use crate::capability::{SECRETS_BLOCK_PROMPTS, SHORTCUTS_ARE_CONTEXT};
use crate::setup::{Cli, HookCommand, Launch, OffSwitch, Setup, is_second, with_time_limit};
use crate::shell_masking::ShellRoute;
use crate::tools::{Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};
use crate::{Adapter, AgentVariable, Capability, HostSettings, IsolatedHost, Scope, SettingsError};
use crate::{Support, dialect};

/// Qwen Code cuts a reply at 1 MiB, and then goes on as if there had been none.
const MAX_TEXT_BYTES: usize = 1_000_000;

/// Qwen Code waits no longer for `PostToolBatch`, whatever the settings say.
const BATCH_TIMEOUT: Duration = Duration::from_secs(15);

/// How long before the host's timeout the shell gives up on tenter.
const TIME_TO_REFUSE: Duration = Duration::from_secs(3);

const NO_ERROR: &str =
    "(The tool did not fail. Qwen Code reports as an error any result that a hook has changed.)";

/// Qwen Code.
pub const HOST: Host =
    Host { name: "qwen", describe: |tool, args| TOOLS.describe(tool, args), ..Host::UNKNOWN };

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "Qwen Code",
    cli: Some(Cli {
        package: "@qwen-code/qwen-code",
        tested_version: "0.24.4",
        copy_settings,
        launch,
        shell_call: |command| ("run_shell_command", json!({"command": command})),
    }),
    toolbox: &TOOLS,
    events: &[
        ("SessionStart", SESSION_START),
        ("UserPromptSubmit", PROMPT),
        ("PreToolUse", BEFORE_TOOL),
        ("PostToolUse", AFTER_TOOL),
        ("PostToolBatch", Role::Masking),
        ("PostToolUseFailure", ERROR),
        ("StopFailure", ERROR),
        ("Stop", STOP),
        ("SessionEnd", SESSION_END),
    ],
    project_variable: Some("QWEN_PROJECT_DIR"),
    agent_variable: AgentVariable::SessionId("QWEN_CODE_SESSION_ID"),
    read,
    write,
    warning_key: Some("systemMessage"),
    // Qwen Code takes neither `BASH_ENV` from its settings nor new arguments from a hook. It sends
    // the model the output of these calls in notices, which pass no hook.
    shell_route: ShellRoute::Pipe(|call| {
        let is_set = |flag: &Value| flag == true || flag == "true";
        call.tool_name == "monitor"
            || call.tool_name == "run_shell_command" && is_set(&call.tool_args["is_background"])
    }),
    support,
    quirks: Quirks {
        is_ignored,
        must_block: failures::reason_to_block,
        mask_texts: failures::mask,
        ..Quirks::NONE
    },
    setup: Setup {
        home_variable: ("QWEN_HOME", ""),
        home_folder: ".qwen",
        user_file: "settings.json",
        project_file: ".qwen/settings.json",
        blank: "{}\n",
        allows_comments: true,
        is_served_elsewhere: is_second,
        entry,
        trust: |_| None,
        off_switches: &[
            OffSwitch::in_project(".qwen/settings.json", "disableAllHooks", true),
            OffSwitch::of_user("settings.json", "disableAllHooks", true),
        ],
    },
};

/// A hook sees the tool that `tool_call` names, and `exec` as well as each tool that it calls.
const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("run_shell_command", Job::Shell, |args| {
            args.run(NATIVE_SHELL, "command", Some("directory"))
        }),
        Tool("monitor", Job::Shell, |args| args.run(NATIVE_SHELL, "command", Some("directory"))),
        Tool("task_stop", Job::ShellStop, no_effects),
        Tool("read_file", Job::Read, |args| args.read("file_path")),
        Tool("zoom_image", Job::Read, |args| args.read("file_path")),
        Tool("write_file", Job::Create, |args| args.write("file_path", "content")),
        Tool("edit", Job::Edit, |args| args.edit("file_path", "old_string", "new_string")),
        Tool("notebook_edit", Job::Edit, |args| args.write("notebook_path", "new_source")),
        Tool("grep_search", Job::Search, |args| args.search(&["path"], "glob")),
        Tool("glob", Job::List, |args| args.list(&["path"], "pattern")),
        Tool("list_directory", Job::List, |args| args.list(&["path"], "pattern")),
        Tool("web_fetch", Job::Fetch, |args| args.fetch("url")),
        Tool("web_search", Job::WebSearch, no_effects),
        Tool("agent", Job::Subagent, no_effects),
        Tool("skill", Job::Skill, no_effects),
        Tool("ask_user_question", Job::AskUser, no_effects),
        Tool("todo_write", Job::Todo, no_effects),
        Tool("exit_worktree", Job::LeaveWorktree, exit_worktree),
    ],
    mcp: McpNaming { prefix: "mcp__", separator: "__" },
};

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Allow => Support::Missing("Qwen Code's own approval applies"),
        Capability::Subagents => {
            Support::Partial("the type is read from the agent's id, so end its name with `*`")
        }
        Capability::Rewrite => Support::Instead("the call is denied, with the command to use"),
        Capability::CallContext => CONTEXT_FOLLOWS_THE_CALL,
        Capability::Shortcuts => SHORTCUTS_ARE_CONTEXT,
        Capability::MaskPrompts => SECRETS_BLOCK_PROMPTS,
        Capability::MaskShellOutput => Support::Instead(
            "each result is masked, and a background command must be piped through `tenter mask`",
        ),
        Capability::MaskFailures => Support::Partial(
            "of parallel calls only the last can be masked, except with `-p`. A secret in another \
             that failed ends the session, and in a subagent it passes. In an editor (ACP) every \
             failure passes",
        ),
        Capability::ModelErrors => Support::Partial("with `-p` there is no event"),
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        _ => Support::Full,
    }
}

fn read(_: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    // A subagent's id is its type, a dash, and the id of the call that started it.
    if let Some(id) = payload.get("agentId").and_then(Value::as_str) {
        let kind = id.rsplit_once('-').map_or(id, |(kind, _)| kind).to_owned();
        payload.entry("agentType").or_insert(kind.into());
    }
    if let Some(mut response) = payload.remove("tool_response") {
        let content = response.get_mut("llmContent").map(Value::take);
        let result = dialect::tool_result(Some(dialect::text_of(content.unwrap_or(response))));
        payload.insert("toolResult".to_owned(), result);
    }
}

/// Each batch of results is followed by an empty prompt, which matters only if it must be blocked.
fn is_ignored(role: Role, payload: &Payload) -> bool {
    let text = |key| payload.get(key).and_then(Value::as_str);
    role == PROMPT
        && text("prompt") == Some("")
        && text("sessionId").and_then(failures::reason_to_block).is_none()
}

fn write(event: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => dialect::session_start(event, reply),
        Reply::Prompt(reply) => dialect::prompt(event, reply),
        Reply::BeforeTool(reply) => before_tool(event, reply),
        Reply::AfterTool(reply) => after_tool(event, reply),
        Reply::ToolFailure(reply) => dialect::context(event, reply.additional_context),
        Reply::Stop(reply) => dialect::stop(reply),
    }
}

fn before_tool(event: &str, reply: PreToolUseReply) -> Value {
    let decision = reply.permission_decision.filter(|decision| *decision > Decision::Allow);
    let Some(decision) = decision else { return json!({}) };
    let reason = reply.permission_decision_reason.unwrap_or_else(|| "Stopped by tenter.".into());
    // A later hook's `allow` replaces the decision, and nothing undoes a stop.
    let mut answer = stop(&reason);
    answer["hookSpecificOutput"] = json!({
        "hookEventName": event,
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    });
    answer
}

fn after_tool(event: &str, reply: PostToolUseReply) -> Value {
    let Some(result) = reply.modified_result else {
        return dialect::context(event, reply.additional_context);
    };
    let remark = result.result_type.is_some().then_some(NO_ERROR);
    let texts = [Some(result.text()), reply.additional_context.as_deref(), remark];
    stop(&texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

/// The one reply that replaces a result. The model reads `text` as an error, and the turn goes on.
fn stop(text: &str) -> Value {
    let text = Some(Value::from(text)).filter(|text| text.to_string().len() <= MAX_TEXT_BYTES);
    let too_long = "The result is withheld: it had to be changed, and is too long for that.";
    json!({"continue": false, "stopReason": text.unwrap_or(too_long.into())})
}

/// Qwen Code goes on after a hook that fails or times out, so the shell refuses in tenter's place.
fn entry(hook: HookCommand<'_>) -> Value {
    let (event, line) = (hook.event, hook.line());
    let timeout = if event.role == Role::Masking { BATCH_TIMEOUT } else { event.timeout() };
    let mut handler = json!({"type": "command", "command": line, "timeout": timeout.as_secs()});
    if cfg!(windows) {
        handler["command"] = format!("& {line}").into();
        handler["shell"] = "powershell".into();
    } else if event.is_gating() {
        let advice = if hook.is_shared() { hook.advice } else { "`tenter doctor` says why." };
        let refusal = stop(&format!("tenter did not run. {advice}"));
        handler["command"] = with_time_limit(&line, timeout - TIME_TO_REFUSE, &refusal).into();
    }
    json!({"hooks": [handler]})
}

/// Qwen Code runs a project's hooks and servers unasked, so it gets a project with only tenter's.
fn copy_settings(user: &HostSettings, isolated: &mut IsolatedHost) -> Result<(), SettingsError> {
    isolated.use_empty_project()?;
    isolated.pass_on(&["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"]);
    let (copy, file) = (&isolated.settings, ADAPTER.setup.project_file);
    let keys = ["disableAllHooks", "tools.executionSandbox"];
    user.copy_hooks(&user.file(Scope::User), &copy.file(Scope::User), &keys)?;
    if let Some(root) = user.set_up_root() {
        user.copy_hooks(&root.join(file), &copy.file(Scope::Project), &[])?;
    }
    // Qwen Code reads a project's settings only in the folder where it starts.
    user.copy_hooks(&user.folder.join(file), &copy.folder.join(file), &keys)
}

fn launch(_: &Path, origin: &str, prompt: &str) -> Launch {
    let settings = json!({
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "general": {"enableAutoUpdate": false},
        "memory": {"enableManagedAutoMemory": false},
    });
    Launch::new(&["--yolo", "-p", prompt])
        .env("OPENAI_BASE_URL", format!("{origin}/v1"))
        .env("OPENAI_API_KEY", "made-up")
        .env("OPENAI_MODEL", "scripted")
        .env("QWEN_CODE_NO_RELAUNCH", "true")
        .env("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1")
        .user_settings(settings)
}
