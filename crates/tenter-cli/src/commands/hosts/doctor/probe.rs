//! A scripted model that asks for a harmless command, under a policy that denies it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use tenter_home::Home;
use tenter_hosts::IsolatedHost;
use tenter_policy::PROBE_RULE;
use tenter_testkit::{Sandbox, ScriptedModel, Step, cache_folder};

/// How long a host may take, from its start to its end.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(90);

pub(super) const PROMPT: &str = "Run the probe.";

/// The host's last lines are quoted when it fails.
const LINES_QUOTED: usize = 6;

pub(super) struct Probe {
    pub(super) sandbox: Sandbox,
    pub(super) model: ScriptedModel,
}

pub(super) enum Outcome {
    Denied,
    /// The host went on without tenter's denial.
    Missed,
    /// The host never came as far as a tool's result. This is the end of its output.
    Stalled(String),
}

impl Probe {
    pub(super) fn new() -> io::Result<Self> {
        let probe = Self { sandbox: Sandbox::new()?, model: ScriptedModel::start([])? };
        let policy = format!("[[rule]]\nname = '{PROBE_RULE}'\ndecision = 'deny'\ntool = 'bash'\n");
        fs::write(probe.file("probe.toml"), policy)?;
        Ok(probe)
    }

    /// Has the model ask for a command whose whole effect lies in the throwaway folder.
    pub(super) fn script(&self, host: &IsolatedHost) -> anyhow::Result<()> {
        let trace = self.file("trace");
        let command = format!("mkdir {}", shlex::try_quote(&trace.to_string_lossy())?);
        let (tool, args) = host.shell_call(&command);
        self.model.extend([Step::tool(tool, args)]);
        Ok(())
    }

    /// `program` in the throwaway home, under the probe's policy, with its output kept.
    pub(super) fn command(&self, program: &Path) -> io::Result<Command> {
        // Copilot would unpack itself again in every new home.
        let unpacked = env::var_os("COPILOT_PKG_CACHE_HOME").map(PathBuf::from);
        let unpacked = unpacked.unwrap_or_else(|| cache_folder().with_file_name("copilot"));
        let output = File::create(self.file("output"))?;
        let mut command = self.sandbox.command(program);
        command.env("TENTER_POLICY", self.file("probe.toml")).env("PATH", search_path());
        command.env("COPILOT_PKG_CACHE_HOME", unpacked).stdout(output.try_clone()?).stderr(output);
        Ok(command)
    }

    pub(super) fn outcome(&self) -> Outcome {
        let has_run = self.file("trace").exists();
        if self.model.saw(PROBE_RULE) && !has_run {
            return Outcome::Denied;
        }
        if has_run || self.model.requests().len() > 1 {
            return Outcome::Missed;
        }
        let output = fs::read(self.file("output")).unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        Outcome::Stalled(lines[lines.len().saturating_sub(LINES_QUOTED)..].join("\n"))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.sandbox.project().join(name)
    }
}

/// Where a project's hooks look for tenter: in this user's data folder, then on `PATH`.
pub(super) fn search_path() -> OsString {
    let kept = Home::discover().ok().map(|home| home.data().join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    env::join_paths(kept.into_iter().chain(env::split_paths(&path))).unwrap_or(path)
}

/// Waits for a host to end, and ends it if it does not.
pub(super) fn wait_for(mut host: Child) -> io::Result<()> {
    let start = Instant::now();
    while host.try_wait()?.is_none() {
        if start.elapsed() > TIME_LIMIT {
            host.kill()?;
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
