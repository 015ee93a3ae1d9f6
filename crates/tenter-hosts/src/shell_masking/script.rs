//! The lines with which a bash or zsh restarts itself under `tenter mask-output`.

use std::path::Path;
use std::{env, io};

use crate::ADAPTERS;

/// Where the hook looks for the policy and the key. A host may keep these from its shells.
pub(super) const PLACES: [&str; 4] =
    ["TENTER_HOME", "TENTER_POLICY", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

const RESTART: &str = include_str!("restart.sh");

/// The parts of one session's script.
pub(crate) struct SessionScript {
    /// A condition that holds in a shell that has not been restarted, and is not below one that has.
    pub(crate) is_unmasked: String,
    /// Lines that restart the shell.
    pub(crate) restart: String,
}

impl SessionScript {
    pub(super) fn new(program: &Path, project: &Path, session: &str) -> io::Result<Self> {
        let session = quote_text(session);
        let mut exports = format!("TENTER_MASKED_SESSION={session}");
        for name in PLACES {
            if let Some(place) = env::var_os(name).filter(|place| !place.is_empty()) {
                exports += &format!(" {name}={}", quote(&std::path::absolute(place)?)?);
            }
        }
        let filter = format!("{} mask-output --project {} --", quote(program)?, quote(project)?);
        Ok(Self {
            is_unmasked: format!("[[ ${{TENTER_MASKED_SESSION-}} != {session} ]]"),
            restart: format!("export {exports}\ntenter_filter=({filter})\n{RESTART}"),
        })
    }
}

/// The text as one word, always in quotes so that it is no pattern either.
pub(crate) fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(crate) fn quote(path: &Path) -> io::Result<String> {
    let not_text = || io::Error::other(format!("{} is not UTF-8", path.display()));
    path.to_str().map(quote_text).ok_or_else(not_text)
}

/// The agent's own command within the line that a host gives its shell.
pub fn agents_command(line: &str) -> &str {
    ADAPTERS.iter().find_map(|adapter| (adapter.quirks.command_in_line)(line)).unwrap_or(line)
}
