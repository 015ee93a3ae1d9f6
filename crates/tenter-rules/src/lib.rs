//! Permission rules and the built-in guard. Internal to tenter.
//!
//! A tool call is analysed once, into a [`AnalyzedCall`]. Each rule's [`Conditions`] and the [`guard`] are
//! then asked about it.
//!
//! ```
//! use tenter_hooks::{Action, Decision, Shell, ToolUse};
//! use tenter_rules::{AnalyzedCall, Conditions, Coverage, Field, PathContext, guard};
//!
//! let command = "make test && git -C app reset --hard".to_owned();
//! let run = Action::Run { command, shell: Shell::Bash, cwd: None };
//! let tool = ToolUse::new(vec!["bash".into()], vec![run]);
//! let context = PathContext::new("/project".as_ref());
//! let call = AnalyzedCall::analyze(&tool, None, "/project".as_ref(), &context)?;
//!
//! // A rule that denies or asks needs one part to match.
//! let no_reset = Conditions::default().with(Field::Command, ["git reset"])?;
//! assert_eq!(no_reset.find(&call).unwrap().part, "git -C app reset --hard");
//!
//! // Rules that allow must cover every part between them.
//! let mut coverage = Coverage::new(&call);
//! assert!(coverage.add(&Conditions::default().with(Field::Command, ["make test"])?));
//! assert_eq!(coverage.uncovered().unwrap(), "git -C app reset --hard");
//!
//! let finding = &guard::judge(&call)[0];
//! assert_eq!((finding.rule.name, finding.rule.decision), ("git.reset-hard", Decision::Deny));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod affected;
mod args_pattern;
mod call;
mod command_pattern;
mod conditions;
mod content;
mod coverage;
mod exception;
mod file_use;
mod git;
pub mod guard;
mod network;
mod parsed_args;
mod path_context;
mod path_pattern;
mod read_only;
mod resolve;
mod rewrite;
mod wildcard;

pub use call::{AnalyzedCall, Refusal};
pub use conditions::{Conditions, Field, Match, PatternError};
pub use coverage::Coverage;
pub use exception::Exception;
pub use file_use::FileUse;
pub use path_context::PathContext;
pub use resolve::{MAX_ENTRIES, MAX_PATH_BYTES, MAX_PATHS};
pub use rewrite::{Replacement, Rewriter};
pub use tenter_shell::{Command, Effect};
