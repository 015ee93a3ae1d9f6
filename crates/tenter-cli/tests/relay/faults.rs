//! Each fault gives a clear error, no hang, no orphan and no tool run unjudged.

use serde_json::{Value, json};

use crate::rig::{Rig, TENTER, bash, eventually, print, reach_pending_hook, start};

/// A script that answers the first request with `result`, and then waits for its input to end.
fn answering(result: &Value) -> String {
    let reply = print(json!({"jsonrpc": "2.0", "id": 1, "result": result}));
    format!("read -r _; {reply} cat > /dev/null")
}

#[test]
fn a_runtime_that_is_missing_or_is_tenter_is_named() {
    let rig = Rig::new([]);
    let mut with_empty_path = rig.command(TENTER);
    with_empty_path.env_remove("TENTER_RUNTIME").env("PATH", rig.sandbox.project());
    assert_eq!(start(&mut with_empty_path).1.exit_code(), Some(2));
    assert!(rig.stderr().contains("npm install -g @github/copilot"));

    for (runtime, said) in [("/no/such/copilot", "/no/such/copilot"), (TENTER, "tenter itself")] {
        assert_eq!(
            start(rig.command(TENTER).env("TENTER_RUNTIME", runtime)).1.exit_code(),
            Some(2)
        );
        assert!(rig.stderr().contains(said), "{}", rig.stderr());
    }
    let (_application, mut relay) =
        start(&mut rig.before_script(&format!("exec '{TENTER}' \"$@\"")));
    assert_eq!(relay.exit_code(), Some(2));
    assert!(rig.stderr().contains("tenter itself"));
    rig.assert_no_process_stays();
}

#[test]
fn another_protocol_is_refused_and_another_version_is_warned_of() {
    let rig = Rig::new([]);
    let (application, _relay) =
        start(&mut rig.before_script(&answering(&json!({"protocolVersion": 4}))));
    assert!(application.call("connect", &json!({})).unwrap_err().contains("protocol version 4"));
    assert!(
        application
            .call("session.create", &rig.options("s"))
            .unwrap_err()
            .contains("protocol version 4")
    );

    let rig = Rig::new([]);
    let newer = json!({"protocolVersion": 3, "version": "9.9.9", "novel": true});
    let (application, _relay) = start(&mut rig.before_script(&answering(&newer)));
    assert_eq!(application.call("connect", &json!({})), Ok(newer));
    assert!(rig.stderr().contains("9.9.9 is untested"));
}

#[test]
fn a_runtime_that_dies_while_starting_fails_the_first_call_with_the_cause() {
    let rig = Rig::new([]);
    let (application, mut relay) = start(&mut rig.before_script("echo no such flag >&2; exit 7"));
    assert!(eventually(|| rig.stderr().contains("no such flag")));
    let error = application.call("ping", &json!({})).unwrap_err();
    assert!(error.contains("exit status: 7: no such flag"), "{error}");
    assert_eq!(relay.exit_code(), Some(2));
}

#[test]
fn a_broken_policy_fails_the_create_with_the_cause() {
    let rig = Rig::new([]).with_policy("[permisions]");
    let (application, _relay) = rig.on_stdio();
    let error = application.call("session.create", &rig.options("s")).unwrap_err();
    assert!(error.contains("tenter.toml") && error.contains("permisions"), "{error}");
}

#[test]
fn a_bad_frame_from_the_runtime_ends_it() {
    let frames = [
        (r"Content-Length: 999999999999\r\n\r\n", "over the limit"),
        (r"Content-Length: 3\r\n\r\n{{{", "not a JSON-RPC message"),
        (r"Hello\r\n\r\n", "Content-Length"),
    ];
    for (frame, said) in frames {
        let rig = Rig::new([]);
        let (application, mut relay) =
            start(&mut rig.before_script(&format!("read -r _; printf '{frame}'; sleep 600")));
        assert!(application.call("connect", &json!({})).unwrap_err().contains(said));
        assert_eq!(relay.exit_code(), Some(2));
        rig.assert_no_process_stays();
    }
}

#[test]
fn a_bad_frame_from_the_application_denies_what_is_pending() {
    for (frame, said) in [
        ("Content-Length: 999999999999\r\n\r\n", "over the limit"),
        ("Content-Length: 1\r\n\r\n?", "not a JSON-RPC"),
    ] {
        let rig = Rig::new([bash("touch ran")]);
        let (application, mut relay) = rig.on_stdio();
        rig.create(&application);
        reach_pending_hook(&application);
        application.send_bytes(frame.as_bytes());
        assert!(application.reply_to(&Value::Null).unwrap().to_string().contains(said));
        assert_eq!(relay.exit_code(), Some(2));
        rig.assert_no_process_stays();
        assert!(!rig.file("ran").exists());
    }
}

#[test]
fn a_runtime_that_dies_mid_turn_ends_its_sessions_with_an_error() {
    let rig = Rig::new([bash("touch ran")]);
    let (application, mut relay) = rig.on_stdio();
    rig.create(&application);
    reach_pending_hook(&application);
    rig.kill_runtime();
    assert!(application.wait_for("s", |seen| !seen.inputs("sessionEnd").is_empty()));
    let seen = application.seen("s");
    assert_eq!(seen.inputs("sessionEnd")[0]["reason"], "error");
    assert!(seen.carrying("runtime ended").contains(&"session.error"));
    assert_eq!(relay.exit_code(), Some(2));
    rig.assert_no_process_stays();
}

#[test]
fn an_application_that_goes_takes_the_runtime_with_it_and_its_sessions_are_on_record() {
    let rig = Rig::new([bash("touch ran")]);
    let (application, mut relay) = rig.on_stdio();
    rig.create(&application);
    reach_pending_hook(&application);
    application.hang_up();
    assert_eq!(relay.exit_code(), Some(0));
    rig.assert_no_process_stays();
    assert!(!rig.file("ran").exists());
    let log = rig
        .sandbox
        .command(TENTER)
        .args(["log", "--session", "s", "--json"])
        .output()
        .unwrap()
        .stdout;
    assert!(String::from_utf8(log).unwrap().contains("user_exit"));
}

#[test]
fn a_running_command_does_not_outlive_a_killed_relay() {
    let rig = Rig::new([bash("echo begun; sleep 600")]);
    let (application, mut relay) = rig.on_stdio();
    rig.create(&application);
    application.call("session.send", &json!({"sessionId": "s", "prompt": "go"})).unwrap();
    assert!(application.wait_for("s", |seen| !seen.data("tool.shell_output").is_empty()));
    relay.0.kill().unwrap();
    rig.assert_no_process_stays();
}

#[test]
fn the_runtime_behind_npms_launcher_does_not_outlive_a_killed_relay() {
    let rig = Rig::new([]);
    let launcher = tenter_testkit::install("@github/copilot", tenter_testkit::COPILOT_VERSION)
        .unwrap()
        .bin("copilot");
    let mut command = rig.command(TENTER);
    let (_, mut relay) =
        tenter_testkit::Application::start_server(command.env("TENTER_RUNTIME", launcher)).unwrap();
    assert!(rig.processes().len() >= 4, "the relay, the watchdog, the launcher and the runtime");
    relay.kill().unwrap();
    relay.wait().unwrap();
    rig.assert_no_process_stays();
}
