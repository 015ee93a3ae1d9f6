//! One session as a timeline, with its subagents.

use std::collections::HashMap;

use jiff::Timestamp;
use maud::{Markup, html};
use tenter_audit::{
    Entry, Filter, Position, Record, Step, StepRef, Summary, duration_text, short_id, thousands,
};
use tenter_hooks::Decision;

use super::changes::Changes;
use super::frame::{Days, counted, local_time, text};
use super::{Page, Problem, Site, figures, sessions, step, waiting};
use crate::WaitingCall;
use crate::address::Address;

const PAGE_STEPS: usize = 250;
const LISTED_DENIALS: usize = 30;
const LISTED_NAMESAKES: usize = 50;
/// The style sheet indents this many levels of subagents.
const DEEPEST: usize = 4;

pub(super) fn href(session: &str) -> String {
    Address::default().with("id", session).href("session")
}

/// The page that holds this call or this ending, with its step open and in view.
pub(super) fn href_of_call(session: &str, position: &Position) -> String {
    Address::default().with("id", session).with("at", position).href("session") + "#here"
}

/// The steps on one page, and what surrounds them.
struct Timeline<'t> {
    session: &'t str,
    /// The places in the whole session of the steps that were denied, with their positions.
    denials: Vec<(usize, &'t Position)>,
    /// The place of the step that the address names.
    focus: Option<usize>,
    changes: Changes,
    waiting: &'t [WaitingCall],
}

pub(super) fn render(site: &mut Site, address: &Address) -> Result<Page, Problem> {
    let start =
        address.get("id").ok_or_else(|| Problem::bad_address("“id” must name a session."))?;
    let (at, skip) = (address.parsed::<Position>("at")?, address.parsed::<usize>("skip")?);
    let reader = &mut site.reader;
    let mut summaries = reader.summaries(&[start], &Filter::default())?;
    if summaries.is_empty() {
        let ids = reader.sessions_starting(start.trim())?;
        let ids = Vec::from_iter(ids.iter().map(String::as_str).take(LISTED_NAMESAKES));
        summaries = reader.summaries(&ids, &Filter::default())?;
    }
    let summary = match &summaries[..] {
        [] => {
            return Err(Problem::not_found(format!(
                "No session's id starts with “{start}”. It may have been pruned."
            )));
        }
        [summary] => summary,
        several => return Ok(choice(start, several)),
    };

    let session = &summary.session;
    let all = reader.timeline(session, at.as_ref())?;
    let focus = at.map(|at| {
        let place =
            all.iter().position(|step| step.call == at || step.ending.as_ref() == Some(&at));
        place.ok_or_else(|| Problem::not_found("The session has no call where “at” says."))
    });
    let focus = focus.transpose()?;
    let first =
        focus.or(skip).unwrap_or(0).min(all.len().saturating_sub(1)) / PAGE_STEPS * PAGE_STEPS;
    let shown = &all[first..all.len().min(first + PAGE_STEPS)];
    let mut entries =
        reader.entries(shown.iter().flat_map(|step| step.ending.iter().chain([&step.call])))?;
    let steps = Vec::from_iter(
        (first..)
            .zip(shown)
            .filter_map(|(place, at)| Some((place, at, read_step(&mut entries, at)?))),
    );

    let waiting = site.workspace.waiting_calls();
    let focused_first = steps.iter().filter(|(place, ..)| Some(*place) == focus).chain(&steps);
    let denials = all.iter().enumerate().filter(|(_, step)| step.decision == Some(Decision::Deny));
    let timeline = Timeline {
        session,
        denials: denials.map(|(place, step)| (place, &step.call)).collect(),
        focus,
        changes: Changes::read(
            &*site.workspace,
            &summary.folder,
            focused_first.map(|(.., step)| step),
        ),
        waiting: waiting.as_deref().unwrap_or_default(),
    };
    let pages = pages(session, first, all.len());
    let content = html! {
        (heading(summary))
        (waiting::list(waiting.clone(), |call| call.session == *session || summary.subagents.contains(&call.session)))
        (timeline.denials())
        (pages)
        (timeline.steps(&steps))
        (pages)
    };
    Ok(Page { title: format!("Session {}", short_id(session)), content })
}

fn read_step(entries: &mut HashMap<Position, Entry>, at: &StepRef) -> Option<Step> {
    let ending = at.ending.as_ref().and_then(|ending| entries.remove(ending));
    Some(Step { entry: entries.remove(&at.call)?, ending })
}

fn choice(start: &str, summaries: &[Summary]) -> Page {
    let title = format!("Several sessions start with “{start}”");
    let content = html! {
        .heading { h1 { (text(&title)) } }
        section.card.list { (sessions::table(summaries, &Address::default())) }
    };
    Page { title, content }
}

fn heading(summary: &Summary) -> Markup {
    let metrics = summary.stats.metrics();
    let fact = |name: &str, value: &str| html! { div { dt { (name) } dd { (text(value)) } } };
    let duration =
        html! { .tile { b { (duration_text(metrics.duration_ms)) } span { "Duration" } } };
    html! {
        a.link.back href="./" { "Overview" }
        .heading { h1 { "Session " span.id { (text(&summary.session)) } } }
        dl.facts {
            div { dt { "Started" } dd { (local_time(summary.start, "%b %-d, %Y, %H:%M %Z")) } }
            (fact("Project", &summary.folder.to_string_lossy()))
            (fact("Host", &summary.host))
            (fact("User", &format!("{}@{}", summary.user, summary.machine)))
            @if let Some(reason) = &summary.end_reason { (fact("Ended", reason)) }
            @if metrics.retries > 0 { (fact("Retries", &thousands(metrics.retries))) }
            @if let (Some(read), Some(written)) = (metrics.input_tokens, metrics.output_tokens) {
                (fact("Tokens", &format!("{} in, {} out", thousands(read), thousands(written))))
            }
        }
        (figures::tiles(duration, &summary.stats, &Address::default().with("session", &summary.session)))
    }
}

fn pages(session: &str, first: usize, steps: usize) -> Markup {
    let page =
        |skip: usize| Address::default().with("id", session).with("skip", skip).href("session");
    let next = first + PAGE_STEPS;
    html! {
        @if steps > PAGE_STEPS {
            nav.pages aria-label="Pages" {
                @if first > 0 { a rel="prev" href=(page(first - PAGE_STEPS)) { "Earlier" } }
                span.quiet { "Steps " (thousands(first as u64 + 1)) " to " (thousands(next.min(steps) as u64)) " of " (thousands(steps as u64)) }
                @if next < steps { a rel="next" href=(page(next)) { "Later" } }
                @if next + PAGE_STEPS < steps { a href=(page(steps - 1)) { "Last" } }
            }
        }
    }
}

impl Timeline<'_> {
    /// Links to the first denials, on whichever page they are. Each denial leads to the next.
    fn denials(&self) -> Markup {
        let rest = self.denials.len().saturating_sub(LISTED_DENIALS);
        html! {
            @if let Some((_, last)) = self.denials.last() {
                nav.denials aria-label="Denials" {
                    span.quiet { "Jump to a denial" }
                    @for (_, position) in self.denials.iter().take(LISTED_DENIALS) {
                        a.badge.deny href=(href_of_call(self.session, position)) {
                            (local_time(Timestamp::from_millisecond(position.time).unwrap_or_default(), "%b %-d, %H:%M:%S"))
                        }
                    }
                    @if rest > 0 { a.link href=(href_of_call(self.session, last)) { "the last of " (counted(rest as u64, "other")) } }
                }
            }
        }
    }

    /// Each run of steps by one subagent gets a frame, since several may work at once.
    fn steps(&self, steps: &[(usize, &StepRef, Step)]) -> Markup {
        let mut days = Days::default();
        html! {
            section.card.list #timeline {
                @for run in steps.chunk_by(|one, next| one.2.entry.record.agent_id == next.2.entry.record.agent_id) {
                    @let (_, StepRef { depth, .. }, first) = &run[0];
                    (days.heading(first.entry.record.time))
                    div class={ "depth-" ((*depth).min(DEEPEST)) } {
                        (subagent_name(&first.entry.record))
                        @for (place, at, step) in run { (days.heading(step.entry.record.time)) (self.step(*place, at, step)) }
                    }
                }
            }
        }
    }

    fn step(&self, place: usize, at: &StepRef, step: &Step) -> Markup {
        let (is_focus, own_page) =
            (self.focus == Some(place), href_of_call(self.session, &at.call));
        html! {
            details.call.(step::classes(step)) id=[is_focus.then_some("here")] open[is_focus] {
                summary.line { (step::line(step, step.entry.record.time, self.waiting, html! {})) }
                .records {
                    (self.neighbouring_denials(place))
                    (step::texts(step))
                    (self.changes.of(step, (!is_focus).then_some(&own_page)))
                    (step::records(step, (!is_focus).then_some(&own_page)))
                }
            }
        }
    }

    fn neighbouring_denials(&self, place: usize) -> Markup {
        let Ok(denial) = self.denials.binary_search_by_key(&place, |&(place, _)| place) else {
            return html! {};
        };
        let link = |name, denial: Option<usize>| {
            html! {
                @if let Some((_, position)) = denial.and_then(|denial| self.denials.get(denial)) {
                    a.link href=(href_of_call(self.session, position)) { (name) }
                }
            }
        };
        html! {
            p.neighbours {
                span.quiet { "Denial " (denial + 1) " of " (self.denials.len()) }
                (link("Previous denial", denial.checked_sub(1)))
                (link("Next denial", Some(denial + 1)))
            }
        }
    }
}

fn subagent_name(record: &Record) -> Markup {
    html! {
        @if let Some(id) = &record.agent_id {
            p.subagent {
                "Subagent " b { (text(record.agent_type.as_deref().unwrap_or_default())) }
                " " span.id { (text(short_id(id))) }
            }
        }
    }
}
