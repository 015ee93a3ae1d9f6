//! The parameters of a page. All that a view depends on is in its address, so it can be shared.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, value};
use tenter_audit::{Filter, Outcome, ProjectFilter, parse_end, parse_start};

use crate::pages::Problem;

/// The value of `since` that takes the whole log.
pub(crate) const ALL_TIME: &str = "all";

/// What every page of figures or calls takes, and passes on in its links.
pub(crate) const SCOPE: [&str; 10] =
    ["since", "until", "project", "host", "decision", "rule", "tool", "user", "machine", "session"];
/// What picks a list of calls within that: a figure, a row of a ranking, a bar or a text.
pub(crate) const LIST: [&str; 6] = ["show", "by", "name", "from", "to", "text"];
/// These come from the log and not from a keyboard, so spaces at their ends count.
const EXACT: [&str; 3] = ["name", "id", "session"];
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'/');

#[derive(Clone, Debug, Default)]
pub(crate) struct Address(BTreeMap<&'static str, String>);

impl Address {
    /// A browser sends a field that was left blank as an empty text, which counts as none.
    pub(crate) fn parse(
        parameters: Vec<(String, String)>,
        known: &[&'static str],
    ) -> Result<Self, Problem> {
        let mut address = Self::default();
        for (name, value) in parameters {
            let Some(&name) = known.iter().find(|&&known| known == name) else {
                let known = known.join(", ");
                return Err(Problem::bad_address(format!(
                    "This page has no parameter “{name}”. It takes: {known}."
                )));
            };
            let value = if EXACT.contains(&name) { &value } else { value.trim() };
            if value.contains('\0') && !["text", "name"].contains(&name) {
                return Err(bad_value(name, value, "it holds a NUL character"));
            }
            if !value.is_empty() && address.0.insert(name, value.to_owned()).is_some() {
                return Err(Problem::bad_address(format!("The address gives “{name}” twice.")));
            }
        }
        Ok(address)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(crate) fn parsed<T: FromStr<Err: Display>>(
        &self,
        name: &str,
    ) -> Result<Option<T>, Problem> {
        self.read(name, str::parse)
    }

    /// A figure or a ranking, by its [word](word).
    pub(crate) fn variant<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        self.read(name, |text| T::deserialize(StrDeserializer::<value::Error>::new(text)))
    }

    pub(crate) fn with(&self, name: &'static str, value: impl Display) -> Self {
        let mut address = self.clone();
        address.0.insert(name, value.to_string());
        address
    }

    pub(crate) fn without(&self, names: &[&str]) -> Self {
        let mut address = self.clone();
        address.0.retain(|name, _| !names.contains(name));
        address
    }

    /// The period and the filters alone.
    pub(crate) fn scope(&self) -> Self {
        let mut address = self.clone();
        address.0.retain(|name, _| SCOPE.contains(name));
        address
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(&name, value)| (name, value.as_str()))
    }

    /// A relative link to `page` with these parameters.
    pub(crate) fn href(&self, page: &str) -> String {
        let pair = |(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED));
        let query = Vec::from_iter(self.pairs().map(pair)).join("&");
        if query.is_empty() { page.to_owned() } else { format!("{page}?{query}") }
    }

    /// The period, by the rules of `--since` and `--until`. A bar's own ends narrow it.
    pub(crate) fn filter(&self) -> Result<Filter, Problem> {
        let text = |name| self.get(name).map(str::to_owned);
        let since = match self.get("since") {
            Some(ALL_TIME) => None,
            _ => self.read("since", parse_start)?,
        };
        let until = self.read("until", parse_end)?;
        if since.zip(until).is_some_and(|(since, until)| until <= since) {
            return Err(Problem::bad_address(
                "The period ends before it starts: “until” must be after “since”.",
            ));
        }
        let outcomes = |words: &str| words.split(',').map(Outcome::from_str).collect();
        Ok(Filter {
            since: since.max(self.parsed::<Timestamp>("from")?),
            until: until.into_iter().chain(self.parsed("to")?).min(),
            project: self.get("project").map(ProjectFilter::as_recorded),
            outcomes: self.read("decision", outcomes)?.unwrap_or_default(),
            figure: self.variant("show")?,
            ranked: self.variant("by")?.map(|ranking| (ranking, text("name").unwrap_or_default())),
            session: text("session"),
            host: text("host"),
            user: text("user"),
            machine: text("machine"),
            tool: text("tool"),
            rule: text("rule"),
            text: text("text"),
            ..Filter::default()
        })
    }

    fn read<T, E: Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Problem> {
        self.get(name)
            .map(|text| parse(text).map_err(|cause| bad_value(name, text, cause)))
            .transpose()
    }
}

/// What an address calls a figure or a ranking.
pub(crate) fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

fn bad_value(name: &str, value: &str, cause: impl Display) -> Problem {
    Problem::bad_address(format!("“{name}” cannot be “{value}”: {cause}."))
}
