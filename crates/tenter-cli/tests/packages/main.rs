//! The packages that a release makes, and the hooks of a binary that a package manager placed.

mod lasting_path;
mod release;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tenter_testkit::Sandbox;

const TENTER: &str = env!("CARGO_BIN_EXE_tenter");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// A user with a throwaway home, whose agent is Claude Code.
struct User(Sandbox);

impl User {
    fn new() -> Self {
        Self(Sandbox::new().unwrap())
    }

    fn kept_binary(&self) -> PathBuf {
        self.0.tenter_home().join("bin/tenter")
    }

    /// Installs the hooks, and gives the program that they run.
    fn init(&self, tenter: &mut Command) -> PathBuf {
        stdout_of(tenter.args(["init", "--user", "--host", "claude"]));
        shlex::split(&self.hook()).unwrap()[0].clone().into()
    }

    fn hook(&self) -> String {
        let settings = fs::read(self.0.home().join(".claude/settings.json")).unwrap();
        let settings: Value = serde_json::from_slice(&settings).unwrap();
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap().to_owned()
    }

    /// Whether the installed hook denies a command, which is never run.
    fn is_denied(&self, command: &str) -> bool {
        let call = json!({
            "session_id": "s",
            "cwd": self.0.project(),
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
        });
        let file = self.0.home().join("call.json");
        fs::write(&file, call.to_string()).unwrap();
        let mut hook = self.0.command("sh");
        hook.args(["-c", &self.hook()]).stdin(File::open(file).unwrap());
        let reply: Value = serde_json::from_str(&stdout_of(&mut hook)).unwrap();
        reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    }

    #[track_caller]
    fn assert_guarded(&self) {
        assert!(self.is_denied("rm -rf ~") && !self.is_denied("ls"));
    }
}

/// A folder outside the sandbox's temporary one, and on the file system of the built binary.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR")).canonicalize().unwrap()).unwrap()
}
