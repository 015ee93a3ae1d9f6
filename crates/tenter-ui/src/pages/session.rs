//! One session as a timeline, with its subagents.

use maud::{Markup, html};
use serde::Deserialize;
use tenter_audit::{
    Agents, Entry, Error, Filter, Record, Source, Summary, duration_text, steps, thousands,
};

use super::{Page, call, common_tiles, frame, link, local_time, short_id, text, tile};

const PAGE_RECORDS: usize = 1000;
/// The style sheet indents this many levels of subagents.
const DEEPEST: usize = 4;

#[derive(Deserialize)]
pub(crate) struct Session {
    id: String,
    /// How many of its records to pass over.
    #[serde(default)]
    skip: usize,
}

impl Page for Session {
    fn render(&self, source: &mut dyn Source) -> Result<Option<Markup>, Error> {
        let (mut summary, mut agents) = (None::<Summary>, Agents::default());
        let (mut shown, mut records) = (Vec::new(), 0);
        Filter { session: Some(self.id.clone()), ..Filter::default() }.for_each(
            source,
            |entry| {
                summary.get_or_insert_with(|| Summary::starting_with(&entry)).add(&entry);
                agents.depth(&entry.record);
                if records >= self.skip && shown.len() < PAGE_RECORDS {
                    shown.push(entry);
                }
                records += 1;
                Ok::<_, Error>(())
            },
        )?;
        let previous = self.skip.saturating_sub(PAGE_RECORDS);
        let next = self.skip.saturating_add(PAGE_RECORDS);
        Ok(summary.map(|summary| {
            frame(
                &format!("Session {}", short_id(&self.id)),
                "",
                html! {
                    (heading(&summary))
                    (timeline(shown, agents))
                    nav.pages {
                        @if self.skip > 0 { a href=(page(&self.id, previous)) { "Earlier" } }
                        @if next < records { a href=(page(&self.id, next)) { "Later" } }
                    }
                },
            )
        }))
    }
}

/// The page of a session's timeline that holds its record number `index`.
pub(super) fn page(id: &str, index: usize) -> String {
    format!("{}&skip={}", link("session", "id", id), index - index % PAGE_RECORDS)
}

fn heading(summary: &Summary) -> Markup {
    let metrics = &summary.stats.metrics;
    let fact = |name: &str, value: &str| html! { div { dt { (name) } dd { (text(value)) } } };
    html! {
        .heading { h1 { "Session " span.id { (text(&summary.session)) } } }
        dl.facts {
            div { dt { "Started" } dd { (local_time(summary.start, "%b %-d, %Y, %H:%M %Z")) } }
            (fact("Project", &summary.folder.to_string_lossy()))
            (fact("Agent", &summary.host))
            (fact("Account", &format!("{}@{}", summary.user, summary.machine)))
            @if let Some(reason) = &summary.end_reason { (fact("Ended", reason)) }
            @if metrics.retries > 0 { (fact("Retries", &thousands(metrics.retries))) }
            @if let (Some(read), Some(written)) = (metrics.input_tokens, metrics.output_tokens) {
                (fact("Tokens", &format!("{} in, {} out", thousands(read), thousands(written))))
            }
        }
        .tiles { (tile("Duration", duration_text(metrics.duration_ms), "")) (common_tiles(&summary.stats)) }
    }
}

/// Each run of steps by one subagent gets a frame, since several may work at once.
fn timeline(entries: Vec<Entry>, mut agents: Agents) -> Markup {
    let steps = steps(entries);
    html! {
        section.card.list {
            @for run in steps.chunk_by(|one, next| one.entry.record.agent_id == next.entry.record.agent_id) {
                @let record = &run[0].entry.record;
                div class={ "depth-" (agents.depth(record).min(DEEPEST)) } {
                    (subagent_name(record))
                    @for step in run { (call::line(step)) }
                }
            }
        }
    }
}

fn subagent_name(record: &Record) -> Markup {
    html! {
        @if let Some(id) = &record.agent_id {
            p.subagent {
                "Subagent " b { (text(record.agent_type.as_deref().unwrap_or_default())) }
                " " span.id { (short_id(id)) }
            }
        }
    }
}
