//! What `check` finds, and what it leaves alone.

use tenter_policy::{Feature, ProblemKind, Review, STARTER};

use crate::world::{World, assert_holds, rule};

fn review(world: &World) -> Review {
    world.policy().load(&world.project()).unwrap().check(tenter_hosts::COPILOT)
}

#[track_caller]
fn assert_finds(world: &World, kind: ProblemKind, parts: &[&str]) {
    let problems = review(world).problems;
    assert_eq!(problems.len(), 1, "{problems:#?}");
    assert_eq!(problems[0].kind, kind);
    assert_holds(&problems[0].note.to_string(), parts);
}

#[test]
fn the_starter_is_clean_and_allows_nothing() {
    let review = review(&World::new().trusted(STARTER));
    assert_eq!((review.examples, review.problems), (2, vec![]));
    assert!(
        review
            .features
            .iter()
            .all(|(feature, _)| *feature != Feature::Allow && !feature.needs_relay())
    );
}

#[test]
fn the_starter_is_valid_with_its_suggestions_taken() {
    let is_suggestion =
        |line: &&str| line.starts_with("[[") || line.split_whitespace().nth(1) == Some("=");
    let lines =
        STARTER.lines().map(|line| line.strip_prefix("# ").filter(is_suggestion).unwrap_or(line));
    let world = World::new().trusted(&lines.collect::<Vec<_>>().join("\n"));
    world.file("CONTRIBUTING.md", "");
    assert!(world.settings().audit.required);
    assert_eq!(review(&world).problems, []);
}

#[test]
fn an_example_is_a_command_a_path_a_tool_or_a_type_of_agent() {
    let world = World::with(
        "rule = [
        { name = 'a', decision = 'deny', command = 'make', agent = 'task', matches = 'sudo make', ignores = 'echo make' },
        { name = 'b', decision = 'deny', write = 'db/**', matches = ['db/a', 'rm db/a'], ignores = ['a', 'cat db/a'] },
        { name = 'c', decision = 'deny', read = '*.pem', tool = 'view', matches = 'x/a.pem', ignores = 'a.pub' },
        { name = 'd', decision = 'deny', tool = 'github-*', matches = 'github-merge', ignores = 'view' },
        { name = 'e', decision = 'deny', agent = 'ex*', matches = 'explore', ignores = 'task' },
        { name = 'f', decision = 'allow', command = 'ls', matches = 'ls -l', ignores = 'ls; touch x' },
        ]
        prompt.block = [{ name = 'g', pattern = 'prod', matches = 'PROD', ignores = 'test' }]",
    );
    let review = review(&world);
    assert_eq!((review.examples, review.problems), (16, vec![]));
}

#[test]
fn a_failed_example_is_an_error_at_its_line() {
    let cases = [
        (
            rule("deny", "command = 'make'\nmatches = ['make',\n'ls']"),
            ":6:1: rule `deny-rule` does not match `ls`",
        ),
        (
            rule("deny", "command = 'make'\nignores = 'make all'"),
            ":5:11: rule `deny-rule` matches `make all`",
        ),
        (
            "[[prompt.block]]\nname = 'b'\npattern = 'x'\nmatches = 'y'".into(),
            ":4:11: block `b` does not match `y`",
        ),
    ];
    for (policy, message) in cases {
        assert_finds(&World::with(&policy), ProblemKind::Error, &[message]);
    }
}

#[test]
fn what_can_have_no_effect_is_a_warning() {
    let cases = [
        (rule("deny", "command = []"), "an empty list"),
        (rule("deny", "tool = 'bsh'"), "did you mean `bash`?"),
        (rule("deny", "tool = 'view'\ncommand = 'make'"), "runs no commands"),
        (rule("deny", "command = 'git'") + &rule("allow", "command = 'git status'"), "`deny-rule`"),
        (rule("deny", "tool = 'view'") + &rule("ask", "tool = 'view'"), "`deny-rule`"),
        (
            rule("deny", "write = 'db/**'") + &rule("allow", "write = 'db/seeds/*.sql'"),
            "`deny-rule`",
        ),
        (rule("allow", "command = 'git reset --hard'"), "[guard.rules]"),
        (rule("deny", "command = 'a'") + &rule("deny", "command = 'b'"), "same name"),
        ("results.keep_hours = 1".into(), "`results.max_bytes` is not set"),
        ("masking = { enabled = false, strict = true }".into(), "masking is off"),
        ("audit = { enabled = false, required = true }".into(), "the audit log is off"),
        ("mode = 'observe'\nguard.mode = 'off'".into(), "`guard` has no effect"),
        ("prompt.context_files = 'gone.md'".into(), "`gone.md` is left out"),
    ];
    for (policy, message) in cases {
        assert_finds(&World::with(&policy), ProblemKind::Warning, &[message]);
    }
}

#[test]
fn a_narrower_stricter_rule_is_no_cause_for_a_warning() {
    for (wide, narrow) in [
        ("command = 'git'", "command = 'git push'"),
        ("write = 'src/**'", "write = 'src/generated/**'"),
        ("tool = 'bash'", "command = 'make'"),
        ("tool = 'github-*'", "tool = 'github-merge'"),
        ("command = 'make'", "command = 'make'\nagent = 'task'"),
    ] {
        assert_eq!(
            review(&World::with(&(rule("allow", wide) + &rule("deny", narrow)))).problems,
            []
        );
    }
}

#[test]
fn what_a_higher_layer_overrules_is_a_warning_that_names_it() {
    let cases = [
        ("permissions.default = 'ask'", &*rule("allow", "command = 'make'")),
        ("permissions.default = 'ask'", "permissions.default = 'allow'"),
        ("permissions.unattended = true", "permissions.unattended = false"),
        ("guard.mode = 'enforce'", "guard.mode = 'off'"),
        ("masking.enabled = true", "masking.enabled = false"),
        ("masking.enabled = true", "masking.except_values = 'x'"),
        ("audit.required = true", "audit.enabled = false"),
        ("audit.keep_days = 30", "audit.keep_days = 1"),
        ("recovery.retries = 1", "recovery.retries = 2"),
        ("prompt.shortcuts.a = 'b'", "prompt.shortcuts.a = 'c'"),
    ];
    for (upper, lower) in cases {
        let world = World::new().organisation(upper).user(lower);
        assert_finds(&world, ProblemKind::Warning, &["no effect", "organisation.toml"]);
    }
}

#[test]
fn what_waits_for_trust_is_named() {
    let cases = [
        (rule("allow", "command = 'ls'"), ":2:8: the `allow` rule `allow-rule` is ignored"),
        ("permissions.default = 'allow'".into(), "`default = \"allow\"` is ignored"),
        (
            "[audit]\nenabled = false\n[guard]\nmode = 'off'".into(),
            "`audit.enabled`, `guard.mode` are ignored",
        ),
    ];
    for (policy, message) in cases {
        let world = World::new().untrusted(&policy);
        assert_finds(
            &world,
            ProblemKind::Untrusted,
            &[message, "is not trusted", "`tenter trust`"],
        );
        assert_finds(
            &world.trusted("").untrusted(&policy),
            ProblemKind::Untrusted,
            &["has changed"],
        );
    }
    assert_eq!(review(&World::new().untrusted(&rule("deny", "command = 'ls'"))).problems, []);
}

#[test]
fn a_file_below_the_root_is_not_read_and_is_a_warning() {
    let world = World::new();
    let file = world.file("web/tenter.toml", "not even TOML");
    let layers = world.policy().load(file.parent().unwrap()).unwrap();
    let problems = layers.check(tenter_hosts::COPILOT).problems;
    assert_holds(
        &problems[0].note.to_string(),
        &["web/tenter.toml", "not at the repository's root"],
    );
}
