//! Conditions on paths, as rules that deny read them.

use tenter_hooks::{Action, ToolUse};
use tenter_rules::{Conditions, Field};

use crate::world::{World, bash, read, rule, tool, write};

fn certainty(world: &World, rule: &Conditions, tool: &ToolUse) -> Option<bool> {
    rule.find(&world.call(tool)).map(|found| found.certain)
}

#[test]
fn a_write_is_found_by_any_route() {
    let (world, rule) = (World::new(), rule(Field::Write, &["db/**", "Cargo.lock"]));
    for line in [
        "echo done > Cargo.lock",
        "{ date; } >> src/../Cargo.lock",
        "cd db && touch b.sql",
        "(cd src; sed -i.bak s/a/b/ ../db/a.sql)",
        "cd nowhere; tee db/a.sql",
        "cp notes.md db",
        "mv db/a.sql /tmp",
        "rm -r db",
        "rm -rf .",
        "rm Cargo.l*",
        "rm d?/*.sql",
        "echo > to-db/new.sql",
        "echo > ~/work/app/db/a.sql",
        "ln -s db d2 && echo > d2/a.sql",
        "dd of=db/a.sql",
        "curl -o db/a.sql https://example.com",
        "git -C db rm a.sql",
        "perl -pi -e s/a/b/ Cargo.lock",
        "find . -name '*.sql' -delete",
        "echo > db/$name",
    ] {
        assert_eq!(certainty(&world, &rule, &bash(line)), Some(true), "{line}");
    }
    for line in [
        "cat db/a.sql Cargo.lock",
        "cp db/a.sql /tmp",
        "(cd db); touch a.sql",
        "rm to-db",
        "rm -r src",
        "touch dbx/a",
        "find . -name '*.pyc' -delete",
        "echo db/a.sql",
    ] {
        assert_eq!(certainty(&world, &rule, &bash(line)), None, "{line}");
    }
    for path in [
        "db/a.sql",
        "./src/../db/new/b.sql",
        "to-db/a.sql",
        "~/work/app/Cargo.lock",
        "src/Cargo.lock",
    ] {
        assert_eq!(certainty(&world, &rule, &write(path)), Some(true), "{path}");
    }
    let moved = tool("apply_patch", Action::Delete { path: "db/a.sql".into() });
    assert_eq!(certainty(&world, &rule, &moved), Some(true));
}

#[test]
fn a_link_to_a_file_that_does_not_exist_yet_is_followed() {
    let world = World::new();
    std::os::unix::fs::symlink("db/new.sql", world.project.join("dangling")).unwrap();
    std::os::unix::fs::symlink("loop", world.project.join("loop")).unwrap();
    let rule = rule(Field::Write, &["db/**"]);
    assert_eq!(certainty(&world, &rule, &write("dangling")), Some(true));
    assert_eq!(certainty(&world, &rule, &write("loop/x")), None);
    // `..` leaves the folder that the link leads to.
    assert_eq!(certainty(&world, &rule, &write("to-home/../home/work/app/db/x")), Some(true));
}

#[test]
fn the_working_directory_may_be_deeper_spaced_or_deleted() {
    let (world, rule) = (World::new(), rule(Field::Write, &["db/**"]));
    for folder in ["src", "sub folder", "deleted"] {
        let cwd = world.project.join(folder);
        for tool in
            [bash("echo > ../db/a.sql"), bash("echo > \"$PWD/../to-db/a\""), write("../db/a.sql")]
        {
            assert!(rule.find(&world.call_in(&tool, &cwd)).is_some(), "{tool:?} in {folder}");
        }
        assert_eq!(rule.find(&world.call_in(&write("db/a.sql"), &cwd)), None);
    }
}

#[test]
fn a_read_is_found_and_a_wide_search_possibly_is() {
    let (world, rule) = (World::new(), rule(Field::Read, &["secrets/**", "~/Documents"]));
    let search = |path: &str, glob: Option<&str>| {
        tool("grep", Action::Search { path: path.into(), glob: glob.map(String::from) })
    };
    for (tool, expected) in [
        (read("secrets/token"), Some(true)),
        (read("to-home/Documents/a.txt"), Some(true)),
        (bash("wc -c < secrets/token"), Some(true)),
        (bash("some-tool --in=secrets/token"), Some(true)),
        (bash("mv secrets public"), Some(true)),
        (search("secrets", None), Some(true)),
        (search(".", None), Some(false)),
        (bash("grep -r x"), Some(false)),
        (search(".", Some("*.{rs,md}")), None),
        (search("src", None), None),
        (bash("ls secrets; grep secrets/token notes.md"), None),
    ] {
        assert_eq!(certainty(&world, &rule, &tool), expected, "{tool:?}");
    }
}

#[test]
fn a_bare_name_matches_at_any_depth_but_not_above_the_project() {
    let world = World::new();
    assert_eq!(
        certainty(&world, &rule(Field::Write, &["*.{sql,rs}"]), &write("a/b/c.rs")),
        Some(true)
    );
    assert_eq!(certainty(&world, &rule(Field::Write, &["work"]), &write("notes.md")), None);
    assert_eq!(certainty(&world, &rule(Field::Write, &["./a.rs"]), &write("src/a.rs")), None);
    assert_eq!(
        certainty(&world, &rule(Field::Write, &["src/*.rs"]), &write("src/deep/a.rs")),
        None
    );
}

#[test]
fn reads_and_writes_are_listed_for_explaining() {
    let (world, line) = (World::new(), bash("sort < notes.md > to-db/sorted"));
    let call = world.call(&line);
    let in_project = |path: &str| vec![world.project.join(path).display().to_string()];
    assert_eq!(call.reads().map(ToString::to_string).collect::<Vec<_>>(), in_project("notes.md"));
    assert_eq!(call.writes().map(ToString::to_string).collect::<Vec<_>>(), in_project("db/sorted"));
}

#[test]
fn patches_and_other_languages_meet_a_write_rule() {
    let (world, rule) = (World::new(), rule(Field::Write, &["db/**"]));
    let diff = "<<END\n--- a/db/a.sql\n+++ b/db/a.sql\nEND";
    for line in [
        &format!("patch -p1 {diff}"),
        &format!("cat > fix.diff {diff}\ngit apply fix.diff"),
        "patch -d db -p0 <<END\n--- a.sql\n+++ a.sql\nEND",
        "apply_patch <<END\n*** Update File: notes.md\n*** Move to: db/b.sql\nEND",
        "ln db/a.sql twin; echo x > twin",
        "ls db/a.sql | xargs rm",
        "uniq notes.md db/a.sql",
        "cc main.c -o db/tool",
        r#"awk '{ print > "db/a.sql" }' notes.md"#,
        r#"python3 -c "name = 'db/a.sql'; open(name, mode='w')""#,
        "python3 - <<END\nfile = Path('db') / 'x'\npath = Path('db/a.sql')\npath.write_text('')\nEND",
        r#"python3 -c "Path('db/a.sql').open('a')""#,
        r#"python3 -c "shutil.copy('notes.md', 'db/a.sql')""#,
        r#"python3 -c "os.replace('db/a.sql', 'old')""#,
        r#"node -e "const to = 'db/a.sql'; fs.createWriteStream(to)""#,
        r#"perl -e 'open(my $out, ">>", "db/a.sql")'"#,
        r#"ruby -e "File.write('db/a.sql', '')""#,
    ] {
        assert_eq!(certainty(&world, &rule, &bash(line)), Some(true), "{line}");
    }
    for line in [
        &format!("git apply --check {diff}"),
        &format!("cat > fix.diff {diff}"),
        r#"awk '$1 > "db/a" { print }' notes.md"#,
        r#"python3 -c "name = 'db/a.sql'; name = pick(); open(name, 'w')""#,
        r#"python3 -c "open('notes.md', 'w').write('db/a.sql')""#,
        r#"python3 -c "text.strip().replace('db/a.sql', 'db/b.sql')""#,
        r#"python3 -c "shutil.copy('db/a.sql', 'copy')""#,
    ] {
        assert_eq!(certainty(&world, &rule, &bash(line)), None, "{line}");
    }
}

#[test]
fn folders_that_are_too_many_to_look_through_are_asked_about() {
    let (world, rule) = (World::new(), rule(Field::Read, &["*.pem"]));
    let searches = |folder: &str, count| bash(&format!("grep -r x {folder};").repeat(count));
    assert_eq!(certainty(&world, &rule, &searches(".", 100)), None);
    assert_eq!(certainty(&world, &rule, &searches("src", 8_000)), None);
    assert_eq!(certainty(&world, &rule, &searches(".", 8_000)), Some(false));
}
