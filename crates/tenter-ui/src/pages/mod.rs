//! The pages, and the parts that they share. `maud` escapes every value that it is given.

mod call;
mod overview;
mod plot;
mod search;
mod session;

use std::fmt::Display;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tenter_audit::{Error, Source, Stats, is_hidden, thousands};

pub(crate) use overview::Overview;
pub(crate) use search::Search;
pub(crate) use session::Session;

/// A page, as its query string describes it.
pub(crate) trait Page: DeserializeOwned + Send + 'static {
    /// `None` if what the query names does not exist.
    fn render(&self, source: &mut dyn Source) -> Result<Option<Markup>, Error>;
}

pub(crate) fn message(message: impl Display) -> Markup {
    frame("Audit log", "", html! { p.empty { (text(&message.to_string())) } })
}

/// Links are relative, so that they keep the token.
fn frame(title: &str, searched: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · tenter" }
                link rel="stylesheet" href="style.css";
            }
            body {
                header {
                    a.brand href="./" { "tenter" span { "audit log" } }
                    form action="search" role="search" {
                        input type="search" name="text" value=(searched) aria-label="Search"
                            placeholder="Search commands, paths, prompts and reasons";
                    }
                }
                main { (content) }
            }
        }
    }
}

/// Text from the log. Characters that would hide or reorder it are spelled out.
fn text(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn link(page: &str, name: &str, value: &str) -> String {
    format!("{page}?{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

fn local_time(time: Timestamp, format: &str) -> Markup {
    html! { time datetime=(time) { (time.to_zoned_datetime(TimeZone::system()).strftime(format)) } }
}

fn short_id(id: &str) -> String {
    text(&id.chars().take(8).collect::<String>())
}

fn tile(label: &str, value: impl Display, tone: &str) -> Markup {
    html! { .tile.(tone) { b { (value) } span { (label) } } }
}

/// The figures that the overview and a session have in common.
fn common_tiles(stats: &Stats) -> Markup {
    let counted =
        |label, count, tone| tile(label, thousands(count), if count > 0 { tone } else { "" });
    html! {
        (counted("Prompts", stats.metrics.prompts, ""))
        (counted("Tool calls", stats.tool_calls(), ""))
        (counted("Denied", stats.stopped(), "deny"))
        (counted("Asked", stats.metrics.asked, "ask"))
        (counted("Secrets masked", stats.metrics.masked_secrets, ""))
        (counted("Errors", stats.metrics.errors, ""))
    }
}
