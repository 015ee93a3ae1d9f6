//! One file for each host.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod gemini;

use crate::tools::Toolbox;

pub(crate) const TOOLBOXES: [&Toolbox; 4] =
    [&copilot::TOOLS, &claude::TOOLS, &codex::TOOLS, &gemini::TOOLS];
