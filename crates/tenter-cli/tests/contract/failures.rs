//! When a hook fails.

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::{NOTE, touch, view};

crate::promises! {
    fn a_failed_prompt_hook_blocks_and_is_named(stage) {
        let run = stage.run([]).failing("userPromptSubmitted").go();
        assert_eq!((run.model_calls(), run.events("session.warning").len()), (0, 1));
        run.assert_shown_in("session.warning", "userPromptSubmitted");
    }

    fn a_failed_tool_hook_denies_and_is_named(stage) {
        let run = stage.run([touch()]).failing("preToolUse").go();
        assert!(!run.made("ran"));
        run.assert_shown_in("session.warning", "preToolUse");
    }

    fn a_failed_result_hook_withholds_and_is_named(stage) {
        let run = stage.run([view("note.txt")]).failing("postToolUse").go();
        assert!(!run.model.saw(NOTE));
        run.assert_no_event_shows(NOTE);
        run.assert_shown_in("session.warning", "postToolUse");
    }

    fn after_the_other_three_the_default_goes_on_and_they_are_named(stage) {
        for hook in ["sessionStart", "errorOccurred", "sessionEnd"] {
            let run = stage.run([touch(), Step::http_error(400)]).failing(hook).go().close();
            assert!(run.made("ran") && run.events("session.error").len() == 1);
            run.assert_shown_in("session.warning", hook);
        }
    }

    fn a_reply_that_cannot_be_read_is_a_failure(stage) {
        for reply in [json!({"permissionDecision": "Deny"}), json!({"permissionDecision": 1}), json!("deny"), json!(false)] {
            assert!(!stage.run([touch()]).replying("preToolUse", reply).go().made("ran"));
        }
        assert_eq!(stage.run([]).replying("userPromptSubmitted", json!({"decision": "stop"})).go().model_calls(), 0);
        assert!(!stage.run([view("note.txt")]).replying("postToolUse", json!({"modifiedResult": "text"})).go().model.saw(NOTE));
    }

    fn arguments_nested_past_the_limit_fail_only_their_call(stage) {
        let deep = (0..126).fold(Value::Null, |inner, _| json!([inner]));
        let call = Step::tool("bash", json!({"command": "touch deep", "description": "step", "more": deep}));
        let run = stage.run([call, touch()]).go();
        assert!(!run.made("deep") && run.made("ran"));
    }
}
