//! How the layers' `[undo]` tables combine.

use std::sync::Arc;
use std::time::Duration;

use tenter_undo::{Settings, Store};

use super::Checkpoints;
use crate::format::{GuardMode, Undo};
use crate::{Layer, Layers, Owner};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

impl Layers {
    /// Whether calls get checkpoints.
    pub fn makes_checkpoints(&self) -> bool {
        self.insists_on_checkpoints().is_some()
            || self.trusted().all(|layer| layer.file.undo.enabled != Some(false))
    }

    /// The store of checkpoints with this policy's settings, whether or not new ones are made.
    /// `None` if the user has no data folder.
    pub fn checkpoint_store(&self) -> Option<Store> {
        Some(Store::new(self.places.data()?, self.undo_settings()))
    }

    pub(crate) fn checkpoints(self: &Arc<Self>) -> Option<Checkpoints> {
        let data = self.places.data().filter(|_| self.makes_checkpoints())?;
        // Whoever has switched the guard off, or is only trying it out, expects no objections.
        let modes = || {
            self.enforced().filter(|it| it.is_trusted()).filter_map(|layer| layer.file.guard.mode)
        };
        let asks = modes().next().is_none() || modes().any(|mode| mode == GuardMode::Enforce);
        Some(Checkpoints {
            data: Some(data.to_owned()),
            settings: self.undo_settings(),
            asks,
            layers: Some(Arc::clone(self)),
        })
    }

    /// The highest layer that asks for checkpoints. Those below it can only have more kept.
    pub(crate) fn insists_on_checkpoints(&self) -> Option<&Layer> {
        let mut layers = self.trusted().chain(self.trusted_earlier());
        layers.find(|layer| layer.file.undo.enabled == Some(true))
    }

    fn undo_settings(&self) -> Settings {
        let floor = self.insists_on_checkpoints().map(|layer| layer.owner);
        let may_loosen = |layer: &&Layer| floor.is_none_or(|floor| layer.owner <= floor);
        // All projects share the store, so none has a say in what is removed from it.
        let is_shared = |layer: &&Layer| layer.owner != Owner::Project;
        let limit = |key: fn(&Undo) -> Option<u64>, default: u64, may: &dyn Fn(&&Layer) -> bool| {
            let written = self.trusted().filter(may).find_map(|layer| {
                key(&layer.file.undo).filter(|&value| value >= default || may_loosen(&layer))
            });
            let earlier = self.trusted_earlier().filter(may).filter_map(|it| key(&it.file.undo));
            written.unwrap_or_else(|| earlier.fold(default, u64::max))
        };
        let max_bytes: fn(&Undo) -> _ = |undo| undo.max_bytes.map(u64::from);
        let defaults = Settings::default();
        let days = defaults.keep.as_secs() / DAY.as_secs();
        let days = limit(|undo| undo.keep_days.map(|days| days.get().into()), days, &is_shared);
        let excluded = self.trusted().filter(may_loosen).flat_map(|it| it.file.undo.exclude.iter());
        Settings {
            max_bytes: limit(max_bytes, defaults.max_bytes, &|_| true),
            prune_near_bytes: limit(max_bytes, defaults.max_bytes, &is_shared),
            max_file_bytes: limit(
                |it| it.max_file_bytes.map(u64::from),
                defaults.max_file_bytes,
                &|_| true,
            ),
            keep: Duration::from_secs(days * DAY.as_secs()),
            exclude: excluded.map(ToString::to_string).collect(),
        }
    }
}
