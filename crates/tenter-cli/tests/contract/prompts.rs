//! `userPromptSubmitted`.

use serde_json::json;
use tenter_testkit::{Gate, Step};

use crate::run::{delegate, touch};

crate::promises! {
    fn a_modified_prompt_replaces_the_original(stage) {
        let run = stage.run([]).replying("userPromptSubmitted", json!({"modifiedPrompt": "rewritten"})).open().ask("as typed");
        assert!(run.model.saw("rewritten") && !run.model.saw("as typed"));
    }

    fn prompt_context_is_read_beside_the_prompt(stage) {
        let run = stage.run([]).replying("userPromptSubmitted", json!({"additionalContext": "aside"})).open().ask("as typed");
        assert!(run.model.saw("aside") && run.model.saw("as typed"));
    }

    fn a_suppressed_answer_is_in_no_event_and_the_next_is_shown(stage) {
        let steps = [touch(), Step::chunks(["hush", "hush"]), Step::text("aloud")];
        let run = stage.run(steps).answering("userPromptSubmitted", |input| json!({"suppressOutput": input["prompt"] == "go"}));
        let run = run.go().ask("next");
        assert!(run.made("ran"));
        run.assert_no_event_shows("hush");
        run.assert_shown_in("assistant.message", "aloud");
    }

    fn suppression_follows_its_own_prompt_in_a_queue(stage) {
        let gate = Gate::new();
        let steps = [Step::text("first aloud").held(&gate), Step::text("hush"), Step::text("last aloud")];
        let run = stage.run(steps).answering("userPromptSubmitted", |input| json!({"suppressOutput": input["prompt"] == "two"})).open();
        for prompt in ["one", "two", "three"] {
            run.call("session.send", json!({"prompt": prompt}));
        }
        gate.open();
        run.application.wait_for(&run.id, |seen| !seen.data("session.idle").is_empty());
        run.assert_no_event_shows("hush");
        run.assert_shown_in("assistant.message", "first aloud");
        run.assert_shown_in("assistant.message", "last aloud");
    }

    fn a_subagents_suppressed_answer_reaches_only_its_parent(stage) {
        let steps = [delegate("look"), Step::text("hush"), Step::text("aloud")];
        let run = stage.run(steps).answering("userPromptSubmitted", |input| json!({"suppressOutput": input["prompt"] == "look"})).go();
        assert!(run.model.saw("hush"));
        run.assert_no_event_shows("hush");
        run.assert_shown_in("assistant.message", "aloud");
    }

    fn a_blocked_prompt_gives_one_transient_warning_and_no_turn(stage) {
        let run = stage.run([]).replying("userPromptSubmitted", json!({"decision": "block", "reason": "not today"})).go();
        assert!(run.model_calls() == 0 && run.events("user.message").is_empty());
        let seen = run.seen();
        let warnings: Vec<_> = seen.events.iter().filter(|event| event["type"] == "session.warning").collect();
        let [warning] = warnings[..] else { panic!("{warnings:?}") };
        assert!(warning["ephemeral"] == true && warning["data"]["warningType"] == "policy_blocked");
        assert_eq!(warning["data"]["message"], "not today");
    }

    fn a_block_needs_no_reason(stage) {
        for block in [json!({"decision": "block"}), json!({"decision": "block", "reason": ""})] {
            assert_eq!(stage.run([]).replying("userPromptSubmitted", block).go().model_calls(), 0);
        }
    }

    fn a_session_stays_usable_after_a_block(stage) {
        let judge = |input: &serde_json::Value| json!({"decision": (input["prompt"] == "forbidden").then_some("block"), "reason": "no"});
        let run = stage.run([Step::text("fine")]).answering("userPromptSubmitted", judge).open().ask("forbidden").ask("allowed");
        assert!(run.model.saw("allowed") && !run.model.saw("forbidden"));
        run.assert_shown_in("assistant.message", "fine");
    }
}
