//! Whether calls can be recorded, and whether what is on record is whole.

use std::path::Path;

use tenter_audit::{Error, find_damage, printable};

use super::report::Report;

pub(super) fn check(data: &Path, report: &mut Report) {
    let mut about = report.about("log");
    let nearest = data.ancestors().find(|above| above.exists()).unwrap_or(data);
    let folder = data.display();
    if let Err(error) = tempfile::tempfile_in(nearest) {
        let advice = format!("Nothing can be recorded in {folder}: {error}. Set TENTER_HOME.");
        return about.problem("writable", advice);
    }
    match find_damage(data).transpose() {
        None => about.ok("writable", format!("Calls are recorded in {folder}")),
        Some(found) => {
            let error = found.map_or_else(|error| error, Error::Damaged);
            about.problem("intact", format!("In {folder}, {}", printable(&error.to_string())));
        }
    }
}
