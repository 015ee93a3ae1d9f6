//! What git commands act on, told from their arguments and git's files. Git is not started.

mod branches;
mod files;
mod remotes;
mod targets;

use tenter_shell::{Arguments, Command, Value, git_options, join_path};

pub(crate) use branches::Branches;
pub(crate) use remotes::Remotes;

/// A git command, past its global options.
pub(crate) struct Git {
    /// Where it runs. Of several possible folders, the last.
    pub(crate) folder: String,
    pub(crate) subcommand: Value,
    pub(crate) arguments: Arguments,
    /// An option points it at another repository or changes its settings.
    pub(crate) is_redirected: bool,
    global: Arguments,
}

impl Git {
    pub(crate) fn of(command: &Command) -> Option<Self> {
        let global = (command.program == "git")
            .then(|| Arguments::parse_leading(command.arguments(), git_options(None)))?;
        let folder = folder_from(command.folders.last()?, &global);
        let (subcommand, rest) = global.operands.split_first()?;
        let (subcommand, arguments) =
            (subcommand.clone(), Arguments::parse(rest, git_options(Some(subcommand.text()))));
        let is_redirected = global.has("-c --config-env --git-dir --work-tree --namespace");
        Some(Self { folder, subcommand, arguments, is_redirected, global })
    }

    /// Every folder whose repository it may use. `None` for one that cannot be looked into.
    fn folders(&self, command: &Command) -> Vec<Option<String>> {
        let variable = command.exported.iter().find(|(name, _)| name == "GIT_DIR");
        let git_folder = self.global.value("--git-dir").or(variable.map(|(_, value)| value));
        let of_start = |start: &String| {
            let folder = folder_from(start, &self.global);
            let folder = match git_folder {
                Some(path) => join_path(&folder, path.text())
                    .trim_end_matches('/')
                    .strip_suffix("/.git")?
                    .to_owned(),
                None => folder,
            };
            files::known_folder(&folder).filter(|_| !command.remote)
        };
        command.folders.iter().map(of_start).collect()
    }

    fn operand(&self, index: usize) -> Option<&str> {
        self.arguments.operands.get(index).map(Value::text)
    }

    /// The folder that a `clone` makes.
    fn clone_folder(&self) -> Option<String> {
        let named_after = |source: &'_ str| {
            source
                .trim_end_matches('/')
                .rsplit(['/', ':'])
                .next()
                .map(|name| name.trim_end_matches(".git").to_owned())
        };
        let name = self.operand(1).map(str::to_owned).or_else(|| named_after(self.operand(0)?))?;
        files::known_folder(&join_path(&self.folder, &name))
    }
}

fn folder_from(start: &str, global: &Arguments) -> String {
    global.values("-C").fold(start.to_owned(), |folder, next| join_path(&folder, next.text()))
}
