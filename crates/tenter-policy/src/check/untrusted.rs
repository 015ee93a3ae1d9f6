//! What does not count in a project's file until the user trusts it.

use super::{Checker, ProblemKind};
use crate::Trust;
use crate::format::Ruling;

impl Checker<'_> {
    pub(super) fn report_ignored(&mut self) {
        let file = &self.layer.file;
        for (index, rule) in file.rule.iter().enumerate() {
            if let Some(part) = rule.part_that_needs_trust() {
                let what = format!("{part} is ignored");
                self.ignored(&["rule", &index.to_string(), "name"], &what);
            }
        }
        for (index, run) in file.run.iter().enumerate() {
            let what = format!("{} is ignored", run.summary());
            self.ignored(&["run", &index.to_string(), "name"], &what);
        }
        if file.permissions.default == Some(Ruling::Allow) {
            self.ignored(&["permissions", "default"], "`default = \"allow\"` is ignored");
        }
        let settings = self.layer.settings_that_need_trust(&self.locator);
        if let Some(first) = settings.first() {
            let verb = if settings.len() == 1 { "is" } else { "are" };
            let what = format!("`{}` {verb} ignored", settings.join("`, `"));
            self.ignored(&first.split('.').collect::<Vec<_>>(), &what);
        }
        if self.layers.drops_restrictions(self.layer) {
            self.ignored(&[], "the restrictions that it no longer has still apply");
        }
    }

    fn ignored(&mut self, path: &[&str], what: &str) {
        let why = match self.layer.trust {
            Trust::Changed => "this file has changed since it was trusted",
            _ => "this file is not trusted",
        };
        let note = self.note(path, format!("{what}, because {why}"));
        self.report(ProblemKind::Untrusted, note.help("read the file, then run `tenter trust`"));
    }
}
