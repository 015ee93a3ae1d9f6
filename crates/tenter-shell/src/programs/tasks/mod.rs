//! Task runners: the package scripts, Make targets and just recipes that a command starts.

mod composer;
mod just;
mod make;
mod make_conditions;
mod makefile;
mod packages;

use super::Invocation;
use crate::value::listed;
use crate::walk::Walker;
use crate::{Limit, Value};

/// The subcommands that a package manager keeps for itself, whatever the project's scripts are called.
#[rustfmt::skip]
const OWN_SUBCOMMANDS: [(&str, &str); 4] = [
    ("yarn", "add audit autoclean bin cache check config constraints create dedupe dlx exec explain global help import info init \
        install licenses link list login logout node npm outdated owner pack patch plugin publish rebuild remove run search set \
        stage tag team unlink unplug up upgrade upgrade-interactive version versions why workspace workspaces"),
    ("pnpm", "add approve-builds audit bin config create dedupe deploy dlx doctor env exec fetch help i import init install licenses \
        link list ln login logout ls outdated pack patch patch-commit prune publish rb rebuild remove rm root run run-script \
        self-update setup store t tst un uninstall unlink unpublish up update upgrade version view why x"),
    ("bun", "a add audit build create exec i info init install link outdated patch pm publish remove repl rm run test unlink update \
        upgrade why x"),
    ("composer", "about archive audit browse bump check-platform-reqs clear-cache config create-project depends diagnose \
        dump-autoload dumpautoload exec fund global help i init install licenses list outdated prohibits r reinstall remove \
        require run run-script search self-update show status suggests u update upgrade validate why why-not"),
];

/// Whether `program NAME` is short for `program run NAME`.
pub(super) fn is_script_shorthand(program: &str, name: &Value) -> bool {
    let own = OWN_SUBCOMMANDS.iter().find(|(manager, _)| *manager == program);
    own.is_some_and(|(_, own)| {
        name.is_known() && !name.text().starts_with('-') && !listed(own, name.text())
    })
}

impl Walker<'_> {
    pub(super) fn run_tasks(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let run = match call.program {
            "npm" | "pnpm" | "yarn" | "bun" => Self::package_manager,
            "npm-run-all" | "run-s" | "run-p" => Self::run_all,
            "node" if call.arguments.first().is_some_and(|first| first.text() == "--run") => {
                Self::run_all
            }
            "turbo" | "lerna" => Self::run_in_workspaces,
            "composer" => Self::composer,
            "make" | "gmake" => Self::make,
            "just" => Self::just,
            _ => return Ok(()),
        };
        self.in_each_folder(|walker, folder| {
            let name = format!("{} in {folder}", call.program);
            walker
                .indirectly(&name, call.arguments, |walker| {
                    run(walker, call).map(|()| Value::default())
                })
                .map(drop)
        })
    }

    /// The working directory, of which there is one while a task runner is followed.
    fn folder(&self) -> String {
        self.state.folders.last().cloned().unwrap_or_default()
    }

    /// Follows a task's shell code in the folder of the file that defines it.
    fn run_task_code(&mut self, file: &str, code: &str, arguments: &[Value]) -> Result<(), Limit> {
        let code = if arguments.is_empty() {
            code.to_owned()
        } else {
            format!("{} \"$@\"", code.trim_end())
        };
        let run = |walker: &mut Self| {
            walker.enter(&folder_of(file).into())?;
            walker.run_code(&code.as_str().into(), None)
        };
        self.in_new_shell("sh", arguments, run).map(drop)
    }

    /// Follows one named script of a manifest. The chain names it, unless the line itself does.
    fn run_step(
        &mut self,
        manifest: &str,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<(), Limit>,
    ) -> Result<(), Limit> {
        let location = format!("{}#{}", self.display_name(manifest), crate::excerpt(name));
        self.indirectly(&location, &[], |walker| {
            if !walker
                .via()
                .is_some_and(|via| via.split(' ').any(|word| word == name) && !via.contains('→'))
            {
                walker.set_location(&location);
            }
            work(walker).map(|()| Value::default())
        })
        .map(drop)
    }

    /// A manifest's content. One that is no JSON has no scripts, since its tool would refuse it.
    fn manifest(&mut self, path: &str) -> Result<serde_json::Value, Limit> {
        let text = self.file_text(path)?.unwrap_or_default();
        Ok(serde_json::from_str(text.text()).unwrap_or_default())
    }
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or(".", |(folder, _)| if folder.is_empty() { "/" } else { folder })
}
