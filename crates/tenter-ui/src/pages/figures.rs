//! Tiles and rankings. Each shows a count, and links to the calls by the definition that it was
//! counted by.

use std::collections::HashMap;

use maud::{Markup, html};
use tenter_audit::{Figure, Ranking, SeenValues, Stats, project_name, ranked, thousands};

use super::controls::controls;
use super::frame::{counted, text};
use super::{Page, Problem, Site};
use crate::address::{Address, word};

const TILES: [Figure; 9] = [
    Figure::Prompts,
    Figure::ToolCalls,
    Figure::Denied,
    Figure::Asked,
    Figure::BlockedPrompts,
    Figure::ChangedFiles,
    Figure::Masked,
    Figure::Errors,
    Figure::FailedHooks,
];
const TOP_ROWS: usize = 6;

pub(super) fn figure_name(figure: Figure) -> &'static str {
    match figure {
        Figure::Everything => "All calls",
        Figure::Prompts => "Prompts",
        Figure::BlockedPrompts => "Blocked prompts",
        Figure::ToolCalls => "Tool calls",
        Figure::Denied => "Denied",
        Figure::Asked => "Asked",
        Figure::Observed => "Observed",
        Figure::ChangedFiles => "Calls that changed files",
        Figure::Masked => "Calls with secrets masked",
        Figure::Errors => "Errors",
        Figure::FailedHooks => "Calls with a failed hook",
    }
}

pub(super) fn ranking_name(ranking: Ranking) -> &'static str {
    match ranking {
        Ranking::Tool => "Calls by tool",
        Ranking::Rule => "Decisions by rule",
        Ranking::ObservedRule => "Observed decisions by rule",
        Ranking::Project => "Denied calls by project",
        Ranking::Machine => "Tool calls by machine",
        Ranking::User => "Tool calls by user",
    }
}

/// `first` is the tile that is not a count of calls.
pub(super) fn tiles(first: Markup, stats: &Stats, scope: &Address) -> Markup {
    html! {
        .tiles {
            (first)
            @for figure in TILES {
                @let count = stats.count(figure);
                a.tile.(word(figure)).zero[count == 0] href=(scope.with("show", word(figure)).href("calls")) {
                    b { (thousands(count)) } span { (figure_name(figure)) }
                }
            }
        }
    }
}

/// The top of a ranking, with a link to all of it.
pub(super) fn top(ranking: Ranking, stats: &Stats, scope: &Address) -> Markup {
    let all = stats.ranking(ranking).len();
    html! {
        section.card id=(word(ranking)) {
            .heading {
                h2 { (ranking_name(ranking)) }
                @if all > TOP_ROWS {
                    a.link href=(scope.with("by", word(ranking)).href("ranking")) { "All " (thousands(all as u64)) }
                }
            }
            (rows(ranking, stats, scope, TOP_ROWS))
        }
    }
}

/// The page with a whole ranking.
pub(super) fn render_ranking(site: &mut Site, address: &Address) -> Result<Page, Problem> {
    let rankings = || Ranking::ALL.map(word).join(", ");
    let missing = || Problem::bad_address(format!("“by” must name a ranking: {}.", rankings()));
    let (ranking, scope) = (address.variant("by")?.ok_or_else(missing)?, address.scope());
    let (filter, mut stats, mut seen) = (scope.filter()?, Stats::default(), SeenValues::default());
    site.reader.scan(&filter, |matches| {
        stats.add_matches(matches);
        seen.add(matches);
    })?;
    let title = ranking_name(ranking);
    let heading =
        html! { (title) " " span.count { (counted(stats.ranking(ranking).len() as u64, "row")) } };
    let content = html! {
        (controls("ranking", heading, address, &filter, &seen))
        section.card { (rows(ranking, &stats, &scope, usize::MAX)) }
    };
    Ok(Page { title: title.to_owned(), content })
}

fn rows(ranking: Ranking, stats: &Stats, scope: &Address, most: usize) -> Markup {
    let ranked = ranked(stats.ranking(ranking));
    let largest = ranked.first().map_or(1, |&(_, count)| count);
    let short = |name: &str| {
        if ranking == Ranking::Project { project_name(name.as_ref()) } else { name.to_owned() }
    };
    let mut namesakes = HashMap::<_, usize>::new();
    ranked.iter().for_each(|(name, _)| *namesakes.entry(short(name)).or_default() += 1);
    // Two projects may have one name, and then their roots tell them apart.
    let label = |name: &str| {
        Some(short(name)).filter(|short| namesakes[short] == 1).unwrap_or(name.to_owned())
    };
    html! {
        @if ranked.is_empty() { p.empty { "None in this period." } }
        .ranking {
            @for (name, count) in ranked.into_iter().take(most) {
                a href=(scope.with("by", word(ranking)).with("name", name).href("calls")) title=(text(name)) {
                    span.name { @if name.is_empty() { "(no name)" } (text(&label(name))) }
                    progress max=(largest) value=(count) aria-hidden="true" {}
                    b { (thousands(count)) }
                }
            }
        }
    }
}
