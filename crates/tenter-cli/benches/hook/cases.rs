//! What is timed, and against what.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenter_home::Home;
use tenter_testkit::{Sandbox, install};

const EMPTY: &str = "true";
const DEFAULT: &str = "preToolUse";
const DENIED: &str = "preToolUse, denied";
const COMMAND: &str = "git status --short && cargo test --workspace 2>&1 | tail -n 20";
const HARMFUL: &str = "git reset --hard";
const DENIAL: &str = r#""permissionDecision":"deny""#;

/// Slow cases sit out all but one round in so many.
const SELDOM: usize = 20;

pub(crate) struct Case {
    pub(crate) name: &'static str,
    /// The case that its time is divided by.
    pub(crate) against: &'static str,
    /// It runs in one round out of this many.
    pub(crate) every: usize,
    pub(crate) words: Vec<OsString>,
    pub(crate) payload: PathBuf,
    /// A part of the right reply. `None` where that is no opinion.
    pub(crate) expected: Option<&'static str>,
    pub(crate) sandbox: Sandbox,
}

pub(crate) fn all() -> Result<Vec<Case>> {
    let empty = vec![which::which("true")?.into()];
    let rival = install("cc-safety-net", "2.4.5")?.bin("cc-safety-net");
    let rival = || vec![rival.clone().into(), "hook".into(), "--copilot-cli".into()];
    let before =
        |name, against, command| Case::new(name, against, hook("preToolUse"), call(command));
    let after = |name, against, text| Case::new(name, against, hook("postToolUse"), result(text));
    let long_command = [COMMAND; 10].join("; ");
    // Built here, so that no file holds anything that looks like a key.
    let leak = format!("{}token: {}_{}\n", log(4_000), "ghp", "q7Zk2LmX9vB4".repeat(3));

    Ok(vec![
        Case::new(EMPTY, EMPTY, empty, call(COMMAND))?,
        before(DEFAULT, EMPTY, COMMAND)?,
        before(DENIED, EMPTY, HARMFUL)?.answering(DENIAL),
        Case::new("cc-safety-net", DEFAULT, rival(), call(COMMAND))?.seldom(),
        Case::new("cc-safety-net, denied", DENIED, rival(), call(HARMFUL))?
            .answering(DENIAL)
            .seldom(),
        before("preToolUse, starter policy", DEFAULT, COMMAND)?.under(tenter_policy::STARTER)?,
        before("preToolUse, 1,000 rules", DEFAULT, COMMAND)?.under(&rules(1000))?,
        before("preToolUse, 10 x the command", DEFAULT, &long_command)?,
        after("postToolUse, 4 KB", EMPTY, log(4_000))?,
        after("postToolUse, 4 KB with a secret", "postToolUse, 4 KB", leak)?
            .answering("modifiedResult"),
        after("postToolUse, 40 KB", "postToolUse, 4 KB", log(40_000))?,
        after("postToolUse, 1 MB", EMPTY, log(1_000_000))?.seldom(),
        after("postToolUse, 10 MB", "postToolUse, 1 MB", log(10_000_000))?.seldom(),
    ])
}

impl Case {
    fn new(
        name: &'static str,
        against: &'static str,
        words: Vec<OsString>,
        mut input: Value,
    ) -> Result<Self> {
        let sandbox = Sandbox::new()?;
        ensure!(sandbox.command("git").args(["init", "-q"]).status()?.success(), "git failed");
        input["cwd"] = sandbox.project().to_string_lossy().into();
        let payload = sandbox.home().join("payload.json");
        fs::write(&payload, input.to_string())?;
        Ok(Self { name, against, every: 1, words, payload, expected: None, sandbox })
    }

    fn answering(self, expected: &'static str) -> Self {
        Self { expected: Some(expected), ..self }
    }

    fn seldom(self) -> Self {
        Self { every: SELDOM, ..self }
    }

    fn under(self, policy: &str) -> Result<Self> {
        let file = self.sandbox.project().join(tenter_policy::FILE_NAME);
        fs::write(&file, policy)?;
        tenter_policy::trust(&file, &Home::at(self.sandbox.tenter_home()))?;
        Ok(self)
    }
}

fn hook(event: &str) -> Vec<OsString> {
    [env!("CARGO_BIN_EXE_tenter"), "hook", "copilot", event].map(Into::into).into()
}

/// The arguments are a string of JSON, which is the one form that cc-safety-net reads.
fn call(command: &str) -> Value {
    let args = json!({"command": command, "description": "check the work"}).to_string();
    json!({"sessionId": "bench", "timestamp": 1_800_000_000_000_u64, "toolName": "bash", "toolArgs": args})
}

fn result(text: String) -> Value {
    let mut payload = call(COMMAND);
    payload["toolResult"] = json!({"resultType": "success", "textResultForLlm": text});
    payload
}

/// A test run's output, with words that make a masker look twice.
fn log(bytes: usize) -> String {
    const TOPICS: [&str; 5] = ["parser", "token_cache", "render", "key_order", "session"];
    let line = |n: usize| {
        let (topic, time) = (TOPICS[n % TOPICS.len()], n * 7919 % 1000);
        format!("test {topic}::case_{n} ... ok ({time} ms) at src/{topic}/mod.rs:{}\n", n % 400)
    };
    let mut text: String = (0..bytes / 40).map(line).collect();
    text.truncate(bytes - 1);
    text + "\n"
}

/// Rules on commands, some for the very program that is judged, and on paths and tools.
fn rules(count: usize) -> String {
    let rule = |n: usize| {
        let condition = match n % 5 {
            0 => format!("command = 'git task-{n}'"),
            1 => format!("command = 'tool-{n} deploy'"),
            2 => format!("write = 'services/s{n}/**'"),
            3 => format!("read = '**/private-{n}/*.json'"),
            _ => format!("tool = 'server{n}-delete_item'"),
        };
        format!("[[rule]]\nname = 'rule-{n}'\ndecision = 'deny'\n{condition}\n\n")
    };
    (0..count).map(rule).collect()
}
