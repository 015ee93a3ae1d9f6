//! The command line of one of tenter's hooks: how it is written, and how it is recognised.

use std::path::Path;

use serde_json::Value;

use crate::{Adapter, HostEvent, Scope};

/// Put before a command, it lets the hook finish when its host asks it to stop.
pub(crate) const IGNORE_SIGTERM: &str = "trap '' TERM; ";

/// Ends the check for a missing binary that opens a conditional hook's command.
const END_OF_CHECK: &str = " || exit 0; }; ";

/// Which set of tenter's hooks an entry belongs to. A flag on its command line says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installation {
    /// In a repository's settings.
    Project,
    /// In the user's settings, for every project.
    User,
    /// In the user's settings, and active only in a repository whose own settings have the hooks.
    /// Hosts overlook those settings from a subfolder, a worktree or a submodule.
    Conditional,
}

impl Installation {
    /// The installation that the word after the event's name stands for.
    pub fn from_flag(word: &str) -> Self {
        let flagged = [Self::User, Self::Conditional];
        flagged.into_iter().find(|it| it.flag() == Some(word)).unwrap_or(Self::Project)
    }

    pub(super) fn scope(self) -> Scope {
        if self == Self::Project { Scope::Project } else { Scope::User }
    }

    fn flag(self) -> Option<&'static str> {
        match self {
            Self::Project => None,
            Self::User => Some("--user"),
            Self::Conditional => Some("--if-set-up"),
        }
    }
}

/// What one entry runs.
#[derive(Clone, Copy)]
pub(crate) struct HookCommand<'p> {
    pub(crate) program: &'p str,
    pub(crate) event: HostEvent,
    pub(crate) installation: Installation,
}

impl HookCommand<'_> {
    pub(crate) fn args(self) -> Vec<&'static str> {
        let words = ["hook", self.event.adapter.host.name, self.event.name];
        words.into_iter().chain(self.installation.flag()).collect()
    }

    /// Whether the command line does more than start the program.
    pub(crate) fn needs_shell(self) -> bool {
        cfg!(unix) && self.installation == Installation::Conditional
    }

    /// The command line for a shell.
    pub(crate) fn line(self) -> String {
        // Windows takes forward slashes too, and every shell there leaves them alone.
        let program =
            if cfg!(windows) { self.program.replace('\\', "/") } else { self.program.to_owned() };
        let program = shlex::try_quote(&program).expect("a path holds no NUL");
        let line = format!("{program} {}", self.args().join(" "));
        if !self.needs_shell() {
            return line;
        }
        // A missing binary must stop the agent only in a repository that has the hooks.
        let file = self.event.adapter.setup.project_file;
        let settings = format!("\"$(git rev-parse --show-toplevel 2>/dev/null)/{file}\"");
        format!("[ -x {program} ] || {{ grep -qs tenter {settings}{END_OF_CHECK}{line}")
    }
}

/// The program and the installation of a handler that runs `tenter hook` for this host.
pub(super) fn recognise(handler: &Value, adapter: &Adapter) -> Option<(String, Installation)> {
    let words = match handler["command"].as_str().or(handler["bash"].as_str()) {
        Some(line) => {
            let line = line.trim_start_matches("& ").trim_start_matches(IGNORE_SIGTERM);
            shlex::split(line.split_once(END_OF_CHECK).map_or(line, |(_, rest)| rest))?
        }
        None => {
            let words = [&handler["exec"]].into_iter().chain(handler["args"].as_array()?);
            words.map(|word| word.as_str().map(str::to_owned)).collect::<Option<_>>()?
        }
    };
    let [program, command, host, ..] = &words[..] else { return None };
    let is_tenter = Path::new(program).file_name()?.to_str()?.starts_with("tenter");
    let installation = Installation::from_flag(words.get(4).map_or("", String::as_str));
    (is_tenter && command == "hook" && host == adapter.host.name)
        .then(|| (program.clone(), installation))
}
