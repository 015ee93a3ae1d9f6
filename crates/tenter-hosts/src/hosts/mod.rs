//! One module for each host.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod gemini;

use crate::Adapter;

/// Every host that tenter can be a file hook of.
pub static ADAPTERS: [&Adapter; 4] =
    [&copilot::ADAPTER, &claude::ADAPTER, &codex::ADAPTER, &gemini::ADAPTER];
