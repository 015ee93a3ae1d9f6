//! Records that wait, one to a file, until the database can take them.
//!
//! A file enters the chain exactly once. Before the transaction commits, the file is renamed from
//! `NAME.json` to `NAME.SEQ.json`, so that after a crash the next writer knows where to look.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Appender, FORMAT};
use crate::row::{hash_text, random_id, to_json};
use crate::{Error, Record, Row};

/// How many files one writer chains in, so that no hook call pays for a long outage.
const DRAIN_FILES: usize = 256;

/// A record on its way into the chain.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pending {
    format: i32,
    session: String,
    /// Set where `session` may be a subagent's own, so that the root must be looked up.
    parent: Option<String>,
    agent: Option<String>,
    time: i64,
    body: String,
    prompts: Option<String>,
}

impl Pending {
    /// `session` is the one that the chain was opened for. A relay opens one for the root session
    /// and all its subagents; a file hook knows only a subagent and its parent.
    pub(crate) fn new(session: String, record: Record) -> Self {
        let parent = record.parent_agent_id.clone();
        let parent = parent.filter(|parent| session == *parent || session == record.session_id);
        let Row { session, agent, time, body, prompts, .. } = Row::unchained(session, record);
        Self { format: FORMAT, session, parent, agent, time, body, prompts }
    }

    pub(super) fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    pub(super) fn row(&self) -> Row {
        Row {
            seq: 0,
            session: self.session.clone(),
            agent: self.agent.clone(),
            time: self.time,
            body: self.body.clone(),
            prompts: self.prompts.clone(),
            prompts_hash: self.prompts.as_deref().map(hash_text),
            hash: String::new(),
        }
    }
}

pub(crate) struct Spool {
    folder: PathBuf,
}

/// Files whose records are in the open transaction.
#[must_use]
pub(super) struct Chained(Vec<PathBuf>);

impl Spool {
    pub(super) fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// `claimed` is the place in the chain that a commit of unknown outcome gave the record.
    pub(crate) fn put(&self, pending: &Pending, claimed: Option<i64>) -> Result<(), Error> {
        let extension = claimed.map_or("json".to_owned(), |seq| format!("{seq}.json"));
        let name = format!("{:020}-{}", Timestamp::now().as_nanosecond(), random_id());
        let draft = self.folder.join(name).with_extension("part");
        tenter_home::create_private(&self.folder)
            .and_then(|()| write_private(&draft, &to_json(pending)))
            .and_then(|()| fs::rename(&draft, draft.with_extension(extension)))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
            .map_err(Error::at(&self.folder))
    }

    pub(super) fn waiting(&self) -> usize {
        self.files().len()
    }

    pub(super) fn drain_into(&self, chain: &mut Appender) -> Result<Chained, Error> {
        let mut chained = Vec::new();
        // A file that cannot be read stays where it is, and `verify` counts it as waiting.
        let readable = self.files().into_iter().filter_map(|file| Some((read(&file)?, file)));
        for (pending, file) in readable.take(DRAIN_FILES) {
            let name = file.with_extension("");
            let claimed = name.extension().and_then(|seq| seq.to_str()?.parse().ok());
            if claimed.map_or(Ok(false), |seq| chain.holds(seq, &pending.body))? {
                chained.push(file);
                continue;
            }
            let claim = name.with_extension(format!("{}.json", chain.last_seq + 1));
            if fs::rename(&file, &claim).is_ok() {
                chain.push(&pending)?;
                chained.push(claim);
            }
        }
        Ok(Chained(chained))
    }

    /// The finished files, oldest first.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        files
    }
}

impl Chained {
    /// To be called once the transaction has committed.
    pub(super) fn remove(self) {
        for file in self.0 {
            // The next writer recognises a file that is left.
            let _ = fs::remove_file(file);
        }
    }
}

pub(super) fn read(file: &Path) -> Option<Pending> {
    let pending: Pending = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    (pending.format == FORMAT).then_some(pending)
}

fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)?.write_all(text.as_bytes())
}
