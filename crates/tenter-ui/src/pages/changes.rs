//! The files that a call changed, with their diffs and the command that undoes them.

use std::collections::HashMap;
use std::path::Path;

use maud::{Markup, html};
use tenter_audit::Step;
use tenter_hooks::{CheckpointReport, PathList};

use super::frame::{counted, text};
use crate::{CallChanges, FileChange, FileDiff, Workspace};

/// The most lines of one file's diff that are shown.
const DIFF_LINES: usize = 2000;

/// What this machine's checkpoints hold for the steps on one page, or why they cannot be read.
pub(super) struct Changes(Result<HashMap<String, CallChanges>, String>);

impl Changes {
    pub(super) fn read<'s>(
        workspace: &dyn Workspace,
        folder: &Path,
        steps: impl Iterator<Item = &'s Step>,
    ) -> Self {
        let ids = Vec::from_iter(steps.filter_map(checkpoint_id));
        Self(if ids.is_empty() { Ok(HashMap::new()) } else { workspace.changes(folder, &ids) })
    }

    /// `own_page` is where this step's diffs come first, unless that is here.
    pub(super) fn of(&self, step: &Step, own_page: Option<&String>) -> Markup {
        let kept = self.0.as_ref().ok().zip(checkpoint_id(step)).and_then(|(all, id)| all.get(id));
        let logged =
            reports(step).map(|report| &report.changed).find(|changed| !changed.is_empty());
        match (kept.filter(|kept| kept.count > 0), logged) {
            (Some(kept), _) => with_diffs(kept, own_page),
            (None, Some(logged)) => self.names_only(logged),
            (None, None) => html! {},
        }
    }

    fn names_only(&self, changed: &PathList) -> Markup {
        html! {
            .changes {
                h3 { "Changed " (counted(changed.count as u64, "path")) }
                @for listed in &changed.paths {
                    p.file { b { (text(&listed.path.to_string_lossy())) } " " span.quiet { (text(&listed.note)) } }
                }
                p.quiet {
                    @match &self.0 {
                        Ok(_) => "There is no diff and no undo: the checkpoint was pruned, or is on another machine.",
                        Err(cause) => { "There is no diff: " (text(cause)) }
                    }
                }
            }
        }
    }
}

fn reports(step: &Step) -> impl Iterator<Item = &CheckpointReport> {
    step.ending.iter().chain([&step.entry]).filter_map(|entry| entry.record.checkpoint.as_ref())
}

/// A call whose end was not reported may have changed files too, which only its checkpoint tells.
fn checkpoint_id(step: &Step) -> Option<&str> {
    let may_have_changed =
        |report: &&CheckpointReport| step.ending.is_none() || !report.changed.is_empty();
    reports(step).filter(may_have_changed).find_map(|report| report.id.as_deref())
}

fn with_diffs(changes: &CallChanges, own_page: Option<&String>) -> Markup {
    let unlisted = changes.count - changes.files.len();
    html! {
        .changes {
            h3 { "Changed " (counted(changes.count as u64, "file")) }
            @if changes.is_shared { p.quiet { "Another call ran at the same time, and may have made some of these changes." } }
            @for file in &changes.files { (diff(file, own_page)) }
            @if unlisted > 0 { p.quiet { "And " (counted(unlisted as u64, "other file")) "." } }
            h3 { @if changes.is_undone { "This call has been undone" } @else { "To undo this call and those after it" } }
            @if !changes.is_undone { pre.command { (text(&changes.undo_command)) } }
        }
    }
}

fn diff(file: &FileChange, own_page: Option<&String>) -> Markup {
    html! {
        p.file {
            b { (text(&file.path)) } " " span.quiet { (file.kind) }
            @match (&file.diff, own_page) {
                (FileDiff::Withheld(why), _) => span.quiet { ". Not shown: " (text(why)) "." },
                (FileDiff::NoRoom, Some(href)) => { " " a.link href=(href) { "Show the diff" } }
                (FileDiff::NoRoom, None) => span.quiet { ". Not shown: the call changed too much for one page." },
                (FileDiff::Hunks(hunks), _) => @if hunks.is_empty() { span.quiet { ". No text that can be shown differs." } },
            }
        }
        @if let FileDiff::Hunks(hunks) = &file.diff { @if !hunks.is_empty() { (lines(hunks)) } }
    }
}

fn lines(hunks: &str) -> Markup {
    let more = hunks.lines().count().saturating_sub(DIFF_LINES);
    html! {
        pre.diff {
            @for line in hunks.lines().take(DIFF_LINES) {
                @match line.as_bytes().first() {
                    Some(b'+') => ins { (text(line)) "\n" },
                    Some(b'-') => del { (text(line)) "\n" },
                    Some(b'@') => span.quiet { (text(line)) "\n" },
                    _ => span { (text(line)) "\n" },
                }
            }
            @if more > 0 { span.quiet { "And " (counted(more as u64, "more line")) "." } }
        }
    }
}
