//! What `tenter undo`, `prune` and `doctor` print and do.

use serde_json::json;

use crate::rig::{Rig, secret};

#[test]
fn nothing_changes_without_a_yes() {
    let rig = Rig::new("echo a > a");
    assert_eq!(rig.tenter("undo --yes").0, 1);
    rig.call("rm a");
    let (status, printed) = rig.tenter("undo");
    assert!(status == 1 && printed.contains("bring back  a") && printed.contains("--yes"));
    assert_eq!(rig.tenter("undo --dry-run --yes").0, 0);
    assert_eq!(rig.tenter("undo --yes -- . --dry-run").0, 2);
    assert_eq!(rig.read("a"), None);
    rig.succeed("undo --yes");
    assert_eq!(rig.read("a").unwrap(), "a");
}

#[test]
fn on_a_terminal_it_asks() {
    const ANSWER: &str = "import os, pty, subprocess, sys
ours, theirs = pty.openpty()
os.write(ours, sys.argv[2].encode() + b'\\n')
subprocess.run([sys.argv[1], 'undo'], stdin=theirs)";
    let rig = Rig::new("echo a > a");
    rig.call("rm a");
    for (answer, content) in [("", None), ("n", None), ("Y", Some("a".to_owned()))] {
        let mut python = rig.0.command("python3");
        let output = python.args(["-c", ANSWER, crate::rig::TENTER, answer]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("Go ahead?"), "{output:?}");
        assert_eq!(rig.read("a"), content);
    }
}

#[test]
fn ids_from_the_list_and_from_an_undo_lead_back() {
    let rig = Rig::new("mkdir d; echo 0 > d/a; echo 0 > b");
    rig.call("echo 1 > d/a; echo 1 > b");
    rig.call("rm b");
    let list = rig.json_lines("undo --list --json");
    assert_eq!(list[1]["changes"], json!([{"path": "b", "change": "deleted"}]));
    let id = list[0]["id"].as_str().unwrap();
    assert!(rig.succeed("undo --list").contains("bash: rm b"));
    assert_eq!(rig.json_lines("undo --list --json -- d").len(), 1);

    assert!(rig.sh(&format!("cd d; \"$0\" undo {id} -y -- a")).status.success());
    assert_eq!([rig.read("d/a"), rig.read("b")], [Some("0".into()), None]);
    let printed = rig.succeed("undo --session last --yes");
    assert_eq!(rig.read("b").unwrap(), "0");
    let redo = printed.split('`').nth(1).unwrap().strip_prefix("tenter ").unwrap();
    rig.succeed(&format!("{redo} --yes"));
    assert_eq!(rig.read("b"), None);
    assert_eq!(rig.tenter("undo nothing --yes").0, 2);
}

#[test]
fn no_output_shows_a_secret_or_steers_the_terminal() {
    let (key, policy) = (secret(), "[[rule]]\nname = 'x'\ndecision = 'deny'\nread = 'private'");
    let setup = format!("echo PORT=1 > .env; echo T={key} >> .env; echo diary > private");
    let rig = Rig::new(&setup).with_policy(policy);
    let script = r"echo PORT=2 > .env; rm private; printf '\033[2J' > $(printf 'a\033b')";
    rig.use_tool("bash", &json!({"command": format!("./deploy {key}")}), script);
    let diff = rig.succeed("undo --dry-run");
    assert!(diff.contains("-PORT=MASKED_VALUE\n+PORT=MASKED_OTHER_VALUE\n+T=MASKED_"), "{diff}");
    for args in [
        "undo --dry-run",
        "undo --list",
        "undo --list --json",
        "log --session last --json",
        "undo -y",
    ] {
        let printed = rig.succeed(args);
        assert!([&key, "diary", "\x1b"].iter().all(|it| !printed.contains(it)), "{printed}");
    }
    assert!(rig.read(".env").unwrap().contains(&key));
}

#[test]
fn an_undo_that_runs_out_of_disk_leaves_files_untouched_and_can_be_run_again() {
    let rig = Rig::new("seq 100000 > large; echo a > small");
    rig.call("echo x > large; echo x > small; touch new");
    let full = rig.sh("trap '' XFSZ; ulimit -f 100; \"$0\" undo --yes");
    assert_eq!(full.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&full.stdout).contains("run it again"));
    assert_eq!(rig.sh("ls -A").stdout, b".git\nlarge\nnew\nsmall\n");
    assert_eq!(["large", "small"].map(|file| rig.read(file).unwrap()), ["x", "a"]);
    rig.succeed("undo --yes");
    assert!(rig.read("large").unwrap().ends_with("100000") && rig.read("new").is_none());
}

#[test]
fn a_policy_that_a_script_broke_can_be_undone() {
    let rig = Rig::new("echo 'version = 1' > tenter.toml");
    rig.use_tool("bash", &json!({"command": "./setup"}), "echo '[' > tenter.toml");
    rig.succeed("undo --yes");
    assert_eq!(rig.read("tenter.toml").unwrap(), "version = 1");
}

#[test]
fn doctor_shows_the_stores_size_and_prune_empties_it() {
    let rig = Rig::new("seq 1000 > a").with_policy("undo.max_bytes = 13_000");
    rig.call("touch b");
    assert!(rig.tenter("doctor").1.contains("so some files get no copy"));
    assert_eq!(rig.tenter("prune --checkpoints --before 0s").0, 2);
    assert!(rig.succeed("prune --checkpoints --before 0s --yes").contains("Pruned 1 checkpoint,"));
    assert!(rig.tenter("doctor").1.contains("Checkpoints take 0 of"));
    assert_eq!(rig.json_lines("log --json").len(), 1);
}

#[test]
fn the_diff_shows_no_value_of_a_file_of_credentials() {
    let setup =
        "mkdir config; echo SIGNING=plainword | tee .env > config/master.key; echo shown > a";
    for (policy, shows_name) in [("", true), ("guard.rules.credentials = 'deny'", false)] {
        let rig = Rig::new(setup).with_policy(policy);
        rig.use_tool("bash", &json!({"command": "./tidy"}), "rm .env a config/master.key");
        let diff = rig.succeed("undo --dry-run");
        assert!(diff.contains("+shown") && !diff.contains("plainword"), "{diff}");
        assert_eq!(diff.contains("SIGNING"), shows_name, "{diff}");
    }
}

#[test]
fn a_file_that_was_moved_in_from_a_place_with_no_copy_stays() {
    let rig = Rig::new("echo a > ../a; echo b > b; touch -t 200001010000 b; sleep 0.1");
    rig.use_tool("bash", &json!({"command": "./fetch"}), "mv ../a a; cp -p b copy; ln b link");
    let (status, printed) = rig.tenter("undo --yes");
    assert!(status == 1 && printed.contains("a: moved here"), "{printed}");
    assert_eq!(rig.sh("ls").stdout, b"a\nb\n");
}

#[test]
fn a_small_output_folder_that_a_call_names_comes_back_and_a_large_one_is_a_failure() {
    let rig = Rig::new(
        "printf 'out\\ndist' > .gitignore; mkdir out dist; echo r > out/r; cd dist; touch $(seq 300)",
    );
    for command in ["rm -rf out", "mv out results"] {
        rig.call(command);
        rig.succeed("undo --yes");
        assert_eq!([rig.read("out/r"), rig.read("results/r")], [Some("r".into()), None]);
    }
    rig.call("rm -rf dist");
    assert_eq!(rig.tenter("undo --yes").0, 1);
}

#[test]
fn from_a_nested_repository_the_outer_projects_calls_are_found() {
    let rig = Rig::new("git init -q lib; echo a > lib/a");
    rig.call("rm lib/a");
    assert!(rig.sh("cd lib; \"$0\" undo --yes").status.success());
    assert_eq!(rig.read("lib/a").unwrap(), "a");
}
