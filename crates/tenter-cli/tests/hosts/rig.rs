//! A throwaway repository and home, in which tenter and one host run.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs, thread};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tenter_audit::{Record, Source, Store};
use tenter_hooks::HookKind;
use tenter_hosts::{Adapter, Cli, HostSettings, IsolatedHost, Scope};
use tenter_testkit::{Sandbox, ScriptedModel, Step, install, install_copilot, native_package};

use crate::node::node_folder;

pub(crate) const TENTER: &str = env!("CARGO_BIN_EXE_tenter");

/// Built here, so that no file holds anything that looks like a key.
///
/// It is of a kind that Copilot does not mask by itself, as it does GitHub's and npm's.
pub(crate) fn secret(seed: &str) -> String {
    let body = format!("{seed}q7Zk2LmX9vB4nT6yHc8RwD3fJs5GpA1eUo0i");
    format!("{}_{}", "hf", &body.replace(char::is_numeric, "w")[..34])
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(crate) struct Rig {
    pub(crate) sandbox: Sandbox,
    pub(crate) adapter: &'static Adapter,
    pub(crate) root: PathBuf,
}

impl Rig {
    /// An empty repository, with a space in its path.
    pub(crate) fn new(host: &str) -> Self {
        let sandbox = Sandbox::new().unwrap();
        let root = sandbox.project().join("my repo");
        fs::create_dir(&root).unwrap();
        let rig = Self { sandbox, adapter: Adapter::named(host).unwrap(), root };
        rig.git(&["init", "-q"]);
        rig
    }

    /// The same after `tenter init`, with the host's trust granted as a user would grant it.
    pub(crate) fn installed(host: &str) -> Self {
        let rig = Self::new(host);
        rig.succeed(&["init", "--host", host]);
        rig.grant_trust();
        rig
    }

    pub(crate) fn site(&self) -> HostSettings {
        HostSettings::in_home(self.adapter, &self.root, self.sandbox.home())
    }

    pub(crate) fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let file = self.root.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub(crate) fn read(&self, file: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.root.join(file).exists()
    }

    /// Replaces the project's policy, and trusts it.
    pub(crate) fn policy(&self, policy: &str) {
        self.write("tenter.toml", policy);
        let home = tenter_home::Home::at(self.sandbox.tenter_home());
        tenter_policy::trust(&self.root.join("tenter.toml"), &home).unwrap();
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.sandbox.command(program.as_ref());
        command.current_dir(&self.root);
        command
    }

    pub(crate) fn git(&self, args: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        assert!(self.command("git").args(identity).args(args).status().unwrap().success());
    }

    pub(crate) fn tenter(&self, args: &[&str]) -> Output {
        self.command(TENTER).args(args).output().unwrap()
    }

    pub(crate) fn succeed(&self, args: &[&str]) -> String {
        let output = self.tenter(args);
        assert!(output.status.success(), "{output:?}");
        text(&output.stdout)
    }

    /// One hook call, as the host would make it.
    pub(crate) fn hook(&self, event: &str, payload: &Value) -> Value {
        let mut command = self.command(TENTER);
        answer(command.args(["hook", self.adapter.host.name, event]), payload.to_string())
    }

    pub(crate) fn records(&self) -> Vec<Record> {
        let Some(mut store) = Store::open(&self.sandbox.tenter_home()).unwrap() else {
            return Vec::new();
        };
        let log = store.logs().unwrap().remove(0);
        let entries = tenter_audit::Scope::seqs(1..=log.last).entries(&mut store, &log.id);
        entries.map(|entry| entry.unwrap().record).collect()
    }

    pub(crate) fn records_of(&self, hook: HookKind) -> Vec<Record> {
        self.records().into_iter().filter(|record| record.hook == hook).collect()
    }

    /// The real host, at the version that its adapter names.
    pub(crate) fn host_program(&self) -> PathBuf {
        let Cli { package, tested_version, .. } = self.adapter.cli.as_ref().unwrap();
        if self.adapter.host.name == "opencode" {
            // Its package would bring four builds for Linux, and picks one in an install script.
            let package = install(&native_package("opencode"), tested_version).unwrap();
            return package.folder().join("bin/opencode");
        }
        match (self.adapter.host.name, install(package, tested_version).unwrap()) {
            ("copilot", _) => {
                assert_eq!(*tested_version, tenter_testkit::COPILOT_VERSION);
                install_copilot().unwrap()
            }
            // Its launcher is put in place by an install script, and those are not run.
            ("claude", package) => package.native_folder().unwrap().join("claude"),
            (name, package) => package.bin(name),
        }
    }

    /// A `PATH` on which the real host comes first.
    pub(crate) fn path_with_host(&self) -> OsString {
        let folder = self.sandbox.project().join("bin");
        if fs::create_dir(&folder).is_ok() {
            symlink(self.host_program(), folder.join(self.adapter.host.name)).unwrap();
        }
        let path = env::var_os("PATH").unwrap();
        let node = (self.adapter.host.name == "qwen").then(node_folder);
        env::join_paths([folder].into_iter().chain(node).chain(env::split_paths(&path))).unwrap()
    }

    pub(crate) fn shell(&self, command: &str) -> Step {
        let (tool, args) = self.shell_call(command);
        Step::tool(tool, args)
    }

    pub(crate) fn shell_call(&self, command: &str) -> (&'static str, Value) {
        self.stage().shell_call(command)
    }

    /// The host with none of the flags that approve its tools.
    pub(crate) fn asking_host(&self, model: &ScriptedModel) -> Command {
        let approving = self.host_command(model, "go");
        let variables = approving.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut asking = Command::new(approving.get_program());
        asking.env_clear().envs(variables).current_dir(&self.root).args(["-p", "go"]);
        asking.stdin(Stdio::null());
        asking
    }

    pub(crate) fn prepare(&self, host: &mut Command, model: &ScriptedModel, prompt: &str) {
        self.stage().prepare(host, &model.url(), prompt).unwrap();
    }

    pub(crate) fn host_command(&self, model: &ScriptedModel, prompt: &str) -> Command {
        let mut host = self.command(self.host_program());
        self.prepare(&mut host, model, prompt);
        if self.adapter.host.name == "codex" {
            host.args(["-s", "workspace-write"]);
        }
        if ["opencode", "qwen"].contains(&self.adapter.host.name) {
            // They keep a small machine so busy that a debug build can miss its deadline.
            host.env("TENTER_HOOK_DEADLINE_SECONDS", "10");
        }
        if self.adapter.host.name == "qwen" {
            let compiled = tenter_testkit::cache_folder().join("node-compile-cache");
            host.env("PATH", self.path_with_host()).env("NODE_COMPILE_CACHE", compiled);
        }
        host
    }

    /// Runs one prompt on the real host, and returns the model with what it was sent.
    pub(crate) fn run(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> ScriptedModel {
        self.run_with(prompt, steps, |_| {})
    }

    pub(crate) fn run_with(
        &self,
        prompt: &str,
        steps: impl IntoIterator<Item = Step>,
        adjust: impl FnOnce(&mut Command),
    ) -> ScriptedModel {
        let model = ScriptedModel::start(steps).unwrap();
        let mut host = self.host_command(&model, prompt);
        adjust(&mut host);
        let output = host.output().unwrap();
        println!("{}{}", text(&output.stdout), text(&output.stderr));
        model
    }

    /// Trusts the repository, and tenter's hooks wherever they are installed.
    pub(crate) fn grant_trust(&self) {
        self.grant_trust_in(&self.root);
    }

    pub(crate) fn grant_trust_in(&self, root: &Path) {
        let site = HostSettings::in_home(self.adapter, root, self.sandbox.home());
        let root = root.to_str().unwrap();
        let (file, content) = match self.adapter.host.name {
            "copilot" => ("config.json", json!({"trustedFolders": [root]}).to_string()),
            "gemini" => ("trustedFolders.json", json!({root: "TRUST_FOLDER"}).to_string()),
            "codex" => {
                let project = format!("[projects.'{root}']\ntrust_level = 'trusted'\n");
                let files = Scope::ALL.map(|scope| site.file(scope));
                let hooks = files.iter().filter(|file| file.exists());
                // Trust comes last in the file, and replaces what was granted before.
                let old = fs::read_to_string(site.user_folder().join("config.toml"));
                let kept = old.unwrap_or_default().split("[projects.").next().unwrap().to_owned();
                ("config.toml", hooks.fold(kept + &project, |all, it| all + &codex_hook_trust(it)))
            }
            _ => return,
        };
        self.write(site.user_folder().join(file), content);
    }

    fn stage(&self) -> IsolatedHost {
        IsolatedHost::new(self.adapter, &self.root, self.sandbox.home())
    }
}

/// Runs a hook, which must exit 0 with exactly one JSON object on stdout.
pub(crate) fn answer(hook: &mut Command, payload: impl Into<Vec<u8>>) -> Value {
    let hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, payload) = (hook.spawn().unwrap(), payload.into());
    let mut stdin = child.stdin.take().unwrap();
    let writer = thread::spawn(move || stdin.write_all(&payload));
    let output = child.wait_with_output().unwrap();
    let _ = writer.join().unwrap();
    only_object(&output)
}

pub(crate) fn only_object(output: &Output) -> Value {
    assert_eq!(output.status.code(), Some(0), "{}", text(&output.stderr));
    Value::Object(serde_json::from_slice(&output.stdout).unwrap())
}

/// What Codex stores when the user trusts each hook of this file under `/hooks`.
fn codex_hook_trust(file: &Path) -> String {
    let settings: Value = serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let trust = |(event, groups): (&String, &Value)| {
        let words =
            event.chars().map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() });
        let event = words.collect::<String>()[1..].to_lowercase();
        let mut handler = groups[0]["hooks"][0].clone();
        handler["async"] = false.into();
        handler.sort_all_objects();
        let digest = Sha256::digest(json!({"event_name": event, "hooks": [handler]}).to_string());
        let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("[hooks.state.'{}:{event}:0:0']\ntrusted_hash = 'sha256:{hex}'\n", file.display())
    };
    settings["hooks"].as_object().unwrap().iter().map(trust).collect()
}
