//! Stands in for VS Code and Cursor, which cannot run offline. It finds and runs hooks as VS Code's
//! source and Cursor's manual say that they do.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::rig::{Rig, text};

/// Each event's name in the files of Claude Code, Copilot and Cursor.
const EVENTS: [[&str; 3]; 5] = [
    ["SessionStart", "sessionStart", "sessionStart"],
    ["UserPromptSubmit", "userPromptSubmitted", "beforeSubmitPrompt"],
    ["PreToolUse", "preToolUse", "preToolUse"],
    ["PostToolUse", "postToolUse", "postToolUse"],
    ["Stop", "agentStop", "stop"],
];

pub(crate) struct Editor {
    pub(crate) rig: Rig,
    pub(crate) is_cursor: bool,
    calls: AtomicUsize,
}

/// What the editor makes of its hooks' answers to a tool call.
#[derive(Debug)]
pub(crate) struct Verdict {
    pub(crate) decision: Option<String>,
    /// The arguments that the tool runs with.
    pub(crate) args: Value,
    /// All that the hooks printed.
    pub(crate) said: String,
}

impl Verdict {
    pub(crate) fn is_denied(&self) -> bool {
        self.decision.as_deref() == Some("deny")
    }
}

impl Editor {
    /// After `tenter init` with these flags.
    pub(crate) fn set_up(name: &str, flags: &[&str]) -> Self {
        let rig = Rig::new(name);
        rig.succeed(&[&["init"], flags].concat());
        Self::of(rig)
    }

    pub(crate) fn of(rig: Rig) -> Self {
        Self { is_cursor: rig.adapter.host.name == "cursor", rig, calls: AtomicUsize::new(0) }
    }

    /// Each editor with its own hooks, and each with only Claude Code's.
    pub(crate) fn every_set_up() -> [Self; 4] {
        [
            Self::set_up("vscode", &[]),
            Self::set_up("cursor", &["--host", "cursor"]),
            Self::set_up("vscode", &["--host", "claude"]),
            Self::set_up("cursor", &["--host", "claude"]),
        ]
    }

    pub(crate) fn both() -> [Self; 2] {
        [Self::set_up("vscode", &[]), Self::set_up("cursor", &["--host", "cursor"])]
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.rig.root.join(file)
    }

    pub(crate) fn shell_call(&self, command: &str) -> (&'static str, Value) {
        if self.is_cursor {
            return ("Shell", json!({"command": command, "cwd": "", "timeout": 30_000}));
        }
        ("run_in_terminal", json!({"command": command, "explanation": "x", "isBackground": false}))
    }

    pub(crate) fn before_command(&self, command: &str) -> Verdict {
        let (tool, args) = self.shell_call(command);
        self.before(tool, args)
    }

    pub(crate) fn before_read(&self, file: &str) -> Verdict {
        let file = self.path(file);
        if self.is_cursor {
            return self.before("Read", json!({"file_path": file}));
        }
        self.before("read_file", json!({"filePath": file, "startLine": 1, "endLine": 90}))
    }

    /// Runs a command as the editor would, in `shell`, and returns what the model reads.
    pub(crate) fn run_command(&self, shell: &str, command: &str) -> (String, Option<i32>) {
        let verdict = self.before_command(command);
        assert_eq!(verdict.decision, None, "{verdict:?}");
        let line = verdict.args["command"].as_str().unwrap();
        let output = self.rig.command(shell).args(["-c", line]).output().unwrap();
        let printed = text(&output.stdout) + &text(&output.stderr);
        let result = if self.is_cursor {
            json!({"output": printed, "exitCode": output.status.code()}).to_string()
        } else {
            printed.clone()
        };
        self.after(self.shell_call(command).0, verdict.args, &result);
        (printed, output.status.code())
    }

    pub(crate) fn before(&self, tool: &str, args: Value) -> Verdict {
        let id = format!("call_{}", self.calls.fetch_add(1, Ordering::Relaxed) + 1);
        let fields = json!({"tool_name": tool, "tool_input": args, "tool_use_id": id});
        let mut verdict = Verdict { decision: None, args, said: String::new() };
        let mut decisions = Vec::new();
        for output in self.raise("PreToolUse", fields) {
            verdict.said += &(text(&output.stdout) + &text(&output.stderr));
            let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
            let nested = &reply["hookSpecificOutput"];
            let (decision, args) = match output.status.code() {
                Some(2) => (&json!("deny"), &Value::Null),
                Some(0) if self.is_cursor => (&reply["permission"], &reply["updated_input"]),
                Some(0) => (&nested["permissionDecision"], &nested["updatedInput"]),
                _ => continue,
            };
            decisions.extend(decision.as_str().map(str::to_owned));
            if args.is_object() {
                verdict.args = args.clone();
            }
        }
        let enforced: &[_] =
            if self.is_cursor { &["deny", "allow"] } else { &["deny", "ask", "allow"] };
        let strictest = enforced.iter().find(|&word| decisions.iter().any(|it| it == word));
        Verdict { decision: strictest.map(|&word| word.to_owned()), ..verdict }
    }

    /// The answer of the hook that had one.
    pub(crate) fn after(&self, tool: &str, args: Value, result: &str) -> Value {
        let id = format!("call_{}", self.calls.load(Ordering::Relaxed));
        let key = if self.is_cursor { "tool_output" } else { "tool_response" };
        self.answer(
            "PostToolUse",
            json!({"tool_name": tool, "tool_input": args, "tool_use_id": id, key: result}),
        )
    }

    /// The first answer that says anything.
    pub(crate) fn answer(&self, event: &str, fields: Value) -> Value {
        let replies = self.raise(event, fields).into_iter().map(|it| crate::rig::only_object(&it));
        replies.into_iter().find(|reply| *reply != json!({})).unwrap_or(json!({}))
    }

    /// Runs every hook for the event that Claude Code calls `event`.
    pub(crate) fn raise(&self, event: &str, mut payload: Value) -> Vec<Output> {
        let names = EVENTS.iter().find(|names| names[0] == event).unwrap();
        let common = if self.is_cursor {
            json!({"conversation_id": "one", "generation_id": "g", "hook_event_name": names[2],
                   "cursor_version": "3.3.0", "workspace_roots": [self.rig.root],
                   "user_email": "someone@example.com", "transcript_path": null})
        } else {
            json!({"timestamp": "2026-02-09T10:30:00.000Z", "hook_event_name": event,
                   "session_id": "one", "transcript_path": "/nowhere/one.jsonl", "cwd": self.rig.root})
        };
        payload.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        self.send(names, &payload.to_string())
    }

    pub(crate) fn send_before_tool(&self, payload: &str) -> Vec<Output> {
        self.send(&EVENTS[2], payload)
    }

    fn send(&self, names: &[&str; 3], payload: &str) -> Vec<Output> {
        let (root, home) = (&self.rig.root, self.rig.sandbox.home());
        let own = if self.is_cursor {
            [root.join(".cursor/hooks.json"), home.join(".cursor/hooks.json")]
        } else {
            [root.join(".github/hooks/tenter.json"), home.join(".copilot/hooks/tenter.json")]
        };
        let own = own.map(|file| (file, names[1 + usize::from(self.is_cursor)]));
        let claudes = [root, home].map(|base| (base.join(".claude/settings.json"), names[0]));
        let mut outputs = Vec::new();
        for (file, name) in own.into_iter().chain(claudes).filter(|(file, _)| file.exists()) {
            let settings: Value = self.rig.read(&file).parse().unwrap();
            let is_users = self.is_cursor && file.starts_with(home);
            let folder = if is_users { file.parent().unwrap() } else { root };
            for item in settings["hooks"][name].as_array().into_iter().flatten() {
                let handler = item["hooks"].get(0).unwrap_or(item);
                let line = handler["bash"].as_str().or(handler["command"].as_str());
                outputs.extend(line.map(|line| self.run_hook(line, folder, payload)));
            }
        }
        outputs
    }

    fn run_hook(&self, line: &str, folder: &Path, payload: &str) -> Output {
        let mut shell = self.rig.command("/bin/sh");
        // These tests are about verdicts, which a busy machine must not change.
        shell.args(["-c", line]).current_dir(folder).env("TENTER_HOOK_DEADLINE_SECONDS", "20");
        if self.is_cursor {
            shell.envs(
                ["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].map(|name| (name, &self.rig.root)),
            );
        }
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        // A hook whose binary is missing reads nothing.
        let _ = child.stdin.take().unwrap().write_all(payload.as_bytes());
        child.wait_with_output().unwrap()
    }
}
