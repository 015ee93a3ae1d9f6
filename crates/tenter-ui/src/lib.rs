//! The audit log as web pages. Internal to tenter.
//!
//! The pages are rendered here and hold no script, so their policy can forbid scripts outright.
//!
//! ```no_run
//! let store = tenter_audit::Store::create("/srv/tenter".as_ref())?;
//! let server = tenter_ui::Server::bind(0)?;
//! println!("{}", server.url());
//! server.serve(Box::new(store))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod pages;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use tenter_audit::Source;

use access::Access;
use pages::Page;

type SharedSource = Arc<Mutex<Box<dyn Source>>>;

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

    /// Serves `source` until the process ends.
    pub fn serve(self, source: Box<dyn Source>) -> io::Result<()> {
        let root = self.access.root();
        let style = ([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"));
        let router = Router::new()
            .route(&root, get(show::<pages::Overview>))
            .route(&format!("{root}session"), get(show::<pages::Session>))
            .route(&format!("{root}search"), get(show::<pages::Search>))
            .route(&format!("{root}style.css"), get(style))
            .with_state(Arc::new(Mutex::new(source)))
            .layer(middleware::from_fn_with_state(self.access, access::guard));
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        })
    }
}

async fn show<P: Page>(State(source): State<SharedSource>, Query(page): Query<P>) -> Response {
    let render = move || page.render(&mut **source.lock().unwrap_or_else(PoisonError::into_inner));
    let (status, page) = match tokio::task::spawn_blocking(render).await {
        Ok(Ok(Some(page))) => (StatusCode::OK, page),
        Ok(Ok(None)) => (StatusCode::NOT_FOUND, pages::message("The log has no such session.")),
        Ok(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, pages::message(error)),
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, pages::message(panic)),
    };
    (status, Html(page.into_string())).into_response()
}
