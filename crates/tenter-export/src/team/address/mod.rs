//! Finds a database as `psql` does: by what was typed, then the service file, then the variables.
//!
//! The driver's own parser reads no variable or file, and refuses many of libpq's parameters.
//! No message here quotes a value, since a mistyped password could be in any of them.

mod files;
mod parameters;
mod syntax;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use postgres::Config;
use postgres::config::{LoadBalanceHosts, SslMode};

use crate::tls::TlsFiles;
use crate::{Error, with_causes};
use files::UserFiles;
use parameters::Parameters;

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long a server that has gone without a word is waited for.
const SILENCE: Duration = Duration::from_secs(60);
const DEFAULT_PORT: u16 = 5432;
/// Where Linux distributions keep the server's socket. Other builds use `/tmp`.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub(super) struct Address {
    /// At least one, in the order in which to try them.
    pub(super) servers: Vec<Config>,
    pub(super) tls: TlsFiles,
}

struct Server<'p> {
    /// A name, an address, or the folder of a socket.
    host: &'p str,
    /// Where to connect, if `host` is not to be looked up.
    address: Option<IpAddr>,
    port: u16,
}

impl Address {
    pub(super) fn resolve(
        text: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let files = UserFiles::find(&variable);
        let mut parameters = syntax::parse(text)?;
        let variables = Parameters::from_variables(&variable);
        if let Some(service) = parameters.get("service").or(variables.get("service")) {
            parameters.complete_with(files.service(service)?);
        }
        parameters.complete_with(variables);
        if ["host", "hostaddr", "port", "dbname"].iter().all(|name| parameters.get(name).is_none())
        {
            return Err(Error::Setting(
                "no database is named: give a URL, or set TENTER_POSTGRES_URL, PGHOST or PGSERVICE"
                    .to_owned(),
            ));
        }
        Ok(Self { servers: configs(&parameters, &files)?, tls: tls(&parameters, &files)? })
    }
}

fn configs(parameters: &Parameters, files: &UserFiles) -> Result<Vec<Config>, Error> {
    let shared = parameters.for_driver()?.parse::<Config>();
    let mut shared = shared.map_err(|error| unusable(with_causes(&error)))?;
    fill_defaults(&mut shared);
    let needs_password = shared.get_password().is_none();
    let passwords = needs_password.then(|| files.passwords(parameters.get("passfile")));
    let user = parameters.get("user").map(str::to_owned).or_else(|| whoami::username().ok());
    let user = user.unwrap_or_default();
    let database = parameters.get("dbname").unwrap_or(&user);

    let mut configs = Vec::new();
    for server in servers(parameters)? {
        let mut config = shared.clone();
        config.host(server.host).port(server.port).ssl_mode(server.ssl_mode(parameters)?);
        if let Some(address) = server.address {
            config.hostaddr(address);
        }
        let host = if server.host == default_host() { "localhost" } else { server.host };
        let wanted = [host, &server.port.to_string(), database, &user];
        if let Some(password) = passwords.as_ref().and_then(|passwords| passwords.find(wanted)) {
            config.password(password);
        }
        configs.push(config);
    }
    if shared.get_load_balance_hosts() == LoadBalanceHosts::Random {
        fastrand::shuffle(&mut configs);
    }
    Ok(configs)
}

fn servers(parameters: &Parameters) -> Result<Vec<Server<'_>>, Error> {
    let list = |name| Vec::from_iter(parameters.get(name).into_iter().flat_map(|it| it.split(',')));
    let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(addresses.len()).max(1);
    let fits = |list: &[&str]| list.is_empty() || list.len() == count;
    if !fits(&hosts) || !fits(&addresses) || !(fits(&ports) || ports.len() == 1) {
        return Err(unusable("`host`, `hostaddr` and `port` list different numbers of servers"));
    }
    let server = |index| {
        let (address, port) = (item(&addresses, index), item(&ports, index));
        let port = port.map_or(Ok(DEFAULT_PORT), str::parse);
        let parsed = address.map(str::parse).transpose();
        Ok(Server {
            host: item(&hosts, index).or(address).unwrap_or(default_host()),
            address: parsed.map_err(|_| unusable("`hostaddr` is no IP address"))?,
            port: port.map_err(|_| unusable("the port is no number up to 65535"))?,
        })
    };
    (0..count).map(server).collect()
}

/// A list of one holds for every server.
fn item<'p>(list: &[&'p str], index: usize) -> Option<&'p str> {
    list.get(index).or(list.first()).map(|item| item.trim()).filter(|item| !item.is_empty())
}

fn default_host() -> &'static str {
    if cfg!(windows) {
        "localhost"
    } else if Path::new(SOCKET_FOLDER).is_dir() {
        SOCKET_FOLDER
    } else {
        "/tmp"
    }
}

impl Server<'_> {
    fn ssl_mode(&self, parameters: &Parameters) -> Result<SslMode, Error> {
        let asks_for_tls =
            parameters.get("sslrootcert").is_some() || parameters.get("requiressl") == Some("1");
        let mode = match parameters.get("sslmode") {
            Some("disable") => SslMode::Disable,
            Some("allow" | "prefer") => SslMode::Prefer,
            None if !asks_for_tls && self.is_loopback() => SslMode::Disable,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => {
                return Err(unusable("`sslmode` is disable, prefer, require or verify-full"));
            }
        };
        // No server speaks TLS on a socket, so libpq ignores the mode there.
        let is_socket = self.address.is_none() && self.host.starts_with('/');
        Ok(if is_socket { SslMode::Disable } else { mode })
    }

    fn is_loopback(&self) -> bool {
        match self.address.or_else(|| self.host.parse().ok()) {
            Some(address) => address.is_loopback(),
            None => self.host.eq_ignore_ascii_case("localhost"),
        }
    }
}

fn tls(parameters: &Parameters, files: &UserFiles) -> Result<TlsFiles, Error> {
    let file = |name, usual| parameters.get(name).map(str::to_owned).or(files.certificate(usual));
    let oldest = parameters.get("ssl_min_protocol_version").map(str::to_lowercase);
    let certificate = file("sslcert", "postgresql.crt");
    let needs_key = certificate.is_some() || parameters.get("sslkey").is_some();
    Ok(TlsFiles {
        authority: file("sslrootcert", "root.crt").filter(|path| path != "system"),
        revoked: file("sslcrl", "root.crl"),
        key: file("sslkey", "postgresql.key").filter(|_| needs_key),
        certificate,
        only_tls13: match oldest.as_deref() {
            None | Some("tlsv1" | "tlsv1.1" | "tlsv1.2") => false,
            Some("tlsv1.3") => true,
            Some(_) => return Err(unusable("`ssl_min_protocol_version` is TLSv1.2 or TLSv1.3")),
        },
    })
}

fn fill_defaults(config: &mut Config) {
    if config.get_application_name().is_none() {
        config.application_name("tenter");
    }
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
    config.keepalives_idle(config.get_keepalives_idle().min(SILENCE));
}

fn unusable(cause: impl Display) -> Error {
    Error::Setting(format!("a PostgreSQL setting cannot be used: {cause}"))
}
