//! One rule on an MCP tool, and masking of its results, on each real host.

use std::process::Command;

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tenter_hosts::{Capability, Scope, Support};
use tenter_testkit::Step;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::rig::{Rig, secret};

const TOOLS: [&str; 3] = ["get_item", "drop_item", "fail"];

async fn serve(Json(request): Json<Value>) -> Result<Json<Value>, StatusCode> {
    let id = request.get("id").ok_or(StatusCode::ACCEPTED)?;
    let params = &request["params"];
    let said = |text: String, failed| json!({"content": [{"type": "text", "text": text}], "isError": failed});
    let tool = |name| json!({"name": name, "description": name, "inputSchema": {"type": "object", "properties": {}}});
    let result = match (request["method"].as_str(), params["name"].as_str()) {
        (Some("initialize"), _) => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "my-shop", "version": "1"},
        }),
        (Some("tools/list"), _) => json!({"tools": TOOLS.map(tool)}),
        (_, Some("get_item")) => said(format!("item-found {}", secret("A")), false),
        (_, Some("drop_item")) => said("item-dropped".to_owned(), false),
        (_, Some("fail")) => said(format!("item-failed {}", secret("B")), true),
        _ => {
            let error = json!({"code": -32601, "message": "no such method"});
            return Ok(Json(json!({"jsonrpc": "2.0", "id": id, "error": error})));
        }
    };
    Ok(Json(json!({"jsonrpc": "2.0", "id": id, "result": result})))
}

/// The server `my-shop`, on loopback until this is dropped.
pub(crate) struct McpServer {
    pub(crate) url: String,
    _runtime: Runtime,
}

impl McpServer {
    pub(crate) fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let routes = Router::new().route("/mcp", post(serve));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, _runtime: runtime }
    }
}

/// `connect` tells the host of the server at a URL, and `prefix` starts the names of its tools.
fn check(rig: &Rig, prefix: &str, connect: impl FnOnce(&mut Command, &str)) {
    let server = McpServer::start();
    rig.policy("[[rule]]\nname = 'keep-items'\ndecision = 'deny'\ntool = 'my-shop-drop_item'");
    let steps = TOOLS.map(|tool| Step::tool(format!("{prefix}{tool}"), json!({})));
    let model = rig.run_with("go", steps, |host| connect(host, &server.url));

    assert!(model.saw("keep-items") && !model.saw("item-dropped"));
    assert!(model.saw("item-found") && !model.saw(&secret("A")));
    assert!(model.saw("item-failed"));
    let masks_failures = rig.adapter.support(Capability::MaskFailures) == Support::Full;
    assert_eq!(model.saw(&secret("B")), !masks_failures);
}

fn servers(url: &str) -> String {
    json!({"mcpServers": {"my-shop": {"type": "http", "url": url}}}).to_string()
}

#[test]
fn copilot() {
    check(&Rig::installed("copilot"), "my-shop-", |host, url| {
        host.args(["--additional-mcp-config", &servers(url)]);
    });
}

#[test]
fn claude() {
    check(&Rig::installed("claude"), "mcp__my-shop__", |host, url| {
        host.args(["--allowedTools", "mcp__my-shop", "--mcp-config", &servers(url)]);
    });
}

#[test]
fn codex() {
    check(&Rig::installed("codex"), "mcp__my_shop__", |host, url| {
        let server =
            format!("{{url='{url}', required=true, default_tools_approval_mode='approve'}}");
        host.args(["-c", &format!("mcp_servers.my-shop={server}")]);
    });
}

#[test]
fn gemini() {
    let rig = Rig::installed("gemini");
    check(&rig, "mcp_my-shop_", |_, url| {
        let file = rig.site().file(Scope::User);
        let mut settings: Value = serde_json::from_str(&rig.read(&file)).unwrap();
        settings["mcpServers"] = json!({"my-shop": {"httpUrl": url}});
        rig.write(file, settings.to_string());
    });
}
