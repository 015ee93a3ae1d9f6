//! Whether calls get checkpoints here, and how full their store is.

use std::path::Path;

use tenter_home::Project;
use tenter_policy::Policy;

use super::report::{Report, Status};

/// From here on, large files are not copied.
const NEARLY_FULL_PERCENT: u64 = 90;

pub(super) fn check(folder: &Path, report: &mut Report) {
    // A policy that does not load, and a missing data folder, are reported by their own checks.
    let Ok(layers) = Policy::discover().load(folder) else { return };
    let Some(store) = layers.checkpoint_store() else { return };
    let mut about = report.about("undo");
    if !layers.makes_checkpoints() {
        return about.add(Status::Note, "enabled", "The policy switches checkpoints off.");
    }
    let (used, most) = (store.used_bytes(), store.settings().max_bytes);
    let megabytes = |bytes: u64| bytes.div_ceil(1_000_000);
    let size = format!("Checkpoints take {} of {} MB", megabytes(used), megabytes(most));
    if used >= most / 100 * NEARLY_FULL_PERCENT {
        let advice =
            "Run `tenter prune --checkpoints --before 1d`, or raise `max_bytes` under [undo].";
        about.add(Status::Warning, "space", format!("{size}, so some files get no copy. {advice}"));
    } else {
        about.ok("space", format!("{size} in {}", store.folder().display()));
    }
    if let Some(reason) = store.why_only_named_files(&Project::find(folder)) {
        let message = format!("Only files that a call names are kept here: {reason}.");
        about.add(Status::Warning, "coverage", message);
    }
}
