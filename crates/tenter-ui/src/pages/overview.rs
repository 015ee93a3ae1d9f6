//! The first page: figures, plots, rankings and sessions of a period.

use jiff::Timestamp;
use maud::html;
use tenter_audit::{Figure, Ranking, SeenValues, Stats, thousands};

use super::controls::controls;
use super::plot::{Counts, Slots};
use super::{Page, Problem, Site, figures, sessions, waiting};
use crate::address::Address;

const DEFAULT_PERIOD: &str = "30d";
const SESSIONS: usize = 10;
const ACTIVITY: [Figure; 2] = [Figure::ToolCalls, Figure::Prompts];
const DECISIONS: [Figure; 4] =
    [Figure::Denied, Figure::BlockedPrompts, Figure::Asked, Figure::Observed];

pub(super) fn render(site: &mut Site, address: &Address) -> Result<Page, Problem> {
    let has_period = address.get("since").or(address.get("until")).is_some();
    let scope = &if has_period { address.clone() } else { address.with("since", DEFAULT_PERIOD) };
    let (filter, title) = (scope.filter()?, "Overview".to_owned());
    let Some(earliest) = site.reader.earliest() else {
        let content = html! { p.empty { "Nothing is on record yet. " code { "tenter init" } " installs the hooks." } };
        return Ok(Page { title, content });
    };
    let start = filter.since.or(Timestamp::from_millisecond(earliest).ok()).unwrap_or_default();
    let slots = Slots::covering(start, filter.until.unwrap_or_else(Timestamp::now));
    let (mut stats, mut counts, mut seen) =
        (Stats::default(), Counts::new(&slots), SeenValues::default());
    site.reader.scan(&filter, |matches| {
        stats.add_matches(matches);
        counts.add(matches);
        seen.add(matches);
    })?;
    let latest = stats.latest_sessions();
    let latest = site.reader.summaries(&latest[..latest.len().min(SESSIONS)], &filter)?;

    let is_shown = |ranking: &Ranking| match ranking {
        Ranking::Project | Ranking::Rule | Ranking::Tool => true,
        Ranking::ObservedRule => !stats.ranking(*ranking).is_empty(),
        Ranking::Machine | Ranking::User => stats.ranking(*ranking).len() > 1,
    };
    let rankings = [
        Ranking::Project,
        Ranking::Rule,
        Ranking::Tool,
        Ranking::ObservedRule,
        Ranking::Machine,
        Ranking::User,
    ];
    let sessions_tile = html! {
        a.tile.sessions.zero[stats.sessions() == 0] href=(scope.href("sessions")) {
            b { (thousands(stats.sessions())) } span { "Sessions" }
        }
    };
    let content = html! {
        (controls("./", html! { "Overview" }, scope, &filter, &seen))
        (waiting::list(site.workspace.waiting_calls(), |_| true))
        (figures::tiles(sessions_tile, &stats, scope))
        a.skip href="#rankings" { "Skip the plots" }
        .pair { (counts.plot("Activity", &ACTIVITY, scope)) (counts.plot("Decisions", &DECISIONS, scope)) }
        .rankings #rankings { @for ranking in rankings.into_iter().filter(is_shown) { (figures::top(ranking, &stats, scope)) } }
        section.card.list #sessions {
            .heading {
                h2 { "Latest sessions" }
                @if stats.sessions() > SESSIONS as u64 {
                    a.link href=(scope.href("sessions")) { "All " (thousands(stats.sessions())) }
                }
            }
            (sessions::table(&latest, scope))
        }
    };
    Ok(Page { title, content })
}
