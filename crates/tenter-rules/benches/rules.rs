//! What judging a call costs, and how that grows. Run with `cargo bench --bench rules`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tenter_hooks::{Action, Shell, ToolUse};
use tenter_rules::{AnalyzedCall, Conditions, Field, PathContext, guard};

const LINE: &str = "cd src && cargo test -q 2>&1 | tail -n 20 > /tmp/out.log; git diff --stat\n";
const PROSE: &str = "It's a line of prose, with a $name and rm -rf in it.\n";

/// All that a hook does with the rules: compiles them, analyses the call and asks each of them.
fn judge(command: &str, rules: &[(Field, String)]) {
    let project = env!("CARGO_MANIFEST_DIR").as_ref();
    let run = Action::Run { command: command.to_owned(), shell: Shell::Bash, cwd: None };
    let tool = ToolUse::new(vec!["bash".to_owned()], vec![run]);
    let context = PathContext::discover(project);
    let call = AnalyzedCall::analyze(&tool, None, project, &context)
        .expect("the line is within the limits");
    black_box(guard::judge(&call));
    for (field, pattern) in rules {
        let conditions =
            Conditions::default().with(*field, [pattern]).expect("the pattern is valid");
        black_box(conditions.find(&call));
    }
}

fn fastest(command: &str, rules: &[(Field, String)]) -> Duration {
    let once = |_| {
        let start = Instant::now();
        judge(command, rules);
        start.elapsed()
    };
    (0..30).map(once).min().unwrap_or_default()
}

fn compare(what: &str, base: Duration, more: Duration) {
    println!("{what:<38}{base:>10.1?} -> {more:>10.1?}  x{:.1}", more.div_duration_f64(base));
}

/// A line that runs `lines` lines of a script in `folder`.
fn script(folder: &std::path::Path, lines: usize) -> String {
    let path = folder.join(format!("{lines}.sh"));
    std::fs::write(&path, format!("({LINE})\n").repeat(lines)).expect("the folder is writable");
    format!("sh '{}'", path.display())
}

fn main() {
    let rule = |n: usize| match n % 4 {
        0 => (Field::Command, format!("tool{n} run --force")),
        1 => (Field::Command, format!("git verb{n}")),
        2 => (Field::Write, format!("folder{n}/**")),
        _ => (Field::Read, format!("*.kind{n}")),
    };
    let rules: Vec<_> = (0..1000).map(rule).collect();
    let document = |lines: usize| format!("cat > notes.md <<END\n{}END", PROSE.repeat(lines));
    let subshells = |count: usize| format!("({LINE})\n").repeat(count);
    compare("no rules -> 1,000 rules", fastest(LINE, &[]), fastest(LINE, &rules));
    compare(
        "100 lines -> 1,000 lines",
        fastest(&subshells(100), &[]),
        fastest(&subshells(1000), &[]),
    );
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let in_script = |lines| fastest(&script(folder.path(), lines), &[]);
    compare("100 lines -> the same in a script", fastest(&subshells(100), &[]), in_script(100));
    compare("script of 100 lines -> 1,000 lines", in_script(100), in_script(1000));
    compare(
        "here-document of 1 MB -> 10 MB",
        fastest(&document(20_000), &[]),
        fastest(&document(200_000), &[]),
    );
}
