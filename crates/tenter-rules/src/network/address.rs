//! An address in the one form that patterns are compared with.

use std::fmt;

use percent_encoding::percent_decode_str;
use tenter_shell::UNKNOWN;
use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// In lower case.
    pub(super) scheme: String,
    /// See [`host_name`]. Empty for a `file:` URL.
    pub(super) host: String,
    pub(super) port: Option<u16>,
    /// The decoded segments, with `.` and `..` resolved. `None` if they are known only at run time.
    pub(super) path: Option<Vec<String>>,
}

impl Address {
    /// Each way that a program may read `text`. `None` stands for one whose host cannot be told.
    pub(crate) fn readings(text: &str, default_scheme: &str) -> Vec<Option<Self>> {
        let mut readings = vec![Self::parse(text, default_scheme)];
        // To a browser `\` ends the host, as `/` does. To curl, `a.com\@b.com` is a user of b.com.
        if text.contains('\\') {
            readings.push(Self::parse(&text.replace('\\', "%5C"), default_scheme));
            readings.dedup();
        }
        readings
    }

    fn parse(text: &str, default_scheme: &str) -> Option<Self> {
        let text =
            text.trim_matches(|c: char| c != UNKNOWN && c <= ' ').replace(['\t', '\n', '\r'], "");
        let (scheme, rest) = split_scheme(&text).unwrap_or((default_scheme, &text));
        let scheme = scheme.to_ascii_lowercase();
        if scheme == "file" {
            return Some(Self { scheme, host: String::new(), port: None, path: None });
        }
        let rest = rest.trim_start_matches(['/', '\\']);
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        let authority = rest.split(['/', '\\']).next().unwrap_or_default();
        if authority.contains(UNKNOWN) {
            return None;
        }
        // The parser normalises the host only under the web's schemes, and drops their usual ports.
        let url = Url::parse(&format!("http://{rest}")).ok()?;
        let port = url.port().or(authority.ends_with(":80").then_some(80)).or(usual_port(&scheme));
        let path = segments(url.path()).filter(|_| !rest.contains(UNKNOWN));
        Some(Self { scheme, host: host_name(&url.host()?), port, path })
    }

    /// The same host, with a path that something else decides.
    pub(crate) fn with_unknown_path(self) -> Self {
        Self { path: None, ..self }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}", self.scheme, self.host)?;
        if let Some(port) = self.port.filter(|_| self.port != usual_port(&self.scheme)) {
            write!(formatter, ":{port}")?;
        }
        write!(formatter, "/{}", self.path.as_ref().map_or("…".to_owned(), |path| path.join("/")))
    }
}

/// The scheme and what follows its colon. In `localhost:80/a` there is none.
pub(super) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_name = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    (is_name && (is_web || rest.starts_with('/'))).then_some((scheme, rest))
}

/// In lower case and Punycode, without a final dot, and each IP address in one spelling.
pub(super) fn host_name(host: &Host<impl AsRef<str>>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => {
            address.to_ipv4_mapped().map_or_else(|| format!("[{address}]"), |it| it.to_string())
        }
    }
}

/// `None` if decoding brings out a `..`, which some servers follow and others do not.
pub(super) fn segments(path: &str) -> Option<Vec<String>> {
    let path = percent_decode_str(path).decode_utf8_lossy();
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    // A repository is the same with and without `.git`.
    let plain = |part: &str| {
        part.strip_suffix(".git").filter(|it| !it.is_empty()).unwrap_or(part).to_owned()
    };
    parts.map(|part| (part != ".." && !part.starts_with("..;")).then(|| plain(part))).collect()
}

fn usual_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" | "ws" => Some(80),
        "https" | "wss" => Some(443),
        "ftp" => Some(21),
        "ssh" | "sftp" | "scp" => Some(22),
        "git" => Some(9418),
        _ => None,
    }
}
