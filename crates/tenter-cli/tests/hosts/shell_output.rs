//! With only `tenter init`, what a command prints reaches the model and the host's files masked.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tenter_hooks::{Decision, HookKind};
use tenter_testkit::{ScriptedModel, Step};

use crate::rig::{Rig, secret};
use crate::zsh::zsh;

const CASES: [&str; 4] = ["plain", "failed", "stderr", "background"];

/// A project with no policy, and a file `NAME.txt` that holds a secret for each of `CASES`.
fn rig(host: &str) -> Rig {
    let rig = Rig::installed(host);
    fs::remove_file(rig.root.join("tenter.toml")).unwrap();
    for case in CASES {
        rig.write(format!("{case}.txt"), format!("{case}-line {}\n", secret(case)));
    }
    rig
}

/// The call that runs `command`, with further arguments.
fn shell_with(rig: &Rig, command: &str, more: Value) -> Step {
    let (tool, mut args) = rig.shell_call(command);
    args.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Step::tool(tool, args)
}

/// The text that follows the last `lead` in the request, up to a character that `ends` it.
fn after(request: &Value, lead: &str, ends: fn(char) -> bool) -> String {
    request.to_string().rsplit_once(lead).unwrap().1.split(ends).next().unwrap().to_owned()
}

/// Starts a command that prints once its call has returned, and has the model read the output.
fn in_background(rig: &Rig) -> [Step; 3] {
    let command = "until [ -e begin ]; do sleep 0.1; done; cat background.txt; touch end; sleep 1";
    let number = |request: &Value, lead| after(request, lead, |c| !c.is_ascii_digit());
    let (more, read) = match rig.adapter.host.name {
        "copilot" => (
            json!({"mode": "async", "shellId": "b"}),
            Step::tool("read_bash", json!({"shellId": "b", "delay": 5})),
        ),
        "claude" => (
            json!({"run_in_background": true}),
            Step::from_request(|request| {
                let file = after(request, "written to: ", |c| c == ' ' || c == '"' || c == '\\');
                Step::tool("Read", json!({"file_path": file.trim_end_matches('.')}))
            }),
        ),
        "codex" => (
            json!({"yield_time_ms": 250}),
            Step::from_request(move |request| {
                let id: u64 = number(request, "running with session ID ").parse().unwrap();
                Step::tool("write_stdin", json!({"session_id": id, "chars": ""}))
            }),
        ),
        _ => (
            json!({"is_background": true}),
            Step::from_request(move |request| {
                let id: u64 = number(request, "(PID: ").parse().unwrap();
                Step::tool("read_background_output", json!({"pid": id, "delay_ms": 1000}))
            }),
        ),
    };
    let wait = rig.shell("touch begin; until [ -e end ]; do sleep 0.1; done; sleep 1");
    [shell_with(rig, command, more), wait, read]
}

/// The host's and tenter's files that hold `text`. Checkpoints keep the project's files whole.
fn files_with(rig: &Rig, text: &str) -> String {
    let temp = rig.sandbox.home().with_file_name("tmp");
    let mut grep = Command::new("grep");
    let found = grep
        .args(["-rlaF", "-D", "skip", "--exclude-dir=undo", text])
        .arg(rig.sandbox.home())
        .arg(temp);
    String::from_utf8(found.output().unwrap().stdout).unwrap()
}

#[track_caller]
pub(crate) fn assert_masked(rig: &Rig, model: &ScriptedModel, cases: &[&str]) {
    for case in cases {
        assert!(model.saw(&format!("{case}-line MASKED_")), "{case}");
        assert!(!model.saw(&secret(case)), "{case}");
        assert_eq!(files_with(rig, &secret(case)), "", "{case}");
    }
}

fn no_secret_reaches_the_model_or_the_hosts_files(host: &str, shell: Option<PathBuf>) {
    let rig = rig(host);
    let commands = ["cat plain.txt | tee copy.txt", "cat failed.txt absent", "cat stderr.txt >&2"];
    let steps = commands.map(|command| rig.shell(command)).into_iter().chain(in_background(&rig));
    let model = rig.run_with("go", steps, |host| {
        host.env("SHELL", shell.unwrap_or("/bin/bash".into()));
    });

    assert_masked(&rig, &model, &CASES);
    assert_eq!(rig.read("copy.txt"), rig.read("plain.txt"));
    assert!(model.saw("masks that tenter put in place") && !model.saw("mask-output"));
    let calls = serde_json::to_string(&rig.records_of(HookKind::PreToolUse)).unwrap();
    assert!(calls.contains(&format!("\"{}\"", commands[1])), "{calls}");
}

#[test]
fn on_copilot() {
    no_secret_reaches_the_model_or_the_hosts_files("copilot", None);
}

#[test]
fn on_claude() {
    no_secret_reaches_the_model_or_the_hosts_files("claude", None);
}

#[test]
fn on_claude_with_zsh() {
    no_secret_reaches_the_model_or_the_hosts_files("claude", Some(zsh()));
}

#[test]
fn on_codex() {
    no_secret_reaches_the_model_or_the_hosts_files("codex", None);
}

#[test]
fn on_gemini() {
    no_secret_reaches_the_model_or_the_hosts_files("gemini", None);
}

#[test]
fn copilots_subagents_and_detached_commands_are_masked() {
    let rig = rig("copilot");
    let task = json!({"name": "n", "prompt": "help", "agent_type": "task", "description": "d"});
    let detached = json!({"mode": "async", "detach": true, "shellId": "b"});
    let steps = [
        Step::tool("task", task),
        rig.shell("(cat plain.txt)"),
        Step::text("helped"),
        shell_with(&rig, "cat background.txt", detached),
        Step::tool("read_bash", json!({"shellId": "b", "delay": 20})),
    ];
    assert_masked(&rig, &rig.run("go", steps), &["plain", "background"]);
}

#[test]
fn claude_keeps_the_folder_that_a_command_changes_to() {
    let rig = rig("claude");
    rig.run("go", [rig.shell("mkdir sub && cd sub"), rig.shell("touch here")]);
    assert!(rig.has("sub/here"));
}

#[test]
fn codex_is_masked_in_zsh_on_a_terminal_and_outside_its_sandbox() {
    for sandbox in ["workspace-write", "danger-full-access"] {
        let rig = rig("codex");
        rig.write(rig.sandbox.home().join(".zshenv"), "OWN=from-zshenv");
        let steps = [
            shell_with(&rig, "echo $OWN; cat plain.txt", json!({"shell": zsh()})),
            shell_with(&rig, "[ -t 1 ] && cat failed.txt", json!({"tty": true})),
            rig.shell("cat stderr.txt >&2"),
        ];
        let model = ScriptedModel::start(steps).unwrap();
        let mut codex = rig.command(rig.host_program());
        rig.prepare(&mut codex, &model, "go");
        codex.args(["-s", sandbox]).output().unwrap();
        assert_masked(&rig, &model, &CASES[..3]);
        assert!(model.saw("from-zshenv"));
    }
}

/// Every bash in a command reads `BASH_ENV`, also below a shell that does not.
#[test]
fn a_shell_within_a_command_of_codexs_writes_files_unmasked() {
    let rig = rig("codex");
    let copy = |name: &str| {
        format!(
            "bash -c 'cat plain.txt' | cat > {name}-piped; exec bash -c 'cat plain.txt' > {name}"
        )
    };
    rig.run(
        "go",
        [rig.shell(&copy("a")), shell_with(&rig, &copy("b"), json!({"shell": "/bin/sh"}))],
    );
    for name in ["a", "a-piped", "b", "b-piped"] {
        assert_eq!(rig.read(name), rig.read("plain.txt"), "{name}");
    }
}

#[test]
fn the_hosts_own_allow_list_decides_as_before() {
    let lists: [(_, &[&str]); 2] = [
        ("copilot", &["--allow-tool", "shell(touch)"]),
        ("claude", &["--permission-mode=manual", "--allowedTools", "Bash(touch:*),Bash(cat:*)"]),
    ];
    for (host, list) in lists {
        let rig = rig(host);
        let steps = ["touch listed; cat plain.txt", "mkdir unlisted"].map(|it| rig.shell(it));
        let model = ScriptedModel::start(steps).unwrap();
        rig.asking_host(&model).args(list).output().unwrap();
        assert!(rig.has("listed") && !rig.has("unlisted"), "{host}");
        assert_masked(&rig, &model, &["plain"]);
    }
}

#[test]
fn copilot_asks_before_a_background_command_for_a_user_who_has_not_run_init() {
    let rig = rig("copilot");
    fs::remove_dir_all(rig.sandbox.home().join(".copilot/extensions")).unwrap();
    let background = shell_with(&rig, "touch ran; cat background.txt", json!({"mode": "async"}));
    let model = rig.run("go", [background, rig.shell("cat plain.txt")]);
    assert!(!rig.has("ran") && model.saw("plain-line MASKED_") && !model.saw(&secret("plain")));
    assert_eq!(rig.records_of(HookKind::PreToolUse)[0].decision, Some(Decision::Ask));
}

#[test]
fn the_users_settings_are_as_they_were_after_removal() {
    let cases = [
        ("copilot", ".copilot/settings.json", "{\r\n  // mine\r\n  \"theme\": \"dark\"\r\n}\r\n"),
        ("copilot", ".copilot/settings.json", r#"{"enabledFeatureFlags": {"EXTENSIONS": true}}"#),
        ("codex", ".codex/config.toml", "# mine\r\nmodel = 'x'\r\n\r\n[tui]\r\na = 1\r\n"),
        ("codex", ".codex/config.toml", "[shell_environment_policy]\nset = { A = 'b', C = 'd' }\n"),
    ];
    for (host, file, text) in cases {
        let (rig, folder) = (Rig::new(host), file.split_once('/').unwrap().0);
        let file = rig.sandbox.home().join(file);
        rig.write(&file, text);
        rig.succeed(&["init", "--host", host]);
        assert!(rig.site().missing_shell_masking().is_none());
        rig.succeed(&["init", "--remove"]);
        assert_eq!(rig.read(&file), text);
        assert!(!rig.sandbox.home().join(folder).join("tenter").exists());
        assert!(!rig.has(".codex/config.toml") && rig.site().missing_shell_masking().is_some());
    }
}

#[test]
fn codex_keeps_the_users_own_startup_file_in_every_project() {
    let rig = rig("codex");
    rig.write("../own.sh", "greet() { echo \"hello ${ZDOTDIR-no folder}\"; }");
    let own = rig.sandbox.project().join("own.sh");
    let greets = |folder| {
        let model = rig.run_with("go", [rig.shell("greet")], |codex| {
            codex.env("BASH_ENV", &own).current_dir(folder);
        });
        model.saw("hello no folder")
    };
    let without_hooks = rig.root.with_file_name("other");
    fs::create_dir(&without_hooks).unwrap();
    assert!(greets(&rig.root) && greets(&without_hooks));
    assert_eq!(rig.records_of(HookKind::PreToolUse).len(), 1);
}

#[test]
fn init_warns_if_codexs_settings_hide_the_variables() {
    let rig = Rig::new("codex");
    let hiding = "[shell_environment_policy]\ninclude_only = ['PATH']\n";
    rig.write(rig.sandbox.home().join(".codex/config.toml"), hiding);
    assert!(rig.succeed(&["init", "--host", "codex"]).contains("to `include_only`"));
}

#[test]
fn a_session_that_is_resumed_after_removal_runs_without_tenter() {
    let rig = rig("claude");
    rig.run("go", []);
    rig.succeed(&["init", "--remove"]);
    let model = rig.run_with("again", [rig.shell("cat plain.txt")], |claude| {
        claude.arg("--continue");
    });
    assert!(model.saw(&secret("plain")));
}
