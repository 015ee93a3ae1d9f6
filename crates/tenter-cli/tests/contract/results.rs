//! `postToolUse`.

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::{NOTE, bash, replacement, touch, view};

crate::promises! {
    fn a_result_hook_gets_the_call_and_its_result(stage) {
        let run = stage.run([view("note.txt")]).go();
        let seen = run.seen();
        let input = seen.inputs("postToolUse")[0];
        assert_eq!((&input["toolName"], &input["toolArgs"]), (&json!("view"), &json!({"path": "note.txt"})));
        assert_eq!(input["toolResult"]["resultType"], "success");
        assert!(input["toolResult"]["textResultForLlm"].as_str().unwrap().contains(NOTE));
    }

    fn a_replaced_result_is_all_that_the_model_reads(stage) {
        let run = stage.run([touch()]).replying("postToolUse", replacement("stand-in")).go();
        assert!(run.model.saw("stand-in") && !run.model.saw(NOTE));
    }

    fn a_replaced_result_is_all_that_events_show(stage) {
        let run = stage.run([view("note.txt")]).replying("postToolUse", replacement("stand-in")).go();
        run.assert_shown_in("tool.execution_complete", "stand-in");
        run.assert_no_event_shows(NOTE);
    }

    fn the_replaced_result_of_an_applications_own_tool_is_in_no_event(stage) {
        let run = stage.run([Step::tool("lookup", json!({}))]).replying("postToolUse", replacement("stand-in"));
        let run = run.option("tools", json!([{"name": "lookup", "description": "d", "parameters": {"type": "object"}}])).open();
        run.call("session.send", json!({"prompt": "go"}));
        run.wait_for("external_tool.requested");
        let copy = json!({"properties": {"found": NOTE}});
        let result = json!({"textResultForLlm": NOTE, "resultType": "success", "structuredContent": copy, "toolTelemetry": copy});
        let request = &run.events("external_tool.requested")[0]["requestId"];
        run.call("session.tools.handlePendingToolCall", json!({"requestId": request, "result": result}));
        run.wait_for("session.idle");
        assert!(run.model.saw("stand-in") && !run.model.saw(NOTE));
        run.assert_no_event_shows(NOTE);
    }

    fn a_replacement_that_copies_the_other_fields_leaks_nothing(stage) {
        let run = stage.run([view("note.txt")]).answering("postToolUse", |input| {
            let mut result = input["toolResult"].clone();
            result["textResultForLlm"] = "stand-in".into();
            json!({"modifiedResult": result})
        });
        run.go().assert_no_event_shows(NOTE);
    }

    fn only_live_output_shows_a_replaced_shell_result(stage) {
        let run = stage.run([bash("cat note.txt; exit 3")]).replying("postToolUse", replacement("stand-in")).go();
        let seen = run.seen();
        let is_live = |kind: &&str| ["tool.shell_output", "tool.execution_partial_result"].contains(kind);
        assert!(seen.carrying(NOTE).iter().all(is_live), "{:?}", seen.carrying(NOTE));
        assert_eq!(seen.data("tool.execution_complete")[0]["shellExecution"]["exitCode"], 3);
    }

    fn a_replacement_can_turn_success_into_failure(stage) {
        for kind in ["failure", "rejected", "denied"] {
            let reply = json!({"modifiedResult": {"textResultForLlm": "no", "resultType": kind}});
            let run = stage.run([view("note.txt")]).replying("postToolUse", reply).go();
            assert_eq!(run.events("tool.execution_complete")[0]["success"], false, "{kind}");
            assert!(!run.model.saw(NOTE));
        }
    }

    fn structured_data_reaches_the_model_as_json_after_the_text(stage) {
        let result = json!({"textResultForLlm": "rows:", "resultForAssistant": {"rows": [7]}});
        let run = stage.run([view("note.txt")]).replying("postToolUse", json!({"modifiedResult": result})).go();
        assert!(run.model.saw("rows:\n\n{\"rows\":[7]}"));
    }

    fn a_replacement_with_no_text_still_replaces(stage) {
        let reply = json!({"modifiedResult": {"resultForAssistant": {"rows": 7}}});
        let run = stage.run([view("note.txt")]).replying("postToolUse", reply).go();
        assert!(run.model.saw("{\"rows\":7}") && !run.model.saw(NOTE));
    }

    fn result_context_reaches_the_model(stage) {
        let run = stage.run([view("note.txt")]).replying("postToolUse", json!({"additionalContext": "aside"})).go();
        assert!(run.model.saw("aside") && run.model.saw(NOTE));
    }

    fn a_suppressed_result_reaches_only_the_model_in_later_turns_too(stage) {
        let run = stage.run([view("note.txt")]).replying("postToolUse", json!({"suppressOutput": true})).go().ask("more");
        assert!(run.model.saw(NOTE) && run.events("tool.execution_complete").len() == 1);
        run.assert_no_event_shows(NOTE);
    }

    fn parallel_results_each_get_their_own_outcome(stage) {
        let files = ["hush", "swap", "aloud"];
        let run = stage.run([Step::tools(files.map(|file| ("view", json!({"path": file}))))]);
        files.iter().for_each(|file| std::fs::write(run.folder.join(file), format!("text of {file}")).unwrap());
        let run = run.answering("postToolUse", |input| match input["toolArgs"]["path"].as_str() {
            Some("hush") => json!({"suppressOutput": true}),
            Some("swap") => replacement("stand-in"),
            _ => Value::Null,
        });
        let run = run.go();
        assert!(run.model.saw("text of hush") && !run.model.saw("text of swap"));
        run.assert_no_event_shows("text of hush");
        run.assert_no_event_shows("text of swap");
        run.assert_shown_in("tool.execution_complete", "stand-in");
        run.assert_shown_in("tool.execution_complete", "text of aloud");
    }
}
