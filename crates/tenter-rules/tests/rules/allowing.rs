//! What rules that allow cover.

use tenter_hooks::{Action, ArgumentKind, ToolUse};
use tenter_rules::{Conditions, Coverage, Field};

use crate::world::{World, bash, read, rule, tool, write};

fn uncovered(world: &World, rules: &[Conditions], tool: &ToolUse) -> Option<String> {
    let call = world.call(tool);
    let mut coverage = Coverage::new(&call);
    for rule in rules {
        coverage.add(rule);
    }
    coverage.uncovered()
}

#[test]
fn wrappers_and_variables_that_add_nothing_are_covered() {
    let (world, rules) =
        (World::new(), [rule(Field::Command, &["make test", "git status", "uv run pytest"])]);
    for line in [
        "CI=1 make test",
        "zsh -lc 'make test'",
        "make test -j4 2>&1 >/dev/null",
        "cd src && timeout 60 env LANG=C /usr/bin/make test",
        "goal=test; make $goal",
        "git -C src --no-pager status -s",
        "uv run pytest -q",
    ] {
        assert_eq!(uncovered(&world, &rules, &bash(line)), None, "{line}");
    }
}

#[test]
fn the_part_that_is_not_covered_is_named() {
    let (world, rules) =
        (World::new(), [rule(Field::Command, &["make test", "git status", "find"])]);
    for (line, part) in [
        ("make test; touch x", "touch x"),
        ("make test $(touch x)", "touch x"),
        ("x=$(touch x) make test", "touch x"),
        ("PATH=./bin make test", "PATH=./bin make test"),
        ("PATH=./bin; make test", "make test"),
        ("env LD_PRELOAD=x.so make test", "env LD_PRELOAD=x.so make test"),
        ("./make test", "./make test"),
        ("./env make test", "./env make test"),
        ("sudo make test", "sudo make test"),
        ("make -f other test", "make -f other test"),
        ("make $goal", "make $goal"),
        ("make test > notes.md", "make test > notes.md"),
        ("cd /srv && make test", "cd /srv"),
        ("git -c core.fsmonitor=x status", "git -c core.fsmonitor=x status"),
        ("find . -exec touch {} +", "find . -exec touch {} +"),
        ("make() { touch x; }; make test", "touch x"),
        ("bash --rcfile x -c 'make test'", "bash --rcfile x -c 'make test'"),
    ] {
        assert_eq!(uncovered(&world, &rules, &bash(line)).as_deref(), Some(part), "{line}");
    }
    for line in ["make test\n'", "sh -c \"make test $more\""] {
        assert!(uncovered(&world, &rules, &bash(line)).is_some(), "{line}");
    }
}

#[test]
fn rules_cover_a_line_between_them_in_any_order() {
    let world = World::new();
    let mut rules = [
        rule(Field::Command, &["make"]),
        rule(Field::Command, &["tail"]),
        rule(Field::Write, &["*.log"]),
    ];
    let line = bash("make | tail > out.log");
    assert!(uncovered(&world, &rules[..2], &line).is_some());
    assert_eq!(uncovered(&world, &rules, &line), None);
    rules.reverse();
    assert_eq!(uncovered(&world, &rules, &line), None);
}

#[test]
fn a_path_rule_covers_real_paths_and_no_commands() {
    let (world, rules) = (World::new(), [rule(Field::Write, &["src/**", "*.txt", "to-home/**"])]);
    assert_eq!(uncovered(&world, &rules, &write("src/new/b.rs")), None);
    for path in ["src/../notes.md", "to-home/Documents/a.txt", "/srv/a.txt"] {
        assert!(uncovered(&world, &rules, &write(path)).is_some(), "{path}");
    }
    assert!(uncovered(&world, &rules, &read("src/a.rs")).is_some());
    assert!(uncovered(&world, &rules, &bash("rm src/a.rs")).is_some());
    let mut patch = write("src/a.rs");
    patch.actions.push(Action::Delete { path: "notes.md".into() });
    assert!(uncovered(&world, &rules, &patch).unwrap().ends_with("app/notes.md"));
}

#[test]
fn a_command_can_be_allowed_for_some_paths_only() {
    let world = World::new();
    let rules = [rule(Field::Command, &["rm"]).with(Field::Write, ["build/**"]).unwrap()];
    assert_eq!(uncovered(&world, &rules, &bash("rm -r build/a")), None);
    assert!(uncovered(&world, &rules, &bash("rm build/a notes.md")).is_some());
    assert!(uncovered(&world, &rules, &bash("rm build/$x")).is_some());
}

#[test]
fn a_tool_rule_covers_the_whole_call() {
    let (world, rules) = (World::new(), [rule(Field::Tool, &["bash", "view"])]);
    assert_eq!(uncovered(&world, &rules, &bash("a; b > c")), None);
    assert_eq!(uncovered(&world, &rules, &read("notes.md")), None);
    let fetch = tool("web_fetch", Action::Fetch { url: "https://example.com".into() });
    assert_eq!(uncovered(&world, &rules, &fetch).unwrap(), "web_fetch");
    assert!(uncovered(&world, &[], &bash("")).is_some());
}

#[test]
fn allowing_a_program_that_reads_does_not_allow_its_writing_forms() {
    let world = World::new();
    let readers = rule(Field::Command, &["sed", "find", "sort", "awk", "git diff"]);
    let is_covered = |rules: &[Conditions], line| uncovered(&world, rules, &bash(line)).is_none();
    let only_readers = std::slice::from_ref(&readers);
    for line in ["sed -n 1,5p notes.md", "find . -name '*.rs'", "sort -u notes.md", "git diff src"]
    {
        assert!(is_covered(only_readers, line), "{line}");
    }
    for line in [
        "sed -i s/a/b/ notes.md",
        "sed -n 'w out' notes.md",
        "sed $how s/a/b/ notes.md",
        "find . -name '*.o' -delete",
        "find . -empty -delete",
        "sort -o notes.md notes.md",
        "awk '{ print > $1 }' notes.md",
        "git diff --output=notes.md",
    ] {
        assert!(!is_covered(only_readers, line), "{line}");
    }
    let spelt_out = [rule(Field::Command, &["sed -i", "find * -delete"])];
    assert!(is_covered(&spelt_out, "sed -i s/a/b/ notes.md; find . -name '*.o' -delete"));
    let with_paths = [readers, rule(Field::Write, &["src/**"])];
    assert!(is_covered(&with_paths, "sed -i s/a/b/ src/a.rs"));
    assert!(!is_covered(&with_paths, "sed -i s/a/b/ src/a.rs notes.md"));
}

#[test]
fn an_allowance_covers_other_spellings_and_no_other_file() {
    let (world, rules) =
        (World::new(), [rule(Field::Command, &["npm test", "vendor/bin/pint", "./scripts/*.sh"])]);
    let absolute = format!("{}/vendor/bin/pint", world.project.display());
    for line in [
        "npm run test",
        "npm t",
        "./vendor/bin/pint -v",
        "php vendor/bin/pint -v",
        "cd src && php8.3 ../vendor/bin/pint",
        "cd src && ../vendor/bin/pint",
        &absolute,
        "scripts/a.sh",
    ] {
        assert_eq!(uncovered(&world, &rules, &bash(line)), None, "{line}");
    }
    for line in [
        "npm run test:e2e",
        "pint",
        "other/vendor/bin/pint",
        "php other/vendor/bin/pint",
        "php -d auto_prepend_file=a.php vendor/bin/pint",
        "php a.php vendor/bin/pint",
        "./php vendor/bin/pint",
        "PATH=. php vendor/bin/pint",
        "cd src && vendor/bin/pint",
        "to-home/../vendor/bin/pint",
        "scripts/../a.sh",
    ] {
        assert!(uncovered(&world, &rules, &bash(line)).is_some(), "{line}");
    }
}

#[test]
fn the_arguments_of_an_unknown_tool_never_get_it_allowed() {
    let argument = |kind, text: &str| tool("custom", Action::Argument { kind, text: text.into() });
    let (world, rules) =
        (World::new(), [rule(Field::Command, &["ls"]), rule(Field::Read, &["**"])]);
    for tool in
        [argument(ArgumentKind::Command, "ls"), argument(ArgumentKind::ReadPath, "notes.md")]
    {
        assert_eq!(uncovered(&world, &rules, &tool).unwrap(), "custom");
        assert!(!world.call(&tool).is_read_only());
    }
}
