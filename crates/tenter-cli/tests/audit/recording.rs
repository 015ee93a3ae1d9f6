//! File hooks leave a record of every call that they answer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;
use std::{fs, thread};

use serde_json::json;
use tenter_testkit::{ScriptedModel, Step, install_copilot};

use crate::support::{Machine, POLICY, examples, printed, shell, start_with_payload};

#[test]
fn a_thousand_hooks_with_one_in_five_killed_leave_each_answered_call_once() {
    let (machine, next) = (Machine::new(), AtomicU32::new(0));
    let work = || {
        let (mut answers, mut lifetime) = (Vec::new(), std::time::Duration::ZERO);
        while let call @ ..1000 = next.fetch_add(1, Ordering::Relaxed) {
            let command = format!("echo {call}");
            let (start, mut hook) =
                (Instant::now(), machine.start_hook("preToolUse", "s", shell(&command)));
            let doomed = call % 5 == 0;
            if doomed {
                // Anywhere in the life of a hook, however long that is on this machine just now.
                thread::sleep(lifetime * (call.wrapping_mul(0x9e37_79b9) >> 22) / 1024);
                hook.kill().unwrap();
            }
            let output = hook.wait_with_output().unwrap();
            if !doomed {
                lifetime = start.elapsed();
                assert_eq!((output.stdout.trim_ascii(), &*output.stderr), (&b"{}"[..], &b""[..]));
            }
            answers.push((command, !output.stdout.is_empty()));
        }
        answers
    };
    let answers: Vec<_> = thread::scope(|scope| {
        [(); 16]
            .map(|()| scope.spawn(work))
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });

    let mut recorded = HashMap::<String, u32>::new();
    let records = machine.json(&["log", "--session", "s"]);
    for record in &records {
        *recorded
            .entry(record["input"]["toolArgs"]["command"].as_str().unwrap().into())
            .or_default() += 1;
    }
    assert!(answers.iter().any(|(_, answered)| !answered), "no hook was killed in time");
    for (command, answered) in answers {
        let times = recorded.get(&command).copied().unwrap_or(0);
        assert!(times == 1 || (times == 0 && !answered), "`{command}` is on record {times} times");
    }
    assert_eq!(machine.json(&["verify"])[0]["records"], records.len());
}

#[test]
fn wherever_the_deadline_falls_a_call_has_one_record_and_it_tells_the_answer() {
    let machine = Machine::new();
    let mut denials = Vec::new();
    // From 0.1 ms to 20 s, in small steps.
    for step in 0..80 {
        let mut hook = machine.command(&["hook", "copilot", "preToolUse"]);
        hook.env("TENTER_HOOK_DEADLINE_SECONDS", (1e-4 * 1.17_f64.powi(step)).to_string());
        let output = start_with_payload(&mut hook, "s", shell("ls")).wait_with_output().unwrap();
        denials.push(printed(output, 0).contains("deny"));
    }
    // A call that was refused before its payload had been read belongs to no session.
    let sessions = machine.json(&["log"]);
    let of_session = |session: &serde_json::Value| {
        machine.json(&["log", "--session", session["session"].as_str().unwrap()])
    };
    let mut records: Vec<_> = sessions.iter().flat_map(of_session).collect();
    records.sort_by_key(|record| record["seq"].as_u64());
    assert_eq!(machine.json(&["verify"])[0]["records"], denials.len());
    assert_eq!(Vec::from_iter(records.iter().map(|record| record["decision"] == "deny")), denials);
    assert!(denials.contains(&true) && denials.contains(&false));
}

/// Each call of `function` takes longer than any deadline, once it has done its work.
#[cfg(target_os = "linux")]
fn library_that_stalls(machine: &Machine, function: &str) -> std::path::PathBuf {
    let source = machine.sandbox.home().join(format!("{function}.c"));
    let code = format!(
        "#include <sys/syscall.h>\nlong syscall(long, ...); unsigned sleep(unsigned);
        long {function}(long a, long b, long c, long d) {{
            long result = syscall(SYS_{function}, a, b, c, d); sleep(60); return result;
        }}"
    );
    fs::write(&source, code).unwrap();
    let library = source.with_extension("so");
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]);
    assert!(compiler.status().unwrap().success());
    library
}

#[cfg(target_os = "linux")]
#[test]
fn a_slow_disk_refuses_no_call_and_each_has_one_record() {
    let machine = Machine::with_policy("audit.required = true");
    let stalling = ["fsync", "pwrite64"].map(|function| library_that_stalls(&machine, function));
    let long = "x".repeat(2000);
    let mut commands = Vec::new();
    // The disk stalls as the log is made, in a commit, and as the WAL is emptied after one.
    for (calls_between, library) in [(0, 0), (0, 1), (1, 1), (1, 0), (15, 0), (0, 0)] {
        for call in 0..=calls_between {
            let mut hook = machine.command(&["hook", "copilot", "preToolUse"]);
            hook.envs(
                (call > 0 || calls_between == 0).then_some(("LD_PRELOAD", &stalling[library])),
            );
            commands.push(format!("echo {} {long}", commands.len()));
            let hook = start_with_payload(&mut hook, "s", shell(commands.last().unwrap()));
            let output = hook.wait_with_output().unwrap();
            assert_eq!((output.stdout.trim_ascii(), &*output.stderr), (&b"{}"[..], &b""[..]));
        }
    }
    let records = machine.json(&["log", "--session", "s"]);
    let command = |record: &serde_json::Value| record["input"]["toolArgs"]["command"].clone();
    assert_eq!(Vec::from_iter(records.iter().map(command)), commands);
    assert!(machine.text(&["verify"]).starts_with("Intact"));
}

#[cfg(unix)]
#[test]
fn past_a_limit_on_file_size_a_hook_still_answers() {
    let machine = Machine::with_policy(POLICY);
    machine.shell("s", "ls");
    for (blocks, said) in [("8", "waits in the spool"), ("0", "NOT on record")] {
        let mut hook = machine.sandbox.command("sh");
        let script = r#"ulimit -f "$1"; exec "$0" hook copilot preToolUse"#;
        hook.args(["-c", script, env!("CARGO_BIN_EXE_tenter"), blocks]);
        hook.env("TENTER_HOOK_DEADLINE_SECONDS", "20");
        let output =
            start_with_payload(&mut hook, "s", shell("git commit")).wait_with_output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(said), "{output:?}");
        assert!(printed(output, 0).contains("Commits are made by people."));
    }
    assert_eq!(machine.json(&["verify"])[0]["records"], 2);
}

#[test]
fn changing_one_byte_of_a_stored_command_fails_verify() {
    let machine = Machine::new();
    for command in ["ls", "make release", "pwd"] {
        machine.shell("s", command);
    }
    assert!(machine.text(&["verify"]).starts_with("Intact: 3 records."));
    let bytes = fs::read(machine.database()).unwrap();
    let at = bytes.windows(12).position(|window| window == b"make release").unwrap();

    for byte in [b'f', b'"', 0, 0xff] {
        fs::write(machine.database(), [&bytes[..at], &[byte], &bytes[at + 1..]].concat()).unwrap();
        assert!(machine.complaint(&["verify"], 1).contains("record 2 was edited"), "{byte}");
    }
    fs::write(machine.database(), &bytes[..bytes.len() / 2]).unwrap();
    assert!(machine.complaint(&["verify"], 1).contains("damaged"));
}

#[test]
fn a_kept_head_catches_a_log_that_is_gone() {
    let machine = Machine::new();
    machine.shell("s", "ls");
    let verdict = machine.json(&["verify"]).remove(0);
    let check = ["verify", "--head", verdict["head"].as_str().unwrap()];
    machine.text(&check);
    fs::remove_dir_all(machine.database().parent().unwrap()).unwrap();
    assert!(machine.complaint(&check, 1).contains("no audit log"));
}

#[test]
fn a_locked_log_costs_no_record_and_denies_no_call() {
    let machine = Machine::with_policy("audit.required = true");
    machine.shell("s", "echo before");
    let holder = rusqlite::Connection::open(machine.database()).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(machine.shell("s", "echo during"), json!({}));
    assert!(machine.complaint(&["verify"], 0).contains("1 record in the spool"));
    drop(holder);
    assert_eq!(machine.json(&["verify"])[0]["records"], 2);
}

#[test]
fn a_log_that_cannot_be_written_warns_or_denies_as_the_policy_says() {
    for (policy, denies) in [("", false), ("audit.required = true", true)] {
        let machine = Machine::with_policy(policy);
        fs::write(machine.sandbox.tenter_home().join("audit"), "not a folder").unwrap();
        let output = machine.start_hook("preToolUse", "s", shell("ls")).wait_with_output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("NOT on record"), "{output:?}");
        assert_eq!(printed(output, 0).contains("deny"), denies);
    }
}

#[test]
fn the_manuals_settings_are_understood() {
    let policies = examples("audit.md", "toml");
    assert_eq!(policies.len(), 2);
    for policy in policies {
        assert_eq!(Machine::with_policy(&policy).shell("s", "ls"), json!({}), "{policy}");
    }
}

#[test]
fn a_real_copilot_session_shows_its_nested_subagents() {
    let task = |prompt| {
        let args = json!({"name": "helper", "description": "help", "agent_type": "general-purpose", "prompt": prompt});
        Step::tool("task", args)
    };
    let echo = Step::tool("bash", json!({"command": "echo deep", "description": "say"}));
    let done = || Step::text("done");
    let model =
        ScriptedModel::start([task("outer"), task("inner"), echo, done(), done(), done()]).unwrap();
    let machine = Machine::with_policy(POLICY);
    machine.text(&["init", "--user"]);
    let mut copilot = machine.sandbox.command(install_copilot().unwrap());
    copilot.envs(machine.sandbox.env(&model)).args(["--allow-all-tools", "-p", "go"]);
    printed(copilot.output().unwrap(), 0);

    assert_eq!(machine.json(&["log"]).len(), 1);
    let timeline = machine.text(&["log", "--session", "last"]);
    assert!(timeline.contains("  │ │ bash     echo deep\n"), "{timeline}");
}
