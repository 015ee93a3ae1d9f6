//! A repository in which calls go through `tenter hook` and are then run.

use std::fs;
use std::io::Write;
use std::process::{Output, Stdio};

use serde_json::{Value, json};
use tenter_testkit::Sandbox;

pub(crate) const TENTER: &str = env!("CARGO_BIN_EXE_tenter");

pub(crate) struct Rig(pub(crate) Sandbox);

/// Built here, so that no file holds anything that looks like a key.
pub(crate) fn secret() -> String {
    format!("ghp_{}", &blake3::hash(b"undo").to_hex()[..36])
}

impl Rig {
    pub(crate) fn new(setup: &str) -> Self {
        let rig = Self(Sandbox::new().unwrap());
        assert!(rig.sh(&format!("git init -q; {setup}")).status.success());
        rig
    }

    /// Sets the user's policy.
    pub(crate) fn with_policy(self, policy: &str) -> Self {
        fs::create_dir_all(self.0.tenter_home()).unwrap();
        fs::write(self.0.tenter_home().join("tenter.toml"), policy).unwrap();
        self
    }

    /// Runs a script, in which `$0` is tenter.
    pub(crate) fn sh(&self, script: &str) -> Output {
        self.0.command("sh").args(["-ec", script, TENTER]).output().unwrap()
    }

    /// The exit status, and all that was printed.
    pub(crate) fn tenter(&self, args: &str) -> (i32, String) {
        let output = self.sh(&format!("\"$0\" {args} 2>&1"));
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    }

    pub(crate) fn succeed(&self, args: &str) -> String {
        let (status, printed) = self.tenter(args);
        assert_eq!(status, 0, "{args}: {printed}");
        printed
    }

    pub(crate) fn json_lines(&self, args: &str) -> Vec<Value> {
        self.succeed(args).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn hook(&self, host: &str, event: &str, payload: &Value) -> Value {
        let mut hook = self.0.command(TENTER);
        hook.args(["hook", host, event]).env("TENTER_HOOK_DEADLINE_SECONDS", "20");
        let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        serde_json::from_slice(&hook.wait_with_output().unwrap().stdout).unwrap()
    }

    pub(crate) fn before(&self, tool: &str, args: &Value) -> Value {
        self.hook(
            "copilot",
            "preToolUse",
            &json!({"sessionId": "s1", "toolName": tool, "toolArgs": args}),
        )
    }

    /// Copilot's decision on a command, and the reason.
    pub(crate) fn judge(&self, command: &str) -> Option<String> {
        let reply = self.before("bash", &json!({"command": command}));
        Some(format!(
            "{}: {}",
            reply["permissionDecision"].as_str()?,
            reply["permissionDecisionReason"]
        ))
    }

    /// A call of any tool, whose effect is that of `script`.
    pub(crate) fn use_tool(&self, tool: &str, args: &Value, script: &str) {
        assert_eq!(self.before(tool, args), json!({}));
        assert!(self.sh(script).status.success());
        let result = json!({"resultType": "success", "textResultForLlm": ""});
        let payload =
            json!({"sessionId": "s1", "toolName": tool, "toolArgs": args, "toolResult": result});
        self.hook("copilot", "postToolUse", &payload);
    }

    pub(crate) fn call(&self, command: &str) {
        self.use_tool("bash", &json!({"command": command}), command);
    }

    pub(crate) fn read(&self, file: &str) -> Option<String> {
        Some(fs::read_to_string(self.0.project().join(file)).ok()?.trim_end().to_owned())
    }

    pub(crate) fn has_store(&self) -> bool {
        self.0.tenter_home().join("undo").exists()
    }
}
