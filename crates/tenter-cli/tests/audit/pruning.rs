//! `tenter prune` loses nothing by surprise.

use crate::support::{Machine, POLICY, shell};

fn with_an_old_session() -> Machine {
    let machine = Machine::with_policy(POLICY);
    machine.record_session("old");
    machine.shell("new", "ls");
    machine
}

#[test]
fn it_prunes_only_when_told_to_and_the_chain_still_verifies() {
    let (machine, plan) =
        (with_an_old_session(), "1 session with 10 records, up to 2026-01-01 00:00");
    let refusal = machine.complaint(&["prune", "--before", "1d"], 2);
    assert!(refusal.contains(plan) && refusal.contains("--yes"), "{refusal}");
    let dry_run = machine.text(&["prune", "--before", "1d", "--dry-run", "--yes"]);
    assert_eq!(dry_run, format!("Would prune {plan}.\n"));
    assert!(machine.complaint(&["prune", "--before", "1m", "--yes"], 2).contains("1mo or 1min"));
    assert_eq!(machine.json(&["log"]).len(), 2);

    assert_eq!(machine.text(&["prune", "--before", "1d", "--yes"]), format!("Pruned {plan}.\n"));
    assert_eq!(machine.json(&["log"]).len(), 1);
    let verified = machine.text(&["verify"]);
    assert!(verified.starts_with("Intact: 1 record.\nPruned: 10 records, last on"), "{verified}");
    assert_eq!(
        machine.text(&["prune", "--before", "1d"]),
        "There is nothing to prune in the log.\n"
    );
}

#[cfg(unix)]
#[test]
fn it_asks_on_a_terminal() {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

    let machine = with_an_old_session();
    for (answer, sessions_left) in [("\n", 2), ("no\n", 2), ("Y\n", 1)] {
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let terminal = rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap();
        rustix::io::write(&keyboard, answer.as_bytes()).unwrap();
        let output =
            machine.command(&["prune", "--before", "1d"]).stdin(terminal).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("10 records, up to 2026-01-01"));
        assert_eq!(output.status.success(), sessions_left == 1);
        assert_eq!(machine.json(&["log"]).len(), sessions_left);
    }
}

#[test]
fn it_prunes_one_project_and_refuses_a_name_that_several_have() {
    let machine = Machine::new();
    for folder in ["work/shop", "work/api", "play/api"] {
        machine.hook_in(folder, "preToolUse", folder, shell("ls"));
    }
    let refusal = machine.complaint(&["prune", "--project", "api", "--yes"], 2);
    assert!(refusal.contains("play/api, ") && refusal.contains("work/api"), "{refusal}");
    machine.text(&["prune", "--project", "shop", "--yes"]);
    machine.text(&["prune", "--project", "play/api", "--yes"]);
    machine.text(&["prune", "--project", "api", "--before", "1d", "--yes"]);
    let left: Vec<_> = machine.json(&["log"]).iter().map(|it| it["session"].clone()).collect();
    assert_eq!(left, ["work/api"]);
    machine.text(&["verify"]);
}

#[test]
fn a_projects_checkpoints_go_with_it_and_no_others() {
    let machine = Machine::new();
    for folder in ["shop", "work/api", "play/api"] {
        let root = machine.sandbox.project().join(folder);
        std::fs::create_dir_all(&root).unwrap();
        std::fs::write(root.join("tenter.toml"), "").unwrap();
        std::fs::write(root.join("a.txt"), folder).unwrap();
        machine.hook_in(folder, "preToolUse", folder, shell("rm a.txt"));
    }
    let prune = |line: &str| machine.text(&Vec::from_iter(line.split(' ')));
    let left = || prune("prune --checkpoints --before 0s --dry-run");
    machine.complaint(&["prune", "--checkpoints", "--project", "api", "--yes"], 2);
    prune("prune --project shop --before 1d --yes");
    assert_eq!(left(), "Would prune 3 checkpoints.\n");
    assert!(prune("prune --project shop --yes").contains("Pruned 1 checkpoint,"));
    prune("prune --checkpoints --project play/api --yes");
    assert_eq!(left(), "Would prune 1 checkpoint.\n");
    assert_eq!(prune("prune --checkpoints --project work/api --dry-run"), left());
    assert_eq!(machine.json(&["log"]).len(), 2);
}
