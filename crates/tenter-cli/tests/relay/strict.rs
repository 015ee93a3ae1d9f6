//! `[masking] strict`: the relay carries and masks the model requests.

use std::fs;

use serde_json::json;
use tenter_testkit::{Application, Gate, ScriptedModel, Step};

use crate::rig::{Rig, TENTER, eventually, fake_token, holds_piece_of_token, print, start};

const STRICT: &str = "[masking]\nstrict = true";

/// A tool whose failure quotes the token, and a background command that prints it.
fn rig_with_open_routes() -> Rig {
    let rig = Rig::new([]).with_policy(STRICT);
    fs::write(rig.file("notes.txt"), format!("in the background {}\n", fake_token())).unwrap();
    fs::write(rig.file("AGENTS.md"), format!("in the instructions {}\n", fake_token())).unwrap();
    rig.model.extend([Step::tool("view", json!({"path": rig.file(&fake_token())}))]);
    rig.model.extend(Step::in_background("cat notes.txt", rig.sandbox.project()));
    rig
}

#[track_caller]
fn assert_every_route_is_closed(rig: &Rig, application: &Application) {
    rig.create(application);
    application.ask("s", "go").unwrap();
    assert!(
        ["does not exist", "in the background", "in the instructions"]
            .iter()
            .all(|text| rig.model.saw(text))
    );
    for message in rig
        .model
        .requests()
        .iter()
        .flat_map(|request| request["messages"].as_array().unwrap().clone())
    {
        // The scripted model itself named the token in its first call, and its own words stay.
        let is_its_first_call = message["tool_calls"][0]["function"]["name"] == "view";
        assert_eq!(holds_piece_of_token(&message.to_string()), is_its_first_call, "{message}");
    }
}

#[test]
fn no_route_is_left_on_stdio() {
    let rig = rig_with_open_routes();
    let (application, _relay) = rig.on_stdio();
    assert_every_route_is_closed(&rig, &application);
}

#[test]
fn no_route_is_left_on_tcp_after_the_first_application_has_gone() {
    let rig = rig_with_open_routes();
    let (port, _relay) = rig.on_tcp();
    let first = Application::on_tcp(port).unwrap();
    first.call("session.create", &rig.options("first")).unwrap();
    first.hang_up();
    assert_every_route_is_closed(&rig, &Application::on_tcp(port).unwrap());
}

#[test]
fn a_response_streams_and_an_error_keeps_its_status() {
    let gate = Gate::new();
    let rig =
        Rig::new([Step::interrupted("first line\n", &gate, "the rest"), Step::http_error(400)])
            .with_policy(STRICT);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.call("session.send", &json!({"sessionId": "s", "prompt": "go"})).unwrap();
    assert!(
        application
            .wait_for("s", |seen| seen.carrying("first line").contains(&"assistant.message_delta"))
    );
    gate.open();
    assert!(application.wait_for("s", |seen| !seen.data("session.idle").is_empty()));
    application.ask("s", "again").unwrap();
    assert_eq!(application.seen("s").data("session.error")[0]["statusCode"], 400);
}

#[test]
fn requests_go_through_the_proxy_that_the_environment_names() {
    let (rig, proxy) =
        (Rig::new([]).with_policy(STRICT), ScriptedModel::start([Step::text("by proxy")]).unwrap());
    let (application, _relay) =
        start(rig.command(TENTER).env("HTTP_PROXY", proxy.url().trim_end_matches("/v1")));
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(
        rig.model.requests().is_empty()
            && application.seen("s").carrying("by proxy").contains(&"assistant.message")
    );
}

/// The real runtime sends no such request to an endpoint of one's own, so a script stands in.
#[test]
fn a_request_that_cannot_be_masked_is_refused() {
    let rig = Rig::new([]).with_policy(STRICT);
    let head =
        json!({"requestId": "r", "method": "POST", "url": rig.model.url() + "/chat/completions"});
    let request = print(
        json!({"id": 1, "method": "llmInference.httpRequestStart", "params": head}),
    ) + &print(
        json!({"id": 2, "method": "llmInference.httpRequestChunk", "params": {"requestId": "r", "data": "H4sI", "binary": true, "end": true}}),
    );
    let replies: String = (1..=3).map(|id| print(json!({"id": id, "result": {}}))).collect();
    let script =
        format!("read -r _; ({replies}{request} while sleep 0.1; do {replies} done) & cat > heard");
    let (application, _relay) = start(&mut rig.before_script(&script));
    rig.create(&application);
    assert!(eventually(|| fs::read_to_string(rig.file("heard"))
        .is_ok_and(|heard| heard.contains("tenter cannot mask"))));
    assert!(rig.model.requests().is_empty());
}

#[test]
fn a_strict_session_is_refused_where_it_is_too_late_to_turn_on() {
    let rig = Rig::new([]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    let rig = rig.with_policy(STRICT);
    assert!(
        application
            .call("session.create", &rig.options("late"))
            .unwrap_err()
            .contains("strict masking")
    );
}
