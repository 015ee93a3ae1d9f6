//! A person's approval lets one exact call run once, where nobody can be asked.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tenter_hooks::Decision::{Allow, Ask, Deny};
use tenter_hooks::{Hooks, PreToolUseReply};
use tenter_policy::{Approvals, AskedCall};

use crate::world::{Session, World, assert_holds, fake_token, rule};

const CALL: &str = "touch made";

fn world() -> World {
    World::with(&rule("ask", "tool = '*'"))
}

fn approvals(world: &World) -> Approvals {
    Approvals::in_data(world.home().data())
}

fn only_call(world: &World) -> AskedCall {
    let [call] = approvals(world).list().unwrap().try_into().unwrap();
    call
}

fn unattended(world: &World, command: &str) -> PreToolUseReply {
    world.session_in("").bash(command)
}

/// A world in which `CALL` was refused and then approved.
fn approved() -> World {
    let world = world();
    unattended(&world, CALL);
    assert!(approvals(&world).approve(&only_call(&world)).unwrap());
    world
}

fn stored_files(world: &World) -> Vec<PathBuf> {
    let entries = fs::read_dir(world.home().data().join("approvals")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|file| !file.ends_with("lock")).collect()
}

#[test]
fn a_refusal_carries_an_id_whose_approval_is_used_once() {
    let world = world();
    let refusals = [(); 2].map(|()| unattended(&world, CALL));
    let first = only_call(&world);
    for refusal in refusals {
        assert_eq!(refusal.permission_decision, Some(Deny));
        let command = format!("`tenter approve {}`", first.id);
        assert_holds(&refusal.permission_decision_reason.unwrap(), &["ask-rule", &command]);
    }

    assert!(approvals(&world).approve(&first).unwrap());
    let decisions = [(); 2].map(|()| unattended(&world, CALL).permission_decision);
    assert_eq!(decisions, [Some(Allow), Some(Deny)]);
    assert_ne!(only_call(&world).id, first.id);
    assert!(!approvals(&world).approve(&first).unwrap());
}

#[test]
fn an_approval_is_for_one_call_in_one_folder_of_one_project() {
    let world = approved();
    world.file("other/.git/HEAD", "ref: refs/heads/main\n");
    let here = world.session_in("");
    let others = [
        here.bash("touch made; touch more").permission_decision,
        here.decide("bash", json!({"command": CALL, "mode": "async"})),
        here.decide("powershell", json!({"command": CALL})),
        world.session_in("").in_folder(&world.project().join("src")).bash(CALL).permission_decision,
        world.session_in("other").in_folder(&world.project()).bash(CALL).permission_decision,
    ];
    assert_eq!(others, [Some(Deny); 5]);
    let reworded = json!({"description": "a", "explanation": "b", "goal": "c", "command": CALL});
    assert_eq!(here.decide("bash", reworded), Some(Allow));
}

#[test]
fn every_argument_of_another_tool_counts_in_any_order() {
    let world = world();
    let decide = |args: Value| world.session_in("").decide("tracker-file", args);
    decide(json!({"title": "a", "description": "b"}));
    approvals(&world).approve(&only_call(&world)).unwrap();
    assert_eq!(decide(json!({"title": "a", "description": "c"})), Some(Deny));
    assert_eq!(decide(json!({"description": "b", "title": "a"})), Some(Allow));
}

#[test]
fn of_racing_calls_one_runs() {
    let world = approved();
    let allowed = std::thread::scope(|scope| {
        let racers = [(); 8].map(|()| scope.spawn(|| unattended(&world, CALL).permission_decision));
        racers.map(|racer| racer.join().unwrap()).iter().filter(|it| **it == Some(Allow)).count()
    });
    assert_eq!(allowed, 1);
}

#[test]
fn a_denial_gets_no_id_whoever_gives_it() {
    let world = world();
    let hooks = Hooks::new().pre_tool_use(|_| PreToolUseReply::deny("no")).policy(world.policy());
    let by_application = Session::open(&hooks, &world.project()).bash(CALL);
    for denial in [by_application, unattended(&world, "rm -rf ~")] {
        assert_eq!(denial.permission_decision, Some(Deny));
        assert!(!denial.permission_decision_reason.unwrap().contains("tenter approve"));
    }
    assert_eq!(approvals(&world).list().unwrap(), []);
}

#[test]
fn an_approval_ends_when_the_policy_denies_the_call_or_another_rule_asks() {
    let asking = rule("ask", "tool = '*'");
    for stricter in [rule("deny", "command = 'touch'"), asking.replace("ask-rule", "another")] {
        let world = approved().user(&format!("{asking}{stricter}"));
        assert_eq!(unattended(&world, CALL).permission_decision, Some(Deny));
        assert_eq!(unattended(&world.user(&asking), CALL).permission_decision, Some(Deny));
    }
}

#[test]
fn an_approval_that_is_old_from_the_future_or_of_another_version_counts_for_nothing() {
    let changes =
        [("approved_at", -500, Allow), ("approved_at", -600, Deny), ("approved_at", 3600, Deny)];
    for (key, change, decision) in changes.into_iter().chain([("version", 1, Deny)]) {
        let world = approved();
        let file = stored_files(&world).remove(0);
        let mut stored: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        stored[key] = (stored[key].as_i64().unwrap() + change).into();
        fs::write(file, stored.to_string()).unwrap();
        assert_eq!(unattended(&world, CALL).permission_decision, Some(decision), "{key} {change}");
    }
}

#[test]
fn a_file_hooks_ask_waits_until_the_call_has_run() {
    let world = world();
    assert!(!world.reason(CALL).contains("tenter approve"), "a person is certain to be asked");
    let asked = world.file_hook().bash(CALL);
    assert_eq!(asked.permission_decision, Some(Ask));
    assert_holds(&asked.permission_decision_reason.unwrap(), &[&only_call(&world).id]);
    world.file_hook().result("bash", json!({"command": CALL}), "");
    assert_eq!(approvals(&world).list().unwrap(), []);
}

#[test]
fn the_store_is_private_and_holds_no_secret_even_with_masking_off() {
    let world = World::with(&format!("masking.enabled = false\n{}", rule("ask", "tool = '*'")));
    let token = fake_token();
    let args = json!({"text": token, &token: 1, "deep": [{&token: token}]});
    world.session_in("").call("chat-send", args);
    unattended(&world, &format!("deploy --token {token}"));
    let files = stored_files(&world);
    assert_eq!(files.len(), 2);
    for file in files {
        assert!(!fs::read_to_string(&file).unwrap().contains(&token));
        #[cfg(unix)]
        for path in [&file, file.parent().unwrap()] {
            let permissions = fs::metadata(path).unwrap().permissions();
            assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o077, 0);
        }
    }
}

#[test]
fn the_store_is_bounded_in_calls_and_in_size() {
    let world = world();
    let session = world.session_in("");
    (0..105).for_each(|number| drop(session.call("chat-send", json!({"number": number}))));
    assert_eq!(stored_files(&world).len(), 100);

    let huge = session.call("chat-send", json!({"text": "x ".repeat(600_000)})).reply;
    assert_eq!(huge.permission_decision, Some(Deny));
    assert_holds(&huge.permission_decision_reason.unwrap(), &["cannot be approved", "larger"]);
}

#[test]
fn a_command_that_a_marker_would_hide_cannot_be_approved() {
    let world = world();
    let reason = |password: &str| {
        let line = format!("curl https://user:{password}@example.com");
        unattended(&world, &line).permission_decision_reason.unwrap()
    };
    assert_holds(&reason("x9K$(id>made)"), &["cannot be approved", "shell syntax"]);
    assert_holds(&reason(&"x9Kq".repeat(3)), &["tenter approve"]);
    assert_eq!(only_call(&world).masked_secrets, 1);
}
