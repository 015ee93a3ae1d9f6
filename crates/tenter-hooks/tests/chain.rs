//! The chain's rules and the wire's forms, with no runtime.

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tenter_hooks::*;

fn read<T: DeserializeOwned>(wire: Value) -> T {
    serde_json::from_value(wire).unwrap()
}

fn run<E: Event>(hooks: &Hooks, input: Value) -> Outcome<E::Reply> {
    Chain::open_inline(hooks, Host::UNKNOWN, "session", Path::new("/project"))
        .run_inline(read::<E>(input))
}

fn decide(hooks: &Hooks) -> Outcome<PreToolUseReply> {
    run::<PreToolUse>(hooks, json!({"toolName": "bash", "toolArgs": "original"}))
}

struct Fixed(Result<SessionPolicy, HookError>);

impl PolicySource for Fixed {
    fn open(&self, _: &Path) -> Result<SessionPolicy, HookError> {
        self.0.clone()
    }
}

#[test]
fn the_strictest_decision_wins_in_every_order() {
    let replies = [
        PreToolUseReply::new(),
        PreToolUseReply::allow(),
        PreToolUseReply::ask("a"),
        PreToolUseReply::deny("d"),
    ];
    for picks in (0..64).map(|number| [number % 4, number / 4 % 4, number / 16]) {
        let add = |hooks: Hooks, pick: usize| {
            let reply = replies[pick].clone();
            hooks.pre_tool_use(move |_| reply.clone())
        };
        let combined = decide(&picks.into_iter().fold(Hooks::new(), add)).reply;
        let strictest = &replies[picks.into_iter().max().unwrap()];
        assert_eq!(combined.permission_decision, strictest.permission_decision, "{picks:?}");
        let reason =
            |reply: &PreToolUseReply| reply.permission_decision_reason.as_ref()?.chars().next();
        assert_eq!(reason(&combined), reason(strictest), "{picks:?}");
    }
}

#[test]
fn each_hook_sees_what_the_one_before_left_and_contexts_are_joined() {
    let append = |word: &'static str| {
        move |seen: UserPromptSubmitted| {
            UserPromptSubmittedReply::new().prompt(seen.prompt + word).context(word)
        }
    };
    let hooks = Hooks::new().user_prompt_submitted(append("b")).user_prompt_submitted(append("c"));
    let reply = run::<UserPromptSubmitted>(&hooks, json!({"prompt": "a"})).reply;
    assert_eq!(json!(reply), json!({"modifiedPrompt": "abc", "additionalContext": "b\n\nc"}));
}

#[test]
fn the_policy_judges_the_final_arguments_wherever_it_was_added() {
    struct Echo;
    impl Hook for Echo {
        fn name(&self) -> &str {
            "echo"
        }
        fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
            Ok(PreToolUseReply::deny(call.tool_args.as_str().unwrap()))
        }
    }
    let policy =
        Fixed(Ok(SessionPolicy { hooks: vec![Arc::new(Echo)], ..SessionPolicy::default() }));
    let hooks =
        Hooks::new().policy(policy).pre_tool_use(|_| PreToolUseReply::new().args("rewritten"));
    assert_eq!(decide(&hooks).reply.permission_decision_reason.unwrap(), "rewritten");
}

#[test]
fn a_policy_that_cannot_be_opened_denies_with_its_cause() {
    let hooks = Hooks::new().policy(Fixed(Err(HookError::new("line 3 is wrong"))));
    let reply = decide(&hooks.pre_tool_use(|_| PreToolUseReply::allow())).reply;
    assert_eq!(reply.permission_decision, Some(Decision::Deny));
    assert!(reply.permission_decision_reason.unwrap().contains("line 3 is wrong"));
}

#[test]
fn unattended_denies_any_hooks_ask() {
    let policy = Fixed(Ok(SessionPolicy { unattended: true, ..SessionPolicy::default() }));
    let outcome =
        decide(&Hooks::new().pre_tool_use(|_| PreToolUseReply::ask("sure?")).policy(policy));
    assert_eq!(outcome.reply.permission_decision, Some(Decision::Deny));
    assert_eq!(outcome.findings[0].rule, "unattended");
}

#[test]
fn a_log_that_fails_denies_only_where_it_is_required() {
    struct Full;
    impl Recorder for Full {
        fn record(&self, _: Report) -> Result<(), HookError> {
            Err(HookError::new("the disk is full"))
        }
    }
    for (required, decision) in [(false, None), (true, Some(Decision::Deny))] {
        let audit = AuditTerms { required, ..AuditTerms::default() };
        let outcome = decide(
            &Hooks::new()
                .audit(Full)
                .policy(Fixed(Ok(SessionPolicy { audit, ..SessionPolicy::default() }))),
        );
        assert_eq!((outcome.reply.permission_decision, outcome.failures.len()), (decision, 1));
    }
}

#[test]
fn an_error_is_its_string_else_its_message_else_its_json() {
    let forms = [
        (json!("plain"), "plain"),
        (json!({"message": "inner", "stack": "…"}), "inner"),
        (json!({"message": 7}), r#"{"message":7}"#),
        (json!({"code": 7}), r#"{"code":7}"#),
    ];
    for (wire, text) in forms {
        assert_eq!(read::<ErrorOccurred>(json!({"error": wire})).error, text);
        assert_eq!(read::<SessionEnd>(json!({"error": wire})).error.unwrap(), text);
    }
    assert_eq!(read::<SessionEnd>(json!({"error": null})).error, None);
}

#[test]
fn what_a_newer_runtime_adds_is_kept() {
    let common = json!({"sessionId": "s", "timestamp": 1, "cwd": "/p", "novel": {"a": 1}});
    let with = |fields: Value| {
        let mut input = common.clone();
        input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        input
    };
    let start = with(json!({"source": "fork"}));
    assert_eq!(read::<SessionStart>(start.clone()).source, StartSource::Other("fork".into()));
    assert_eq!(json!(read::<SessionStart>(start.clone())), start);
    let end = with(json!({"reason": "evicted"}));
    assert_eq!(json!(read::<SessionEnd>(end.clone())), end);
    let error = with(json!({"error": "e", "errorContext": "network", "recoverable": true}));
    assert_eq!(json!(read::<ErrorOccurred>(error.clone())), error);
    let after = with(
        json!({"toolName": "t", "toolArgs": 1, "toolResult": {"resultType": "timeout", "more": 2}}),
    );
    assert_eq!(json!(read::<PostToolUse>(after.clone())), after);
}
