//! What `doctor` found, for people and as JSON.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

const JSON_VERSION: u32 = 1;

#[derive(Default)]
pub(super) struct Report {
    checks: Vec<Check>,
    /// What an application must set to run behind the relay.
    pub(super) variables: BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
struct Check {
    subject: &'static str,
    check: &'static str,
    status: Status,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    /// A limit of the host, which the user cannot mend.
    Note,
    Warning,
    Problem,
}

/// Adds the checks of one subject.
pub(super) struct About<'r>(&'r mut Report, &'static str);

impl About<'_> {
    pub(super) fn add(&mut self, status: Status, check: &'static str, message: impl Display) {
        self.0.checks.push(Check { subject: self.1, check, status, message: message.to_string() });
    }

    pub(super) fn ok(&mut self, check: &'static str, message: impl Display) {
        self.add(Status::Ok, check, message);
    }

    pub(super) fn problem(&mut self, check: &'static str, message: impl Display) {
        self.add(Status::Problem, check, message);
    }
}

impl Report {
    pub(super) fn about(&mut self, subject: &'static str) -> About<'_> {
        About(self, subject)
    }

    pub(super) fn is_ok(&self) -> bool {
        self.checks.iter().all(|check| check.status != Status::Problem)
    }

    pub(super) fn print(&self, as_json: bool) -> io::Result<()> {
        let printed = if as_json { self.print_json() } else { self.print_text() };
        // A reader that leaves early must not turn a problem into success.
        printed.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        })
    }

    fn print_json(&self) -> io::Result<()> {
        let report = json!({
            "version": JSON_VERSION,
            "ok": self.is_ok(),
            "checks": self.checks,
            "variables": self.variables,
        });
        writeln!(io::stdout(), "{report}")
    }

    fn print_text(&self) -> io::Result<()> {
        let mut out = io::stdout().lock();
        for checks in self.checks.chunk_by(|one, next| one.subject == next.subject) {
            writeln!(out, "{}", checks[0].subject)?;
            for check in checks {
                let mut label = check.status.label();
                // A host's output and a repository's files may hold escape sequences.
                for line in check.message.lines().map(|line| line.replace(char::is_control, " ")) {
                    writeln!(out, "  {:8} {line}", std::mem::take(&mut label))?;
                }
            }
        }
        if !self.variables.is_empty() {
            writeln!(out, "\nSet these for the application:")?;
        }
        for (name, value) in &self.variables {
            writeln!(out, "  {name}={}", shlex::try_quote(value).unwrap_or(value.into()))?;
        }
        Ok(())
    }
}

impl Status {
    fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Problem => "PROBLEM",
        }
    }
}
