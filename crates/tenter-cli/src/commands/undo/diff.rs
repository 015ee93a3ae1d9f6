//! Diffs for `tenter undo --dry-run` and for the page. An agent may run either, so they are
//! masked, and leave out the files that the policy keeps from the agent.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use similar::TextDiff;
use tenter_audit::printable;
use tenter_hooks::{Action, Decision, ToolUse};
use tenter_policy::{Call, Layers, RuleMatch};
use tenter_undo::{Change, Contents, Plan};

use super::show::Shown;
use crate::commands::audit::output::{BOLD, DIM};

pub(super) const LARGEST_FILE: u64 = 1 << 20;
/// After this, the diff of one file is still right, and may be longer than it need be.
const TIME_PER_FILE: Duration = Duration::from_secs(1);

pub(super) fn print(
    out: &mut impl Write,
    plan: &Plan,
    shown: &Shown<'_>,
    layers: &Layers,
) -> io::Result<()> {
    let mut contents = plan.contents();
    for step in plan.steps.iter().filter(|step| !step.is_folder()) {
        let path = shown.path(step.path());
        writeln!(out, "{BOLD}--- {path} (now)\n+++ {path} (after the undo){BOLD:#}")?;
        match masked(&mut contents, &plan.root, step, shown, layers) {
            Ok(hunks) if hunks.is_empty() => {
                writeln!(out, "{DIM}No text that can be shown differs.{DIM:#}")?;
            }
            Ok(hunks) => print_hunks(out, &hunks)?,
            Err(why) => writeln!(out, "{DIM}Not shown: {why}.{DIM:#}")?,
        }
    }
    Ok(())
}

/// The hunks of a unified diff of one change in the checkout at `root`, or why there are none.
pub(super) fn masked(
    contents: &mut Contents<'_>,
    root: &Path,
    change: &Change,
    shown: &Shown<'_>,
    layers: &Layers,
) -> Result<String, String> {
    let mut read = || match contents.read(change, LARGEST_FILE) {
        Ok(Some([old, new])) => text(old).zip(text(new)).ok_or("it is not text".to_owned()),
        Ok(None) => Err("it is too large".to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err("there is no copy".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    let (old, new) = match visibility(root, change, layers) {
        Visibility::Masked => read()?,
        Visibility::NamesOnly => read().map(|(old, new)| (names(&old, &old), names(&new, &old)))?,
        Visibility::Hidden => return Err("the policy keeps agents from reading it".to_owned()),
    };
    // A secret can span lines, so each side is masked whole before it is cut into hunks.
    let (old, new) = (shown.mask(&old), shown.mask(&new));
    let diff = TextDiff::configure().timeout(TIME_PER_FILE).diff_lines(&*old, &*new);
    Ok(diff.unified_diff().to_string())
}

enum Visibility {
    Masked,
    /// The project's `.env`, which the guard asks about, and whose diff people most need.
    NamesOnly,
    Hidden,
}

fn visibility(root: &Path, step: &Change, layers: &Layers) -> Visibility {
    let actions = vec![Action::Read { path: root.join(step.path()) }];
    let tool = ToolUse::new(vec!["view".to_owned()], actions);
    let verdict = layers.judge(&Call {
        tool: &tool,
        args: &serde_json::Value::Null,
        agent_type: None,
        cwd: root,
    });
    let is_dotenv =
        step.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
    let is_guards_ask =
        |found: &RuleMatch| found.rule == "credentials.read" && found.decision == Decision::Ask;
    if verdict.deciding().all(|found| found.decision == Decision::Allow) {
        Visibility::Masked
    } else if is_dotenv && step.path().is_relative() && verdict.deciding().all(is_guards_ask) {
        Visibility::NamesOnly
    } else {
        Visibility::Hidden
    }
}

/// The names that a `.env` sets, and for each only whether its line is the same in `present`.
fn names(text: &str, present: &str) -> String {
    let present: HashSet<_> = present.lines().collect();
    let setting = |line: &str| {
        let (name, value) = line.trim_start_matches("export ").split_once('=')?;
        // A line of a key that spans several may end in `=` too.
        let is_name = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        let marker = if present.contains(line) { "MASKED_VALUE" } else { "MASKED_OTHER_VALUE" };
        (name.bytes().all(is_name) && !value.starts_with('=')).then(|| format!("{name}={marker}\n"))
    };
    text.lines().filter_map(setting).collect()
}

fn text(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn print_hunks(out: &mut impl Write, hunks: &str) -> io::Result<()> {
    for line in hunks.split_terminator('\n') {
        let style = match line.as_bytes().first() {
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        let line: Vec<_> = line.split('\t').map(printable).collect();
        writeln!(out, "{style}{}{style:#}", line.join("\t"))?;
    }
    Ok(())
}
