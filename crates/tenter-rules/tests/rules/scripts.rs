//! Shell scripts and SQL files on disk are judged by what they hold.

use std::process::Command;

use tenter_rules::{Coverage, Exception, Field, guard};
use tenter_shell::limits::{MAX_SCRIPT_BYTES, MAX_SCRIPT_DEPTH};

use crate::world::{World, bash, rule};

#[test]
fn a_script_is_followed_however_it_is_started() {
    let world = World::new();
    world.put("tools/tidy.sh", "\u{feff}#!/usr/bin/env bash\r\nset -e\r\ngit reset --hard\r\n");
    world.put("outer", "cd \"$(dirname \"$0\")\"\n. tools/tidy.sh\n");
    world.put("tidy.ps1", "Set-Location $PSScriptRoot\ngit reset --hard\n");
    world.put("library.sh", "wipe() { git reset --hard; }\n");
    let stopped = [
        "tools/tidy.sh",
        "cd tools && ./tidy.sh",
        "sudo bash -x tools/tidy.sh now",
        "source tools/tidy.sh",
        "sh < tools/tidy.sh",
        "cat tools/tidy.sh | bash",
        "eval \"$(cat tools/tidy.sh)\"",
        "PATH=tools:$PATH tidy.sh",
        "for script in tools/*.sh; do sh \"$script\"; done",
        "cp tools/tidy.sh copy.sh && sh copy.sh",
        "echo ls >> tools/tidy.sh; tools/tidy.sh",
        "cd src && ../outer",
        ". library.sh; wipe",
        "pwsh -NoProfile -File ./tidy.ps1",
    ];
    let passed = [
        "cat tools/tidy.sh",
        "bash -n tools/tidy.sh",
        "echo ls > tools/tidy.sh; tools/tidy.sh",
        ". library.sh",
        "sh < library.sh",
        "ssh web tools/tidy.sh",
    ];
    world.check("git.reset-hard", &stopped, &passed);
    assert_eq!(
        world.stopped_part("./outer").unwrap(),
        "./outer → outer:2 → tools/tidy.sh:3 → git reset --hard"
    );
}

#[test]
fn only_the_branches_that_the_arguments_allow_are_judged() {
    let world = World::new();
    world.put(
        "by-case",
        "case \"$1\" in\n build|b) make ;;\n wipe*) git reset --hard ;;\n *) exit 1 ;;\nesac\n",
    );
    world.put("by-test", "usage() { exit 1; }\n[[ $# -eq 0 || $1 == -h ]] && usage\nif [ \"$1\" != keep ]; then git reset --hard; fi\n");
    world.put("by-flag", "wipe=false\nwhile [ $# -gt 0 ]; do case $1 in --wipe) wipe=true ;; esac; shift; done\nif $wipe; then git reset --hard; fi\n");
    world.put("by-name", "build() { make; }\nwipe() { git reset --hard; }\n\"$@\"\n");
    world
        .put("counts", "n=0\nuntil [ $n = 3 ]; do ((n++)); done\n[ $n = 3 ] && git reset --hard\n");
    world.put(
        "breaks",
        "while [ $# -gt 0 ]; do case $1 in -v) ;; *) break ;; esac; shift; done\n\"$@\"\n",
    );
    world.put("may-exit", "[ -f done ] && exit\ntest -d x || { echo; exit; }\ngit reset --hard\n");
    world.check(
        "git.reset-hard",
        &[
            "./by-case wipe-all",
            "./by-case $x",
            "./by-test x",
            "./by-flag -v --wipe",
            "./by-name wipe",
            "./counts",
            "./breaks -v git reset --hard",
            "./may-exit",
        ],
        &[
            "./by-case build",
            "./by-case",
            "./by-test",
            "./by-test -h",
            "./by-test keep",
            "./by-flag -v -q -x",
            "./by-name build",
        ],
    );
}

#[test]
fn housekeeping_raises_no_alarm() {
    let world = World::new();
    world.put(
        "build.sh",
        r#"#!/bin/bash
export $(grep -v '^#' .env | xargs)
work=$(mktemp -d); trap 'rm -rf "$work"' EXIT
keys=$(mktemp -d ~/.ssh/new.XXXXXX); rm -rf "$keys"
git tag -f "v$(cat VERSION)"
git clone "$URL" "$work/lib" && git -C "$work/lib" reset --hard v2
rm -rf build "$OUT_FOLDER"/* "${CACHE:?}/"
cd "$SOMEWHERE"; rm -rf *; cd -
find . -name '*.generated' -delete
eval "$(some-tool env)"
exec "$JAVA" $OPTIONS "$@"
not ( shell
"#,
    );
    world.put("node_modules/.bin/tool", "git reset --hard\n");
    world.put("tool.py", "#!/usr/bin/env python3\nreboot = True\n(\n");
    world.put("build.bat", "@echo off\nif exist out (\n");
    world.put("binary", b"\x7fELF\0\0 reboot\n");
    world.check(
        "",
        &[],
        &["./build.sh", "node_modules/.bin/tool", "./tool.py", "./build.bat", "./binary"],
    );
    world.put("sweep.sh", "find . -name '*.sql' -delete\n");
    world.put("listed.sh", "git ls-files --others | xargs rm\n");
    world.check("files.delete-found", &["./sweep.sh", "./listed.sh"], &[]);
    world.put("each.sh", "git diff --name-only | while read f; do git checkout -- \"$f\"; done\n");
    world.check("git.discard-changes", &["./each.sh"], &[]);
}

#[test]
fn a_users_denial_reaches_into_a_script_and_an_allowance_needs_only_its_name() {
    let world = World::new();
    world.put("ship.sh", "git $verb\necho done > db/log\nvapor deploy\n");
    let line = bash("./ship.sh");
    let call = world.call(&line);
    let found = rule(Field::Command, &["vapor deploy"]).find(&call).unwrap();
    assert_eq!(
        (found.part.as_str(), found.certain),
        ("./ship.sh → ship.sh:3 → vapor deploy", true)
    );
    assert!(rule(Field::Write, &["db/**"]).find(&call).is_some());
    assert_eq!(rule(Field::Command, &["git push"]).find(&call), None);
    let is_covered = |line: &str, patterns: &[&str]| {
        let tool = bash(line);
        let call = world.call(&tool);
        let mut coverage = Coverage::new(&call);
        coverage.add(&rule(Field::Command, patterns));
        coverage.uncovered().is_none()
    };
    assert!(is_covered("./ship.sh", &["./ship.sh"]));
    assert!(!is_covered("eval \"$(cat ship.sh)\"", &["cat"]));
}

#[test]
fn an_exception_for_a_command_covers_what_its_script_runs() {
    let world = World::new();
    world.put("reset.sh", "psql -c 'DROP TABLE a'\necho > ~/Documents/a.txt\n");
    let exception = Exception::new(&[], &["sh reset.sh".to_owned()]).unwrap();
    let objections = |line| guard::judge(&world.call(&bash(line)).without(&[&exception])).len();
    assert_eq!([objections("sh reset.sh"), objections("sh reset.sh; ./reset.sh")], [0, 2]);
}

#[test]
fn the_lines_of_a_credentials_file_are_never_shown_as_commands() {
    let world = World::new();
    world.put("secrets.json", "first-line-of-a-key\n");
    world.put("settings.sh", "TOKEN=value-of-a-token\n");
    for line in ["sh secrets.json", ". settings.sh; echo $TOKEN"] {
        let tool = bash(line);
        let shown: String = world.call(&tool).commands_to_show().map(ToString::to_string).collect();
        assert!(!shown.contains("-of-a-"), "{shown}");
    }
}

#[test]
fn a_script_that_cannot_be_read_to_its_end_is_asked_about() {
    let world = World::new();
    world.put("huge.sh", "ls\n");
    let huge = std::fs::File::options().write(true).open(world.project.join("huge.sh")).unwrap();
    huge.set_len(25 * MAX_SCRIPT_BYTES as u64).unwrap();
    assert!(Command::new("mkfifo").arg(world.project.join("pipe.sh")).status().unwrap().success());
    world.put("dump.sql.gz", b"\x1f\x8b\0");
    world.put("broken.sh", "ls\nif then\n");
    world.put("grows.sh", "./grows.sh x \"$@\"\n");
    for depth in 0..=MAX_SCRIPT_DEPTH {
        world.put(&format!("{depth}.sh"), format!("./{}.sh\n", depth + 1));
    }
    world.put("itself.sh", ". ./itself.sh; . ./itself.sh; ./itself.sh\n");
    std::os::unix::fs::symlink("loop.sh", world.project.join("loop.sh")).unwrap();
    world.check(
        "shell.unread-script",
        &[
            "sh huge.sh",
            "sh pipe.sh",
            "psql -f pipe.sh",
            "make -f pipe.sh",
            "./broken.sh",
            "gunzip -c dump.sql.gz | mysql",
            "./grows.sh",
            "./0.sh",
        ],
        &["./itself.sh", "sh loop.sh", "./3.sh"],
    );
    world.check("git.reset-hard", &["sh huge.sh; git reset --hard"], &[]);
}

#[test]
fn sql_files_are_read_however_a_client_gets_them() {
    let world = World::new();
    world.put("db/wipe.sql", "-- It's time.\nSELECT 1;\nTRUNCATE TABLE orders;\n");
    world.put("db/all.sql", "\\ir all.sql\n\\ir wipe.sql\n");
    world.put("seed.sql", "COPY notes (body) FROM stdin;\nit's; DROP TABLE a;\n\\.\nINSERT INTO t VALUES ('it\\'s; DROP TABLE b');\n");
    let stopped = [
        "psql --file=db/wipe.sql",
        "mysql shop < db/wipe.sql",
        "cat seed.sql db/wipe.sql | docker compose exec -T db psql",
        "envsubst < db/wipe.sql | psql",
        "psql -c \"$(cat db/wipe.sql)\"",
        "sqlite3 app.db '.read db/wipe.sql'",
        "mysql -e 'source db/wipe.sql'",
        "psql -f db/all.sql",
        "cat db/wipe.sql > wipe; psql -qf wipe",
        "for f in db/*.sql; do psql -f $f; done",
        "npx prisma db execute --file db/wipe.sql",
        "echo 'DROP TABLE a' > new.sql && psql -f new.sql",
    ];
    world.check(
        "database.drop",
        &stopped,
        &[
            "psql -f seed.sql",
            "cat db/wipe.sql",
            "psql -o db/wipe.sql -c 'select 1'",
            "sqlite3 :memory: < db/wipe.sql",
        ],
    );
    assert_eq!(
        world.stopped_part("psql -f db/wipe.sql").unwrap(),
        "psql -f db/wipe.sql → db/wipe.sql:3 → TRUNCATE TABLE orders"
    );
}
