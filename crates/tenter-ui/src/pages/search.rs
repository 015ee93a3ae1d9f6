//! Hook calls that match a search, from the latest session back.

use std::collections::VecDeque;

use maud::{Markup, html};
use serde::Deserialize;
use tenter_audit::{Entry, Error, Filter, Outcome, Scope, SessionRef, Source, Step};

use super::{Page, call, frame, local_time, session, short_id, text};

const RESULTS: usize = 200;

/// A browser sends a field that was left blank as an empty text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Search {
    text: String,
    decision: String,
    tool: String,
    rule: String,
    user: String,
}

/// Matching calls of one session, each with its number within the session.
type Found = VecDeque<(usize, Entry)>;

impl Page for Search {
    fn render(&self, source: &mut dyn Source) -> Result<Option<Markup>, Error> {
        let filter = self.filter();
        let (mut sessions, mut room) = (Vec::new(), RESULTS);
        for session in filter.sessions(source)? {
            let found = last_matches(source, &session, &filter, room)?;
            room -= found.len();
            sessions.extend(results(found));
            if room == 0 {
                break;
            }
        }
        Ok(Some(frame(
            "Search",
            &self.text,
            html! {
                .heading {
                    h1 {
                        @match RESULTS - room {
                            0 => "No call matches",
                            1 => "1 call matches",
                            RESULTS => { "The latest " (RESULTS) " calls that match" }
                            found => { (found) " calls match" }
                        }
                    }
                }
                (self.form())
                @for session in sessions { (session) }
            },
        )))
    }
}

impl Search {
    fn filter(&self) -> Filter {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        Filter {
            text: given(&self.text),
            outcomes: self.decision.parse().into_iter().collect(),
            tool: given(&self.tool),
            rule: given(&self.rule),
            user: given(&self.user),
            ..Filter::default()
        }
    }

    fn form(&self) -> Markup {
        let field =
            |label, name, value: &str| html! { label { (label) input name=(name) value=(value); } };
        html! {
            form.filters action="search" {
                (field("Text", "text", &self.text))
                label {
                    "Decision"
                    select name="decision" {
                        option value="" { "any" }
                        @for outcome in Outcome::ALL {
                            option selected[self.decision.parse() == Ok(outcome)] { (outcome) }
                        }
                    }
                }
                (field("Tool", "tool", &self.tool))
                (field("Rule", "rule", &self.rule))
                (field("Account", "user", &self.user))
                button { "Search" }
            }
        }
    }
}

fn last_matches(
    source: &mut dyn Source,
    session: &SessionRef,
    filter: &Filter,
    most: usize,
) -> Result<Found, Error> {
    let mut found = Found::new();
    for (index, entry) in Scope::session(&session.id).entries(source, &session.log).enumerate() {
        found.extend(Some((index, entry?)).filter(|(_, entry)| filter.matches(entry)));
        if found.len() > most {
            found.pop_front();
        }
    }
    Ok(found)
}

fn results(found: Found) -> Option<Markup> {
    let (index, Entry { seq, session, record, .. }) = found.front()?.clone();
    Some(html! {
        section.card.list {
            p.origin {
                a.id href={ (session::page(&session, index)) "#r" (seq) } { (short_id(&session)) }
                (local_time(record.time, "%b %-d, %Y"))
                span { (text(&record.folder.to_string_lossy())) }
                span { (text(&record.host)) }
            }
            @for (_, entry) in found { (call::line(&Step { entry, ending: None })) }
        }
    })
}
