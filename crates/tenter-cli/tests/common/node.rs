//! A Node.js that is new enough for every host.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::install;

/// Qwen Code asks for this one.
const VERSION: u32 = 22;

/// The folder of such a `node`.
pub(crate) fn node_folder() -> PathBuf {
    let conda = tenter_testkit::cache_folder().join(format!("nodejs-{VERSION}"));
    let find = || {
        let programs = which::which("node").into_iter().chain([conda.join("bin/node")]);
        programs.filter(is_new_enough).find_map(|node| node.parent().map(Path::to_owned))
    };
    let install = || _ = install::with_micromamba(&format!("nodejs={VERSION}"), &conda);
    install::ensure(find, install)
        .unwrap_or_else(|| panic!("these tests need Node.js {VERSION}, or `micromamba` on PATH"))
}

fn is_new_enough(node: &impl AsRef<Path>) -> bool {
    let check = format!("process.exit(parseInt(process.versions.node) >= {VERSION} ? 0 : 1)");
    install::succeeds(Command::new(node.as_ref()).args(["-e", &check]))
}
