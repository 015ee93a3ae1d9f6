//! The scripted model's HTTP server.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::{io, thread};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::step::Answer;
use super::wire::{Reply, Wire};
use super::{Gate, Script, github};

/// Serves on a new thread until the returned sender is dropped.
pub(super) fn spawn(listener: TcpListener, script: Arc<Script>) -> io::Result<oneshot::Sender<()>> {
    let no_models = || async { Json(json!({"data": []})) };
    let app = Router::new()
        .nest(github::PREFIX, github::routes(listener.local_addr()?))
        .fallback(get(no_models).post(answer))
        .layer(DefaultBodyLimit::disable())
        .with_state(script);
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = {
        let _inside = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?.tap_io(|socket| drop(socket.set_nodelay(true)))
    };
    let (stop, stopped) = oneshot::channel();
    thread::Builder::new().name("scripted-model".to_owned()).spawn(move || {
        runtime.spawn(axum::serve(listener, app).into_future());
        let _ = runtime.block_on(stopped);
        // A step may still be blocking.
        runtime.shutdown_background();
    })?;
    Ok(stop)
}

pub(super) async fn answer(State(script): State<Arc<Script>>, uri: Uri, body: Bytes) -> Response {
    let Some(wire) = Wire::at(uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    let Ok(request) = serde_json::from_slice::<Value>(&body) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let (number, step) = script.advance(request.clone());
    let (answer, gate) = step.resolve(&request).await;
    let reply = match &answer {
        Answer::Text(chunks) => wire.text(&request, number, chunks),
        Answer::Calls(calls) => wire.calls(&request, number, calls),
        Answer::HttpError(status) => return failure(*status),
    };
    match reply {
        Reply::Whole(body) => Json(body).into_response(),
        Reply::Events(events) => event_stream(events, gate),
    }
}

fn failure(status: u16) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let body = json!({"error": {"message": "scripted failure"}});
    (status, [(RETRY_AFTER, "0")], Json(body)).into_response()
}

fn event_stream(events: Vec<String>, gate: Option<Gate>) -> Response {
    let events = stream::iter(events).enumerate().then(move |(index, event)| {
        let gate = gate.clone().filter(|_| index > 0);
        async move {
            if let Some(gate) = gate {
                gate.opened().await;
            }
            Ok::<_, Infallible>(event)
        }
    });
    ([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
}
