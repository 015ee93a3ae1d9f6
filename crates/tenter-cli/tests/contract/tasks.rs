//! What is withheld of a subagent or a background command stays out of the reports on it.

use serde_json::{Value, json};
use tenter_testkit::{Gate, Step};

use crate::run::{NOTE, Run, delegate, in_background};

/// The list of tasks, and the progress of the first.
fn reports(run: &Run) -> String {
    let list = run.call("session.tasks.list", json!({}));
    let progress = run.call("session.tasks.getProgress", json!({"id": list["tasks"][0]["id"]}));
    format!("{list} {progress}")
}

crate::promises! {
    fn a_background_subagents_suppressed_answer_reaches_only_its_parent(stage) {
        let task = json!({"agent_type": "general-purpose", "name": "n", "description": "d", "prompt": "look around", "mode": "background"});
        let gate = Gate::new();
        let answer = Step::text("hush").held(&gate);
        let by_agent = Step::from_request(move |request| {
            if request["messages"][1].to_string().contains("look around") { answer.clone() } else { Step::text("aloud") }
        });
        let run = stage.run([Step::tool("task", task), by_agent.clone(), by_agent]);
        let run = run.answering("userPromptSubmitted", |input| json!({"suppressOutput": input["agentId"].is_string()})).open();
        run.call("session.send", json!({"prompt": "go"}));
        run.wait_for("assistant.idle");
        gate.open();
        run.wait_for("session.idle");
        assert!(run.model.saw("hush") && !reports(&run).contains("hush"));
        run.assert_no_event_shows("hush");
    }

    fn a_task_reports_its_result_unless_that_was_withheld(stage) {
        for (reply, is_reported) in [(Value::Null, true), (json!({"suppressOutput": true}), false)] {
            let run = stage.run([delegate("look"), Step::text("findings")]).replying("postToolUse", reply).go();
            assert_eq!(reports(&run).contains("findings"), is_reported);
        }
    }

    fn suppressed_output_stays_out_of_a_commands_progress(stage) {
        for suppress in [false, true] {
            let run = stage.run([in_background("cat note.txt; sleep 25")]);
            let run = run.replying("preToolUse", json!({"suppressOutput": suppress})).open();
            run.call("session.send", json!({"prompt": "go"}));
            run.wait_for("assistant.idle");
            if !suppress {
                run.wait_for("tool.shell_output");
            }
            assert_eq!(reports(&run).contains(NOTE), !suppress);
        }
    }
}
