//! `branch`, on a real repository. The commands under test are only text.

use serde_json::json;

use crate::world::{ALLOW, ASK, DENY, World, rule};

const NOT_ON_MAIN: &str = "command = ['git commit', 'git push']\nbranch = ['main', 'release/*']";

/// A repository with the branches `main`, `release/1` and `work`.
fn on(branch: &str, policy: &str) -> World {
    let world = World::with(&format!("guard.mode = 'off'\n{policy}"));
    world.file("a.txt", "");
    for line in [
        "init -q",
        "add .",
        "commit -qm start",
        "branch release/1",
        "pack-refs --all",
        "branch work",
    ] {
        world.git(line);
    }
    world.git(&format!("checkout -q {branch}"));
    world
}

#[test]
fn a_command_acts_on_what_is_checked_out_by_then() {
    let world = on("main", &rule("deny", NOT_ON_MAIN));
    world.expect(
        DENY,
        &[
            "git commit -m x",
            "git push",
            "git push origin HEAD",
            "git checkout a.txt && git commit",
            "git checkout work -- a.txt && git commit",
            "git branch new && git commit",
            "git commit && git switch work",
            "git switch work && git switch main && git commit",
        ],
    );
    world.expect(None, &[
        "git switch -c new && git add . && git commit -m \"$(cat message)\" && git push -u origin HEAD",
        "git checkout -b fix/$id && git commit",
        "git checkout work && git commit",
        "git switch --detach && git commit",
        "git push origin work",
        "git push --tags",
        "git worktree add -b new ../new && cd ../new && git commit",
        "git log main",
    ]);
    // The switch may fail, and the commit is then made all the same.
    world.expect(
        ASK,
        &[
            "git switch work; git commit",
            "git switch work || git commit",
            "git checkout gone.txt && git commit",
        ],
    );
}

#[test]
fn a_branch_is_reached_from_another() {
    let world = on("work", &rule("deny", NOT_ON_MAIN));
    world.expect(
        DENY,
        &[
            "git switch main && git commit",
            "git checkout release/1 && git commit",
            "git checkout -t origin/main && git commit",
            "git push origin HEAD:main",
            "git push origin work +work:refs/heads/release/2",
            "git push origin :main",
            "git push --delete origin main",
            "git push --all",
            "git push origin 'refs/heads/*:refs/heads/*'",
            "git -c remote.origin.push=HEAD:main push",
            "git config remote.origin.push HEAD:main && git push",
            "git config push.default matching; git push",
        ],
    );
    world.expect(
        ASK,
        &[
            "git push origin \"$name\"",
            "git switch - && git commit",
            "cd \"$there\" && git commit",
            "git branch -M work main && git commit",
        ],
    );
    world.expect(
        None,
        &[
            "git commit",
            "git push",
            "git push origin main:work",
            "git push origin mainline",
            "git branch -m a b && git commit",
        ],
    );
    world.git("config push.default upstream");
    world.git("config branch.work.merge refs/heads/main");
    world.expect(DENY, &["git push"]);
    on("work", &rule("deny", "branch = 'main'"))
        .expect(DENY, &["git subtree push -P a origin main"]);
}

#[test]
fn each_worktree_has_its_own_branch_and_a_detached_head_has_none() {
    let world = on(
        "--detach",
        &(rule("deny", NOT_ON_MAIN) + &rule("ask", "write = '*.txt'\nbranch = 'main'")),
    );
    world.git("worktree add -q ../other main");
    world.expect(
        None,
        &["git commit", "echo x > a.txt", "git -C ../other switch work && git -C ../other commit"],
    );
    world.expect(
        DENY,
        &[
            "git -C ../other commit",
            "cd ../other && git commit",
            "git switch work && git -C ../other commit",
            "git push origin HEAD:main",
        ],
    );
    let edit = |path| world.session().decide("edit", json!({"path": path}));
    assert_eq!((edit("a.txt"), edit("../other/new/b.txt")), (None, ASK));
}

#[test]
fn an_allow_needs_every_branch_for_certain() {
    let world = on("work", &rule("allow", "command = 'git push'\nbranch = 'work*'"));
    world.expect(ALLOW, &["git push", "git push origin work work2"]);
    world.expect(
        None,
        &[
            "git push origin work main",
            "git push --all",
            "git push origin work$x",
            "git push --tags",
        ],
    );
}

#[test]
fn a_tool_of_a_server_may_name_its_branch() {
    let world = on("work", &rule("deny", "tool = 'github-*'\nbranch = 'main'"));
    let session = world.session();
    assert_eq!(session.decide("github-push_files", json!({"branch": "main"})), DENY);
    assert_eq!(session.decide("github-push_files", json!({"branch": "new"})), None);
}

#[test]
fn a_rule_against_edits_lets_the_agent_leave_the_branch() {
    let world = on("main", &rule("deny", "write = '**'\nbranch = 'main'"));
    world.expect(DENY, &["touch b", "echo x > b", "git checkout a.txt"]);
    world.expect(
        None,
        &["git checkout work", "git checkout -b new main && echo x > b", "cat a.txt"],
    );
}
