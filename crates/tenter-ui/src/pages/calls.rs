//! The calls behind a figure, or those that a search finds, the latest first.

use std::collections::HashMap;

use jiff::Timestamp;
use maud::{Markup, html};
use tenter_audit::{
    Entry, Figure, Filter, Found, Position, Reader, SeenValues, Step, project_name, short_ids,
    thousands,
};

use super::controls::controls;
use super::figures::{figure_name, ranking_name};
use super::frame::{Days, local_time, text};
use super::{Page, Problem, Site, session, sessions, step};
use crate::address::{ALL_TIME, Address};

const PAGE_CALLS: usize = 200;
/// How many records one page of a search reads. The index leaves few to read that do not match.
const SEARCH_RECORDS: usize = 20_000;
/// A shorter text is the start of too many ids to be meant as one.
const SHORTEST_ID: usize = 4;
const FOUND_SESSIONS: usize = 10;

/// One row of the list.
struct Hit {
    /// The record that the filter took, which may be the ending of `step`.
    position: Position,
    step: Step,
}

pub(super) fn render(site: &mut Site, address: &Address) -> Result<Page, Problem> {
    let (reader, mut filter, before) =
        (&mut site.reader, address.filter()?, address.parsed("before")?);
    let picks_records = filter.ranked.is_some()
        || filter.text.is_some()
        || filter.rule.is_some()
        || !filter.outcomes.is_empty();
    filter.figure = filter.figure.or((!picks_records).then_some(Figure::Everything));

    let is_first_page = before.is_none();
    let Found { calls, rest_before } =
        reader.latest(&filter, before, PAGE_CALLS, SEARCH_RECORDS)?;
    let is_full = calls.len() == PAGE_CALLS;
    let hits = with_their_steps(reader, calls, &filter)?;
    let (mut total, mut seen) = (0, SeenValues::default());
    let count = match filter.text {
        // Only reading a record tells whether it holds the text, so a long search has no total.
        Some(_) if !is_first_page => format!("{} earlier", hits.len()),
        Some(_) if rest_before.is_some() => format!("the latest {}", hits.len()),
        Some(_) => hits.len().to_string(),
        None => {
            reader.scan(&filter, |matches| {
                total += matches.count();
                seen.add(matches);
            })?;
            thousands(total)
        }
    };
    let named_sessions = sessions_named(reader, address, is_first_page)?;

    let title = title(&filter);
    let heading = html! { (text(&title)) " " span.count { (count) } };
    let content = html! {
        (controls("calls", heading, address, &filter, &seen))
        (named_sessions)
        section.card.list #calls {
            @if hits.is_empty() && rest_before.is_none() { (nothing(address, &filter)) }
            (list(&hits, &filter, site.workspace.waiting_calls().as_deref().unwrap_or_default()))
            @if let Some(rest) = rest_before.as_ref().filter(|_| !is_full) {
                p.empty { "Searched back to " (local_time(Timestamp::from_millisecond(rest.time).unwrap_or_default(), "%b %-d, %Y, %H:%M")) "." }
            }
        }
        nav.pages aria-label="Pages" {
            @if !is_first_page { a href=(address.without(&["before"]).href("calls")) { "Latest calls" } }
            @if let Some(rest) = rest_before { a rel="next" href=(address.with("before", rest).href("calls")) { "Earlier calls" } }
        }
    };
    Ok(Page { title, content })
}

fn title(filter: &Filter) -> String {
    let ranked =
        filter.ranked.as_ref().map(|(ranking, name)| format!("{}: {name}", ranking_name(*ranking)));
    let searched = filter.text.as_ref().map(|text| format!("Calls with “{text}”"));
    let parts = Vec::from_iter(
        filter
            .figure
            .map(|it| figure_name(it).to_owned())
            .into_iter()
            .chain(ranked)
            .chain(searched),
    );
    if parts.is_empty() { "Calls".to_owned() } else { parts.join(" · ") }
}

/// Joins each record with the other half of its step. A search lists a call once, though its
/// result repeats its arguments.
fn with_their_steps(
    reader: &mut Reader,
    calls: Vec<(Position, Entry)>,
    filter: &Filter,
) -> Result<Vec<Hit>, Problem> {
    let links = reader.links(&Vec::from_iter(
        calls.iter().map(|(position, entry)| (position, &*entry.session)),
    ))?;
    let other_halves =
        links.iter().map(|(own, link)| if *own == link.call { &link.ending } else { &link.call });
    let mut others: HashMap<_, _> = reader.entries(other_halves)?;
    let hit = |(position, entry): (Position, Entry)| {
        let step = match links.get(&position) {
            Some(link) if link.call == position => {
                Step { entry, ending: others.remove(&link.ending) }
            }
            Some(link) => match others.remove(&link.call) {
                Some(call) if filter.text.is_some() && filter.matches(&call) => return None,
                Some(call) => Step { entry: call, ending: Some(entry) },
                None => Step { entry, ending: None },
            },
            None => Step { entry, ending: None },
        };
        Some(Hit { position, step })
    };
    Ok(calls.into_iter().filter_map(hit).collect())
}

fn list(hits: &[Hit], filter: &Filter, waiting: &[crate::WaitingCall]) -> Markup {
    let (ids, mut days) =
        (short_ids(hits.iter().map(|hit| &*hit.step.entry.session)), Days::default());
    html! {
        @for Hit { position, step } in hits {
            @let (Entry { session, record, .. }, time) = (&step.entry, Timestamp::from_millisecond(position.time).unwrap_or_default());
            (days.heading(time))
            a.call.line.(step::classes(step)) href=(session::href_of_call(session, position)) {
                (step::line(step, time, waiting, html! {
                    @if let Some(searched) = &filter.text { (passage(step, searched)) }
                    span.origin {
                        b { (text(&project_name(record.project()))) }
                        span { (text(&record.host)) }
                        span { (text(&record.user)) "@" (text(&record.machine)) }
                        span.id { (text(ids[&**session])) }
                    }
                }))
            }
        }
    }
}

/// Where the searched text is, which may be in a part of the step that its line does not show.
fn passage(step: &Step, searched: &str) -> Markup {
    let in_call = step.entry.record.passage_with(searched).map(|passage| ("", passage));
    let found = in_call
        .or_else(|| Some(("result: ", step.ending.as_ref()?.record.passage_with(searched)?)));
    let is_whole_line = |[before, hit, after]: &[String; 3]| {
        [&**before, hit, after].concat() == step.entry.record.subject()
    };
    html! {
        @if let Some((part, [before, hit, after])) = found.filter(|(_, passage)| !is_whole_line(passage)) {
            span.passage { (part) (text(&before)) mark { (text(&hit)) } (text(&after)) }
        }
    }
}

/// The sessions whose id starts with the searched text.
fn sessions_named(
    reader: &mut Reader,
    address: &Address,
    is_first_page: bool,
) -> Result<Markup, Problem> {
    let Some(start) = address.get("text").filter(|text| is_first_page && !text.contains('\0'))
    else {
        return Ok(html! {});
    };
    let mut ids = if start.len() >= SHORTEST_ID {
        reader.sessions_starting(start)?
    } else {
        Default::default()
    };
    ids.insert(start.to_owned());
    let ids = Vec::from_iter(ids.iter().map(String::as_str).take(FOUND_SESSIONS + 1));
    let summaries = reader.summaries(&ids, &Filter::default())?;
    Ok(html! {
        @if !summaries.is_empty() {
            section.card.list #sessions {
                .heading { h2 { "Sessions whose id starts with this" } }
                (sessions::table(&summaries, &Address::default()))
            }
        }
    })
}

fn nothing(address: &Address, filter: &Filter) -> Markup {
    let all_time = address.without(&["until", "from", "to", "before"]).with("since", ALL_TIME);
    html! {
        p.empty {
            "No call matches"
            @if filter.since.or(filter.until).is_some() { " in this period. " a.link href=(all_time.href("calls")) { "Look in the whole log" } }
            "."
        }
    }
}
