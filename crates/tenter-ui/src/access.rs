//! Keeps out other users of this machine, and other web sites in the user's browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use uuid::Uuid;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'",
    ),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

/// The token is part of every path. A cookie would also go to other users' servers on loopback,
/// since cookies know no ports.
#[derive(Debug)]
pub(crate) struct Access {
    token: String,
}

impl Access {
    pub(crate) fn new() -> Self {
        Self { token: Uuid::new_v4().simple().to_string() }
    }

    pub(crate) fn root(&self) -> String {
        format!("/{}/", self.token)
    }

    fn admits(&self, request: &Request) -> bool {
        let offered = request.uri().path().split('/').nth(1).unwrap_or_default();
        // Hashes are compared in constant time.
        is_loopback(request)
            && blake3::hash(offered.as_bytes()) == blake3::hash(self.token.as_bytes())
    }
}

/// A site that points its own name at loopback still sends that name. The port may be a tunnel's.
fn is_loopback(request: &Request) -> bool {
    let host = request.headers().get(header::HOST);
    let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]"))
}

pub(crate) async fn guard(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = if access.admits(&request) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open the whole address that `tenter ui` printed.\n")
            .into_response()
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}
