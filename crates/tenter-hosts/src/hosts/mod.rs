//! One module for each host.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod copilot;
mod cursor;
pub(crate) mod gemini;
pub(crate) mod opencode;
pub(crate) mod qwen;
mod vscode;

use crate::Adapter;

/// Every host that tenter can be a file hook of.
pub static ADAPTERS: [&Adapter; 8] = [
    &copilot::ADAPTER,
    &claude::ADAPTER,
    &codex::ADAPTER,
    &gemini::ADAPTER,
    &opencode::ADAPTER,
    &qwen::ADAPTER,
    &vscode::ADAPTER,
    &cursor::ADAPTER,
];
