//! Masking of secrets, for an application that uses no policy file.
//!
//! An agent that has read a masked file may write the marker back over the real value. Add a
//! [`MarkerGuard`](crate::policy::MarkerGuard) with the same masker to deny that.
//!
//! ```
//! # #[cfg(feature = "policy")] {
//! use tenter::Hooks;
//! use tenter::mask::Masker;
//! use tenter::policy::MarkerGuard;
//!
//! let masker = Masker::new().pattern("badge", r"BADGE-\d{6}")?;
//! let hooks = Hooks::new().with(MarkerGuard::new(masker.clone())).mask(masker);
//! # }
//! # Ok::<(), tenter::mask::PatternError>(())
//! ```

pub use tenter_mask::{Masker, PatternError};
