//! The relay as a server.

use std::fs;
use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use tenter_testkit::{Application, Step, install_copilot};

use crate::rig::{Rig, Running, TENTER, bash, eventually, reach_pending_hook};

#[test]
fn it_listens_on_the_port_that_is_asked_for_and_enforces_the_token() {
    let rig = Rig::new([]);
    let wanted = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = rig.command(TENTER);
    command.env("COPILOT_CONNECTION_TOKEN", "agreed").args(["--port", &wanted.to_string()]);
    let (port, child) = Application::start_server(&mut command).unwrap();
    let _relay = Running(child);
    assert_eq!(port, wanted);

    let (owner, stranger) =
        (Application::on_tcp(port).unwrap(), Application::on_tcp(port).unwrap());
    owner.call("connect", &json!({"token": "agreed"})).unwrap();
    rig.create(&owner);
    assert_eq!(
        stranger.call("connect", &json!({"token": "guessed"})).unwrap_err(),
        "AUTHENTICATION_FAILED"
    );
    for method in ["session.resume", "session.getMessages", "session.destroy"] {
        assert_eq!(
            stranger.call(method, &rig.options("s")).unwrap_err(),
            "AUTHENTICATION_REQUIRED"
        );
    }
    owner.ask("s", "go").unwrap();
    assert!(stranger.seen("s").events.is_empty());
}

#[test]
fn without_a_token_the_runtimes_own_port_is_closed_and_an_unused_socket_hears_nothing() {
    let rig = Rig::new([]);
    // A script notes the port that the runtime announces.
    let runtime = install_copilot().unwrap();
    let script = format!(r#"'{}' "$@" | tee announced"#, runtime.display());
    let (port, child) = Application::start_server(&mut rig.before_script(&script)).unwrap();
    let _relay = Running(child);
    let unused = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let application = Application::on_tcp(port).unwrap();
    application.call("connect", &json!({})).unwrap();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    unused.set_nonblocking(true).unwrap();
    assert_eq!(unused.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);

    let announced = fs::read_to_string(rig.file("announced")).unwrap();
    let own_port = announced.split_whitespace().find_map(|word| word.parse().ok()).unwrap();
    let direct = Application::on_tcp(own_port).unwrap();
    assert_eq!(direct.call("connect", &json!({})).unwrap_err(), "AUTHENTICATION_FAILED");
    assert_eq!(direct.call("session.list", &json!({})).unwrap_err(), "AUTHENTICATION_REQUIRED");
}

#[test]
fn a_dropped_connection_denies_what_is_pending_and_stops_the_turn() {
    let rig = Rig::new([bash("touch pending"), bash("touch later")]);
    let (port, _relay) = rig.on_tcp();
    let first = Application::on_tcp(port).unwrap();
    rig.create(&first);
    reach_pending_hook(&first);
    first.hang_up();

    let log = || {
        rig.sandbox
            .command(TENTER)
            .args(["log", "--session", "s", "--json"])
            .output()
            .unwrap()
            .stdout
    };
    assert!(eventually(|| String::from_utf8(log()).unwrap().contains("sessionEnd")));
    // The server goes on, and the session can be resumed, with hooks.
    let second = Application::on_tcp(port).unwrap();
    second.on_hook("s", |hook, _| {
        Ok(if hook == "preToolUse" { json!({"permissionDecision": "deny"}) } else { Value::Null })
    });
    second.call("session.resume", &rig.options("s")).unwrap();
    second.ask("s", "again").unwrap();
    assert!(!rig.file("pending").exists() && !rig.file("later").exists());
}

#[test]
fn a_killed_relay_leaves_a_pending_tool_unrun() {
    let rig = Rig::new([]);
    rig.model.extend([Step::tool("create", json!({"path": rig.file("ran"), "file_text": "x"}))]);
    let (port, mut relay) = rig.on_tcp();
    let application = Application::on_tcp(port).unwrap();
    rig.create(&application);
    application
        .call("session.permissions.setApproveAll", &json!({"sessionId": "s", "enabled": true}))
        .unwrap();
    reach_pending_hook(&application);
    relay.0.kill().unwrap();
    rig.assert_no_process_stays();
    assert!(!rig.file("ran").exists());
}

#[test]
fn two_clients_on_one_session_are_each_asked_and_the_call_is_recorded_once() {
    let rig = Rig::new([
        bash("touch denied"),
        bash("echo hu''sh"),
        Step::text("done"),
        bash("touch alone"),
    ]);
    let (port, _relay) = rig.on_tcp();
    let [first, second] = [(); 2].map(|()| Application::on_tcp(port).unwrap());
    rig.create(&first);
    second.call("session.resume", &rig.options("s")).unwrap();
    second.on_hook("s", |hook, input| match (hook, input["toolArgs"]["command"].as_str()) {
        ("preToolUse", Some("touch denied")) => Ok(json!({"permissionDecision": "deny"})),
        ("preToolUse", _) => Ok(json!({"suppressOutput": true})),
        _ => Ok(Value::Null),
    });
    second.ask("s", "go").unwrap();
    assert!(first.wait_for("s", |seen| !seen.data("session.idle").is_empty()));
    assert!(!rig.file("denied").exists() && rig.model.saw("hush"));
    for seen in [first.seen("s"), second.seen("s")] {
        assert_eq!(
            (seen.inputs("preToolUse").len(), seen.data("tool.execution_complete").len()),
            (2, 2)
        );
        assert_eq!(seen.carrying("hush"), [""; 0]);
    }

    first.call("session.detach", &json!({"sessionId": "s"})).unwrap();
    second.ask("s", "go on").unwrap();
    assert!(rig.file("alone").exists());
    assert_eq!([&first, &second].map(|client| client.seen("s").inputs("sessionEnd").len()), [1, 0]);
    let log = rig
        .sandbox
        .command(TENTER)
        .args(["log", "--session", "s", "--json"])
        .output()
        .unwrap()
        .stdout;
    assert_eq!(
        String::from_utf8(log)
            .unwrap()
            .lines()
            .filter(|line| line.contains(r#""hook":"preToolUse""#))
            .count(),
        3
    );
}

#[test]
fn a_close_by_another_connection_ends_the_session_for_all_and_leaves_its_hooks_working() {
    let rig = Rig::new([bash("touch denied")]);
    let (port, _relay) = rig.on_tcp();
    let [first, second] = [(); 2].map(|()| Application::on_tcp(port).unwrap());
    rig.create(&first);
    second.call("sessions.close", &json!({"sessionId": "s"})).unwrap();
    assert_eq!(first.seen("s").inputs("sessionEnd").len(), 1);

    second.on_hook("s", |hook, _| {
        Ok(if hook == "preToolUse" { json!({"permissionDecision": "deny"}) } else { Value::Null })
    });
    rig.create(&second);
    second.ask("s", "go").unwrap();
    assert_eq!(second.seen("s").inputs("preToolUse").len(), 1);
    assert!(!rig.file("denied").exists());
}
