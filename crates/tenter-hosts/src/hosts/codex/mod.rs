//! Codex CLI.

mod shell;

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tenter_hooks::{Decision, Host, PreToolUseReply};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::ONLY_IN_THE_RELAY;
use crate::capability::{SECRETS_BLOCK_PROMPTS, SHORTCUTS_ARE_CONTEXT};
use crate::setup::{Cli, HookCommand, fail_closed_group, is_second, read_settings, write_file};
use crate::setup::{Launch, OffSwitch, Setup};
use crate::shell_masking::ShellRoute;
use crate::tools::{Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};
use crate::{Adapter, AgentVariable, Capability, HostSettings, Scope, SettingsError};
use crate::{IsolatedHost, Support, dialect};

/// Codex warns of any longer timeout for the end of a session.
const SESSION_END_TIMEOUT: Duration = Duration::from_secs(3);

/// Codex CLI.
pub const HOST: Host =
    Host { name: "codex", describe: |tool, args| TOOLS.describe(tool, args), ..Host::UNKNOWN };

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "Codex",
    toolbox: &TOOLS,
    events: &[
        ("SessionStart", SESSION_START),
        ("UserPromptSubmit", PROMPT),
        ("PreToolUse", BEFORE_TOOL),
        ("PostToolUse", AFTER_TOOL),
        ("Stop", STOP),
        ("SessionEnd", SESSION_END),
    ],
    project_variable: None,
    agent_variable: AgentVariable::SessionId("CODEX_SESSION_ID"),
    read,
    write,
    warning_key: Some("systemMessage"),
    shell_route: ShellRoute::StartupScript(&shell::STARTUP_SCRIPT),
    support,
    // The other hosts that send this key honour the replies that Codex does.
    quirks: Quirks { guessed_by: Some("tool_input"), ..Quirks::NONE },
    setup: Setup {
        home_variable: ("CODEX_HOME", ""),
        home_folder: ".codex",
        user_file: "hooks.json",
        project_file: ".codex/hooks.json",
        blank: "{}\n",
        allows_comments: false,
        is_served_elsewhere: is_second,
        entry,
        trust,
        off_switches: &[
            OffSwitch::in_project(".codex/config.toml", "features.hooks", false),
            OffSwitch::of_user("config.toml", "features.hooks", false),
        ],
    },
    cli: Some(Cli {
        package: "@openai/codex",
        tested_version: "0.177.3",
        copy_settings,
        launch,
        shell_call: |command| ("exec_command", json!({"cmd": command})),
    }),
};

const TOOLS: Toolbox = Toolbox {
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

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Deny => Support::Partial(
            "no hook sees text that is typed into a running command, or a web search",
        ),
        Capability::Ask => Support::Instead("the call is denied, since Codex would run it unasked"),
        Capability::Allow => Support::Missing("Codex's own approval applies"),
        Capability::Shortcuts => SHORTCUTS_ARE_CONTEXT,
        Capability::MaskPrompts => SECRETS_BLOCK_PROMPTS,
        Capability::MaskShellOutput => Support::Partial(
            "only bash and zsh read a startup file. In another shell only the result of a finished \
             command is masked",
        ),
        Capability::MaskFailures => Support::Partial("MCP errors and failed patches pass"),
        Capability::ShortenResults => {
            Support::Partial("in code mode a result that a hook replaces ends the script")
        }
        Capability::ToolErrors | Capability::ModelErrors => Support::Missing("there is no event"),
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        _ => Support::Full,
    }
}

fn read(_: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    dialect::take_response(payload, "tool_response");
}

/// One field that Codex does not know voids a whole reply, even a denial.
fn write(event: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => dialect::session_start(event, reply),
        Reply::Prompt(reply) => dialect::prompt(event, reply),
        Reply::BeforeTool(reply) => before_tool(event, reply),
        Reply::AfterTool(reply) => dialect::result_as_block(event, reply),
        Reply::ToolFailure(reply) => dialect::context(event, reply.additional_context),
        Reply::Stop(reply) => dialect::stop(reply),
    }
}

fn before_tool(event: &str, reply: PreToolUseReply) -> Value {
    if reply.permission_decision > Some(Decision::Allow) {
        return dialect::block(reply.permission_decision_reason);
    }
    // Here `allow` grants nothing. It must come with new arguments, and is an error without them.
    let allow = reply.modified_args.as_ref().map(|_| "allow");
    dialect::specific(
        event,
        [
            ("permissionDecision", allow.into()),
            ("updatedInput", reply.modified_args.into()),
            ("additionalContext", reply.additional_context.into()),
        ],
    )
}

fn entry(hook: HookCommand<'_>) -> Value {
    let event = hook.event;
    let timeout = if event.role == SESSION_END { SESSION_END_TIMEOUT } else { event.timeout() };
    fail_closed_group(&hook.line_for_any_shell(), event, timeout)
}

fn trust(scope: Scope) -> Option<&'static str> {
    Some(match scope {
        Scope::User => {
            "Codex skips an untrusted hook without a word. Start `codex` and trust tenter's hooks \
             under /hooks"
        }
        Scope::Project => {
            "Codex skips an untrusted hook, and those of an untrusted folder, without a word. Start \
             `codex` here, trust the project, and trust tenter's hooks under /hooks"
        }
    })
}

/// Trust in a hook is kept under its file's path and its place there, so the file is copied whole.
fn copy_settings(user: &HostSettings, isolated: &mut IsolatedHost) -> Result<(), SettingsError> {
    let (real, copy) = (user.file(Scope::User), isolated.settings.file(Scope::User));
    write_file(&copy, &read_settings(&real)?.to_string())?;
    let config = read_settings(&user.user_folder().join("config.toml"))?;
    let (real, copy) = (real.to_string_lossy(), copy.to_string_lossy());
    let states = config["hooks"]["state"].as_object().into_iter().flatten();
    let states: Payload =
        states.map(|(hook, state)| (hook.replacen(&*real, &copy, 1), state.clone())).collect();
    let kept = json!({
        "hooks": {"state": states},
        "projects": config["projects"].as_object().unwrap_or(&Payload::new()),
        "features": {"hooks": config["features"]["hooks"] != false},
    });
    let file = isolated.settings.user_folder().join("config.toml");
    write_file(&file, &toml::to_string(&kept).map_err(|error| SettingsError::new(&file, error))?)
}

fn launch(_: &Path, origin: &str, prompt: &str) -> Launch {
    let provider = format!(
        "model_providers.scripted={{name='scripted', base_url='{origin}/v1', \
         wire_api='responses', request_max_retries=0, stream_max_retries=0}}"
    );
    let settings = [
        &provider,
        "model_provider='scripted'",
        "model='gpt-5.5'",
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
        "feedback.enabled=false",
        "otel.metrics_exporter='none'",
        "features.plugins=false",
        "features.remote_plugin=false",
        "features.apps=false",
        "features.daemon_auto_start=false",
        "features.daemon_updates=false",
    ];
    let mut args = vec!["exec", "--skip-git-repo-check", prompt];
    args.extend(settings.into_iter().flat_map(|setting| ["-c", setting]));
    Launch::new(&args)
}
