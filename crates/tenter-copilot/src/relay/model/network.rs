//! Sends one model request, and streams the response back to the runtime.

use std::error::Error as _;
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::{Client, Method, Response};
use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::event::text;
use crate::wire::Peer;

/// These describe one connection or the body's old length. No encoding is offered, since the
/// runtime expects the response decoded.
const NOT_FORWARDED: &[&str] =
    &["accept-encoding", "connection", "content-length", "host", "transfer-encoding"];

/// A request that the runtime has handed over.
pub(super) struct Exchange {
    pub(super) id: String,
    pub(super) head: Value,
    pub(super) runtime: Peer,
    pub(super) cancelled: CancellationToken,
}

impl Exchange {
    /// Sends the masked body, or refuses the request with the reason why it could not be masked.
    pub(super) async fn run(self, body: Result<Vec<u8>, String>) {
        let is_socket = self.head["transport"] == "websocket";
        let body = body
            .and_then(|body| if is_socket { Err("it uses a WebSocket".into()) } else { Ok(body) });
        match body {
            Ok(body) => drop(self.cancelled.run_until_cancelled(self.relay(body)).await),
            Err(why) => {
                // The runtime does not retry a 400, and shows its message.
                let message =
                    format!("tenter cannot mask this model request, and refuses it: {why}");
                let headers = json!({"content-type": ["application/json"]});
                self.start(400, headers).await;
                let data = json!({"error": {"message": message}}).to_string();
                self.chunk(json!({"data": data, "end": true})).await;
            }
        }
    }

    async fn relay(&self, body: Vec<u8>) {
        let end = match self.send(body).await {
            Ok(response) => self.stream(response).await.map_err(|error| explain(&error)),
            Err(why) => {
                self.start(502, json!({})).await;
                Err(why)
            }
        };
        self.chunk(match end {
            Ok(()) => json!({"data": "", "end": true}),
            Err(why) => json!({"data": "", "end": true, "error": {"message": why}}),
        })
        .await;
    }

    async fn send(&self, body: Vec<u8>) -> Result<Response, String> {
        let method =
            Method::try_from(text(&self.head["method"])).map_err(|error| error.to_string())?;
        let mut request = client()?.request(method, text(&self.head["url"])).body(body);
        for (name, values) in self.head["headers"].as_object().into_iter().flatten() {
            if !NOT_FORWARDED.contains(&name.to_ascii_lowercase().as_str()) {
                for value in values.as_array().into_iter().flatten() {
                    request = request.header(name, text(value));
                }
            }
        }
        request.send().await.map_err(|error| explain(&error.without_url()))
    }

    async fn stream(&self, mut response: Response) -> reqwest::Result<()> {
        let values =
            |name| response.headers().get_all(name).iter().filter_map(|value| value.to_str().ok());
        let names = response.headers().keys();
        let headers: Map<String, Value> =
            names.map(|name| (name.to_string(), values(name).collect())).collect();
        self.start(response.status().as_u16(), headers.into()).await;
        while let Some(bytes) = response.chunk().await? {
            if !self.chunk(json!({"data": BASE64_STANDARD.encode(bytes), "binary": true})).await {
                break;
            }
        }
        Ok(())
    }

    async fn start(&self, status: u16, headers: Value) {
        let head = json!({"requestId": self.id, "status": status, "headers": headers});
        let _ = self.runtime.call("llmInference.httpResponseStart", &head).await;
    }

    /// Returns whether the runtime wants more.
    async fn chunk(&self, mut chunk: Value) -> bool {
        chunk["requestId"] = self.id.as_str().into();
        let taken = self.runtime.call("llmInference.httpResponseChunk", &chunk).await;
        taken.is_ok_and(|taken| taken["accepted"] != false)
    }
}

/// It honours `HTTPS_PROXY`, `NO_PROXY` and their kin, and the system's certificates.
fn client() -> Result<&'static Client, String> {
    static CLIENT: OnceLock<Result<Client, String>> = OnceLock::new();
    let build = || {
        let tls = tls().map_err(|error| error.to_string())?;
        Client::builder().tls_backend_preconfigured(tls).build().map_err(|error| explain(&error))
    };
    CLIENT.get_or_init(build).as_ref().map_err(String::clone)
}

/// Its own configuration, so that the program's choice of a default provider stays free.
fn tls() -> Result<ClientConfig, rustls::Error> {
    #[expect(deprecated, reason = "the other provider needs CMake or NASM on some platforms")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?;
    Ok(builder.with_platform_verifier()?.with_no_client_auth())
}

fn explain(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
