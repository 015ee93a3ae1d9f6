//! Orders of events that the real runtime produces only now and then.

use serde_json::{Value, json};

use super::*;

#[derive(Default)]
struct Viewer {
    filter: EventFilter,
    filtered: Filtered,
    sent: usize,
}

impl Viewer {
    fn send(&mut self, kind: &str, data: Value) -> Event {
        self.sent += 1;
        let event = Event::new(json!({"id": self.sent.to_string(), "type": kind, "data": data}));
        self.filter.admit(event.clone(), &mut self.filtered);
        event
    }

    fn start(&mut self, id: &str, path: &str) {
        let call = json!({"toolCallId": id, "toolName": "view", "arguments": {"path": path}});
        self.send("tool.execution_start", call);
    }

    fn judge(&mut self, path: &str, seen: Visibility) {
        self.filter.calls.judged(CallKey::new("", "view", &json!({"path": path})), None, seen);
    }

    fn complete(&mut self, id: &str, output: &str) -> Event {
        self.send(
            "tool.execution_complete",
            json!({"toolCallId": id, "result": {"content": output}}),
        )
    }

    fn saw(&self, text: &str) -> bool {
        self.filtered
            .events
            .iter()
            .any(|event| event.clone().into_json().to_string().contains(text))
    }
}

#[test]
fn a_hook_that_overtakes_the_last_batch_still_hides_its_call() {
    let mut viewer = Viewer::default();
    viewer.start("1", "a");
    viewer.judge("a", Visibility::Shown);
    viewer.judge("a", Visibility::Hidden);
    viewer.complete("1", "first");
    viewer.start("2", "a");
    viewer.complete("2", "second");
    assert!(!viewer.saw("second"));
}

#[test]
fn a_verdict_on_arguments_that_no_event_shows_covers_the_whole_batch() {
    let mut viewer = Viewer::default();
    viewer.start("1", "a");
    viewer.judge("rewritten by a file hook", Visibility::Hidden);
    viewer.complete("1", "output");
    assert!(!viewer.saw("output"));
}

#[test]
fn a_title_that_overtakes_every_hook_waits_for_the_verdict_on_its_prompt() {
    for (output, is_shown) in [(json!({"decision": "block"}), false), (Value::Null, true)] {
        let mut viewer = Viewer::default();
        viewer.filter.expect_prompts(1);
        viewer.send("session.title_changed", json!({"title": "the prompt"}));
        assert!(viewer.filter.holds_title());
        viewer.send("hook.end", json!({"hookType": "userPromptSubmitted", "output": output}));
        assert_eq!(viewer.saw("the prompt"), is_shown);
    }
}

#[test]
fn names_given_in_quick_succession_all_pass_at_once() {
    let (mut viewer, names) = (Viewer::default(), ["first name", "second name"]);
    viewer.filter.expect_prompts(1);
    names.iter().for_each(|name| viewer.filter.expect_name(name));
    for name in names {
        viewer.send("session.title_changed", json!({"title": name}));
        assert!(viewer.saw(name));
    }
}

#[test]
fn an_id_that_is_used_again_starts_afresh() {
    let mut viewer = Viewer::default();
    for (seen, output) in [(Visibility::Hidden, "first"), (Visibility::Shown, "second")] {
        viewer.start("1", "a");
        viewer.judge("a", seen);
        viewer.complete("1", output);
    }
    assert!(!viewer.saw("first") && viewer.saw("second"));
}

#[test]
fn a_field_that_a_newer_runtime_adds_is_withheld_too() {
    let mut viewer = Viewer::default();
    viewer.filter.answers.hide("");
    viewer.send(
        "assistant.message",
        json!({"messageId": "m1", "content": "said", "novel": ["said"]}),
    );
    assert!(viewer.saw("m1") && !viewer.saw("said"));
}

#[test]
fn what_no_hook_has_cleared_by_the_turns_end_is_withheld() {
    let mut viewer = Viewer::default();
    let input = json!({"toolName": "view", "toolResult": {"textResultForLlm": "raw"}});
    viewer.send("hook.start", json!({"hookType": "postToolUse", "input": input}));
    viewer.send("session.idle", json!({}));
    assert!(viewer.saw("hook.start") && !viewer.saw("raw"));
}

#[test]
fn notes_of_version_1_make_a_later_reader_withhold_the_same() {
    let mut viewer = Viewer::default();
    viewer.start("1", "a");
    viewer.judge("a", Visibility::Hidden);
    let stored = viewer.complete("1", "output");
    let note =
        json!({"infoType": "tenter_withheld_v1", "message": "A hook withheld the text of event 2"});
    let written = viewer.filtered.notes[0].log_params();
    assert_eq!((&written["type"], &written["message"]), (&note["infoType"], &note["message"]));

    let mut history = vec![stored.into_json(), json!({"data": note})];
    EventFilter::default().filter_history(&mut history);
    let [shown] = &history[..] else { panic!("{history:?}") };
    assert_eq!(shown["data"]["result"], json!({"content": ""}));
}

#[test]
fn a_history_without_notes_still_withholds_what_no_hook_cleared() {
    let hook = |kind, data: Value| json!({"id": kind, "type": kind, "data": data});
    let input = json!({"toolResult": {"textResultForLlm": "raw"}});
    let start = hook("hook.start", json!({"hookType": "postToolUse", "input": input}));
    let ends =
        [(None, false), (Some(json!({"modifiedResult": true})), false), (Some(Value::Null), true)];
    for (output, is_shown) in ends {
        let end = output.map(|output| hook("hook.end", json!({"output": output})));
        let mut events = Vec::from_iter([start.clone()].into_iter().chain(end));
        let mut stored = StoredHistory::default();
        stored.read(&events);
        EventFilter::new(None, stored, "").filter_history(&mut events);
        assert_eq!(json!(events).to_string().contains("raw"), is_shown);
    }
}

#[test]
fn an_event_of_an_unknown_session_keeps_its_shape_and_no_text() {
    let data = json!({"toolCallId": "1", "success": true, "arguments": {"key": 1}, "result": {"lines": ["raw"]}});
    let blank = blank_event(Event::new(json!({"data": data}))).unwrap();
    let expected =
        json!({"toolCallId": "1", "success": true, "arguments": {}, "result": {"lines": [""]}});
    assert_eq!(*blank.data(), expected);
}
