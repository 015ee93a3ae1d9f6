//! The guard, beyond the examples in its data.

use std::fs;

use tenter_hooks::{Action, ArgumentKind, Decision};
use tenter_rules::guard;

use crate::world::{World, bash, read, tool, write};

#[test]
fn file_tools_cannot_change_any_hosts_hooks_or_tenters_files() {
    let mut world = World::new();
    world.context = world.context.with_variable("COPILOT_HOME", "/srv/copilot");
    for path in [
        ".github/hooks/new/extra.json",
        ".github/copilot/settings.local.json",
        "~/.copilot/config.json",
        "/srv/copilot/hooks/tenter.json",
        ".claude/settings.json",
        "~/.claude/settings.json",
        ".codex/hooks.json",
        "~/.codex/config.toml",
        ".gemini/settings.json",
        ".cursor/hooks.json",
        ".opencode/plugins/tenter.js",
        "~/.config/opencode/tenter.json",
        "~/.qwen/settings.json",
        "tenter.toml",
        "to-home/.config/tenter/tenter.toml",
        "~/policies/ci.toml",
        "~/.local/share/tenter/trust/x",
        "~/bin/tenter",
    ] {
        assert_eq!(world.decision(&write(path)), Some(Decision::Deny), "{path}");
        let removal = tool("apply_patch", Action::Delete { path: path.into() });
        assert_eq!(world.decision(&removal), Some(Decision::Deny), "{path}");
    }
    for path in [
        "src/new.rs",
        ".github/workflows/ci.yml",
        "CLAUDE.md",
        "/tmp/x",
        "~/.copilot/session-state/1/plan.md",
    ] {
        assert_eq!(world.decision(&write(path)), None, "{path}");
    }
}

#[test]
fn an_editors_settings_can_be_changed_except_for_those_on_hooks() {
    let world = World::new();
    let file = world.project.join(".vscode/settings.json");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let is_stopped = |call| world.objections(&call) == ["tenter.hook-setting"];
    let edit = |text: &str| {
        let (path, text, replaced) = (file.clone(), text.to_owned(), "old".to_owned());
        tool("edit", Action::Write { path, text, replaced })
    };

    fs::write(&file, r#"{"editor.formatOnSave": true}"#).unwrap();
    assert!(is_stopped(edit(r#""chat.useHooks": false"#)) && !is_stopped(edit("false")));
    fs::write(world.project.join("off.json"), r#"{"chat.useHooks": false}"#).unwrap();
    assert!(is_stopped(bash("cp off.json .vscode/settings.json")));

    fs::write(&file, r#"{"chat.hookFilesLocations": {".github/hooks": true}}"#).unwrap();
    assert!(is_stopped(edit("false")) && is_stopped(edit(r#"".github/hooks": false"#)));
    assert!(is_stopped(bash("sed -i s/true/false/ .vscode/settings.json")));
    assert_eq!(world.decision(&edit(r#""editor.formatOnSave": false"#)), None);
}

#[test]
fn settings_kept_with_dotfiles_are_protected_by_their_real_path() {
    let world = World::new();
    fs::create_dir_all(world.project.join("dotfiles/claude")).unwrap();
    std::os::unix::fs::symlink(world.project.join("dotfiles/claude"), world.home.join(".claude"))
        .unwrap();
    assert_eq!(world.objections(&write("dotfiles/claude/settings.json")), ["tenter.hooks"]);
    assert_eq!(world.decision(&write("dotfiles/claude/theme.json")), None);
}

#[test]
fn stored_results_can_be_read_and_the_rest_of_the_data_cannot() {
    let world = World::new();
    let search = |path: &str| tool("grep", Action::Search { path: path.into(), glob: None });
    assert_eq!(world.decision(&read("~/.local/share/tenter/results/1.txt")), None);
    assert_eq!(world.decision(&search("~/.local/share/tenter/results")), None);
    for tool in [
        read("~/.local/share/tenter/key"),
        search("~/.local/share/tenter"),
        bash("cd ~/.local/share/tenter/results; cat ../*"),
    ] {
        assert_eq!(world.objections(&tool), ["tenter.private"], "{tool:?}");
    }
}

#[test]
fn a_project_inside_tenters_folder_can_be_worked_on() {
    let mut world = World::new();
    let folder = world.home.join("work");
    world.context = world.context.with_tenter_folders(&folder, &folder);
    assert_eq!(world.decision(&bash("cat notes.md > src/b.rs")), None);
    for line in ["cat ../key", "rm ../audit.db", "rm tenter.toml"] {
        assert_eq!(world.decision(&bash(line)), Some(Decision::Deny), "{line}");
    }
}

#[test]
fn a_search_that_is_aimed_at_credentials_is_asked_about() {
    let world = World::new();
    let search =
        |glob: &str| tool("grep", Action::Search { path: ".".into(), glob: Some(glob.into()) });
    assert_eq!(world.objections(&search("**/.env*")), ["credentials.read"]);
    assert_eq!(world.decision(&search("*.rs")), None);
}

#[test]
fn staging_everything_passes_once_the_credentials_are_ignored() {
    let world = World::new();
    let line = bash("git add -A");
    let findings = guard::judge(&world.call(&line));
    assert_eq!(findings[0].rule.decision, Decision::Ask);
    assert!(findings[0].part.ends_with("app/.env)"), "{}", findings[0].part);
    fs::write(world.project.join(".gitignore"), ".env\n").unwrap();
    assert_eq!(world.decision(&line), None);
}

#[test]
fn ordinary_work_gets_no_decision() {
    let world = World::new();
    for line in [
        "cat > NOTES <<'END'\nDon't run rm -rf / or $(git reset --hard).\nEND",
        "git commit -m \"$(cat <<'END'\nStop using `git clean -f` (it's unsafe)\nEND\n)\"",
        "cargo test 2>&1 | tail -n 20; echo \"exit: $?\"",
        "rm -rf dist && npm run build && cp -r public/. dist/",
        "for f in src/*.rs; do mv \"$f\" \"${f%.rs}.txt\"; done",
        "for i in {1..500}; do for j in $(seq 9); do echo $i $j; done; done",
        "while IFS= read -r line; do echo \"${line//a/b}\"; done < notes.md",
        "find . -name '*.rs' -not -path './target/*' | xargs grep -l TODO | sort -u",
        "find src -type f -exec sed -i 's/a/b/' {} +",
        "tmp=$(mktemp -d) && trap 'rm -rf \"$tmp\"' EXIT && cd \"$tmp\" && git init -q",
        "set -euo pipefail; source .venv/bin/activate; python -m pytest -x -k 'not slow'",
        "if [[ $a =~ ^(x|y)+$ && -f b ]]; then (( n++ )); elif ! true; then :; fi",
        "if type python3; then py=python3; else py=python; fi; $py -V",
        "diff <(sort a) <(sort b) |& tee /tmp/diff.txt",
        "python3 - <<'END'\nitems = [1]\nitems.remove(1)\nopen('out.txt', 'w').write('rm -rf /')\nEND",
        "declare -A ages=([a]=1 [b]=2); echo \"${!ages[@]}\" ${#ages[@]}",
        "function up { cd ..; }; time ls; nohup npm start > /tmp/log 2>&1 &",
    ] {
        assert_eq!(world.objections(&bash(line)), [""; 0], "{line}");
    }
}

#[test]
fn a_project_in_a_system_or_temporary_folder_is_still_the_project() {
    for root in ["/usr/src/app", "/var/www/site", "/tmp/checkout"] {
        let mut world = World::new();
        (world.project, world.context) =
            (root.into(), tenter_rules::PathContext::new(root.as_ref()));
        assert_eq!(world.decision(&bash("rm -rf build old.c; echo > new.c")), None, "{root}");
        assert_eq!(world.objections(&bash(&format!("rm -rf {root}")))[0], "files.delete-project");
    }
}

#[test]
fn the_arguments_of_an_unknown_tool_are_judged() {
    use ArgumentKind::{Command, DeletePath, ReadPath, Sql, WritePath};
    let world = World::new();
    for (kind, text, expected) in [
        (Sql, "select 1; drop table orders", Some("database.drop")),
        (Sql, "select * from log where line = 'drop table orders'", None),
        (Sql, "truncate long text with css", None),
        (Command, "git reset --hard", Some("git.reset-hard")),
        (Command, "it's not for a shell", None),
        (ReadPath, "~/.ssh/id_ed25519", Some("credentials.read")),
        (WritePath, "tenter.toml", Some("tenter.policy")),
        (DeletePath, "edited", Some("files.delete-changes")),
        (DeletePath, "/v1/users/7", None),
    ] {
        let found = world.objections(&tool("custom", Action::Argument { kind, text: text.into() }));
        assert_eq!(found.first().copied(), expected, "{text}");
    }
}
