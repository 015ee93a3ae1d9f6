//! Plots as inline SVG. Sizes are attributes, since the pages' policy allows no inline style.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use maud::{Markup, html};
use tenter_audit::thousands;

use super::{link, text};

const HEIGHT: f64 = 132.0;
const MOST_LABELS: usize = 7;
const RANKED: usize = 6;

/// Consecutive slots of local time.
pub(super) struct Slots {
    starts: Vec<ZonedDateTime>,
    format: &'static str,
}

impl Slots {
    /// Hours or days that cover `days` days, the last of them holding `end`.
    pub(super) fn ending_at(end: Timestamp, days: i64) -> Self {
        let end = end.to_zoned_datetime(TimeZone::system());
        let (last, step, count, format) = match days {
            1 => (
                end.with().minute(0).second(0).subsec_nanosecond(0).build(),
                Span::new().hours(1),
                24,
                "%H:%M",
            ),
            _ => (end.start_of_day(), Span::new().days(1), days, "%b %-d"),
        };
        let last = last.unwrap_or(end);
        let starts = (0..count).rev().map(|back| last.saturating_sub(step * back)).collect();
        Self { starts, format }
    }

    pub(super) fn start(&self) -> Timestamp {
        self.starts[0].timestamp()
    }

    fn index(&self, time: Timestamp) -> usize {
        self.starts.partition_point(|start| start.timestamp() <= time).saturating_sub(1)
    }
}

/// Stacked counts over time. Each series has a class for its colour, and a name.
pub(super) struct Columns<'s, const SERIES: usize> {
    slots: &'s Slots,
    series: [(&'static str, &'static str); SERIES],
    counts: Vec<[u64; SERIES]>,
}

impl<'s, const SERIES: usize> Columns<'s, SERIES> {
    pub(super) fn new(slots: &'s Slots, series: [(&'static str, &'static str); SERIES]) -> Self {
        Self { slots, series, counts: vec![[0; SERIES]; slots.starts.len()] }
    }

    /// Counts a call in each series that it belongs to.
    pub(super) fn add(&mut self, time: Timestamp, belongs: [bool; SERIES]) {
        for (count, belongs) in self.counts[self.slots.index(time)].iter_mut().zip(belongs) {
            *count += u64::from(belongs);
        }
    }

    pub(super) fn render(&self, title: &str) -> Markup {
        let top = round_up(self.counts.iter().map(|counts| counts.iter().sum()).max().unwrap_or(0));
        html! {
            section.card {
                .heading {
                    h2 { (title) }
                    ul.legend { @for (class, name) in self.series { li.(class) { (name) } } }
                }
                svg.columns role="img" aria-label=(title) height=(HEIGHT + 22.0) {
                    @for (value, y) in [(top, 0.0), (top / 2, HEIGHT / 2.0), (0, HEIGHT)] {
                        line x1="0" x2="100%" y1=(y + 0.5) y2=(y + 0.5) {}
                        text.value x="-8" y=(y + 4.0) { (thousands(value)) }
                    }
                    @for index in 0..self.counts.len() { (self.column(index, top)) }
                }
            }
        }
    }

    fn column(&self, index: usize, top: u64) -> Markup {
        let slots = self.counts.len();
        let percent = |slots_wide: f64| format!("{:.2}%", slots_wide * 100.0 / slots as f64);
        let scale = |count: u64| count as f64 * HEIGHT / top as f64;
        let label = self.slots.starts[index].strftime(self.slots.format);
        let counts = &self.counts[index];
        html! {
            @for (series, (class, name)) in self.series.iter().enumerate() {
                @if counts[series] > 0 {
                    rect.(class) x=(percent(index as f64 + 0.16)) width=(percent(0.68))
                        y=(HEIGHT - scale(counts[..=series].iter().sum())) height=(scale(counts[series])) {
                        title { (label) ": " (thousands(counts[series])) " " (name) }
                    }
                }
            }
            @if (slots - 1 - index).is_multiple_of(slots.div_ceil(MOST_LABELS)) {
                text x=(percent(index as f64 + 0.5)) y=(HEIGHT + 18.0) { (label) }
            }
        }
    }
}

/// The largest of `counts` as bars, each a link to a search by `parameter`.
pub(super) fn ranking(title: &str, parameter: &str, counts: &BTreeMap<String, u64>) -> Markup {
    let ranked = tenter_audit::ranked(counts);
    let most = ranked.first().map_or(1, |&(_, count)| count);
    html! {
        section.card {
            .heading { h2 { (title) } }
            @if ranked.is_empty() { p.empty { "None in this period." } }
            .ranking {
                @for (name, count) in ranked.into_iter().take(RANKED) {
                    a href=(link("search", parameter, name)) { (text(name)) }
                    progress max=(most) value=(count) aria-hidden="true" {}
                    span { (thousands(count)) }
                }
            }
        }
    }
}

/// A round, even number that is at least `count`, so that the middle line has a whole label.
fn round_up(count: u64) -> u64 {
    let unit = 10_u64.pow((count / 2).max(1).ilog10());
    count.max(1).next_multiple_of(2 * unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_of_a_plot_is_round_and_halves_evenly() {
        assert_eq!(
            [0, 1, 7, 19, 21, 130, 201, 1999].map(round_up),
            [2, 2, 8, 20, 40, 140, 400, 2000]
        );
    }
}
