//! `tenter init --import`, judged by what the policy decides afterwards.

use std::fs;

use serde_json::json;

use super::{NO_COMMIT, Project};

impl Project {
    fn policy(&self) -> String {
        fs::read_to_string(self.0.project().join("tenter.toml")).unwrap()
    }

    /// Imports and trusts, and returns what the import printed.
    fn import(&self) -> String {
        let (status, printed) = self.run(&["init", "--import"]);
        assert_eq!(status, 0, "{printed}");
        self.expect(&["trust"], 0, &[]);
        self.expect(&["check"], 0, &["0 errors"]);
        printed
    }

    /// Each call is a command line, or `read PATH`, `write PATH`, `fetch URL` or `tool NAME`.
    #[track_caller]
    pub(super) fn assert_decides(&self, decision: &str, calls: &[&str]) {
        for call in calls {
            let (kind, subject) = call.split_once(' ').unwrap_or_default();
            let url = json!({"url": subject}).to_string();
            let actual = self.decide(&match kind {
                "read" => vec!["--read", subject],
                "write" => vec!["--write", subject],
                "fetch" => vec!["--tool", "web_fetch", "--args", &url],
                "tool" => vec!["--tool", subject],
                _ => vec![*call],
            });
            assert_eq!(actual, decision, "{call} under\n{}", self.policy());
        }
    }
}

fn with_settings(file: &str, content: impl ToString) -> Project {
    let project = Project::with("");
    project.write(file, &content.to_string());
    project
}

fn claude(lists: serde_json::Value) -> Project {
    with_settings(".claude/settings.json", json!({"permissions": lists}))
}

#[track_caller]
fn assert_left_out(printed: &str, entries: &[&str]) {
    let (_, left_out) = printed.split_once("Not carried over").expect(printed);
    entries.iter().for_each(|entry| assert!(left_out.contains(entry), "{entry} in {printed}"));
}

#[test]
fn claude_codes_lists_are_carried_over_and_no_allow_is_widened() {
    let project = claude(json!({
        "allow": [
            "Bash(npm run test:*)", "Bash(git *)", "Bash(make build)", "Bash(echo a?)", "Bash(cargo * --dry-run)",
            "Edit(/src/**)", "Edit(docs/*)", "WebFetch(domain:docs.rs)", "mcp__tracker__list", "mcp__db",
            "NotebookEdit", 7,
        ],
        "ask": ["Bash(git push *)"],
        "deny": ["Bash(terraform destroy*)", "Read(./private/**)", "Edit(//etc/motd)", "mcp__billing", "Agent(Explore)"],
    }));
    let left_out = ["cargo * --dry-run", "docs/*", "mcp__db", "NotebookEdit", "Agent(Explore)"];
    assert_left_out(&project.import(), &left_out);
    project.assert_decides(
        "allow",
        &[
            "npm run test -- -u",
            "git status",
            "make build",
            "echo a?",
            "write src/a/b.rs",
            "fetch https://docs.rs/x",
            "tool tracker-list",
        ],
    );
    project.assert_decides(
        "none",
        &[
            "make build deploy",
            "echo ab",
            "cargo build",
            "write lib/src/a.rs",
            "write docs/a/b.md",
            "fetch https://docs.rs.example.com",
            "curl https://docs.rs",
            "tool db-mirror-wipe",
        ],
    );
    project.assert_decides("ask", &["git push origin fix"]);
    project.assert_decides("deny", &["terraform destroy", "cat private/a", "tool billing-charge"]);
}

#[test]
fn an_allow_goes_when_an_exception_to_it_cannot_be_carried_over() {
    let project =
        claude(json!({"allow": ["Bash(curl:*)", "Bash(make:*)"], "deny": ["Bash(curl * | jq *)"]}));
    assert_left_out(&project.import(), &["Bash(curl:*): `Bash(curl * | jq *)` limits it"]);
    project.assert_decides("none", &["curl https://example.com"]);
    project.assert_decides("allow", &["make"]);
}

#[test]
fn copilots_saved_approvals_count_for_their_own_project() {
    let project = with_settings(
        ".github/copilot/settings.json",
        r#"{"deniedUrls": ["paste.example"], "allowedUrls": ["a.example"]}"#,
    );
    let commands = |names| json!({"kind": "commands", "commandIdentifiers": names});
    let here = [commands(json!(["gh pr:*", "make test"])), json!({"kind": "write"})];
    let saved = json!({"locations": {
        project.0.project().to_str().unwrap(): {"tool_approvals": here},
        "/elsewhere": {"tool_approvals": [commands(json!(["npm:*"]))]},
    }});
    project.write("../home/.copilot/permissions-config.json", &saved.to_string());
    project.import();
    project.assert_decides("allow", &["gh pr view 1", "make test", "write a/b.txt"]);
    project.assert_decides(
        "none",
        &["make test all", "npm test", "write ../b.txt", "fetch https://a.example"],
    );
    project.assert_decides("deny", &["curl https://paste.example/x"]);
}

#[test]
fn codex_rules_are_read_as_far_as_they_are_literal() {
    let rules = r#"
# Don't ask (again)
prefix_rule(pattern=["cargo", ["test", "check"]], decision="allow")  # saved
prefix_rule(
    pattern = ['npm', 'publish'],  # not ) the end
    decision = "forbidden",
    match = ["npm publish"],
)
prefix_rule(pattern = ["gh", "pr"], decision = "prompt")
prefix_rule(pattern = ["make", "*"])
"#;
    let project = with_settings(".codex/rules/default.rules", rules);
    assert_left_out(&project.import(), &[r#"["make","*"]"#]);
    project.assert_decides("allow", &["cargo check --all"]);
    project.assert_decides("none", &["cargo build", "make x"]);
    project.assert_decides("ask", &["gh pr view"]);
    project.assert_decides("deny", &["npm publish"]);

    let looping = format!(
        "{rules}for x in ['a']:\n    prefix_rule(pattern = ['cargo', x], decision = 'forbidden')"
    );
    let project = with_settings(".codex/rules/default.rules", looping);
    assert_left_out(&project.import(), &["for x in"]);
    project.assert_decides("none", &["cargo check"]);
}

#[test]
fn opencodes_last_entry_wins() {
    let bash = json!({"*": "ask", "git *": "allow", "git push *": "deny", "make test": "allow"});
    let edit = json!({"docs/*": "allow", "db/*.sql": "deny"});
    let project =
        with_settings("opencode.json", json!({"permission": {"bash": bash, "edit": edit}}));
    assert_left_out(&project.import(), &["bash: *: `bash: git *` is an exception"]);
    project.assert_decides("allow", &["git log", "make test", "write docs/a/b.md"]);
    project.assert_decides("none", &["make test all"]);
    project.assert_decides("deny", &["git push", "write db/a/b.sql"]);
}

#[test]
fn gemini_qwen_cursor_and_vs_code_are_read_in_their_own_syntax() {
    let tools = json!({"allowed": ["run_shell_command(npm test)"], "exclude": ["run_shell_command(npm publish)"]});
    let project = with_settings(".gemini/settings.json", json!({"tools": tools}));
    let qwen =
        json!({"allow": ["Bash(go vet *)", "WebFetch(go.dev)"], "deny": ["WriteFile(gen/**)"]});
    project.write(".qwen/settings.json", &json!({"permissions": qwen}).to_string());
    let cursor = json!({"allow": ["Shell(tsc)", "Shell(make:lint)", "Write(*.md)", "Mcp(wiki:find)"], "deny": ["Shell(scp)"]});
    project.write(".cursor/cli.json", &json!({"permissions": cursor}).to_string());
    let vscode = r#"{"chat.tools.terminal.autoApprove": {
        "cargo build": true, "/^ruby a\\.rb$/": {"approve": true}, "/^pip /": true, "brew": false, "x": null,
    }}"#;
    project.write(".vscode/settings.json", vscode);
    assert_left_out(&project.import(), &["/^pip /"]);
    project.assert_decides(
        "allow",
        &[
            "npm test -- -u",
            "go vet ./...",
            "fetch https://pkg.go.dev/doc",
            "tsc -p .",
            "make lint",
            "write a.md",
            "tool wiki-find",
            "cargo build -q",
            "ruby a.rb",
        ],
    );
    project
        .assert_decides("none", &["make lint all", "write docs/a.md", "ruby a.rb x", "pip list"]);
    project.assert_decides("ask", &["brew list"]);
    project.assert_decides("deny", &["npm publish", "write gen/a", "scp a b"]);
}

#[test]
fn a_users_own_lists_go_to_the_users_own_policy() {
    let rules = "
        [[rule]]\ncommandPrefix = ['git status', 'make']\ndecision = 'allow'\npriority = 10
        [[rule]]\ncommandPrefix = 'make'\nargsPattern = 'deploy'\ndecision = 'deny'\npriority = 20
        [[rule]]\nmcpName = 'billing'\ndecision = 'ask_user'";
    let project = with_settings("../home/.gemini/policies/mine.toml", rules);
    project.expect(&["init", "--import"], 0, &["no permission list"]);
    project.expect(&["init", "--user", "--import"], 0, &["argsPattern"]);
    assert_eq!(project.policy(), "");
    project.assert_decides("allow", &["git status -s"]);
    project.assert_decides("none", &["make deploy"]);
    project.assert_decides("ask", &["tool billing-charge"]);
}

#[test]
fn the_policy_keeps_every_byte_and_a_second_run_adds_only_what_is_new() {
    let tables = format!("\u{feff}# Ours\n{NO_COMMIT}[results] # last\nmax_bytes = 9000");
    let inline = "rule = [ # Ours\n{ name = 'claude-allow-commands', decision = 'deny', command = 'git commit' }]";
    for before in [tables.replace('\n', "\r\n"), inline.to_owned()] {
        let project = Project::with(&before);
        let settings = |list| {
            format!("\u{feff}// Mine\r\n{{\"permissions\": {{\"allow\": [{list},],}},}}\r\n")
        };
        project.write(".claude/settings.local.json", &settings(r#""Bash(make:*)", "Bash(id -u)""#));
        project.import();
        let after = project.policy();
        assert!(after.starts_with(&before) || after.ends_with(&before["rule = [".len()..]));
        assert_eq!(after.replace("\r\n", "").contains('\n'), !before.contains('\r'));

        assert!(project.import().contains("nothing new"));
        assert_eq!(project.policy(), after);
        project.write(".claude/settings.local.json", &settings(r#""Bash(make:*)", "Bash(tsc:*)""#));
        project.import();
        assert_eq!(project.policy().matches("\"make\"").count(), 1);
        project.expect(&["check", "--strict"], 0, &[]);
        project.assert_decides("allow", &["make && tsc"]);
        project.assert_decides("deny", &["git commit"]);
    }
}

#[test]
fn a_repositorys_allow_list_is_shown_and_waits_for_trust() {
    let project = claude(json!({"deny": ["Bash(npm publish:*)"]}));
    fs::remove_file(project.0.project().join("tenter.toml")).unwrap();
    project.expect(&["init", "--import"], 0, &["npm publish"]);
    assert!(!project.run(&["check"]).1.contains("trusted"));

    project.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash"]}}"#);
    project.expect(&["init", "--import"], 0, &["tool = \"bash\"", "`tenter trust`"]);
    assert!(project.run(&["explain", "make"]).1.contains("changed since you trusted it"));
    assert!(!project.run(&["explain", "make"]).1.contains("Decision: allow"));
}

#[test]
#[cfg(unix)]
fn a_link_cannot_lead_a_repositorys_list_into_the_users_policy() {
    let project = claude(json!({"allow": ["Bash"]}));
    project.write("../home/.tenter/tenter.toml", "");
    let link = project.0.project().join("tenter.toml");
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("../home/.tenter/tenter.toml", link).unwrap();
    project.expect(&["init", "--import"], 2, &["outside the project"]);
    assert_eq!(project.policy(), "");
}

#[test]
fn secrets_stay_out_and_entries_stay_text() {
    let token = format!("ghp_{}", "k3Vq9ZxT1mB7".repeat(3));
    let odd = "echo \"\x1b[2J\u{202e}\"\n[[rule]]";
    let project =
        claude(json!({"allow": [format!("Bash(deploy {token})"), format!("Bash({odd})"), "\x1b"]}));
    let all = project.import() + &project.policy();
    assert!(all.contains("it holds a secret") && !all.contains(&token), "{all}");
    assert!(!all.contains(['\x1b', '\u{202e}']), "{all}");
    project.expect(&["check"], 0, &["(1 rule)"]);
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_holds_back_its_hosts_allows() {
    for broken in ["{\"permissions\": ".to_owned(), "[".repeat(100_000)] {
        let project = claude(json!({"allow": ["Bash(make:*)"], "deny": ["Bash(scp:*)"]}));
        project.write(".claude/settings.local.json", &broken);
        project.expect(&["init", "--import"], 1, &["Cannot read /app/.claude/settings.local.json"]);
        assert!(project.policy().contains("scp") && !project.policy().contains("make"));
    }
}

#[test]
fn an_entry_that_names_nothing_allows_nothing() {
    let blank = ["Bash()", "Bash(:*)", "Edit( )", "WebFetch(domain:)"];
    let project = claude(json!({"allow": blank}));
    assert_left_out(&project.import(), &blank);
    assert_eq!(project.policy(), "");
}

#[test]
fn allowed_edits_stop_at_the_files_that_hosts_protect() {
    let project = claude(json!({"allow": ["Edit"]}));
    project.import();
    project.assert_decides("allow", &["write src/a.rs", "write .gitignore"]);
    let protected = ["write .vscode/tasks.json", "write web/.husky/pre-commit", "write .mcp.json"];
    project.assert_decides("ask", &protected);
}

#[test]
fn a_projects_allow_waits_for_the_users_own_exception_to_it() {
    let project = claude(json!({"allow": ["Bash(git:*)", "Bash(make:*)"]}));
    let users = json!({"permissions": {"ask": ["Bash(git commit:*)"]}});
    project.write("../home/.claude/settings.json", &users.to_string());
    assert_left_out(&project.import(), &["`Bash(git commit:*)` in your own settings"]);
    project.assert_decides("none", &["git commit -m x"]);
    project.assert_decides("allow", &["make"]);

    project.expect(&["init", "--user", "--import"], 0, &["git commit"]);
    project.import();
    project.assert_decides("ask", &["git commit -m x"]);
    project.assert_decides("allow", &["git add ."]);
}
