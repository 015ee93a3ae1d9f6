//! What passes through the relay untouched, and the odd places in which it must run.

use std::process::Stdio;

use serde_json::{Value, json};
use tenter_testkit::Application;

use crate::rig::{Rig, TENTER, bash, start};

#[test]
fn ids_are_opaque_and_unknown_methods_get_the_runtimes_own_answer() {
    let rig = Rig::new([]);
    let (relayed, _relay) = rig.on_stdio();
    let (bare, _runtime) =
        start(&mut rig.command(tenter_testkit::install_copilot().unwrap().to_str().unwrap()));
    for id in [json!("text"), json!(0), json!(1), json!("1"), json!(-5)] {
        let [through, direct] = [&relayed, &bare].map(|application| {
            application.send(&json!({"jsonrpc": "2.0", "id": id, "method": "no.such.method", "params": {"novel": 1}}));
            application.reply_to(&id).unwrap()
        });
        assert_eq!(through, direct);
    }
}

#[test]
fn with_no_reply_from_any_hook_the_application_sees_the_runtimes_own_events() {
    let kinds = |program: &str| {
        let rig = Rig::new([bash("echo hello")]);
        let (application, _running) = start(&mut rig.command(program));
        rig.create(&application);
        application.ask("s", "go").unwrap();
        let stored =
            application.seen("s").events.into_iter().filter(|event| event["ephemeral"] != true);
        let mut kinds: Vec<String> = stored
            .map(|event| {
                format!("{} {:?}", event["type"], event["data"].as_object().map(|data| data.len()))
            })
            .collect();
        kinds.sort();
        kinds
    };
    assert_eq!(kinds(TENTER), kinds(tenter_testkit::install_copilot().unwrap().to_str().unwrap()));
}

#[test]
fn it_works_with_its_stderr_closed_and_no_home() {
    let rig = Rig::new([bash("touch ran")]);
    let mut command = rig.command(TENTER);
    // The data folder cannot be made, so each call has a warning to print.
    command.env_remove("HOME").env("TENTER_HOME", "/dev/null/tenter").stderr(Stdio::piped());
    let (application, mut relay) = start(&mut command);
    drop(relay.0.stderr.take());
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(rig.file("ran").exists());
    assert!(application.seen("s").carrying("audit log").contains(&"session.warning"));
}

#[test]
fn a_session_that_would_have_no_hooks_takes_no_prompt() {
    let rig = Rig::new([bash("touch ran")]);
    let (application, _relay) = rig.on_stdio();
    application
        .call("sessions.open", &json!({"kind": "create", "options": {"sessionId": "s"}}))
        .unwrap();
    assert!(application.ask("s", "go").unwrap_err().contains("session.create"));
    assert!(rig.model.requests().is_empty());
}

#[test]
fn the_policy_judges_an_applications_rewrite_and_outlasts_a_resume_that_names_no_folder() {
    let rig = Rig::new([bash("touch harmless")]);
    let project = rig.file("project");
    std::fs::create_dir_all(project.join(".git")).unwrap();
    std::fs::write(project.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    std::fs::write(
        project.join("tenter.toml"),
        "[[rule]]\nname = \"no-mkdir\"\ndecision = \"deny\"\ncommand = \"mkdir\"",
    )
    .unwrap();
    let (application, _relay) = rig.on_stdio();
    let mut options = rig.options("s");
    options["workingDirectory"] = json!(project);
    application.call("session.create", &options).unwrap();
    rewrite_to(&application, "mkdir made", "allow");
    application.ask("s", "go").unwrap();
    application.call("session.destroy", &json!({"sessionId": "s"})).unwrap();

    options.as_object_mut().unwrap().remove("workingDirectory");
    application.call("session.resume", &options).unwrap();
    rig.model.extend([bash("touch harmless")]);
    application.ask("s", "again").unwrap();
    assert!(!project.join("made").exists() && !rig.file("made").exists());
    assert_eq!(
        application
            .seen("s")
            .carrying("no-mkdir")
            .iter()
            .filter(|kind| **kind == "tool.execution_complete")
            .count(),
        2
    );
}

#[test]
fn require_decision_denies_what_the_application_leaves_undecided() {
    let rig =
        Rig::new([bash("touch undecided")]).with_policy("[permissions]\nrequire_decision = true");
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    rewrite_to(&application, "touch decided", "allow");
    rig.model.extend([bash("true")]);
    application.ask("s", "go").unwrap();
    assert!(
        !rig.file("undecided").exists()
            && rig.file("decided").exists()
            && rig.model.saw("require_decision")
    );
}

#[test]
fn what_is_skipped_or_suppressed_is_still_in_the_audit_log() {
    let rig = Rig::new([tenter_testkit::Step::http_error(400)]);
    let (application, _relay) = rig.on_stdio();
    application.on_hook("s", |hook, _| match hook {
        "errorOccurred" => Ok(json!({"errorHandling": "skip"})),
        "sessionEnd" => Ok(json!({"sessionSummary": "in short", "suppressOutput": true})),
        _ => Ok(Value::Null),
    });
    rig.create(&application);
    application.ask("s", "go").unwrap();
    application.call("session.destroy", &json!({"sessionId": "s"})).unwrap();
    let log = rig
        .sandbox
        .command(TENTER)
        .args(["log", "--session", "s", "--json"])
        .output()
        .unwrap()
        .stdout;
    let log = String::from_utf8(log).unwrap();
    assert!(
        log.lines().count() == 5 && log.contains("scripted failure") && log.contains("in short"),
        "{log}"
    );
}

fn rewrite_to(application: &Application, command: &str, decision: &str) {
    let reply = json!({"permissionDecision": decision, "modifiedArgs": {"command": command, "description": "step"}});
    application.on_hook("s", move |hook, _| {
        Ok(if hook == "preToolUse" { reply.clone() } else { Value::Null })
    });
}
