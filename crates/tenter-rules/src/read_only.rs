//! Which calls, and which parts of a call, are known to change nothing.

use tenter_hooks::Action;
use tenter_shell::{Command, listed};

use crate::{AnalyzedCall, FileUse, guard};

/// They change no file, but they do change what the commands after them do.
const STATE_BUILTINS: &str = "cd pushd popd read set printf";

impl AnalyzedCall<'_> {
    /// Whether the call is known to change nothing, here or elsewhere. It is not if any part of it is
    /// unknown, or if it uses the network. It may still read a secret, which is for the guard to judge.
    pub fn is_read_only(&self) -> bool {
        (self.tool.stays_in_session || !self.tool.actions.is_empty())
            && self.tool.actions.iter().all(may_only_read)
            && self.concerns.is_empty()
            && self.commands.iter().all(Command::is_read_only)
            && self.files.iter().all(is_left_alone)
    }

    /// What `read_only` means in a rule: the call [changes nothing](Self::is_read_only), runs no
    /// script, leaves the shell as it is, and reads no credentials.
    pub fn only_reads(&self) -> bool {
        self.is_read_only() && self.reading_commands().is_some_and(|all| !all.contains(&false))
    }

    pub(crate) fn command_only_reads(&self, index: usize) -> bool {
        self.reading_commands().is_some_and(|commands| commands[index])
    }

    pub(crate) fn file_is_only_read(&self, file: &FileUse) -> bool {
        may_only_read(&self.tool.actions[file.action])
            && is_left_alone(file)
            && self.reading_commands().is_some()
    }

    /// For each command, whether it only reads. `None` if the call alters the shell or reads
    /// credentials.
    fn reading_commands(&self) -> Option<&[bool]> {
        let find = || {
            let is_whole = self.is_read_only();
            let reads = |command: &Command| {
                command.is_read_only() && (is_whole || !changes_shell_state(command))
            };
            let mut reading: Vec<_> = self.commands.iter().map(reads).collect();
            // A script's unknown paths and syntax errors are not followed.
            let scripts = self.commands.iter().filter(|command| command.via.is_some());
            let changed = self.files.iter().filter(|file| !is_left_alone(file));
            for index in
                scripts.filter_map(|it| it.wrapper).chain(changed.filter_map(|it| it.command))
            {
                reading[index] = false;
            }
            reading
        };
        let may_pass = || !self.alters_shell && !guard::uses_credentials(self);
        self.reading_commands.get_or_init(|| may_pass().then(find)).as_deref()
    }
}

fn may_only_read(action: &Action) -> bool {
    matches!(
        action,
        Action::Run { .. } | Action::Read { .. } | Action::Search { .. } | Action::List { .. }
    )
}

fn is_left_alone(file: &FileUse) -> bool {
    // The shell opens a connection for these paths.
    let is_socket = file.written.starts_with("/dev/tcp/") || file.written.starts_with("/dev/udp/");
    !(file.effect.changes() || is_socket)
}

fn changes_shell_state(command: &Command) -> bool {
    let sets_variable = || command.arguments().iter().any(|word| word.text().starts_with("-v"));
    listed(STATE_BUILTINS, &command.program) && (command.program != "printf" || sets_variable())
}
