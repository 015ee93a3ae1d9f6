//! A log in a throwaway folder.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenter_audit::{AuditLog, Entry, Error, Filter, Head, Source, Store, Verdict, verify};
use tenter_hooks::{
    AuditTerms, Chain, Event, HookError, Hooks, PolicySource, PreToolUse, SessionPolicy,
};

pub(crate) struct TestLog {
    folder: TempDir,
    pub(crate) hooks: Hooks,
}

impl TestLog {
    pub(crate) fn new() -> Self {
        Self::with(Hooks::new())
    }

    pub(crate) fn with(hooks: Hooks) -> Self {
        let folder = TempDir::new().unwrap();
        Self { hooks: hooks.audit(AuditLog::at(folder.path())), folder }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder().join("audit").join(name)
    }

    pub(crate) fn chain(&self, session: &str) -> Chain {
        Chain::open_inline(&self.hooks, tenter_hosts::COPILOT, session, "/project".as_ref())
    }

    /// Records one hook call, and expects no hook to fail.
    pub(crate) fn run<E: Event>(&self, session: &str, input: Value) {
        assert_eq!(self.chain(session).run_inline(event::<E>(input)).failures, []);
    }

    pub(crate) fn shell(&self, session: &str, command: &str) {
        self.run::<PreToolUse>(session, shell(command));
    }

    pub(crate) fn store(&self) -> Store {
        Store::create(self.folder()).unwrap()
    }

    /// The database, with every record in it: on a slow disk a call leaves its record in the spool.
    pub(crate) fn sql(&self) -> Connection {
        let spool_is_empty = || !fs::read_dir(self.file("spool")).is_ok_and(|it| it.count() > 0);
        assert!((0..100).any(|_| spool_is_empty() || self.store().waiting() == 0));
        Connection::open(self.file("log.db")).unwrap()
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let keep = |entry| {
            entries.push(entry);
            Ok::<_, Error>(())
        };
        Filter::default().for_each(&mut self.store(), keep).unwrap();
        entries
    }

    pub(crate) fn subjects(&self) -> Vec<String> {
        self.entries().iter().map(|entry| entry.record.subject().into_owned()).collect()
    }

    pub(crate) fn verify(&self, kept: Option<&Head>) -> Verdict {
        let mut store = self.store();
        let log = store.logs().unwrap().remove(0);
        verify(&mut store, &log, kept).unwrap()
    }

    /// Whether the database or its WAL holds these bytes anywhere, free pages included.
    pub(crate) fn files_hold(&self, text: &str) -> bool {
        let bytes =
            ["log.db", "log.db-wal"].map(|name| fs::read(self.file(name)).unwrap_or_default());
        String::from_utf8_lossy(&bytes.concat()).contains(text)
    }
}

pub(crate) fn event<E: Event>(input: Value) -> E {
    serde_json::from_value(input).unwrap()
}

pub(crate) fn shell(command: &str) -> Value {
    json!({"toolName": "bash", "toolArgs": {"command": command}})
}

/// A policy that has nothing but terms for the log.
pub(crate) struct Terms(pub(crate) AuditTerms);

impl PolicySource for Terms {
    fn open(&self, _: &Path) -> Result<SessionPolicy, HookError> {
        Ok(SessionPolicy { audit: self.0.clone(), ..SessionPolicy::default() })
    }
}
