//! `tenter.toml` as hooks. Internal to tenter.
//!
//! A [`Policy`] says where the files come from. For each session it loads them as [`Layers`],
//! which judge calls and prompts, and combine their settings into ready-made hooks.
//!
//! ```
//! use tenter_policy::Policy;
//!
//! let policy = Policy::parse("prompt.shortcuts.fix = 'Mend {args}.'")?;
//! let reply = policy.load(".".as_ref())?.judge_prompt("/fix the build", false)?;
//! assert_eq!(reply.modified_prompt.as_deref(), Some("Mend the build."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approvals;
mod check;
mod error;
mod files;
mod format;
mod hooks;
mod include;
mod layer;
mod layers;
mod permissions;
mod places;
mod policy;
mod programs;
mod project;
mod prompts;
mod session;
mod settings;
mod suggest;
mod trust;
mod undo;
mod waiting;

pub use approvals::{APPROVAL_LASTS, Approvals, AskedCall};
pub use check::{Feature, Problem, ProblemKind, Review};
pub use error::{Note, PolicyError, Position};
pub use format::schema;
pub use hooks::context::ProjectContext;
pub use hooks::limits::Limits;
pub use hooks::markers::MarkerGuard;
pub use hooks::prompt_block::{PatternError, PromptBlock};
pub use hooks::recovery::Recovery;
pub use hooks::results::LongResults;
pub use hooks::shortcuts::Shortcuts;
pub use layer::{Layer, MAX_POLICY_BYTES, Owner};
pub use layers::Layers;
pub use permissions::{Call, ExceptionAdvice, Explanation, GuardRule, Rewrite, RuleMatch, Verdict};
pub use places::Places;
pub use policy::Policy;
pub use programs::{PROBE_RULE, PROGRAM_RULE_PREFIX, TimeGrant};
pub use project::project_file;
pub use suggest::{Allowance, Questions, Suggestion};
pub use tenter_home::POLICY_FILE_NAME as FILE_NAME;
pub use trust::{PendingRemoval, Trust, TrustRequest, distrust, trust};
pub use undo::Checkpoints;

/// The policy that `tenter init` writes.
pub const STARTER: &str = include_str!("starter.toml");
