//! A stand-in for what a Copilot login reaches: GitHub's API, and its endpoint for models.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::Script;
use super::server::answer;

/// The path below which it serves.
pub(super) const PREFIX: &str = "/github";

/// A model for each wire format, and the paths at which it is served.
const MODELS: [(&str, &[&str]); 3] = [
    ("gpt-5-mini", &["/chat/completions"]),
    ("gpt-5", &["/responses", "ws:/responses"]),
    ("claude-sonnet-4.5", &["/v1/messages"]),
];

/// The variables with which a runtime signs in here. Anything else that it tries ends here too.
pub(super) fn login_env(address: SocketAddr) -> Vec<(&'static str, String)> {
    vec![
        ("COPILOT_OFFLINE", "false".to_owned()),
        ("COPILOT_GITHUB_TOKEN", token()),
        ("COPILOT_DEBUG_GITHUB_API_URL", url(address)),
        ("COPILOT_API_URL", url(address)),
        ("HTTPS_PROXY", format!("http://{address}")),
        ("NO_PROXY", address.ip().to_string()),
    ]
}

pub(super) fn routes(address: SocketAddr) -> Router<Arc<Script>> {
    let endpoints = json!({"api": url(address), "telemetry": url(address)});
    let user = json!({"login": "tester", "copilot_plan": "individual_pro", "endpoints": endpoints});
    Router::new()
        .route("/copilot_internal/user", get(Json(user)))
        .route("/models", get(Json(json!({"data": MODELS.map(catalog_entry)}))))
        .route("/chat/completions", post(answer))
        .route("/responses", post(answer))
        .route("/v1/messages", post(answer))
        .route_layer(middleware::from_fn(require_login))
        .fallback(StatusCode::NOT_FOUND)
}

fn catalog_entry((name, paths): (&str, &[&str])) -> Value {
    let capabilities = json!({
        "supports": {"streaming": true, "tool_calls": true},
        "limits": {"max_context_window_tokens": 128_000},
    });
    json!({
        "id": name,
        "name": name,
        "model_picker_enabled": true,
        "supported_endpoints": paths,
        "capabilities": capabilities,
    })
}

async fn require_login(request: Request, next: Next) -> Response {
    let shown = request.headers().get(AUTHORIZATION);
    if shown.is_some_and(|shown| shown.as_bytes().ends_with(token().as_bytes())) {
        next.run(request).await
    } else {
        StatusCode::UNAUTHORIZED.into_response()
    }
}

fn url(address: SocketAddr) -> String {
    format!("http://{address}{PREFIX}")
}

fn token() -> String {
    format!("{}_{}", "gho", "0".repeat(36))
}
