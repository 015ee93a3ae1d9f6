use serde_json::json;

use super::*;

/// Feeds events by kind, and names the steps that come of them.
fn feed(turns: &mut Turns, kinds: &[&str]) -> Vec<String> {
    let event = |kind: &&str| Event::new(json!({"type": kind, "data": {"message": "bad"}}));
    names(kinds.iter().flat_map(|kind| turns.admit(event(kind))).collect())
}

fn names(steps: Vec<Step>) -> Vec<String> {
    let name = |step| match step {
        Step::Show(event) => event.kind().to_owned(),
        Step::Discard(event) => format!("discard {}", event.kind()),
        Step::Pause(time) => format!("pause {time:?}"),
    };
    steps.into_iter().map(name).collect()
}

fn failing(turns: &mut Turns, reply: ErrorOccurredReply) -> Vec<String> {
    turns.set_error_reply(&reply);
    feed(turns, &["session.error", "assistant.idle", "session.idle"])
}

fn begun() -> Turns {
    let mut turns = Turns::default();
    feed(&mut turns, &["user.message", "assistant.turn_start"]);
    turns
}

#[test]
fn pauses_grow_and_only_the_last_failure_is_shown() {
    let mut turns = begun();
    for pause in ["pause 250ms", "pause 500ms"] {
        assert_eq!(failing(&mut turns, ErrorOccurredReply::retry(2)), [pause]);
        turns.restart();
        let restart = feed(&mut turns, &["assistant.turn_start"]);
        assert_eq!(restart, ["discard session.error", "assistant.turn_start"]);
    }
    let last = failing(&mut turns, ErrorOccurredReply::retry(2));
    assert_eq!(last, ["session.error", "assistant.idle", "session.idle"]);
    assert_eq!(turns.ending().error.as_deref(), Some("bad"));
}

#[test]
fn an_abort_during_the_pause_ends_the_turn() {
    let mut turns = begun();
    failing(&mut turns, ErrorOccurredReply::retry(1));
    let steps = names(turns.stop());
    assert_eq!(steps, ["discard session.error", "assistant.idle", "session.idle"]);
    assert!(!turns.is_pausing());
    assert_eq!(turns.ending().reason, EndReason::Abort);
}

#[test]
fn a_refused_prompt_during_the_pause_ends_the_turn() {
    let mut turns = begun();
    failing(&mut turns, ErrorOccurredReply::retry(1));
    turns.prompt_sent();
    assert_eq!(names(turns.prompt_refused(false)), ["assistant.idle", "session.idle"]);
    assert!(turns.is_at_rest() && !turns.may_retry());
    assert_eq!(turns.ending().reason, EndReason::Error);
}

#[test]
fn a_new_prompt_during_the_pause_takes_over() {
    let mut turns = begun();
    failing(&mut turns, ErrorOccurredReply::retry(1));
    assert_eq!(names(turns.prompt_sent()), ["session.error"]);
    assert!(!turns.is_pausing());
}

#[test]
fn a_refused_retry_lets_the_error_through() {
    let mut turns = begun();
    failing(&mut turns, ErrorOccurredReply::retry(1));
    turns.restart();
    assert_eq!(names(turns.restart_refused()), ["session.error", "assistant.idle", "session.idle"]);
}

#[test]
fn a_blocked_prompt_is_no_turn() {
    let mut turns = Turns::default();
    turns.prompt_sent();
    feed(&mut turns, &["session.warning", "session.idle"]);
    assert_eq!(turns.ending().reason, EndReason::UserExit);
}

#[test]
fn an_abort_that_overtakes_the_error_prevents_its_retry() {
    let mut turns = begun();
    turns.set_error_reply(&ErrorOccurredReply::retry(1));
    turns.stop();
    let kinds = ["session.error", "assistant.idle", "abort"];
    assert_eq!(feed(&mut turns, &kinds), kinds);
}

#[test]
fn lost_context_waits_for_the_sessions_idleness_or_the_next_model_call() {
    let failed = || {
        let mut turns = begun();
        turns.contexts.add_for_start("rules".to_owned());
        feed(&mut turns, &["session.error", "assistant.idle"]);
        assert_eq!(turns.contexts.take_lost(false), None);
        turns
    };
    assert_eq!(failed().contexts.take_lost(true).unwrap(), "rules");
    let mut turns = failed();
    feed(&mut turns, &["session.idle"]);
    assert_eq!(turns.contexts.take_lost(false).unwrap(), "rules");
}
