//! Times as people type them on a command line.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};

const HELP: &str = "write a date (2026-03-01, today, yesterday), a date and time \
                    (2026-03-01 14:30) or an age (7d)";

/// A time with the words that the user gave for it.
#[derive(Clone)]
pub(super) struct TypedTime {
    pub(super) time: Timestamp,
    pub(super) text: String,
}

impl TypedTime {
    pub(super) fn start(text: &str) -> Result<Self, &'static str> {
        Ok(Self { time: parse_start(text)?, text: text.to_owned() })
    }

    pub(super) fn end(text: &str) -> Result<Self, &'static str> {
        Ok(Self { time: parse_end(text)?, text: text.to_owned() })
    }
}

/// A date stands for the start of its day.
fn parse_start(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let local = || text.parse::<civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let age = || ZonedDateTime::now().checked_sub(text.to_lowercase().parse::<Span>()?.abs());
    let time = || text.parse().or_else(|_| local().or_else(|_| age()).map(|time| time.timestamp()));
    day(text).map_or_else(time, start_of).or(Err(HELP))
}

/// A date stands for the end of its day.
fn parse_end(text: &str) -> Result<Timestamp, &'static str> {
    match day(text.trim()) {
        Some(day) => day.tomorrow().and_then(start_of).or(Err(HELP)),
        None => parse_start(text),
    }
}

/// Like [`parse_start`], for a command that deletes: `m` must not be taken for minutes by someone
/// who means months.
pub(super) fn parse_cutoff(text: &str) -> Result<Timestamp, String> {
    let lowercase = text.trim().to_lowercase();
    let units = lowercase.split(|c: char| !c.is_ascii_alphabetic()).filter(|unit| !unit.is_empty());
    // After weeks, days or hours, or the `t` of `PT1M`, it can only be minutes.
    let mut larger = units.take_while(|unit| !unit.starts_with(['w', 'd', 'h', 'p', 't']));
    if larger.any(|unit| unit == "m") {
        let (before, after) = lowercase.split_once('m').unwrap_or_default();
        return Err(format!(
            "`m` may be months or minutes: write {before}mo{after} or {before}min{after}"
        ));
    }
    Ok(parse_start(text)?)
}

/// The day that a text with no time of day names.
fn day(text: &str) -> Option<civil::Date> {
    match text.to_lowercase().as_str() {
        "today" => Some(ZonedDateTime::now().date()),
        "yesterday" => ZonedDateTime::now().date().yesterday().ok(),
        text if text.contains(['t', ' ']) => None,
        text => text.parse().ok(),
    }
}

fn start_of(day: civil::Date) -> Result<Timestamp, jiff::Error> {
    Ok(day.to_zoned_datetime(TimeZone::system())?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_that_could_mean_months_is_refused_with_both_spellings() {
        for (age, spellings) in [
            ("1m", "1mo or 1min"),
            ("6M", "6mo or 6min"),
            ("3 m ago", "3 mo ago or 3 min ago"),
            ("1y6m", "1y6mo or 1y6min"),
        ] {
            assert!(parse_cutoff(age).unwrap_err().ends_with(spellings), "{age}");
        }
        for age in ["1mo", "1min", "2 months", "1h30m", "90d", "P1M", "PT1M", "today", "2026-03-01"]
        {
            assert!(parse_cutoff(age).is_ok(), "{age}");
        }
    }

    #[test]
    fn only_a_date_without_a_time_ends_later_than_it_starts() {
        assert_eq!(parse_end("2026-03-01"), parse_start("2026-03-02"));
        assert_eq!(parse_end("Yesterday"), parse_start("today"));
        for time in ["2026-03-01 00:00", "2026-03-01T14:30", "2026-03-01T00:00:00Z"] {
            assert_eq!(parse_end(time), parse_start(time));
        }
    }
}
