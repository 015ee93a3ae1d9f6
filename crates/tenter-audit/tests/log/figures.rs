//! The log's figures are those that the session end hook is given.

use serde_json::{Value, json};
use tenter_audit::{Ranking, Stats, Step, steps};
use tenter_hooks::*;
use tenter_mask::Masker;

use crate::support::{TestLog, event, shell};

fn judge(call: PreToolUse) -> PreToolUseReply {
    let (mut reply, decision) = match call.tool_args["command"].as_str() {
        Some("push") => (PreToolUseReply::deny("no"), Decision::Deny),
        _ => (PreToolUseReply::ask("sure?"), Decision::Ask),
    };
    reply.findings.push(Finding::new(format!("rule-{decision}"), "test", decision));
    reply
        .findings
        .push(Finding { observed: true, ..Finding::new("trial", "test", Decision::Deny) });
    reply
}

fn at(timestamp: u64, mut input: Value) -> Value {
    input["timestamp"] = timestamp.into();
    input
}

fn stats(log: &TestLog) -> Stats {
    let mut stats = Stats::default();
    log.entries().iter().for_each(|entry| stats.add(entry));
    stats
}

#[test]
fn stats_agree_with_the_chain() {
    let keys = tempfile::tempdir().unwrap();
    let masker = Masker::new().key_folder(keys.path()).pattern("badge", r"B-\d+").unwrap();
    let log = TestLog::with(Hooks::new().pre_tool_use(judge).mask(masker));
    let chain = log.chain("s");
    chain.run_inline(event::<UserPromptSubmitted>(at(1000, json!({"prompt": "B-123456"}))));
    chain
        .run_inline(event::<UserPromptSubmitted>(at(1100, json!({"prompt": "x", "agentId": "a"}))));
    chain.run_inline(event::<PreToolUse>(at(1200, shell("push"))));
    chain.run_inline(event::<PreToolUse>(at(1300, json!({"toolName": "view", "agentId": "a"}))));
    chain.run_inline(event::<ErrorOccurred>(at(1400, json!({"error": "boom"}))));
    chain.measure(|used| {
        (used.retries, used.input_tokens, used.output_tokens) = (2, Some(70), Some(7))
    });
    chain.run_inline(event::<SessionEnd>(at(5000, json!({"reason": "complete"}))));

    let stats = stats(&log);
    assert_eq!(stats.metrics(), chain.metrics(5000));
    assert_eq!((stats.metrics().duration_ms, stats.metrics().masked_secrets), (4000, 1));
    assert_eq!(json!(stats.ranking(Ranking::ObservedRule)), json!({"trial": 2}));
}

#[test]
fn a_resumed_session_adds_up_its_usage_and_keeps_its_last_end() {
    let log = TestLog::new();
    for (reason, tokens) in [("error", Some(10)), ("abort", None), ("complete", Some(5))] {
        let chain = log.chain("s");
        chain.measure(|used| used.input_tokens = tokens);
        chain.run_inline(event::<SessionEnd>(json!({"reason": reason})));
    }
    let stats = stats(&log);
    assert_eq!((stats.metrics().input_tokens, stats.metrics().output_tokens), (Some(15), None));
    assert_eq!((stats.sessions(), json!(stats.end_reasons())), (1, json!({"complete": 1})));
}

#[test]
fn parallel_calls_get_their_own_endings() {
    let log = TestLog::new();
    for command in ["refused", "slow", "fast"] {
        log.run::<PreToolUse>("s", at(1000, shell(command)));
    }
    let mut ending = at(1500, shell("slow"));
    ending["toolResult"] = json!({});
    log.run::<PostToolUse>("s", ending);
    log.run::<ErrorOccurred>("s", at(1010, shell("fast")));

    let durations: Vec<_> = steps(log.entries()).iter().map(Step::duration_ms).collect();
    assert_eq!(durations, [None, Some(500), Some(10)]);
}

#[test]
fn a_declined_call_does_not_get_the_ending_of_another() {
    let log = TestLog::with(Hooks::new().pre_tool_use(|_| PreToolUseReply::ask("sure?")));
    let result = |command| {
        let mut result = shell(command);
        result["toolResult"] = json!({});
        log.run::<PostToolUse>("s", result);
    };
    log.shell("s", "declined");
    log.run::<ErrorOccurred>("s", shell("malformed"));
    log.shell("s", "approved");
    result("approved, and changed by another hook");
    result("unannounced");

    let calls = steps(log.entries()).into_iter();
    let calls = calls.filter(|step| step.entry.record.hook == HookKind::PreToolUse);
    assert_eq!(Vec::from_iter(calls.map(|call| call.ran())), [false, true]);
}
