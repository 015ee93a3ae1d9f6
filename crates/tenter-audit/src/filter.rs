//! Picks hook calls out of a log.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use tenter_home::Project;
use tenter_hooks::{Decision, HookKind};

use crate::search::{fold, mentions, same};
use crate::{
    Context, Entry, Error, Facts, Figure, Log, Ranking, Scope, SessionRef, Source, project_name,
};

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
    /// Only the calls that this figure counts.
    pub figure: Option<Figure>,
    /// Only the calls that a ranking counts under exactly this name.
    pub ranked: Option<(Ranking, String)>,
}

/// A project as a user names it: by what the log calls it, or by a folder.
#[derive(Clone, Debug)]
pub struct ProjectFilter {
    /// The name, unless the text can only be a path.
    name: Option<String>,
    /// Where sessions started, at any depth.
    folder: Option<PathBuf>,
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
            folder: Some(folder),
        }
    }

    /// A project's name or root as the log has it, with no look at this machine's folders.
    pub fn as_recorded(name_or_root: &str) -> Self {
        Self {
            name: Some(name_or_root.to_owned()),
            folder: None,
            repository: Some(name_or_root.into()),
        }
    }

    /// Whether it was given as a bare name, which several projects may have.
    pub fn is_name(&self) -> bool {
        self.name.is_some()
    }

    /// Whether it takes the whole project with this root.
    pub fn takes_project(&self, root: &Path) -> bool {
        self.holds(root) || self.names(root)
    }

    fn matches(&self, context: &Context) -> bool {
        self.holds(&context.folder) || self.names(&context.project)
    }

    fn holds(&self, path: &Path) -> bool {
        self.folder.as_ref().is_some_and(|folder| path.starts_with(folder))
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
    pub fn matches(&self, entry: &Entry) -> bool {
        let (context, facts) = (Context::of(entry), Facts::of(&entry.record));
        self.times().contains(&entry.record.time.as_millisecond())
            && self.takes_context(&context)
            && self.takes_facts(&facts)
            && self.counts(&context, &facts)
            && self.text.as_ref().is_none_or(|text| mentions(&entry.record, &fold(text)))
    }

    /// The period, in Unix milliseconds.
    pub(crate) fn times(&self) -> Range<i64> {
        self.since.map_or(i64::MIN, next_millisecond)..self.until.map_or(i64::MAX, next_millisecond)
    }

    pub(crate) fn takes_context(&self, context: &Context) -> bool {
        let is = |wanted: &Option<String>, value: &str| {
            wanted.as_ref().is_none_or(|wanted| same(wanted, value))
        };
        self.session.as_ref().is_none_or(|id| *id == context.session)
            && (self.agent.is_none() || self.agent == context.agent)
            && is(&self.host, &context.host)
            && is(&self.user, &context.user)
            && is(&self.machine, &context.machine)
            && self.project.as_ref().is_none_or(|project| project.matches(context))
    }

    pub(crate) fn takes_facts(&self, facts: &Facts) -> bool {
        let mut tools = facts.tool.iter().chain(&facts.other_tool_names);
        let mut rules = facts.rules.iter().chain(&facts.observed_rules);
        self.hook.is_none_or(|hook| facts.hook == hook)
            && self.tool.as_ref().is_none_or(|tool| tools.any(|name| same(tool, name)))
            && (self.outcomes.is_empty() || self.outcomes.iter().any(|it| it.holds_for(facts)))
            && self.rule.as_ref().is_none_or(|rule| rules.any(|name| same(rule, name)))
    }

    /// Whether the figure and the row of a ranking, where they are given, count such a call.
    pub(crate) fn counts(&self, context: &Context, facts: &Facts) -> bool {
        self.figure.is_none_or(|figure| figure.counts(context, facts))
            && self.ranked.as_ref().is_none_or(|(ranking, name)| {
                ranking.names(context, facts).any(|counted| counted == name)
            })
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

    fn holds_for(self, facts: &Facts) -> bool {
        match self {
            Self::Decided(decision) => facts.decision == Some(decision),
            Self::Observed => !facts.observed_rules.is_empty(),
            Self::Failed => facts.failures > 0,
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

/// Records have whole milliseconds, so a bound between two of them is as good as the later one.
fn next_millisecond(time: Timestamp) -> i64 {
    time.as_millisecond() + i64::from(time.subsec_nanosecond() % 1_000_000 > 0)
}
