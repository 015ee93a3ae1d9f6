//! Reaches a host's shells through `BASH_ENV` and `ZDOTDIR`, which name the files written here.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::{SessionScript, quote};
use crate::setup::write_file;
use crate::{HostSettings, SettingsError};

/// Holds in the shell that the host itself started, which leads a process group or a sandbox.
///
/// A shell within a command also reads the script, and what it writes to a file or a pipe must stay.
const IS_HOSTS_SHELL: &str = "[[ -n ${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-} \
    && ! -f /dev/stdout && ! -f /dev/stderr ]] && { ((PPID <= 1)) || kill -0 -- -$$ 2>/dev/null; }";

/// A session's script that restarts only the shell that the host started.
pub(crate) fn for_the_hosts_shell(script: &SessionScript) -> String {
    let SessionScript { is_unmasked, restart } = script;
    format!("if {is_unmasked} && {IS_HOSTS_SHELL}; then\n{restart}fi\n")
}

/// Writes the file that `BASH_ENV` names, and the same for zsh. A shell finds its session's id in
/// `session_variable`.
pub(crate) fn write(host: &HostSettings, session_variable: &str) -> Result<(), SettingsError> {
    let folder = host.scripts_folder();
    let quoted = quote(&folder).map_err(|error| SettingsError::new(&folder, error))?;
    let is_the_users = |value: &OsString| {
        !value.is_empty() && *value != folder && !Path::new(value).ends_with("tenter/startup.sh")
    };
    let restore = |name| {
        let own = env::var_os(name).filter(is_the_users);
        match own.and_then(|own| quote(Path::new(&own)).ok()) {
            Some(own) => format!("export {name}={own}"),
            None => format!("unset {name}"),
        }
    };
    let (bash, zsh, rest) = (restore("BASH_ENV"), restore("ZDOTDIR"), include_str!("startup.sh"));
    let script = format!("{quoted}/sessions/${{{session_variable}-}}.sh");
    let text = format!("# Written by tenter.\n{bash}\n{zsh}\ntenter_file={script}\n{rest}");
    ["startup.sh", ".zshenv"].iter().try_for_each(|name| write_file(&folder.join(name), &text))
}
