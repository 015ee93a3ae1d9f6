//! What does not count in a project's file until the user trusts it.

use tenter_hooks::Decision;

use super::{Checker, ProblemKind};
use crate::format::{Locator, Ruling};
use crate::{Layer, Trust};

/// The keys that count, at least in part, without trust.
const COUNTED: [&str; 5] = ["version", "mode", "rule", "permissions.default", "prompt.block"];

impl Layer {
    /// What counts only once this file is trusted, for the user to look over.
    pub fn parts_that_need_trust(&self) -> Vec<String> {
        let allowing = self.file.rule.iter().filter(|rule| rule.decision == Ruling::Allow);
        let rules = allowing.map(|rule| format!("the `allow` rule `{}`", rule.name));
        let default = self.file.permissions.default.filter(|default| *default != Ruling::Ask);
        let default = default.map(|default| format!("`default = \"{}\"`", Decision::from(default)));
        let settings = settings_that_need_trust(&Locator::new(&self.text));
        rules.chain(default).chain(settings.iter().map(|key| format!("`{key}`"))).collect()
    }
}

fn settings_that_need_trust(locator: &Locator<'_>) -> Vec<String> {
    locator.settings().into_iter().filter(|key| !COUNTED.contains(&key.as_str())).collect()
}

impl Checker<'_> {
    pub(super) fn report_ignored(&mut self) {
        let file = &self.layer.file;
        for (index, rule) in file.rule.iter().enumerate() {
            if rule.decision == Ruling::Allow {
                let what = format!("the `allow` rule `{}` is ignored", rule.name);
                self.ignored(&["rule", &index.to_string(), "name"], &what);
            }
        }
        let default = ["permissions", "default"];
        match file.permissions.default {
            Some(Ruling::Allow) => self.ignored(&default, "`default = \"allow\"` is ignored"),
            Some(Ruling::Deny) => self.ignored(&default, "`default = \"deny\"` counts as `ask`"),
            _ => {}
        }
        let settings = settings_that_need_trust(&self.locator);
        if let Some(first) = settings.first() {
            let verb = if settings.len() == 1 { "is" } else { "are" };
            let what = format!("`{}` {verb} ignored", settings.join("`, `"));
            self.ignored(&first.split('.').collect::<Vec<_>>(), &what);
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
