//! How the layers' settings combine, so that none loosens one above it.
//!
//! A setting that a layer leaves out is left to the layers below. One that it writes is a floor:
//! they can only make it stricter. An untrusted or inherited file counts only where it restricts.

use std::num::NonZeroU32;
use std::time::Duration;

use tenter_hooks::AuditTerms;
use tenter_mask::Masker;

use crate::format::{File, Masking};
use crate::hooks::results::KEEP_BY_DEFAULT;
use crate::{Layer, Layers, Limits, LongResults, Note, Owner, ProjectContext, Recovery, Shortcuts};

const HOUR: Duration = Duration::from_secs(60 * 60);

impl Layers {
    pub(crate) fn trusted(&self) -> impl DoubleEndedIterator<Item = &Layer> + Clone {
        self.iter().filter(|layer| layer.is_trusted())
    }

    /// The layers that may restrict a call. An observed file decides nothing.
    pub(crate) fn enforced(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.all().filter(|layer| !layer.observes(None))
    }

    /// Whether any layer, trusted or not, switches on a setting that only restricts.
    pub(crate) fn demands(&self, key: impl Fn(&File) -> Option<bool>) -> bool {
        self.all().any(|layer| key(&layer.file) == Some(true))
    }

    /// What the trusted layers write for one setting, from the highest down.
    fn written<T>(&self, key: impl Fn(&File) -> Option<T>) -> impl Iterator<Item = T> {
        self.trusted().filter_map(move |layer| key(&layer.file))
    }

    /// Whether any trusted layer switches a setting on.
    pub(crate) fn any(&self, key: impl Fn(&File) -> Option<bool>) -> bool {
        self.written(key).any(|on| on)
    }

    pub(crate) fn unattended(&self) -> bool {
        self.enforced().any(|layer| layer.file.permissions.unattended == Some(true))
    }

    /// Whether the policy states that the application's permission handler asks a person.
    ///
    /// That is a fact and no decision, so an observed file may state it.
    pub fn asks_a_person(&self) -> bool {
        !self.unattended() && self.written(|file| file.permissions.unattended).any(|nobody| !nobody)
    }

    pub(crate) fn require_decision(&self) -> bool {
        self.enforced().any(|layer| layer.file.permissions.require_decision == Some(true))
    }

    /// Whether masking is on.
    pub fn masks(&self) -> bool {
        self.insists_on_masking().is_some()
            || self.written(|file| file.masking.enabled).all(|enabled| enabled)
    }

    /// On unless a layer opts out that no layer above it forbids to.
    pub(crate) fn masks_model_requests(&self) -> bool {
        let last_to_opt_out = self.insists_on_masking().map(|layer| layer.owner);
        let opts_out = |layer: &Layer| {
            layer.file.masking.strict == Some(false)
                && last_to_opt_out.is_none_or(|last| layer.owner <= last)
        };
        self.demands(|file| file.masking.strict) || !self.trusted().any(opts_out)
    }

    /// The highest layer that asks for masking. Those below it can add to it, and except nothing.
    pub(crate) fn insists_on_masking(&self) -> Option<&Layer> {
        self.all().find(|layer| {
            let Masking { enabled, strict, patterns, .. } = &layer.file.masking;
            enabled.unwrap_or(*strict == Some(true) || !patterns.is_empty())
        })
    }

    /// The masker with all patterns and the trusted exceptions, whether or not masking is on.
    pub fn masker(&self) -> Result<Masker, Note> {
        let masker = Masker::new().project(self.root(), &self.folder);
        let mut masker = self.places.data().into_iter().fold(masker, Masker::key_folder);
        let last_to_except = self.insists_on_masking().map(|layer| layer.owner);
        masker = self.all().try_fold(masker, |masker, layer| layer.add_patterns(masker))?;
        for layer in self.trusted() {
            if last_to_except.is_none_or(|last| layer.owner <= last) {
                masker = layer.add_exceptions(masker)?;
            }
        }
        Ok(masker)
    }

    /// The file in which the user can list a value as no secret, unless a higher layer forbids it.
    pub(crate) fn file_for_masking_exceptions(&self) -> Option<String> {
        match self.insists_on_masking() {
            Some(layer) if layer.owner < Owner::User => None,
            Some(layer) if layer.owner == Owner::User => Some(layer.name.clone()),
            _ => Some(crate::FILE_NAME.to_owned()),
        }
    }

    /// The highest layer that asks for the log.
    pub(crate) fn insists_on_audit(&self) -> Option<&Layer> {
        self.trusted().chain(self.trusted_earlier()).find(|layer| {
            let audit = &layer.file.audit;
            audit.enabled.unwrap_or(audit.required == Some(true) || audit.keep_days.is_some())
        })
    }

    /// The layer that says how long records are kept. All projects share the log, so none does.
    pub(crate) fn sets_keep_days(&self) -> Option<&Layer> {
        self.insists_on_audit().filter(|layer| layer.owner != Owner::Project)
    }

    pub(crate) fn audit(&self) -> AuditTerms {
        let disabled = self.insists_on_audit().is_none()
            && self.written(|file| file.audit.enabled).any(|enabled| !enabled);
        let keep_days = self.sets_keep_days().and_then(|layer| layer.file.audit.keep_days);
        AuditTerms {
            disabled,
            required: !disabled && self.demands(|file| file.audit.required),
            keep: keep_days.map(|days| HOUR * 24 * days.get()),
        }
    }

    pub(crate) fn context(&self) -> ProjectContext {
        let detect = self.written(|file| file.prompt.project_context).next();
        let context = ProjectContext::new().detect(detect.unwrap_or(false));
        self.trusted().map(|layer| &layer.file.prompt).fold(context, |context, prompt| {
            let context = prompt.context.iter().fold(context, ProjectContext::text);
            prompt.context_files.iter().fold(context, ProjectContext::file)
        })
    }

    /// A name means what the highest layer says.
    pub(crate) fn shortcuts(&self) -> Shortcuts {
        let upward = self.trusted().rev().flat_map(|layer| &layer.file.prompt.shortcuts);
        upward.fold(Shortcuts::new(), |all, (name, expansion)| all.define(name, expansion))
    }

    pub(crate) fn long_results(&self, masker: &Masker) -> Option<LongResults> {
        let max_bytes = self.all().filter_map(|layer| layer.file.results.max_bytes).min()?;
        let hours = self.written(|file| file.results.keep_hours).min();
        let results = LongResults::in_data(max_bytes.get(), self.places.data())
            .shorten_reads(self.any(|file| file.results.shorten_reads))
            .keep_for(hours.map_or(KEEP_BY_DEFAULT, |hours| HOUR * hours.get()));
        Some(results.masker(masker.clone()))
    }

    pub(crate) fn recovery(&self) -> Recovery {
        let retries = self.written(|file| file.recovery.retries).min();
        let notify = self.written(|file| file.recovery.notify).max();
        Recovery::retries(retries.unwrap_or(0)).notify(notify.unwrap_or(retries.is_some()))
    }

    /// Each file's limits count for themselves, so the lowest is reached first.
    pub(crate) fn limits(&self) -> impl Iterator<Item = Limits> {
        self.all().filter_map(|layer| {
            let recovery = &layer.file.recovery;
            let limits = Limits {
                repeated_failures: recovery.max_repeated_failures.map(NonZeroU32::get),
                calls_per_prompt: recovery.max_calls_per_prompt.map(NonZeroU32::get),
                calls_per_session: recovery.max_calls_per_session.map(NonZeroU32::get),
                source: layer.name.clone(),
                observed: layer.observes(None),
                ..Limits::new()
            };
            limits.has_any().then_some(limits)
        })
    }
}
