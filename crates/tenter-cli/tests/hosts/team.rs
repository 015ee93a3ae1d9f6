//! A team's policy, from `init` to uninstalling, and what a person is told about it.

use std::fs;

use serde_json::json;
use tenter_hosts::Adapter;
use tenter_testkit::ScriptedModel;

use crate::rig::{Rig, TENTER, secret};

const FIRST: &str = "[masking.patterns]\nbadge = 'BADGE-\\d{6}'\n";
const SECOND: &str = "[masking.patterns]\nticket = 'TICKET-\\d{6}'\n\n\
                      [[rule]]\nname = 'tests'\ndecision = 'allow'\ncommand = 'make test'\n";

/// Has the real host read the team's notes, from `folder`.
fn work(rig: &Rig, folder: &str) -> ScriptedModel {
    let read = rig.shell(&format!("cat '{}/notes.txt'", rig.root.display()));
    let model = rig.run_with("go", [read], |host| {
        host.current_dir(rig.root.join(folder));
    });
    assert!(model.saw("the-notes"));
    model
}

#[test]
fn from_init_to_uninstalling_no_team_pattern_reaches_the_model() {
    let (lead, colleague) = (Rig::new("claude"), Rig::new("claude"));
    // The team's own copy of the binary, which is deleted at the end.
    let tools = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary = tools.path().join("tenter");
    fs::hard_link(TENTER, &binary).unwrap();
    let init = |rig: &Rig, flags: &[&str]| {
        assert!(rig.command(&binary).arg("init").args(flags).output().unwrap().status.success());
    };
    let commit = |policy: &str, notes: &str| {
        lead.policy(policy);
        lead.write("notes.txt", notes);
        lead.git(&["add", "."]);
        lead.git(&["commit", "-qm", "Change the policy"]);
        colleague.git(&["pull", "-q", lead.root.to_str().unwrap()]);
    };
    let assert_masked = |rig: &Rig, folder| {
        let model = work(rig, folder);
        assert!(!model.saw("BADGE-204817") && !model.saw("TICKET-918273"));
    };
    let own_settings = colleague.sandbox.home().join(".claude/settings.json");
    colleague.write(&own_settings, r#"{"theme":"dark"}"#);

    init(&lead, &["--host", "claude"]);
    lead.write("apps/api/keep", "");
    commit(FIRST, "the-notes BADGE-204817");
    assert_masked(&lead, "apps/api");
    // The colleague has installed tenter, and has not yet run `init`.
    let path = format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap());
    let model = colleague.run_with("go", [colleague.shell("cat notes.txt")], |host| {
        host.env("PATH", &path);
    });
    assert!(model.saw("the-notes") && !model.saw("BADGE-204817"));
    init(&colleague, &["--host", "claude"]);
    colleague.succeed(&["trust"]);

    // The change adds one pattern and drops the other, which holds until the change is trusted.
    commit(SECOND, "the-notes BADGE-204817 TICKET-918273");
    assert_masked(&colleague, "apps/api");
    commit(SECOND, "the-notes TICKET-918273");
    let changes = colleague.succeed(&["trust"]);
    assert!(changes.contains("\n-badge") && changes.contains("\n+ticket"), "{changes}");
    assert_masked(&colleague, "apps/api");

    init(&colleague, &["--remove"]);
    fs::remove_file(&binary).unwrap();
    assert_eq!(colleague.read(&own_settings), r#"{"theme":"dark"}"#);
    let recorded = colleague.records().len();
    colleague.write("notes.txt", "the-notes");
    work(&colleague, ".");
    work(&colleague, "apps/api");
    assert_eq!(colleague.records().len(), recorded);
}

#[test]
fn the_person_is_told_once_in_a_session_that_the_policy_waits_for_trust() {
    for adapter in Adapter::clis() {
        let rig = Rig::new(adapter.host.name);
        rig.write("tenter.toml", SECOND);
        let events: Vec<_> = adapter.events().map(|event| event.name).collect();
        let payload = json!({"session_id": "one", "prompt": "go"});
        let replies = [0, 1, 1].map(|event| rig.hook(events[event], &payload));
        assert!(replies[0].to_string().contains("`tenter trust`"), "{replies:?}");
        let is_shown = ["systemMessage", "warning"].iter().any(|key| replies[0][key].is_string());
        assert_eq!(is_shown, adapter.host.name != "copilot");
        assert_eq!(replies[1..], [json!({}), json!({})]);
    }
}

#[test]
fn on_each_real_host_the_model_gets_the_notice_once() {
    for adapter in Adapter::clis() {
        let rig = Rig::installed(adapter.host.name);
        rig.write("tenter.toml", SECOND);
        let request = rig.run("go", []).requests().pop().unwrap().to_string();
        assert_eq!(request.matches("since you trusted it").count(), 1, "{}", adapter.title);
    }
}

#[test]
fn a_blocked_prompt_says_where_its_secret_is_and_advises_only_what_would_work() {
    let rig = Rig::new("claude");
    let payload = json!({"prompt": format!("Deploy.\nUse é {} now", secret("P"))});
    let reason = || rig.hook("UserPromptSubmit", &payload)["reason"].as_str().unwrap().to_owned();
    assert!(
        reason().contains("line 2, column 7") && reason().contains("except_values"),
        "{}",
        reason()
    );

    rig.write("../organisation.toml", "masking.enabled = true");
    let mut hook = rig.command(TENTER);
    hook.env("TENTER_POLICY", "../organisation.toml").args(["hook", "claude", "UserPromptSubmit"]);
    let reply = crate::rig::answer(&mut hook, payload.to_string()).to_string();
    assert!(reply.contains("line 2") && !reply.contains("except"), "{reply}");
}
