use serde_json::Value;

use crate::{ALLOW_TESTS, NO_COMMIT, Project};

#[test]
fn the_transcript_in_the_reference_is_real() {
    let reference = include_str!("../../../../docs/policy.md");
    let transcript =
        reference.split_once("$ tenter explain '").unwrap().1.split_once("```").unwrap().0;
    let (command, output) = transcript.split_once("'\n").unwrap();
    assert_eq!(Project::with(NO_COMMIT).run(&["explain", command]), (0, output.to_owned()));
}

#[test]
fn it_runs_nothing_and_leaves_no_trace() {
    let project = Project::with("");
    project.expect(&["explain", "touch made"], 0, &["/app/made", "Decision: none"]);
    assert!(!project.0.project().join("made").exists() && !project.0.tenter_home().exists());
}

#[test]
fn loose_words_are_one_command_and_keep_their_quoting() {
    let project = Project::with("");
    project.expect(&["explain", "--", "git", "reset", "--hard"], 0, &["Decision: deny"]);
    project.expect(&["explain", "echo", "it's; git reset --hard"], 0, &["Decision: none"]);
}

#[test]
fn any_kind_of_call_can_be_explained() {
    let project = Project::with(
        "rule = [
            { name = 'db', decision = 'deny', write = 'db/**' },
            { name = 'notes', decision = 'ask', read = '*.md', agent = 'explore' },
            { name = 'merges', decision = 'ask', tool = 'github-merge*', mode = 'observe' },
        ]
        prompt.block = [{ name = 'prod', pattern = 'prod' }]",
    );
    project.write("new.toml", &format!("prompt.shortcuts.fix = 'Mend it.'\n{ALLOW_TESTS}"));
    let claude = ["--host", "claude", "--tool", "Write", "--args", r#"{"file_path": "db/a"}"#];
    let cases: [(&[&str], &str); 10] = [
        (&["--write", "db/a"], "Decision: deny"),
        (&["--read", "a.md"], "Decision: none"),
        (&["--read", "a.md", "--agent", "explore"], "Decision: ask"),
        (&claude, "Decision: deny"),
        (&["--tool", "github-merge_pr"], "observed"),
        (&["--powershell", "Remove-Item db/a"], "Decision: deny"),
        (&["--policy", "new.toml", "make test"], "Decision: allow"),
        (&["--prompt", "deploy to prod"], "Decision: block"),
        (&["--policy", "new.toml", "--prompt", "/fix"], "Mend it."),
        (&["--tool", "view"], "`path` is missing"),
    ];
    for (args, part) in cases {
        project.expect(&[&["explain"], args].concat(), 0, &[part]);
    }
}

#[test]
fn json_is_one_object() {
    let (_, text) = Project::with(NO_COMMIT).run(&["explain", "ls && git commit", "--json"]);
    let answer: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(answer["decision"], "deny");
    assert_eq!(answer["rules"][0]["rule"], "no-commit");
    assert_eq!(answer["commands"], serde_json::json!(["ls", "git commit"]));
}

#[test]
fn bad_input_is_trouble() {
    Project::with("[audit").expect(&["explain", "ls"], 2, &["/app/tenter.toml:1:7"]);
    Project::with("").expect(&["explain"], 2, &["required"]);
    Project::with("").expect(&["explain", "--tool", "view", "--args", "{"], 2, &["--args"]);
}

#[test]
fn it_prints_the_lines_of_an_exception() {
    let lines = "[[guard.except]]\nrule = \"credentials.read\"\npath = \"./.env.testing\"\n";
    let (project, call) = (Project::with(""), ["explain", "--read", ".env.testing"]);
    project.expect(&call, 0, &["Decision: ask", "/app/tenter.toml and run `tenter trust`", lines]);
    project.write("tenter.toml", lines);
    project.expect(&["trust"], 0, &["`guard.except`"]);
    project.expect(&call, 0, &["Decision: none"]);
}

#[test]
fn it_shows_what_the_further_conditions_and_effects_see() {
    let project = Project::with("");
    project.write(
        "new.toml",
        "rule = [
            { name = 'web', decision = 'deny', except_url = 'a.example' },
            { name = 'main', decision = 'ask', command = 'git push', branch = 'main' },
            { name = 'dump', content = 'dd', context = 'No dumps.' },
            { name = 'up', command = 'up', rewrite = 'git push' },
        ]",
    );
    let cases: [(&[&str], &[&str]); 4] = [
        (
            &["--url", "https://a.example@B.example/c"],
            &["Connects to:\n  https://b.example/c", "Decision: deny"],
        ),
        (
            &["up origin"],
            &["Rewritten to:\n  git push origin", "Acts on branch:\n  main", "Decision: ask"],
        ),
        (&["--write", "a", "--content", "dd"], &["Tells the model:\n  No dumps."]),
        (&["ls"], &["Read-only: yes"]),
    ];
    for (args, parts) in cases {
        project.expect(&[&["explain", "--policy", "new.toml"], args].concat(), 0, parts);
    }
    project.expect(
        &["check", "new.toml", "--host", "gemini"],
        0,
        &["comes with the call's result"],
    );
}
