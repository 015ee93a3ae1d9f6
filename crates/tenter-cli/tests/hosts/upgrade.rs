//! Hook files as release 0.1.0 wrote them, with its binary in /opt/tenter/bin and on `PATH`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tenter_hosts::Scope;

use crate::doctor::with_status;
use crate::editors::stand_in::Editor;
use crate::rig::{Rig, TENTER};

const HOSTS: [&str; 4] = ["copilot", "claude", "codex", "gemini"];

/// The user's own setting and hook, which go before tenter's.
const THEIRS: &str =
    "\n  \"theme\":   \"dark\",\n  \"hooks\": {\n    \"Other\": [ {\"command\": \"true\"} ],";

fn with_old_hooks(host: &str, scope: Scope) -> Rig {
    let rig = Rig::new(host);
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/fixtures/0.1.0");
    let owner = rig.adapter.hook_owner().host.name;
    let old = fs::read_to_string(format!("{folder}/{owner}-{scope}.json")).unwrap();
    rig.write(rig.site().file(scope), old.replace("/opt/tenter/bin/tenter", TENTER));
    rig
}

fn path_with_tenter() -> String {
    let folder = Path::new(TENTER).parent().unwrap().display();
    format!("{folder}:{}", std::env::var("PATH").unwrap())
}

#[test]
fn old_hooks_keep_working_on_each_real_host() {
    for host in HOSTS {
        let rig = with_old_hooks(host, Scope::Project);
        rig.grant_trust();
        rig.policy("[[rule]]\nname = 'no'\ndecision = 'deny'\ncommand = 'touch b'");
        rig.run_with("go", [rig.shell("touch a"), rig.shell("touch b")], |command| {
            command.env("PATH", path_with_tenter());
        });
        assert!(rig.has("a") && !rig.has("b"), "{host}");
    }
}

#[test]
fn init_replaces_old_hooks_with_its_own_and_keeps_the_users_text() {
    for (host, scope) in HOSTS.into_iter().flat_map(|host| Scope::ALL.map(|scope| (host, scope))) {
        let (old, fresh) = (with_old_hooks(host, scope), Rig::new(host));
        let file = old.site().file(scope);
        old.write(&file, old.read(&file).replacen("\n  \"hooks\": {", THEIRS, 1));
        let [upgraded, mut expected] = [&old, &fresh].map(|rig| {
            let user = (scope == Scope::User).then_some("--user");
            rig.succeed(&["init", "--host", host].into_iter().chain(user).collect::<Vec<_>>());
            rig.read(rig.site().file(scope)).parse::<Value>().unwrap()
        });
        expected["theme"] = "dark".into();
        expected["hooks"]["Other"] = json!([{"command": "true"}]);
        assert_eq!(upgraded, expected, "{host}, {scope}");
        assert!(old.read(&file).contains(THEIRS), "{host}, {scope}");
    }
}

#[test]
fn doctor_says_that_vs_code_skips_old_hooks_until_init_has_run() {
    let editor = Editor::of(with_old_hooks("vscode", Scope::Project));
    let mut doctor = editor.rig.command(TENTER);
    doctor.args(["doctor", "--json", "--host", "vscode"]).env("PATH", path_with_tenter());
    let report = serde_json::from_slice(&doctor.output().unwrap().stdout).unwrap();
    assert!(with_status(&report, "problem").contains("cannot run hooks in this form"), "{report}");
    assert!(!editor.before_command("tenter trust").is_denied());
    editor.rig.succeed(&["init"]);
    assert!(editor.before_command("tenter trust").is_denied());
}
