//! Masking of secrets, for an application that uses no policy file.
//!
//! ```
//! use tenter::mask::Masker;
//!
//! let masker = Masker::new().pattern("badge", r"BADGE-\d{6}")?;
//! let hooks = tenter::Hooks::new().mask(masker);
//! # Ok::<(), tenter::mask::PatternError>(())
//! ```

pub use tenter_mask::{KeyError, Masker, PatternError};
