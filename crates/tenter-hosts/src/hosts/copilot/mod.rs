//! GitHub Copilot. Its file hooks speak the contract's own JSON, and it alone has a relay beside
//! them, runs another host's hooks, and offers remedies for its gaps in masking.

mod once;
mod remedies;
mod tools;

use std::borrow::Cow;
use std::path::Path;

use serde_json::{Value, json};
use tenter_hooks::{Host, ResultType, UserPromptSubmitted, UserPromptSubmittedReply};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START};
use crate::capability::ONLY_IN_THE_RELAY;
use crate::setup::{HookCommand, Launch, OffSwitch, Setup, copy_keys};
use crate::tools::decoded;
use crate::{Adapter, Capability, HOST_TIMEOUT, HostEvent, HostSettings, Scope, SettingsError};
use crate::{IsolatedHost, Support, dialect};
pub(crate) use once::borrowed_event;
pub(crate) use remedies::{mask_saved_output, masked_answer};
use tools::TOOLS;

/// GitHub Copilot: its command line, and the runtime behind its SDKs.
pub const HOST: Host = Host {
    name: "copilot",
    describe: |tool, args| TOOLS.describe(tool, args),
    saved_output: |result| crate::SavedOutput::announced_in(result)?.whole().ok(),
};

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "Copilot CLI",
    package: "@github/copilot",
    tested_version: "1.0.102",
    toolbox: &TOOLS,
    events: &[
        ("sessionStart", SESSION_START),
        ("userPromptSubmitted", PROMPT),
        ("preToolUse", BEFORE_TOOL),
        ("postToolUse", AFTER_TOOL),
        ("postToolUseFailure", ERROR),
        ("errorOccurred", ERROR),
        ("subagentStop", Role::SubagentAnswer),
        ("sessionEnd", SESSION_END),
    ],
    project_variable: Some("COPILOT_PROJECT_DIR"),
    read,
    write,
    warning_key: None,
    maskable_args: remedies::in_the_foreground,
    support,
    setup: Setup {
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
        copy_settings,
        launch,
        shell_call: |command| {
            let tool = if cfg!(windows) { "powershell" } else { "bash" };
            (tool, json!({"command": command, "description": "run a command"}))
        },
    },
};

fn support(capability: Capability) -> Support {
    match capability {
        Capability::MaskResults => Support::Partial(
            "the output of background commands and subagents passes, unless the remedies are on",
        ),
        Capability::MaskFailures => Support::Missing("no hook can replace their text"),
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
        Reply::AfterTool(mut reply) => {
            if let Some(result) = &mut reply.modified_result {
                result.result_type.get_or_insert(ResultType::Success);
            }
            json!(reply)
        }
    }
}

/// Whether the prompt is Copilot's own notice that background work has ended.
pub(crate) fn is_wake_up(event: HostEvent, prompt: &UserPromptSubmitted) -> bool {
    event.adapter.host.name == HOST.name && prompt.prompt.starts_with("<system_notification>")
}

/// Blocking a wake-up hangs `copilot -p`, so its text is withheld and the turn goes on.
pub(crate) fn never_blocked(reply: UserPromptSubmittedReply) -> UserPromptSubmittedReply {
    match reply.decision.and(reply.reason.as_ref()) {
        Some(why) => UserPromptSubmittedReply::new().prompt(format!("A notice is withheld: {why}")),
        None => reply,
    }
}

/// `exec` spares a shell for each call, and needs no quoting on any system.
fn entry(hook: HookCommand<'_>) -> Value {
    let timeout = HOST_TIMEOUT.as_secs();
    if hook.needs_shell() {
        return json!({"type": "command", "bash": hook.line(), "timeoutSec": timeout});
    }
    json!({"type": "command", "exec": hook.program, "args": hook.args(), "timeoutSec": timeout})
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
