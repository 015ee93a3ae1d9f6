//! The sessions with a call in a view.

use maud::{Markup, html};
use tenter_audit::{
    Figure, SeenValues, Stats, Summary, duration_text, project_name, short_ids, thousands,
};

use super::controls::controls;
use super::frame::{local_time, text, text_start};
use super::{Page, Problem, Site, session};
use crate::address::{Address, word};

const PAGE_SESSIONS: usize = 100;
const PROMPT_CHARACTERS: usize = 200;
const BADGES: [(Figure, &str); 3] =
    [(Figure::Denied, "denied"), (Figure::Asked, "asked"), (Figure::BlockedPrompts, "blocked")];

pub(super) fn render(site: &mut Site, address: &Address) -> Result<Page, Problem> {
    let (filter, skip) = (address.filter()?, address.parsed::<usize>("skip")?.unwrap_or(0));
    let (mut stats, mut seen) = (Stats::default(), SeenValues::default());
    site.reader.scan(&filter, |matches| {
        stats.add_matches(matches);
        seen.add(matches);
    })?;
    let all = stats.latest_sessions();
    let shown = Vec::from_iter(all.iter().copied().skip(skip).take(PAGE_SESSIONS));
    let summaries = site.reader.summaries(&shown, &filter)?;
    let page = |skip: usize| address.with("skip", skip).href("sessions");
    let heading = html! { "Sessions " span.count { (thousands(stats.sessions())) } };
    let content = html! {
        (controls("sessions", heading, address, &filter, &seen))
        section.card.list { (table(&summaries, &address.scope())) }
        nav.pages aria-label="Pages" {
            @if skip > 0 { a rel="prev" href=(page(skip.min(all.len()).saturating_sub(PAGE_SESSIONS))) { "Later sessions" } }
            @if all.len().saturating_sub(skip) > PAGE_SESSIONS { a rel="next" href=(page(skip + PAGE_SESSIONS)) { "Earlier sessions" } }
        }
    };
    Ok(Page { title: "Sessions".to_owned(), content })
}

/// The figures of each row are those within `scope`, and lead to its calls.
pub(super) fn table(summaries: &[Summary], scope: &Address) -> Markup {
    let ids = short_ids(summaries.iter().map(|summary| &*summary.session));
    html! {
        @if summaries.is_empty() {
            p.empty { "No session has a call in this period." }
        } @else {
            table {
                thead { tr {
                    th { "Session" } th { "Started" } th { "First prompt" } th { "Project" }
                    th { "Host" } th { "User" }
                    th.number { "Took" } th.number { "Tools" } th { "Decisions" }
                } }
                tbody { @for summary in summaries { (row(ids[&*summary.session], summary, scope)) } }
            }
        }
    }
}

fn row(id: &str, summary: &Summary, scope: &Address) -> Markup {
    let Summary { session, stats, folder, .. } = summary;
    let timeline = session::href(session);
    let calls = |figure| scope.with("session", session).with("show", word(figure)).href("calls");
    let prompt = text_start(summary.first_prompt.as_deref().unwrap_or_default(), PROMPT_CHARACTERS);
    html! {
        tr {
            td { a.id href=(timeline) { (text(id)) } }
            td.quiet { (local_time(summary.start, "%b %-d, %H:%M")) }
            // The id is the same link, so the keyboard passes over this one.
            td.wide { @if !prompt.is_empty() { a href=(timeline) tabindex="-1" { (prompt) } } }
            td title=(text(&folder.to_string_lossy())) { (text(&project_name(&summary.project))) }
            td { (text(&summary.host)) }
            td.quiet { (text(&summary.user)) "@" (text(&summary.machine)) }
            td.number { (duration_text(stats.metrics().duration_ms)) }
            td.number.tools { a.link href=(calls(Figure::ToolCalls)) { (thousands(stats.count(Figure::ToolCalls))) } }
            td.badges {
                @for (figure, name) in BADGES.into_iter().filter(|&(figure, _)| stats.count(figure) > 0) {
                    a.badge.(word(figure)) href=(calls(figure)) { (thousands(stats.count(figure))) " " (name) } " "
                }
            }
        }
    }
}
