//! The files that an `apply_patch` text touches.

use std::mem;

use tenter_hooks::Action;

use super::{Actions, Job};

/// The text of a patch in the format of OpenAI's `apply_patch`.
#[derive(Clone, Copy)]
pub(crate) struct Patch<'a>(pub(crate) &'a str);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Header {
    Add,
    Update,
    Delete,
    MoveTo,
}

impl Patch<'_> {
    pub(crate) fn actions(self) -> Actions {
        let mut actions = Vec::new();
        for line in self.0.lines() {
            match (header(line), actions.last_mut()) {
                (Some((Header::Delete, path)), _) => {
                    actions.push(Action::Delete { path: path.into() });
                }
                // A move carries the file's content to a place where other rules apply.
                (Some((Header::MoveTo, target)), Some(Action::Write { path, text, replaced })) => {
                    let (source, text, replaced) =
                        (path.clone(), mem::take(text), mem::take(replaced));
                    actions.pop();
                    actions.push(Action::Read { path: source.clone() });
                    actions.push(Action::Delete { path: source });
                    actions.push(Action::Write { path: target.into(), text, replaced });
                }
                (Some((_, path)), _) => {
                    let (text, replaced) = Default::default();
                    actions.push(Action::Write { path: path.into(), text, replaced });
                }
                (None, Some(Action::Write { text, .. })) => {
                    text.extend(line.strip_prefix('+').into_iter().flat_map(|new| [new, "\n"]));
                }
                (None, _) => {}
            }
        }
        if actions.is_empty() {
            return Err("the patch names no file".to_owned());
        }
        Ok(actions)
    }

    pub(super) fn jobs(self) -> impl Iterator<Item = Job> {
        let headers = || self.0.lines().filter_map(header).map(|(header, _)| header);
        let creates = headers().any(|header| matches!(header, Header::Add | Header::MoveTo));
        let edits = headers().any(|header| header != Header::Add);
        [Some(Job::Patch), creates.then_some(Job::Create), edits.then_some(Job::Edit)]
            .into_iter()
            .flatten()
    }
}

/// Hosts accept an indented header, so a context line that looks like one is judged as one.
fn header(line: &str) -> Option<(Header, &str)> {
    let (words, path) = line.trim_start().strip_prefix("***")?.split_once(':')?;
    let header = match words.trim().to_ascii_lowercase().as_str() {
        "add file" => Header::Add,
        "update file" => Header::Update,
        "delete file" => Header::Delete,
        "move to" => Header::MoveTo,
        _ => return None,
    };
    Some((header, path.trim()))
}
