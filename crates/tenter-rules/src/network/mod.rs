//! Where a call connects, and the `url` condition.

mod address;
mod pattern;
mod programs;

use tenter_hooks::{Action, ArgumentKind};

pub(crate) use address::Address;
pub(crate) use pattern::UrlPattern;
pub(crate) use programs::only_transfers;

use crate::args_pattern::Strictness;
use crate::command_pattern::MatchLevel;
use crate::{AnalyzedCall, Conditions, git};

/// One address that a call connects to.
#[derive(Clone, Debug)]
pub(crate) struct Connection {
    /// `None` if even the host is known only at run time.
    address: Option<Address>,
    /// The index of the command that connects. A tool that fetches has none.
    pub(crate) command: Option<usize>,
}

impl Connection {
    /// How a reason names it.
    pub(crate) fn part(&self, call: &AnalyzedCall<'_>) -> String {
        self.command.map_or_else(|| self.shown(), |index| call.commands[index].source.clone())
    }

    fn shown(&self) -> String {
        let shown =
            self.address.as_ref().map(|address| tenter_shell::excerpt(&address.to_string()));
        shown.unwrap_or_else(|| "an address that is known only at run time".to_owned())
    }
}

impl AnalyzedCall<'_> {
    /// The addresses that it connects to, as a `url` condition sees them.
    pub fn addresses(&self) -> Vec<String> {
        let hides_scripts = crate::guard::uses_credentials(self);
        let is_in_script = |by: usize| self.commands[by].via.is_some();
        let shown = self
            .connections()
            .iter()
            .filter(|it| !(hides_scripts && it.command.is_some_and(is_in_script)));
        shown.map(Connection::shown).collect()
    }

    pub(crate) fn connections(&self) -> &[Connection] {
        self.connections.get_or_init(|| {
            let fetched = self.tool.actions.iter().flat_map(|action| match action {
                Action::Fetch { url } | Action::Argument { kind: ArgumentKind::Url, text: url } => {
                    Address::readings(url, "https")
                }
                _ => Vec::new(),
            });
            let mut all: Vec<_> =
                fetched.map(|address| Connection { address, command: None }).collect();
            let mut remotes = git::Remotes::new(self);
            for (index, command) in self.commands.iter().enumerate() {
                let mut addresses = match command.program.as_str() {
                    "curl" => programs::curl(command),
                    "wget" | "wget2" => programs::wget(command),
                    "git" => remotes.addresses(command),
                    _ => continue,
                };
                if !addresses.is_empty() {
                    addresses.extend(programs::in_environment(command));
                }
                addresses.dedup();
                all.extend(
                    addresses
                        .into_iter()
                        .map(|address| Connection { address, command: Some(index) }),
                );
            }
            all
        })
    }
}

impl Conditions {
    /// For a rule that stops a call. `except_url` lets calls through, and so is read strictly.
    pub(crate) fn url_fit(&self, connection: &Connection) -> MatchLevel {
        let Some(address) = &connection.address else { return MatchLevel::Possibly };
        let listed = best_fit(&self.url, address, Strictness::Loose).unwrap_or(MatchLevel::Yes);
        listed.and(|| match best_fit(&self.except_url, address, Strictness::Strict) {
            Some(MatchLevel::Yes) => MatchLevel::No,
            Some(MatchLevel::Possibly) => MatchLevel::Possibly,
            Some(MatchLevel::No) | None => MatchLevel::Yes,
        })
    }

    /// For a rule that allows.
    pub(crate) fn covers_connection(&self, connection: &Connection) -> bool {
        connection.address.as_ref().is_some_and(|address| {
            best_fit(&self.url, address, Strictness::Strict).is_none_or(|it| it == MatchLevel::Yes)
                && best_fit(&self.except_url, address, Strictness::Loose)
                    .is_none_or(|it| it == MatchLevel::No)
        })
    }
}

fn best_fit(
    patterns: &[UrlPattern],
    address: &Address,
    strictness: Strictness,
) -> Option<MatchLevel> {
    patterns.iter().map(|pattern| pattern.fit(address, strictness)).max()
}
