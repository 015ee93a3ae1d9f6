//! Which calls get a checkpoint, which become an `ask`, and what the log says.

use serde_json::json;

use crate::rig::Rig;

const SMALL_FILES_ONLY: &str = "undo.max_file_bytes = 100";

#[test]
fn calls_that_only_read_or_are_denied_leave_the_store_alone() {
    let rig = Rig::new("echo a > a");
    rig.call("cat a | grep -c a; git status");
    rig.use_tool("view", &json!({"path": "a"}), "true");
    rig.use_tool("update_todo", &json!({"todos": "x"}), "true");
    assert!(rig.judge("rm -rf .git").unwrap().starts_with("deny"));
    assert!(!rig.has_store());
}

#[test]
fn an_unknown_tool_is_covered_and_so_are_the_files_that_it_names_outside() {
    let rig = Rig::new("echo a > a; echo b > ../b; echo c > ../c");
    let outside = rig.0.project().with_file_name("b");
    rig.use_tool("files-clean", &json!({"also": [outside]}), "rm a ../b");
    rig.use_tool("bash", &json!({"command": "./convert ../c"}), "echo x > ../c");
    rig.succeed("undo --session s1 --yes");
    assert_eq!(["a", "../b", "../c"].map(|file| rig.read(file).unwrap()), ["a", "b", "c"]);
}

#[test]
fn the_log_names_changed_files_and_what_was_not_covered_and_still_verifies() {
    let rig = Rig::new("seq 100 > large; echo CONTENT > a").with_policy(SMALL_FILES_ONLY);
    rig.call("mv a b");
    let records = rig.json_lines("log --session last --json");
    let [before, after] = [0, 1].map(|place| &records[place]["checkpoint"]);
    assert_eq!(before["not_kept"]["paths"][0]["path"], "large");
    assert_eq!((&after["id"], &after["changed"]["count"]), (&before["id"], &json!(2)));
    let log = rig.succeed("log --session last");
    assert!(log.contains("a (deleted)") && log.contains("no copy kept of large"), "{log}");
    assert!(!json!(records).to_string().contains("CONTENT"));
    rig.succeed("verify");
}

#[test]
fn destroying_what_cannot_be_kept_asks() {
    let setup =
        "mkdir data node_modules; seq 100 | tee data/large node_modules/large > $TMPDIR/large";
    let rig = Rig::new(&format!("{setup}; touch data/small")).with_policy(SMALL_FILES_ONLY);
    for command in [
        "rm data/large",
        "rm -r data",
        "cd data && rm l*",
        "echo > data/large",
        "cp data/small data/large",
        "mv data/small data/large",
        "find data -name 'l*' -delete",
    ] {
        let decision = rig.judge(command).unwrap_or_default();
        assert!(
            decision.starts_with("ask") && decision.contains("`data/large` (larger"),
            "{command}"
        );
    }
    assert!(!rig.judge("find data -name 's*' -delete").unwrap_or_default().contains("no copy"));
    let create = rig.before("create", &json!({"path": "data/large", "file_text": ""}));
    assert_eq!(create["permissionDecision"], "ask");
    for command in [
        "rm data/small",
        "echo >> data/large",
        "mv data/large data/renamed",
        "cp -r node_modules data",
        "./script data/large",
        "rm -r node_modules",
        "rm node_modules/large",
        "rm $TMPDIR/large",
    ] {
        assert_eq!(rig.judge(command), None, "{command}");
    }
}

#[test]
fn that_ask_is_a_denial_where_nobody_can_be_asked_and_no_objection_with_the_guard_off() {
    let with =
        |more| Rig::new("seq 100 > large").with_policy(&format!("{SMALL_FILES_ONLY}\n{more}"));
    assert!(with("permissions.unattended = true").judge("rm large").unwrap().starts_with("deny"));
    assert_eq!(with("guard.mode = 'observe'").judge("rm large"), None);
    assert_eq!(with("undo.exclude = 'large'").judge("rm large"), None);
    let payload =
        json!({"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "rm large"}});
    let reply = with("").hook("codex", "PreToolUse", &payload);
    assert_eq!(reply["decision"], "block");
}

#[test]
fn with_no_usable_store_only_visible_destruction_asks() {
    let rig = Rig::new("echo a > a; mkdir node_modules $TENTER_HOME; touch $TENTER_HOME/undo");
    assert!(rig.judge("rm a").unwrap().starts_with("ask"));
    assert_eq!(
        ["make", "echo > new", "rm -r node_modules"].map(|it| rig.judge(it)),
        [None, None, None]
    );
}

#[test]
fn the_agent_may_list_and_may_not_restore_read_or_prune() {
    let rig = Rig::new("");
    assert_eq!(rig.judge("tenter undo --list"), None);
    assert!(rig.judge("tenter undo --yes").unwrap().starts_with("ask"));
    for command in [
        "cat $TENTER_HOME/undo/v1/*/*/objects/*",
        "grep -r KEY $TENTER_HOME/undo",
        "rm -r $TENTER_HOME/undo",
        "tenter prune --checkpoints --before 0s",
    ] {
        assert!(rig.judge(command).unwrap().starts_with("deny"), "{command}");
    }
}

#[test]
fn only_a_trusted_layer_with_none_insisting_above_it_switches_checkpoints_off() {
    let off = "echo 'undo.enabled = false' > tenter.toml";
    let trusted = format!("{off}; \"$0\" trust");
    for (setup, users, has_store) in
        [(off, "", true), (&trusted, "", false), (&trusted, "undo.enabled = true", true)]
    {
        let rig = Rig::new(setup).with_policy(users);
        rig.call("touch a");
        assert_eq!(rig.has_store(), has_store, "{setup} {users}");
    }
}

const COMMIT: &str = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x";

#[test]
fn a_call_that_works_in_another_worktree_or_removes_it_is_covered() {
    let setup = format!("echo .env > .gitignore; git add .; {COMMIT}; git worktree add -q ../wt");
    let rig = Rig::new(&format!("{setup}; echo A=1 > ../wt/.env"));
    rig.call("touch earlier");
    rig.use_tool("bash", &json!({"command": "cd ../wt && ./tidy"}), "rm ../wt/.env");
    assert!(rig.succeed("log --session last").contains("wt/.env (deleted)"));
    rig.succeed("undo --yes");
    assert_eq!(rig.read("../wt/.env").unwrap(), "A=1");
    rig.call("git worktree remove ../wt");
    rig.succeed("undo --yes");
    assert_eq!(["../wt/.env", "earlier"].map(|file| rig.read(file).unwrap()), ["A=1", ""]);
}

#[test]
fn deleting_a_nested_repository_asks_only_if_it_has_unpushed_commits() {
    let pushed = format!("git init -q a; cd a; {COMMIT}; cd ..; git clone -q a pushed");
    let rig =
        Rig::new(&format!("{pushed}; git clone -q a ahead; git init -q empty; cd ahead; {COMMIT}"));
    let objects =
        |name| rig.judge(&format!("rm -rf {name}")).is_some_and(|it| it.contains("no copy"));
    assert_eq!(["ahead", "pushed", "empty"].map(objects), [true, false, false]);
}

#[test]
fn a_call_that_was_asked_about_and_never_ran_claims_no_work_of_a_person() {
    let rig =
        Rig::new("").with_policy("[[rule]]\nname = 'x'\ndecision = 'ask'\ncommand = 'deploy'");
    rig.call("touch agent");
    assert!(rig.judge("deploy").unwrap().starts_with("ask"));
    rig.sh("echo mine > mine");
    rig.succeed("undo --yes");
    assert_eq!([rig.read("agent"), rig.read("mine")], [None, Some("mine".into())]);
}
