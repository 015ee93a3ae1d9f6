//! Settings that can have no effect, by themselves or because of another layer.

use std::collections::BTreeMap;

use tenter_rules::guard;

use super::Checker;
use crate::format::File;
use crate::hooks::context;
use crate::{Layer, Owner, Shortcuts};

impl<'c> Checker<'c> {
    pub(super) fn check_settings(&mut self) {
        self.check_switches();
        self.check_amounts();
        self.check_observed();
        self.check_guard();
        self.check_exceptions();
        self.check_masking();
        self.check_audit();
        self.check_undo();
        self.check_prompt();
        self.check_results();
    }

    fn has_no_effect(&mut self, path: &[&str], why: &str) {
        self.warn(path, format!("`{}` has no effect, because {why}", path.join(".")));
    }

    pub(super) fn overruled(&mut self, path: &[&str], by: &Layer) {
        self.has_no_effect(path, &format!("{} overrules it", by.name));
    }

    pub(super) fn above(&self) -> impl Iterator<Item = &'c Layer> + use<'c> {
        let owner = self.layer.owner;
        self.layers.trusted().filter(move |other| other.owner < owner)
    }

    /// A switch that any layer turns on stays on.
    fn check_switches(&mut self) {
        type Switch = fn(&File) -> Option<bool>;
        let switches: [([&str; 2], Switch); 5] = [
            (["permissions", "unattended"], |file| file.permissions.unattended),
            (["permissions", "require_decision"], |file| file.permissions.require_decision),
            (["results", "shorten_reads"], |file| file.results.shorten_reads),
            (["recovery", "notify"], |file| file.recovery.notify),
            (["audit", "required"], |file| file.audit.required),
        ];
        for (path, switch) in switches {
            if switch(&self.layer.file) == Some(false)
                && let Some(other) = self.above().find(|other| switch(&other.file) == Some(true))
            {
                self.overruled(&path, other);
            }
        }
    }

    /// Of several amounts the smallest counts.
    fn check_amounts(&mut self) {
        type Amount = fn(&File) -> Option<usize>;
        fn wide(amount: Option<impl Into<u32>>) -> Option<usize> {
            amount.map(|amount| amount.into() as usize)
        }
        let amounts: [([&str; 2], Amount); 6] = [
            (["results", "max_bytes"], |file| file.results.max_bytes.map(Into::into)),
            (["results", "keep_hours"], |file| wide(file.results.keep_hours)),
            (["recovery", "retries"], |file| wide(file.recovery.retries)),
            (["recovery", "max_repeated_failures"], |file| {
                wide(file.recovery.max_repeated_failures)
            }),
            (["recovery", "max_calls_per_prompt"], |file| wide(file.recovery.max_calls_per_prompt)),
            (["recovery", "max_calls_per_session"], |file| {
                wide(file.recovery.max_calls_per_session)
            }),
        ];
        for (path, amount) in amounts {
            let Some(own) = amount(&self.layer.file) else { continue };
            let is_smaller = |other: &&Layer| amount(&other.file).is_some_and(|other| other < own);
            if let Some(other) = self.above().filter(|other| !other.observes(None)).find(is_smaller)
            {
                self.overruled(&path, other);
            }
        }
    }

    fn check_observed(&mut self) {
        let (layer, file) = (self.layer, &self.layer.file);
        let deciding = [
            (&["permissions", "unattended"][..], file.permissions.unattended == Some(true)),
            (&["permissions", "require_decision"], file.permissions.require_decision == Some(true)),
            (
                &["guard"],
                file.guard.mode.is_some()
                    || !file.guard.rules.is_empty()
                    || !file.guard.except.is_empty(),
            ),
        ];
        for (path, _) in deciding.into_iter().filter(|(_, set)| *set && layer.observes(None)) {
            self.has_no_effect(path, "the file says `mode = \"observe\"`");
        }
        let observed = file.rule.iter().position(|rule| layer.observes(rule.mode));
        if let Some(index) = observed.filter(|_| self.layers.audit().disabled) {
            let message = "an observed rule has no effect, because the audit log is off";
            self.warn(&["rule", &index.to_string(), "name"], message);
        }
    }

    /// An entry has no effect if a higher layer is stricter on every rule that it covers.
    fn check_guard(&mut self) {
        let mut overruled_by: BTreeMap<Vec<&str>, Option<&Layer>> = BTreeMap::new();
        for rule in guard::rules() {
            let Some((path, level)) = self.layer.guard_entry(rule) else { continue };
            let mut enforced = self.above().filter(|other| !other.observes(None));
            let stricter = enforced.find(|other| other.guard_level(rule) > Some(level));
            overruled_by.entry(path).and_modify(|by| *by = by.and(stricter)).or_insert(stricter);
        }
        for (path, other) in overruled_by {
            other.into_iter().for_each(|other| self.overruled(&path, other));
        }
    }

    fn check_exceptions(&mut self) {
        let (layers, layer) = (self.layers, self.layer);
        for (index, except) in layer.file.guard.except.iter().enumerate() {
            let rules = guard::rules().iter().filter(|rule| except.is_for(rule));
            let forbidding = rules.map(|rule| layers.forbids_exceptions(rule, layer.owner));
            if let Some(other) = forbidding.reduce(Option::and).flatten() {
                let message = format!(
                    "this exception has no effect, because {} permits none to `{}`",
                    other.name, except.rule
                );
                self.warn(&["guard", "except", &index.to_string(), "rule"], message);
            }
        }
    }

    fn check_masking(&mut self) {
        let masking = &self.layer.file.masking;
        if masking.file_hook_remedies.is_some() {
            self.has_no_effect(
                &["masking", "file_hook_remedies"],
                "`tenter init` now sets up the masking of commands' output. Run it on each machine",
            );
        }
        let loosening = [
            ("except_values", !masking.except_values.is_empty()),
            ("except_patterns", !masking.except_patterns.is_empty()),
        ];
        let tightening =
            [("strict", masking.strict == Some(true)), ("patterns", !masking.patterns.is_empty())];
        let written = |keys: &[(&'static str, bool)]| {
            keys.iter().filter(|(_, set)| *set).map(|(key, _)| ["masking", key]).collect::<Vec<_>>()
        };
        match self.layers.insists_on_masking() {
            Some(other) if other.owner < self.layer.owner => {
                let off = written(&[
                    ("enabled", masking.enabled == Some(false)),
                    ("strict", masking.strict == Some(false) && self.layers.masks_model_requests()),
                ]);
                [off, written(&loosening)]
                    .concat()
                    .iter()
                    .for_each(|path| self.overruled(path, other));
            }
            None if !self.layers.masks() => {
                let paths = [written(&loosening), written(&tightening)].concat();
                paths.iter().for_each(|path| self.has_no_effect(path, "masking is off"));
            }
            _ => {}
        }
    }

    fn check_undo(&mut self) {
        let undo = &self.layer.file.undo;
        if undo.keep_days.is_some() && self.layer.owner == Owner::Project {
            self.has_no_effect(
                &["undo", "keep_days"],
                "a project cannot prune the store that all projects share",
            );
        }
        let higher = self.layers.insists_on_checkpoints().filter(|it| it.owner < self.layer.owner);
        for (key, loosens) in
            [("enabled", undo.enabled == Some(false)), ("exclude", !undo.exclude.is_empty())]
        {
            if let Some(other) = higher.filter(|_| loosens) {
                self.overruled(&["undo", key], other);
            }
        }
    }

    fn check_audit(&mut self) {
        let audit = &self.layer.file.audit;
        let higher = self.layers.insists_on_audit().filter(|other| other.owner < self.layer.owner);
        if let (Some(false), Some(other)) = (audit.enabled, higher) {
            self.overruled(&["audit", "enabled"], other);
        }
        let off = self.layers.audit().disabled;
        if audit.required == Some(true) && off {
            self.has_no_effect(&["audit", "required"], "the audit log is off");
        }
        let keep_days = ["audit", "keep_days"];
        match (audit.keep_days, higher) {
            (None, _) => {}
            _ if self.layer.owner == Owner::Project => {
                self.has_no_effect(
                    &keep_days,
                    "a project cannot prune the log that all projects share",
                );
            }
            (_, Some(other)) if other.file.audit.keep_days != audit.keep_days => {
                self.overruled(&keep_days, other);
            }
            _ if off => self.has_no_effect(&keep_days, "the audit log is off"),
            _ => {}
        }
    }

    fn check_prompt(&mut self) {
        let prompt = &self.layer.file.prompt;
        let detects = |layer: &Layer| layer.file.prompt.project_context;
        if let Some(other) = self.above().find(|other| detects(other).is_some())
            && prompt.project_context.is_some_and(|own| Some(own) != detects(other))
        {
            self.overruled(&["prompt", "project_context"], other);
        }
        for (name, expansion) in &prompt.shortcuts {
            let redefines = |(other_name, other_expansion): (&String, &String)| {
                Shortcuts::key(other_name) == Shortcuts::key(name) && other_expansion != expansion
            };
            if let Some(other) =
                self.above().find(|other| other.file.prompt.shortcuts.iter().any(redefines))
            {
                self.overruled(&["prompt", "shortcuts", name], other);
            }
        }
        for (index, file) in prompt.context_files.iter().enumerate() {
            if let Err(error) = context::read_file(self.layers.root(), file.as_ref()) {
                let message = format!("the context file `{file}` is left out: {error}");
                self.warn(&["prompt", "context_files", &index.to_string()], message);
            }
        }
    }

    fn check_results(&mut self) {
        if self.layers.all().any(|layer| layer.file.results.max_bytes.is_some()) {
            return;
        }
        let results = &self.layer.file.results;
        let keys = [
            ("shorten_reads", results.shorten_reads.is_some()),
            ("keep_hours", results.keep_hours.is_some()),
        ];
        for (key, _) in keys.into_iter().filter(|(_, set)| *set) {
            self.has_no_effect(&["results", key], "`results.max_bytes` is not set");
        }
    }
}
