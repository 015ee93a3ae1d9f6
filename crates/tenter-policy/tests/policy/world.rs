//! A throwaway machine with a project and a place for each layer, and sessions on it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenter_home::Home;
use tenter_hooks::{
    Chain, Decision, Event, Hooks, Outcome, PolicySource, PostToolUse, PostToolUseReply,
    PreToolUse, PreToolUseReply, SessionPolicy, UserPromptSubmitted, UserPromptSubmittedReply,
};
use tenter_policy::{Places, Policy};

pub(crate) const ALLOW: Option<Decision> = Some(Decision::Allow);
pub(crate) const ASK: Option<Decision> = Some(Decision::Ask);
pub(crate) const DENY: Option<Decision> = Some(Decision::Deny);

pub(crate) struct World {
    root: PathBuf,
    _folder: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = Self { root: tenter_home::real_path(folder.path()), _folder: folder };
        world.file(".git/HEAD", "ref: refs/heads/main\n");
        world
    }

    /// A world whose only policy is the user's.
    pub(crate) fn with(policy: &str) -> Self {
        Self::new().user(policy)
    }

    pub(crate) fn organisation(self, policy: &str) -> Self {
        write(&self.path("organisation.toml"), policy);
        self
    }

    pub(crate) fn named(self, policy: &str) -> Self {
        write(&self.path("named.toml"), policy);
        self
    }

    pub(crate) fn user(self, policy: &str) -> Self {
        write(&self.home().policy_file(), policy);
        self
    }

    pub(crate) fn untrusted(self, policy: &str) -> Self {
        self.file("tenter.toml", policy);
        self
    }

    pub(crate) fn trusted(self, policy: &str) -> Self {
        tenter_policy::trust(&self.file("tenter.toml", policy), &self.home()).unwrap();
        self
    }

    /// A path beside the project.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn project(&self) -> PathBuf {
        self.path("my project")
    }

    pub(crate) fn home(&self) -> Home {
        Home::at(self.path("tenter-home"))
    }

    /// Writes a file in the project.
    pub(crate) fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project().join(name);
        write(&path, content);
        path
    }

    /// Runs git in the project.
    pub(crate) fn git(&self, line: &str) {
        let mut git = std::process::Command::new("git");
        git.current_dir(self.project()).args([
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.com",
        ]);
        let output = git.args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub(crate) fn session_in(&self, folder: &str) -> Session {
        Session::open(&Hooks::new().policy(self.policy()), &self.project().join(folder))
    }

    pub(crate) fn places(&self) -> Places {
        Places {
            organisation: Some(self.path("organisation.toml")),
            named: Some(self.path("named.toml")).filter(|file| file.exists()),
            home: Some(self.home()),
        }
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy::discover().in_places(self.places())
    }

    pub(crate) fn settings(&self) -> SessionPolicy {
        self.policy().open(&self.project()).unwrap()
    }

    pub(crate) fn session(&self) -> Session {
        Session::open(&Hooks::new().policy(self.policy().asking_a_person()), &self.project())
    }

    /// A session that lasts for one call, as a file hook's does.
    pub(crate) fn file_hook(&self) -> Session {
        Session::open(&Hooks::new().policy(self.policy().as_file_hook()), &self.project())
    }

    pub(crate) fn decide(&self, command: &str) -> Option<Decision> {
        self.session().bash(command).permission_decision
    }

    /// Asserts that each of the command lines gets this decision.
    #[track_caller]
    pub(crate) fn expect(&self, decision: Option<Decision>, lines: &[&str]) {
        let session = self.session();
        let replies = lines.iter().map(|line| (line, session.bash(line)));
        let wrong = replies.filter(|(_, reply)| reply.permission_decision != decision);
        let wrong: Vec<_> =
            wrong.map(|(line, reply)| (line, reply.permission_decision_reason)).collect();
        assert!(wrong.is_empty(), "not {decision:?}: {wrong:#?}");
    }

    pub(crate) fn reason(&self, command: &str) -> String {
        self.session().bash(command).permission_decision_reason.unwrap()
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub(crate) struct Session {
    chain: Chain,
    /// The fields that every input gets.
    origin: Value,
}

impl Session {
    pub(crate) fn open(hooks: &Hooks, folder: &Path) -> Self {
        let chain = Chain::open_inline(hooks, tenter_hosts::COPILOT, "session", folder);
        Self { chain, origin: json!({"sessionId": "session", "cwd": folder}) }
    }

    pub(crate) fn in_folder(mut self, cwd: &Path) -> Self {
        self.origin["cwd"] = json!(cwd);
        self
    }

    pub(crate) fn of_subagent(mut self, agent_type: &str) -> Self {
        self.origin["sessionId"] = json!("child");
        self.origin["agentId"] = json!("child");
        self.origin["agentType"] = json!(agent_type);
        self.origin["parentAgentId"] = json!("session");
        self
    }

    pub(crate) fn raise<E: Event>(&self, mut input: Value) -> Outcome<E::Reply> {
        input.as_object_mut().unwrap().extend(self.origin.as_object().unwrap().clone());
        self.chain.run_inline::<E>(serde_json::from_value(input).unwrap())
    }

    pub(crate) fn call(&self, tool: &str, args: Value) -> Outcome<PreToolUseReply> {
        self.raise::<PreToolUse>(json!({"toolName": tool, "toolArgs": args}))
    }

    pub(crate) fn decide(&self, tool: &str, args: Value) -> Option<Decision> {
        self.call(tool, args).reply.permission_decision
    }

    pub(crate) fn bash(&self, command: &str) -> PreToolUseReply {
        self.call("bash", json!({"command": command})).reply
    }

    pub(crate) fn prompt(&self, prompt: &str) -> Outcome<UserPromptSubmittedReply> {
        self.raise::<UserPromptSubmitted>(json!({"prompt": prompt}))
    }

    pub(crate) fn result(&self, tool: &str, args: Value, text: &str) -> PostToolUseReply {
        let result = json!({"resultType": "success", "textResultForLlm": text});
        let input = json!({"toolName": tool, "toolArgs": args, "toolResult": result});
        self.raise::<PostToolUse>(input).reply
    }

    /// What the model reads when a command prints `output`.
    pub(crate) fn shown(&self, output: &str) -> String {
        let result = self.result("bash", json!({"command": "make"}), output).modified_result;
        result.map_or(output.to_owned(), |result| result.text().to_owned())
    }
}

/// A rule with one condition, named after its decision.
pub(crate) fn rule(decision: &str, condition: &str) -> String {
    format!("[[rule]]\nname = '{decision}-rule'\ndecision = '{decision}'\n{condition}\n")
}

/// Has the shape of a GitHub token.
pub(crate) fn fake_token() -> String {
    format!("ghp_{}", &"k3Vq9ZxT1mB7".repeat(3))
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
