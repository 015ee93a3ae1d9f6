//! A home with a project in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tenter_hooks::{Action, Decision, Shell, ToolUse};
use tenter_rules::{AnalyzedCall, Conditions, Field, PathContext, guard};

const FILES: [&str; 16] = [
    ".ssh/id_ed25519",
    ".local/share/tenter/key",
    ".local/share/tenter/results/1.txt",
    "Documents/a.txt",
    "bin/tenter",
    "work/app/.env",
    "work/app/.github/copilot/instructions.md",
    "work/app/Cargo.lock",
    "work/app/db/a.sql",
    "work/app/edited/a.rs",
    "work/app/ignored/.env",
    "work/app/notes.md",
    "work/app/secrets/token",
    "work/app/src/a.rs",
    "work/app/sub folder/a.txt",
    "work/app/tenter.toml",
];

pub(crate) struct World {
    _root: TempDir,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) context: PathContext,
}

impl World {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let project = home.join("work/app");
        for file in FILES {
            fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
            fs::write(home.join(file), "text\n").unwrap();
        }
        fs::write(project.join(".gitignore"), "ignored/.env\n").unwrap();
        git(&project, "init -q -b main");
        git(&project, "add src edited");
        git(&project, "commit -qm start");
        git(&project, "update-ref --create-reflog -m draft refs/stash HEAD");
        fs::write(project.join("edited/a.rs"), "changed\n").unwrap();
        std::os::unix::fs::symlink(&home, project.join("to-home")).unwrap();
        std::os::unix::fs::symlink("db", project.join("to-db")).unwrap();
        let context = PathContext::new(&project)
            .with_home(&home)
            .with_variable("PATH", &format!("{}/bin:/usr/bin", home.display()))
            .with_tenter_folders(&home.join(".config/tenter"), &home.join(".local/share/tenter"))
            .with_policy_file(&home.join("policies/ci.toml"));
        Self { _root: root, home, project, context }
    }

    pub(crate) fn call<'a>(&'a self, tool: &'a ToolUse) -> AnalyzedCall<'a> {
        self.call_in(tool, &self.project)
    }

    pub(crate) fn call_in<'a>(&'a self, tool: &'a ToolUse, cwd: &Path) -> AnalyzedCall<'a> {
        AnalyzedCall::analyze(tool, None, cwd, &self.context).unwrap()
    }

    /// Writes a file of the project.
    pub(crate) fn put(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.project.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The part of a line that the guard's strictest objection names.
    pub(crate) fn stopped_part(&self, line: &str) -> Option<String> {
        guard::judge(&self.call(&bash(line))).into_iter().next().map(|finding| finding.part)
    }

    /// Asserts that `rule` objects to each of `stopped`, and that no rule objects to any of `passed`.
    #[track_caller]
    pub(crate) fn check(&self, rule: &str, stopped: &[&str], passed: &[&str]) {
        let judged = |lines: &[&str]| {
            lines
                .iter()
                .map(|line| (line.to_string(), self.objections(&bash(line))))
                .collect::<Vec<_>>()
        };
        let missed = judged(stopped).into_iter().filter(|(_, found)| !found.contains(&rule));
        let wrong: Vec<_> = missed
            .chain(judged(passed).into_iter().filter(|(_, found)| !found.is_empty()))
            .collect();
        assert!(wrong.is_empty(), "{wrong:?}");
    }

    /// The names of the guard's rules that object.
    pub(crate) fn objections(&self, tool: &ToolUse) -> Vec<&'static str> {
        guard::judge(&self.call(tool)).iter().map(|finding| finding.rule.name).collect()
    }

    pub(crate) fn decision(&self, tool: &ToolUse) -> Option<Decision> {
        guard::judge(&self.call(tool)).first().map(|finding| finding.rule.decision)
    }
}

pub(crate) fn git(folder: &Path, arguments: &str) {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(folder);
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' '));
    assert!(git.status().unwrap().success(), "git {arguments}");
}

pub(crate) fn tool(name: &str, action: Action) -> ToolUse {
    ToolUse::new(vec![name.to_owned()], vec![action])
}

pub(crate) fn bash(command: &str) -> ToolUse {
    tool("bash", Action::Run { command: command.to_owned(), shell: Shell::Bash, cwd: None })
}

pub(crate) fn rule(field: Field, patterns: &[&str]) -> Conditions {
    Conditions::default().with(field, patterns).unwrap()
}

pub(crate) fn write(path: impl Into<PathBuf>) -> ToolUse {
    tool("edit", Action::Write { path: path.into(), text: String::new(), replaced: String::new() })
}

pub(crate) fn read(path: impl Into<PathBuf>) -> ToolUse {
    tool("view", Action::Read { path: path.into() })
}
