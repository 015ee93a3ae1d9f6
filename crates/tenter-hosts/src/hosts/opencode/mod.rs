//! OpenCode. It has no command hooks, so `plugin.mjs` runs those of a file of tenter's own.
//!
//! The plugin sends the payloads that Claude Code does, and these replies are made for it.

use std::path::Path;

use serde_json::{Value, json};
use tenter_hooks::{Decision, Host, PostToolUseReply, Redact};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Quirks, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::capability::ONLY_IN_THE_RELAY;
use crate::setup::{Cli, HookCommand, Launch, Plugin, Setup};
use crate::shell_masking::{ShellRoute, StartupScript, startup_files};
use crate::tools::{Job, McpNaming, NATIVE_SHELL, Tool, Toolbox, no_effects};
use crate::{Adapter, AgentVariable, Capability, HostSettings, IsolatedHost, Scope, SettingsError};
use crate::{Support, dialect};

/// The event for text that the model reads, and that is no prompt and no result.
const MASK: &str = "mask";

/// The fields of a result that repeat its text for the screen and for OpenCode's own database.
const COPIES: [&str; 2] = ["title", "metadata"];

/// OpenCode.
pub const HOST: Host =
    Host { name: "opencode", describe: |tool, args| TOOLS.describe(tool, args), ..Host::UNKNOWN };

pub(crate) static ADAPTER: Adapter = Adapter {
    host: HOST,
    title: "OpenCode",
    cli: Some(Cli {
        package: "opencode-ai",
        tested_version: "1.19.5",
        copy_settings,
        launch,
        shell_call: |command| ("bash", json!({"command": command})),
    }),
    toolbox: &TOOLS,
    events: &[
        ("session.created", SESSION_START),
        ("chat.message", PROMPT),
        ("tool.execute.before", BEFORE_TOOL),
        ("tool.execute.after", AFTER_TOOL),
        (MASK, Role::Masking),
        ("tool.error", ERROR),
        ("session.error", ERROR),
        ("session.idle", STOP),
        ("dispose", SESSION_END),
    ],
    project_variable: None,
    agent_variable: AgentVariable::Flag("OPENCODE_PID"),
    read,
    write,
    warning_key: Some("warning"),
    shell_route: ShellRoute::StartupScript(&StartupScript {
        complete: startup_files::for_the_hosts_shell,
        write_shared: |host| startup_files::write(host, "TENTER_SESSION"),
        ..StartupScript::PLAIN
    }),
    support,
    quirks: Quirks {
        mask_texts,
        plugin: Some(Plugin { file: "plugins/tenter.js", text: include_str!("plugin.mjs") }),
        ..Quirks::NONE
    },
    setup: Setup {
        home_variable: ("XDG_CONFIG_HOME", "opencode"),
        home_folder: ".config/opencode",
        user_file: "tenter.json",
        project_file: ".opencode/tenter.json",
        blank: "{}\n",
        allows_comments: false,
        // The plugin sees to it that only one installation is called.
        is_served_elsewhere: |_| false,
        entry,
        trust: |_| None,
        off_switches: &[],
    },
};

const TOOLS: Toolbox = Toolbox {
    tools: &[
        Tool("bash", Job::Shell, |args| args.run(NATIVE_SHELL, "command", Some("workdir"))),
        Tool("read", Job::Read, |args| args.read("filePath")),
        Tool("write", Job::Create, |args| args.write("filePath", "content")),
        Tool("edit", Job::Edit, |args| args.edit("filePath", "oldString", "newString")),
        Tool("apply_patch", Job::Patch, |args| args.patch()),
        Tool("grep", Job::Search, |args| args.search(&["path"], "include")),
        Tool("glob", Job::List, |args| args.list(&["path"], "pattern")),
        Tool("webfetch", Job::Fetch, |args| args.fetch("url")),
        Tool("websearch", Job::WebSearch, no_effects),
        Tool("task", Job::Subagent, no_effects),
        Tool("skill", Job::Skill, no_effects),
        Tool("question", Job::AskUser, no_effects),
        Tool("todowrite", Job::Todo, no_effects),
    ],
    mcp: McpNaming { prefix: "", separator: "_" },
};

fn support(capability: Capability) -> Support {
    match capability {
        Capability::Ask => Support::Instead("the call is denied, since a plugin cannot ask"),
        Capability::Allow => Support::Missing("OpenCode's own approval applies"),
        Capability::MaskShellOutput => Support::Partial(
            "only bash and zsh read a startup file. In another shell the result is masked",
        ),
        Capability::BeforeStop => Support::Partial("`opencode run` ends without waiting"),
        Capability::StrictMasking | Capability::Recovery => ONLY_IN_THE_RELAY,
        _ => Support::Full,
    }
}

fn read(_: Role, payload: &mut Payload) {
    dialect::rename_keys(payload);
    let Some(mut response) = payload.remove("tool_response") else { return };
    let mut take = |key| response.as_object_mut()?.remove(key);
    let (output, copies) = (take("output"), COPIES.map(|key| Some((key, take(key)?))));
    // An MCP tool's result has no `output`, and is a list of parts.
    let mut result = dialect::tool_result(Some(dialect::text_of(output.unwrap_or(response))));
    for (key, copy) in copies.into_iter().flatten() {
        result[key] = copy;
    }
    payload.insert("toolResult".to_owned(), result);
}

fn write(event: &str, reply: Reply) -> Value {
    match reply {
        Reply::SessionStart(reply) => changes([("context", reply.additional_context.into())]),
        Reply::Prompt(reply) if reply.decision.is_some() => dialect::block(reply.reason),
        Reply::Prompt(reply) => changes([
            ("prompt", reply.modified_prompt.into()),
            ("context", reply.additional_context.into()),
        ]),
        Reply::BeforeTool(reply) if reply.permission_decision > Some(Decision::Allow) => {
            dialect::block(reply.permission_decision_reason)
        }
        Reply::BeforeTool(reply) => changes([
            ("args", reply.modified_args.into()),
            ("context", reply.additional_context.into()),
        ]),
        Reply::AfterTool(refusal) if event == MASK => dialect::result_as_block(event, refusal),
        Reply::AfterTool(reply) => after_tool(reply),
        Reply::ToolFailure(_) => json!({}),
        Reply::Stop(reply) => dialect::stop(reply),
    }
}

fn after_tool(reply: PostToolUseReply) -> Value {
    let result = reply.modified_result.map(|mut result| {
        result.extra.insert("output".to_owned(), result.text().into());
        result.extra
    });
    changes([("result", result.into()), ("context", reply.additional_context.into())])
}

fn changes<const N: usize>(fields: [(&str, Value); N]) -> Value {
    dialect::present(fields).into()
}

fn mask_texts(mut payload: Payload, redactor: &dyn Redact) -> Option<Value> {
    let mut texts = payload.remove("texts")?;
    let mut has_changed = false;
    for text in texts.as_array_mut()? {
        if let Value::String(text) = text
            && redactor.redact_in_place(text) > 0
        {
            text.extend(["\n\n", redactor.notice()]);
            has_changed = true;
        }
    }
    has_changed.then(|| json!({"texts": texts}))
}

fn entry(hook: HookCommand<'_>) -> Value {
    let command = format!("{}{}", if cfg!(windows) { "& " } else { "" }, hook.line());
    json!({"command": command, "timeout": hook.event.timeout().as_secs()})
}

/// OpenCode runs a project's plugins unasked, so it gets a project with only tenter's.
fn copy_settings(user: &HostSettings, isolated: &mut IsolatedHost) -> Result<(), SettingsError> {
    isolated.use_empty_project()?;
    isolated.pass_on(&["OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"]);
    let in_project = user.set_up_root().map(|root| root.join(ADAPTER.setup.project_file));
    let files = [Some(user.file(Scope::User)), in_project];
    for (scope, file) in Scope::ALL.into_iter().zip(files) {
        if let Some(file) = file {
            user.copy_hooks(&file, &isolated.settings.file(scope), &[])?;
            user.copy_plugin(&file, &isolated.settings.file(scope))?;
        }
    }
    Ok(())
}

fn launch(_: &Path, origin: &str, prompt: &str) -> Launch {
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{origin}/v1"), "apiKey": "made-up"},
        "models": {"scripted": {}},
    });
    let config = json!({
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": "scripted/scripted",
        "permission": {"external_directory": "allow"},
        "share": "disabled",
    });
    // Without a title the model is asked for one. An argument that holds a space is put in quotes.
    let args: Vec<_> =
        ["run", "--title", "scripted"].into_iter().chain(prompt.split(' ')).collect();
    Launch::new(&args)
        .env("OPENCODE_CONFIG_CONTENT", config.to_string())
        .env("OPENCODE_DISABLE_AUTOUPDATE", "1")
        .env("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1")
        .env("OPENCODE_DISABLE_LSP_DOWNLOAD", "1")
        .env("OPENCODE_DISABLE_MODELS_FETCH", "1")
        // OpenCode would install the plugins' types from npm, and ripgrep from GitHub.
        .env("npm_config_offline", "true")
        .env("HTTPS_PROXY", origin)
}
