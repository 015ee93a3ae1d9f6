//! Cursor. Beside its own hook files it runs Claude Code's, with its own payloads and replies.

mod tools;

use std::env;
use std::path::PathBuf;

use serde_json::{Value, json};
use tenter_hooks::{Decision, Host, PostToolUseReply, PreToolUseReply, UserPromptSubmittedReply};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::CONTEXT_FOLLOWS_THE_CALL;
use crate::capability::{NO_HOOK_REPLACES_FAILURES, ONLY_IN_THE_RELAY, SECRETS_BLOCK_PROMPTS};
use crate::editor::{Editor, leak_warning, native_path};
use crate::setup::{HookCommand, Setup};
use crate::shell_masking::{ShellRoute, unwrap_command};
use crate::tools::decoded;
use crate::{Adapter, AgentVariable, Capability, HostEvent, Scope, Support, dialect};
use tools::TOOLS;

const TITLE: &str = "Cursor";

pub(crate) static ADAPTER: Adapter = Adapter {
    host: Host {
        name: "cursor",
        describe: |tool, args| TOOLS.describe(tool, args),
        can_replace_result: |tool| tool.starts_with(TOOLS.mcp.prefix),
        ..Host::UNKNOWN
    },
    title: TITLE,
    toolbox: &TOOLS,
    events: &[
        ("sessionStart", SESSION_START),
        ("beforeSubmitPrompt", PROMPT),
        ("preToolUse", BEFORE_TOOL),
        ("postToolUse", AFTER_TOOL),
        ("postToolUseFailure", ERROR),
        ("stop", STOP),
        ("sessionEnd", SESSION_END),
    ],
    project_variable: Some("CURSOR_PROJECT_DIR"),
    agent_variable: AgentVariable::Flag("CURSOR_AGENT"),
    read,
    write,
    warning_key: None,
    shell_route: ShellRoute::WrappedCommand(tools::SHELL),
    support,
    quirks: Quirks { borrowed_event, editor: Some(&EDITOR), is_ignored, ..Quirks::NONE },
    setup: Setup {
        // Only its command line heeds CURSOR_CONFIG_DIR, and not for hooks.
        home_variable: ("HOME", ".cursor"),
        home_folder: ".cursor",
        user_file: "hooks.json",
        project_file: ".cursor/hooks.json",
        blank: "{\n  \"version\": 1\n}\n",
        allows_comments: true,
        is_served_elsewhere: |_| false,
        entry,
        trust: |scope| {
            (scope == Scope::Project)
                .then_some("Cursor runs a project's hooks only in a trusted workspace")
        },
        off_switches: &[],
    },
    cli: None,
};

static EDITOR: Editor = Editor {
    hooks_of: None,
    programs: &["cursor", "cursor-agent"],
    user_folders: &[],
    is_sender,
    project_in,
    // Cursor merges its hooks' answers by the rank of their files.
    repeated: |answer| {
        let refuses = answer["permission"] == "deny" || answer["continue"] == false;
        if refuses { answer.clone() } else { json!({}) }
    },
    off_switches: |_| Vec::new(),
    shell_payload: |command| {
        json!({
            "cursor_version": "3.0.0",
            "hook_event_name": "preToolUse",
            "tool_name": tools::SHELL,
            "tool_input": {"command": command},
        })
    },
    decision_pointer: "/permission",
};

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Ask => Support::Instead("the call is denied, since Cursor would not ask"),
        Capability::Allow => Support::Partial("Cursor may still ask for its own approval"),
        Capability::Subagents => Support::Missing("a hook is not told which agent acts"),
        Capability::Shortcuts => Support::Missing("no hook can change a prompt or add to it"),
        Capability::CallContext => CONTEXT_FOLLOWS_THE_CALL,
        Capability::MaskPrompts => SECRETS_BLOCK_PROMPTS,
        Capability::MaskResults => Support::Partial(
            "an MCP tool's result is masked, and a read or a text search that would show a secret \
             is denied. Attached files and other tools' results pass",
        ),
        Capability::MaskShellOutput => Support::Partial("only in sh, bash or zsh"),
        Capability::MaskFailures => NO_HOOK_REPLACES_FAILURES,
        Capability::ShortenResults => Support::Partial("only those of MCP tools"),
        Capability::ModelErrors => Support::Missing("there is no event"),
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        Capability::AfterWrite => {
            Support::Partial("after a failed tool the model reads no complaint")
        }
        Capability::FailClosed => Support::Partial("a result passes if the hook fails"),
        _ => Support::Full,
    }
}

fn borrowed_event(called: HostEvent, payload: &Payload) -> Option<HostEvent> {
    let is_borrowed = called.adapter.host.name != ADAPTER.host.name && is_sender(payload);
    ADAPTER.event_for(called.role).filter(|_| is_borrowed)
}

/// Whether Cursor sent this payload. No other host has one of these keys.
pub(super) fn is_sender(payload: &Payload) -> bool {
    let keys = ["cursor_version", "conversation_id", "generation_id", "workspace_roots"];
    keys.iter().any(|key| payload.contains_key(*key))
}

/// A project's hook starts in its own root of the workspace, and the user's in `~/.cursor`.
fn project_in(payload: &Payload) -> Option<PathBuf> {
    let roots = payload.get("workspace_roots")?.as_array()?.iter().filter_map(Value::as_str);
    let roots: Vec<_> = roots.map(native_path).collect();
    let here = env::current_dir().ok();
    let own = roots.iter().find(|root| Some(tenter_home::real_path(root)) == here);
    own.or(roots.first()).cloned()
}

/// Cursor also raises its stop for a turn that the user has cancelled, or that has failed.
fn is_ignored(role: Role, payload: &Payload) -> bool {
    let status = payload.get("status").and_then(Value::as_str);
    role == STOP && matches!(status, Some("aborted" | "error"))
}

fn read(role: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    payload.remove("user_email");
    if let Some(id) = payload.remove("conversation_id").filter(Value::is_string) {
        payload.insert("sessionId".to_owned(), id);
    }
    if let Some(args) = payload.get_mut("toolArgs").filter(|args| args.is_string()) {
        *args = decoded(args).into_owned();
    }
    if role != BEFORE_TOOL {
        unwrap_command(payload);
    }
    if let Some(output) = payload.get_mut("tool_output") {
        *output = readable(decoded(output).into_owned());
    }
    dialect::take_response(payload, "tool_output");
    if let Some(error) = payload.remove("error_message").filter(Value::is_string) {
        payload.insert("error".to_owned(), error);
    }
    if let Some(count) = payload.remove("loop_count") {
        payload.insert("stop_hook_active".to_owned(), (count != 0).into());
    }
    if let Some(reason) = payload.get_mut("reason") {
        match reason.as_str() {
            Some("completed") => *reason = "complete".into(),
            Some("aborted") => *reason = "abort".into(),
            Some("window_close" | "user_close") => *reason = "user_exit".into(),
            _ => {}
        }
    }
}

/// A command's streams, where the output has them, and not their JSON.
fn readable(mut output: Value) -> Value {
    let streams = ["output", "stdout", "stderr"];
    let is_a_commands = output.get("exitCode").is_some();
    if is_a_commands { streams.map(|key| output[key].take()).into() } else { output }
}

/// `{}` is a valid answer to every event. An empty one would count as a failure.
fn write(_: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => context(reply.additional_context),
        Reply::Prompt(reply) => prompt(reply),
        Reply::BeforeTool(reply) => before_tool(reply),
        Reply::AfterTool(reply) => after_tool(reply),
        Reply::Stop(reply) => {
            dialect::present([("followup_message", dialect::stop(reply)["reason"].take())]).into()
        }
        Reply::ToolFailure(_) => json!({}),
    }
}

fn context(text: Option<String>) -> Value {
    dialect::present([("additional_context", text.into())]).into()
}

fn prompt(reply: UserPromptSubmittedReply) -> Value {
    if reply.decision.is_none() && reply.modified_prompt.is_none() {
        return json!({});
    }
    json!({"continue": false, "user_message": dialect::block(reply.reason)["reason"]})
}

/// Which of the two messages the model reads differs between versions.
fn before_tool(reply: PreToolUseReply) -> Value {
    if reply.permission_decision > Some(Decision::Allow) {
        let reason = &dialect::block(reply.permission_decision_reason)["reason"];
        return json!({"permission": "deny", "user_message": reason, "agent_message": reason});
    }
    let (permission, args) = (json!(reply.permission_decision), reply.modified_args.into());
    dialect::present([("permission", permission), ("updated_input", args)]).into()
}

fn after_tool(reply: PostToolUseReply) -> Value {
    let warning = leak_warning(&reply, TITLE).map(|text| format!("Tell the user: {text}"));
    let texts: Vec<_> = [reply.additional_context, warning].into_iter().flatten().collect();
    let mut answer = context((!texts.is_empty()).then(|| texts.join("\n\n")));
    if let Some(result) = reply.modified_result {
        answer["updated_mcp_tool_output"] =
            json!({"content": [{"type": "text", "text": result.text()}]});
    }
    answer
}

fn entry(hook: HookCommand<'_>) -> Value {
    let event = hook.event;
    let command = if cfg!(windows) { format!("& {}", hook.line()) } else { hook.answering_line() };
    let mut entry = json!({"command": command, "timeout": event.timeout().as_secs()});
    if event.is_gating() {
        entry["failClosed"] = true.into();
    }
    // Its default of 5 is less than `max_retries` may be.
    if event.role == STOP {
        entry["loop_limit"] = 8.into();
    }
    entry
}
