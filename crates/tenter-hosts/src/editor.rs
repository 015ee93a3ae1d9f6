//! What an editor has beyond the other hosts. It cannot be started offline, it runs the hook files
//! of other hosts, and it lets no hook replace most results.

use std::path::PathBuf;

use serde_json::Value;
use tenter_hooks::PostToolUseReply;

use crate::adapter::{BEFORE_TOOL, Payload};
use crate::{ADAPTERS, Adapter, Answer, HostEvent, HostSettings};

/// All that is particular to one editor, beside its [`Adapter`].
pub(crate) struct Editor {
    /// The host whose hook files it reads, if it has none of its own.
    pub(crate) hooks_of: Option<&'static Adapter>,
    /// The names under which it may be on `PATH`.
    pub(crate) programs: &'static [&'static str],
    /// Its own folders below the user's home, if it keeps its hooks in another host's.
    pub(crate) user_folders: &'static [&'static str],
    /// Whether it sent this payload, and not a host whose hook files it runs.
    pub(crate) is_sender: fn(&Payload) -> bool,
    /// The folder that chooses the policy, where the payload names it.
    pub(crate) project_in: fn(&Payload) -> Option<PathBuf>,
    /// What the call's other hooks answer, given the answer of the one that judged it.
    pub(crate) repeated: fn(&Value) -> Value,
    /// A sentence on each of its settings that turns the hooks off.
    pub(crate) off_switches: fn(&HostSettings) -> Vec<String>,
    /// What it sends before it runs this command.
    pub(crate) shell_payload: fn(&str) -> Value,
    /// Where a reply before a tool holds the decision, as a JSON pointer.
    pub(crate) decision_pointer: &'static str,
}

impl Adapter {
    /// The host whose hook files this one reads. For most that is the host itself.
    pub fn hook_owner(&'static self) -> &'static Self {
        self.quirks.editor.and_then(|editor| editor.hooks_of).unwrap_or(self)
    }

    /// The names under which the host may be on `PATH`.
    pub fn programs(&'static self) -> &'static [&'static str] {
        self.quirks.editor.map_or(std::slice::from_ref(&self.host.name), |editor| editor.programs)
    }

    /// What an editor sends before it runs this command. `None` for another host.
    pub fn shell_payload(&self, command: &str) -> Option<Value> {
        self.quirks.editor.map(|editor| (editor.shell_payload)(command))
    }

    /// Whether an editor takes this reply before a tool for a denial.
    pub fn is_denial(&self, reply: &Value) -> bool {
        let decision = self.quirks.editor.and_then(|it| reply.pointer(it.decision_pointer));
        decision.is_some_and(|decision| decision == "deny")
    }

    pub(crate) fn before_tool(&'static self) -> Option<HostEvent> {
        self.event_for(BEFORE_TOOL)
    }
}

impl HostEvent {
    /// Puts the refusal of each editor that shares this host's hook file into `answer`, since only a
    /// payload that can be read shows who called.
    pub fn refuse_for_editors(self, cause: &str, answer: &mut Answer) {
        let shares = |editor: &&'static Adapter| {
            editor.hook_owner().host.name == self.adapter.host.name && editor.cli.is_none()
        };
        let editors = ADAPTERS.into_iter().filter(shares).filter(|_| self.role == BEFORE_TOOL);
        for event in editors.filter_map(Adapter::before_tool) {
            let Value::Object(fields) = event.refusal(cause).reply else { continue };
            fields.into_iter().for_each(|(key, value)| answer.reply[key] = value);
        }
    }
}

/// What the user must learn of a result whose secrets the model has read.
pub(crate) fn leak_warning(reply: &PostToolUseReply, editor: &str) -> Option<String> {
    reply.has_unmasked_secrets().then(|| {
        format!(
            "This tool's result holds a secret, and {editor} lets no hook hide it, so the model \
             has read it. It should be replaced with a new one."
        )
    })
}

/// The path part of a `file:` address as a path. On Windows it has a slash before the drive.
pub(crate) fn native_path(path: &str) -> PathBuf {
    let has_drive = cfg!(windows) && path.get(2..3) == Some(":");
    path.strip_prefix('/').filter(|_| has_drive).unwrap_or(path).into()
}
