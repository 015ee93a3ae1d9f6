//! Calls that wait for `tenter approve`, and the approvals that let each run once.

mod session;
mod store;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use session::SessionApprovals;
pub use store::Approvals;

/// How long an approved call may take to come again.
pub const APPROVAL_LASTS: Duration = Duration::from_secs(10 * 60);

/// How long a call can be approved after it was last asked about.
const CALL_WAITS: Duration = Duration::from_secs(24 * 60 * 60);

/// A call that waits for approval, or has one that it has not used. All its text is masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AskedCall {
    /// What a person gives to `tenter approve`.
    pub id: String,
    /// The session that made the call last.
    pub session_id: String,
    /// The agent program.
    pub host: String,
    /// The root of the project.
    pub project: PathBuf,
    /// The working directory of the call.
    pub cwd: PathBuf,
    /// The host's name for the tool.
    pub tool: String,
    /// Each argument's name and value. A value that is no string is JSON.
    pub args: Vec<(String, String)>,
    /// How many secrets in the arguments are shown as markers.
    pub masked_secrets: usize,
    /// The names of the rules that ask.
    pub rules: Vec<String>,
    /// Why they ask.
    pub reason: String,
    /// tenter denied the call. Otherwise the host was told to ask, and may have had nobody to ask.
    pub is_refused: bool,
    /// When it was last made, in Unix seconds.
    pub asked_at: u64,
    /// When a person approved it, in Unix seconds.
    pub approved_at: Option<u64>,
}

impl AskedCall {
    /// A time in the future counts as expired, so that setting the clock back extends nothing.
    fn is_current(&self, now: u64) -> bool {
        let (start, lasts) = match self.approved_at {
            Some(approved_at) => (approved_at, APPROVAL_LASTS),
            None => (self.asked_at, CALL_WAITS),
        };
        now.checked_sub(start).is_some_and(|age| age < lasts.as_secs())
    }
}
