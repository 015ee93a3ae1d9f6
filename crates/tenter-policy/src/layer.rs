//! One policy file, read and found valid.

use std::fmt;
use std::path::{Path, PathBuf};

use tenter_home::Project;
use tenter_hooks::Decision;
use tenter_mask::Masker;
use tenter_rules::{Conditions, Exception};

use crate::format::{self, File, Locator, Mode};
use crate::hooks::results::MIN_RESULT_BYTES;
use crate::{Note, PromptBlock, Shortcuts, Trust, files};

/// The largest policy file. It holds some 30,000 rules.
pub const MAX_POLICY_BYTES: usize = 4 * 1024 * 1024;

/// Whose policy a file is, from the highest layer to the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// `/etc/tenter/tenter.toml`
    Organisation,
    /// The file that `TENTER_POLICY` names.
    Named,
    /// The one in tenter's home.
    User,
    /// The one at the project's root.
    Project,
    /// The only one, given by a caller.
    Caller,
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Organisation => "organisation",
            Self::Named => "TENTER_POLICY",
            Self::User => "user",
            Self::Project => "project",
            Self::Caller => "given",
        })
    }
}

/// One file of a policy.
#[derive(Debug)]
pub struct Layer {
    /// Whose it is.
    pub owner: Owner,
    /// Where it is, unless it was given as text.
    pub path: Option<PathBuf>,
    /// What reasons and the log call it.
    pub name: String,
    /// Whether it counts in full.
    pub trust: Trust,
    /// The project at whose root its paths start, if that is not the session's.
    pub(crate) outer_project: Option<Project>,
    /// Whether another file's `include` names it.
    pub is_included: bool,
    /// All that it includes, at any depth. An included file has none of its own.
    pub(crate) included: Vec<Layer>,
    /// Its layer includes it earlier too, in the same mode, and it counts only there.
    pub(crate) is_repeat: bool,
    /// A project includes it from outside itself.
    pub(crate) is_foreign: bool,
    /// The path by which it was found, which may be a link.
    pub(crate) named_path: Option<PathBuf>,
    pub(crate) text: String,
    /// Of its text and of the files that it includes.
    pub(crate) hash: blake3::Hash,
    pub(crate) file: File,
    /// In the order of `file.rule`. `None` for a rule that nothing can meet.
    pub(crate) conditions: Vec<Option<Conditions>>,
    /// The same for `file.run`.
    pub(crate) run_conditions: Vec<Option<Conditions>>,
    /// In the order of `file.prompt.block`.
    pub(crate) blocks: Vec<PromptBlock>,
    /// In the order of `file.guard.except`.
    pub(crate) exceptions: Vec<Exception>,
}

impl Layer {
    pub(crate) fn read(owner: Owner, path: &Path) -> Result<Self, Note> {
        let text = files::read_text(path, MAX_POLICY_BYTES).map_err(|error| {
            let note = Note::new(path.display(), format!("the policy cannot be read: {error}"));
            if owner == Owner::Named { note.help("`TENTER_POLICY` names this file") } else { note }
        })?;
        let layer = Self::parse(owner, path.display().to_string(), text)?;
        let named_path = std::path::absolute(path).ok();
        Self { path: Some(tenter_home::real_path(path)), named_path, ..layer }.with_includes()
    }

    pub(crate) fn parse(owner: Owner, name: String, text: String) -> Result<Self, Note> {
        let file = format::parse(&name, &text)?;
        let mut layer = Self {
            owner,
            path: None,
            name,
            trust: Trust::Trusted,
            outer_project: None,
            is_included: false,
            included: Vec::new(),
            is_repeat: false,
            is_foreign: false,
            named_path: None,
            hash: blake3::hash(text.as_bytes()),
            text,
            file,
            conditions: Vec::new(),
            run_conditions: Vec::new(),
            blocks: Vec::new(),
            exceptions: Vec::new(),
        };
        layer.conditions = layer.compile_rules()?;
        layer.run_conditions = layer.compile_runs()?;
        layer.blocks = layer.compile_blocks()?;
        layer.validate_guard()?;
        layer.exceptions = layer.compile_exceptions()?;
        layer.validate()?;
        Ok(layer)
    }

    /// Its text, without a byte order mark and with plain line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// How many `[[rule]]` tables it has.
    pub fn rule_count(&self) -> usize {
        self.file.rule.len()
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.trust == Trust::Trusted
    }

    /// Whether something with this `mode` of its own is only observed.
    pub(crate) fn observes(&self, mode: Option<Mode>) -> bool {
        mode.or(self.file.mode) == Some(Mode::Observe)
    }

    /// The default as far as it counts: an untrusted file cannot allow.
    pub(crate) fn default_decision(&self) -> Option<Decision> {
        let decision = Decision::from(self.file.permissions.default?);
        (self.is_trusted() || decision != Decision::Allow).then_some(decision)
    }

    /// A remark on the value at `path`.
    pub(crate) fn note(&self, path: &[&str], message: impl fmt::Display) -> Note {
        Note::new(&self.name, message).at(Locator::new(&self.text).find(path))
    }

    /// Adds this file's patterns to `masker`.
    pub(crate) fn add_patterns(&self, masker: Masker) -> Result<Masker, Note> {
        self.file.masking.patterns.iter().try_fold(masker, |masker, (kind, pattern)| {
            masker.pattern(kind, pattern).map_err(|error| {
                let message = format!("the masking pattern `{kind}` cannot be used: {error}");
                self.note(&["masking", "patterns", kind], message)
            })
        })
    }

    /// Adds this file's exceptions to `masker`.
    pub(crate) fn add_exceptions(&self, masker: Masker) -> Result<Masker, Note> {
        let masking = &self.file.masking;
        let masker = masking.except_values.iter().fold(masker, Masker::except_value);
        masking.except_patterns.iter().enumerate().try_fold(masker, |masker, (index, pattern)| {
            masker.except_pattern(pattern).map_err(|error| {
                let message = format!("this exception cannot be used: {error}");
                self.note(&["masking", "except_patterns", &index.to_string()], message)
            })
        })
    }

    /// Loading leaves the masking patterns to the session that uses them.
    pub(crate) fn check_patterns(&self) -> Result<(), Note> {
        self.add_exceptions(self.add_patterns(Masker::new())?).map(drop)
    }

    /// The same for this file and all that it includes.
    pub(crate) fn check_all_patterns(&self) -> Result<(), Note> {
        self.files().try_for_each(Self::check_patterns)
    }

    pub(crate) fn compile_blocks(&self) -> Result<Vec<PromptBlock>, Note> {
        let compile = |(index, block): (usize, &format::Block)| {
            let reason = block.reason.clone().unwrap_or_default();
            PromptBlock::new(&block.name, &block.pattern, reason).map_err(|error| {
                let path = ["prompt", "block", &index.to_string(), "pattern"];
                self.note(&path, format!("block `{}`: {error}", block.name)).help(
                    "it is a regular expression: put `\\` before a sign that stands for itself",
                )
            })
        };
        self.file.prompt.block.iter().enumerate().map(compile).collect()
    }

    fn validate(&self) -> Result<(), Note> {
        if self.file.results.max_bytes.is_some_and(|size| size.get() < MIN_RESULT_BYTES) {
            let message = format!("`max_bytes` must be at least {MIN_RESULT_BYTES}");
            return Err(self.note(&["results", "max_bytes"], message));
        }
        for name in self.file.prompt.shortcuts.keys() {
            if Shortcuts::key(name).is_empty() || name.contains(char::is_whitespace) {
                let message = format!("the shortcut `{name}` could never be typed");
                return Err(self
                    .note(&["prompt", "shortcuts", name], message)
                    .help("name it with one word"));
            }
        }
        Ok(())
    }
}
