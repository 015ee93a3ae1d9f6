//! The first page: figures, plots and sessions of a period.

use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;
use tenter_audit::{
    Error, Filter, Outcome, Source, Stats, Summary, duration_text, summaries, thousands,
};
use tenter_hooks::{Decision, HookKind};

use super::plot::{Columns, Slots, ranking};
use super::{Page, common_tiles, frame, link, local_time, message, short_id, text, tile};

const PERIODS: [(i64, &str); 5] =
    [(1, "24 hours"), (7, "7 days"), (30, "30 days"), (90, "90 days"), (365, "Year")];
const SESSIONS: usize = 30;

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Overview {
    days: i64,
    /// How many later sessions to pass over.
    skip: usize,
}

impl Default for Overview {
    fn default() -> Self {
        Self { days: 30, skip: 0 }
    }
}

impl Page for Overview {
    fn render(&self, source: &mut dyn Source) -> Result<Option<Markup>, Error> {
        let Some(latest) = source.sessions("")?.iter().map(|session| session.last_time).max()
        else {
            return Ok(Some(message(
                "Nothing is on record yet. `tenter init` installs the hooks.",
            )));
        };
        // The period ends with the log, so that an old log does not look empty.
        let end = Timestamp::from_millisecond(latest).unwrap_or_default().min(Timestamp::now());
        let slots = Slots::ending_at(end, self.days.clamp(1, 365));
        let (stats, plots) = measure(source, &slots)?;
        let everything = Filter::default();
        let sessions = summaries(source, &everything)?.skip(self.skip).take(SESSIONS + 1);
        let sessions = sessions.collect::<Result<Vec<_>, _>>()?;

        Ok(Some(frame(
            "Overview",
            "",
            html! {
                .heading {
                    h1 { (local_time(slots.start(), "%b %-d")) " to " (local_time(end, "%b %-d, %Y")) }
                    nav.periods aria-label="Period" {
                        @for (days, name) in PERIODS {
                            @let current = (days == self.days).then_some("page");
                            a href={ "?days=" (days) } aria-current=[current] { (name) }
                        }
                    }
                }
                .tiles { (tile("Sessions", thousands(stats.sessions), "")) (common_tiles(&stats)) }
                .pair {
                    (plots)
                    (ranking("Calls by tool", "tool", &stats.metrics.tool_calls))
                    (ranking("Decisions by rule", "rule", &stats.metrics.decisions_by_rule))
                }
                (self.session_list(&sessions))
            },
        )))
    }
}

impl Overview {
    fn session_list(&self, sessions: &[Summary]) -> Markup {
        let page = |skip: usize| format!("?days={}&skip={skip}#sessions", self.days);
        html! {
            section.card.list #sessions {
                table {
                    thead { tr {
                        th { "Session" } th { "Started" } th { "First prompt" } th { "Project" }
                        th { "Agent" } th { "Account" }
                        th.number { "Took" } th.number { "Tools" } th { "Decisions" }
                    } }
                    tbody { @for session in sessions.iter().take(SESSIONS) { (session_row(session)) } }
                }
            }
            nav.pages {
                @if self.skip > 0 { a href=(page(self.skip.saturating_sub(SESSIONS))) { "Later sessions" } }
                @if sessions.len() > SESSIONS { a href=(page(self.skip + SESSIONS)) { "Earlier sessions" } }
            }
        }
    }
}

fn measure(source: &mut dyn Source, slots: &Slots) -> Result<(Stats, Markup), Error> {
    let mut stats = Stats::default();
    let mut activity = Columns::new(slots, [("tools", "tool calls"), ("prompts", "prompts")]);
    let series = [("deny", "denied"), ("ask", "asked"), ("observed", "observed")];
    let mut decisions = Columns::new(slots, series);
    let outcomes =
        [Outcome::Decided(Decision::Deny), Outcome::Decided(Decision::Ask), Outcome::Observed];
    Filter { since: Some(slots.start()), ..Filter::default() }.for_each(source, |entry| {
        let record = &entry.record;
        let is_prompt = record.hook == HookKind::UserPromptSubmitted && record.agent_id.is_none();
        activity.add(record.time, [record.hook == HookKind::PreToolUse, is_prompt]);
        decisions.add(record.time, outcomes.map(|outcome| outcome.holds_for(record)));
        stats.add(&entry);
        Ok::<_, Error>(())
    })?;
    Ok((stats, html! { (activity.render("Activity")) (decisions.render("Decisions")) }))
}

fn session_row(summary: &Summary) -> Markup {
    let Summary { session, stats, folder, .. } = summary;
    let timeline = link("session", "id", session);
    let prompt: String =
        summary.first_prompt.iter().flat_map(|text| text.chars()).take(200).collect();
    let project = tenter_audit::project_name(&summary.project);
    html! {
        tr {
            td { a.id href=(timeline) { (short_id(session)) } }
            td.quiet { (local_time(summary.start, "%b %-d, %H:%M")) }
            td.wide { a href=(timeline) { (text(&prompt)) } }
            td title=(text(&folder.to_string_lossy())) { (text(&project)) }
            td { (text(&summary.host)) }
            td.quiet { (text(&summary.user)) "@" (text(&summary.machine)) }
            td.number { (duration_text(stats.metrics.duration_ms)) }
            td.number { (thousands(stats.tool_calls())) }
            td {
                @if stats.stopped() > 0 { span.badge.deny { (stats.stopped()) " denied" } " " }
                @if stats.metrics.asked > 0 { span.badge.ask { (stats.metrics.asked) " asked" } }
            }
        }
    }
}
