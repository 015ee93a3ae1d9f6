//! The command line of one of tenter's hooks: how it is written, and how it is recognised.

use std::path::Path;

use serde_json::Value;

use super::time_limit::without_time_limit;
use crate::adapter::BEFORE_TOOL;
use crate::shell_masking::quote_text;
use crate::{Adapter, HostEvent, Scope};

/// Put before a command, it lets the hook finish when its host asks it to stop.
pub(crate) const IGNORE_SIGTERM: &str = "trap '' TERM; ";

/// The program of a hook that may be committed. It is sought in tenter's data folder, then on `PATH`.
pub const SHARED_PROGRAM: &str = "tenter";

/// Gemini CLI expands variables in its settings by itself, and cannot read one inside another's default.
const SEARCH_PATH: &str = "tenter_data=\"${XDG_DATA_HOME:-$HOME/.local/share}/tenter\"; \
                           PATH=\"${TENTER_HOME:-$tenter_data}/bin:$PATH\"; ";

/// Ends the check for a missing binary that opens a shared or conditional hook's command.
const END_OF_CHECK: &str = "; }; ";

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
    /// A path, or [`SHARED_PROGRAM`].
    pub(crate) program: &'p str,
    /// How to install tenter, for a hook that several machines share.
    pub(crate) advice: &'p str,
    pub(crate) event: HostEvent,
    pub(crate) installation: Installation,
}

impl HookCommand<'_> {
    /// The command line for this system's shell.
    pub(crate) fn line(self) -> String {
        if cfg!(windows) { self.call() } else { self.sh_line() }
    }

    /// [`Self::line`] for a host that runs it in the user's own shell, which may be fish.
    pub(crate) fn line_for_any_shell(self) -> String {
        match self.line() {
            line if cfg!(unix) && self.is_shared() => format!("sh -c {}", quote_text(&line)),
            line => line,
        }
    }

    pub(crate) fn sh_line(self) -> String {
        self.sh_line_with("", "exit 0")
    }

    /// [`Self::sh_line`] that prints the host's own reply where the binary is missing.
    pub(crate) fn answering_line(self) -> String {
        let refusal = self.event.refusal(self.missing().trim_end_matches('.')).reply;
        let refuse = format!("echo {}; ", quote_text(&refusal.to_string()));
        let before_tool = self.event.role == BEFORE_TOOL;
        self.sh_line_with(if before_tool { &refuse } else { "" }, "{ echo {}; exit 0; }")
    }

    pub(crate) fn powershell_line(self) -> String {
        let status = self.failure_status();
        let check = format!(
            "$env:PATH = \"$env:APPDATA\\tenter\\bin;$env:PATH\"; \
             if (-not (Get-Command tenter -ErrorAction SilentlyContinue)) \
             {{ [Console]::Error.WriteLine('{}'); exit {status} }}; ",
            self.missing()
        );
        let check = if self.is_shared() { &check } else { "" };
        format!("{check}& {} ; if (-not $?) {{ exit {status} }}", self.call())
    }

    /// Whether the entry may be committed, and so must hold on every machine.
    pub(crate) fn is_shared(self) -> bool {
        self.program == SHARED_PROGRAM
    }

    /// `refuse` runs before a missing binary stops the host, and `pass` where it must not.
    fn sh_line_with(self, refuse: &str, pass: &str) -> String {
        let check = if self.is_shared() {
            let (missing, status) = (self.missing(), self.failure_status());
            format!(
                "{SEARCH_PATH}command -v tenter >/dev/null || \
                 {{ {refuse}echo \"{missing}\" >&2; exit {status}{END_OF_CHECK}"
            )
        } else if self.installation == Installation::Conditional {
            // A missing binary must stop the agent only in a repository that has the hooks.
            let adapter = self.event.adapter;
            let variable = adapter.quirks.editor.and(adapter.project_variable);
            let folder = variable.map(|name| format!("-C \"${name}\" ")).unwrap_or_default();
            format!(
                "[ -x {} ] || {{ grep -qs tenter \"$(git {folder}rev-parse --show-toplevel \
                 2>/dev/null)/{}\" || {pass}{END_OF_CHECK}",
                self.quoted_program(),
                adapter.setup.project_file
            )
        } else {
            String::new()
        };
        check + &self.call()
    }

    fn call(self) -> String {
        let words = ["hook", self.event.adapter.host.name, self.event.name];
        let words: Vec<_> = words.into_iter().chain(self.installation.flag()).collect();
        format!("{} {}", self.quoted_program(), words.join(" "))
    }

    fn quoted_program(self) -> String {
        // Windows takes forward slashes too, and every shell there leaves them alone.
        let program =
            if cfg!(windows) { self.program.replace('\\', "/") } else { self.program.to_owned() };
        shlex::try_quote(&program).expect("a path holds no NUL").into_owned()
    }

    fn missing(self) -> String {
        format!("This repository needs tenter, which is not installed. {}", self.advice)
    }

    /// Every host stops at status 2. At the end of a turn that would keep the agent going.
    fn failure_status(self) -> u8 {
        if self.event.is_gating() { 2 } else { 1 }
    }
}

/// The command line of a handler, as `sh` would get it.
pub(super) fn shell_line(handler: &Value) -> Option<&str> {
    handler["command"].as_str().or(handler["bash"].as_str())
}

/// The program and the installation of a handler that runs `tenter hook` for this host.
pub(super) fn recognise(handler: &Value, adapter: &Adapter) -> Option<(String, Installation)> {
    let words = match shell_line(handler).or(handler["powershell"].as_str()) {
        Some(line) => words_of_call(without_time_limit(line))?,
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

/// Whether this line of a handler of tenter's goes on with something that a person has added.
pub(super) fn has_users_addition(line: &str) -> bool {
    let words = words_of_call(without_time_limit(line)).unwrap_or_default();
    let rest = words.iter().skip(4).map(String::as_str).skip_while(|word| word.starts_with("--"));
    // tenter's own lines go on only with what to do after a failure.
    !matches!(Vec::from_iter(rest)[..], [] | ["||", ..] | [";", "if", ..])
}

/// The words of a line from its program on, without what tenter puts before that.
fn words_of_call(line: &str) -> Option<Vec<String>> {
    if let Some(quoted) = line.strip_prefix("sh -c ").filter(|it| it.contains(SEARCH_PATH)) {
        return words_of_call(shlex::split(quoted)?.first()?);
    }
    let line = line.trim_start_matches("& ").trim_start_matches(IGNORE_SIGTERM);
    let has_check = line.starts_with(SEARCH_PATH) || line.starts_with("[ -x ");
    let call = line.rsplit_once(END_OF_CHECK).filter(|_| has_check);
    shlex::split(call.map_or(line, |(_, call)| call))
}
