//! Input past a limit is refused and input below it is judged, both on a small stack.

use tenter_hooks::{Decision, ToolUse};
use tenter_rules::{AnalyzedCall, MAX_PATHS, Refusal, guard};
use tenter_shell::Limit;
use tenter_shell::limits::{MAX_BLOCKS, MAX_CHAIN, MAX_DEPTH, MAX_LINE_BYTES};

use crate::powershell::powershell;
use crate::world::{World, bash};

/// What opens and closes each kind of nesting.
const NESTINGS: &[(&str, &str)] = &[
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", ")"),
    ("( ", " )"),
    ("{ ", "; }"),
    ("if true; then ", "; fi"),
    ("if a; then b; elif ", "; then c; fi"),
    ("while a; do ", "; done"),
    ("for i in 1; do ", "; done"),
    ("case a in a) ", ";; esac"),
    ("a && { b | ", "; }"),
    ("eval ", ""),
    ("sudo ", ""),
    ("command ", ""),
    ("xargs ", ""),
    ("python -m ", ""),
];

fn judge(world: &World, tool: &ToolUse) -> Result<Option<Decision>, Refusal> {
    let work = || {
        let call = AnalyzedCall::analyze(tool, None, &world.project, &world.context)?;
        Ok(guard::judge(&call).first().map(|finding| finding.rule.decision))
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), inside.to_owned(), close.repeat(depth)].concat()
}

#[test]
fn nesting_is_followed_up_to_the_limit_and_refused_past_it() {
    let world = World::new();
    for (open, close) in NESTINGS {
        let at = |depth| judge(&world, &bash(&nest(open, "git reset --hard", close, depth)));
        assert_eq!(at(MAX_BLOCKS), Ok(Some(Decision::Deny)), "{open}");
        assert!(
            matches!(at(MAX_DEPTH - 2), Ok(Some(Decision::Deny)) | Err(Refusal::Limit(_))),
            "{open}"
        );
        assert!(matches!(at(20_000), Err(Refusal::Limit(_))), "{open}");
    }
}

#[test]
fn deep_expansions_are_refused() {
    let world = World::new();
    for (open, close) in [
        ("${a:-", "}"),
        ("\"${a:-", "}\""),
        ("$((", "))"),
        ("$[", "]"),
        ("${a[", "]}"),
        ("(", ""),
        ("a=(", ")"),
        ("f() { ", "; }"),
    ] {
        let line = nest(open, "1", close, 100_000);
        assert!(
            matches!(
                judge(&world, &bash(&line)),
                Err(Refusal::Limit(Limit::Depth | Limit::Blocks))
            ),
            "{open}"
        );
    }
    for open in ["(", "{", "\"$(", "pwsh "] {
        assert!(judge(&world, &powershell(&open.repeat(10_000))).is_err(), "{open}");
    }
}

#[test]
fn expansions_that_multiply_are_refused() {
    let world = World::new();
    let calls: String = (0..30).map(|n| format!("f{}() {{ f{n}; f{n}; }}; ", n + 1)).collect();
    for line in [
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=xxxxxxxx; {}", "a=$a$a; ".repeat(60)),
        format!("a=(x x); {}", "a=(\"${a[@]}\" \"${a[@]}\"); ".repeat(60)),
        format!("f0() {{ :; }}; {calls}"),
        "a='eval $a; eval $a'; eval \"$a\"".to_owned(),
        nest("$(( ", "a", ") )", 30),
        format!("{}ls", "cd a/very/long/name/of/a/folder && ".repeat(MAX_CHAIN * 2)),
        "x".repeat(MAX_LINE_BYTES + 1),
        "a\\a".repeat(1 << 20),
        "ls\n".repeat(20_000),
        format!("ls {}", "a ".repeat(200_000)),
    ] {
        assert!(matches!(judge(&world, &bash(&line)), Err(Refusal::Limit(_))), "{}", &line[..30]);
    }
}

#[test]
fn each_use_of_a_long_powershell_variable_counts() {
    let long = format!("$a = '{}'; {}", "x".repeat(1 << 10), "$a = \"$a$a\"; ".repeat(10));
    let line = format!("{long}{}", "$a ".repeat(200));
    assert_eq!(judge(&World::new(), &powershell(&line)), Err(Refusal::Limit(Limit::ExpandedBytes)));
}

#[test]
fn too_many_or_too_long_paths_are_refused() {
    let world = World::new();
    let many: String = (0..=MAX_PATHS).map(|n| format!(" {n}")).collect();
    for line in [format!("cat{many}"), format!("cat {}", "a/".repeat(1 << 20))] {
        assert_eq!(judge(&world, &bash(&line)), Err(Refusal::TooManyPaths));
    }
}

#[test]
fn long_flat_input_is_judged() {
    let world = World::new();
    let prose = "It's a line (of prose) with `ticks`, $names and rm -rf in it.\n".repeat(64 << 10);
    for start in [
        format!("cat > notes.md <<'END'\n{prose}END"),
        format!("cat > notes.md <<END\n{}END", prose.replace('`', "")),
        format!("git commit -m \"$(cat <<'END'\n{prose}END\n)\""),
        format!("echo '{}'", "{".repeat(1 << 20)),
        format!("echo {}", "{".repeat(50_000)),
        format!("echo $(({}1))", "1+".repeat(100_000)),
        format!("{}ls", "! ".repeat(50_000)),
        format!("[[ a {}]]", "&& a ".repeat(20_000)),
        nest("( ", &format!("{}ls", "ls && ".repeat(MAX_CHAIN - 1)), " )", MAX_BLOCKS),
        "echo line; ".repeat(5_000),
    ] {
        assert_eq!(judge(&world, &bash(&start)), Ok(None), "{}", &start[..30]);
        let harmful = bash(&format!("{start}\ngit reset --hard"));
        assert_eq!(judge(&world, &harmful), Ok(Some(Decision::Deny)), "{}", &start[..30]);
    }
}

#[test]
fn the_costliest_line_within_the_limits_fits_the_stack() {
    // A syntax error makes the grammar drop the longest chain while it is deepest.
    let chain = format!("{}&&", "ls && ".repeat(MAX_CHAIN - 2 * MAX_BLOCKS));
    let blocks = nest("case a in a) ", &chain, ";; esac", MAX_BLOCKS);
    let evals = "eval ".repeat(MAX_DEPTH - MAX_BLOCKS - 2);
    let line = format!("run() {{ eval '{blocks}'; }}; {evals}run");
    assert_eq!(judge(&World::new(), &bash(&line)), Ok(Some(Decision::Ask)));
}
