//! One entry of a host's permission list, in terms that hold on every host.

use tenter_hooks::Decision;

/// One entry of a permission list.
#[derive(Clone, Debug)]
pub struct PermissionEntry {
    /// As its file has it. It is not masked.
    pub text: String,
    /// What the host does with a call that it matches.
    pub decision: Decision,
    /// The condition of a rule that does the same, or why there is none.
    pub condition: Result<Condition, String>,
    area: Area,
    /// Of two entries that match, the host follows the higher. At the same rank, the stricter.
    rank: i64,
}

/// A condition of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// What its patterns describe.
    pub kind: ConditionKind,
    /// In the policy's syntax.
    pub patterns: Vec<String>,
}

/// What the patterns of a [`Condition`] describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionKind {
    /// Commands, with any further arguments.
    Command,
    /// Whole command lines.
    Line,
    /// Paths that are read.
    Read,
    /// Paths that are written.
    Write,
    /// Addresses that a fetch tool is given.
    Fetch,
    /// Addresses, whatever connects to them.
    Address,
    /// Tools.
    Tool,
}

/// The calls that an entry may match, as far as that shows even where it cannot be carried over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Area {
    /// Commands that start with this text.
    Commands(String),
    Reading,
    Writing,
    Web,
    /// Other tools, whose names start with this text.
    Tools(String),
    Anything,
    /// No other entry is affected.
    Nothing,
}

/// An entry's area, and its condition or why it has none.
pub(super) struct Meaning(pub(super) Area, pub(super) Result<Condition, &'static str>);

impl Meaning {
    pub(super) fn of(
        area: Area,
        kind: ConditionKind,
        pattern: Result<String, &'static str>,
    ) -> Self {
        Self(area, pattern.map(|pattern| Condition { kind, patterns: vec![pattern] }))
    }

    pub(super) fn none(area: Area, why: &'static str) -> Self {
        Self(area, Err(why))
    }

    /// The same area with no condition.
    pub(super) fn left_out(self, why: &'static str) -> Self {
        Self(self.0, Err(why))
    }

    pub(super) fn entry(self, text: impl Into<String>, decision: Decision) -> PermissionEntry {
        let Self(area, condition) = self;
        let condition = condition.map_err(str::to_owned);
        PermissionEntry { text: text.into(), decision, condition, area, rank: 0 }
    }
}

impl PermissionEntry {
    pub(super) fn ranked(self, rank: i64) -> Self {
        Self { rank, ..self }
    }

    pub(super) fn allows(&self) -> bool {
        self.decision == Decision::Allow
    }

    /// Whether the host follows this entry on some calls that the stricter `other` matches.
    pub(super) fn is_exception_to(&self, other: &Self) -> bool {
        self.rank > other.rank && self.decision < other.decision && self.area.overlaps(&other.area)
    }

    /// Whether this restriction holds on some calls that `allowing` matches.
    pub(super) fn limits(&self, allowing: &Self) -> bool {
        self.rank >= allowing.rank && self.area.overlaps(&allowing.area)
    }
}

impl Area {
    fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nothing, _) | (_, Self::Nothing) => false,
            (Self::Anything, _) | (_, Self::Anything) => true,
            (Self::Commands(a), Self::Commands(b)) | (Self::Tools(a), Self::Tools(b)) => {
                a.starts_with(b.as_str()) || b.starts_with(a.as_str())
            }
            _ => self == other,
        }
    }
}
