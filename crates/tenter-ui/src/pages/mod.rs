//! The pages. `maud` escapes every value that it is given.

mod calls;
mod changes;
mod controls;
mod figures;
mod frame;
mod overview;
mod plot;
mod session;
mod sessions;
mod step;
mod waiting;

use std::fmt::Display;

use axum::http::StatusCode;
use maud::{Markup, html};
use tenter_audit::Reader;

use crate::Workspace;
use crate::address::{Address, LIST, SCOPE};
use frame::{frame, text};

/// What the pages are made from.
pub(crate) struct Site {
    pub(crate) reader: Reader,
    pub(crate) workspace: Box<dyn Workspace>,
}

/// What a page has within the frame.
struct Page {
    title: String,
    content: Markup,
}

/// Why there is no page.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    title: &'static str,
    cause: String,
}

type Render = fn(&mut Site, &Address) -> Result<Page, Problem>;

impl Site {
    pub(crate) fn render(
        &mut self,
        page: &str,
        parameters: Vec<(String, String)>,
    ) -> Result<Markup, Problem> {
        let (render, known): (Render, &[&[_]]) = match page {
            "" => (overview::render, &[&SCOPE]),
            "ranking" => (figures::render_ranking, &[&SCOPE, &["by"]]),
            "sessions" => (sessions::render, &[&SCOPE, &["skip"]]),
            "calls" => (calls::render, &[&SCOPE, &LIST, &["before"]]),
            "session" => (session::render, &[&["id", "skip", "at"]]),
            _ => return Err(Problem::not_found(format!("There is no page “{page}”."))),
        };
        let address = Address::parse(parameters, &known.concat())?;
        self.reader.update(|_, _| ())?;
        let Page { title, content } = render(self, &address)?;
        let content = html! { (frame::notices(&self.reader)) (content) };
        Ok(frame(&title, address.get("text").unwrap_or_default(), "./", content))
    }
}

impl Problem {
    pub(crate) fn bad_address(cause: impl Display) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            title: "This address is not right",
            cause: cause.to_string(),
        }
    }

    fn not_found(cause: impl Display) -> Self {
        Self { status: StatusCode::NOT_FOUND, title: "Not found", cause: cause.to_string() }
    }

    pub(crate) fn failure(cause: impl Display) -> Self {
        Self {
            status: StatusCode::INTERNAL_SERVER_ERROR,
            title: "The log cannot be read",
            cause: cause.to_string(),
        }
    }

    /// `depth` is how many folders below the first page the address is.
    pub(crate) fn page(&self, depth: usize) -> Markup {
        let home = format!("./{}", "../".repeat(depth));
        let content = html! {
            section.card.problem {
                h1 { (self.title) }
                p { (text(&self.cause)) }
                p { a.link href=(home) { "Go to the overview" } }
            }
        };
        frame(self.title, "", &home, content)
    }
}

impl From<tenter_audit::Error> for Problem {
    fn from(error: tenter_audit::Error) -> Self {
        Self::failure(error)
    }
}
