//! A pattern such as `*.example.com` or `github.com/acme/**`.

use url::Host;

use super::address::{Address, host_name, segments, split_scheme};
use crate::args_pattern::Strictness;
use crate::command_pattern::MatchLevel;
use crate::wildcard;

const NO_HOST: &str = "names no host; write one as in \"example.com\", \"*.example.com\" or \"example.com/docs/**\", \
    and several as a list";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct UrlPattern {
    scheme: Option<String>,
    host: String,
    port: Option<u16>,
    /// Empty for any path.
    path: Vec<String>,
}

impl UrlPattern {
    pub(crate) fn new(pattern: &str) -> Result<Self, &'static str> {
        if pattern.contains(['?', '#']) {
            return Err("has a query or a fragment; only the host and the path are compared");
        }
        let pattern = pattern.strip_prefix("*://").unwrap_or(pattern);
        let (scheme, rest) = match split_scheme(pattern) {
            Some((scheme, rest)) => {
                (Some(scheme.to_ascii_lowercase()), rest.trim_start_matches('/'))
            }
            None => (None, pattern),
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        if authority.contains('@') {
            return Err(
                "has a user's name; write the host and the path alone, as in \"github.com/acme\"",
            );
        }
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, "*")) => (host, None),
            Some((host, port)) => (host, Some(port.parse().or(Err(NO_HOST))?)),
            None => (authority, None),
        };
        let mut path = segments(path).ok_or("has `..` in its path; write where that leads")?;
        // A path that ends in a name takes in what is below it, as a folder does.
        if path.last().is_some_and(|last| !last.contains('*')) {
            path.push("**".to_owned());
        }
        if path == ["**"] {
            path.clear();
        }
        Ok(Self { scheme, host: host_pattern(host).ok_or(NO_HOST)?, port, path })
    }

    /// Read loosely, neither the scheme nor the path's letter case counts.
    pub(crate) fn fit(&self, address: &Address, strictness: Strictness) -> MatchLevel {
        let is_loose = strictness == Strictness::Loose;
        let is_at_host = self.matches_host(&address.host)
            && self.port.is_none_or(|port| Some(port) == address.port)
            && (is_loose || self.scheme.as_ref().is_none_or(|scheme| *scheme == address.scheme));
        MatchLevel::from(is_at_host).and(|| match &address.path {
            _ if self.path.is_empty() => MatchLevel::Yes,
            Some(path) => self.matches_path(path, is_loose).into(),
            None => MatchLevel::Possibly,
        })
    }

    /// A first label `*` stands for one or more labels, and any other `*` stays within its label.
    fn matches_host(&self, host: &str) -> bool {
        if !self.host.contains('*') {
            return self.host == host;
        }
        let mut labels = host.rsplit('.').filter(|label| !label.is_empty());
        let fits = |pattern| labels.next().is_some_and(|it| wildcard::matches(pattern, it, false));
        self.host.rsplit('.').all(fits)
            && (self.host.split('.').next() == Some("*") || labels.next().is_none())
    }

    fn matches_path(&self, path: &[String], fold_case: bool) -> bool {
        // For each count of segments, whether the pattern so far can use up that many.
        let mut reached = vec![false; path.len() + 1];
        reached[0] = true;
        for pattern in &self.path {
            if pattern == "**" {
                (1..reached.len()).for_each(|at| reached[at] |= reached[at - 1]);
                continue;
            }
            for (at, segment) in path.iter().enumerate().rev() {
                reached[at + 1] = reached[at] && wildcard::matches(pattern, segment, fold_case);
            }
            reached[0] = false;
        }
        reached[path.len()]
    }
}

fn host_pattern(host: &str) -> Option<String> {
    let host = host.trim_end_matches('.').replace("**", "*");
    let is_allowed = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "-_.*[]:".contains(c);
    if !host.chars().all(is_allowed) || host.split('.').any(str::is_empty) {
        return None;
    }
    let parse = |name: &str| Host::parse(name).ok().map(|host| host_name(&host));
    if !host.contains('*') {
        return parse(&host);
    }
    // Alone, a label of digits would be read as an IP address.
    let label = |label: &str| {
        if label.is_ascii() { Some(label.to_ascii_lowercase()) } else { parse(label) }
    };
    host.split('.').map(label).collect::<Option<Vec<_>>>().map(|labels| labels.join("."))
}
