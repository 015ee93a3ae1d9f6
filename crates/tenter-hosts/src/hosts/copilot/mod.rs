//! GitHub Copilot. Its file hooks speak the contract's own JSON. It alone has a relay beside them,
//! and it also runs Claude Code's.

mod once;
mod shell;
mod tools;

use std::borrow::Cow;
use std::path::Path;

use serde_json::{Value, json};
use tenter_hooks::{Host, Redact, ResultType};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::{NO_HOOK_REPLACES_FAILURES, ONLY_IN_THE_RELAY};
use crate::capability::{SECRETS_BLOCK_PROMPTS, SHORTCUTS_ARE_CONTEXT};
use crate::setup::{Cli, HookCommand, Launch, OffSwitch, Setup, copy_keys};
use crate::shell_masking::ShellRoute;
use crate::tools::decoded;
use crate::{Adapter, AgentVariable, Capability, HostSettings, SavedOutput, Scope, SettingsError};
use crate::{IsolatedHost, Support, dialect};
use tools::TOOLS;
pub(super) use tools::has_tool;

/// GitHub Copilot: its command line, and the runtime behind its SDKs.
pub const HOST: Host = Host {
    name: "copilot",
    describe: |tool, args| TOOLS.describe(tool, args),
    saved_output: |result| SavedOutput::announced_in(result)?.whole().ok(),
    is_own_prompt: |prompt| prompt.starts_with(NOTICE) || prompt.starts_with(AUTOPILOT_REMINDER),
    ..Host::UNKNOWN
};

/// Opens Copilot's notice that background work has ended.
const NOTICE: &str = "<system_notification>";
const AUTOPILOT_REMINDER: &str = "You have not yet marked the task as complete";

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "Copilot CLI",
    toolbox: &TOOLS,
    events: &[
        ("sessionStart", SESSION_START),
        ("userPromptSubmitted", PROMPT),
        ("preToolUse", BEFORE_TOOL),
        ("postToolUse", AFTER_TOOL),
        ("postToolUseFailure", ERROR),
        ("errorOccurred", ERROR),
        ("subagentStop", Role::SubagentAnswer),
        ("agentStop", STOP),
        ("sessionEnd", SESSION_END),
    ],
    project_variable: Some("COPILOT_PROJECT_DIR"),
    agent_variable: AgentVariable::SessionId("COPILOT_AGENT_SESSION_ID"),
    read,
    write,
    warning_key: None,
    shell_route: ShellRoute::StartupScript(&shell::STARTUP_SCRIPT),
    support,
    quirks: Quirks {
        borrowed_event: once::borrowed_event,
        guessed_by: Some("toolArgs"),
        must_not_block: |prompt| prompt.starts_with(NOTICE),
        saved_output: |result| SavedOutput::announced_in(result),
        mask_subagent_answer,
        ..Quirks::NONE
    },
    setup: SETUP,
    cli: Some(Cli {
        package: "@github/copilot",
        tested_version: "1.0.102",
        copy_settings,
        launch,
        shell_call: |command| {
            let tool = if cfg!(windows) { "powershell" } else { "bash" };
            (tool, json!({"command": command, "description": "run a command"}))
        },
    }),
};

/// VS Code and the cloud agent read the same files.
pub(super) const SETUP: Setup = Setup {
    home_variable: ("COPILOT_HOME", ""),
    home_folder: ".copilot",
    user_file: "hooks/tenter.json",
    project_file: ".github/hooks/tenter.json",
    blank: "{\n  \"version\": 1\n}\n",
    allows_comments: false,
    is_served_elsewhere: once::is_served_elsewhere,
    entry,
    trust,
    off_switches: &[
        OffSwitch::in_project(".github/copilot/settings.json", "disableAllHooks", true),
        OffSwitch::in_project(".github/copilot/settings.local.json", "disableAllHooks", true),
        OffSwitch::in_project(".claude/settings.json", "disableAllHooks", true),
        OffSwitch::in_project(".claude/settings.local.json", "disableAllHooks", true),
    ],
};

fn support(capability: Capability) -> Support {
    // The cloud agent speaks as Copilot CLI does, but has no user, and keeps a prompt as it is.
    let is_cloud_agent = || std::env::var_os("COPILOT_AGENT_PROMPT").is_some();
    match capability {
        Capability::Rewrite => Support::Partial(
            "a new command that needs approval is denied, since Copilot would run the old one",
        ),
        Capability::Ask if is_cloud_agent() => Support::Instead("the call is denied"),
        Capability::MaskPrompts if is_cloud_agent() => SECRETS_BLOCK_PROMPTS,
        Capability::Shortcuts if is_cloud_agent() => SHORTCUTS_ARE_CONTEXT,
        Capability::MaskFailures => NO_HOOK_REPLACES_FAILURES,
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        Capability::FailClosed => Support::Partial(
            "a call runs if the hook times out, and a prompt or result passes if the hook is killed",
        ),
        _ => Support::Full,
    }
}

fn read(_: Role, payload: &mut Payload) {
    // A hook registered under a name in Claude Code's style gets its keys and tool names too.
    let is_borrowed = payload.contains_key("session_id");
    if is_borrowed {
        dialect::rename_keys(payload);
    }
    if let Some(args) = payload.get_mut("toolArgs")
        && let Cow::Owned(inner) = decoded(args)
    {
        *args = inner;
    }
    if is_borrowed && let Some(Value::String(tool)) = payload.get("toolName") {
        let own = tools::own_name(tool, payload.get("toolArgs").unwrap_or(&Value::Null));
        payload["toolName"] = own.into();
    }
    if let Some(mut result) = payload.remove("tool_result") {
        let text = result.get_mut("text_result_for_llm").map(Value::take);
        payload.insert("toolResult".to_owned(), dialect::tool_result(text.map(dialect::text_of)));
    }
}

fn write(_: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => json!(reply),
        Reply::Prompt(reply) => json!(reply),
        Reply::BeforeTool(reply) => json!(reply),
        Reply::ToolFailure(reply) => json!(reply),
        Reply::Stop(reply) => dialect::stop(reply),
        Reply::AfterTool(mut reply) => {
            if let Some(result) = &mut reply.modified_result {
                result.result_type.get_or_insert(ResultType::Success);
            }
            json!(reply)
        }
    }
}

/// `subagentStop` is the only hook to see a background subagent's answer.
fn mask_subagent_answer(mut payload: Payload, redactor: &dyn Redact) -> Option<Value> {
    let Value::String(mut answer) = payload.remove("response")? else { return None };
    let has_secrets = redactor.redact_in_place(&mut answer) > 0;
    has_secrets.then(|| json!({"modifiedResponse": format!("{answer}\n\n{}", redactor.notice())}))
}

/// VS Code and the cloud agent read no `exec`, and VS Code stops a call only at exit status 2.
fn entry(hook: HookCommand<'_>) -> Value {
    let mut entry = json!({"type": "command"});
    if cfg!(unix) || hook.is_shared() {
        let line = if hook.is_shared() { hook.answering_line() } else { hook.sh_line() };
        entry["bash"] = (line + if hook.event.is_gating() { " || exit 2" } else { "" }).into();
    }
    if cfg!(windows) || hook.is_shared() {
        entry["powershell"] = hook.powershell_line().into();
    }
    entry["timeoutSec"] = hook.event.timeout().as_secs().into();
    entry
}

fn trust(scope: Scope) -> Option<&'static str> {
    (scope == Scope::Project).then_some(
        "Copilot skips the hooks of an untrusted folder without a word. Start `copilot` at the \
         root of this repository and trust it for future sessions; in CI, set \
         GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true",
    )
}

fn copy_settings(user: &HostSettings, isolated: &mut IsolatedHost) -> Result<(), SettingsError> {
    let (real, copy) = (user.user_folder(), isolated.settings.user_folder());
    user.copy_hooks(&user.file(Scope::User), &isolated.settings.file(Scope::User), &[])?;
    copy_keys(&real.join("config.json"), &copy.join("config.json"), &["trustedFolders"])?;
    let keys = ["disableAllHooks", "disabledHooks"];
    copy_keys(&real.join("settings.json"), &copy.join("settings.json"), &keys)?;
    isolated.pass_on(&["GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS", "COPILOT_ALLOW_ALL"]);
    Ok(())
}

fn launch(_: &Path, origin: &str, prompt: &str) -> Launch {
    Launch::new(&["--allow-all-tools", "--allow-all-paths", "-p", prompt])
        .env("COPILOT_OFFLINE", "true")
        .env("COPILOT_AUTO_UPDATE", "false")
        .env("COPILOT_PROVIDER_BASE_URL", format!("{origin}/v1"))
        .env("COPILOT_MODEL", "gpt-4.1")
}
