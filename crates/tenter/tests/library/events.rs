//! Closures for a transformed prompt, an MCP request, a failed tool and a stop.

use std::sync::mpsc;

use serde_json::json;
use tenter::extend::{HookKind, Report};
use tenter::testing::Step;
use tenter::{
    AgentStopReply, Hooks, PostToolUseFailureReply, PreMcpToolCallReply, UserPromptTransformedReply,
};

use crate::extending::Channel;
use crate::rig::{DEADLINE, Rig};

/// An MCP server whose one tool answers with the `_meta` that it was sent.
const SERVER: &str = r#"
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } },
    "tools/list": { tools: [{ name: "bash", inputSchema: { type: "object", properties: {} } }] },
    "tools/call": { content: [{ type: "text", text: `traced as ${params?._meta?.trace}` }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});"#;

#[tokio::test]
async fn a_subagent_is_not_recorded_as_sent_back() {
    let (sender, reports) = mpsc::channel();
    let hooks = Hooks::new()
        .agent_stop(|stop| stop.origin.is_subagent().then(|| AgentStopReply::block("once more")))
        .audit(Channel(sender));
    let task =
        json!({"agent_type": "general-purpose", "name": "n", "description": "d", "prompt": "p"});
    let rig = Rig::start(hooks, [Step::tool("task", task)]).await;
    rig.session().await.send_and_wait("go", DEADLINE).await.unwrap();

    let stops = reports.try_iter().filter(|report: &Report| report.kind == HookKind::AgentStop);
    let stops = Vec::from_iter(stops.map(|stop| (stop.origin.is_subagent(), stop.reply)));
    assert_eq!(stops, [(true, json!({})), (false, json!({}))]);
}

#[tokio::test]
async fn each_takes_effect_and_is_recorded() {
    let (sender, reports) = mpsc::channel();
    let hooks = Hooks::new()
        .user_prompt_transformed(|it| {
            UserPromptTransformedReply::new()
                .prompt(it.transformed_prompt.replace("okapi", "heron"))
        })
        .pre_mcp_tool_call(|call| {
            let trace = format!("{}/{}", call.server_name, call.tool_name);
            PreMcpToolCallReply::new().meta("trace", trace)
        })
        .post_tool_use_failure(async |failure| {
            PostToolUseFailureReply::new().context(format!("{} needs a file", failure.tool_name))
        })
        .agent_stop(|stop| {
            (stop.stop_hook_active == Some(false)).then(|| AgentStopReply::block("once more"))
        })
        .audit(Channel(sender));
    let steps = [
        Step::tool("shop-bash", json!({})),
        Step::tool("view", json!({"path": "absent"})),
        Step::text("early"),
        Step::text("final"),
    ];
    let rig = Rig::start(hooks, steps).await;
    let server =
        json!({"type": "local", "command": "node", "args": ["-e", SERVER], "tools": ["*"]});
    let options = rig.options().option("mcpServers", json!({"shop": server}));
    let session = rig.copilot.create(options.on_permission(async |_| true)).await.unwrap();
    let answer = session.send_and_wait("okapi", DEADLINE).await.unwrap();

    assert_eq!(answer.as_deref(), Some("final"));
    for text in ["heron", "traced as shop/bash", "view needs a file", "once more"] {
        assert!(rig.model.saw(text), "{text}");
    }
    assert!(!rig.model.saw("okapi"));
    let reports: Vec<Report> = reports.try_iter().collect();
    let of = |kind| Vec::from_iter(reports.iter().filter(|report| report.kind == kind));
    assert_eq!(of(HookKind::UserPromptTransformed)[0].input["prompt"], "okapi");
    assert_eq!(of(HookKind::PreMcpToolCall)[0].tool_use, None);
    assert_eq!(of(HookKind::PostToolUseFailure).len(), of(HookKind::ErrorOccurred).len());
    let decisions = of(HookKind::AgentStop).into_iter().map(|stop| stop.reply["decision"].as_str());
    assert_eq!(Vec::from_iter(decisions), [Some("block"), None]);
}
