//! `rewrite` and `context`. Every command here is only text.

use serde_json::json;
use tenter_hooks::{Hooks, PreToolUseReply};
use tenter_hosts::{Adapter, HostFallbacks};
use tenter_policy::Policy;

use crate::world::{ALLOW, ASK, DENY, Session, World, assert_holds, fake_token, rule};

const MIGRATIONS: &str = "[[rule]]\nname = 'm'\nwrite = 'db/**'\ncontext = 'Add a new one.'\n";

fn rewrite(command: &str, new: &str) -> String {
    format!("[[rule]]\nname = '{command}'\ncommand = '{command}'\nrewrite = '''{new}'''\n")
}

fn new_command(reply: PreToolUseReply) -> Option<String> {
    Some(reply.modified_args?["command"].as_str()?.to_owned())
}

#[test]
fn the_matched_words_are_replaced_and_all_else_is_kept() {
    let rules = [
        ("npm install", "pnpm install"),
        ("npm run", "pnpm run"),
        ("pip install", "uv pip install"),
        ("python -m pytest", "pytest"),
        ("git push -f|--force", "git push --force-with-lease"),
        ("ruff", "uv run ruff"),
        ("say", "echo 'a; b'"),
    ];
    let policy = rules.map(|(old, new)| rewrite(old, new)).concat();
    let session = World::with(&format!("guard.mode = 'off'\n{policy}")).session();
    for (old, new) in [
        (
            "npm install  'a b' \"$c\" d\\ é # npm install",
            "pnpm install  'a b' \"$c\" d\\ é # npm install",
        ),
        (
            "cd é && CI=1 npm i -D a 2>&1 | tail; npm install\r\n",
            "cd é && CI=1 pnpm install -D a 2>&1 | tail; pnpm install\r\n",
        ),
        ("echo npm install \"$(npm install)\"", "echo npm install \"$(pnpm install)\""),
        (
            "for a in b c; do timeout 9 'npm' install $a; done",
            "for a in b c; do timeout 9 pnpm install $a; done",
        ),
        ("npm --prefix app install", "pnpm --prefix app install"),
        ("npm t", "pnpm run test"),
        ("pip install -r a.txt", "uv pip install -r a.txt"),
        ("python -m pytest -q", "pytest -q"),
        ("git -C a push origin b -f", "git -C a push origin b --force-with-lease"),
        ("ruff check; uv run ruff format", "uv run ruff check; uv run ruff format"),
        ("say c", "echo 'a; b' c"),
    ] {
        let reply = session.bash(old);
        assert_eq!((reply.permission_decision, new_command(reply).as_deref()), (None, Some(new)));
    }
    for line in [
        "cat <<EOF\nnpm install\nEOF",
        "npm view install",
        ".venv/bin/pip install a",
        "ssh a npm install",
        "uv run python -m ruff",
    ] {
        assert_eq!(session.bash(line), PreToolUseReply::new(), "{line}");
    }
    let reply = session
        .call("bash", json!({"description": "ruff", "command": "ruff", "mode": "sync"}))
        .reply;
    assert_eq!(
        reply.modified_args,
        Some(json!({"description": "ruff", "command": "uv run ruff", "mode": "sync"}))
    );
    assert_holds(&reply.additional_context.unwrap(), &["Rule `ruff`", "`uv run ruff`"]);
}

#[test]
fn words_that_cannot_be_replaced_are_denied_with_the_new_ones() {
    let world = World::with(&rewrite("npm install", "pnpm install"));
    for line in [
        "npm install; sh -c 'npm install'",
        "echo `npm install`",
        "a=npm; $a install",
        "python3 -m npm install",
    ] {
        assert_eq!(world.decide(line), DENY, "{line}");
        assert_holds(&world.reason(line), &["Use `pnpm install`"]);
    }
}

#[test]
fn only_the_new_command_is_judged() {
    let policy = rewrite("tidy", "git reset --hard") + &rewrite("npm", "pnpm");
    let world = World::with(
        &(policy
            + &rule("allow", "command = ['tidy', 'pnpm test']")
            + &rule("deny", "command = ['npm', 'pnpm publish']")),
    );
    assert_eq!(world.decide("tidy"), DENY);
    assert_holds(&world.reason("tidy"), &["git.reset-hard"]);
    assert_holds(&world.reason("npm test; git reset --hard"), &["git.reset-hard"]);
    assert_eq!(
        [world.decide("npm test"), world.decide("npm publish"), world.decide("npm ls")],
        [ALLOW, DENY, None]
    );
}

#[test]
fn no_rewrite_starts_another_and_order_does_not_matter() {
    let mut rules = [rewrite("a", "b"), rewrite("b", "a"), rewrite("a x", "c")];
    for _ in 0..2 {
        let reply = World::with(&rules.concat()).session().bash("a; b; a x");
        assert_eq!(new_command(reply).unwrap(), "b; a; c");
        rules.reverse();
    }
}

#[test]
fn only_a_trusted_and_enforced_rule_rewrites_or_adds_context() {
    let policy = rewrite("touch", "mkdir") + MIGRATIONS;
    let observed = World::with(&format!("mode = 'observe'\n{policy}"));
    let untrusted = World::new().untrusted(&policy);
    for world in [&observed, &untrusted] {
        assert_eq!(world.session().bash("touch db/a"), PreToolUseReply::new());
    }
    assert!(untrusted.policy().load(&untrusted.project()).unwrap().waiting_for_trust().is_some());
    let reply = World::new().trusted(&policy).session().bash("touch db/a");
    assert_holds(reply.additional_context.as_ref().unwrap(), &["Add a new one."]);
    assert_eq!(new_command(reply).unwrap(), "mkdir db/a");
}

fn file_hook_reply(world: &World, host: &str, hooks: Hooks, line: &str) -> PreToolUseReply {
    let adapter = Adapter::named(host).unwrap();
    let policy = HostFallbacks { policy: world.policy().as_file_hook(), adapter };
    Session::open(&hooks.policy(policy), &world.project()).bash(line)
}

#[track_caller]
fn assert_denied_with(reply: PreToolUseReply, command: &str) {
    assert_eq!((reply.permission_decision, reply.modified_args), (DENY, None));
    assert_holds(&reply.permission_decision_reason.unwrap(), &["Run this instead", command]);
}

#[test]
fn a_host_that_would_run_the_old_command_is_given_a_denial_whoever_asks() {
    let check =
        "[[run]]\nname = 'c'\non = 'before_tool'\ncommand = 'pnpm pack'\nprogram = 'true'\n";
    let policy =
        rewrite("npm", "pnpm") + &rewrite("tidy", "rm") + &rule("ask", "command = 'pnpm publish'");
    let world =
        World::with(&format!("undo.max_file_bytes = 10\n{policy}")).trusted(check).untrusted("");
    world.file("big", "more than ten bytes");
    let reply = |hooks, line| file_hook_reply(&world, "copilot", hooks, line);

    assert_eq!(new_command(reply(Hooks::new(), "npm ls")).unwrap(), "pnpm ls");
    // A rule asks, a check that waits for trust, the checkpoint, and a hook before the policy.
    assert_denied_with(reply(Hooks::new(), "npm publish --tag a"), "pnpm publish --tag a");
    assert_denied_with(reply(Hooks::new(), "npm pack"), "pnpm pack");
    assert_denied_with(reply(Hooks::new(), "tidy big"), "rm big");
    let asking = Hooks::new().pre_tool_use(|_| PreToolUseReply::ask("sure?"));
    assert_denied_with(reply(asking, "npm ls"), "pnpm ls");
    assert_eq!(reply(Hooks::new(), "rm big").permission_decision, ASK);
}

#[test]
fn a_host_that_cannot_rewrite_is_given_the_new_command_masked() {
    let (world, token) = (World::with(&rewrite("npm", "pnpm")), fake_token());
    let reply = file_hook_reply(&world, "qwen", Hooks::new(), &format!("npm ls {token}"));
    assert!(!format!("{reply:?}").contains(&token));
    assert_denied_with(reply, "pnpm ls");
}

#[test]
fn context_is_told_once_to_each_agent_and_decides_nothing() {
    let world = World::with(MIGRATIONS);
    let edit = |session: &Session, path| session.call("edit", json!({"path": path})).reply;
    let (told, silent) = (PreToolUseReply::new().context("Add a new one."), PreToolUseReply::new());
    let session = world.session();
    assert_eq!(
        ["a", "db/a", "db/b"].map(|path| edit(&session, path)),
        [&silent, &told, &silent].map(Clone::clone)
    );
    assert_eq!(edit(&world.file_hook(), "db/a"), told);
    assert_eq!(edit(&world.file_hook(), "db/b"), silent);
    assert_eq!(edit(&world.file_hook().of_subagent("task"), "db/b"), told);
}

#[test]
fn a_wrong_effect_is_named_with_a_remedy() {
    for (lines, part) in [
        ("command = 'a'", "needs a `decision`, a `rewrite` or a `context`"),
        ("tool = 'bash'\nrewrite = 'b'", "words that `command` matches"),
        ("command = 'a'\nrewrite = 'b'\ndecision = 'allow'", "a rule of its own"),
        ("command = 'a'\nrewrite = 'b && c'", "words of one command"),
        ("command = 'a'\nrewrite = ' '", "use `decision`"),
        ("command = 'a'\ncontext = ''", "is empty"),
    ] {
        let error = Policy::parse(&format!("[[rule]]\nname = 'r'\n{lines}")).unwrap_err();
        assert!(error.line().is_some());
        assert_holds(&error.to_string(), &[part]);
    }
}
