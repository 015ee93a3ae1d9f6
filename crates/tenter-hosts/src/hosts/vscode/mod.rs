//! VS Code's own agent. It has no hook files of its own: it runs Copilot's, and on request Claude
//! Code's.

mod settings;
mod tasks;
mod tools;

use std::env;

use serde_json::{Value, json};
use tenter_hooks::{Host, PostToolUseReply};

use super::{claude, copilot, cursor};
use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_START, STOP};
use crate::capability::{ONLY_IN_THE_RELAY, SECRETS_BLOCK_PROMPTS, SHORTCUTS_ARE_CONTEXT};
use crate::editor::{Editor, leak_warning};
use crate::setup::Setup;
use crate::shell_masking::{ShellRoute, unwrap_command};
use crate::{Adapter, AgentVariable, Capability, HostEvent, Support, dialect};
use tools::TOOLS;

const TITLE: &str = "VS Code";

pub(crate) static ADAPTER: Adapter = Adapter {
    host: Host {
        name: "vscode",
        describe: tools::describe,
        can_replace_result: |_| false,
        ..Host::UNKNOWN
    },
    title: TITLE,
    toolbox: &TOOLS,
    events: &[
        ("SessionStart", SESSION_START),
        ("UserPromptSubmit", PROMPT),
        ("PreToolUse", BEFORE_TOOL),
        ("PostToolUse", AFTER_TOOL),
        ("Stop", STOP),
    ],
    project_variable: None,
    agent_variable: AgentVariable::Flag("COPILOT_AGENT"),
    read,
    write,
    warning_key: Some("systemMessage"),
    shell_route: ShellRoute::WrappedCommand(tools::TERMINAL),
    support,
    quirks: Quirks { borrowed_event, editor: Some(&EDITOR), ..Quirks::NONE },
    setup: Setup {
        is_served_elsewhere: |_| false,
        trust: |_| None,
        off_switches: &[],
        ..copilot::SETUP
    },
    cli: None,
};

static EDITOR: Editor = Editor {
    hooks_of: Some(&copilot::ADAPTER),
    programs: &["code", "code-insiders"],
    user_folders: &settings::USER_FOLDERS,
    is_sender,
    project_in: |_| None,
    repeated,
    off_switches: settings::off_switches,
    shell_payload: |command| {
        json!({
            "timestamp": "2026-01-01T00:00:00.000Z",
            "hook_event_name": "PreToolUse",
            "tool_name": tools::TERMINAL,
            "tool_input": {"command": command},
            "tool_use_id": "probe",
        })
    },
    decision_pointer: "/hookSpecificOutput/permissionDecision",
};

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Subagents => Support::Missing("a hook is not told which agent acts"),
        Capability::Shortcuts => SHORTCUTS_ARE_CONTEXT,
        Capability::MaskPrompts => SECRETS_BLOCK_PROMPTS,
        Capability::MaskResults => Support::Instead(
            "a read or a text search that would show a secret is denied. Attached files and other \
             tools' results pass, the latter with a warning",
        ),
        Capability::MaskShellOutput => Support::Partial(
            "only `run_in_terminal` in sh, bash or zsh, and not a task or `send_to_terminal`",
        ),
        Capability::MaskFailures | Capability::ShortenResults => {
            Support::Missing("no hook can replace a result")
        }
        Capability::ToolErrors | Capability::ModelErrors => Support::Missing("there is no event"),
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        Capability::FailClosed => Support::Partial("all passes if the hook times out"),
        _ => Support::Full,
    }
}

fn borrowed_event(called: HostEvent, payload: &Payload) -> Option<HostEvent> {
    let reads_the_file =
        [copilot::HOST.name, claude::HOST.name].contains(&called.adapter.host.name);
    ADAPTER.event_for(called.role).filter(|_| reads_the_file && is_sender(payload))
}

/// Whether VS Code sent this payload, and not Claude Code, Cursor or Copilot CLI.
///
/// Under an event's name in Claude Code's style, Copilot CLI sends nearly the same fields.
pub(super) fn is_sender(payload: &Payload) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| payload.contains_key(*key));
    let keys_of_others = ["toolName", "tool_result", "stop_reason", "error"];
    if has(&keys_of_others) || cursor::is_sender(payload) {
        return false;
    }
    let tool = payload.get("tool_name").and_then(Value::as_str);
    // Copilot CLI has a `skill` too, and gives its own `apply_patch` another name here.
    if tool.is_some_and(|tool| tool != "skill" && TOOLS.has(tool)) {
        return true;
    }
    let may_be_copilot = || {
        copilot::ADAPTER.project_variable.and_then(env::var_os).is_some()
            || tool.is_some_and(copilot::has_tool)
    };
    payload.get("timestamp").is_some_and(Value::is_string)
        && !has(&["permission_mode"])
        && !tool.is_some_and(|tool| claude::ADAPTER.toolbox.has(tool))
        && (has(&["transcript_path", "tool_use_id", "tool_response"]) || !may_be_copilot())
}

fn read(role: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    if role == AFTER_TOOL {
        unwrap_command(payload);
    }
    dialect::take_response(payload, "tool_response");
}

fn write(event: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => dialect::session_start(event, reply),
        Reply::Prompt(reply) => dialect::prompt(event, reply),
        Reply::BeforeTool(reply) => dialect::before_tool(event, reply),
        Reply::AfterTool(reply) => after_tool(event, reply),
        Reply::Stop(reply) => {
            let mut stop = dialect::stop(reply);
            dialect::specific(event, ["decision", "reason"].map(|key| (key, stop[key].take())))
        }
        Reply::ToolFailure(_) => json!({}),
    }
}

/// `decision: "block"` would only add a note to the result, which the model reads all the same.
fn after_tool(event: &str, reply: PostToolUseReply) -> Value {
    let warning = leak_warning(&reply, TITLE);
    let mut answer = dialect::context(event, reply.additional_context);
    if let Some(warning) = warning {
        answer["systemMessage"] = format!("tenter: {warning}").into();
    }
    answer
}

/// VS Code takes the strictest decision, and shows the reasons and the context of every hook.
fn repeated(answer: &Value) -> Value {
    if answer["decision"] == "block" {
        return json!({"decision": "block", "reason": answer["reason"]});
    }
    let decision = answer["hookSpecificOutput"]["permissionDecision"].clone();
    dialect::specific("PreToolUse", [("permissionDecision", decision)])
}
