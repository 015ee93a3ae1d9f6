//! A project's policy that changes, as by `git pull`, loses no protection.

use std::fs;

use serde_json::json;
use tenter_home::Project;
use tenter_hooks::Decision::{Allow, Ask, Deny};
use tenter_policy::PendingRemoval;

use crate::world::{World, assert_holds, rule};

const RESTRICTIONS: &str = r"
permissions.unattended = true
masking.patterns.badge = 'BADGE-\d{6}'
guard.rules.credentials = 'deny'
recovery.max_calls_per_prompt = 2
results.max_bytes = 1000
audit.required = true
prompt.block = [{ name = 'customers', pattern = 'CUST-' }]

[[rule]]
name = 'no-make'
decision = 'deny'
command = 'make'
";

#[track_caller]
fn assert_restricted(world: &World) {
    let (session, settings) = (world.session(), world.settings());
    assert!(settings.unattended && settings.audit.required);
    assert!(!session.shown("BADGE-123456").contains("123456"));
    assert!(session.shown(&"line\n".repeat(400)).len() <= 1000);
    assert_eq!(session.prompt("CUST-1").findings.len(), 1);
    assert_holds(&world.reason("cat .env"), &["`credentials.read` (built-in guard) denies"]);
    assert_eq!(world.reason("make").matches("no-make").count(), 1);
    assert_eq!([(); 3].map(|()| session.bash("ls").permission_decision), [None, None, Some(Deny)]);
}

fn waiting(world: &World) -> Option<String> {
    world.policy().load(&world.project()).unwrap().waiting_for_trust()
}

#[test]
fn what_only_restricts_needs_no_trust() {
    for world in [World::new(), World::new().trusted("prompt.context = 'a'")] {
        let world = world.untrusted(RESTRICTIONS);
        assert_restricted(&world);
        assert_eq!(waiting(&world), None);
    }
    let world = World::new().trusted(RESTRICTIONS);
    let world = world.untrusted(&format!("{RESTRICTIONS}{}", rule("ask", "command = 'touch'")));
    assert_restricted(&world);
    assert_eq!(waiting(&world), None);
}

#[test]
fn a_restriction_that_a_change_drops_holds_until_the_change_is_trusted() {
    for change in [String::new(), format!("mode = 'observe'\n{RESTRICTIONS}")] {
        let world = World::new().trusted(RESTRICTIONS).untrusted(&change);
        assert!(world.settings().unattended);
        assert!(!world.session().shown("BADGE-123456").contains("123456"));
        assert_holds(&world.reason("make"), &["as last trusted"]);
        assert_holds(&waiting(&world).unwrap(), &["has changed", "`tenter trust`"]);
        assert_eq!(world.trusted(&change).decide("make"), None);
    }
    assert_restricted(&World::new().trusted(RESTRICTIONS).untrusted(""));
}

#[test]
fn an_untrusted_guard_setting_counts_only_where_it_is_stricter() {
    let world = World::new().untrusted("guard.rules.git.reset-hard = 'ask'");
    assert_eq!(world.decide("git reset --hard"), Some(Deny));
    assert!(waiting(&world).is_some());
    assert_eq!(world.user("guard.mode = 'off'").decide("git reset --hard"), Some(Ask));
}

#[test]
fn a_session_is_told_once_for_each_content_that_waits() {
    let world = World::new().untrusted(&rule("allow", "command = 'ls'"));
    let is_told = |session| world.settings().notice.unwrap()(session).is_some();
    assert_eq!(["one", "one", "two"].map(is_told), [true, false, true]);
    world.file("tenter.toml", rule("allow", "command = 'pwd'"));
    assert_eq!(["one", "one"].map(is_told), [true, false]);
}

#[test]
fn a_version_trusted_before_stays_trusted_until_trust_is_revoked() {
    let (old, new) = (rule("allow", "command = 'ls'"), rule("deny", "command = 'ls'"));
    let world = World::new().trusted(&old).trusted(&new).untrusted(&old);
    assert_eq!(world.decide("ls"), Some(Allow));
    tenter_policy::distrust(&world.project().join("tenter.toml"), &world.home()).unwrap();
    assert_eq!(world.decide("ls"), None);
    assert_eq!(fs::read_dir(world.home().data().join("trust")).unwrap().count(), 0);
}

#[test]
fn a_record_of_the_first_release_opens_in_any_worktree() {
    let policy = rule("allow", "command = 'ls'");
    for folder in ["my project", "beside"] {
        let world = World::new().untrusted(&policy);
        for line in ["init -q", "add .", "commit -qm first", "worktree add -q ../beside"] {
            world.git(line);
        }
        let file = world.path(folder).join("tenter.toml").display().to_string();
        let record = json!({"version": 1, "file": file, "content": blake3::hash(policy.as_bytes()).to_string()});
        let records = world.home().data().join("trust");
        fs::create_dir_all(&records).unwrap();
        fs::write(records.join(blake3::hash(file.as_bytes()).to_string()), record.to_string())
            .unwrap();
        let decide = || world.session_in(&format!("../{folder}")).bash("ls").permission_decision;
        assert_eq!(decide(), Some(Allow));

        fs::write(&file, "").unwrap();
        tenter_policy::trust(file.as_ref(), &world.home()).unwrap();
        fs::write(&file, &policy).unwrap();
        assert_eq!(decide(), Some(Allow));
    }
}

#[test]
fn a_branch_with_no_policy_keeps_the_restrictions_until_the_removal_is_accepted() {
    let world = World::new().trusted(&format!("{RESTRICTIONS}{}", rule("allow", "command = 'id'")));
    for line in ["init -q", "commit -qm a --allow-empty", "branch old", "add .", "commit -qm b"] {
        world.git(line);
    }
    let removal = || PendingRemoval::find(&Project::find(&world.project()), &world.home());
    assert!(removal().is_none());

    world.git("switch -q old");
    assert_restricted(&world);
    assert_eq!(world.decide("id"), None);
    assert_holds(&world.settings().notice.unwrap()("one").unwrap(), &["is gone", "`tenter trust`"]);
    world.git("init -q nested");
    assert_eq!(world.session_in("nested").bash("make").permission_decision, Some(Deny));

    removal().unwrap().accept().unwrap();
    assert_eq!((world.decide("make"), waiting(&world)), (None, None));

    // Accepting the removal accepts no change, and lasts only until the next trust.
    let world = world.untrusted("");
    assert_eq!(world.decide("make"), Some(Deny));
    let world = world.trusted(RESTRICTIONS);
    fs::remove_file(world.project().join("tenter.toml")).unwrap();
    assert_restricted(&world);
}

#[test]
fn what_a_trusted_policy_keeps_is_still_kept_when_it_changes_or_goes() {
    let kept = |world: &World| {
        let layers = world.policy().load(&world.project()).unwrap();
        let limit = layers.checkpoint_store().unwrap().settings().max_file_bytes;
        (layers.makes_checkpoints(), !world.settings().audit.disabled, limit)
    };
    let more = "undo.enabled = true\naudit.enabled = true\nundo.max_file_bytes = 500_000_000\n";
    let world = World::with("undo.enabled = false\naudit.enabled = false").untrusted(more);
    assert_eq!(kept(&world), (false, false, 100_000_000));
    let world = world.trusted(more).untrusted(&format!("{more}# a comment"));
    assert_eq!(kept(&world), (true, true, 500_000_000));
    fs::remove_file(world.project().join("tenter.toml")).unwrap();
    assert_eq!(kept(&world), (true, true, 500_000_000));
    let world = world.trusted("undo.max_file_bytes = 1").untrusted("");
    assert_eq!(kept(&world), (false, false, 100_000_000));
}
