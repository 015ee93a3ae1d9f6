//! Limits on repeated failures and on the number of calls, in one process and across many.

use serde_json::json;
use tenter_hooks::Decision::Deny;
use tenter_hooks::{ErrorOccurred, Hooks, SessionEnd, SessionStart};
use tenter_policy::Limits;

use crate::world::{Session, World, assert_holds};

const TWO_FAILURES: &str = "recovery.max_repeated_failures = 2";

/// Runs `test` with one lasting session, and again with a file hook's new one for each call.
fn both_ways(policy: &str, test: impl Fn(&dyn Fn() -> std::rc::Rc<Session>)) {
    let world = World::with(policy);
    let lasting = std::rc::Rc::new(world.session());
    test(&|| lasting.clone());
    test(&|| world.file_hook().into());
}

fn exits(session: &Session, command: &str, status: i32) {
    let args = json!({"command": command, "description": format!("try {status}")});
    session.result(
        "bash",
        args,
        &format!("output\n<shellId: 1 completed with exit code {status}>"),
    );
}

#[test]
fn a_command_that_keeps_exiting_non_zero_is_stopped_and_others_are_not() {
    both_ways(TWO_FAILURES, |session| {
        exits(&session(), "make", 1);
        assert_eq!(session().bash("make").permission_decision, None);
        session().result("view", json!({"path": "Makefile"}), "all:");
        exits(&session(), "make", 2);
        let reason = session().bash("make").permission_decision_reason.unwrap();
        assert_holds(&reason, &["`max_repeated_failures`", "tenter.toml", "failed 2 times"]);
        assert_eq!(session().bash("make clean").permission_decision, None);
    });
}

#[test]
fn a_failed_tool_counts_too() {
    both_ways(TWO_FAILURES, |session| {
        let args = json!({"path": "gone"});
        for _ in 0..2 {
            let error =
                json!({"errorContext": "tool_execution", "toolName": "view", "toolArgs": args});
            session().raise::<ErrorOccurred>(error);
        }
        assert_eq!(session().decide("view", args), Some(Deny));
    });
}

#[test]
fn an_edit_or_a_prompt_gives_a_failing_command_a_new_chance() {
    both_ways(TWO_FAILURES, |session| {
        let fail_twice = || (0..2).for_each(|_| exits(&session(), "make", 1));
        fail_twice();
        session().result("edit", json!({"path": "a.c", "new_str": "x"}), "done");
        assert_eq!(session().bash("make").permission_decision, None);
        fail_twice();
        session().prompt("try again");
        assert_eq!(session().bash("make").permission_decision, None);
    });
}

#[test]
fn a_command_that_only_mentions_an_exit_code_has_not_failed() {
    let session = World::with(TWO_FAILURES).session();
    for _ in 0..3 {
        let text = "Exit Code: 1\n<shellId: 1 completed with exit code 0>";
        session.result("bash", json!({"command": "cat log"}), text);
    }
    assert_eq!(session.bash("cat log").permission_decision, None);
}

#[test]
fn a_prompt_renews_its_own_limit_and_not_the_sessions() {
    both_ways("recovery = { max_calls_per_prompt = 2, max_calls_per_session = 4 }", |session| {
        let call = || session().bash("ls").permission_decision_reason.unwrap_or_default();
        assert_eq!([call(), call()], ["", ""]);
        assert_holds(&call(), &["`max_calls_per_prompt`", "limit of 2"]);
        session().prompt("go on");
        assert_eq!(call(), "");
        assert_holds(&call(), &["`max_calls_per_session`", "limit of 4"]);
    });
}

#[test]
fn only_a_persons_prompt_renews_the_calls() {
    both_ways("recovery.max_calls_per_prompt = 1", |session| {
        assert_eq!(session().bash("ls").permission_decision, None);
        for prompt in [
            "<system_notification>\nA command has ended.",
            "You have not yet marked the task as complete using the task_complete tool.",
            "tenter sends you back to work. The check `tests` exited with status 1.",
        ] {
            session().prompt(prompt);
            assert_eq!(session().bash("ls").permission_decision, Some(Deny), "{prompt}");
        }
    });
}

#[test]
fn a_sessions_count_outlasts_an_idle_agent_and_starts_again_with_a_resume() {
    let world = World::with("recovery.max_calls_per_session = 1");
    let call = || world.file_hook().bash("ls").permission_decision;
    assert_eq!(call(), None);
    world.file_hook().raise::<SessionEnd>(json!({"reason": "complete"}));
    assert_eq!(call(), Some(Deny));
    world.file_hook().raise::<SessionStart>(json!({"source": "resume"}));
    assert_eq!(call(), None);
}

#[test]
fn file_hooks_share_a_count_with_subagents_and_drop_it_at_the_end() {
    let world = World::with("recovery.max_calls_per_prompt = 20");
    let call = || world.file_hook().of_subagent("task").bash("ls").permission_decision;
    std::thread::scope(|scope| {
        (0..20).for_each(|_| drop(scope.spawn(|| assert_eq!(call(), None))))
    });
    world.file_hook().of_subagent("task").prompt("a subagent's prompt renews nothing");
    assert_eq!(world.file_hook().bash("ls").permission_decision, Some(Deny));
    world.file_hook().raise::<SessionEnd>(json!({}));
    assert_eq!(call(), None);
}

#[test]
fn a_file_hook_that_cannot_count_refuses_and_says_why() {
    let world = World::new().named("recovery.max_calls_per_prompt = 9");
    std::fs::write(world.home().data(), "a file where the folder should be").unwrap();
    let reason = world.file_hook().bash("ls").permission_decision_reason.unwrap();
    assert_holds(&reason, &["calls cannot be counted", "tenter-home"]);
    assert_eq!(world.decide("ls"), None);
}

#[test]
fn the_starters_limit_on_failures_stops_no_work_where_nothing_can_be_written() {
    let world = World::new().named(tenter_policy::STARTER);
    std::fs::write(world.home().data(), "a file where the folder should be").unwrap();
    assert_eq!(world.file_hook().bash("ls").permission_decision, None);
}

#[test]
fn an_observed_files_limit_is_only_recorded() {
    let session = World::with("mode = 'observe'\nrecovery.max_calls_per_prompt = 1").session();
    session.bash("ls");
    let outcome = session.call("bash", json!({"command": "ls"}));
    assert_eq!(outcome.reply.permission_decision, None);
    assert!(outcome.findings[0].observed);
}

#[test]
fn two_limits_in_one_chain_count_each_call_once() {
    let limits = || Limits::new().calls_per_session(2);
    let session = Session::open(&Hooks::new().with(limits()).with(limits()), ".".as_ref());
    let decisions = [(); 3].map(|()| session.bash("ls").permission_decision);
    assert_eq!(decisions, [None, None, Some(Deny)]);
}
