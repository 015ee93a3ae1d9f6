//! What a policy can do in each host's file hooks.

/// One thing that a policy may ask of a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    /// A `deny` stops the call.
    Deny,
    /// An `ask` goes to the user.
    Ask,
    /// An `allow` skips the host's own approval.
    Allow,
    /// A rule's `rewrite` changes the command that runs. Short of `Full`, not together with an `ask`.
    Rewrite,
    /// Text that is added before a call, such as a rule's `context`, reaches the model.
    CallContext,
    /// A rule can tell which subagent acts.
    Subagents,
    /// A blocked prompt does not reach the model.
    BlockPrompts,
    /// A shortcut is replaced by its text.
    Shortcuts,
    /// Context is added as a session starts.
    SessionContext,
    /// Secrets in prompts are masked.
    MaskPrompts,
    /// Secrets in tool results are masked.
    MaskResults,
    /// A command's output is masked before the host reads it.
    MaskShellOutput,
    /// Secrets in the text of a failed tool are masked.
    MaskFailures,
    /// The model requests themselves are masked.
    StrictMasking,
    /// Long results are shortened.
    ShortenResults,
    /// Failed tools are recorded and counted.
    ToolErrors,
    /// Failed model calls are recorded.
    ModelErrors,
    /// Failed model calls are retried, and errors give a notice.
    Recovery,
    /// What an `after_write` program says reaches the model.
    AfterWrite,
    /// A `before_stop` program sends the agent back.
    BeforeStop,
    /// A call is stopped when tenter is missing, killed or too slow.
    FailClosed,
}

/// How far a host has a [`Capability`]. Each text is a clause that can follow a colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// In full.
    Full,
    /// With the gaps named.
    Partial(&'static str),
    /// Not at all, so tenter takes the safe step named.
    Instead(&'static str),
    /// It has no effect, for the reason given.
    Missing(&'static str),
}

pub(crate) const ONLY_IN_THE_RELAY: Support = Support::Missing("it needs the relay or the library");
pub(crate) const NO_HOOK_REPLACES_FAILURES: Support =
    Support::Missing("no hook can replace the text of a failed tool other than the shell");
pub(crate) const SECRETS_BLOCK_PROMPTS: Support =
    Support::Instead("a prompt that holds a secret is blocked");
pub(crate) const CONTEXT_FOLLOWS_THE_CALL: Support =
    Support::Instead("a rule's `context` comes with the call's result");
pub(crate) const SHORTCUTS_ARE_CONTEXT: Support =
    Support::Instead("the text is added beside the prompt, unless the host takes the `/` itself");

impl Capability {
    /// Every capability, in the order of the table in the docs.
    pub const ALL: [Self; 21] = [
        Self::Deny,
        Self::Ask,
        Self::Allow,
        Self::Rewrite,
        Self::CallContext,
        Self::Subagents,
        Self::BlockPrompts,
        Self::Shortcuts,
        Self::SessionContext,
        Self::MaskPrompts,
        Self::MaskResults,
        Self::MaskShellOutput,
        Self::MaskFailures,
        Self::StrictMasking,
        Self::ShortenResults,
        Self::ToolErrors,
        Self::ModelErrors,
        Self::Recovery,
        Self::AfterWrite,
        Self::BeforeStop,
        Self::FailClosed,
    ];

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
            Self::Rewrite => "rewriting a command",
            Self::CallContext => "context before a call",
            Self::Subagents => "rules on subagents",
            Self::BlockPrompts => "blocking prompts",
            Self::Shortcuts => "shortcuts",
            Self::SessionContext => "context at the start",
            Self::MaskPrompts => "masking prompts",
            Self::MaskResults => "masking results",
            Self::MaskFailures => "masking failed tools",
            Self::StrictMasking => "strict masking",
            Self::MaskShellOutput => "masking shell output at its source",
            Self::ShortenResults => "shortening results",
            Self::ToolErrors => "recording failed tools",
            Self::ModelErrors => "recording model errors",
            Self::Recovery => "retries and notices",
            Self::AfterWrite => "programs after a write",
            Self::BeforeStop => "programs before a stop",
            Self::FailClosed => "failing closed",
        }
    }
}

impl Support {
    /// One word for a table: `yes`, `partly`, `instead` or `no`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Full => "yes",
            Self::Partial(_) => "partly",
            Self::Instead(_) => "instead",
            Self::Missing(_) => "no",
        }
    }

    /// What falls short. `None` where nothing does.
    pub fn note(self) -> Option<&'static str> {
        match self {
            Self::Full => None,
            Self::Partial(note) | Self::Instead(note) | Self::Missing(note) => Some(note),
        }
    }
}
