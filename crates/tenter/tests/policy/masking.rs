//! The masking settings, and a file that is read masked and then written.

use serde_json::json;
use tenter::Hooks;
use tenter::mask::Masker;
use tenter::policy::{MarkerGuard, Policy};
use tenter::testing::{Sandbox, Step};

use crate::run::{Run, assert_holds, bash, done, fake_token, results_in};

/// The model reads a file, tries twice to write it back as it saw it, and then takes the advice.
fn rewriting(sandbox: &Sandbox) -> [Step; 5] {
    let path = sandbox.project().join("app.conf");
    let from_marker = |step: fn(&std::path::Path, &str) -> Step| {
        let path = path.clone();
        Step::from_request(move |request| {
            let read = &results_in(request)[0];
            step(&path, read[read.find("MASKED_").unwrap()..].lines().next().unwrap())
        })
    };
    [
        Step::tool("view", json!({"path": path})),
        from_marker(|_, marker| bash(&format!("printf 'token={marker}\\nport=81\\n' > app.conf"))),
        from_marker(|path, marker| {
            let new = format!("port=81\nbackup={marker}");
            Step::tool("edit", json!({"path": path, "old_str": "port=80", "new_str": new}))
        }),
        Step::tool("edit", json!({"path": path, "old_str": "port=80", "new_str": "port=81"})),
        done(),
    ]
}

async fn assert_the_file_survives(hooks: Hooks, sandbox: Sandbox) {
    let (steps, token) = (rewriting(&sandbox), fake_token());
    let run = Run::with(hooks, sandbox, steps).await;
    run.write("app.conf", &format!("token={token}\nport=80\n"));
    let ended = run.go().await;
    assert_eq!(ended.read("app.conf"), format!("token={token}\nport=81\n"));
    for denial in &ended.results()[1..3] {
        assert_holds(denial, &["`masked-write`", "leave out the mask"]);
    }
    assert!(!ended.model.saw(&token) && !ended.application_saw(&token));
}

#[tokio::test]
async fn a_configuration_file_survives_a_masked_read_and_a_rewrite() {
    let sandbox = Sandbox::new().unwrap();
    let policy = tenter::policy::Policy::parse("").unwrap().home(sandbox.tenter_home());
    assert_the_file_survives(Hooks::new().policy(policy), sandbox).await;
}

#[tokio::test]
async fn it_survives_under_the_ready_made_hooks_too() {
    let sandbox = Sandbox::new().unwrap();
    let masker = Masker::new().key_folder(sandbox.tenter_home());
    let hooks = Hooks::new().with(MarkerGuard::new(masker.clone())).mask(masker);
    assert_the_file_survives(hooks, sandbox).await;
}

#[tokio::test]
async fn the_users_patterns_and_exceptions_apply_to_results_and_prompts() {
    let policy = "[masking]\npatterns.badge = 'BADGE-\\d{6}'\nexcept_values = 'BADGE-000000'";
    let run = Run::start(policy, [bash("cat badges"), done()]).await;
    run.write("badges", "BADGE-204817 BADGE-000000\n");
    run.send("is BADGE-555123 among them?").await.unwrap();
    let ended = run.end().await;
    assert_holds(&ended.results()[0], &["MASKED_BADGE_", " BADGE-000000"]);
    for secret in ["BADGE-204817", "BADGE-555123"] {
        assert!(!ended.model.saw(secret) && !ended.application_saw(secret), "{secret}");
    }
}

#[tokio::test]
async fn an_attachment_and_an_instruction_file_reach_no_model_request() {
    let sandbox = Sandbox::new().unwrap();
    let instructions = format!("instructed {}", fake_token());
    std::fs::write(sandbox.project().join("AGENTS.md"), instructions).unwrap();
    let policy = Policy::discover().home(sandbox.tenter_home());
    let run = Run::with(Hooks::new().policy(policy), sandbox, [done(), done()]).await;
    let selection = json!({
        "type": "selection", "filePath": run.sandbox.project().join("a"), "displayName": "a",
        "text": format!("selected {}", fake_token()),
        "selection": {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 49}},
    });
    let mut events = run.session.events();
    let message = json!({"prompt": "look", "attachments": [selection]});
    run.session.call("session.send", message).await.unwrap();
    while events.next().await.unwrap().kind() != "session.idle" {}
    let ended = run.end().await;
    assert!(ended.model.saw("selected MASKED_") && ended.model.saw("instructed MASKED_"));
    assert!(!ended.model.saw(&fake_token()));
}

#[tokio::test]
async fn a_commands_output_is_masked_before_the_runtime_stores_it() {
    let policy = "masking.patterns.badge = 'BADGE-\\d{6}'";
    let commands = ["cat badge", "cat badge >&2; exit 3"];
    let run = Run::start(policy, commands.map(bash)).await;
    run.model.extend(Step::in_background("sed 's/^/late /' badge", run.sandbox.project()));
    run.write("badge", "BADGE-204817\n");
    let stored = format!(".copilot/session-state/{}/events.jsonl", run.session.id());
    let ended = run.go().await;
    let stored = std::fs::read_to_string(ended.sandbox.home().join(stored)).unwrap();
    assert!(stored.contains("late MASKED_BADGE_") && !stored.contains("BADGE-204817"));
    assert!(ended.model.saw("late MASKED_BADGE_") && !ended.model.saw("BADGE-204817"));
}
