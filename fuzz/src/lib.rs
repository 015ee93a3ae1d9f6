//! What the fuzz targets share. A command in an input is text for the analyser, and is never run.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use tenter_hooks::{Action, Shell, ToolUse};
use tenter_rules::{AnalyzedCall, Conditions, Coverage, Field, PathContext, guard};

const FILES: [&str; 5] = [".env", ".git/HEAD", "build/out.o", "notes.md", "src/main.rs"];

/// A small project under `target`.
pub static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    let project = scratch("project");
    for file in FILES.map(|file| project.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "text\n").unwrap();
    }
    project
});

static CONTEXT: LazyLock<PathContext> = LazyLock::new(|| {
    let home = scratch("home");
    PathContext::new(&PROJECT).with_home(&home).with_tenter_folders(&home, &home)
});

static RULES: LazyLock<[Conditions; 3]> = LazyLock::new(|| {
    [(Field::Command, "git push -f|--force"), (Field::Read, "**/*.md"), (Field::Write, "src/**")]
        .map(|(field, pattern)| Conditions::default().with(field, [pattern]).unwrap())
});

/// Cuts this process off from the user's home, variables and programs.
pub fn isolate() {
    // SAFETY: libFuzzer calls this before it starts a thread.
    unsafe {
        env::vars_os().for_each(|(name, _)| env::remove_var(name));
        // The guard asks git about some files, and finds none on this `PATH`.
        for name in ["HOME", "PATH", "TENTER_HOME", "TMPDIR"] {
            env::set_var(name, scratch(&name.to_lowercase()));
        }
    }
}

/// Puts a command line before the guard and a rule of each kind.
pub fn judge_command(command: &str, shell: Shell) {
    let run = Action::Run { command: command.to_owned(), shell, cwd: None };
    judge(&ToolUse { names: vec!["shell".to_owned()], actions: vec![run] });
}

/// Puts a call before the guard and a rule of each kind.
pub fn judge(tool: &ToolUse) {
    let Ok(call) = AnalyzedCall::analyze(tool, None, &PROJECT, &CONTEXT) else { return };
    guard::judge(&call);
    let mut coverage = Coverage::new(&call);
    for rule in &*RULES {
        rule.find(&call);
        coverage.add(rule);
    }
    coverage.uncovered();
}

/// `input` with what stands between its first two `¦` repeated until it is `bytes` long, so that a
/// short input can reach the limits and show a cost that grows too fast.
pub fn stretched(input: &str, bytes: usize) -> String {
    match input.splitn(3, '¦').collect::<Vec<_>>()[..] {
        [head, unit, tail] if !unit.is_empty() => {
            [head, &unit.repeat(bytes / unit.len()), tail].concat()
        }
        _ => input.to_owned(),
    }
}

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/scratch").join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}
