//! Finds the session that `--session` names, in an index where the command has one.

use std::collections::BTreeSet;

use tenter_audit::{Error, Filter, Reader, Scope, Source};

pub(super) trait SessionLookup {
    fn source(&mut self) -> &mut dyn Source;

    fn ids_starting(&mut self, prefix: &str) -> Result<BTreeSet<String>, Error>;

    /// The latest session with a call that `filter` takes.
    fn latest_session(&mut self, filter: &Filter) -> Result<Option<String>, Error>;
}

impl SessionLookup for Reader {
    fn source(&mut self) -> &mut dyn Source {
        self.source()
    }

    fn ids_starting(&mut self, prefix: &str) -> Result<BTreeSet<String>, Error> {
        self.sessions_starting(prefix)
    }

    fn latest_session(&mut self, filter: &Filter) -> Result<Option<String>, Error> {
        Ok(self.latest(filter, None, 1, usize::MAX)?.calls.pop().map(|(_, call)| call.session))
    }
}

impl SessionLookup for &mut (dyn Source + '_) {
    fn source(&mut self) -> &mut dyn Source {
        &mut **self
    }

    fn ids_starting(&mut self, prefix: &str) -> Result<BTreeSet<String>, Error> {
        Ok(self.sessions(prefix)?.into_iter().map(|session| session.id).collect())
    }

    fn latest_session(&mut self, filter: &Filter) -> Result<Option<String>, Error> {
        for session in filter.sessions(*self)? {
            for entry in Scope::session(&session.id).entries(*self, &session.log) {
                if filter.matches(&entry?) {
                    return Ok(Some(session.id));
                }
            }
        }
        Ok(None)
    }
}
