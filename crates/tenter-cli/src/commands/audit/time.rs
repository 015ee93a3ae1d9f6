//! Times as people type them on a command line.

use jiff::Timestamp;
use tenter_audit::{parse_end, parse_start};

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
}
