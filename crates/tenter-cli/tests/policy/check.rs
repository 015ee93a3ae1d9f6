use crate::{ALLOW_TESTS, NO_COMMIT, Project};

#[test]
fn a_sound_policy_passes() {
    let project = Project::with(&format!("{NO_COMMIT}matches = 'git -C sub commit'"));
    let report = "project policy: /app/tenter.toml (1 rule, not trusted)\n\n1 example, 0 errors, 0 warnings.\n";
    assert_eq!(project.run(&["check", "--strict"]), (0, report.to_owned()));
}

#[test]
fn a_broken_file_or_a_failed_example_says_no() {
    let project = Project::with("[permisions]");
    project.expect(&["check"], 1, &["error: /app/tenter.toml:1:2:", "did you mean `permissions`?"]);
    project.write("other.toml", &format!("{NO_COMMIT}matches = 'git push'"));
    project.expect(
        &["check", "other.toml"],
        1,
        &["error: other.toml:6:11: rule `no-commit` does not match"],
    );
}

#[test]
fn a_bad_pattern_is_an_error_before_the_file_is_trusted() {
    for policy in ["masking.patterns.badge = '('", "masking.except_patterns = ['(']"] {
        Project::with(policy).expect(
            &["check"],
            1,
            &["error: /app/tenter.toml:1:", "cannot be used"],
        );
    }
}

#[test]
fn an_untrusted_allow_is_a_warning() {
    let project = Project::with(ALLOW_TESTS);
    project.expect(&["check"], 0, &["warning: /app/tenter.toml:2:8:", "ignored", "`tenter trust`"]);
    project.expect(&["check", "--strict"], 1, &["1 warning."]);
}

#[test]
fn it_says_what_a_file_hook_cannot_do() {
    let project = Project::with(
        "recovery.retries = 2\npermissions.default = 'ask'\nprompt.shortcuts.a = 'b'",
    );
    project.run(&["trust"]);
    let retries = "/app/tenter.toml:1:20: `recovery.retries` has no effect as a file hook";
    project.expect(&["check"], 0, &[&format!("note: {retries}"), "0 warnings"]);
    project.expect(
        &["check", "--host", "copilot"],
        0,
        &[&format!("warning: {retries}"), "1 warning."],
    );
    let differences = ["`ask` works differently on codex", "`prompt.shortcuts` works differently"];
    project.expect(&["check", "--host", "codex"], 0, &differences);
    project.expect(&["check", "--host", "vim"], 2, &["copilot, claude, codex, gemini"]);
}

#[test]
fn the_list_for_a_host_is_its_capability_table() {
    for adapter in tenter_hosts::ADAPTERS {
        let notes =
            tenter_hosts::Capability::ALL.map(|capability| adapter.support(capability).note());
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        Project::with("").expect(&["check", "--host", adapter.host.name], 0, &notes);
    }
}

#[test]
fn the_guards_rules_are_listed_as_the_policy_sets_them() {
    let project = Project::with("guard.mode = 'observe'");
    project.expect(&["check", "--guard"], 0, &["  deny  ", "  ask  "]);
    project.run(&["trust"]);
    assert!(project.run(&["check", "--guard"]).1.lines().all(|line| line.contains("  observe  ")));
}

#[test]
fn the_schema_is_the_published_one() {
    let published = include_str!("../../../../docs/tenter.schema.json");
    assert_eq!(Project::with("broken").run(&["check", "--schema"]), (0, published.to_owned()));
}

#[test]
fn a_strangers_policy_cannot_steer_the_terminal() {
    let project = Project::with(&ALLOW_TESTS.replace("tests", r"\u001b[2J"));
    for command in ["check", "trust"] {
        project.expect(&[command], 0, &[r"\u{1b}[2J"]);
    }
}
