//! `tenter trust`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use clap::Args;
use tenter_home::{Home, Project};
use tenter_policy::FILE_NAME;

use super::{printable, say};

#[derive(Args)]
pub(crate) struct Trust {
    /// A folder in the project, or its tenter.toml
    #[arg(default_value = ".")]
    path: PathBuf,
    /// End the trust
    #[arg(long)]
    revoke: bool,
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
        let layer =
            tenter_policy::trust(&file, &home).map_err(|error| anyhow!(printable(error)))?;
        say(format_args!("Trusted {}, until it changes.", layer.name))?;
        for part in layer.parts_that_need_trust() {
            say(format_args!("  now in force: {part}"))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A slip in the path must not trust the project that happens to lie around it.
    fn project_file(&self) -> anyhow::Result<PathBuf> {
        let path = std::path::absolute(&self.path)?;
        if path.is_dir() {
            return Ok(Project::find(&path).root().join(FILE_NAME));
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
