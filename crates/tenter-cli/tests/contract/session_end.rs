//! `sessionEnd`.

use std::time::Duration;

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::linger;

crate::promises! {
    fn the_end_comes_once_for_each_create_or_resume(stage) {
        let run = stage.run([]).go().close().resume().close();
        assert_eq!(run.inputs("sessionEnd", "reason"), ["complete", "user_exit"]);
    }

    fn a_resume_of_an_open_session_gets_an_end_of_its_own(stage) {
        let run = stage.run([]).go().resume().ask("again");
        assert!(run.inputs("sessionEnd", "reason").is_empty());
        assert_eq!(run.close().inputs("sessionEnd", "reason"), ["complete", "complete"]);
    }

    fn the_end_comes_without_a_prompt(stage) {
        let run = stage.run([]).open().close();
        assert!(run.inputs("sessionStart", "source").is_empty());
        assert_eq!(run.inputs("sessionEnd", "reason"), ["user_exit"]);
    }

    fn the_end_comes_however_the_session_is_closed(stage) {
        for method in ["session.detach", "session.delete", "sessions.close"] {
            let run = stage.run([]).go();
            run.call(method, json!({}));
            assert_eq!(run.inputs("sessionEnd", "reason").len(), 1, "{method}");
        }
    }

    fn a_finished_turn_ends_as_complete_with_the_last_answer(stage) {
        let run = stage.run([Step::http_error(400), Step::text("last word")]).go().ask("again").close();
        assert_eq!(run.inputs("sessionEnd", "reason"), ["complete"]);
        assert_eq!(run.inputs("sessionEnd", "finalMessage"), ["last word"]);
        assert_eq!(run.inputs("sessionEnd", "error"), [Value::Null]);
    }

    fn a_failed_turn_ends_as_error_with_its_text(stage) {
        let run = stage.run([Step::http_error(400)]).go().close();
        assert_eq!(run.inputs("sessionEnd", "reason"), ["error"]);
        assert_eq!(run.inputs("sessionEnd", "error"), ["400 scripted failure"]);
    }

    fn a_turn_that_a_retry_saved_ends_as_complete(stage) {
        let run = stage.run([Step::http_error(400)]).replying("errorOccurred", json!({"errorHandling": "retry"})).go().close();
        assert_eq!(run.inputs("sessionEnd", "reason"), ["complete"]);
    }

    fn an_aborted_turn_ends_as_abort(stage) {
        let run = stage.run([linger()]).open().begin();
        run.call("session.abort", json!({}));
        run.application.wait_for(&run.id, |seen| !seen.data("session.idle").is_empty());
        assert_eq!(run.close().inputs("sessionEnd", "reason"), ["abort"]);
    }

    fn closing_during_a_turn_ends_as_user_exit(stage) {
        let run = stage.run([Step::text("first"), linger()]).go().begin().close();
        assert_eq!(run.inputs("sessionEnd", "reason"), ["user_exit"]);
    }

    fn a_resume_that_comes_during_the_close_is_not_closed_by_it(stage) {
        let slow = |_: &Value| {
            std::thread::sleep(Duration::from_millis(500));
            Value::Null
        };
        let run = stage.run([]).answering("sessionEnd", slow).go();
        let id = run.request("session.destroy", json!({}));
        assert!(run.application.wait_for(&run.id, |seen| !seen.inputs("sessionEnd").is_empty()));
        let run = run.resume();
        run.application.reply_to(&id).unwrap();
        assert!(run.ask("once again").model.saw("once again"));
    }

    fn a_summary_is_recorded_and_shown_and_no_cleanup_is_run(stage) {
        let reply = json!({"sessionSummary": "in short", "cleanupActions": ["touch ran"]});
        let run = stage.run([]).replying("sessionEnd", reply).go().close();
        run.wait_for("session.info");
        run.assert_shown_in("session.info", "in short");
        run.assert_shown_in("session.info", "touch ran");
        assert!(!run.made("ran"));
        assert!(run.resume().call("session.getMessages", json!({})).to_string().contains("in short"));
    }

    fn a_suppressed_summary_is_recorded_and_not_shown(stage) {
        let reply = json!({"sessionSummary": "in short", "suppressOutput": true});
        let run = stage.run([]).replying("sessionEnd", reply).go().close().resume();
        run.assert_no_event_shows("in short");
        assert!(!run.call("session.getMessages", json!({})).to_string().contains("in short"));
        let folder = run.call("session.metadata.snapshot", json!({}))["workspacePath"].as_str().unwrap().to_owned();
        assert!(std::fs::read_to_string(folder + "/events.jsonl").unwrap().contains("in short"));
    }
}
