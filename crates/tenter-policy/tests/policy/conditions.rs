//! `args`, `content` and `read_only`, and mistakes and examples in any condition.

use serde_json::json;
use tenter_policy::Policy;

use crate::world::{ALLOW, ASK, DENY, World, assert_holds, rule};

#[test]
fn args_reach_any_field() {
    for (condition, met, unmet) in [
        ("{ id = 'prod-*' }", json!({"id": "PROD-1"}), json!({"other": "prod-1"})),
        ("{ a.b = ['x', 'y'] }", json!({"a": {"b": "y"}}), json!({"a": "y", "b": "y"})),
        ("{ 'a.b' = 'x' }", json!({"a.b": "x"}), json!({"a": {"c": "x"}})),
        (
            "{ rows.id = 7 }",
            json!({"rows": [{"id": 1}, {"id": 7.0}]}),
            json!({"rows": [{"id": 70}]}),
        ),
        ("{ 'to.1' = 'b' }", json!({"to": ["a", "b"]}), json!({"to": ["b", "a"]})),
        ("{ force = true }", json!({"force": "true"}), json!({"force": false})),
        ("{ a = '*', b = 1.5 }", json!({"a": {}, "b": 1.5}), json!({"a": null, "b": 1.5})),
    ] {
        let session = World::with(&rule("deny", &format!("args = {condition}"))).session();
        let decisions = (session.decide("db-run", met), session.decide("db-run", unmet));
        assert_eq!(decisions, (DENY, None), "{condition}");
    }
}

#[test]
fn args_allow_only_what_they_match_in_full() {
    let session = World::with(&rule("allow", "args = { files.path = 'docs/*' }")).session();
    let decide = |files| session.decide("wiki-publish", json!({"files": files}));
    assert_eq!(decide(json!([{"path": "docs/a"}, {"path": "docs/b"}])), ALLOW);
    for files in [
        json!([{"path": "docs/a"}, {"path": "b"}]),
        json!([{"path": "docs/a"}, {}]),
        json!([]),
        json!({"path": "docs/../b"}),
    ] {
        assert_eq!(decide(files.clone()), None, "{files}");
    }
    let world = World::with(&rule("allow", "args = { command = 'make *' }"));
    assert_eq!((world.decide("make test"), world.decide("make test; touch x")), (ALLOW, None));
}

#[test]
fn content_is_the_text_that_is_added() {
    let world = World::with(&rule(
        "deny",
        r"write = '**/*.php'
content = '\bdd\('",
    ));
    let session = world.session();
    let edit =
        |old, new| session.decide("edit", json!({"path": "a.php", "old_str": old, "new_str": new}));
    assert_eq!([edit("a();", "dd(1);"), edit("dd(1);", "dd(1);\ndd(1);")], [DENY, DENY]);
    assert_eq!([edit("dd(1);", "add(1);"), edit("dd(1);\r\na();", "dd(1);\r\nb();")], [None, None]);
    let create =
        |path| session.decide("create", json!({"path": path, "file_text": "<?php dd(1);"}));
    assert_eq!([create("app/a.php"), create("a.md")], [DENY, None]);
    let patch = |lines: &str| {
        session.decide(
            "apply_patch",
            json!(format!("*** Begin Patch\n*** Update File: a.php\n{lines}*** End Patch\n")),
        )
    };
    assert_eq!(patch("+dd(1);\n"), DENY);
    assert_eq!(patch("-dd(1);\n dd(2);\n+a();\n*** Add File: b.md\n+dd(1);\n"), None);
    assert_eq!(
        session.decide("fs-write_file", json!({"path": "a.php", "content": "dd(1);"})),
        DENY
    );

    world.expect(
        DENY,
        &[
            "cat > a.php <<'EOF'\n<?php\ndd($a);\nEOF",
            "echo 'a();' > a.php; echo 'dd(1);' >> a.php",
            "cd app && printf '%s(1);' dd | tee -a a.php",
            "sed -i 's/a()/dd(1)/' a.php",
            "sed -i '3a dd(1);' a.php",
            "echo 'dd(1);' | dd of=a.php",
        ],
    );
    world.expect(
        ASK,
        &[
            "echo \"$code\" > a.php",
            "./generate > a.php",
            "perl -pi -e 's/a/dd(1)/' a.php",
            "cp b.txt a.php",
            "mv b.txt a.php",
            "exec 3>a.php; echo 'dd(1);' >&3",
            "echo 'dd(1);' 1<> a.php",
        ],
    );
    world.expect(
        None,
        &[
            "echo 'dd(1);' > a.md; echo 'a();' > a.php",
            "grep 'dd(' a.php",
            "sed -i '/dd(/d; s/dd(/a(/' a.php",
            "touch a.php",
            "> a.php",
            "mv b.php a.php; mv b.php app/",
            "echo 'a();' > b.txt; cp b.txt a.php",
        ],
    );
}

#[test]
fn content_alone_is_for_every_file_and_leaves_output_alone() {
    let world = World::with(&rule("deny", "content = '^TODO$'"));
    world.expect(DENY, &[r"printf 'a\r\nTODO\r\n' > notes"]);
    world.expect(None, &["make > log", "echo TODO"]);
    let session = World::with(&rule("allow", "content = '^// draft'")).session();
    let create = |text| session.decide("create", json!({"path": "a", "file_text": text}));
    assert_eq!(
        [create("// draft"), create("b"), session.decide("view", json!({"path": "a"}))],
        [ALLOW, None, None]
    );
}

#[test]
fn one_rule_allows_all_reading_and_nothing_else() {
    let world =
        World::with(&(rule("allow", "read_only = true") + &rule("allow", "command = 'make test'")));
    world.file("show.sh", "echo x > \"$1\"\n");
    world.expect(
        ALLOW,
        &[
            "cd src && grep -rn a . | head",
            "git log -3",
            "wc -l < a",
            "make test | tail -n 3",
            "node --version",
        ],
    );
    world.expect(
        None,
        &[
            "ls > a",
            "ls; touch a",
            "ls $(touch a)",
            "ls | xargs touch",
            "sed -i p a",
            "bash show.sh \"$x\"",
            "curl a.example",
            "cd /opt && make test",
            "./node --version",
            "ls() { echo x > \"$1\"; }; pwd",
            "ls; PATH=.",
            "awk 'BEGIN { getline < name }'",
        ],
    );
    let session = world.session();
    assert_eq!(session.decide("view", json!({"path": "a"})), ALLOW);
    assert_eq!(session.decide("edit", json!({"path": "a"})), None);
    assert_eq!(session.decide("fs-read_file", json!({"path": "a"})), None);

    let world = World::with(&rule("allow", "read_only = true\nread = 'src/**'"));
    world.expect(ALLOW, &["cat src/a"]);
    world.expect(None, &["cat src/a /etc/hosts"]);
    let world = World::with(&rule("allow", "read_only = true\nread = './**'"));
    world.expect(ALLOW, &["ls", "grep -r a . | head", "git status"]);
    world.expect(None, &["ls ..", "cd .. && ls"]);
    let world = World::with(&rule("deny", "read_only = false"));
    assert_eq!((world.decide("ls"), world.decide("ls; make")), (None, DENY));
}

#[test]
fn a_tool_that_stays_within_the_session_is_read_only() {
    let policy = rule("allow", "read_only = true") + &rule("deny", "read_only = false");
    let session = World::with(&policy).session();
    for tool in ["update_todo", "read_bash", "list_bash", "read_agent", "report_intent"] {
        assert_eq!(session.decide(tool, json!({})), ALLOW, "{tool}");
    }
    // The last two are not the host's own, whatever their names suggest.
    for tool in ["stop_bash", "task", "ask_user", "web_search", "notes-update_todo", "write_todos"]
    {
        assert_eq!(session.decide(tool, json!({})), DENY, "{tool}");
    }
}

#[test]
fn allowing_all_reading_allows_no_credentials() {
    for (guard, decision) in [("enforce", ASK), ("off", None)] {
        let world =
            World::with(&format!("guard.mode = '{guard}'\n{}", rule("allow", "read_only = true")));
        world.file(".env", "A=1\n");
        world.expect(decision, &["cat .env", "ls && base64 < .env"]);
        assert_eq!(world.session().decide("view", json!({"path": ".env"})), decision);
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_a_remedy() {
    for (line, parts) in [
        ("url = 'git@github.com:acme'", ["user's name", "github.com/acme"]),
        ("url = 'a.example/b?c=d'", ["query", "only the host and the path"]),
        (r"except_url = '^https://.*\.com'", ["names no host", "*.example.com"]),
        ("url = 'a.example, b.example'", ["names no host", "as a list"]),
        ("content = 'dd('", ["unclosed group", r"put `\` before"]),
        ("branch = 'main|master'", ["no branch's name", "as a list"]),
        ("args = { a = [[1]] }", ["cannot use `a`", "a number, a boolean"]),
        ("args = {}", ["names no field", "args = {"]),
        ("readonly = true", ["unknown key", "did you mean `read_only`"]),
        ("read_only = 'yes'", ["expected a boolean", "without quotes"]),
        ("matches = { brunch = 'main' }", ["unknown key", "did you mean `branch`"]),
    ] {
        let error = Policy::parse(&rule("deny", line)).unwrap_err();
        assert_eq!(error.line(), Some(4), "{error}");
        assert_holds(&error.to_string(), &parts);
    }
}

#[test]
fn check_runs_examples_of_every_condition() {
    let rules = [
        (
            "url = 'a.example'",
            "['https://a.example/b', 'curl a.example']",
            "['b.example', 'echo a.example']",
        ),
        ("except_url = 'a.example'", "'git clone b.example:c'", "'https://a.example'"),
        (
            "tool = 'db-*'\nargs = { id = 'prod-*' }",
            r#"['db-run', '{"id": "prod-1"}', { args = { id = 'prod-2' } }]"#,
            "['view', { tool = 'db-run', args = { id = 'test' } }]",
        ),
        (
            "write = '*.php'\ncontent = 'dd'",
            "['a->b(); dd(1)', 'echo dd > a.php', { write = 'a.php' }]",
            "['a()', 'echo dd > a.md', { write = 'a.md', content = 'dd' }]",
        ),
        (
            "command = 'git commit'\nbranch = 'release/*'",
            "'git commit'",
            "['git switch -c a && git commit', { command = 'git commit', branch = 'main' }]",
        ),
        ("branch = 'old'", "'old'", "'main'"),
        ("read_only = true", "['ls', { read = 'a' }]", "['make', 'ls > a']"),
    ];
    for (conditions, matches, ignores) in rules {
        let problems = |matches, ignores| {
            let world = World::with(&rule(
                "deny",
                &format!("{conditions}\nmatches = {matches}\nignores = {ignores}"),
            ));
            let review =
                world.policy().load(&world.project()).unwrap().check(tenter_hosts::COPILOT);
            (review.examples, review.problems)
        };
        assert_eq!(problems(matches, ignores).1, [], "{conditions}");
        let (examples, swapped) = problems(ignores, matches);
        assert_eq!(swapped.len(), examples, "{conditions}");
    }
}
