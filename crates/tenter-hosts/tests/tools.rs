//! Each host's tool calls, in terms that hold on every host.

use serde_json::{Value, json};
use tenter_hooks::{Action, Host, Shell};
use tenter_hosts::{CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, QWEN};

fn actions(host: Host, tool: &str, args: Value) -> Vec<Action> {
    (host.describe)(tool, &args).actions
}

fn answers_to(host: Host, tool: &str, args: Value, name: &str) -> bool {
    let names = (host.describe)(tool, &args).names;
    assert_eq!(names[0], tool);
    names.iter().any(|known| known == name)
}

fn write(path: &str, text: &str) -> Action {
    Action::Write { path: path.into(), text: text.to_owned(), replaced: String::new() }
}

fn search(path: &str, glob: Option<&str>) -> Action {
    Action::Search { path: path.into(), glob: glob.map(Into::into) }
}

#[test]
fn a_write_is_the_same_on_every_host() {
    let patch = "*** Begin Patch\n*** Add File: a\n+hi\n*** End Patch\n";
    let calls = [
        (COPILOT, "create", json!({"path": "a", "file_text": "hi\n"})),
        (COPILOT, "apply_patch", json!(patch)),
        (COPILOT, "apply_patch", json!({"input": patch})),
        (CLAUDE, "Write", json!({"file_path": "a", "content": "hi\n"})),
        (CODEX, "apply_patch", json!({"command": patch})),
        (GEMINI, "write_file", json!({"file_path": "a", "content": "hi\n"})),
        (OPENCODE, "write", json!({"filePath": "a", "content": "hi\n"})),
        (OPENCODE, "apply_patch", json!({"patchText": patch})),
        (QWEN, "write_file", json!({"file_path": "a", "content": "hi\n"})),
    ];
    for (host, tool, args) in &calls {
        assert_eq!(actions(*host, tool, args.clone()), [write("a", "hi\n")], "{tool}");
        let encoded = Value::from(args.to_string());
        assert_eq!(actions(*host, tool, encoded), [write("a", "hi\n")], "{tool}");
        assert!(calls.iter().all(|(_, name, _)| answers_to(*host, tool, args.clone(), name)));
        assert!(!answers_to(*host, tool, args.clone(), "edit"), "{tool}");
    }
}

#[test]
fn a_patch_names_every_file_that_it_touches() {
    let patch = "*** Begin Patch\n*** Update File: old name\n*** Move to: db/new\n@@\n-a\n+b\n c\n\
                 \t*** Delete File: gone \n*** Add File: doc\n+*** Delete File: quoted\n*** End Patch";
    let expected = [
        Action::Read { path: "old name".into() },
        Action::Delete { path: "old name".into() },
        write("db/new", "b\n"),
        Action::Delete { path: "gone".into() },
        write("doc", "*** Delete File: quoted\n"),
    ];
    for patch in [patch.to_owned(), patch.replace('\n', "\r\n")] {
        assert_eq!(actions(COPILOT, "apply_patch", patch.into()), expected);
    }
}

#[test]
fn a_command_keeps_its_language_and_folder() {
    let run = |shell, cwd: Option<&str>| {
        [Action::Run { command: "ls".to_owned(), shell, cwd: cwd.map(Into::into) }]
    };
    let args = json!({"command": "ls", "dir_path": "sub"});
    assert_eq!(actions(COPILOT, "bash", args.clone()), run(Shell::Bash, None));
    assert_eq!(actions(COPILOT, "powershell", args.clone()), run(Shell::PowerShell, None));
    #[cfg(unix)]
    assert_eq!(actions(GEMINI, "run_shell_command", args), run(Shell::Bash, Some("sub")));
}

#[test]
fn a_search_covers_every_path_that_the_host_honours() {
    let args = json!({"pattern": "x", "paths": ["a", "b"], "path": "c", "glob": "*.rs"});
    assert_eq!(actions(COPILOT, "rg", args), ["a", "b", "c"].map(|at| search(at, Some("*.rs"))));
    assert_eq!(actions(COPILOT, "grep", json!({"pattern": "x"})), [search(".", None)]);
    assert_eq!(
        actions(GEMINI, "read_many_files", json!({"include": [".env", "../keys/*.pem"]})),
        [search(".env", None), search("../keys", Some("*.pem"))]
    );
    let listed = actions(CLAUDE, "Glob", json!({"pattern": "/etc/**/*.conf", "path": "src"}));
    assert_eq!(listed, [Action::List { path: "/etc".into() }]);
}

#[test]
fn arguments_that_cannot_be_understood_are_not_taken_for_harmless() {
    for (tool, args) in [
        ("bash", json!({"command": ["rm", "x"]})),
        ("bash", json!("{\"command\": \"rm")),
        ("bash", json!(null)),
        ("grep", json!({"paths": [["a"]]})),
        ("grep", json!([1])),
        ("apply_patch", json!("--- a\n+++ b\n")),
    ] {
        let found = actions(COPILOT, tool, args);
        assert!(matches!(found[..], [Action::Unreadable { .. }]), "{tool}: {found:?}");
    }
}

#[test]
fn an_mcp_tool_answers_to_its_name_on_every_host() {
    let names = [
        (COPILOT, "my-srv-get_item"),
        (CLAUDE, "mcp__my-srv__get_item"),
        (CODEX, "mcp__my_srv__get_item"),
        (GEMINI, "mcp_my-srv_get_item"),
    ];
    for (host, tool) in names {
        for (_, name) in names {
            assert!(answers_to(host, tool, json!({}), name), "{tool} as {name}");
        }
        assert!(!answers_to(host, tool, json!({}), "my-srv-get_items"));
        assert!(!answers_to(host, tool, json!({}), "my_srv_get_item"));
    }
    assert_eq!((COPILOT.describe)("sql", &json!({})).names, ["sql"]);
}

#[test]
fn sql_commands_and_paths_are_found_in_an_unknown_tools_arguments() {
    use tenter_hooks::ArgumentKind::{Command, DeletePath, ReadPath, Sql, WritePath};
    for (tool, args, expected) in [
        ("db-execute", json!({"batch": [{"SQL": "a"}], "limit": 1}), vec![(Sql, "a")]),
        ("sh", json!({"command": "ls", "cwd": "a"}), vec![(Command, "cd -- 'a' || exit\nls")]),
        ("redis-run", json!({"command": "FLUSHALL"}), vec![(Command, "redis-cli FLUSHALL")]),
        ("boost-tinker", json!({"code": "a"}), vec![(Command, "artisan tinker --execute 'a'")]),
        ("git_reset", json!({"mode": "hard"}), vec![(Command, "git -C '.' reset --hard 'HEAD'")]),
        ("docs-search", json!({"query": "drop table"}), vec![]),
        (
            "runCommand",
            json!({"command": "git", "args": ["it's"]}),
            vec![(Command, r"git 'it'\''s'")],
        ),
        ("run", json!({"cmd": ["rm", "a b"]}), vec![(Command, "'rm' 'a b'")]),
        ("fs-read_files", json!({"paths": ["a", "b"]}), vec![(ReadPath, "a"), (ReadPath, "b")]),
        (
            "fs-moveFile",
            json!({"source": "a", "destination": "b"}),
            vec![(DeletePath, "a"), (WritePath, "b")],
        ),
        ("delete_file", json!({"target_file": "a"}), vec![(DeletePath, "a")]),
        ("emit", json!({"filePath": "a", "content": "b"}), vec![(WritePath, "a")]),
        (
            "change",
            json!({"diff": "*** Begin Patch\n*** Delete File: a\n"}),
            vec![(DeletePath, "a")],
        ),
        ("job", json!({"script": "a"}), vec![(Command, "a")]),
        ("browser_evaluate", json!({"script": "a > b"}), vec![]),
        ("job", json!({"argv": ["a", "b"]}), vec![(Command, "'a' 'b'")]),
        ("job", json!({"startCommand": "a"}), vec![(Command, "a")]),
        ("job", json!({"cmds": [["a", "b"], "c"]}), vec![(Command, "'a' 'b'"), (Command, "c")]),
        ("exec", json!({"program": "a", "arguments": ["b"]}), vec![(Command, "a 'b'")]),
        ("exec", json!({"command": "a", "args": "-b c"}), vec![(Command, "a -b c")]),
        ("exec", json!({"args": ["a", "b"]}), vec![(Command, "'a' 'b'")]),
        ("run_command", json!({"input": "a"}), vec![(Command, "a")]),
        ("run_prompt", json!({"input": "shutdown politely"}), vec![]),
        ("execute_sql", json!({"input": "a > b"}), vec![]),
        ("terminal", json!("a"), vec![(Command, "a")]),
        ("terminal_send", json!({"text": "a"}), vec![(Command, "a")]),
        ("chat_send", json!({"text": "a"}), vec![]),
        ("proxy", json!({"arguments": r#"{"command": "a"}"#}), vec![(Command, "a")]),
        ("proxy", json!({"tool": "rm", "params": {"path": "a"}}), vec![(DeletePath, "a")]),
        ("fs", json!({"action": "delete", "path": "a"}), vec![(DeletePath, "a")]),
        ("read", json!({"action": "list", "path": "a"}), vec![(ReadPath, "a")]),
        ("deletefile", json!({"target": "a"}), vec![(DeletePath, "a")]),
        ("delete", json!({"uri": "file:///a%20b"}), vec![(DeletePath, "/a b")]),
        ("create_tab", json!({"url": "file:///a"}), vec![(ReadPath, "/a")]),
        ("convert", json!({"inputPath": "a"}), vec![(ReadPath, "a")]),
        ("convert", json!({"output_file": "a"}), vec![(WritePath, "a")]),
        ("delete_branch", json!({"repo_path": "."}), vec![(ReadPath, ".")]),
        ("pack", json!({"exclude_files": ["a"]}), vec![]),
        ("download", json!({"url": "/b", "path": "a"}), vec![(WritePath, "a")]),
        ("download", json!({"repo": "shop", "path": "a"}), vec![]),
        ("upload", json!({"bucket": "b", "file": "a"}), vec![(ReadPath, "a")]),
        ("github-delete_file", json!({"repo": "shop", "path": "a"}), vec![]),
        ("sql", json!({"query": "DELETE FROM todos"}), vec![]),
    ] {
        let described = (COPILOT.describe)(tool, &args);
        let expected: Vec<_> = expected
            .into_iter()
            .map(|(kind, text)| Action::Argument { kind, text: text.into() })
            .collect();
        assert_eq!(described.actions, expected, "{tool}");
        assert!(!described.has_known_effects(), "{tool}");
    }
}

#[test]
fn leaving_a_worktree_has_an_effect_only_if_it_discards_changes() {
    let actions = |args| (CLAUDE.describe)("ExitWorktree", &args).actions;
    assert_eq!(actions(json!({"action": "remove"})), []);
    assert_eq!(actions(json!({"action": "keep", "discard_changes": true})), []);
    let discarding = actions(json!({"action": "remove", "discard_changes": true}));
    assert!(
        matches!(&discarding[..], [Action::Argument { text, .. }] if text.starts_with("git worktree remove --force"))
    );
}
