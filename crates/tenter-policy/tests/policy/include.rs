//! `include`: how files and packs combine, what trust covers, and what goes wrong.

use std::fs;

use serde_json::json;
use tenter_hooks::Decision::{Allow, Ask, Deny};
use tenter_policy::{Policy, Trust};

use crate::world::{World, assert_holds, rule};

const TEAM: &str = "include = '../team/base.toml'\n";

fn with_team(policy: &str) -> World {
    let world = World::new();
    world.file("../team/base.toml", policy);
    world
}

fn trust_of(world: &World) -> Vec<Trust> {
    world.policy().load(&world.project()).unwrap().iter().map(|layer| layer.trust).collect()
}

#[test]
fn paths_start_at_the_including_file_and_patterns_at_the_project() {
    let world = with_team("\u{feff}include = ['more/db.toml']\r\n");
    world.file("../team/more/db.toml", rule("deny", "write = 'db/**'"));
    let world = world.trusted(TEAM);
    assert_holds(&world.reason("touch db/a.sql"), &["deny-rule", "team/more/db.toml"]);
    assert_eq!(world.decide("touch ../team/more/db/a.sql"), None);
}

#[test]
fn a_default_yields_to_the_rules_of_any_file_of_its_layer_and_the_strictest_setting_wins() {
    let team = format!("permissions.default = 'ask'\n{}", rule("allow", "command = 'make lint'"));
    let own =
        format!("{TEAM}permissions.default = 'allow'\n{}", rule("allow", "command = 'make test'"));
    let world = with_team(&team).trusted(&own);
    let decisions = ["make lint && make test", "make deploy"].map(|line| world.decide(line));
    assert_eq!(decisions, [Some(Allow), Some(Ask)]);

    let world = with_team("permissions.unattended = true\nprompt.shortcuts.go = 'theirs'")
        .trusted(&format!("{TEAM}permissions.unattended = false\nprompt.shortcuts.go = 'ours'"));
    assert!(world.settings().unattended);
    assert_eq!(world.session().prompt("/go").reply.modified_prompt.unwrap(), "ours");
}

#[test]
fn an_observed_file_observes_what_it_includes() {
    let world =
        with_team(&rule("deny", "command = 'make'")).trusted(&format!("mode = 'observe'\n{TEAM}"));
    let outcome = world.session().call("bash", json!({"command": "make"}));
    assert_eq!(outcome.reply.permission_decision, None);
    assert!(outcome.findings[0].observed);
}

#[test]
fn a_changed_include_is_a_changed_policy_whose_old_restrictions_hold() {
    let before = rule("deny", "command = 'make deploy'") + &rule("allow", "command = 'make test'");
    let world = with_team(&before).trusted(TEAM);
    assert_eq!(world.decide("make test"), Some(Allow));

    world.file("../team/base.toml", rule("allow", "command = 'make'"));
    assert_eq!(trust_of(&world), [Trust::Changed; 2]);
    assert_eq!(["make test", "make deploy"].map(|line| world.decide(line)), [None, Some(Deny)]);

    world.file("tenter.toml", "");
    assert_holds(&world.reason("make deploy"), &["base.toml, as last trusted"]);
    assert!(world.policy().load(&world.project()).unwrap().waiting_for_trust().is_some());

    let world = world.trusted(TEAM);
    assert_eq!(world.decide("make deploy"), Some(Allow));
    world.file("../team/base.toml", before);
    assert_eq!(trust_of(&world), [Trust::Trusted; 2]);
}

#[test]
fn an_untrusted_project_gets_only_the_restrictions_of_what_it_includes() {
    let team = format!(
        "guard.mode = 'off'\n{}{}",
        rule("allow", "command = 'make'"),
        rule("deny", "command = 'touch'\nreason = 'A private remark.'")
    );
    let policy = "include = ['../team/base.toml', 'pack:allow-reading']";
    let world = with_team(&team).untrusted(policy);
    let decisions = ["make", "ls", "touch x", "rm -rf ~"].map(|line| world.decide(line));
    assert_eq!(decisions, [None, None, Some(Deny), Some(Deny)]);
    assert!(!world.reason("touch x").contains("private"));
    assert_holds(&world.trusted(policy).reason("touch x"), &["A private remark."]);
}

#[test]
#[cfg(unix)]
fn a_project_cannot_have_other_files_quoted() {
    let world = World::new();
    let files = ["../credentials.toml", "../.netrc", ".env", "secrets.toml"];
    files.iter().for_each(|file| drop(world.file(file, "hunter2 = 'hunter2'\nmode = 'hunter2'")));
    std::os::unix::fs::symlink("../credentials.toml", world.project().join("a.toml")).unwrap();
    std::os::unix::fs::symlink(".env", world.project().join("b.toml")).unwrap();
    for entry in files.into_iter().chain(["a.toml", "b.toml"]) {
        world.file("tenter.toml", format!("include = '{entry}'"));
        assert_eq!(world.decide("true"), Some(Deny));
        assert!(!world.reason("true").contains("hunter2"), "{}", world.reason("true"));
    }
}

#[test]
#[cfg(unix)]
fn the_guard_protects_included_files_and_the_links_to_them() {
    let world = World::new();
    world.file("policy/shared.toml", "");
    std::os::unix::fs::symlink("policy/shared.toml", world.project().join("link.toml")).unwrap();
    let world = world.trusted("include = 'link.toml'");
    let changes = ["echo > policy/shared.toml", "rm -r policy", "rm link.toml", "tee link.toml"];
    changes.iter().for_each(|line| assert_holds(&world.reason(line), &["tenter.policy"]));
    let edit = json!({"path": "policy/shared.toml", "old_str": "a", "new_str": "b"});
    assert_eq!(world.session().decide("edit", edit), Some(Deny));
    assert_holds(&world.reason("taplo fmt policy/shared.toml"), &["tenter.handed-over"]);
    assert_eq!(world.decide("cat link.toml > policy/copy.toml"), None);
}

#[test]
fn a_bad_include_names_its_file_line_and_remedy_and_denies_every_call() {
    let world = World::new();
    world.file("back.toml", "\n\ninclude = 'tenter.toml'");
    world.file("typo.toml", "[permissions]\ndefautl = 'ask'");
    (0..9).for_each(|n| {
        drop(world.file(&format!("{n}.toml"), format!("include = '{}.toml'", n + 1)))
    });
    for (entries, file, line, cause, help) in [
        ("'gone.toml'", "tenter.toml", 2, "gone.toml", "mend the path"),
        ("'back.toml'", "back.toml", 3, "circular", "remove this entry"),
        ("'./tenter.toml'", "tenter.toml", 2, "circular", "remove this entry"),
        ("'0.toml'", "7.toml", 1, "more than 8 deep", "nearer the top"),
        ("'typo.toml'", "typo.toml", 2, "unknown key", "`default`"),
        ("'pack:readonly'", "tenter.toml", 2, "no such pack", "`pack:read-only`"),
        ("'laravel'", "tenter.toml", 2, "no file", "`pack:laravel`"),
        ("'https://example.com/a.toml'", "tenter.toml", 2, "not a local file", "copy"),
        ("''", "tenter.toml", 2, "`.toml`", "name a policy file"),
    ] {
        world.file("tenter.toml", format!("include = [\n{entries}]"));
        let error = world.policy().load(&world.project()).unwrap_err();
        assert!(error.file().ends_with(file) && error.line() == Some(line), "{error}");
        assert!(error.cause().contains(cause) && error.help().unwrap().contains(help), "{error}");
        assert_eq!(world.decide("true"), Some(Deny));
    }
}

#[test]
fn a_nested_worktree_finds_what_lies_beside_the_main_one() {
    let world = with_team(&rule("allow", "command = 'make'")).trusted(TEAM);
    for line in ["init -q", "add tenter.toml", "commit -qm first", "worktree add -q trees/fix"] {
        world.git(line);
    }
    assert_eq!(world.session_in("trees/fix").bash("make").permission_decision, Some(Allow));
}

#[test]
fn a_policy_given_as_text_includes_packs_and_no_relative_path() {
    assert!(Policy::parse("include = 'pack:read-only'").is_ok());
    assert_holds(Policy::parse(TEAM).unwrap_err().cause(), &["given as text"]);
}

#[test]
fn every_pack_is_in_the_manual_and_passes_its_examples() {
    let manual = include_str!("../../../../docs/policy.md");
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/packs")).unwrap();
    let name = |file: fs::DirEntry| format!("pack:{}", file.path().file_stem().unwrap().display());
    let packs: Vec<_> = files.map(|file| name(file.unwrap())).collect();
    packs.iter().for_each(|pack| assert_holds(manual, &[&format!("| `{pack}` |")]));

    // Beside this one, `check` rightly warns that what the others allow has no effect.
    for group in <[Vec<_>; 2]>::from(packs.iter().partition(|pack| *pack == "pack:read-only")) {
        let world = World::with(&format!("include = {group:?}"));
        let layers = world.policy().load(&world.project()).unwrap();
        let review = layers.check(tenter_hosts::COPILOT);
        assert_eq!(review.problems, []);
        assert!(review.examples >= 2 * layers.iter().map(|it| it.rule_count()).sum::<usize>());
    }
}

#[test]
fn what_is_included_twice_counts_once_and_stays_as_last_trusted() {
    let world = with_team("include = ['pack:ci', 'common.toml']");
    world.file("../team/common.toml", rule("deny", "command = 'make'"));
    world.file("last.toml", rule("deny", "command = 'just'"));
    let world = world
        .trusted("include = ['../team/base.toml', 'pack:ci', '../team/common.toml', 'last.toml']");
    assert_eq!(trust_of(&world), [Trust::Trusted; 5]);
    world.expect(Some(Deny), &["make", "just"]);
    world.file("tenter.toml", "");
    world.expect(Some(Deny), &["make", "just"]);
}

#[test]
fn a_file_that_is_both_observed_and_enforced_is_enforced() {
    let world = with_team("mode = 'observe'\ninclude = 'pack:ci'")
        .trusted("include = ['../team/base.toml', 'pack:ci']");
    world.expect(Some(Ask), &["gh workflow run deploy.yml"]);
}

#[test]
fn the_read_only_pack_lets_an_agent_read_and_change_nothing() {
    let world = World::with("include = 'pack:read-only'");
    world.expect(Some(Allow), &["git diff | head", "grep -rn TODO . 2>/dev/null"]);
    world.expect(Some(Deny), &["touch a", "ls > a", "git commit -m x", "npm test", "ls; $tool"]);
    let session = world.session();
    for path in ["a.txt", "../a.txt", ".config/a"] {
        assert_eq!(session.decide("create", json!({"path": path, "file_text": ""})), Some(Deny));
    }
    assert_eq!(session.decide("view", json!({"path": "a.txt"})), Some(Allow));
    assert_eq!(session.decide("tracker-close", json!({"number": 1})), Some(Ask));
    assert_eq!(session.decide("ask_user", json!({"question": "Which?"})), None);
}
