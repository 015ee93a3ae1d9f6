//! The audit log as web pages. Internal to tenter.
//!
//! The pages are rendered here and hold no script, so their policy can forbid scripts outright.
//!
//! ```no_run
//! let data = "/srv/tenter".as_ref();
//! let reader = tenter_audit::Reader::new(Box::new(tenter_audit::Store::create(data)?), data)?;
//! let server = tenter_ui::Server::bind(0)?;
//! println!("{}", server.url());
//! # fn this_machine() -> Box<dyn tenter_ui::Workspace> { unimplemented!() }
//! server.serve(reader, this_machine())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod address;
mod pages;
mod workspace;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Query, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Router, middleware};
use tenter_audit::Reader;

use access::Access;
use pages::{Problem, Site};
pub use workspace::{CallChanges, FileChange, FileDiff, WaitingCall, Workspace};

/// A read-only server on loopback that answers only those who know its [URL](Server::url).
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    access: Arc<Access>,
}

impl Server {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, access: Arc::new(Access::new()) })
    }

    /// The address of the first page. Whoever has it can read the log.
    pub fn url(&self) -> String {
        let port = self.listener.local_addr().map_or(0, |address| address.port());
        format!("http://127.0.0.1:{port}{}", self.access.root())
    }

    /// Serves what `reader` reads until the process ends.
    pub fn serve(self, reader: Reader, workspace: Box<dyn Workspace>) -> io::Result<()> {
        let root = self.access.root();
        let style = ([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"));
        let router = Router::new()
            .route(&format!("{root}style.css"), get(style))
            .fallback(get(show))
            .with_state(Arc::new(Mutex::new(Site { reader, workspace })))
            .layer(middleware::from_fn_with_state(self.access, access::guard));
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        })
    }
}

async fn show(
    State(site): State<Arc<Mutex<Site>>>,
    Query(parameters): Query<Vec<(String, String)>>,
    uri: Uri,
) -> Response {
    // Links are relative, so that they keep the token, which is the first part of the path.
    let Some((_, page)) = uri.path()[1..].split_once('/') else {
        return Redirect::to(&format!("{}/", uri.path())).into_response();
    };
    let (page, depth) = (page.to_owned(), page.matches('/').count());
    let render =
        move || site.lock().unwrap_or_else(PoisonError::into_inner).render(&page, parameters);
    let rendered = tokio::task::spawn_blocking(render).await;
    let (status, page) = match rendered.unwrap_or_else(|panic| Err(Problem::failure(panic))) {
        Ok(page) => (StatusCode::OK, page),
        Err(problem) => (problem.status, problem.page(depth)),
    };
    (status, Html(page.into_string())).into_response()
}
