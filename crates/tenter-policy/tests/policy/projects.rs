//! A repository is one project, with its worktrees, and keeps its restrictions in nested ones.

use std::fs;

use serde_json::json;
use tenter_hooks::Decision::{self, Allow, Ask, Deny};

use crate::world::{Session, World, rule};

const MIGRATION: &str = "apps/api/database/migrations/001.php";
const WORKTREES: [&str; 3] = [".", "../wt", ".claude/worktrees/w1"];

fn policy() -> String {
    rule("deny", "write = 'apps/api/database/migrations/**'") + &rule("allow", "command = 'make'")
}

fn with_worktrees(world: World) -> World {
    world.file(MIGRATION, "");
    for line in ["init -q", "add .", "commit -qm first"] {
        world.git(line);
    }
    WORKTREES[1..].iter().for_each(|folder| world.git(&format!("worktree add -q {folder}")));
    world
}

fn edit(session: &Session, path: impl serde::Serialize) -> Option<Decision> {
    session.decide("edit", json!({"path": path}))
}

#[test]
fn a_path_is_matched_from_the_root_of_the_worktree_that_holds_it() {
    let world = with_worktrees(World::new().trusted(&policy()));
    for start in WORKTREES {
        let session = world.session_in(start);
        assert_eq!(session.bash("make").permission_decision, Some(Allow), "trust in {start}");
        for root in WORKTREES.map(|folder| world.project().join(folder)) {
            assert_eq!(edit(&session, root.join(MIGRATION)), Some(Deny), "{start}: {root:?}");
            assert_eq!(edit(&session, root.join("docs").join(MIGRATION)), None);
            let removal = session.bash(&format!("rm -r '{}/apps'", root.display()));
            assert_eq!(removal.permission_decision, Some(Deny), "{start}: {root:?}");
        }
    }
}

#[test]
fn a_worktree_has_the_main_ones_rules_before_they_are_committed() {
    for committed in [World::new(), World::new().trusted("")] {
        let world = with_worktrees(committed).trusted(&policy());
        for start in WORKTREES {
            assert_eq!(edit(&world.session_in(start), MIGRATION), Some(Deny), "{start}");
        }
    }
}

#[test]
fn a_nested_repository_keeps_the_outer_restrictions_and_gains_no_allowance() {
    let settings = "masking.patterns.badge = 'B-\\d+'\nguard.mode = 'off'\n";
    let world = World::new().trusted(&format!("{settings}{}", policy()));
    world.git("init -q apps/api");
    let inner = world.file("apps/api/tenter.toml", rule("allow", "tool = 'edit'"));
    tenter_policy::trust(&inner, &world.home()).unwrap();

    let session = world.session_in("apps/api");
    assert_eq!(edit(&session, "database/migrations/001.php"), Some(Deny));
    assert_eq!(edit(&session, MIGRATION), Some(Allow));
    assert!(!session.shown("B-12").contains("B-12"));
    let decisions = ["make", "git reset --hard"].map(|it| session.bash(it).permission_decision);
    assert_eq!(decisions, [None, Some(Deny)]);
}

#[test]
fn an_empty_git_folder_switches_no_rule_off() {
    let world = World::new().trusted(&policy());
    fs::create_dir_all(world.project().join("apps/api/.git")).unwrap();
    assert_eq!(world.session_in("apps/api").bash("make").permission_decision, Some(Allow));
}

#[test]
fn a_rule_tells_changing_a_file_from_creating_one() {
    let world = World::with(&rule("deny", "write = 'db/**'\nexisting = true"));
    world.file("db/001.sql", "");
    for (line, decision) in [
        ("echo x >> db/001.sql", Some(Deny)),
        ("sed -i s/a/b/ db/*.sql", Some(Deny)),
        ("mv db/001.sql db/002.sql", Some(Deny)),
        ("cp new.sql db/001.sql", Some(Deny)),
        ("rm -r db", Some(Deny)),
        ("echo x > db/$name", Some(Ask)),
        ("echo x > db/002.sql", None),
        ("cp db/001.sql db/002.sql", None),
        ("cp new.sql db/", None),
        ("mkdir -p db && touch db/002.sql", None),
        ("cat db/001.sql", None),
    ] {
        assert_eq!(world.decide(line), decision, "{line}");
    }
    let world = world.user(&rule("allow", "write = 'db/**'\nexisting = false"));
    assert_eq!(
        ["db/001.sql", "db/002.sql"].map(|it| edit(&world.session(), it)),
        [None, Some(Allow)]
    );
}

#[test]
fn an_invalid_inherited_file_gives_way_to_the_version_last_trusted() {
    let world = with_worktrees(World::new().trusted(&policy()));
    world.git("init -q apps/api");
    let load = |folder| world.policy().load(&world.project().join(folder));
    for invalid in ["<<<<<<< HEAD", "masking.patterns.badge = '('"] {
        world.file("tenter.toml", invalid);
        for start in ["../wt", "apps/api"] {
            let session = world.session_in(start);
            assert_eq!(session.bash("ls").permission_decision, None, "{start}: {invalid}");
            assert_eq!(edit(&session, world.project().join(MIGRATION)), Some(Deny));
            let notice = load(start).unwrap().waiting_for_trust().unwrap();
            assert!(notice.contains("tenter.toml:1:") && notice.contains("trusted last"));
        }
        assert_eq!(world.decide("ls"), Some(Deny), "the session's own file");
    }
    tenter_policy::distrust(&world.project().join("tenter.toml"), &world.home()).unwrap();
    assert!(load("../wt").is_err());
}
