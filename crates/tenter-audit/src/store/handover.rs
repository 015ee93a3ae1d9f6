//! Lets a caller stop waiting for a thread that writes its record, and spool the record instead,
//! without the record entering the chain twice.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// How far the writing of one record has come. The writer and the caller share it.
#[derive(Debug, Default)]
pub(crate) struct Handover(Mutex<Progress>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Progress {
    #[default]
    NotCommitting,
    /// The record will have this place in the chain, unless the commit fails.
    Committing(i64),
    Committed,
    /// The caller spools the record, so the writer must not commit it.
    TakenBack,
}

impl Handover {
    /// For the writer. Returns false, and changes nothing, if the caller has taken the record back.
    pub(super) fn advance(&self, to: Progress) -> bool {
        let mut progress = self.progress();
        let is_wanted = *progress != Progress::TakenBack;
        if is_wanted {
            *progress = to;
        }
        is_wanted
    }

    /// For the caller. Returns how far the writer had come.
    pub(crate) fn take_back(&self) -> Progress {
        std::mem::replace(&mut self.progress(), Progress::TakenBack)
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
