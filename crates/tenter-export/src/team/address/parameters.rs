//! libpq's connection parameters, their variables, and what tenter does with each.

use std::collections::BTreeMap;

use super::unusable;
use crate::Error;
use Handling::{Driver, Here, Ignored, Only};

#[derive(Clone, Copy)]
enum Handling {
    /// The driver reads it, under the same name.
    Driver,
    /// The modules beside this one read it.
    Here,
    /// It changes nothing for tenter, and nothing is less safe without it.
    Ignored,
    /// Any other value asks for a protection or a sign-in that tenter lacks, and is refused.
    Only(&'static [&'static str]),
}

const KNOWN: &[(&str, Option<&str>, Handling)] = &[
    ("application_name", Some("PGAPPNAME"), Driver),
    ("channel_binding", Some("PGCHANNELBINDING"), Driver),
    ("client_encoding", None, Ignored),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Driver),
    ("dbname", Some("PGDATABASE"), Driver),
    ("fallback_application_name", None, Ignored),
    ("gssdelegation", None, Ignored),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("gsslib", None, Ignored),
    ("host", Some("PGHOST"), Here),
    ("hostaddr", Some("PGHOSTADDR"), Here),
    ("keepalives", None, Driver),
    ("keepalives_count", None, Here),
    ("keepalives_idle", None, Driver),
    ("keepalives_interval", None, Driver),
    // The driver's name for `keepalives_count`.
    ("keepalives_retries", None, Driver),
    ("krbsrvname", None, Ignored),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Driver),
    ("max_protocol_version", None, Ignored),
    ("min_protocol_version", None, Ignored),
    ("options", Some("PGOPTIONS"), Driver),
    ("passfile", Some("PGPASSFILE"), Here),
    ("password", Some("PGPASSWORD"), Driver),
    ("port", Some("PGPORT"), Here),
    ("replication", None, Only(&["0", "false", "no", "off"])),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[])),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[])),
    ("requiressl", Some("PGREQUIRESSL"), Here),
    ("service", Some("PGSERVICE"), Here),
    ("ssl_max_protocol_version", None, Ignored),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Here),
    ("sslcert", Some("PGSSLCERT"), Here),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
    ("sslcompression", None, Ignored),
    ("sslcrl", Some("PGSSLCRL"), Here),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[])),
    ("sslkey", Some("PGSSLKEY"), Here),
    ("sslkeylogfile", None, Ignored),
    ("sslmode", Some("PGSSLMODE"), Here),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Driver),
    ("sslpassword", None, Ignored),
    ("sslrootcert", Some("PGSSLROOTCERT"), Here),
    ("sslsni", None, Ignored),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Here),
    ("tcp_user_timeout", None, Driver),
    ("user", Some("PGUSER"), Driver),
];

/// Values by the parameter's name. It has no `Debug`, since one of them is a password.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<&'static str, String>);

impl Parameters {
    pub(super) fn knows(name: &str) -> bool {
        KNOWN.iter().any(|(known, ..)| *known == name)
    }

    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let values = KNOWN.iter().filter_map(|&(name, variable_name, _)| {
            let value = variable(variable_name?)?;
            // A password may begin or end with a space.
            let is_padding = |it: char| it.is_whitespace() && (name != "password" || it != ' ');
            Some((name, value.trim_matches(is_padding).to_owned()))
        });
        Self(values.collect())
    }

    pub(super) fn set(&mut self, name: &str, value: String) -> Result<(), Error> {
        let known = KNOWN.iter().find(|(known, ..)| *known == name);
        let (name, ..) = known.ok_or_else(|| unusable(format!("`{name}` is no parameter")))?;
        self.0.insert(name, value);
        Ok(())
    }

    /// An empty value counts as none.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Adds those of `defaults` that are not set yet.
    pub(super) fn complete_with(&mut self, mut defaults: Self) {
        defaults.0.append(&mut self.0);
        *self = defaults;
    }

    /// The keywords that the driver's own parser takes.
    pub(super) fn for_driver(&self) -> Result<String, Error> {
        let mut keywords = String::new();
        let mut add = |name: &str, value: &str| {
            keywords += &format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
        };
        for &(name, _, handling) in KNOWN {
            let Some(value) = self.get(name) else { continue };
            match (name, value, handling) {
                (_, _, Driver) => add(name, value),
                (_, _, Only(possible)) if !possible.contains(&value) => {
                    return Err(unusable(format!("tenter cannot do what `{name}` asks for")));
                }
                ("keepalives_count", "0", _) => {}
                ("keepalives_count", ..) => add("keepalives_retries", value),
                ("target_session_attrs", "primary", _) => add(name, "read-write"),
                ("target_session_attrs", "standby", _) => add(name, "read-only"),
                ("target_session_attrs", "prefer-standby", _) => add(name, "any"),
                ("target_session_attrs", ..) => add(name, value),
                _ => {}
            }
        }
        Ok(keywords)
    }
}
