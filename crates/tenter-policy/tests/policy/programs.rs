//! `[[run]]`, with real programs and real changes to files.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tenter_hooks::{AgentStop, Chain, Decision, ErrorOccurred, Hooks, PreToolUse, PreToolUseReply};
use tenter_policy::{PROBE_RULE, Policy, ProblemKind};

use crate::world::{Session, World, assert_holds, fake_token};

/// A `[[run]]` whose program is this shell script, with `more` keys.
fn run(on: &str, script: &str, more: &str) -> String {
    let files = if on == "after_write" { ", '{files}'" } else { "" };
    format!(
        "[[run]]\nname = 'mine'\non = '{on}'\nprogram = ['sh', '-c', {script:?}, 'sh'{files}]\n{more}\n"
    )
}

/// Marks each file, and lists its arguments beside the project.
fn formatter(more: &str) -> String {
    let script = r#"for file; do echo formatted >> "$file"; echo "$file" >> ../given; done"#;
    run("after_write", script, more)
}

impl World {
    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.project().join(name)).unwrap_or_default()
    }

    /// Has a command judged, runs it, and returns what the model is told beside its result.
    fn act(&self, command: &str) -> String {
        self.start(command);
        let reply = self.file_hook().result("bash", json!({"command": command}), "");
        reply.additional_context.unwrap_or_default()
    }

    fn start(&self, command: &str) {
        assert_eq!(self.file_hook().bash(command).permission_decision, None, "{command}");
        Command::new("sh").args(["-c", command]).current_dir(self.project()).output().unwrap();
    }

    fn problems(&self) -> Vec<(ProblemKind, String)> {
        let review = self.policy().load(&self.project()).unwrap().check(tenter_hosts::COPILOT);
        review.problems.into_iter().map(|it| (it.kind, it.note.to_string())).collect()
    }
}

impl Session {
    /// The reason with which the agent is sent back.
    fn stop(&self) -> Option<String> {
        self.raise::<AgentStop>(json!({})).reply.reason
    }
}

#[test]
fn a_files_name_stays_a_name() {
    let world = World::with(&formatter("write = '**/*.rs'"));
    let names = ["$(touch x).rs", "-rf.rs", "@list.rs", "[id] *.rs", "a;b\"'.rs", "two\nlines.rs"];
    for name in names {
        let args = json!({"path": name, "file_text": "written\n"});
        assert_eq!(world.session().decide("create", args.clone()), None);
        world.file(name, "written\n");
        world.session().result("create", args, "");
        assert_eq!(world.text(name), "written\nformatted\n", "{name}");
    }
    assert_eq!(world.text("../given"), names.map(|name| format!("./{name}\n")).concat());
    assert!(!world.project().join("x").exists());
}

#[test]
fn it_gets_the_files_that_really_changed_and_meet_its_conditions() {
    let world = World::with(&formatter("write = '**/*.rs'"));
    for name in ["edited.rs", "same.rs", "gone.rs"] {
        world.file(name, "old\n");
    }
    fs::write(world.path("outside.rs"), "old\n").unwrap();
    let told = world.act(
        "for name in $(echo edited.rs new.rs notes.md); do echo new > $name; done; rm gone.rs; \
         false && echo new > same.rs; ln -s ../outside.rs link.rs; echo new > ../beside.rs",
    );
    assert_eq!(world.text("../given"), "./edited.rs\n./new.rs\n");
    assert_holds(&told, &["`mine` changed \"./edited.rs\", \"./new.rs\""]);
    assert_eq!(world.act("cat same.rs") + &world.act("touch notes.md"), "");
    assert_eq!(world.text("../given").lines().count(), 2);
}

#[test]
fn every_one_of_many_files_is_formatted_once() {
    let world = World::with(&formatter(""));
    let name = "n".repeat(200);
    world.act(&format!("for n in $(seq 600); do echo new > {name}$n; done"));
    assert!((1..=600).all(|n| world.text(&format!("{name}{n}")) == "new\nformatted\n"));
}

#[test]
fn a_command_that_failed_has_its_files_formatted_and_the_complaint_is_passed_on() {
    let world = World::with(&run("after_write", r#"echo "untidy: $1" >&2; exit 3"#, ""));
    let command = "echo new > a.rs; false";
    world.start(command);
    let failure = json!({"toolName": "bash", "toolArgs": {"command": command}, "error": "exit 1"});
    let told = world.file_hook().raise::<ErrorOccurred>(failure).reply.additional_context;
    assert_holds(&told.unwrap(), &["`mine` exited with status 3", "untidy: ./a.rs"]);
}

#[test]
fn what_git_brings_back_is_left_as_it_was_committed() {
    let world = World::with(&formatter(""));
    world.file("a.rs", "committed\n");
    for it in ["init -q", "add a.rs", "commit -qm first", "checkout -qb other"] {
        world.git(it);
    }
    world.file("a.rs", "other\n");
    world.git("commit -qam second");
    world.act("git switch main 2>&1 | tail -1");
    assert_eq!(world.text("a.rs"), "committed\n");
}

#[test]
fn without_checkpoints_it_gets_the_files_that_the_call_names() {
    let world = World::with(&format!("undo.enabled = false\n{}", formatter("")));
    world.act("echo new > a.rs");
    assert_eq!(world.text("a.rs"), "new\nformatted\n");
    assert_holds(&world.problems()[0].1, &["only the files that a call names"]);
}

#[test]
fn undo_takes_back_the_call_together_with_its_formatting() {
    let script = "echo formatted >> \"$1\"; echo formatted >> neighbour.rs";
    let world = World::with(&run("after_write", script, ""));
    for name in ["a.rs", "neighbour.rs"] {
        world.file(name, "old\n");
    }
    let args = json!({"path": "a.rs", "old_str": "old", "new_str": "new"});
    world.session().call("edit", args.clone());
    world.file("a.rs", "new\n");
    world.session().result("edit", args, "");
    assert_eq!(
        world.text("a.rs") + &world.text("neighbour.rs"),
        "new\nformatted\nold\nformatted\n"
    );

    let store = world.policy().load(&world.project()).unwrap().checkpoint_store().unwrap();
    let project = tenter_home::Project::find(&world.project());
    for plan in store.plan(&project, &Default::default()).unwrap() {
        store.restore(&plan, "the last call").unwrap();
    }
    assert_eq!(world.text("a.rs") + &world.text("neighbour.rs"), "old\nold\n");
}

#[test]
fn a_check_gets_the_final_call_in_one_shape_on_every_host() {
    let rewrite = "[[rule]]\nname = 'pnpm'\ncommand = 'npm install'\nrewrite = 'pnpm install'\n";
    let world = World::with(&(run("before_tool", "cat > ../call; pwd > ../folder", "") + rewrite));
    let folder = world.project().join("src");
    world.file("src/a", "");
    for (host, tool) in [("copilot", "bash"), ("claude", "Bash"), ("gemini", "run_shell_command")] {
        let host = tenter_hosts::Adapter::named(host).unwrap().host;
        let chain = Chain::open_inline(&Hooks::new().policy(world.policy()), host, "s", &folder);
        let args = json!({"command": "npm install left-pad > log"});
        let call = json!({"toolName": tool, "toolArgs": args, "cwd": folder});
        let reply = chain.run_inline::<PreToolUse>(serde_json::from_value(call).unwrap()).reply;
        assert_eq!(reply.permission_decision, None);

        let given: Value = serde_json::from_str(&world.text("../call")).unwrap();
        assert_eq!((&given["host"], &given["tool"]), (&json!(host.name), &json!(tool)));
        assert!(given["tool_names"].as_array().unwrap().contains(&json!("bash")));
        assert_eq!(given["command"], "pnpm install left-pad > log");
        assert_eq!(given["commands"], json!([["pnpm", "install", "left-pad"]]));
        assert_eq!(given["writes"], json!([folder.join("log")]));
        assert_eq!(world.text("../folder").trim_end(), world.project().to_str().unwrap());
        let reference = include_str!("../../../../docs/programs.md");
        for key in given.as_object().unwrap().keys() {
            assert!(reference.contains(&format!("`{key}`")), "{key}");
        }
    }
}

#[test]
fn a_check_denies_unless_it_exits_with_zero() {
    for (script, said) in [
        ("echo not today; exit 1", "status 1:\n\nnot today"),
        ("echo on stderr >&2; exit 2", "on stderr"),
        ("kill -s KILL $$", "was killed"),
        ("exec yes", "was stopped after 1s"),
    ] {
        let timeout = if script == "exec yes" { "timeout_seconds = 1" } else { "" };
        let outcome = World::with(&run("before_tool", script, timeout))
            .session()
            .call("view", json!({"path": "a"}));
        assert_eq!(outcome.findings[0].rule, "run:mine");
        assert_eq!(outcome.reply.permission_decision, Some(Decision::Deny));
        let reason = outcome.reply.permission_decision_reason.unwrap();
        assert!(reason.contains(said) && reason.len() < 5000, "{reason}");
    }
    let world =
        World::with("[[run]]\nname = 'mine'\non = 'before_tool'\nprogram = 'no-such-check'");
    assert_holds(&world.reason("ls"), &["`no-such-check`", "missing"]);
    assert_holds(&world.problems()[0].1, &["tenter.toml:4:", "missing here"]);
}

#[test]
fn a_check_need_not_read_a_large_call() {
    let world = World::with(&run("before_tool", "true", ""));
    let args = json!({"path": "a", "file_text": "words ".repeat(100_000)});
    assert_eq!(world.session().decide("create", args), None);
}

#[test]
fn a_check_starts_only_for_its_calls_and_not_for_one_that_is_denied() {
    let world = World::with(&run("before_tool", "echo >> ../starts", "command = 'git'"));
    let hooks = Hooks::new().pre_tool_use(|_| PreToolUseReply::deny("no")).policy(world.policy());
    Session::open(&hooks, &world.project()).bash("git log");
    assert_eq!([world.decide("ls"), world.decide("ls && git log")], [None, None]);
    assert_eq!(world.text("../starts"), "\n");
}

#[test]
fn nothing_that_a_program_has_started_outlives_it() {
    for (end, more) in [("wait", "timeout_seconds = 2"), ("true", "")] {
        let world = World::with(&run(
            "before_tool",
            &format!("sleep 100 & echo $! > ../child; {end}"),
            more,
        ));
        world.decide("ls");
        let (child, start) = (world.text("../child"), Instant::now());
        assert!(!child.is_empty());
        let command_line =
            || fs::read(format!("/proc/{}/cmdline", child.trim())).unwrap_or_default();
        while !command_line().is_empty() {
            assert!(start.elapsed() < Duration::from_secs(60), "it still runs");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[test]
fn a_daemon_that_floods_the_output_is_not_read_for_ever() {
    let daemon = "setsid sh -c 'touch ../started; timeout 100 yes; touch ../ended' &";
    let script = format!("{daemon} until [ -e ../started ]; do sleep 0.1; done");
    let world = World::with(&run("before_tool", &script, ""));
    assert_eq!(world.decide("ls"), None);
    let start = Instant::now();
    while !world.path("ended").exists() {
        assert!(start.elapsed() < Duration::from_secs(60), "it is still read");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn the_doctors_probe_starts_no_gate() {
    let probe = format!("[[rule]]\nname = '{PROBE_RULE}'\ndecision = 'deny'\ntool = 'bash'\n");
    let world = World::new().organisation(&run("before_stop", "exit 1", "")).trusted(&probe);
    assert!(world.session().stop().is_some(), "a project cannot pass for the probe");
    assert_eq!(world.named(&probe).session().stop(), None);
}

#[test]
fn output_is_masked_before_it_is_shortened() {
    let script = "cat ../key; seq 300000; echo 'error: the cause'; seq 1000; cat ../key; exit 1";
    let world = World::with(&run("before_stop", script, ""));
    fs::write(world.path("key"), fake_token() + "\n").unwrap();
    let reason = world.session().stop().unwrap();
    assert_holds(&reason, &["MASKED_", "error: the cause", "left out"]);
    assert!(!reason.contains(&fake_token()[..12]) && reason.len() < 6000, "{reason}");
}

#[test]
fn a_gate_sends_the_agent_back_so_often_for_each_prompt() {
    let world =
        World::with(&run("before_stop", "echo two tests fail; test -e mended", "max_retries = 2"));
    let in_memory = world.session();
    let on_disk = || world.file_hook();
    let rounds = |stop: &dyn Fn() -> Option<String>, prompt: &dyn Fn(&str)| {
        prompt("go");
        // Copilot raises the reason as a prompt.
        std::iter::from_fn(stop).take(10).inspect(|reason| prompt(reason)).collect::<Vec<_>>()
    };
    for _ in 0..2 {
        let reasons = rounds(&|| in_memory.stop(), &|text| drop(in_memory.prompt(text)));
        assert_eq!(reasons, rounds(&|| on_disk().stop(), &|text| drop(on_disk().prompt(text))));
        assert_eq!(reasons.len(), 2);
        assert_holds(&reasons[1], &["two tests fail", "try 2 of 2", "tell the user"]);
    }
    on_disk().prompt("go");
    assert_eq!(on_disk().of_subagent("explore").stop(), None);
    world.file("mended", "");
    assert_eq!(on_disk().stop(), None);
}

#[test]
fn all_gates_together_send_the_agent_back_eight_times() {
    let gate = run("before_stop", "false", "max_retries = 5");
    let world = World::with(&(gate.clone() + &gate.replace("mine", "other")));
    let reasons = Vec::from_iter(std::iter::from_fn(|| world.file_hook().stop()).take(20));
    assert_eq!(reasons.len(), 8);
    assert_holds(&reasons[7], &["`other`", "try 3 of 3", "tell the user"]);
}

#[test]
fn a_gate_with_conditions_waits_for_a_call_that_meets_them() {
    let world =
        World::with(&run("before_stop", "echo >> ../starts; test -e mended", "write = '**/*.rs'"));
    world.act("touch notes.md");
    assert_eq!(world.file_hook().stop(), None);
    world.act("touch $(echo a.rs | tr a b)");
    assert!(world.file_hook().stop().is_some());
    world.act("touch mended");
    assert_eq!([world.file_hook().stop(), world.file_hook().stop()], [None, None]);
    assert_eq!(world.text("../starts"), "\n\n");
}

fn all_three() -> String {
    ["before_tool", "after_write", "before_stop"]
        .map(|on| run(on, "echo >> ../starts", ""))
        .concat()
}

fn starts_in_a_turn(world: &World) -> usize {
    world.act("echo new > a.rs");
    world.file_hook().stop();
    world.text("../starts").len()
}

#[test]
fn only_a_trusted_and_enforced_policy_starts_programs() {
    assert_eq!(starts_in_a_turn(&World::new().trusted(&all_three())), 3);
    let untrusted = World::new().untrusted(&all_three());
    assert_eq!(starts_in_a_turn(&untrusted), 0);
    let (kind, problem) = &untrusted.problems()[0];
    assert_eq!(*kind, ProblemKind::Untrusted);
    assert_holds(problem, &["echo >> ../starts", "is ignored", "tenter trust"]);
    assert_eq!(starts_in_a_turn(&World::with(&format!("mode = 'observe'\n{}", all_three()))), 0);
}

#[test]
fn a_changed_policy_starts_none_and_leaves_checked_calls_to_a_person() {
    let world =
        World::new().trusted(&all_three()).untrusted(&format!("# changed\n{}", all_three()));
    assert_eq!(world.decide("ls"), Some(Decision::Ask));
    assert_holds(&world.reason("ls"), &["`mine`", "tenter trust"]);
    assert_eq!((world.file_hook().stop(), world.text("../starts")), (None, String::new()));
}

#[test]
fn an_included_file_has_its_includers_trust_and_runs_once() {
    let world = World::new();
    let include = format!("include = [{:?}]", world.file("team.toml", all_three()));
    let world = world.untrusted(&include);
    assert_eq!(starts_in_a_turn(&world), 0);
    let world = world.trusted(&include);
    world.file("team.toml", format!("# changed\n{}", all_three()));
    assert_eq!((world.decide("ls"), world.text("../starts")), (Some(Decision::Ask), String::new()));
    let world = world.trusted(&include).user(&include);
    world.file("a.rs", "old");
    assert_eq!(starts_in_a_turn(&world), 3);
}

#[test]
fn checking_and_explaining_start_none() {
    let world = World::with(&all_three());
    assert_eq!(world.problems(), []);
    let (args, cwd) = (json!({"command": "ls"}), world.project());
    let tool = (tenter_hosts::COPILOT.describe)("bash", &args);
    let call = tenter_policy::Call { tool: &tool, args: &args, agent_type: None, cwd: &cwd };
    let explanation = world.policy().load(&cwd).unwrap().explain(&call).unwrap();
    assert_eq!((explanation.checks.len(), world.text("../starts")), (1, String::new()));
}

#[test]
fn the_agent_cannot_edit_a_script_that_the_policy_starts() {
    let entry = |words| format!("[[run]]\nname = 'mine'\non = 'before_stop'\nprogram = {words}\n");
    let programs =
        ["['./scripts/test']", "['python3', '-u', 'check.py', 'a.py']", "['vendor/bin/pest']"];
    let world = World::new().trusted(&programs.map(entry).concat());
    for name in ["scripts/test", "check.py", "a.py", "vendor/bin/pest"] {
        world.file(name, "");
    }
    for command in ["echo true > scripts/test", "mv scripts old", "sed -i 1d check.py"] {
        assert_eq!(world.decide(command), Some(Decision::Deny), "{command}");
    }
    for command in ["cat check.py", "sed -i 1d a.py", "touch scripts/other", "rm vendor/bin/pest"] {
        assert_eq!(world.decide(command), None, "{command}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_a_remedy() {
    for (on, line, remedy) in [
        ("after_write", "program = []", "start the list"),
        ("after_write", "program = ['{files}']", "start the list"),
        ("after_write", "program = ['fmt', '{file}']", "write `{files}`"),
        ("after_write", "program = ['sh', '-c', 'fmt {files}']", "argument of its own"),
        ("after_write", "program = ['bash', '-ec', '{files}']", "argument of its own"),
        ("after_write", "existing = true\nprogram = 'fmt'\nwrite = '*'", "take it out"),
        ("before_stop", "program = 'cargo test'", r#"["cargo", "test"]"#),
        ("before_stop", "program = ['test', '{files}']", "after_write"),
        ("before_stop", "max_retries = 9\nprogram = 'make'", "at most 8"),
        ("before_tool", "max_retries = 1\nprogram = 'make'", "take it out"),
        ("before_tool", "timeout_second = 1\nprogram = 'make'", "timeout_seconds"),
    ] {
        let error =
            Policy::parse(&format!("[[run]]\nname = 'mine'\non = '{on}'\n{line}")).unwrap_err();
        assert_holds(&error.to_string(), &[":4:", remedy]);
    }
}
