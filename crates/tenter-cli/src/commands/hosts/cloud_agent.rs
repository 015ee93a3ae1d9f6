//! The step that installs tenter for the Copilot cloud agent, in a repository's set-up workflow.
//!
//! The workflow is edited as lines, so that all else in it stays byte for byte. One that is not
//! laid out in the usual way is left alone.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::installed::INSTALL_COMMAND;

const FOLDER: &str = ".github/workflows";
const JOB: &str = "copilot-setup-steps";
const STEP_NAME: &str = "name: Install tenter";

/// The last line of the step, by which it is known to be whole.
const STEP_END: &str = "# End of tenter's step.";

const EMPTY_WORKFLOW: &str = "\
name: Copilot setup steps
on: workflow_dispatch
jobs:
  copilot-setup-steps:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
";

/// Returns a sentence on what was done, if anything was.
pub(super) fn add_step(root: &Path) -> anyhow::Result<Option<String>> {
    let file = workflow_file(root);
    let old = read(&file)?.filter(|text| !text.trim().is_empty());
    let (old, shown) = (old.as_deref().unwrap_or(EMPTY_WORKFLOW), file.display());
    if names_tenter(old) {
        let notice = || format!("{shown} names tenter already, so no step was added to install it");
        return Ok((!old.contains(STEP_NAME)).then(notice));
    }
    let Some(new) = with_step(old) else {
        return Ok(Some(format!(
            "Warning: the Copilot cloud agent can run no tool until it has tenter. Add this to the \
             steps of the job `{JOB}` in {shown}:\n\n{}",
            step("", "\n")
        )));
    };
    tenter_hosts::write_file(&file, &new)?;
    let source = if INSTALL_COMMAND.contains("TENTER_GIT_URL") {
        ". It needs the repository variable TENTER_GIT_URL"
    } else {
        ""
    };
    Ok(Some(format!("Added a step that installs tenter for the cloud agent to {shown}{source}")))
}

/// Takes the step out, and the workflow if that is all that it held.
pub(super) fn remove_step(root: &Path) -> anyhow::Result<Option<String>> {
    let file = workflow_file(root);
    let Some(rest) = read(&file).ok().flatten().as_deref().and_then(without_step) else {
        return Ok(None);
    };
    if rest.lines().eq(EMPTY_WORKFLOW.lines()) {
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        // This stops at the first folder that is not empty.
        let _ = file.ancestors().skip(1).take(2).try_for_each(fs::remove_dir);
    } else {
        tenter_hosts::write_file(&file, &rest)?;
    }
    Ok(Some(format!("Took the cloud agent's step out of {}", file.display())))
}

/// Whether the workflow installs tenter, by this step or in the user's own way.
pub(super) fn installs_tenter(root: &Path) -> bool {
    read(&workflow_file(root)).ok().flatten().is_some_and(|text| names_tenter(&text))
}

fn names_tenter(workflow: &str) -> bool {
    let without_comments = workflow.lines().filter_map(|line| line.split(" #").next());
    without_comments.filter(|line| is_content(line)).any(|line| line.contains("tenter"))
}

fn workflow_file(root: &Path) -> PathBuf {
    let [usual, other] = ["yml", "yaml"].map(|it| root.join(FOLDER).join(format!("{JOB}.{it}")));
    if other.exists() && !usual.exists() { other } else { usual }
}

fn read(file: &Path) -> anyhow::Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).with_context(|| format!("cannot read {}", file.display())),
    }
}

/// The agent's hooks run with another home and `PATH` than the step, so the binary is copied to
/// where every user finds it. `init --user` leaves the binary itself, and no launcher, in `bin`.
fn step(indent: &str, line_end: &str) -> String {
    let text = format!(
        "- {STEP_NAME}
  if: ${{{{ !cancelled() }}}}
  shell: bash
  working-directory: ${{{{ runner.temp }}}}
  env:
    TENTER_GIT_URL: ${{{{ vars.TENTER_GIT_URL }}}}
  run: |
    {INSTALL_COMMAND}
    mkdir tenter-setup && cd tenter-setup
    TENTER_HOME=$PWD COPILOT_HOME=$PWD tenter init --user > /dev/null
    $(command -v sudo) install bin/tenter /usr/local/bin/tenter.new
    $(command -v sudo) mv /usr/local/bin/tenter.new /usr/local/bin/tenter
  {STEP_END}"
    );
    text.lines().map(|line| format!("{indent}{line}{line_end}")).collect()
}

/// The step comes last, so that its failure cannot keep one of the user's from running.
fn with_step(workflow: &str) -> Option<String> {
    let lines: Vec<_> = workflow.split_inclusive('\n').collect();
    let jobs = find_key(&lines, 0, "jobs")?;
    let steps = find_key(&lines, find_key(&lines, jobs + 1, JOB)? + 1, "steps")?;
    let first = lines[steps + 1..].iter().find(|line| is_content(line));
    let depth = match first.map(|line| (indent_of(line), is_item(line))) {
        Some((depth, true)) if depth >= indent_of(lines[steps]) => depth,
        Some((depth, _)) if depth > indent_of(lines[steps]) => return None,
        _ => indent_of(lines[steps]) + 2,
    };
    let is_inside =
        |line: &str| indent_of(line) > depth || indent_of(line) == depth && is_item(line);
    let list =
        (steps + 1..lines.len()).take_while(|&at| !is_content(lines[at]) || is_inside(lines[at]));
    let last = list.filter(|&at| !lines[at].trim().is_empty() && is_inside(lines[at])).last();
    let (before, after) = lines.split_at(last.unwrap_or(steps) + 1);

    let line_end = if workflow.contains("\r\n") { "\r\n" } else { "\n" };
    let (before, step) = (before.concat(), step(&" ".repeat(depth), line_end));
    Some(if before.ends_with('\n') {
        format!("{before}{step}{}", after.concat())
    } else {
        format!("{before}{line_end}{}", step.trim_end())
    })
}

fn without_step(workflow: &str) -> Option<String> {
    let lines: Vec<_> = workflow.split_inclusive('\n').collect();
    let first = lines.iter().position(|line| line.trim().strip_prefix("- ") == Some(STEP_NAME))?;
    let mut inside =
        (first + 1..lines.len()).take_while(|&at| indent_of(lines[at]) > indent_of(lines[first]));
    let last = inside.find(|&at| lines[at].trim() == STEP_END)?;
    let before = lines[..first].concat();
    Some(if lines[last].ends_with('\n') {
        before + &lines[last + 1..].concat()
    } else {
        before.trim_end_matches(['\r', '\n']).to_owned()
    })
}

/// The line of `key`, with no value on it, in the mapping that starts at line `start`.
fn find_key(lines: &[&str], start: usize, key: &str) -> Option<usize> {
    let mut content = (start..lines.len()).filter(|&at| is_content(lines[at])).peekable();
    let depth = indent_of(lines[*content.peek()?]);
    if start > 0 && depth <= indent_of(lines[start - 1]) {
        return None;
    }
    content.take_while(|&at| indent_of(lines[at]) >= depth).find(|&at| {
        let (name, value) = lines[at].split_once(':').unwrap_or_default();
        let name = name.trim_matches([' ', '"', '\'', '\u{feff}']);
        indent_of(lines[at]) == depth && name == key && !is_content(value)
    })
}

fn is_content(line: &str) -> bool {
    let text = line.trim_start_matches('\u{feff}').trim();
    !text.is_empty() && !text.starts_with('#')
}

fn is_item(line: &str) -> bool {
    line.split_whitespace().next() == Some("-")
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
