//! What all pages have around them, and the small parts that they share.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, html};
use tenter_audit::{Reader, is_hidden, thousands};

/// `home` is the way to the first page. Links are relative, so that they keep the token.
pub(super) fn frame(title: &str, searched: &str, home: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (text(title)) " · tenter" }
                link rel="stylesheet" href={ (home) "style.css" };
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header {
                    a.brand href=(home) { "tenter" span { "audit log" } }
                    form action={ (home) "calls" } role="search" {
                        input type="search" name="text" value=(searched) aria-label="Search the whole log"
                            placeholder="Search commands, results, prompts, session ids";
                    }
                }
                main #main { (content) }
            }
        }
    }
}

/// What a reader should know about the records behind the page.
pub(super) fn notices(reader: &Reader) -> Markup {
    html! {
        @if let unreadable @ 1.. = reader.unreadable() {
            p.notice.deny role="alert" {
                "Cannot be read, and so left out: " (counted(unreadable, "record")) ". "
                code { "tenter verify" } " says more."
            }
        }
        @if let spooled @ 1.. = reader.spooled() {
            p.notice { "Counted here, though still in the spool: " (counted(spooled as u64, "record")) "." }
        }
    }
}

/// Text from the log. Characters that would hide or reorder it are spelled out.
pub(super) fn text(text: &str) -> String {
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

/// The start of a text from the log, with a mark where it is cut.
pub(super) fn text_start(whole: &str, characters: usize) -> String {
    match whole.char_indices().nth(characters) {
        Some((cut, _)) => text(&whole[..cut]) + "…",
        None => text(whole),
    }
}

pub(super) fn local_time(time: Timestamp, format: &str) -> Markup {
    html! { time datetime=(time) { (time.to_zoned_datetime(TimeZone::system()).strftime(format)) } }
}

/// `1 call`, `2 calls`.
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// A heading for each day, above the first of `times` in it.
#[derive(Default)]
pub(super) struct Days(Option<jiff::civil::Date>);

impl Days {
    pub(super) fn heading(&mut self, time: Timestamp) -> Markup {
        let day = Some(time.to_zoned_datetime(TimeZone::system()).date());
        let is_new = std::mem::replace(&mut self.0, day) != day;
        html! { @if is_new { h2.day { (local_time(time, "%A, %b %-d, %Y")) } } }
    }
}
