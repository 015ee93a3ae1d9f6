//! `userPromptTransformed`, `postToolUseFailure` and `agentStop`.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::view;

/// Built here, so that no file holds anything that looks like a key.
fn key() -> String {
    format!("{}_{}", "hf", "qwZkwLmXwvBwnTwyHcwRwDwfJswGpAweUo")
}

crate::promises! {
    fn a_transformed_prompt_is_replaced_and_masked(stage) {
        let rewrite = json!({"modifiedTransformedPrompt": format!("rewritten {}", key())});
        let run = stage.run([]).replying("userPromptTransformed", rewrite).open().ask("okapi");
        assert!(run.model.saw("rewritten") && !run.model.saw("okapi") && !run.model.saw(&key()));
        run.assert_no_event_shows(&key());
    }

    fn a_transformed_prompt_is_withheld_if_its_hook_fails(stage) {
        let run = stage.run([]).failing("userPromptTransformed").open().ask("okapi");
        assert!(run.model.saw("withheld") && !run.model.saw("okapi"));
    }

    fn context_for_a_failed_tool_is_read_and_masked(stage) {
        let context = json!({"additionalContext": format!("try the attic {}", key())});
        let run = stage.run([view("absent.txt")]).replying("postToolUseFailure", context).go();
        assert!(run.model.saw("try the attic") && !run.model.saw(&key()));
        assert_eq!(run.inputs("postToolUseFailure", "toolName"), ["view"]);
    }

    fn a_blocked_stop_sends_the_agent_back_with_the_masked_reason(stage) {
        let run = stage.run([]).answering("agentStop", |stop| {
            let decision = if stop["stop_hook_active"] == true { "allow" } else { "block" };
            json!({"decision": decision, "reason": format!("not yet {}", key())})
        }).go();
        assert_eq!(run.model_calls(), 2);
        assert!(run.model.saw("not yet") && !run.model.saw(&key()));
        run.assert_no_event_shows(&key());
    }

    fn a_suppressed_turn_stays_so_when_its_agent_is_sent_back(stage) {
        let run = stage.run(["first", "okapi"].map(Step::text));
        run.application.on_hook(&run.id, |hook, input| Ok(match hook {
            "userPromptSubmitted" if input["prompt"] == "go" => json!({"suppressOutput": true}),
            "agentStop" if input["stop_hook_active"] == false => json!({"decision": "block", "reason": "not yet"}),
            _ => Value::Null,
        }));
        let run = run.go();
        assert_eq!(run.model_calls(), 2);
        run.assert_no_event_shows("okapi");
    }

    fn a_stop_hook_that_fails_sends_the_agent_back_once(stage) {
        let run = stage.run([]).failing("agentStop").go();
        assert_eq!(run.model_calls(), 2);
        assert!(run.model.saw("it broke"));
    }

    fn an_abort_does_not_wait_for_a_stop_hook(stage) {
        let may_answer = Arc::new(Barrier::new(2));
        let barrier = Arc::clone(&may_answer);
        let run = stage.run([]).answering("agentStop", move |_| {
            barrier.wait();
            json!({"decision": "block", "reason": "not yet"})
        }).open();
        run.call("session.send", json!({"prompt": "go"}));
        assert!(run.application.wait_for(&run.id, |seen| !seen.inputs("agentStop").is_empty()));
        run.call("session.abort", json!({}));
        run.wait_for("session.idle");
        may_answer.wait();
        assert_eq!(run.close().model_calls(), 1);
    }

    fn an_sdk_that_is_older_than_a_hook_has_not_failed(stage) {
        let run = stage.run([view("absent.txt")]);
        run.application.on_hook(&run.id, |hook, _| match hook {
            "userPromptTransformed" | "postToolUseFailure" | "agentStop" => Err(format!("unknown hook type: {hook}")),
            _ => Ok(Value::Null),
        });
        let run = run.open().ask("okapi");
        assert!(run.model.saw("okapi") && run.events("session.warning").is_empty());
        assert_eq!(run.model_calls(), 2);
    }
}
