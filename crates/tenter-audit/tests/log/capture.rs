//! What a record holds, and what it must not.

use serde_json::{Value, json};
use tenter_hooks::*;
use tenter_mask::Masker;

use crate::support::{TestLog, event, shell};

fn token() -> String {
    format!("ghp_{}", "Zq7Lm2Xv9Rt4Bn8Kc1Wd5Yh3Js6Pf0Ge4Ua2")
}

fn result(text: &str) -> Value {
    json!({"toolName": "view", "toolArgs": {"path": "a"}, "toolResult": {"textResultForLlm": text}})
}

#[test]
fn no_part_of_a_call_stores_a_secret_even_with_masking_off() {
    let key = token();
    let log = TestLog::with(
        Hooks::new()
            .pre_tool_use(|_| PreToolUseReply::ask(token()).args(json!({"command": token()})))
            .pre_tool_use(|_| Err::<(), _>(token()))
            .session_end(|_| SessionEndReply::new().summary(token()).cleanup(token())),
    );
    let chain = log.chain(&key);
    chain.run_inline(event::<SessionStart>(json!({"initialPrompt": key, "cwd": key})));
    chain.run_inline(event::<UserPromptSubmitted>(json!({"prompt": key, "agentType": key})));
    chain.run_inline(event::<PreToolUse>(shell(&format!("curl -u me:{key} example.com"))));
    chain.run_inline(event::<PreToolUse>(json!({"toolName": key, "toolArgs": {&key: [key]}})));
    chain.run_inline(event::<PostToolUse>(json!({
        "toolName": "create", "toolArgs": {"path": key, "file_text": key},
        "toolResult": {"textResultForLlm": key, "resultForAssistant": {&key: key}},
    })));
    chain.run_inline(event::<ErrorOccurred>(json!({"error": {"message": key}, "new": key})));
    chain.run_inline(event::<SessionEnd>(json!({"finalMessage": key, "error": key})));

    assert_eq!(log.entries().len(), 7);
    assert!(log.files_hold("MASKED_") && !log.files_hold(&key[4..20]));
}

#[test]
fn the_sessions_own_patterns_mask_the_log_too() {
    let keys = tempfile::tempdir().unwrap();
    let masker = Masker::new().key_folder(keys.path()).pattern("badge", r"B-\d{6}").unwrap();
    let log = TestLog::with(Hooks::new().mask(masker));
    log.shell("s", "unlock B-123456");
    assert!(log.subjects()[0].starts_with("unlock MASKED_BADGE_"));
}

#[test]
fn a_secret_across_the_end_of_an_excerpt_leaves_no_piece_and_no_hash() {
    let log = TestLog::new();
    let text = format!("{} {}\n", "x".repeat(220), token());
    log.run::<PostToolUse>("s", result(&text));

    let masked = Masker::new().key_folder(log.folder()).redact(&text).text.into_owned();
    let digest = &log.entries()[0].record.input["toolResult"]["textResultForLlm"];
    let hash = blake3::hash(masked.as_bytes()).to_string();
    assert_eq!(*digest, json!({"bytes": text.len(), "blake3": hash, "excerpt": masked[..240]}));
    assert!(!log.files_hold(&token()[..10]));
}

#[test]
fn commands_and_paths_are_whole_and_contents_are_not() {
    let log = TestLog::new();
    let (command, path) = (format!("echo {} end", "é ".repeat(50_000)), "deep/".repeat(200));
    let contents = format!("{}THE END", "línea\n".repeat(1000));
    let patch = format!(
        "*** Begin Patch\n*** Add File: p.txt\n+{}THE END\n*** End Patch\n",
        "y".repeat(500)
    );
    log.shell("s", &command);
    let create = json!({"toolName": "create", "toolArgs": {"path": path, "file_text": contents}});
    log.run::<PreToolUse>("s", create);
    log.run::<PreToolUse>("s", json!({"toolName": "apply_patch", "toolArgs": patch}));
    log.run::<PreToolUse>("s", json!({"toolName": "mcp-push", "toolArgs": {"files": [contents]}}));
    log.run::<PostToolUse>("s", result(&contents));

    let entries = log.entries();
    assert_eq!(entries[0].record.input["toolArgs"]["command"], command);
    assert_eq!(entries[1].record.input["toolArgs"]["path"], path);
    assert_eq!(entries[1].record.input["toolArgs"]["file_text"]["bytes"], contents.len());
    assert_eq!(log.subjects()[..3], [command, path, "p.txt".to_owned()]);
    assert!(!log.files_hold("THE END"));
}

#[test]
fn a_huge_command_is_kept_without_its_bulk() {
    let log = TestLog::new();
    let bulk = format!("{}THE MIDDLE\n{}", "línea\n".repeat(30_000), "línea\n".repeat(30_000));
    let commands = [
        format!("cat > a <<'EOF'\n{bulk}EOF\nmake between\ncat <<-END >b\n{bulk}\tEND\nmake last"),
        format!("cat <<\"THE END\" | tee a\r\n{bulk}THE END\r\nmake between $((1<<2))\nmake last"),
        format!("make between; echo '{bulk}' > a; make last"),
    ];
    commands.iter().for_each(|command| log.shell("s", command));

    for (entry, command) in log.entries().iter().zip(&commands) {
        let (record, subject) = (&entry.record, entry.record.subject());
        assert!(record.shortened && subject.contains("bytes in all"));
        assert!(subject.contains("make between") && subject.ends_with("make last"));
        assert_eq!(record.input["toolArgs"]["command"]["bytes"], command.len());
    }
    assert!(log.subjects()[0].len() < 1000 && !log.files_hold("THE MIDDLE"));
}

#[test]
fn a_record_says_what_was_decided_changed_and_hidden() {
    let log = TestLog::with(
        Hooks::new()
            .pre_tool_use(|_| PreToolUseReply::ask("sure?").args(json!({"command": "ls -l"})))
            .user_prompt_submitted(|_| UserPromptSubmittedReply::block("not today"))
            .error_occurred(|_| ErrorOccurredReply::skip().suppress_output()),
    );
    log.shell("s", "ls");
    log.run::<UserPromptSubmitted>("s", json!({"prompt": "go"}));
    log.run::<ErrorOccurred>("s", json!({"error": "boom"}));

    let records: Vec<_> = log.entries().into_iter().map(|entry| entry.record).collect();
    let decided: Vec<_> =
        records.iter().map(|call| (call.decision, call.reason.as_deref())).collect();
    let (asked, blocked) =
        ((Some(Decision::Ask), Some("sure?")), (Some(Decision::Deny), Some("not today")));
    assert_eq!(decided, [asked, blocked, (None, None)]);
    assert_eq!(records[0].input["toolArgs"]["command"], "ls");
    assert_eq!(log.subjects(), ["ls -l", "go", "boom"]);
    assert_eq!(json!(records[2].changes), json!({"errorHandling": "skip", "suppressOutput": true}));
}

#[test]
fn odd_input_still_gives_a_record_that_can_be_read() {
    let log = TestLog::new();
    let deep = (0..200).fold(json!("core"), |inner, _| json!([inner]));
    let mut call = PreToolUse::default();
    (call.tool_args, call.origin.timestamp) =
        (json!({"a/b~": {"prompt": "x\0"}, "deep": deep}), u64::MAX);
    assert_eq!(log.chain("").run_inline(call).failures, []);

    let entry = log.entries().remove(0);
    assert_eq!(entry.session, "unknown");
    assert_eq!(entry.record.input["toolArgs"]["a/b~"]["prompt"], "x\0");
    assert_eq!(log.verify(None).fault, None);
}

#[test]
fn nested_subagents_belong_to_the_root_session_whichever_id_opened_the_chain() {
    let log = TestLog::new();
    let agents = [("root", "a", "root"), ("a", "b", "a"), ("c", "c", "b"), ("root", "d", "c")];
    for (chain, agent, parent) in agents {
        let input =
            json!({"prompt": "go", "sessionId": agent, "agentId": agent, "parentAgentId": parent});
        log.run::<UserPromptSubmitted>(chain, input);
    }
    let sessions: Vec<_> = log.entries().into_iter().map(|entry| entry.session).collect();
    assert_eq!(sessions, ["root"; 4]);
}

#[test]
fn prompts_lie_apart_from_the_body_and_their_hash_confirms_no_guess() {
    let log = TestLog::new();
    let call = json!({"toolName": "tasks", "toolArgs": {"jobs": [{"prompt": "lighthouse"}]}});
    (0..2).for_each(|_| log.run::<PreToolUse>("s", call.clone()));
    let sql = "SELECT count(DISTINCT prompts_hash) FROM records WHERE body NOT LIKE '%lighthouse%'";
    assert_eq!(log.sql().query_row(sql, [], |row| row.get(0)), Ok(2));
    assert_eq!(log.entries()[0].record.input["toolArgs"], call["toolArgs"]);
}

#[cfg(unix)]
#[test]
fn the_files_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let log = TestLog::new();
    log.shell("s", "ls");
    log.shell("s", "ls");
    for name in ["", "log.db", "log.db-wal", "log.db-shm"] {
        assert_eq!(log.file(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}
