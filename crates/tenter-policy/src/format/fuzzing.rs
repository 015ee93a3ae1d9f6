//! What the `policy` fuzz target may do with the format.

use super::{File, plain_rules};

/// How the short cut and `toml` read `text`, if the short cut is taken.
pub fn both_readings(text: &str) -> Option<[String; 2]> {
    let readings = [Some(plain_rules::parse(text)?), toml::from_str::<File>(text).ok()];
    Some(readings.map(|file| format!("{file:?}")))
}
