//! `tenter init` on settings as users really keep them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};
use tenter_hosts::{ADAPTERS, Scope};
use tenter_policy::STARTER;

use crate::rig::{Rig, TENTER, answer, text};

const CLAUDE: &str = ".claude/settings.json";

const THEIRS: &str = r#"{
	"zebra": 1.50,
	"hooks": {
		"PreToolUse": [
			{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "other hook claude PreToolUse" }] }
		]
	},
	"apple": ["\u00e9"]
}
"#;

fn settings(rig: &Rig, scope: Scope) -> Value {
    serde_json::from_str(&rig.read(rig.site().file(scope))).unwrap()
}

#[test]
fn it_can_be_run_twice_and_undone_for_every_host_and_scope() {
    for (adapter, scope) in ADAPTERS.into_iter().flat_map(|it| Scope::ALL.map(|scope| (it, scope)))
    {
        let rig = Rig::new(adapter.host.name);
        let mut init = vec!["init", "--host", adapter.host.name];
        init.extend((scope == Scope::User).then_some("--user"));
        let file = rig.site().file(scope);

        rig.succeed(&init);
        let first = rig.read(&file);
        assert!(rig.site().installed(scope).unwrap().unwrap().missing_events.is_empty());
        assert!(rig.succeed(&init).contains("already"));
        assert_eq!(rig.read(&file), first);
        assert_eq!(rig.has("tenter.toml"), scope == Scope::Project);

        init.push("--remove");
        rig.succeed(&init);
        assert!(!file.exists());
        assert!(rig.succeed(&init).contains("no hooks"));
    }
}

#[test]
fn it_warns_of_a_users_hooks_that_cannot_be_told_from_the_projects() {
    let rig = Rig::new("codex");
    assert!(!rig.succeed(&["init", "--host", "codex", "--user"]).contains("twice"));
    assert!(!rig.succeed(&["init", "--host", "codex"]).contains("twice"));
    let file = rig.site().file(Scope::User);
    rig.write(&file, rig.read(&file).replace(" --user", ""));
    assert!(rig.succeed(&["init", "--host", "codex"]).contains("twice"));
}

#[test]
fn remove_takes_out_every_hosts_hooks_at_one_level_and_names_the_rest() {
    let rig = Rig::new("claude");
    let hosts = ADAPTERS.map(|adapter| ["--host", adapter.host.name]).concat();
    rig.succeed(&[&["init"], &hosts[..]].concat());
    rig.succeed(&["init", "--user", "--host", "gemini"]);
    let said = rig.succeed(&["init", "--remove"]);
    let (_, left) = said.split_once("are left").unwrap();
    assert_eq!(left.matches("\n- ").count(), 1, "{said}");
    assert!(left.contains(".gemini/settings.json") && left.contains("--user --remove"), "{said}");
    assert_eq!(names_in(&rig.root), [".git", "tenter.toml"]);
    assert_eq!(names_in(rig.sandbox.home()), [".gemini", ".tenter"]);

    rig.succeed(&["init", "--host", "codex"]);
    let said = rig.succeed(&["init", "--user", "--remove"]);
    assert!(said.split_once("are left").unwrap().1.contains("my repo/.codex/hooks.json"), "{said}");
    assert_eq!(names_in(rig.sandbox.home()), [".tenter"]);
}

fn names_in(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(name).collect();
    names.sort();
    names
}

#[test]
fn the_users_conditional_hooks_go_with_the_last_repository() {
    let rig = Rig::new("claude");
    rig.git(&["init", "-q", "../other"]);
    let in_other = |args: &[&str]| {
        let output = rig.command(TENTER).current_dir(rig.root.join("../other")).args(args).output();
        assert!(output.unwrap().status.success());
    };
    rig.succeed(&["init", "--host", "claude"]);
    in_other(&["init", "--host", "claude"]);
    assert!(rig.succeed(&["init", "--remove"]).contains("other/.claude/settings.json"));
    assert!(rig.site().has_hooks(Scope::User));
    in_other(&["init", "--remove"]);
    assert!(!rig.site().has_hooks(Scope::User));
}

#[test]
fn the_conditional_hooks_stay_for_a_repository_that_was_moved_or_cloned() {
    let rig = Rig::new("claude");
    let tenter_in = |folder: &str, line: &str| {
        let mut command = rig.command(TENTER);
        command.current_dir(rig.root.join(folder)).args(line.split(' '));
        command
    };
    rig.git(&["init", "-q", "../other"]);
    rig.succeed(&["init", "--host", "claude"]);
    assert!(tenter_in("../other", "init --host claude").output().unwrap().status.success());
    fs::rename(rig.root.join("../other"), rig.root.join("../renamed")).unwrap();
    assert!(rig.succeed(&["init", "--remove"]).contains("other, which was moved or deleted"));
    assert!(rig.site().has_hooks(Scope::User));

    let start = json!({"session_id": "one", "source": "startup"}).to_string();
    answer(&mut tenter_in("../renamed", "hook claude SessionStart --if-set-up"), start);
    assert!(rig.succeed(&["init", "--remove"]).contains("renamed/.claude/settings.json"));
    rig.succeed(&["init", "--user", "--remove"]);
    assert!(!rig.site().has_hooks(Scope::User));
}

#[test]
fn a_branch_from_before_tenter_stays_guarded_until_the_hooks_are_removed() {
    let rig = Rig::new("claude");
    rig.write("tenter.toml", "[[rule]]\nname = 'no-make'\ndecision = 'deny'\ncommand = 'make'");
    rig.succeed(&["init", "--host", "claude"]);
    rig.succeed(&["trust"]);
    // A switch to such a branch takes the committed hooks away with the policy.
    [CLAUDE, "tenter.toml"].iter().for_each(|file| fs::remove_file(rig.root.join(file)).unwrap());
    let hook = |event: &str, mut payload: Value| {
        payload["session_id"] = "one".into();
        let mut hook = rig.command(TENTER);
        answer(hook.args(["hook", "claude", event, "--if-set-up"]), payload.to_string()).to_string()
    };
    let make =
        || hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "make"}}));
    assert!(make().contains("no-make"));
    assert!(hook("UserPromptSubmit", json!({"prompt": "go on"})).contains("this policy is gone"));

    assert!(rig.succeed(&["init", "--host", "claude"]).contains("Wrote no policy"));
    assert!(make().contains("no-make"));
    rig.succeed(&["init", "--remove"]);
    assert_eq!(make(), "{}");
}

#[test]
fn a_users_file_that_cannot_be_changed_is_a_warning_and_stops_no_removal() {
    let rig = Rig::new("claude");
    rig.write(rig.site().file(Scope::User), "{");
    assert!(rig.succeed(&["init", "--host", "claude"]).contains("Warning"));
    rig.succeed(&["init", "--remove"]);
    assert!(!rig.has(CLAUDE));
    assert_eq!(rig.read(rig.site().file(Scope::User)), "{");
}

#[test]
fn settings_of_any_layout_come_back_as_they_were() {
    let layouts =
        ["", "{}", "{}\n", r#"{"a":1}"#, r#"{"hooks": {"PreToolUse": []}}"#, "\u{feff}{ }"];
    for theirs in layouts {
        let rig = Rig::new("claude");
        let files = Scope::ALL.map(|scope| rig.site().file(scope));
        files.iter().for_each(|file| rig.write(file, theirs));
        rig.succeed(&["init", "--host", "claude"]);
        rig.succeed(&["init", "--host", "claude", "--user"]);
        rig.succeed(&["init", "--remove"]);
        rig.succeed(&["init", "--remove", "--user"]);
        assert_eq!(files.map(|file| rig.read(file)), [theirs; 2]);
    }
}

#[test]
fn the_users_own_settings_stay_byte_for_byte() {
    for theirs in [THEIRS.to_owned(), THEIRS.replace('\n', "\r\n")] {
        let rig = Rig::new("claude");
        rig.write(CLAUDE, &theirs);
        rig.succeed(&["init", "--host", "claude"]);

        let merged = rig.read(CLAUDE);
        assert_eq!(merged.lines().count() == merged.matches("\r\n").count(), theirs.contains('\r'));
        let groups = &settings(&rig, Scope::Project)["hooks"]["PreToolUse"];
        assert_eq!(groups[0]["matcher"], "Bash");
        assert_eq!(groups[1]["hooks"][0]["onFailure"], "block");

        rig.succeed(&["init", "--host", "claude", "--remove"]);
        assert_eq!(rig.read(CLAUDE), theirs);
    }
}

#[test]
fn a_byte_order_mark_an_empty_file_and_geminis_comments_are_no_obstacle() {
    for content in ["\u{feff}{\"model\": \"x\"}", "", " \r\n"] {
        let rig = Rig::new("codex");
        rig.write(".codex/hooks.json", content);
        rig.succeed(&["init", "--host", "codex"]);
        let hooks = &settings(&rig, Scope::Project)["hooks"];
        assert_eq!(hooks["PreToolUse"][0]["hooks"][0]["onFailure"], "block");
        // Codex drops a hook for this event that has the option.
        assert_eq!(hooks["SessionEnd"][0]["hooks"][0].get("onFailure"), None);
    }
    let (rig, theirs) =
        (Rig::new("gemini"), "// Ours\n{\n  /* dark */\n  \"theme\": \"a//b\"\n}\n");
    rig.write(".gemini/settings.json", theirs);
    rig.succeed(&["init", "--host", "gemini"]);
    assert!(rig.read(".gemini/settings.json").contains("/* dark */"));
    rig.succeed(&["init", "--host", "gemini", "--remove"]);
    assert_eq!(rig.read(".gemini/settings.json"), theirs);
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    let deep = "[".repeat(100_000);
    let contents: [&[u8]; 8] = [
        b"{\"model\": ",
        b"// a comment\n{}",
        b"[]",
        b"{\"hooks\": []}",
        b"{\"hooks\": {\"SessionEnd\": {}}}",
        b"{\"hooks\": {}, \"hooks\": {}}",
        b"\xff\xfe{\0}\0",
        deep.as_bytes(),
    ];
    for content in contents {
        let rig = Rig::new("claude");
        rig.write(CLAUDE, content);
        let output = rig.tenter(&["init", "--host", "claude"]);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert!(text(&output.stderr).contains(CLAUDE));
        assert_eq!(fs::read(rig.root.join(CLAUDE)).unwrap(), content);
    }
}

#[test]
fn a_command_that_the_user_has_chained_to_a_hook_is_not_lost() {
    for addition in [" && notify-send done", "; say done", " | tee hook.log"] {
        let rig = Rig::new("claude");
        let handler =
            json!({"type": "command", "command": format!("tenter hook claude Stop{addition}")});
        let content = json!({"hooks": {"Stop": [{"hooks": [handler]}]}}).to_string();
        rig.write(CLAUDE, &content);
        for flags in [&[][..], &["--remove"]] {
            let output = rig.tenter(&[&["init", "--host", "claude"], flags].concat());
            assert_eq!(output.status.code(), Some(2), "{output:?}");
            assert!(text(&output.stderr).contains(addition), "{output:?}");
            assert_eq!(rig.read(CLAUDE), content);
        }
    }
}

#[test]
fn a_linked_file_stays_linked_and_private() {
    let rig = Rig::new("claude");
    rig.write("dotfiles/claude.json", THEIRS);
    let real = rig.root.join("dotfiles/claude.json");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(rig.root.join(".claude")).unwrap();
    symlink(&real, rig.root.join(CLAUDE)).unwrap();

    rig.succeed(&["init", "--host", "claude"]);
    assert!(rig.root.join(CLAUDE).is_symlink() && rig.read(&real).contains("SessionEnd"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_binary_that_has_moved_replaces_its_old_hooks_and_may_have_an_awkward_path() {
    let rig = Rig::installed("claude");
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let moved = folder.path().join("it's my $tools/tenter");
    fs::create_dir(moved.parent().unwrap()).unwrap();
    fs::hard_link(TENTER, &moved).unwrap();
    assert!(
        rig.command(&moved).args(["init", "--host", "claude"]).output().unwrap().status.success()
    );

    let groups = &settings(&rig, Scope::Project)["hooks"]["PreToolUse"];
    assert_eq!(groups.as_array().unwrap().len(), 1);
    let command = groups[0]["hooks"][0]["command"].as_str().unwrap();
    let users = &settings(&rig, Scope::User)["hooks"]["PreToolUse"];
    assert_eq!(users.as_array().unwrap().len(), 1);
    let users = users[0]["hooks"][0]["command"].as_str().unwrap();
    assert!(users.contains("tools"), "{users}");
    for command in [command, users] {
        let reply = answer(rig.command("sh").args(["-c", command]), "");
        assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    }
}

#[test]
fn a_projects_files_name_no_path_of_this_machine_and_are_the_same_on_another() {
    let hosts = ADAPTERS.map(|adapter| ["--host", adapter.host.name]).concat();
    let [mine, theirs] = [(); 2].map(|()| {
        let rig = Rig::new("copilot");
        rig.succeed(&[&["init"], &hosts[..]].concat());
        rig.git(&["add", "."]);
        text(&rig.command("git").args(["diff", "--cached"]).output().unwrap().stdout)
    });
    assert!(mine.contains("tenter hook cursor preToolUse") && !mine.contains(TENTER), "{mine}");
    assert_eq!(mine, theirs);
}

#[test]
fn a_projects_hook_runs_the_binary_and_not_a_launcher_on_the_path() {
    let rig = Rig::installed("codex");
    rig.write("bin/tenter", "#!/bin/sh\nexit 9\n");
    fs::set_permissions(rig.root.join("bin/tenter"), fs::Permissions::from_mode(0o755)).unwrap();
    let hook = &settings(&rig, Scope::Project)["hooks"]["PreToolUse"][0]["hooks"][0];
    let mut shell = rig.command("/bin/sh");
    shell.env("PATH", format!("{}/bin:/bin", rig.root.display()));
    assert_eq!(
        answer(shell.args(["-c", hook["command"].as_str().unwrap()]), "")["decision"],
        "block"
    );
}

#[test]
fn with_no_host_it_sets_up_copilot_and_names_the_other_agents() {
    let rig = Rig::new("copilot");
    rig.write(".cursor/rules/style.mdc", "");
    rig.write(rig.sandbox.home().join(".codex/config.toml"), "");
    rig.write(".vscode/settings.json", "{\n  // Off\n  \"chat.useHooks\": false,\n}");
    let init = || text(&rig.command(TENTER).env("PATH", "").arg("init").output().unwrap().stdout);
    let said = init();
    assert!(said.contains("Copilot CLI and VS Code") && said.contains("chat.useHooks"), "{said}");
    assert!(said.contains("--host cursor") && said.contains("--host codex"), "{said}");
    assert!(!said.contains("--host gemini") && !rig.has(".cursor/hooks.json"), "{said}");
    rig.succeed(&["init", "--host", "cursor"]);
    assert!(!init().contains("--host cursor"));
}

#[test]
fn it_trusts_only_a_policy_that_it_creates_and_grants_the_host_no_trust() {
    let rig = Rig::new("copilot");
    assert!(rig.succeed(&["init"]).contains("untrusted folder"));
    assert_eq!(rig.read("tenter.toml"), STARTER);
    // Copilot keeps its trusted folders in this file.
    assert!(!rig.site().user_folder().join("config.json").exists());
    let reply = rig.hook("userPromptSubmitted", &json!({"prompt": "/fix it"}));
    assert!(reply["modifiedPrompt"].is_string(), "{reply}");

    let (rig, theirs) = (Rig::new("copilot"), "permissions.default = 'allow'");
    rig.write("tenter.toml", theirs);
    rig.succeed(&["init"]);
    assert_eq!(rig.read("tenter.toml"), theirs);
    let reply = rig.hook("preToolUse", &json!({"toolName": "bash", "toolArgs": {"command": "ls"}}));
    assert_ne!(reply["permissionDecision"], "allow");
}
