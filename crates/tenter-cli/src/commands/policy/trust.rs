//! `tenter trust`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use clap::Args;
use similar::TextDiff;
use tenter_home::{Home, Project};
use tenter_policy::{FILE_NAME, Layer, PendingRemoval, TrustRequest, project_file};

use super::{printable, say};

/// After this long, the comparison of two versions settles for a longer list of changes.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct Trust {
    /// A folder in the project, or its tenter.toml
    #[arg(default_value = ".")]
    path: PathBuf,
    /// End the trust, in every version of the file
    #[arg(long)]
    revoke: bool,
    /// Show what changed and what would come into force, and trust nothing
    #[arg(long, conflicts_with = "revoke")]
    dry_run: bool,
}

impl Trust {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (file, home) = (self.project_file()?, Home::discover()?);
        if self.revoke {
            let state =
                if tenter_policy::distrust(&file, &home)? { "is no longer" } else { "was not" };
            say(format_args!("{} {state} trusted.", file.display()))?;
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(removal) =
            PendingRemoval::find(&Project::find(&file.with_file_name(".")), &home)
        {
            return self.accept_removal(&removal, &file);
        }
        let request =
            TrustRequest::read(&file, &home).map_err(|error| anyhow!(printable(error)))?;
        if !self.dry_run {
            request.grant()?;
        }
        let layer = &request.layer;
        show_changes(request.last_trusted.as_ref(), &whole_text(layer))?;
        let is_waiting = self.dry_run && layer.trust != tenter_policy::Trust::Trusted;
        let (state, part_state) = match is_waiting {
            true => (format!("Not trusted: {}", layer.name), "waits for trust"),
            false => (format!("Trusted {}, until it changes.", layer.name), "now in force"),
        };
        say(state)?;
        for file in layer.files() {
            if file.is_included {
                say(format_args!("It includes {}", file.name))?;
            }
            for part in file.parts_that_need_trust() {
                say(format_args!("  {part_state}: {part}"))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn accept_removal(&self, removal: &PendingRemoval, file: &Path) -> anyhow::Result<ExitCode> {
        if !self.dry_run {
            removal.accept()?;
        }
        show_changes(removal.last_trusted.as_ref(), "")?;
        say(match self.dry_run {
            true => format!("{} is gone, and its removal waits for trust.", file.display()),
            false => format!("Accepted the removal of {}.", file.display()),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// A typing error in the path must not trust the project that happens to lie around it.
    fn project_file(&self) -> anyhow::Result<PathBuf> {
        let path = std::path::absolute(&self.path)?;
        if path.is_dir() {
            return Ok(project_file(&Project::find(&path)));
        }
        let folder = path.parent().unwrap_or(&path);
        let root = Project::find(folder).root().to_owned();
        ensure!(
            path.ends_with(FILE_NAME) && folder.canonicalize().ok() == Some(root.canonicalize()?),
            "{} is neither a folder nor the {FILE_NAME} at a project's root",
            self.path.display()
        );
        Ok(root.join(FILE_NAME))
    }
}

/// The file's text, then that of each file that it includes.
fn whole_text(layer: &Layer) -> String {
    let texts: Vec<_> = layer.files().filter(|file| !file.is_pack()).map(Layer::text).collect();
    texts.join("\n# ---- an included file ----\n")
}

fn show_changes(last_trusted: Option<&Layer>, now: &str) -> std::io::Result<()> {
    let Some(last) = last_trusted.map(whole_text).filter(|last| last != now) else { return Ok(()) };
    let mut config = TextDiff::configure();
    let diff = config.timeout(DIFF_TIME).diff_lines(last.as_str(), now);
    say(format_args!("Changes since the version last trusted:\n{}", diff.unified_diff()))
}
