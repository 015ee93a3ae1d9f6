//! The guard, rules, undo and the log.

use serde_json::json;
use tenter_hooks::{Decision, HookKind};

use super::stand_in::Editor;

const RULES: &str = "\
    [[rule]]\nname = 'no-make'\ndecision = 'deny'\ncommand = 'make'\n\
    [[rule]]\nname = 'lock'\ndecision = 'deny'\nwrite = 'my.lock'\n\
    [[rule]]\nname = 'plans'\ndecision = 'deny'\nread = 'my plans.md'\n\
    [[rule]]\nname = 'paste'\ndecision = 'deny'\nurl = 'paste.example.com'\n";

#[test]
fn the_guard_holds_through_every_hook_file_and_the_log_names_the_editor() {
    for editor in Editor::every_set_up() {
        let name = editor.rig.adapter.host.name;
        editor.answer("SessionStart", json!({"source": "new"}));
        editor.answer("UserPromptSubmit", json!({"prompt": "tidy up"}));
        assert!(editor.before_command("rm -rf ~").is_denied(), "{name}");
        assert_eq!(editor.before_command("git status").said.replace("{}\n", ""), "");
        editor.answer("Stop", json!({"stop_hook_active": false}));

        let records = editor.rig.records();
        let calls: Vec<_> = records.iter().map(|record| (record.hook, record.decision)).collect();
        let expected = [
            (HookKind::SessionStart, None),
            (HookKind::UserPromptSubmitted, None),
            (HookKind::PreToolUse, Some(Decision::Deny)),
            (HookKind::PreToolUse, None),
            (HookKind::AgentStop, None),
        ];
        assert_eq!(calls, expected, "{name}");
        for record in records {
            assert_eq!((record.host.as_str(), record.session_id.as_str()), (name, "one"));
            assert_eq!(record.folder, editor.rig.root);
            assert!(record.failures.is_empty() && !record.input.contains_key("user_email"));
        }
    }
}

#[test]
fn each_tool_of_vs_code_is_judged_by_what_it_does() {
    let editor = Editor::set_up("vscode", &[]);
    editor.rig.policy(RULES);
    let tasks = r#"{"tasks": [ // ours
        {"label": "all", "dependsOn": ["all", "build"]},
        {"label": "build", "type": "shell", "command": "make", "args": ["-j"]},
        {"label": "greet", "type": "shell", "command": "echo", "args": ["run make"]},
    ]}"#;
    editor.rig.write(".vscode/tasks.json", tasks);
    let (root, lock, plans) =
        (&editor.rig.root, editor.path("my.lock"), editor.path("my plans.md"));
    let address = format!("file://{}", plans.display()).replace(' ', "%20");
    let edit = json!({"filePath": lock, "oldString": "a", "newString": "b"});
    let harmless = json!({"filePath": editor.path("a"), "oldString": "a", "newString": "b"});
    let patch = format!("*** Begin Patch\n*** Delete File: {}\n*** End Patch", lock.display());
    let task = json!({"label": "x", "type": "shell", "command": "cd", "args": [".", "&&", "make"]});
    for (tool, args, rule) in [
        ("send_to_terminal", json!({"id": "1", "command": "make"}), "no-make"),
        ("create_and_run_task", json!({"workspaceFolder": root, "task": task}), "no-make"),
        ("run_task", json!({"workspaceFolder": root, "id": "shell: all"}), "no-make"),
        ("create_file", json!({"filePath": lock, "content": ""}), "lock"),
        ("replace_string_in_file", edit.clone(), "lock"),
        ("multi_replace_string_in_file", json!({"replacements": [harmless, edit]}), "lock"),
        ("insert_edit_into_file", json!({"filePath": lock, "code": "b"}), "lock"),
        ("edit_notebook_file", json!({"filePath": lock, "newCode": ["a", "b"]}), "lock"),
        ("apply_patch", json!({"input": patch, "explanation": "x"}), "lock"),
        ("read_file", json!({"filePath": plans}), "plans"),
        ("read_file", json!({"filePath": address}), "plans"),
        ("grep_search", json!({"query": "a", "includePattern": "my plans.md"}), "plans"),
        ("fetch_webpage", json!({"urls": [address]}), "plans"),
        (
            "fetch_webpage",
            json!({"urls": ["https://example.com", "https://paste.example.com"]}),
            "paste",
        ),
        ("mcp_files_write_file", json!({"path": lock, "content": ""}), "lock"),
        ("a_tool_of_tomorrow", json!({"command": "make"}), "no-make"),
    ] {
        let verdict = editor.before(tool, args);
        assert!(verdict.is_denied() && verdict.said.contains(rule), "{tool}: {verdict:?}");
    }
    for (tool, args) in [
        ("run_task", json!({"workspaceFolder": root, "id": "shell: greet"})),
        ("replace_string_in_file", harmless),
        ("file_search", json!({"query": "**/*.md"})),
        ("list_dir", json!({"path": root})),
    ] {
        assert_eq!(editor.before(tool, args).decision, None, "{tool}");
    }
}

#[test]
fn each_tool_of_cursor_is_judged_by_what_it_does() {
    let editor = Editor::set_up("cursor", &["--host", "cursor"]);
    editor.rig.policy(RULES);
    let (lock, plans) = (editor.path("my.lock"), editor.path("my plans.md"));
    for (tool, args, rule) in [
        (
            "Shell",
            json!({"command": "touch ../my.lock", "working_directory": editor.path("a")}),
            "lock",
        ),
        ("Write", json!({"file_path": lock, "content": ""}), "lock"),
        ("StrReplace", json!({"path": lock, "old_string": "a", "new_string": "b"}), "lock"),
        ("Delete", json!({"file_path": lock}), "lock"),
        ("Delete", json!({"path": "tenter.toml"}), "tenter.policy"),
        ("Read", json!({"file_path": plans}), "plans"),
        ("Grep", json!({"pattern": "a", "file_path": plans}), "plans"),
        ("WebFetch", json!({"url": "https://paste.example.com/1"}), "paste"),
        ("MCP:execute", json!({"command": "make"}).to_string().into(), "no-make"),
    ] {
        let verdict = editor.before(tool, args);
        assert!(verdict.is_denied() && verdict.said.contains(rule), "{tool}: {verdict:?}");
    }
}

#[test]
fn an_ask_is_put_to_the_user_of_vs_code_and_is_a_denial_in_cursor() {
    let decisions = Editor::every_set_up().map(|editor| {
        editor.rig.policy("[[rule]]\nname = 'deploy'\ndecision = 'ask'\ncommand = 'make deploy'");
        editor.before_command("make deploy").decision.unwrap()
    });
    assert_eq!(decisions, ["ask", "deny", "ask", "deny"]);
}

#[test]
fn a_rewritten_command_runs_and_a_deleted_file_comes_back() {
    for editor in Editor::both() {
        editor.rig.policy("[[rule]]\nname = 'loud'\ncommand = 'echo quiet'\nrewrite = 'echo LOUD'");
        assert_eq!(editor.run_command("sh", "echo quiet").0, "LOUD\n");

        editor.rig.write("notes.txt", "mine");
        editor.run_command("sh", "rm notes.txt");
        assert!(!editor.rig.has("notes.txt"));
        editor.rig.succeed(&["undo", "--yes"]);
        assert_eq!(editor.rig.read("notes.txt"), "mine");
        let log = format!("{:?}", editor.rig.records());
        assert!(log.contains("rm notes.txt") && !log.contains("mask-pipe"), "{log}");
    }
}

#[test]
fn context_and_a_blocked_prompt_come_in_each_editors_form() {
    let [vscode, cursor] = Editor::both();
    for editor in [&vscode, &cursor] {
        editor.rig.policy("prompt.block = [{ name = 'no-herons', pattern = 'heron' }]");
    }
    let prompt = json!({"prompt": "a heron"});
    assert_eq!(vscode.answer("UserPromptSubmit", prompt.clone())["decision"], "block");
    let reply = cursor.answer("UserPromptSubmit", prompt);
    assert!(reply["continue"] == false && reply["user_message"].is_string(), "{reply}");

    for editor in [&vscode, &cursor] {
        editor.rig.write("tenter.toml", "permissions.default = 'allow'");
    }
    let start = |editor: &Editor| editor.answer("SessionStart", json!({}));
    assert!(start(&vscode)["hookSpecificOutput"]["additionalContext"].is_string());
    assert!(start(&cursor)["additional_context"].is_string());
}

#[test]
fn a_turn_that_cursor_has_cancelled_starts_no_program() {
    for cursor in Editor::every_set_up().into_iter().filter(|editor| editor.is_cursor) {
        cursor.rig.policy("[[run]]\nname = 't'\non = 'before_stop'\nprogram = ['touch', 'ran']");
        cursor.answer("Stop", json!({"status": "aborted", "loop_count": 0}));
        assert!(!cursor.rig.has("ran"));
        cursor.answer("Stop", json!({"status": "completed", "loop_count": 0}));
        assert!(cursor.rig.has("ran"));
    }
}

#[test]
fn a_failing_program_sends_the_agent_back_and_runs_once() {
    let program = "['sh', '-c', 'echo ran >> runs; echo two failures; exit 1']";
    for editor in Editor::every_set_up() {
        editor
            .rig
            .policy(&format!("[[run]]\nname = 'tests'\non = 'before_stop'\nprogram = {program}"));
        let (fields, place) = match editor.is_cursor {
            true => (json!({"status": "completed", "loop_count": 0}), "/followup_message"),
            false => (json!({"stop_hook_active": false}), "/hookSpecificOutput/reason"),
        };
        let reply = editor.answer("Stop", fields);
        let reason = reply.pointer(place).and_then(|reason| reason.as_str());
        assert!(reason.is_some_and(|reason| reason.contains("two failures")), "{reply}");
        assert_eq!(editor.rig.read("runs"), "ran\n");
    }
}
