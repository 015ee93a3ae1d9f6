//! Which calls are known to change nothing.

use tenter_hooks::{Action, ToolUse};

use crate::examples::examples;
use crate::powershell::powershell;
use crate::world::{World, bash, read, tool, write};

#[test]
fn commands_that_only_read_are_known() {
    let world = World::new();
    for line in [
        "cat notes.md | nl -ba | sed -n '10,40p;/fn [a-z]*/,/^}/p'",
        "cd src && grep -rn 'a b' . 2>/dev/null | sort -u | head -n 5",
        "sed -e 's/a/b/g' -e 1d notes.md",
        "awk -F: 'NR>=3 && NR<9 { print $1 }' notes.md",
        "find . -name '*.rs' -exec wc -l {} +",
        "find src -type f | xargs grep -l x",
        "for f in src/*.rs; do echo \"$f\"; /usr/bin/head -1 \"$f\"; done",
        "timeout 5 bash -c 'ls -la'",
        "git -C src --no-pager log --oneline -3; git diff HEAD -- src; git status -s",
        "git branch -avv; git tag -l 'v*'; git stash list; git remote -v; git config user.name",
        "date +%s",
    ] {
        assert!(world.call(&bash(line)).is_read_only(), "{line}");
    }
    assert!(world.call(&read("notes.md")).is_read_only());
    assert!(world.call(&powershell("Get-Content notes.md")).is_read_only());
}

#[test]
fn whatever_may_change_something_is_not() {
    let world = World::new();
    for line in [
        "cat a > b",
        "ls 2> errors",
        "ls $(touch x)",
        "./ls",
        "PATH=. ls",
        "make",
        "test -v 'a[$(touch x)]'",
        "python3 -c 'print(1)'",
        "sudo ls",
        "ssh host ls",
        "ls 'unclosed",
        "sed -ni p a",
        "sed --in-pl p a",
        "sed -f script a",
        "sed 's/a/b/e' a",
        "sed 's/[/]/x/w out' a",
        "sed $option p a",
        "awk '{ print > $1 }' a",
        "awk '{ print | c }' a",
        "awk '{ system($0) }' a",
        "find . -empty -delete",
        "find . -exec touch {} +",
        "cat list | xargs sed -n p",
        "sort -uo a a",
        "uniq a b",
        "rg --pre ./x a",
        "date 01010000",
        "git diff --output=x",
        "git -c core.pager=x log",
        "git branch new",
        "git branch -l -d old",
        "git tag -a v1",
        "git config user.name x",
        "git stash",
        "git remote -v add a b",
        "git reflog expire --all",
    ] {
        assert!(!world.call(&bash(line)).is_read_only(), "{line}");
    }
    let unknown = ToolUse::new(vec!["db-query".into()], Vec::new());
    let fetch = tool("web_fetch", Action::Fetch { url: "https://example.com".into() });
    for tool in [unknown, fetch, write("notes.md"), powershell("Remove-Item notes.md")] {
        assert!(!world.call(&tool).is_read_only(), "{tool:?}");
    }
}

#[test]
fn nothing_that_the_guard_stops_for_a_change_is_read_only() {
    let world = World::new();
    let is_about_reading = |name: &str| matches!(name, "credentials.read" | "tenter.private");
    for rule in examples().into_iter().filter(|rule| !is_about_reading(&rule.name)) {
        for line in rule.matches {
            assert!(!world.call(&bash(&line)).is_read_only(), "{line}");
        }
    }
}
