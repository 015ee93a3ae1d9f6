//! Messages that come at the worst moment, or faster than the application reads them.

use std::io::{ErrorKind, Write};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::played_runtime::{PlayedRuntime, event, frame};
use crate::rig::{fake_token, holds_piece_of_token};

fn is_call_of(hook: &str) -> impl Fn(&Value) -> bool {
    move |message| message["params"]["hookType"] == hook
}

#[test]
fn a_call_is_judged_while_the_first_client_is_leaving() {
    let played = PlayedRuntime::start();
    let (mut first, mut first_runtime) = played.open("session.create");
    let (mut second, mut second_runtime) = played.open("session.resume");
    first.request("session.detach", json!({}));
    let end = first.until(is_call_of("sessionEnd"));
    first.reply(&end, json!({}));
    let marker = second_runtime.until(|message| message["method"] == "session.log");
    second_runtime.reply(&marker, json!({}));
    // The runtime has let go of the first client, and its reply is still on the way.
    first_runtime.until(|message| message["method"] == "session.detach");

    let input = json!({"toolName": "view", "toolArgs": {"path": "notes.txt"}});
    second_runtime.request("hooks.invoke", json!({"hookType": "preToolUse", "input": input}));
    let answer = thread::scope(|scope| {
        scope.spawn(|| {
            let call = second.until(is_call_of("preToolUse"));
            second.reply(
                &call,
                json!({"output": {"permissionDecision": "deny", "permissionDecisionReason": "no"}}),
            );
        });
        second_runtime.until(|message| message["id"] == "hooks.invoke")
    });
    assert_eq!(
        answer["result"]["output"],
        json!({"permissionDecision": "deny", "permissionDecisionReason": "no"})
    );
}

#[test]
fn an_event_that_cannot_be_parsed_as_it_is_does_not_pass_unmasked() {
    let played = PlayedRuntime::start();
    let (mut application, mut runtime) = played.open("session.create");
    let said =
        event("assistant.message", json!({"content": format!("take {} HALF", fake_token())}));
    runtime.write(&said.replace("HALF", r"\ud83d"));
    let shown = application.read();
    assert!(shown.contains("take ") && !holds_piece_of_token(&shown), "{shown}");

    let deep = (0..200).fold(format!("{:?}", fake_token()), |inner, _| format!("[{inner}]"));
    runtime
        .write(&event("assistant.message", json!({"content": "DEEP"})).replace("\"DEEP\"", &deep));
    assert!(!holds_piece_of_token(&application.read()));
}

#[test]
fn events_that_the_reply_to_a_close_has_overtaken_are_filtered_too() {
    let played = PlayedRuntime::start();
    let (mut application, mut runtime) = played.open("session.create");
    application.request("session.destroy", json!({}));
    let end = application.until(is_call_of("sessionEnd"));
    application.reply(&end, json!({}));
    let close = runtime.until(|message| message["method"] == "session.destroy");
    runtime.reply(&close, json!({}));
    let result = json!({"toolName": "view", "toolResult": {"textResultForLlm": "unjudged"}});
    runtime.write(&event("hook.start", json!({"hookType": "postToolUse", "input": result})));
    runtime.write(&event("session.shutdown", json!({"errorReason": fake_token()})));
    let shown = [(); 3].map(|()| application.read()).concat();
    assert!(shown.contains("postToolUse") && shown.contains("errorReason"), "{shown}");
    assert!(!shown.contains("unjudged") && !holds_piece_of_token(&shown), "{shown}");
}

#[test]
fn an_event_of_a_session_that_is_not_open_shows_no_text() {
    let played = PlayedRuntime::start();
    let (mut application, mut runtime) = played.open("session.create");
    let late = event(
        "tool.execution_complete",
        json!({"toolCallId": "call-1", "result": {"content": "okapi"}}),
    );
    runtime.write(&late.replace(r#""s""#, r#""closed long ago""#));
    let shown = application.read();
    assert!(shown.contains("call-1") && !shown.contains("okapi"), "{shown}");
}

#[test]
fn a_result_that_was_withheld_too_late_for_a_note_stays_out_of_the_history() {
    let played = PlayedRuntime::start();
    let (mut application, mut runtime) = played.open("session.create");
    let input = json!({"toolName": "view", "toolResult": {"textResultForLlm": "okapi"}});
    let events = json!([
        {"id": "1", "type": "hook.start", "data": {"hookType": "postToolUse", "input": input}},
        {"id": "2", "type": "hook.end", "data": {"hookType": "postToolUse", "output": {"modifiedResult": true}}},
    ]);
    let read = json!({"id": 1, "method": "sessions.readPersistedEvents", "params": {"sessionId": "closed"}});
    application.write(&read.to_string());
    // The relay first reads the history for itself.
    for _ in 0..2 {
        let request = runtime.until(|_| true);
        runtime.reply(&request, json!({"events": events}));
    }
    let shown = application.read();
    assert!(shown.contains("view") && !shown.contains("okapi"), "{shown}");
}

#[test]
fn an_abort_waits_until_the_runtime_has_taken_the_prompt_before_it() {
    let played = PlayedRuntime::start();
    let (mut application, mut runtime) = played.open("session.create");
    application.request("session.send", json!({"prompt": "go"}));
    let snapshot = runtime.until(|message| message["method"] == "session.metadata.snapshot");
    runtime.reply(&snapshot, json!({}));
    let start = application.until(is_call_of("sessionStart"));
    application.reply(&start, json!({}));
    let prompt = runtime.until(|message| message["method"] == "session.send");

    application.request("session.abort", json!({}));
    application.request("status.get", json!({}));
    assert_eq!(runtime.until(|_| true)["method"], "status.get");
    runtime.reply(&prompt, json!({}));
    assert_eq!(runtime.until(|_| true)["method"], "session.abort");
}

#[test]
fn an_application_that_does_not_read_stops_its_runtime_and_then_gets_every_event() {
    const EVENTS: usize = 1000;
    let played = PlayedRuntime::start();
    let (mut application, runtime) = played.open("session.create");
    let padding = " ".repeat(63_000) + r#""number""#;
    let numbered =
        |number| event("novel.event", json!({"number": number})).replace(r#""number""#, &padding);
    let bytes: String = (0..EVENTS).map(|number| frame(&numbered(number))).collect();

    // These are 63 MB, far more than the sockets between them hold.
    let (mut runtime, mut unwritten) = (runtime.0.into_inner(), bytes.as_bytes());
    runtime.set_write_timeout(Some(Duration::from_secs(2))).unwrap();
    loop {
        assert!(!unwritten.is_empty(), "the relay has read it all");
        match runtime.write(unwritten) {
            Ok(written) => unwritten = &unwritten[written..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => panic!("{error}"),
        }
    }
    runtime.set_write_timeout(None).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| runtime.write_all(unwritten).unwrap());
        (0..EVENTS)
            .for_each(|number| assert!(application.read().contains(&format!(":{number}}}"))));
    });
}
