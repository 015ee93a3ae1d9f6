//! Decisions on tool calls. The commands are only ever text here.

use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tenter_hooks::Decision::{Allow, Ask, Deny};
use tenter_hooks::{Hooks, PreToolUseReply};
use tenter_policy::{Call, Policy};

use crate::world::{Session, World, assert_holds, rule};

const ASK_BY_DEFAULT: &str = "[permissions]\ndefault = 'ask'\n";
const DENY_BY_DEFAULT: &str = "[permissions]\ndefault = 'deny'\n";

#[test]
fn commands_that_trip_other_guards() {
    let no_commit = rule("deny", "command = 'git commit'");
    let no_test = rule("deny", "command = 'make test'");
    let only_test = format!("{ASK_BY_DEFAULT}{}", rule("allow", "command = 'make test'"));
    let no_lock = rule("deny", "write = 'Cargo.lock'");
    let cases = [
        (&*no_commit, "git -C sub commit -m x", Some(Deny)),
        (&no_commit, "make && git commit", Some(Deny)),
        (&no_commit, "git log --grep commit", None),
        (&no_test, "CI=1 make test", Some(Deny)),
        (&only_test, "CI=1 make test", Some(Allow)),
        (&only_test, "zsh -lc 'make test'", Some(Allow)),
        (&only_test, "make test; touch x", Some(Ask)),
        (&only_test, "PATH=./bin make test", Some(Ask)),
        (&no_lock, "echo done > Cargo.lock", Some(Deny)),
        (&no_lock, "cat Cargo.lock", None),
        ("", "git commit -m \"never use git reset --hard\"", None),
        ("", "cat > notes.md <<'EOF'\nDon't run rm -rf / here.\nEOF", None),
        ("", "git reset --hard", Some(Deny)),
    ];
    for (policy, command, decision) in cases {
        assert_eq!(World::with(policy).decide(command), decision, "{command}");
    }
}

#[test]
fn adding_everything_asks_while_an_env_file_is_not_ignored() {
    let world = World::new();
    assert!(
        Command::new("git").args(["init", "-q"]).arg(world.project()).status().unwrap().success()
    );
    world.file(".env", "PORT=80\n");
    assert_eq!(world.decide("git add -A"), Some(Ask));
    world.file(".gitignore", ".env\n");
    assert_eq!(world.decide("git add -A"), None);
}

#[test]
fn arguments_count_in_every_form_that_a_runtime_sends() {
    let session = World::with(&rule("deny", "write = 'db/**'")).session();
    let patch = "*** Begin Patch\n*** Add File: db/a.sql\n+select 1;\n*** End Patch\n";
    assert_eq!(session.decide("apply_patch", json!(patch)), Some(Deny));
    let args = json!({"command": "git reset --hard"});
    assert_eq!(
        session.call("bash", json!(args.to_string())).reply,
        session.call("bash", args).reply
    );
    let unreadable = session.call("bash", json!({"command": 7})).reply;
    assert_eq!(unreadable.permission_decision, Some(Deny));
    assert_holds(&unreadable.permission_decision_reason.unwrap(), &["`command` is not text"]);
}

#[test]
fn the_same_rules_apply_in_a_subfolder_even_a_deleted_one() {
    let world = World::new().untrusted(&rule("deny", "write = 'db/**'"));
    world.file("a b/keep", "");
    for folder in ["a b", "deleted"] {
        let session =
            Session::open(&Hooks::new().policy(world.policy()), &world.project().join(folder));
        assert_eq!(session.bash("touch ../db/a.sql").permission_decision, Some(Deny), "{folder}");
        assert_eq!(session.bash("touch a.sql").permission_decision, None, "{folder}");
    }
}

#[test]
fn a_calls_cwd_does_not_choose_the_policy() {
    let world = World::new().untrusted(&rule("deny", "command = 'make'"));
    let elsewhere = world.session().in_folder(&world.path("elsewhere"));
    assert_eq!(elsewhere.bash("make").permission_decision, Some(Deny));
}

#[test]
fn a_reason_names_the_rule_its_file_the_part_and_the_way_out() {
    let world =
        World::with(&rule("deny", "command = 'git commit'\nreason = 'Leave it to people.'"));
    let file = world.home().policy_file().display().to_string();
    let outcome = world.session().call("bash", json!({"command": "make && git commit -m x"}));
    let reason = outcome.reply.permission_decision_reason.unwrap();
    assert_holds(&reason, &["`deny-rule`", &file, "`git commit -m x`", "Leave it to people."]);
    assert_eq!(outcome.findings, [tenter_hooks::Finding::new("deny-rule", file, Deny)]);
    assert_holds(&World::with(&rule("deny", "tool = 'bash'")).reason("ls"), &["ask the user"]);
}

#[test]
fn an_allow_list_is_three_lines() {
    let world =
        World::with(&format!("{DENY_BY_DEFAULT}{}", rule("allow", "tool = ['view', 'grep']")));
    assert_eq!(world.session().decide("view", json!({"path": "a"})), Some(Allow));
    assert_eq!(world.session().decide("some-mcp_tool", json!({})), Some(Deny));
    assert_holds(&world.reason("ls"), &["`default`", "tenter.toml"]);
}

#[test]
fn an_ask_rule_lifts_the_default_only_for_what_it_covers() {
    let rules = rule("ask", "command = 'make deploy'") + &rule("allow", "command = 'make test'");
    let world = World::with(&format!("{DENY_BY_DEFAULT}{rules}"));
    assert_eq!(world.decide("make test && make deploy"), Some(Ask));
    assert_eq!(world.decide("make deploy; touch x"), Some(Deny));
    let world = World::with(&format!("{DENY_BY_DEFAULT}{}", rule("ask", "write = 'db/**'")));
    assert_eq!([world.decide("rm db/a"), world.decide("rm db/a; ls")], [Some(Ask), Some(Deny)]);
}

#[test]
fn a_denial_that_may_not_apply_asks_and_lifts_no_default() {
    let no_deploy = rule("deny", "command = 'make deploy'");
    assert_eq!(World::with(&no_deploy).decide("make $goal"), Some(Ask));
    assert_eq!(
        World::with(&format!("{DENY_BY_DEFAULT}{no_deploy}")).decide("make $goal"),
        Some(Deny)
    );
}

#[test]
fn an_empty_list_matches_nothing() {
    assert_eq!(World::with(&rule("allow", "tool = 'bash'\ncommand = []")).decide("ls"), None);
}

#[test]
fn an_allow_never_overrules_the_guard() {
    let world = World::with(&format!(
        "permissions.default = 'allow'\n{}",
        rule("allow", "command = 'git'")
    ));
    assert_eq!(world.decide("touch x"), Some(Allow));
    assert_eq!(world.decide("git reset --hard"), Some(Deny));
    assert_eq!(world.decide("$(cat program) x"), Some(Ask));
}

#[test]
fn a_rule_can_be_for_subagents() {
    let world = World::with(&rule("deny", "agent = 'explore'\ntool = 'bash'"));
    let by = |agent| world.session().of_subagent(agent).bash("ls").permission_decision;
    assert_eq!([by("explore"), by("task"), world.decide("ls")], [Some(Deny), None, None]);
}

#[test]
fn an_observed_decision_is_recorded_and_not_enforced() {
    let no_make = rule("deny", "command = 'make'");
    for policy in [
        format!("{no_make}mode = 'observe'"),
        format!("mode = 'observe'\n{no_make}"),
        format!("mode = 'observe'\n{DENY_BY_DEFAULT}unattended = true"),
        format!("{}mode = 'observe'", rule("allow", "command = 'make'")),
    ] {
        let outcome = World::with(&policy).session().call("bash", json!({"command": "make"}));
        assert_eq!(outcome.reply, PreToolUseReply::new(), "{policy}");
        assert!(outcome.findings[0].observed && outcome.findings[0].reason.is_some());
    }
}

#[test]
fn observing_a_file_leaves_the_guard_and_its_own_enforced_rules() {
    let world = World::with(&format!(
        "mode = 'observe'\n{}mode = 'enforce'",
        rule("deny", "command = 'make'")
    ));
    assert_eq!([world.decide("make"), world.decide("git reset --hard")], [Some(Deny); 2]);
}

#[test]
fn an_observed_rule_lifts_no_default() {
    for decision in ["allow", "ask"] {
        let observed = rule(decision, "command = 'make'\nmode = 'observe'");
        assert_eq!(World::with(&format!("{DENY_BY_DEFAULT}{observed}")).decide("make"), Some(Deny));
    }
}

#[test]
fn unattended_turns_an_ask_into_a_denial() {
    let world = World::with(&format!("{ASK_BY_DEFAULT}unattended = true"));
    assert_eq!(world.decide("ls"), Some(Deny));
    assert_holds(&world.reason("ls"), &["`default`", "`unattended`"]);
}

#[test]
fn a_stored_call_is_judged_under_a_candidate_without_a_trace() {
    let world = World::new().named(&rule("ask", "command = 'make'")).untrusted(DENY_BY_DEFAULT);
    let candidate =
        format!("recovery.max_calls_per_prompt = 1\n{}", rule("allow", "command = 'ls'"));
    let policy = Policy::candidate(&world.file("new.toml", candidate)).unwrap();
    let layers = policy.in_places(world.places()).load(&world.project()).unwrap();
    let decide = |command: &str| {
        let tool = (tenter_hosts::COPILOT.describe)("bash", &json!({"command": command}));
        layers
            .judge(&Call { tool: &tool, args: &json!({}), agent_type: None, cwd: &world.project() })
            .decision()
    };
    assert_eq!(
        ["ls", "ls", "make", "pwd"].map(decide),
        [Some(Allow), Some(Allow), Some(Ask), None]
    );
    assert!(!world.home().data().exists());
}

const CONDITIONS: [&str; 8] = [
    "command = 'git'",
    "command = 'git commit'",
    "command = ['make', 'ls']",
    "command = 'touch'",
    "tool = 'bash'",
    "write = 'db/**'",
    "read = '*.sql'",
    "command = 'make'\nmode = 'observe'",
];
const COMMANDS: [&str; 6] =
    ["git commit -m x", "git status", "make", "ls", "touch db/a.sql", "cat db/a.sql > b"];

pub(crate) fn rules() -> impl Strategy<Value = Vec<String>> {
    let one = (
        prop::sample::select(&["allow", "ask", "deny"][..]),
        prop::sample::select(&CONDITIONS[..]),
    );
    prop::collection::vec(one, 0..7).prop_map(|rules| {
        let named = |(n, (decision, condition))| {
            rule(decision, condition).replace("-rule", &format!("-{n}"))
        };
        rules.into_iter().enumerate().map(named).collect()
    })
}

pub(crate) fn defaults() -> impl Strategy<Value = &'static str> {
    prop::sample::select(
        &["", ASK_BY_DEFAULT, DENY_BY_DEFAULT, "permissions.default = 'allow'\n"][..],
    )
}

pub(crate) fn command_lines() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&COMMANDS[..]), 1..4)
        .prop_map(|all| all.join(" && "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_order_of_rules_changes_neither_the_decision_nor_the_reason(
        (rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())),
        default in defaults(),
        line in command_lines(),
    ) {
        let world = World::with(&format!("{default}{}", rules.concat()));
        let first = world.session().call("bash", json!({"command": line}));
        let world = world.user(&format!("{default}{}", shuffled.concat()));
        let second = world.session().call("bash", json!({"command": line}));
        prop_assert_eq!((first.reply, first.findings), (second.reply, second.findings));
    }
}
