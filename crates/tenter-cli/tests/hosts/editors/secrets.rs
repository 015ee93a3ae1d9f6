//! An editor lets no hook replace a result, so a secret must not get into one.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;
use tenter_hooks::HookKind;

use super::stand_in::Editor;
use crate::rig::{TENTER, answer, secret, text};

fn with_config(editor: Editor) -> Editor {
    editor
        .rig
        .write("src/config.js", format!("const port = 80;\nconst hub = '{}';\n", secret("A")));
    editor.rig.write("src/main.js", "listen(port);\n");
    editor
}

#[test]
fn a_commands_output_is_masked_before_the_editor_reads_it() {
    for editor in Editor::every_set_up().map(with_config) {
        let (printed, status) = editor.run_command("sh", "cat src/config.js >&2; (exit 3)");
        assert!(printed.contains("port = 80") && printed.contains("MASKED_"), "{printed}");
        assert!(!printed.contains(&secret("A")) && status == Some(3));
        assert_eq!(editor.rig.records_of(HookKind::PostToolUse)[0].masked_secrets, 1);
    }
}

#[test]
fn a_wrapped_command_does_what_it_would_have_done() {
    let editor = with_config(Editor::set_up("vscode", &[]));
    for (command, printed, status) in [
        ("echo 'a  b' # a comment", "a  b\n", 0),
        ("cat <<'END'\n$a }\nEND", "$a }\n", 0),
        ("echo a \\", "a\n", 0),
        ("echo a;", "a\n", 0),
        ("echo a & wait", "a\n", 0),
        ("printf a; exit 4", "a", 4),
        ("cat src/config.js > copy; cmp copy src/config.js && echo same", "same\n", 0),
    ] {
        for shell in ["sh", "bash"] {
            assert_eq!(editor.run_command(shell, command), (printed.to_owned(), Some(status)));
        }
    }
    let commands = editor.rig.records_of(HookKind::PostToolUse);
    assert_eq!(commands[2].input["toolArgs"]["command"], "cat <<'END'\n$a }\nEND");
    assert_eq!(
        std::fs::read_dir(editor.rig.sandbox.home().with_file_name("tmp")).unwrap().count(),
        0
    );
}

#[test]
fn the_terminal_keeps_its_folder_and_variables_and_waits_for_no_background_job() {
    let editor = with_config(Editor::set_up("vscode", &[]));
    assert!(editor.rig.command("mkfifo").arg("go").status().unwrap().success());
    let line =
        |command| editor.before_command(command).args["command"].as_str().unwrap().to_owned();
    for shell in ["sh".into(), "bash".into(), crate::zsh::zsh()] {
        let first = line("cd src && export WHO=me && echo first");
        let job = line("(read -r word < ../go; cat config.js) &");
        let session = format!("{first}\n{job}\necho \"$WHO in ${{PWD##*/}}\"");
        let mut terminal = editor.rig.command(&shell);
        let mut terminal = terminal.args(["-c", &session]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(terminal.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!([lines.next().unwrap(), lines.next().unwrap()], ["first", "me in src"]);
        assert!(terminal.wait().unwrap().success());

        editor.rig.write("go", "now\n");
        let later: String = lines.collect();
        assert!(later.contains("MASKED_") && !later.contains(&secret("A")), "{later}");
    }
}

#[test]
fn a_command_does_not_run_if_its_output_cannot_be_masked() {
    let editor = Editor::set_up("vscode", &[]);
    let line = editor.before_command("echo a > made").args["command"].take();
    editor.rig.write("tenter.toml", "broken");
    editor.rig.write(editor.rig.sandbox.tenter_home().join("tenter.toml"), "broken");
    let output = editor.rig.command("sh").args(["-c", line.as_str().unwrap()]).output().unwrap();
    assert!(!output.status.success() && text(&output.stderr).contains("did not run"), "{output:?}");
    assert!(!editor.rig.has("made"));
}

#[test]
fn only_commands_that_can_print_content_are_wrapped_and_none_with_masking_off() {
    let editor = Editor::set_up("vscode", &[]);
    let is_wrapped = |command| editor.before_command(command).args["command"] != command;
    assert_eq!(["cd src && ls -la", "git status --short"].map(is_wrapped), [false; 2]);
    assert_eq!(["ls; cat a", "ls $(cat a)", "lsof", "git status -v"].map(is_wrapped), [true; 4]);
    editor.rig.policy("masking.enabled = false");
    assert!(!is_wrapped("cat a"));
}

#[test]
fn a_command_cannot_close_its_wrapper() {
    let editor = with_config(Editor::set_up("cursor", &["--host", "cursor"]));
    let verdict = editor.before_command("true; } ; cat src/config.js; { true");
    let line = verdict.args["command"].as_str().unwrap();
    let run = || text(&editor.rig.command("sh").args(["-c", line]).output().unwrap().stdout);
    assert!(verdict.is_denied() || !run().contains(&secret("A")), "{verdict:?}");
}

#[test]
fn a_read_that_would_show_a_secret_is_denied_and_names_a_masked_way() {
    for editor in Editor::every_set_up().map(with_config) {
        let verdict = editor.before_read("src/config.js");
        assert!(verdict.is_denied() && verdict.said.contains("line 2"), "{verdict:?}");
        assert!(
            verdict.said.contains(editor.shell_call("").0) && !verdict.said.contains(&secret("A"))
        );
        assert_eq!(editor.before_read("src/main.js").decision, None);
    }
    let editor = Editor::set_up("vscode", &[]);
    // An approval would let it through unmasked.
    editor.rig.write(".env", format!("HUB={}\n", secret("A")));
    let wide = format!("\u{feff}{}", secret("A"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    editor.rig.write("wide.txt", wide);
    assert!(editor.before_read(".env").is_denied() && editor.before_read("wide.txt").is_denied());
}

#[test]
fn a_command_that_cannot_be_wrapped_may_not_print_a_file_with_a_secret() {
    let editor = with_config(Editor::set_up("vscode", &[]));
    let typed =
        |command| editor.before("send_to_terminal", json!({"command": command})).is_denied();
    assert_eq!(
        ["ls; cat 'src/config.js'", "git add src/config.js", "cat src/main.js"].map(typed),
        [true, false, false]
    );

    let in_fish = |command| {
        let mut hook = editor.rig.command(TENTER);
        hook.args(["hook", "vscode", "PreToolUse"]).env("SHELL", "/usr/bin/fish");
        answer(&mut hook, editor.rig.adapter.shell_payload(command).unwrap().to_string())
    };
    assert!(editor.rig.adapter.is_denial(&in_fish("head src/config.js")));
    assert_eq!(in_fish("head src/main.js"), json!({}));
}

#[test]
fn a_search_is_denied_only_if_it_would_show_a_secret() {
    let [vscode, cursor] = Editor::both().map(with_config);
    vscode.rig.write(".gitignore", "build\n");
    vscode.rig.write("build/out.js", format!("const bundled = '{}';\n", secret("B")));
    for (args, is_denied) in [
        (json!({"query": "HUB", "isRegexp": false}), true),
        (json!({"query": "h.b|nothing", "isRegexp": true, "includePattern": "src/**"}), true),
        (json!({"query": "hub", "isRegexp": false, "includePattern": "*.{js,ts}"}), true),
        (json!({"query": "hub", "isRegexp": false, "includePattern": "config.js"}), true),
        (json!({"query": "hub(?= =)", "isRegexp": true}), true),
        (json!({"query": "bundled", "isRegexp": false, "includeIgnoredFiles": true}), true),
        (json!({"query": "bundled", "isRegexp": false, "includePattern": "**"}), false),
        (json!({"query": "hub", "isRegexp": false, "includePattern": "**/*.md"}), false),
        (json!({"query": "listen(", "isRegexp": false}), false),
        (json!({"query": "port", "isRegexp": false}), false),
    ] {
        assert_eq!(vscode.before("grep_search", args.clone()).is_denied(), is_denied, "{args}");
    }
    for (args, is_denied) in [
        (json!({"pattern": "hub", "file_path": cursor.path("src")}), true),
        (json!({"pattern": "port", "-A": 1}), true),
        (json!({"pattern": "hub", "output_mode": "files_with_matches"}), false),
    ] {
        assert_eq!(cursor.before("Grep", args.clone()).is_denied(), is_denied, "{args}");
    }
}

#[test]
fn no_reply_or_record_claims_a_masking_that_the_editor_ignores() {
    for editor in Editor::every_set_up() {
        let reply = editor.after("get_terminal_output", json!({}), &secret("A")).to_string();
        assert!(reply.contains("holds a secret") && !reply.contains(&secret("A")), "{reply}");
        assert!(!reply.contains("MASKED") && !reply.contains("updated"), "{reply}");
        let [record] = &editor.rig.records()[..] else { panic!("not one record") };
        assert!(record.masked_secrets == 0 && !record.changes.contains_key("modifiedResult"));
        assert_eq!(record.changes["unmaskedSecrets"], 1);
        assert!(!format!("{record:?}").contains(&secret("A")));
    }
}

#[test]
fn cursor_has_an_mcp_result_masked() {
    let editor = Editor::set_up("cursor", &["--host", "cursor"]);
    let result = json!({"content": [{"type": "text", "text": format!("key {}", secret("A"))}]});
    let reply = editor.after("MCP:get_item", json!({}), &result.to_string());
    let masked = reply["updated_mcp_tool_output"]["content"][0]["text"].as_str().unwrap();
    assert!(masked.starts_with("key ") && !reply.to_string().contains(&secret("A")), "{reply}");
    assert_eq!(editor.rig.records()[0].masked_secrets, 1);
}

#[test]
fn a_secret_is_kept_from_a_list_of_patterns_and_from_other_names_for_a_read() {
    let [vscode, cursor] = Editor::both();
    for editor in [&vscode, &cursor] {
        editor.rig.write("notes.txt", format!("token={}\n", secret("A")));
    }
    let search = |pattern| json!({"query": "token", "includePattern": pattern});
    for (editor, tool, args, is_denied) in [
        (&vscode, "grep_search", search("src/*.md,*.txt"), true),
        (&vscode, "grep_search", search("*.md, *.{js,ts}"), false),
        (&cursor, "Grep", json!({"pattern": "token", "glob": "*.md *.txt"}), true),
        (&vscode, "mcp_fs_get_file", json!({"path": "notes.txt"}), true),
        (&vscode, "send_to_terminal", json!({"command": "/bin/cat notes.txt"}), true),
    ] {
        let verdict = editor.before(tool, args);
        assert_eq!(verdict.said.contains("line 1 of"), is_denied, "{verdict:?}");
        assert_eq!(verdict.is_denied(), is_denied, "{verdict:?}");
    }
}

#[test]
fn a_command_that_is_only_a_comment_still_runs() {
    let editor = Editor::set_up("vscode", &[]);
    assert_eq!(editor.run_command("sh", " # nothing"), (String::new(), Some(0)));
}
