//! The ends of a period as people write them, on a command line or in an address.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};

const HELP: &str = "write a date (2026-03-01, today, yesterday), a date and time \
                    (2026-03-01 14:30) or an age (7d)";

/// A date stands for the start of its day, and an age is counted back from now.
pub fn parse_start(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let local = || text.parse::<civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let age = || ZonedDateTime::now().checked_sub(text.to_lowercase().parse::<Span>()?.abs());
    let time = || text.parse().or_else(|_| local().or_else(|_| age()).map(|time| time.timestamp()));
    day(text).map_or_else(time, start_of).or(Err(HELP))
}

/// A date stands for the end of its day.
pub fn parse_end(text: &str) -> Result<Timestamp, &'static str> {
    match day(text.trim()) {
        Some(day) => day.tomorrow().and_then(start_of).or(Err(HELP)),
        None => parse_start(text),
    }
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
    fn only_a_date_without_a_time_ends_later_than_it_starts() {
        assert_eq!(parse_end("2026-03-01"), parse_start("2026-03-02"));
        assert_eq!(parse_end("Yesterday"), parse_start("today"));
        for time in ["2026-03-01 00:00", "2026-03-01T14:30", "2026-03-01T00:00:00Z"] {
            assert_eq!(parse_end(time), parse_start(time));
        }
    }
}
