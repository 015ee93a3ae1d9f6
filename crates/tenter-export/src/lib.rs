//! Sends the audit log to PostgreSQL and to OpenTelemetry. Internal to tenter.
//!
//! An export reads the local log like any other reader, so no hook ever waits for the network.
//!
//! ```no_run
//! use tenter_audit::{Source, Store};
//! use tenter_export::{Destination, Prompts, Team};
//!
//! let mut store = Store::create("/srv/tenter".as_ref())?;
//! let log = store.logs()?.remove(0);
//! let mut team = Team::at("postgres://db.example.com/agents")?;
//! while !team.send(&mut store, &log, Prompts::Withhold)?.is_complete {}
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod otlp;
mod team;
mod tls;

use std::time::Duration;

use tenter_audit::{Fault, Gap, Log, Row, Scope, Source, Store};

pub use otlp::{Collector, OpenSessions};
pub use team::Team;

/// A place that takes a log piece by piece, and knows how far it has come.
pub trait Destination {
    /// Sends the next piece of `log`. After an error or a crash, calling this again goes on.
    fn send(&mut self, store: &mut Store, log: &Log, prompts: Prompts) -> Result<Progress, Error>;
}

/// Whether prompts and answers leave the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompts {
    /// They are sent, masked as they are stored.
    Send,
    /// They stay in the local log.
    Withhold,
}

impl Prompts {
    fn apply(self, row: Row) -> Row {
        Row { prompts: row.prompts.filter(|_| self == Self::Send), ..row }
    }
}

/// What one piece achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The place in the chain up to which the log is dealt with.
    pub position: i64,
    /// How many hook calls were sent.
    pub records: u64,
    /// Nothing is left that was on record when the log was looked at.
    pub is_complete: bool,
}

/// Why an export stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An address, variable or certificate cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The other side cannot be reached just now.
    #[error("{0}")]
    Unavailable(String),
    /// The other side said no, and will say so again.
    #[error("{0}")]
    Refused(String),
    /// The local log is not the continuation of what was sent under its id.
    #[error(
        "this log differs from what was exported from it before, at record {0}: it was edited, \
         restored from a backup or copied from another machine. Run `tenter verify`; to start a \
         new log, move the `audit` folder away"
    )]
    Diverged(i64),
    /// The local chain breaks after what was sent, and the copy would break with it.
    #[error("{0} in the local log, so the export stops before it; run `tenter verify`")]
    Broken(Fault),
    /// The local log cannot be read.
    #[error(transparent)]
    Log(#[from] tenter_audit::Error),
}

impl Error {
    /// Whether trying again later may help, if only after a repair.
    pub fn is_passing(&self) -> bool {
        use tenter_audit::Error::{Damaged, Locked};
        matches!(self, Self::Unavailable(_) | Self::Log(Locked | Damaged(_)))
    }
}

/// Between half of `pause` and all of it, so that machines which failed together come back apart.
pub fn with_jitter(pause: Duration) -> Duration {
    pause.mul_f64(0.5 + fastrand::f64() / 2.0)
}

/// An error's message followed by those of its causes.
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// A variable that is set to nothing counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Refuses to go on from `head` at `position` unless that is a place in this very chain.
fn check_continues(store: &mut Store, log: &Log, position: i64, head: &str) -> Result<(), Error> {
    // This opens the log anew if a repair has replaced its file.
    store.logs()?;
    let continues = match Scope::seqs(position..=position).rows(store, &log.id).next() {
        Some(row) => row?.hash == head,
        None => position == 0 || Gap::around(&store.gaps(&log.id)?, position).is_some(),
    };
    if continues { Ok(()) } else { Err(Error::Diverged(position)) }
}
