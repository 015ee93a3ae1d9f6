//! A close, a delete or an abort of a session that is not open.
//!
//! The runtime serves requests side by side. A resume that overtook this one would be closed by it,
//! and its client dropped without a word, or have its first turn aborted.

use crate::request::Request;

pub(crate) struct Closing {
    pub(crate) id: String,
    /// What the runtime has yet to answer.
    pub(crate) request: Request,
    /// The requests that have named the session since.
    pub(crate) waiting: Vec<Request>,
}
