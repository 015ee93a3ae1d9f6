//! The policy file, and ready-made hooks for what it can do.
//!
//! A [`Policy`] brings everything that `tenter.toml` describes:
//!
//! ```
//! use tenter::policy::Policy;
//! use tenter::Hooks;
//!
//! let hooks = Hooks::new().policy(Policy::discover());
//! ```
//!
//! Its parts also work without a file:
//!
//! ```
//! use tenter::policy::{Limits, LongResults, ProjectContext, Recovery, Shortcuts};
//! use tenter::Hooks;
//!
//! let hooks = Hooks::new()
//!     .with(ProjectContext::new())
//!     .with(Shortcuts::new().define("fix", "Find the cause and mend it: {args}"))
//!     .with(LongResults::over(16_000))
//!     .with(Recovery::retries(2))
//!     .with(Limits::new().repeated_failures(3));
//! ```

pub use tenter_policy::{
    Checkpoints, Limits, LongResults, MarkerGuard, PatternError, Policy, PolicyError,
    ProjectContext, PromptBlock, Recovery, Shortcuts,
};
