//! The options that choose a log, and calls within it.

use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;
use tenter_audit::{Filter, Outcome, ProjectFilter, Reader, Source, Store, printable};
use tenter_export::Team;
use tenter_home::Home;
use tenter_hooks::HookKind;

use super::lookup::SessionLookup;
use super::output::{counted, mention_spool, progress_bar, tell};
use super::time::TypedTime;

/// Keeps a URL with a password out of the list of processes.
const URL_VARIABLE: &str = "TENTER_POSTGRES_URL";

/// This many records are indexed before anybody wonders why nothing is printed.
const QUICKLY_INDEXED: u64 = 20_000;

#[derive(Args)]
pub(super) struct Database {
    /// Read a team's database [default URL: $TENTER_POSTGRES_URL]
    #[arg(long, visible_alias = "postgres", value_name = "URL")]
    from: Option<Option<String>>,
}

impl Database {
    /// The team's database, if that is the one to read.
    pub(super) fn team(&self) -> anyhow::Result<Option<Team>> {
        self.from.clone().map(team).transpose()
    }

    /// `None` if nothing was ever recorded on this machine.
    pub(super) fn open(&self) -> anyhow::Result<Option<Box<dyn Source>>> {
        Ok(match self.team()? {
            Some(team) => Some(Box::new(team)),
            None => {
                let data = data_folder()?;
                let store = Store::open(&data);
                let store =
                    store.with_context(|| format!("cannot open the log in {}", data.display()))?;
                store.map(|store| Box::new(store) as _)
            }
        })
    }

    /// For commands that go on to show what is recorded later.
    pub(super) fn open_or_create(&self) -> anyhow::Result<Box<dyn Source>> {
        match self.open()? {
            Some(source) => Ok(source),
            None => Ok(Box::new(Store::create(&data_folder()?)?)),
        }
    }
}

/// Brings the index of `source` up to date, and says so where that takes a while.
pub(super) fn reader(source: Box<dyn Source>) -> anyhow::Result<Reader> {
    let mut reader = Reader::new(source, &data_folder()?)?;
    let bar = progress_bar();
    let updated = reader.update(|read, new| {
        if read > QUICKLY_INDEXED {
            if bar.length().is_none() {
                tell(format!("Indexing {}. This is done once.", counted(new, "new record")));
                bar.set_length(new);
            }
            bar.set_position(read);
        }
    });
    bar.finish_and_clear();
    updated?;
    Ok(reader)
}

pub(super) fn data_folder() -> anyhow::Result<PathBuf> {
    Ok(Home::discover()?.data().to_owned())
}

pub(super) fn team(url: Option<String>) -> anyhow::Result<Team> {
    let url = url.or_else(|| std::env::var(URL_VARIABLE).ok());
    Ok(Team::at(&url.unwrap_or_default())?)
}

#[derive(Args)]
#[command(next_help_heading = "Which sessions")]
pub(super) struct Sessions {
    /// One session: its id, the start of it, a subagent's id, or `last`
    #[arg(long, value_name = "ID")]
    pub(super) session: Option<String>,
    /// From this time on: a date, today, yesterday, a date and time, or an age such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = TypedTime::start)]
    pub(super) since: Option<TypedTime>,
    /// Before this time, or to the end of this day
    #[arg(long, value_name = "TIME", value_parser = TypedTime::end)]
    pub(super) until: Option<TypedTime>,
    /// Of this agent program, such as copilot or claude
    #[arg(long)]
    host: Option<String>,
    /// Run by this account
    #[arg(long)]
    user: Option<String>,
    /// Run on this computer
    #[arg(long)]
    machine: Option<String>,
    /// Of the project that the log shows by this name, or started in this folder or below it
    #[arg(long, value_name = "NAME|FOLDER")]
    pub(super) project: Option<PathBuf>,
}

impl Sessions {
    /// The filter for these options, with the session's whole id looked up.
    fn filter(&self, source: &mut impl SessionLookup) -> anyhow::Result<Filter> {
        self.filter_if_found(source)?.ok_or_else(|| self.not_found())
    }

    /// `None` if `--session` names nothing that is on record.
    pub(super) fn filter_if_found(
        &self,
        source: &mut impl SessionLookup,
    ) -> anyhow::Result<Option<Filter>> {
        let filter = Filter {
            since: self.since.as_ref().map(|it| it.time),
            until: self.until.as_ref().map(|it| it.time),
            host: self.host.clone(),
            user: self.user.clone(),
            machine: self.machine.clone(),
            project: self.project.as_deref().map(ProjectFilter::new),
            ..Filter::default()
        };
        let Some(name) = self.session.as_deref().map(str::trim) else { return Ok(Some(filter)) };
        if let Some(session) = find_session(source, name, &filter)? {
            return Ok(Some(Filter { session: Some(session), ..filter }));
        }
        let agent = Some(name.to_owned());
        Ok(source.source().session_of_agent(name)?.map(|root| Filter {
            session: Some(root),
            agent,
            ..filter
        }))
    }

    /// Opens the database for these options. `None` if it is empty and no session was asked for.
    pub(super) fn open(
        &self,
        database: &Database,
    ) -> anyhow::Result<Option<(Box<dyn Source>, Filter)>> {
        match database.open()? {
            Some(mut source) => {
                mention_spool(&*source);
                let filter = self.filter(&mut &mut *source)?;
                Ok(Some((source, filter)))
            }
            None if self.session.is_some() => Err(self.not_found()),
            None => Ok(None),
        }
    }

    /// Like [`Sessions::open`], for figures and lists.
    pub(super) fn open_reader(
        &self,
        database: &Database,
    ) -> anyhow::Result<Option<(Reader, Filter)>> {
        match database.open()?.map(reader).transpose()? {
            Some(mut reader) => {
                let filter = self.filter(&mut reader)?;
                Ok(Some((reader, filter)))
            }
            None if self.session.is_some() => Err(self.not_found()),
            None => Ok(None),
        }
    }

    fn not_found(&self) -> anyhow::Error {
        no_session(self.session.as_deref().unwrap_or_default())
    }
}

pub(super) fn no_session(name: &str) -> anyhow::Error {
    anyhow::anyhow!("no session `{}` is on record; `tenter log` lists them", printable(name))
}

/// The whole id of the session that `name` stands for. `last` is the latest that `filter` takes.
pub(super) fn find_session(
    source: &mut impl SessionLookup,
    name: &str,
    filter: &Filter,
) -> anyhow::Result<Option<String>> {
    let ids = source.ids_starting(name)?;
    match ids.len() {
        _ if ids.contains(name) => Ok(Some(name.to_owned())),
        _ if name == "last" => Ok(source.latest_session(filter)?),
        _ if name.is_empty() => Ok(None),
        0 | 1 => Ok(ids.into_iter().next()),
        many => bail!("{many} sessions start with `{}`; give more of the id", printable(name)),
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Which calls")]
pub(super) struct Calls {
    /// Of this hook, such as preToolUse
    #[arg(long, value_parser = parse_hook)]
    hook: Option<HookKind>,
    /// Of this tool, by any host's name for it
    #[arg(long)]
    tool: Option<String>,
    /// With any of these outcomes: deny, ask, allow, observed, or failed for a hook that failed
    #[arg(long, value_name = "WORD,...", value_delimiter = ',')]
    decision: Vec<Outcome>,
    /// That this rule matched
    #[arg(long)]
    rule: Option<String>,
    /// With this text in a command, path, prompt, excerpt, reason or error
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
}

impl Calls {
    pub(super) fn are_chosen(&self) -> bool {
        *self != Self::default()
    }

    pub(super) fn narrow(&self, filter: Filter) -> Filter {
        Filter {
            hook: self.hook,
            tool: self.tool.clone(),
            outcomes: self.decision.clone(),
            rule: self.rule.clone(),
            text: self.search.clone(),
            ..filter
        }
    }
}

fn parse_hook(name: &str) -> Result<HookKind, String> {
    let hooks = HookKind::ALL;
    let named = hooks.into_iter().find(|hook| hook.name().eq_ignore_ascii_case(name));
    named.ok_or_else(|| format!("write one of {}", hooks.map(HookKind::name).join(", ")))
}
