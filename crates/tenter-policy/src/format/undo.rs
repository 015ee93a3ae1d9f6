//! The `[undo]` table.

use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Strings;

/// Checkpoints before calls that may write, for `tenter undo`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Undo {
    /// On unless set to `false`. Writing `true` keeps lower layers from loosening it.
    pub(crate) enabled: Option<bool>,
    /// The most disk space for the copies of all projects. The default is 2,000,000,000.
    pub(crate) max_bytes: Option<NonZeroU64>,
    /// The largest file that is copied. The default is 100,000,000.
    pub(crate) max_file_bytes: Option<NonZeroU64>,
    /// Prunes checkpoints older than this. The default is 14.
    pub(crate) keep_days: Option<NonZeroU32>,
    /// Paths that are never copied or restored, written as in a `.gitignore` at the project's root.
    pub(crate) exclude: Strings,
}
