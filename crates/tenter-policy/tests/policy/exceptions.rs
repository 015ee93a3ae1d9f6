//! One false alarm of the guard can be silenced alone.

use serde_json::json;
use tenter_hooks::Decision::{Ask, Deny};
use tenter_policy::{Call, ExceptionAdvice, Policy};

use crate::world::{World, assert_holds};

const TESTING: &str = "[[guard.except]]\nrule = 'credentials.read'\npath = '.env.testing'\n";

fn advice(world: &World, line: &str) -> Vec<ExceptionAdvice> {
    let (args, cwd) = (json!({"command": line}), world.project());
    let tool = (tenter_hosts::COPILOT.describe)("bash", &args);
    let layers = world.policy().load(&cwd).unwrap();
    layers
        .explain(&Call { tool: &tool, args: &args, agent_type: None, cwd: &cwd })
        .unwrap()
        .exceptions
}

#[test]
fn an_exception_frees_its_path_and_nothing_beside_it() {
    let world = World::new().trusted(TESTING);
    assert_eq!(world.decide("cat .env.testing apps/api/.env.testing"), None);
    assert_eq!(world.session().decide("view", json!({"path": ".env.testing"})), None);
    for line in
        ["cat .env.testing ~/.ssh/id_rsa", "cat .env.testing; cat .env", "cat ../.env.testing"]
    {
        assert_eq!(world.decide(line), Some(Ask), "{line}");
    }
    assert_eq!(World::new().untrusted(TESTING).decide("cat .env.testing"), Some(Ask));
}

#[cfg(unix)]
#[test]
fn a_link_with_an_excepted_name_frees_no_other_file() {
    let world = World::new().trusted(TESTING);
    std::os::unix::fs::symlink(world.file(".env", ""), world.project().join(".env.testing"))
        .unwrap();
    assert_eq!(world.decide("cat .env.testing"), Some(Ask));
}

#[test]
fn a_command_is_excepted_word_for_word() {
    let world = World::with(
        "guard.except = [{ rule = 'git', command = ['git reset --hard', 'git clean -fd build *'] }]",
    );
    for line in ["git reset --hard", "sh -c 'git reset --hard'", "git clean -fd build -x"] {
        assert_eq!(world.decide(line), None, "{line}");
    }
    for line in ["git reset --hard HEAD~3", "git reset --hard && git reset --hard $x"] {
        assert_eq!(world.decide(line), Some(Deny), "{line}");
    }
}

#[test]
fn the_lines_that_explain_gives_silence_that_call_alone() {
    for (line, neighbour) in [
        ("cat README.md .env.testing", "cat .env.testing sub/.env.testing"),
        ("make && git push --force origin scratch", "git push --force origin scratch main"),
        ("psql -c 'drop table \"it''s\"'", "psql -c 'drop table users'"),
    ] {
        let [ExceptionAdvice::Add { lines, .. }] = &advice(&World::new(), line)[..] else {
            panic!("no advice for {line}")
        };
        let world = World::new().trusted(lines);
        assert_eq!(world.decide(line), None, "{lines}");
        assert!(world.decide(neighbour) >= Some(Ask), "{lines}");
    }
}

#[test]
fn an_organisation_chooses_whether_a_project_may_make_exceptions() {
    for (organisation, may) in [
        ("guard.rules.git = 'deny'", true),
        ("guard = { mode = 'enforce', allow_exceptions = true }", true),
        ("guard.mode = 'enforce'", false),
        ("guard.allow_exceptions = false", false),
    ] {
        let world = World::new().organisation(organisation);
        let advised =
            matches!(advice(&world, "cat .env.testing")[..], [ExceptionAdvice::Add { .. }]);
        let world = world.trusted(TESTING);
        let review = world.policy().load(&world.project()).unwrap().check(tenter_hosts::COPILOT);
        let outcome =
            [advised, world.decide("cat .env.testing").is_none(), review.problems.is_empty()];
        assert_eq!(outcome, [may; 3], "{organisation}");
    }
}

#[test]
fn check_advises_no_setting_that_a_higher_layer_overrules() {
    let allow = crate::world::rule("allow", "command = 'git reset --hard'");
    for (organisation, advises) in [("", true), ("guard.mode = 'enforce'", false)] {
        let world = World::new().organisation(organisation).trusted(&allow);
        let review = world.policy().load(&world.project()).unwrap().check(tenter_hosts::COPILOT);
        assert_eq!(review.problems[0].note.help.is_some(), advises);
    }
}

#[test]
fn a_faulty_exception_is_named() {
    for (keys, fault) in [
        ("rule = 'credential.read', path = 'a'", "did you mean `credentials.read`?"),
        ("rule = 'git'", "no `path` and no `command`"),
        ("rule = 'git', command = '*'", "names no program"),
        ("rule = 'git', path = '../a'", "holds `..`"),
    ] {
        let error = Policy::parse(&format!("guard.except = [{{ {keys} }}]")).unwrap_err();
        assert_holds(&error.to_string(), &[fault]);
    }
}
