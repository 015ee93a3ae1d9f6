//! `tenter suggest`, on a log that the real chain wrote.

use serde_json::{Value, json};
use tenter_audit::AuditLog;
use tenter_hooks::{Chain, Hooks, PreToolUse};
use tenter_policy::Policy;

use super::{NO_COMMIT, Project};

impl Project {
    fn record(&self, times: usize, calls: impl IntoIterator<Item = (&'static str, Value)>) {
        let (home, folder) = (self.0.tenter_home(), self.0.project());
        let policy = Policy::from_file(folder.join("tenter.toml")).unwrap().home(&home);
        let hooks = Hooks::new().policy(policy).audit(AuditLog::at(&home));
        let chain = Chain::open_inline(&hooks, tenter_hosts::COPILOT, "session", folder);
        for (tool, args) in calls {
            let call =
                json!({"sessionId": "session", "cwd": folder, "toolName": tool, "toolArgs": args});
            let call: PreToolUse = serde_json::from_value(call).unwrap();
            (0..times).for_each(|_| drop(chain.run_inline(call.clone())));
        }
    }

    fn record_commands(&self, times: usize, lines: &[&str]) {
        self.record(times, lines.iter().map(|line| ("bash", json!({"command": line}))));
    }

    fn suggest(&self) -> String {
        let (status, printed) = self.run(&["suggest", "--limit", "50"]);
        assert_eq!(status, 0, "{printed}");
        printed
    }
}

const QUICK: &str = "undo.enabled = false\n";

/// The pattern of each rule, in order.
fn patterns(printed: &str) -> Vec<String> {
    let policy: Value = toml::from_str(printed).unwrap();
    let keys = ["command", "write", "read", "url", "tool"];
    let pattern = |rule: &Value| keys.iter().find_map(|key| rule[key].as_str()).unwrap().to_owned();
    policy["rule"].as_array().into_iter().flatten().map(pattern).collect()
}

#[test]
fn the_rules_that_save_most_come_first_and_work_as_printed() {
    let project = Project::with(QUICK);
    project.expect(&["suggest"], 0, &["# No rule to suggest"]);
    project.record_commands(3, &["cargo test -q", "cd src && cargo test parser | tail -5"]);
    project.record_commands(1, &["make once"]);
    project.record(5, [("create", json!({"path": "src/a/b.rs", "file_text": ""}))]);
    project.record(4, [("web_fetch", json!({"url": "https://docs.rs/regex?search=x"}))]);
    project.record(2, [("tracker-list_issues", json!({})), ("view", json!({"path": "src/a.rs"}))]);

    let printed = project.suggest();
    let expected = ["cargo test", "src/**", "https://docs.rs", "tail", "tracker-list_issues"];
    assert_eq!(patterns(&printed), expected, "{printed}");
    assert!(printed.contains("17 of the 18 calls"), "{printed}");
    assert!(printed.contains("# 6 calls, such as:\n#   cargo test -q\n"), "{printed}");
    assert_eq!(patterns(&project.run(&["suggest", "--limit", "1"]).1), ["src/**"]);

    project.write("tenter.toml", &printed);
    project.expect(&["trust"], 0, &[]);
    project.expect(&["check", "--strict"], 0, &[]);
    project.assert_decides(
        "allow",
        &["cargo test | tail", "write src/c.rs", "fetch https://docs.rs/a"],
    );
    project.assert_decides("none", &["cargo publish --dry-run", "curl https://docs.rs"]);
    assert_eq!(patterns(&project.suggest()), [""; 0]);
}

#[test]
fn nothing_is_suggested_that_covers_a_stopped_call() {
    let no_vendor = "[[rule]]\nname = 'v'\ndecision = 'ask'\nwrite = 'lib/vendor'\n";
    let amend = NO_COMMIT.replace("git commit", "git commit --amend");
    let project = Project::with(&format!("{QUICK}permissions.default = 'ask'\n{amend}{no_vendor}"));
    project.write(".env", "A=1");
    project
        .record_commands(2, &["git push origin fix", "git commit -m x", "cat notes", "git status"]);
    project.record(2, [("create", json!({"path": "lib/a.rs", "file_text": ""}))]);
    assert_eq!(patterns(&project.suggest()).len(), 5);

    project.record_commands(
        1,
        &["git -c a=b push --force", "git commit --amend", "cat .env", "touch lib/vendor/a"],
    );
    project.write("tenter.toml", "guard.mode = 'off'");
    let printed = project.suggest();
    assert_eq!(patterns(&printed), ["git status"]);
    assert!(printed.contains("was stopped: 4 rules"), "{printed}");
}

#[test]
fn nothing_is_suggested_that_would_allow_any_program() {
    let project = Project::with(QUICK);
    project.record_commands(
        2,
        &[
            "python3.12 tool.py",
            "python -c 'print(1)'",
            "node build",
            "bash build",
            "/usr/bin/perl x",
            "sudo make all",
            "npx cowsay hi",
            "uv run python x.py",
            "uv run tool",
            "npm exec tool",
            "docker run alpine",
            "docker compose exec app id",
            "xargs -n1 id",
            "awk 1 notes",
            "git",
            "git config alias.x y",
            "make -f other",
            "php artisan tinker",
            "npm run",
            "unknown -e x",
            "gh api user",
            "cargo run",
            "go run tool",
            "$TOOL build",
            "ssh host uptime",
        ],
    );
    project
        .record(2, [("browser-runCode", json!({"x": 1})), ("db-ask", json!({"sql": "select 1"}))]);
    assert_eq!(patterns(&project.suggest()), [""; 0]);

    let narrow = ["gh pr view", "make lint", "npm run build", "php artisan test", "uv run pytest"];
    project.record_commands(
        2,
        &["uv run pytest -q", "npm run build", "php artisan test", "gh pr view 1"],
    );
    project.record_commands(2, &["timeout 5 sh -c 'make lint'"]);
    assert_eq!(patterns(&project.suggest()), narrow);
}

#[test]
fn the_logs_text_stays_text() {
    let project = Project::with(QUICK);
    project.record_commands(
        2,
        &["make docs 'a\n[[rule]]\ntool = \"*\"\r\x1b[2J\u{202e}\x7f'", "make \"x\\\"y\""],
    );
    let printed = project.suggest();
    assert_eq!(patterns(&printed), ["make docs"]);
    assert!(!printed.contains(['\r', '\x1b', '\u{202e}', '\x7f']), "{printed}");
}
