//! Gemini CLI.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tenter_hooks::{Action, Decision, Host, PostToolUse};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::ONLY_IN_THE_RELAY;
use crate::capability::{CONTEXT_FOLLOWS_THE_CALL, SECRETS_BLOCK_PROMPTS, SHORTCUTS_ARE_CONTEXT};
use crate::setup::{
    Cli, HookCommand, Launch, OffSwitch, Setup, is_second, read_settings, write_file,
};
use crate::shell_masking::ShellRoute;
use crate::tools::{Actions, Args, Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};
use crate::{Adapter, AgentVariable, Capability, HostSettings, Scope, SettingsError};
use crate::{IsolatedHost, Support, dialect};

/// Gemini CLI.
pub const HOST: Host =
    Host { name: "gemini", describe: |tool, args| TOOLS.describe(tool, args), ..Host::UNKNOWN };

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "Gemini CLI",
    toolbox: &TOOLS,
    events: &[
        ("SessionStart", SESSION_START),
        ("BeforeAgent", PROMPT),
        ("BeforeTool", BEFORE_TOOL),
        ("AfterTool", AFTER_TOOL),
        ("AfterAgent", STOP),
        ("SessionEnd", SESSION_END),
    ],
    project_variable: Some("GEMINI_PROJECT_DIR"),
    agent_variable: AgentVariable::Flag("GEMINI_CLI"),
    read,
    write,
    warning_key: Some("systemMessage"),
    shell_route: ShellRoute::BackgroundLog(background_log),
    support,
    quirks: Quirks::NONE,
    setup: Setup {
        home_variable: ("GEMINI_CLI_HOME", ".gemini"),
        home_folder: ".gemini",
        user_file: "settings.json",
        project_file: ".gemini/settings.json",
        blank: "{}\n",
        allows_comments: true,
        is_served_elsewhere: is_second,
        entry,
        trust: |_| {
            Some(
                "In an untrusted folder Gemini CLI runs no hooks, not even the user's. Start \
                 `gemini` in the project and trust it; in CI, set GEMINI_CLI_TRUST_WORKSPACE=true",
            )
        },
        off_switches: &[
            OffSwitch::in_project(".gemini/settings.json", "hooksConfig.enabled", false),
            OffSwitch::of_user("settings.json", "hooksConfig.enabled", false),
        ],
    },
    cli: Some(Cli {
        package: "@google/gemini-cli",
        tested_version: "0.72.0",
        copy_settings,
        launch,
        shell_call: |command| ("run_shell_command", json!({"command": command})),
    }),
};

const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("run_shell_command", Job::Shell, |args| {
            args.run(NATIVE_SHELL, "command", Some("dir_path"))
        }),
        Tool("read_background_output", Job::ShellOutput, no_effects),
        Tool("read_file", Job::Read, |args| args.read("file_path")),
        Tool("read_many_files", Job::Read, |args| args.read_matching(&["include", "paths"])),
        Tool("write_file", Job::Create, |args| args.write("file_path", "content")),
        Tool("replace", Job::Edit, |args| args.edit("file_path", "old_string", "new_string")),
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

/// The result of a command that goes on in the background names its process, and so does its log.
fn background_log(host: &HostSettings, call: &PostToolUse) -> Option<(PathBuf, i32)> {
    let notices = ["Command moved to background (PID: ", "Command is running in background. PID: "];
    let text = Some(call.tool_result.text()).filter(|_| call.tool_name == "run_shell_command")?;
    let line = |notice| text.lines().take(2).find_map(|line| line.strip_prefix(notice));
    let process: i32 =
        notices.into_iter().find_map(line)?.split([')', '.']).next()?.parse().ok()?;
    let log = format!("tmp/background-processes/background-{process}.log");
    Some((host.user_folder().join(log), process))
}

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Ask => Support::Instead(
            "the call is denied, since a hook cannot tell a run with `-p`, which would hang",
        ),
        Capability::Allow => Support::Missing("Gemini CLI's own approval applies"),
        Capability::CallContext => CONTEXT_FOLLOWS_THE_CALL,
        Capability::Subagents => Support::Missing("a hook is not told which agent acts"),
        Capability::Shortcuts => SHORTCUTS_ARE_CONTEXT,
        Capability::MaskPrompts => SECRETS_BLOCK_PROMPTS,
        Capability::MaskShellOutput => Support::Instead(
            "each result is masked, and so is the log of a background command once its call has \
             returned",
        ),
        Capability::ModelErrors => Support::Missing("there is no event"),
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        Capability::FailClosed => Support::Partial("all passes if the hook times out"),
        _ => Support::Full,
    }
}

fn read(_: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    if let Some(Value::String(prompt)) = payload.get_mut("prompt") {
        *prompt = without_hook_context(prompt).to_owned();
    }
    let Some(mut response) = payload.remove("tool_response") else { return };
    let mut take = |pointer| response.pointer_mut(pointer).map(Value::take);
    let (error, content) = (take("/error/message"), take("/llmContent"));
    // After a failure the model reads the message, and not the content.
    let text = error.clone().or(content).unwrap_or(response);
    let mut result = dialect::tool_result(Some(dialect::text_of(text)));
    if let Some(error) = error {
        result["resultType"] = "failure".into();
        payload.insert("error".to_owned(), error);
    }
    payload.insert("toolResult".to_owned(), result);
}

/// What hooks added as the session started comes before the user's own words.
fn without_hook_context(prompt: &str) -> &str {
    let parts =
        prompt.strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"));
    parts.map_or(prompt, |(_, typed)| typed.trim_start())
}

fn write(event: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => dialect::session_start(event, reply),
        Reply::Prompt(reply) => dialect::prompt(event, reply),
        Reply::BeforeTool(reply) if reply.permission_decision > Some(Decision::Allow) => {
            dialect::block(reply.permission_decision_reason)
        }
        Reply::BeforeTool(reply) => {
            dialect::specific(event, [("tool_input", reply.modified_args.into())])
        }
        Reply::AfterTool(reply) => dialect::result_as_block(event, reply),
        Reply::ToolFailure(reply) => dialect::context(event, reply.additional_context),
        Reply::Stop(reply) => dialect::stop(reply),
    }
}

/// Gemini CLI has no option to fail closed, but it stops at exit status 2 with a message.
fn entry(hook: HookCommand<'_>) -> Value {
    let event = hook.event;
    let mut command = hook.line();
    if cfg!(windows) {
        command.insert_str(0, "& ");
    } else if event.is_gating() {
        command.push_str(" || { echo 'tenter did not run' >&2; exit 2; }");
    }
    let timeout = event.timeout().as_millis();
    json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
}

fn copy_settings(user: &HostSettings, isolated: &mut IsolatedHost) -> Result<(), SettingsError> {
    let keys = ["hooksConfig", "security.folderTrust"];
    user.copy_hooks(&user.file(Scope::User), &isolated.settings.file(Scope::User), &keys)?;
    let trusted = |of: &HostSettings| of.user_folder().join("trustedFolders.json");
    write_file(&trusted(&isolated.settings), &read_settings(&trusted(user))?.to_string())?;
    isolated.pass_on(&["GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"]);
    Ok(())
}

fn launch(_: &Path, origin: &str, prompt: &str) -> Launch {
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    Launch::new(&["-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", prompt])
        .env("GOOGLE_GEMINI_BASE_URL", origin)
        .env("GEMINI_API_KEY", "made-up")
        .env("GEMINI_CLI_NO_RELAUNCH", "true")
        .user_settings(settings)
}
