//! Finds and masks secrets in text and streams. Internal to tenter.
//!
//! ```
//! use tenter_hooks::Redact;
//! use tenter_mask::Masker;
//!
//! # let data = tempfile::tempdir()?;
//! let masker = Masker::new().key_folder(data.path()).pattern("badge", r"BADGE-\d{6}")?;
//! let masked = masker.redact("let in BADGE-204817 at noon").text;
//! assert!(masked.starts_with("let in MASKED_BADGE_"));
//! assert_eq!(masker.issued_markers(&masked).count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cursor;
mod find;
mod key;
mod known;
mod marker;
mod masker;
mod pattern;
mod search;
mod stream;

#[doc(hidden)]
pub use find::anchors::{anchor_texts, count_anchors};
pub use key::KeyError;
pub use masker::Masker;
pub use pattern::PatternError;
