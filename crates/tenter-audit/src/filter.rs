//! Picks hook calls out of a log.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use serde_json::Value;
use tenter_home::Project;
use tenter_hooks::{Decision, HookKind};

use crate::capture::subject;
use crate::{Entry, Error, Log, Record, Scope, SessionRef, Source, project_name};

/// Conditions that a hook call must all meet. Letter case never matters. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The root session, by its whole id.
    pub session: Option<String>,
    /// A subagent, by its whole id.
    pub agent: Option<String>,
    /// The agent program.
    pub host: Option<String>,
    /// The account.
    pub user: Option<String>,
    /// The computer.
    pub machine: Option<String>,
    /// The project.
    pub project: Option<ProjectFilter>,
    /// The earliest time.
    pub since: Option<Timestamp>,
    /// The first time that is too late.
    pub until: Option<Timestamp>,
    /// The hook.
    pub hook: Option<HookKind>,
    /// The tool, by the name that any host gives it.
    pub tool: Option<String>,
    /// What came of the call: any of these, or anything if there are none.
    pub outcomes: Vec<Outcome>,
    /// A rule that matched, enforced or observed.
    pub rule: Option<String>,
    /// Text in a command, path, prompt, excerpt, reason or error.
    pub text: Option<String>,
}

/// A project as a user names it: by what the log calls it, or by a folder.
#[derive(Clone, Debug)]
pub struct ProjectFilter {
    /// The name, unless the text can only be a path.
    name: Option<String>,
    folder: PathBuf,
    /// The repository, if the folder is the root of one of its worktrees.
    repository: Option<PathBuf>,
}

impl ProjectFilter {
    /// A relative folder starts at the current one.
    pub fn new(name_or_folder: &Path) -> Self {
        let name = name_or_folder.file_name().filter(|name| *name == name_or_folder.as_os_str());
        let folder = tenter_home::real_path(name_or_folder);
        let project = Some(Project::find(&folder)).filter(|project| project.root() == folder);
        Self {
            name: name.map(|name| name.to_string_lossy().into_owned()),
            repository: project.map(|project| project.id().to_owned()),
            folder,
        }
    }

    /// Whether it was given as a bare name, which several projects may have.
    pub fn is_name(&self) -> bool {
        self.name.is_some()
    }

    /// Whether it takes the whole project with this root.
    pub fn takes_project(&self, root: &Path) -> bool {
        root.starts_with(&self.folder) || self.names(root)
    }

    fn matches(&self, record: &Record) -> bool {
        record.folder.starts_with(&self.folder) || self.names(record.project())
    }

    fn names(&self, root: &Path) -> bool {
        self.repository.as_deref() == Some(root)
            || self.name.as_ref().is_some_and(|name| same(name, &project_name(root)))
    }
}

/// What came of a hook call, as far as one would search by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// A decision was enforced.
    Decided(Decision),
    /// An observed rule would have made a decision.
    Observed,
    /// A hook failed.
    Failed,
}

impl Filter {
    /// Whether the call meets every condition.
    pub fn matches(&self, Entry { session, record, .. }: &Entry) -> bool {
        let is = |wanted: &Option<String>, value: &str| {
            wanted.as_ref().is_none_or(|wanted| same(wanted, value))
        };
        self.session.as_ref().is_none_or(|id| id == session)
            && (self.agent.is_none() || self.agent == record.agent_id)
            && is(&self.host, &record.host)
            && is(&self.user, &record.user)
            && is(&self.machine, &record.machine)
            && self.project.as_ref().is_none_or(|project| project.matches(record))
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
            && self.hook.is_none_or(|hook| record.hook == hook)
            && self.tool.as_ref().is_none_or(|tool| tool_names(record).any(|name| same(tool, name)))
            && (self.outcomes.is_empty() || self.outcomes.iter().any(|it| it.holds_for(record)))
            && self.rule.as_ref().is_none_or(|rule| rules(record).any(|name| same(rule, name)))
            && self.text.as_ref().is_none_or(|text| mentions(record, &text.to_lowercase()))
    }

    /// The sessions that may hold a call that this filter takes, the latest first.
    pub fn sessions(&self, source: &mut dyn Source) -> Result<Vec<SessionRef>, Error> {
        let mut sessions = source.sessions(self.session.as_deref().unwrap_or_default())?;
        sessions.retain(|session| {
            self.session.as_ref().is_none_or(|id| *id == session.id)
                && self.since.is_none_or(|since| session.last_time >= since.as_millisecond())
        });
        sessions.sort_by_key(|session| Reverse(session.last_time));
        Ok(sessions)
    }

    /// The calls of `log` after the place `after` that meet every condition, in order.
    pub fn entries<'s>(
        &'s self,
        source: &'s mut dyn Source,
        log: &Log,
        after: i64,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<'s> {
        let scope = Scope {
            session: self.session.clone(),
            seqs: after + 1..=log.last,
            since: self.since.map(Timestamp::as_millisecond),
        };
        let entries = scope.entries(source, &log.id);
        entries.filter(|entry| entry.as_ref().map_or(true, |entry| self.matches(entry)))
    }

    /// Shows `visit` every call that meets the conditions, one log after the other.
    pub fn for_each<E: From<Error>>(
        &self,
        source: &mut dyn Source,
        mut visit: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        for log in source.logs()? {
            self.entries(source, &log, 0).try_for_each(|entry| visit(entry?))?;
        }
        Ok(())
    }
}

impl Outcome {
    /// Every outcome.
    pub const ALL: [Self; 5] = [
        Self::Decided(Decision::Deny),
        Self::Decided(Decision::Ask),
        Self::Decided(Decision::Allow),
        Self::Observed,
        Self::Failed,
    ];

    /// Whether this came of the call.
    pub fn holds_for(self, record: &Record) -> bool {
        match self {
            Self::Decided(decision) => record.decision == Some(decision),
            Self::Observed => record.findings.iter().any(|finding| finding.observed),
            Self::Failed => !record.failures.is_empty(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decided(decision) => decision.fmt(formatter),
            Self::Observed => formatter.pad("observed"),
            Self::Failed => formatter.pad("failed"),
        }
    }
}

impl FromStr for Outcome {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let named = |outcome: &Self| same(&outcome.to_string(), word.trim());
        Self::ALL.into_iter().find(named).ok_or("write deny, ask, allow, observed or failed")
    }
}

fn same(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

fn tool_names(record: &Record) -> impl Iterator<Item = &String> {
    record.tool.iter().chain(record.tool_use.iter().flat_map(|tool_use| &tool_use.names))
}

fn rules(record: &Record) -> impl Iterator<Item = &String> {
    record.findings.iter().map(|finding| &finding.rule)
}

fn mentions(record: &Record, lowercase: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(lowercase);
    let mut labels = (record.tool.iter().chain(&record.reason).chain(rules(record)))
        .chain(record.findings.iter().flat_map(|finding| &finding.reason))
        .chain(record.failures.iter().map(|failure| &failure.cause));
    let actions = record.tool_use.iter().flat_map(|tool_use| &tool_use.actions);
    labels.any(|label| has(label))
        || actions.filter_map(subject).any(has)
        || record.input.values().chain(record.changes.values()).any(|value| any_text(value, &has))
}

fn any_text(value: &Value, has: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => has(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, has)),
        // A short search word would be found in many a hash.
        Value::Object(fields) => {
            fields.iter().any(|(name, value)| name != "blake3" && any_text(value, has))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
