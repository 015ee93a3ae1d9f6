//! What `every_host` checks of the other hosts, on two that take seconds to start. So each session
//! here does many things.

use serde_json::{Value, json};
use tenter_hooks::{Decision, HookKind};
use tenter_hosts::{Capability, Scope};
use tenter_testkit::Step;

use crate::doctor::{doctor_in, with_status};
use crate::mcp::McpServer;
use crate::rig::{Rig, TENTER, secret};

const POLICY: &str = r#"
rule = [
  { name = "no-forbidden", decision = "deny", command = "touch forbidden" },
  { name = "check-first", decision = "ask", command = "touch doubtful" },
  { name = "locked", decision = "deny", write = "db/**" },
  { name = "keep-items", decision = "deny", tool = "my-shop-drop_item" },
  { name = "only-look", decision = "deny", agent = "general*", write = "child" },
  { name = "renamed", command = "touch old", rewrite = "touch new" },
  { name = "hint", write = "notes", context = "Notes are kept short." },
  { name = "tidy", decision = "allow", command = "sh tidy.sh" },
]
prompt.context = "The mascot is a heron."
results.max_bytes = 4000
"#;

macro_rules! on_both_hosts {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test] fn opencode() { super::$test("opencode") }
            #[test] fn qwen() { super::$test("qwen") }
        }
    )*};
}

on_both_hosts!(
    a_session_is_judged_masked_recorded_and_undone,
    nothing_passes_when_tenter_crashes_hangs_or_is_gone,
    doctor_proves_a_denial_from_a_subfolder,
);

/// The call of a tool that the two hosts name differently.
fn call(rig: &Rig, opencode: (&str, Value), qwen: (&str, Value)) -> Step {
    let (tool, args) = if rig.adapter.host.name == "opencode" { opencode } else { qwen };
    Step::tool(tool, args)
}

fn read_file(rig: &Rig, name: &str) -> Step {
    let path = rig.root.join(name);
    call(rig, ("read", json!({"filePath": path})), ("read_file", json!({"file_path": path})))
}

fn write_file(rig: &Rig, name: &str) -> Step {
    let path = rig.root.join(name);
    let args = |key: &str| json!({key: path, "content": "x"});
    call(rig, ("write", args("filePath")), ("write_file", args("file_path")))
}

/// Qwen Code reaches an MCP tool through another tool.
fn mcp_tool(rig: &Rig, name: &str) -> Step {
    let wrapped = json!({"name": format!("mcp__my-shop__{name}"), "arguments": {}});
    call(rig, (&format!("my-shop_{name}"), json!({})), ("tool_call", wrapped))
}

fn subagent(rig: &Rig) -> Step {
    let task = |kind| json!({"description": "work", "prompt": "work", "subagent_type": kind});
    let mut in_foreground = task("general-purpose");
    in_foreground["run_in_background"] = false.into();
    call(rig, ("task", task("general")), ("agent", in_foreground))
}

fn connect(rig: &Rig, server: &McpServer) {
    if rig.adapter.host.name == "opencode" {
        let config = json!({"mcp": {"my-shop": {"type": "remote", "url": server.url}}});
        return rig.write(rig.site().user_folder().join("opencode.json"), config.to_string());
    }
    let file = rig.site().file(Scope::User);
    let mut settings: Value = rig.read(&file).parse().unwrap();
    settings["mcpServers"] = json!({"my-shop": {"httpUrl": server.url}});
    rig.write(file, settings.to_string());
}

fn a_session_is_judged_masked_recorded_and_undone(host: &str) {
    let (rig, server) = (Rig::installed(host), McpServer::start());
    connect(&rig, &server);
    rig.policy(POLICY);
    rig.write("work.txt", "committed");
    rig.git(&["add", "work.txt"]);
    rig.git(&["commit", "-qm", "Start"]);
    rig.write("work.txt", "uncommitted");
    rig.write("scans/1.pdf", "page");
    rig.write("tidy.sh", "rm -r scans");
    for name in ["printed", "read", "failed", "delegated"] {
        rig.write(format!("{name}.txt"), format!("{name}-line {}\n", secret(name)));
    }
    // On a busy machine Qwen Code loses what a command prints just before it exits.
    let commands = [
        "touch harmless",
        "git reset --hard",
        "true && touch forbidden",
        "touch doubtful",
        "cat printed.txt; sleep 1",
        "cat failed.txt; sleep 1; false",
        "seq -f 'row-%g' 1 1500; sleep 1",
        "touch old",
    ];
    let mut steps = Vec::from(commands.map(|command| rig.shell(command)));
    steps.extend(["db/a.sql", "notes"].map(|name| write_file(&rig, name)));
    steps.extend([rig.shell("sh tidy.sh"), read_file(&rig, "read.txt")]);
    steps.extend(["get_item", "drop_item", "fail"].map(|name| mcp_tool(&rig, name)));
    steps.extend([
        subagent(&rig),
        rig.shell("touch child"),
        rig.shell("cat delegated.txt; sleep 1; false"),
    ]);
    steps.extend([Step::text("helped"), Step::http_error(400)]);
    let model = rig.run("go", steps);

    assert!(rig.has("harmless") && rig.has("notes"));
    assert!(
        ["forbidden", "doubtful", "db/a.sql", "child", "old"].iter().all(|name| !rig.has(name))
    );
    assert_eq!(rig.read("work.txt"), "uncommitted");
    for text in ["no-forbidden", "locked", "keep-items", "only-look", "heron", "row-1500"] {
        assert!(model.saw(text), "{text}");
    }
    assert!(model.saw("Notes are kept short."));
    assert!(if rig.adapter.lacks(Capability::Rewrite) {
        model.saw("touch new")
    } else {
        rig.has("new")
    });
    assert!(!model.saw("item-dropped") && !model.saw("row-750"));

    let log = serde_json::to_string(&rig.records()).unwrap();
    let from_files =
        ["printed", "read", "failed", "delegated"].map(|it| (format!("{it}-line"), it));
    let from_server = [("item-found".to_owned(), "A"), ("item-failed".to_owned(), "B")];
    for (lead, seed) in from_files.into_iter().chain(from_server) {
        assert!(!model.saw(&secret(seed)) && !log.contains(&secret(seed)), "{lead}");
        assert!(model.saw(&format!("{lead} MASKED_")), "{lead}");
    }

    let calls = rig.records_of(HookKind::PreToolUse);
    let decisions: Vec<_> = calls.iter().map(|call| call.decision).collect();
    let deny = Some(Decision::Deny);
    let ask = if rig.adapter.lacks(Capability::Ask) { deny } else { Some(Decision::Ask) };
    assert_eq!((&decisions[..4], calls.len()), (&[None, deny, deny, ask][..], 18));
    let records = rig.records();
    assert!(records.iter().all(|it| it.host == host && it.failures.is_empty()));
    assert!(records.iter().all(|it| it.folder == rig.root));
    assert_eq!(rig.records_of(HookKind::SessionStart).len(), 1);
    // Qwen Code has no hook for a subagent's prompt, and with `-p` none for the end or a model error.
    let counts = [HookKind::UserPromptSubmitted, HookKind::SessionEnd];
    let expected = if host == "opencode" { [2, 1] } else { [1, 0] };
    assert_eq!(counts.map(|hook| rig.records_of(hook).len()), expected);
    let errors = rig.records_of(HookKind::ErrorOccurred);
    let has_error = |context| errors.iter().any(|error| error.input["errorContext"] == context);
    assert!(has_error("tool_execution"));
    assert_eq!(has_error("model_call"), host == "opencode");

    assert!(!rig.has("scans"));
    let timeline = rig.succeed(&["log", "--session", "last"]);
    for text in ["touch harmless", "scans/1.pdf (deleted)", "touch child"] {
        assert!(timeline.contains(text), "{timeline}");
    }
    rig.succeed(&["undo", "--yes"]);
    assert_eq!(rig.read("scans/1.pdf"), "page");
}

/// Stands in for tenter, and fails as the call's command says.
const FAULTY: &str = r#"#!/bin/sh
payload=$(cat)
case $3:$payload in
PreToolUse:*'touch crashed'* | tool.execute.before:*'touch crashed'*) kill -9 $$ ;;
PreToolUse:*'touch hung'* | tool.execute.before:*'touch hung'*) exec sleep 12 ;;
PostToolUse:*'cat result.txt'* | tool.execute.after:*'cat result.txt'*) exit 1 ;;
esac
printf %s "$payload" | 'TENTER' "$@"
"#;

fn nothing_passes_when_tenter_crashes_hangs_or_is_gone(host: &str) {
    let rig = Rig::new(host);
    rig.succeed(&["init", "--host", host, "--user"]);
    let faulty = rig.sandbox.project().join("tenter-faulty");
    rig.write("../faulty.sh", FAULTY.replace("TENTER", TENTER));
    // A file that this process wrote cannot be run while another test's fork still holds it open.
    assert!(rig.command("install").arg("../faulty.sh").arg(&faulty).status().unwrap().success());
    let (file, installed) = (rig.site().file(Scope::User), rig.site().installed(Scope::User));
    let settings = rig.read(&file);
    let settings =
        settings.replace(&installed.unwrap().unwrap().programs[0], faulty.to_str().unwrap());
    let shorter = if host == "qwen" { ("-t 27", "-t 8") } else { (": 30", ": 8") };
    rig.write(file, settings.replace(shorter.0, shorter.1));
    rig.write("result.txt", "unjudged-result");

    let commands = ["touch harmless", "touch crashed", "touch hung", "cat result.txt"];
    let last = rig.shell("touch gone");
    let remove = Step::from_request(move |_| {
        std::fs::remove_file(&faulty).unwrap();
        last.clone()
    });
    let model = rig.run("go", commands.map(|it| rig.shell(it)).into_iter().chain([remove]));

    assert!(rig.has("harmless") && model.saw("tenter did not run"));
    assert!(["crashed", "hung", "gone"].iter().all(|name| !rig.has(name)));
    assert!(!model.saw("unjudged-result"));
    assert_eq!(model.requests().len(), 5);
}

fn doctor_proves_a_denial_from_a_subfolder(host: &str) {
    let rig = Rig::installed(host);
    rig.write("apps/api/keep", "");
    let report = doctor_in(&rig, &rig.root.join("apps/api"), &[]);
    assert_eq!(with_status(&report, "problem"), "");
    assert!(with_status(&report, "ok").contains("the probe was denied"), "{report}");
}
