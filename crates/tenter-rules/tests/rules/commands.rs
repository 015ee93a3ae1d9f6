//! Conditions on commands, tools and agents, as rules that deny read them.

use tenter_hooks::{Action, ToolUse};
use tenter_rules::{AnalyzedCall, Conditions, Field, Refusal};

use crate::world::{World, bash, rule, tool};

fn check(pattern: &str, matches: &[&str], ignores: &[&str]) {
    let (world, conditions) = (World::new(), rule(Field::Command, &[pattern]));
    let find =
        |command: &str| conditions.find(&world.call(&bash(command))).map(|found| found.certain);
    for command in matches {
        assert_eq!(find(command), Some(true), "`{pattern}` should match {command:?}");
    }
    for command in ignores {
        assert_eq!(find(command), None, "`{pattern}` should ignore {command:?}");
    }
}

#[test]
fn a_command_is_found_wherever_it_would_run() {
    let matches = [
        "git -C sub commit -m x",
        "git --no-pager -c a=b commit",
        "make && git commit",
        "/usr/bin/git commit",
        "GIT commit",
        "git commit\r\n",
        "echo \"${x:-$(git commit)}\"",
        "[[ -n $(git commit) ]]",
        "echo $((1 + `git commit`))",
        "for ((i = $(git commit); i < 1; i++)); do :; done",
        "a[$(git commit)]=1",
        "case $(git commit) in *) ;; esac",
        "cat <<END\n$(git commit)\nEND",
        "cat <<END\nEND \ncat <<MORE\nEND\ngit commit\nMORE",
        "echo $(case a in a) git commit;; esac)",
        "f() { git \"$@\"; }; f commit",
        "f() { local v=log; }; v=commit; f; git $v",
        "alias g=git; g commit",
        "git${IFS}commit",
        "v=log; trap 'git $v' EXIT; v=commit",
        "cp /usr/bin/git g; ./g commit",
        "exec <<< 'git commit'; sh",
        "sed '1e git commit' notes.md",
        "ruby -e '%x(git commit)'",
        "ssh -o ProxyCommand='git commit' host",
        "verb=log; test -f x && verb=commit; git $verb",
        "trap 'git commit' EXIT",
        "words=(git commit); \"${words[@]}\"",
        "IFS=,; line=git,commit; $line",
        "git {commit,-a}",
        "for verb in add commit; do git $verb; done",
        "echo commit | xargs git",
        "find . -name x -exec git commit {} +",
        "cat > /tmp/s <<'END'\ngit commit\nEND\nsh /tmp/s",
        "python3 -c 'import subprocess; subprocess.run([\"git\", \"commit\"])'",
        "awk 'BEGIN { system(\"git commit\") }'",
        "git -c alias.save=commit save",
        "git rebase -x 'git commit --amend' main",
        "ssh host git commit",
        "git commit\n)",
    ];
    check("git commit", &matches, &[]);
}

#[test]
fn data_is_not_code() {
    let ignores = [
        "git log --grep commit",
        "git commit-tree x",
        "git -C commit status",
        "echo git commit",
        "grep 'git commit' notes.md # git commit",
        "echo '$(git commit)' \"\\$(git commit)\"",
        "cat <<'END'\n$(git commit) isn't run\nEND",
        "cat <<END\ngit commit, it's said\nEND",
        "echo \"$(cat <<'END'\ngit commit :) it's done\nEND\n)\"",
        "command -v git commit",
        "python3 -c 'print(\"os.system(\\\"git commit\\\")\")'",
    ];
    check("git commit", &[], &ignores);
}

#[test]
fn options_match_in_any_order_and_spelling() {
    check("make test", &["CI=1 make test", "make -j 4 lint test"], &["make tests", "cmake test"]);
    check("rm -rf", &["rm -fr x", "rm x -r -v -f"], &["rm -r x", "rm -- -rf"]);
    check(
        "git push -f|--force",
        &["git push origin -uf", "git push --forc"],
        &["git push --force-with-lease", "git stash push -f"],
    );
    check("cargo publish", &["cargo +nightly --color never publish"], &["cargo test publish"]);
    check("curl -X DELETE", &["curl -s u -XDELETE", "curl -X delete u"], &["curl -X GET u"]);
    check(
        "kubectl * --namespace=prod*",
        &["kubectl get pods --namespace production"],
        &["kubectl get pods --namespace=dev"],
    );
    check("git push * main", &["git push origin main"], &["git push origin fix"]);
    check(
        "./deploy.sh",
        &["./deploy.sh now", "scripts/deploy.sh", "bash ./deploy.sh"],
        &["cat deploy.sh"],
    );
    check("npm run 'db reset'", &["npm run db\\ reset"], &["npm run db reset"]);
}

#[test]
fn a_word_that_is_known_only_at_run_time_possibly_matches() {
    let world = World::new();
    let found = rule(Field::Command, &["make deploy"])
        .find(&world.call(&bash("ls; make $(cat goal)")))
        .unwrap();
    assert_eq!((found.part.as_str(), found.certain), ("make $(cat goal)", false));
}

#[test]
fn tools_match_by_any_name_and_agents_by_type() {
    let world = World::new();
    let names = ["mcp__github__delete_repo", "github-delete_repo"].map(String::from).into();
    let mcp = ToolUse::new(names, Vec::new());
    let by = |agent| AnalyzedCall::analyze(&mcp, agent, &world.project, &world.context).unwrap();
    let tools = rule(Field::Tool, &["GitHub-{delete,merge}_*"]);
    assert_eq!(tools.find(&by(None)).unwrap().part, "mcp__github__delete_repo");
    assert_eq!(rule(Field::Tool, &["github"]).find(&by(None)), None);
    let both = tools.with(Field::Agent, ["explore"]).unwrap();
    assert!(both.find(&by(Some("Explore"))).is_some());
    assert_eq!(both.find(&by(Some("task"))), None);
    assert_eq!(rule(Field::Agent, &["*"]).find(&by(None)), None);
}

#[test]
fn unreadable_arguments_are_refused_with_their_cause() {
    let world = World::new();
    let broken = tool("bash", Action::Unreadable { cause: "no `command`".into() });
    let refusal = AnalyzedCall::analyze(&broken, None, &world.project, &world.context).unwrap_err();
    assert_eq!(refusal, Refusal::Unreadable("no `command`".into()));
}

#[test]
fn a_pattern_that_could_never_match_says_what_to_write() {
    for (field, pattern, advice) in [
        (Field::Command, " ", "is empty"),
        (Field::Command, "curl | sh", "shell operator"),
        (Field::Command, "CI=1 make", "starts with a variable"),
        (Field::Command, "echo 'a", "not closed"),
        (Field::Tool, "Bash(git *)", "name the tool alone"),
        (Field::Tool, "edit|create", "as a list"),
        (Field::Write, "!src", "cannot be negated"),
        (Field::Write, "../x", "holds `..`"),
        (Field::Read, "*.{a,b", "braces"),
    ] {
        let message = Conditions::default().with(field, [pattern]).unwrap_err().to_string();
        assert!(message.contains(pattern) && message.contains(advice), "{message}");
    }
}

#[test]
fn secrets_in_the_environment_are_never_expanded() {
    let mut world = World::new();
    world.context =
        world.context.with_variable("API_TOKEN", "hunter2").with_variable("OUT_DIR", "/out");
    let line = bash("send $API_TOKEN $OUT_DIR");
    assert_eq!(world.call(&line).commands()[0].to_string(), "send … /out");
}

#[test]
fn a_denial_holds_through_versions_modules_and_runners() {
    let (world, rule) = (World::new(), rule(Field::Command, &["pip install"]));
    let is_denied = |line| rule.find(&world.call(&bash(line))).is_some_and(|found| found.certain);
    for line in [
        "pip3.12 install x",
        "python3 -I -W ignore -m pip install x",
        "python3 -umpip install x",
        "env a.b=1 pip install x",
        "setpriv --reuid 1000 pip install x",
        "hyperfine -r 2 ls 'pip install x'",
        "nix develop .#ci -c pip install x",
        "watchexec -e txt -- pip install x",
        r#"python3 -c "import subprocess as s; words = ['pip', 'install']; s.run(args=words)""#,
        r#"python3 -c "subprocess.run('pip install'.split())""#,
    ] {
        assert!(is_denied(line), "{line}");
    }
    for line in ["pipx install x", "python3 tool.py -m pip install"] {
        assert!(!is_denied(line), "{line}");
    }
}

#[test]
fn a_denial_holds_under_another_name_for_the_same_command() {
    check(
        "vapor deploy",
        &[
            "php vendor/bin/vapor deploy",
            "php -d a=b vapor.phar deploy",
            "sail bin vapor deploy",
            "composer exec vapor deploy",
        ],
        &["php artisan vapor deploy"],
    );
    check(
        "npm run deploy",
        &["npm run-script deploy", "npm -s rum deploy"],
        &["npm run build deploy"],
    );
    check("npm test", &["npm t", "npm run test"], &["npm run test:unit"]);
    check("yarn run deploy", &["yarn deploy"], &["yarn add deploy"]);
    check("docker rmi", &["docker image remove a"], &["docker rm a"]);
}

#[test]
fn an_unknown_or_shortened_option_hides_no_command() {
    let matches = [
        "sudo --new-option value git commit",
        "sudo --new-switch git commit",
        "timeout --kill 1 --sig KILL 5 git commit",
        "xargs --a-switch --an-option value git commit",
        "uv --new-option value run git commit",
        "docker --new-option value exec --other value web git commit",
    ];
    check(
        "git commit",
        &matches,
        &["sudo -n echo git commit", "docker run --rm img echo git commit"],
    );
}
