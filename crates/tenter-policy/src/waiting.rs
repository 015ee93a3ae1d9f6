//! What in a project's file waits for `tenter trust`, and telling the person about it.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use toml::Value;

use crate::format::{Locator, Ruling};
use crate::{Layer, Layers, Trust};

/// Keys that count without trust, as far as they restrict.
const RESTRICTING: [&str; 11] = [
    "version",
    "include",
    "mode",
    "rule",
    "permissions.default",
    "prompt.block",
    "masking.patterns",
    "results.max_bytes",
    "recovery.max_repeated_failures",
    "recovery.max_calls_per_prompt",
    "recovery.max_calls_per_session",
];

/// In the data folder, with an empty file for each session that has been told.
const TOLD_FOLDER: &str = "told";
const TOLD_IS_KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl Layer {
    /// What counts only once this file is trusted, for the user to look over.
    pub fn parts_that_need_trust(&self) -> Vec<String> {
        let rules = self.file.rule.iter().filter_map(|rule| rule.part_that_needs_trust());
        let default = self.file.permissions.default.filter(|default| *default == Ruling::Allow);
        let default = default.map(|_| "`default = \"allow\"`".to_owned());
        let settings = self.settings_that_need_trust(&Locator::new(&self.text));
        let programs = self.file.run.iter().map(|run| run.summary());
        rules
            .chain(programs)
            .chain(default)
            .chain(settings.iter().map(|key| format!("`{key}`")))
            .collect()
    }

    pub(crate) fn settings_that_need_trust(&self, locator: &Locator<'_>) -> Vec<String> {
        locator
            .settings()
            .into_iter()
            .filter(|key| key != "run" && !self.only_restricts(key))
            .collect()
    }

    fn only_restricts(&self, key: &str) -> bool {
        let file = &self.file;
        let switch = match key {
            "permissions.unattended" => file.permissions.unattended,
            "permissions.require_decision" => file.permissions.require_decision,
            "masking.enabled" => file.masking.enabled,
            "masking.strict" => file.masking.strict,
            "audit.enabled" => file.audit.enabled,
            "audit.required" => file.audit.required,
            "guard.mode" => return !self.loosens_guard("mode"),
            "guard.rules" => return !self.loosens_guard("rules"),
            _ => return RESTRICTING.contains(&key),
        };
        switch == Some(true)
    }
}

impl Layers {
    /// A few sentences for the person, if a part of the project's policy waits for trust, or a
    /// trusted version stands in for a file.
    pub fn waiting_for_trust(&self) -> Option<String> {
        let notices = self.unusable_files.iter().map(ToString::to_string);
        notices.chain(self.untrusted_notice()).reduce(|all, next| all + "\n" + &next)
    }

    fn untrusted_notice(&self) -> Option<String> {
        let waits = |layer: &&Layer| {
            layer.files().any(|file| !file.parts_that_need_trust().is_empty())
                || self.drops_restrictions(layer)
        };
        let layer = self.own_files().filter(|layer| !layer.is_trusted()).find(waits)?;
        let state = match layer.trust {
            Trust::Changed => "has changed since you trusted it",
            _ => "is not trusted",
        };
        Some(format!(
            "{} {state}. Its restrictions apply, and the rest is ignored until `tenter trust`. \
             With `--dry-run`, that shows what waits.",
            layer.name
        ))
    }

    /// Whether `layer` leaves out or alters a restriction of its version that was trusted last.
    pub(crate) fn drops_restrictions(&self, layer: &Layer) -> bool {
        let mut inherited = self.inherited.iter().filter(|old| old.outer_project.is_none());
        let old = inherited.find(|old| old.path.is_none()).filter(|_| !layer.is_included);
        let Some(old) = old else { return false };
        let parse = |file: &Layer| toml::from_str::<Value>(&file.text).ok();
        let now: Vec<_> = layer.files().filter_map(parse).collect();
        let keeps_restrictions = |old: &Layer| {
            let before = parse(old);
            let is_kept = |key: &String| {
                let before = before.as_ref().and_then(|root| value_at(root, key));
                let mut now = now.iter().filter_map(|root| value_at(root, key));
                before.is_some_and(|before| now.any(|now| includes(now, before)))
            };
            let restricts = |key: &&String| {
                !matches!(key.as_str(), "version" | "include") && old.only_restricts(key)
            };
            Locator::new(&old.text).settings().iter().filter(restricts).all(is_kept)
        };
        layer.observes(None) != old.observes(None) || !old.files().all(keeps_restrictions)
    }

    /// The same as [`waiting_for_trust`](Self::waiting_for_trust), but once for each session and
    /// content. If that cannot be noted on disk, it is each time.
    pub(crate) fn notice_for(&self, session: &str) -> Option<String> {
        let name = blake3::hash(format!("{session}\0{}", self.fingerprint()).as_bytes());
        let mark = self.places.data().map(|data| data.join(TOLD_FOLDER).join(name.to_string()));
        if mark.as_deref().is_some_and(Path::exists) {
            return None;
        }
        let notice = self.waiting_for_trust()?;
        if let Some((mark, folder)) = mark.as_deref().and_then(|mark| Some((mark, mark.parent()?)))
        {
            tenter_home::remove_old_files(folder, "", TOLD_IS_KEPT);
            let _ = tenter_home::create_private(folder).and_then(|()| File::create(mark));
        }
        Some(notice)
    }
}

fn value_at<'v>(root: &'v Value, key: &str) -> Option<&'v Value> {
    key.split('.').try_fold(root, |table, name| table.get(name))
}

/// Whether `now` has every entry of `before`, unchanged. A rule that restricts nothing may go.
fn includes(now: &Value, before: &Value) -> bool {
    let allows = |item: &Value| match item.get("decision") {
        Some(decision) => decision.as_str() == Some("allow"),
        None => item.get("rewrite").or(item.get("context")).is_some(),
    };
    match (now, before) {
        (Value::Table(now), Value::Table(before)) => {
            before.iter().all(|(key, old)| now.get(key).is_some_and(|new| includes(new, old)))
        }
        (Value::Array(now), Value::Array(before)) => {
            before.iter().all(|item| allows(item) || now.contains(item))
        }
        _ => now == before,
    }
}
