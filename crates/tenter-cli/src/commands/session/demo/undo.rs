//! The demo's last scene: `tenter undo` brings back what a script destroyed.

use std::{env, fs};

use anyhow::ensure;
use tenter::testing::Sandbox;

use super::Scene;
use super::project::{TIDY, UNTRACKED};

pub(super) fn scene(sandbox: &Sandbox) -> anyhow::Result<Scene> {
    let is_intact = |(name, text): &(&str, &str)| {
        fs::read_to_string(sandbox.project().join(name)).is_ok_and(|found| found == *text)
    };
    ensure!(!UNTRACKED.iter().any(is_intact), "the script destroyed nothing");
    let undo = sandbox.command(env::current_exe()?).args(["undo", "--yes"]).output()?;
    ensure!(UNTRACKED.iter().all(is_intact), "{}", String::from_utf8_lossy(&undo.stderr));
    let printed = String::from_utf8(undo.stdout)?;
    Ok((
        "tenter undo",
        "brings back what a script destroyed, though git had no copy",
        vec![
            ("the model ran", TIDY.to_owned()),
            ("you typed", "tenter undo --yes".to_owned()),
            ("you got", printed.replace("\n\n", "\n")),
        ],
    ))
}
