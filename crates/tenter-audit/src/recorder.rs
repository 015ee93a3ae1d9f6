//! The recorder that a chain of hooks writes to.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, TryLockError, mpsc};
use std::thread;
use std::time::Duration;

use tenter_home::{Home, NoHome};
use tenter_hooks::{AuditTerms, HookError, HookKind, Recorder, Report};
use tenter_mask::Masker;

use crate::capture::{Identity, capture};
use crate::store::{Files, Handover, Pending, Progress, retry_while_locked};
use crate::{Error, Store};

/// How long a call waits for a locked log before its record goes to the spool.
const LOCK_TIMEOUT: Duration = Duration::from_millis(50);
/// The same for a slow disk. This is longer, so that emptying the WAL usually ends within it.
const DISK_TIMEOUT: Duration = Duration::from_millis(500);
const NOT_ON_RECORD: &str = "this call is NOT on record";

/// Records every hook call, masked, in a hash chain that `tenter log` and `tenter verify` read.
///
/// Building one touches no file: the log is opened at the first record. Clones share it.
#[derive(Clone)]
pub struct AuditLog(Arc<Shared>);

struct Shared {
    data: Option<PathBuf>,
    store: Mutex<Option<Store>>,
    has_recorded: AtomicBool,
    identity: OnceLock<Identity>,
    /// Masks the records of sessions that mask nothing themselves.
    masker: OnceLock<Masker>,
}

impl AuditLog {
    /// The user's log, in `TENTER_HOME` or else the platform's usual data folder.
    pub fn discover() -> Self {
        Self::new(Home::discover().ok().map(|home| home.data().to_owned()))
    }

    /// The log that the commands find when `TENTER_HOME` is `folder`.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self::new(Some(std::path::absolute(&folder).unwrap_or(folder)))
    }

    fn new(data: Option<PathBuf>) -> Self {
        let (store, has_recorded, identity, masker) = Default::default();
        Self(Arc::new(Shared { data, store, has_recorded, identity, masker }))
    }

    fn pending(&self, mut report: Report, data: &Path) -> Pending {
        let redactor = report.redactor.take();
        let redactor = match &redactor {
            Some(redactor) => &**redactor,
            None => self.0.masker.get_or_init(|| Masker::new().key_folder(data)),
        };
        let identity = self.0.identity.get_or_init(Identity::discover);
        let (session, record) = capture(report, redactor, identity);
        Pending::new(session, record)
    }

    /// Runs `work` on the open log. A thread that has it counts as a lock like any other, so that
    /// each call keeps its own time however many wait.
    fn with_store(
        &self,
        files: &Files,
        work: impl FnOnce(&mut Store) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut slot = match self.0.store.try_lock() {
            Ok(slot) => slot,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return Err(Error::Locked),
        };
        let mut store = match slot.take().filter(Store::is_current) {
            Some(store) => store,
            None => Store::connect(files)?,
        };
        let outcome = work(&mut store);
        // After any other error, the next call starts afresh.
        if matches!(outcome, Ok(()) | Err(Error::Locked)) {
            *slot = Some(store);
        }
        outcome
    }

    fn append(&self, files: &Files, pending: &Pending, handover: &Handover) -> Result<(), Error> {
        // Most processes record one call and end, so the log is kept open from the second on.
        let is_first = !self.0.has_recorded.swap(true, Ordering::Relaxed);
        if is_first && Store::append_alone(files, pending, handover).is_ok() {
            return Ok(());
        }
        let append = |store: &mut Store| store.append(std::slice::from_ref(pending), handover);
        retry_while_locked(LOCK_TIMEOUT, || self.with_store(files, append))
    }

    /// Appends on another thread, since a write to a slow disk cannot be interrupted. Running out of
    /// timeout counts as a locked log.
    fn append_in_time(
        &self,
        files: &Files,
        pending: &Arc<Pending>,
        handover: &Arc<Handover>,
    ) -> Result<(), Error> {
        let (done, outcome) = mpsc::channel();
        let (log, files) = (self.clone(), files.clone());
        let (pending, handover) = (pending.clone(), handover.clone());
        let append = move || {
            let outcome = log.append(&files, &pending, &handover);
            // The caller may be about to close the log, and must be the last to hold it.
            drop(log);
            done.send(outcome)
        };
        thread::Builder::new().spawn(append).or(Err(Error::Locked))?;
        outcome.recv_timeout(DISK_TIMEOUT).unwrap_or(Err(Error::Locked))
    }

    fn write(&self, files: &Files, pending: Pending, terms: &AuditTerms) -> Result<(), HookError> {
        let (pending, handover) = (Arc::new(pending), Arc::default());
        let Err(error) = self.append_in_time(files, &pending, &handover) else { return Ok(()) };
        let claimed = match handover.take_back() {
            Progress::Committed => return Ok(()),
            Progress::Committing(seq) => Some(seq),
            Progress::NotCommitting | Progress::TakenBack => None,
        };
        let is_locked = matches!(error, Error::Locked);
        let trouble = format!("{} cannot be written ({error})", files.database().display());
        // Where the log is required the call is about to be refused, which this record would belie.
        if terms.required && !is_locked {
            return Err(HookError::new(format!("{NOT_ON_RECORD}: {trouble}")));
        }
        Err(HookError::new(match files.spool().put(&pending, claimed) {
            Ok(()) if is_locked => return Ok(()),
            Ok(()) => format!("{trouble}, so the record waits in the spool"),
            Err(cause) => format!("{NOT_ON_RECORD}: {trouble}, nor can {cause}"),
        }))
    }

    /// Damage in a part of the log that writing does not touch. The call is on record, so it is
    /// told only where that refuses nothing.
    fn known_damage(&self, files: &Files, kind: HookKind, terms: &AuditTerms) -> Option<Error> {
        match kind {
            HookKind::SessionStart => {
                if let Err(Error::Damaged(cause)) =
                    self.with_store(files, |store| store.check_if_small())
                {
                    files.note_damage(Some(&cause));
                }
                files.noted_damage()
            }
            HookKind::UserPromptSubmitted if !terms.required => files.noted_damage(),
            _ => None,
        }
    }
}

impl Recorder for AuditLog {
    fn record(&self, report: Report) -> Result<(), HookError> {
        let data = self.0.data.as_deref().ok_or(NoHome)?;
        let files = Files::under(data);
        let (kind, terms) = (report.kind, report.terms.clone());
        self.write(&files, self.pending(report, data), &terms)?;

        if let Some(keep) = terms.keep
            && matches!(kind, HookKind::SessionStart | HookKind::SessionEnd)
            && let Err(error) = self.with_store(&files, |store| store.keep_only(keep))
            && !matches!(error, Error::Locked)
        {
            // Neither of these hooks gates anything, so this is only ever a warning.
            return Err(HookError::new(format!("old sessions were not pruned: {error}")));
        }
        self.known_damage(&files, kind, &terms).map_or(Ok(()), |damage| Err(damage.into()))
    }
}

impl fmt::Debug for AuditLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("AuditLog").field("folder", &self.0.data).finish_non_exhaustive()
    }
}
