//! All that is particular to one host, as data.

use std::time::Duration;

use serde_json::{Map, Value};
use tenter_hooks::{
    AgentStopReply, HookKind, Host, PostToolUseFailureReply, PostToolUseReply, PreToolUseReply,
    Redact, SessionStartReply, UserPromptSubmittedReply,
};

use crate::editor::Editor;
use crate::setup::{Cli, Plugin, Setup};
use crate::shell_masking::ShellRoute;
use crate::tools::Toolbox;
use crate::{ADAPTERS, Capability, HOST_TIMEOUT, SavedOutput, Support};

/// How long a host is told to wait for the hook at a turn's end, which may run a project's tests.
const STOP_TIMEOUT: Duration = Duration::from_secs(900);

/// What a hook keeps of its host's timeout for judging, checkpoints and recording.
const TIME_BESIDE_PROGRAMS: Duration = Duration::from_secs(10);

/// A hook's input as JSON.
pub(crate) type Payload = Map<String, Value>;

/// Translates for one host. It decides nothing.
pub struct Adapter {
    /// Its tools, and its name, which is also the name of its program.
    pub host: Host,
    /// What people call it.
    pub title: &'static str,
    /// Its program, which `doctor` and the tests run. `None` for an editor.
    pub cli: Option<Cli>,
    pub(crate) toolbox: &'static Toolbox,
    /// The events that tenter serves, under the host's names.
    pub(crate) events: &'static [(&'static str, Role)],
    /// Where the host tells its hooks the folder in which the session started.
    pub(crate) project_variable: Option<&'static str>,
    /// What the host sets for its agent's commands, and for nothing that a person starts.
    pub agent_variable: AgentVariable,
    /// Rewrites the host's payload as the input of the hook that the event stands for.
    pub(crate) read: fn(Role, &mut Payload),
    /// The one shape in which the host honours this reply to the event so named.
    pub(crate) write: fn(&str, Reply) -> Value,
    /// The key of a reply whose text the host shows to the user.
    pub(crate) warning_key: Option<&'static str>,
    pub(crate) shell_route: ShellRoute,
    pub(crate) support: fn(Capability) -> Support,
    pub(crate) setup: Setup,
    pub(crate) quirks: Quirks,
}

/// The name of an environment variable that shows a process to come from an agent's command.
#[derive(Clone, Copy, Debug)]
pub enum AgentVariable {
    /// Its value is the session's id.
    SessionId(&'static str),
    /// Its value names no session.
    Flag(&'static str),
}

/// What few hosts need. Start from [`Quirks::NONE`].
pub(crate) struct Quirks {
    pub(crate) editor: Option<&'static Editor>,
    /// The host's own event, if it is this host that runs a hook from another host's settings.
    pub(crate) borrowed_event: fn(HostEvent, &Payload) -> Option<HostEvent>,
    /// The key of a tool's arguments by which a payload is taken for this host's, when a hook's
    /// command line names no host.
    pub(crate) guessed_by: Option<&'static str>,
    /// Whether blocking this prompt would hang the host. Its text is withheld instead.
    pub(crate) must_not_block: fn(&str) -> bool,
    /// The file that holds a long result, if the result is only a notice of that file.
    pub(crate) saved_output: fn(&str) -> Option<SavedOutput<'_>>,
    /// The reply to [`Role::SubagentAnswer`].
    pub(crate) mask_subagent_answer: fn(Payload, &dyn Redact) -> Option<Value>,
    /// The reply to [`Role::Masking`].
    pub(crate) mask_texts: fn(Payload, &dyn Redact) -> Option<Value>,
    /// Whether the host raises this event with nothing to judge or record.
    pub(crate) is_ignored: fn(Role, &Payload) -> bool,
    /// Why every prompt of the session with this id must be blocked.
    pub(crate) must_block: fn(&str) -> Option<&'static str>,
    /// The agent's command, if this is a line in which the host has wrapped it for its shell.
    pub(crate) command_in_line: fn(&str) -> Option<&str>,
    /// What runs the hooks, if the host itself does not.
    pub(crate) plugin: Option<Plugin>,
}

impl Quirks {
    pub(crate) const NONE: Self = Self {
        editor: None,
        borrowed_event: |_, _| None,
        guessed_by: None,
        must_not_block: |_| false,
        saved_output: |_| None,
        mask_subagent_answer: |_, _| None,
        mask_texts: |_, _| None,
        is_ignored: |_, _| false,
        must_block: |_| None,
        command_in_line: |_| None,
        plugin: None,
    };
}

/// What an event stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Hook(HookKind),
    /// A subagent's answer, which may reach the model past every hook.
    SubagentAnswer,
    /// Text that no other hook can mask, such as a failed tool's. It is refused as a result is.
    Masking,
}

pub(crate) const SESSION_START: Role = Role::Hook(HookKind::SessionStart);
pub(crate) const PROMPT: Role = Role::Hook(HookKind::UserPromptSubmitted);
pub(crate) const BEFORE_TOOL: Role = Role::Hook(HookKind::PreToolUse);
pub(crate) const AFTER_TOOL: Role = Role::Hook(HookKind::PostToolUse);
pub(crate) const ERROR: Role = Role::Hook(HookKind::ErrorOccurred);
pub(crate) const STOP: Role = Role::Hook(HookKind::AgentStop);
pub(crate) const SESSION_END: Role = Role::Hook(HookKind::SessionEnd);

/// The replies that a file hook can make count. No host acts on those to a model's error or an end.
pub(crate) enum Reply {
    SessionStart(SessionStartReply),
    Prompt(UserPromptSubmittedReply),
    BeforeTool(PreToolUseReply),
    AfterTool(PostToolUseReply),
    ToolFailure(PostToolUseFailureReply),
    Stop(AgentStopReply),
}

/// One event of one host.
#[derive(Clone, Copy)]
pub struct HostEvent {
    /// The host.
    pub adapter: &'static Adapter,
    /// The host's name for the event.
    pub name: &'static str,
    pub(crate) role: Role,
}

impl HostEvent {
    /// Whether the host raises it as a session starts.
    pub fn starts_session(self) -> bool {
        matches!(self.role, Role::Hook(HookKind::SessionStart))
    }

    /// The part of [`HostEvent::timeout`] that the user's programs may take.
    pub fn time_for_programs(self) -> Duration {
        self.timeout() - TIME_BESIDE_PROGRAMS
    }

    /// How long the host is told to wait for this event's hook.
    pub fn timeout(self) -> Duration {
        if self.role == STOP { STOP_TIMEOUT } else { HOST_TIMEOUT }
    }
}

impl Adapter {
    /// The adapter of the host with this name, such as `copilot`.
    pub fn named(name: &str) -> Option<&'static Self> {
        ADAPTERS.into_iter().find(|adapter| adapter.host.name.eq_ignore_ascii_case(name))
    }

    /// The hosts that have a [`Cli`].
    pub fn clis() -> impl Iterator<Item = &'static Self> {
        ADAPTERS.into_iter().filter(|adapter| adapter.cli.is_some())
    }

    /// The event of this name, if tenter serves it. Letter case does not matter.
    pub fn event(&'static self, name: &str) -> Option<HostEvent> {
        self.events().find(|event| event.name.eq_ignore_ascii_case(name))
    }

    /// The events that tenter serves.
    pub fn events(&'static self) -> impl Iterator<Item = HostEvent> {
        self.events.iter().map(move |&(name, role)| HostEvent { adapter: self, name, role })
    }

    /// How far a part of the policy takes effect in this host's file hooks.
    pub fn support(&self, capability: Capability) -> Support {
        (self.support)(capability)
    }

    /// How long the programs of one hook call may take between them, at a stop or around a call.
    pub fn time_for_programs(&'static self, at_stop: bool) -> Option<Duration> {
        Some(self.event_for(if at_stop { STOP } else { BEFORE_TOOL })?.time_for_programs())
    }

    /// Whether the host cannot do this at all.
    pub fn lacks(&self, capability: Capability) -> bool {
        matches!(self.support(capability), Support::Instead(_) | Support::Missing(_))
    }

    pub(crate) fn event_for(&'static self, role: Role) -> Option<HostEvent> {
        self.events().find(|event| event.role == role)
    }
}

impl HostEvent {
    /// Whether something goes through unjudged if this event's hook fails.
    pub fn is_gating(self) -> bool {
        matches!(self.role, PROMPT | BEFORE_TOOL | AFTER_TOOL | Role::Masking)
    }
}
