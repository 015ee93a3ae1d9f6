//! Plots as inline SVG. Sizes are attributes, since the pages' policy allows no inline style.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use maud::{Markup, html};
use tenter_audit::{Figure, FiguresOverTime, Matches, thousands};

use super::figures::figure_name;
use crate::address::{Address, word};

const HEIGHT: f64 = 132.0;
/// A bar of one call among thousands must still be seen, and hit.
const LEAST_BAR: f64 = 4.0;
const MOST_LABELS: usize = 5;
const MOST_SLOTS: usize = 120;

/// Consecutive slots of local time. The first has no start and the last no end but the period's,
/// so each call of the period lies in exactly one.
pub(super) struct Slots {
    starts: Vec<ZonedDateTime>,
    format: &'static str,
}

impl Slots {
    pub(super) fn covering(start: Timestamp, end: Timestamp) -> Self {
        let days = end.duration_since(start).as_hours() / 24;
        let start = start.min(end).to_zoned_datetime(TimeZone::system());
        let midnight = |day: Result<ZonedDateTime, jiff::Error>| day?.start_of_day();
        let (first, step, format): (_, Span, _) = match days {
            ..2 => {
                (start.with().minute(0).second(0).subsec_nanosecond(0).build(), 1.hour(), "%H:%M")
            }
            2..100 => (start.start_of_day(), 1.day(), "%b %-d"),
            100..400 => (start.start_of_day(), 1.week(), "%b %-d"),
            400..3000 => (midnight(start.first_of_month()), 1.month(), "%b %Y"),
            _ => (midnight(start.first_of_year()), (1 + days / 30_000).years(), "%Y"),
        };
        let first = first.unwrap_or(start);
        let later = (1..MOST_SLOTS as i64)
            .map_while(|count| first.checked_add(step.checked_mul(count).ok()?).ok());
        let later = later.take_while(|start| start.timestamp() < end);
        Self { starts: std::iter::once(first.clone()).chain(later).collect(), format }
    }

    /// The period narrowed to one slot.
    fn narrow(&self, scope: &Address, slot: usize) -> Address {
        let from = self.starts.get(slot).filter(|_| slot > 0).map(|start| ("from", start));
        let to = self.starts.get(slot + 1).map(|start| ("to", start));
        from.into_iter()
            .chain(to)
            .fold(scope.clone(), |scope, (name, time)| scope.with(name, time.timestamp()))
    }
}

/// Each figure in each slot.
pub(super) struct Counts<'s> {
    slots: &'s Slots,
    figures: FiguresOverTime,
}

impl<'s> Counts<'s> {
    pub(super) fn new(slots: &'s Slots) -> Self {
        let bounds = slots.starts[1..].iter().map(|start| start.timestamp().as_millisecond());
        Self { slots, figures: FiguresOverTime::new(bounds.collect()) }
    }

    pub(super) fn add(&mut self, matches: &Matches<'_>) {
        self.figures.add(matches);
    }

    /// The `series` stacked, each bar a link to its calls.
    pub(super) fn plot(&self, title: &str, series: &[Figure], scope: &Address) -> Markup {
        let slots = 0..self.slots.starts.len();
        let totals =
            slots.clone().map(|slot| series.iter().map(|&it| self.figures.count(slot, it)).sum());
        let top = round_up(totals.max().unwrap_or(0));
        html! {
            section.card {
                .heading {
                    h2 { (title) }
                    ul.legend {
                        @for &figure in series {
                            li.(word(figure)) { a href=(scope.with("show", word(figure)).href("calls")) { (figure_name(figure)) } }
                        }
                    }
                }
                svg.columns role="group" aria-label=(title) height=(HEIGHT + 22.0) {
                    @for (value, y) in [(top, 0.0), (top / 2, HEIGHT / 2.0), (0, HEIGHT)] {
                        line x1="0" x2="100%" y1=(y + 0.5) y2=(y + 0.5) {}
                        text.value x="-8" y=(y + 4.0) { (axis_label(value)) }
                    }
                    @for slot in slots { (self.column(slot, series, top, scope)) }
                }
            }
        }
    }

    fn column(&self, slot: usize, series: &[Figure], top: u64, scope: &Address) -> Markup {
        let slots = self.slots.starts.len();
        let percent = |slots_wide: f64| format!("{:.2}%", slots_wide * 100.0 / slots as f64);
        let label = self.slots.starts[slot].strftime(self.slots.format);
        let counts = series.iter().map(|&figure| (figure, self.figures.count(slot, figure)));
        let bars = counts.filter(|&(_, count)| count > 0).scan(HEIGHT, |y, (figure, count)| {
            let height = LEAST_BAR.max(count as f64 * HEIGHT / top as f64);
            *y -= height;
            Some((figure, count, *y, height))
        });
        html! {
            @for (figure, count, y, height) in bars {
                a.(word(figure)) href=(self.slots.narrow(scope, slot).with("show", word(figure)).href("calls")) {
                    title { (figure_name(figure)) ", " (label) ": " (thousands(count)) }
                    rect x=(percent(slot as f64 + 0.14)) width=(percent(0.72)) y=(y) height=(height) {}
                }
            }
            @if (slots - 1 - slot).is_multiple_of(slots.div_ceil(MOST_LABELS)) {
                text x=(percent(slot as f64 + 0.5)) y=(HEIGHT + 18.0) { (label) }
            }
        }
    }
}

/// A round, even number that is at least `count`, so that the middle line has a whole label.
fn round_up(count: u64) -> u64 {
    let unit = 10_u64.pow((count / 2).max(1).ilog10());
    count.max(1).next_multiple_of(2 * unit)
}

/// The margin has room for five characters.
fn axis_label(round: u64) -> String {
    match round {
        ..10_000 => thousands(round),
        10_000..1_000_000 => format!("{}k", round as f64 / 1e3),
        _ => format!("{}M", round as f64 / 1e6),
    }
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

    #[test]
    fn any_period_has_a_few_slots() {
        let now = Timestamp::now();
        let (day, past) = (now - 24.hours(), now - 5000.hours());
        for (start, end) in [(day, now), (past, now), (now, day), (Timestamp::MIN, Timestamp::MAX)]
        {
            assert!((1..=MOST_SLOTS).contains(&Slots::covering(start, end).starts.len()));
        }
    }
}
