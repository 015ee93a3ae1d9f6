//! Reads a PostgreSQL URL, with the TLS parameters that libpq has and the driver lacks.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::Config;
use postgres::config::{Host, SslMode};

use crate::tls::TlsFiles;
use crate::{Error, with_causes};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long a server that has gone without a word is waited for.
const SILENCE: Duration = Duration::from_secs(60);
const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// No message quotes the URL, which may hold a password.
pub(super) fn parse(
    url: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<(Config, TlsFiles), Error> {
    let url = url.trim();
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(setting("it must look like postgres://USER@HOST/DATABASE"));
    }
    let (place, query) = url.split_once('?').unwrap_or((url, ""));
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    let (tls, others): (Vec<_>, Vec<_>) = pairs.partition(|pair| {
        pair.split_once('=').is_some_and(|(name, _)| TLS_PARAMETERS.contains(&name))
    });
    let parameter = |name: &str| {
        let given = tls.iter().rev().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let given = given.map(|value| percent_decode_str(value).decode_utf8_lossy().into_owned());
        given.or_else(|| variable(&format!("PG{}", name.to_uppercase())))
    };

    let parsed = format!("{place}?{}", others.join("&")).parse::<Config>();
    let mut config = parsed.map_err(|error| setting(&with_causes(&error)))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(setting("it names no host"));
    }
    let (mode, authority) = (parameter("sslmode"), parameter("sslrootcert"));
    config.ssl_mode(match mode.as_deref() {
        Some("disable") => SslMode::Disable,
        Some("allow" | "prefer") => SslMode::Prefer,
        None if authority.is_none() && is_local(&config) => SslMode::Disable,
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => return Err(setting("sslmode is disable, prefer, require or verify-full")),
    });
    fill_defaults(&mut config, variable("PGPASSWORD"));
    let authority = authority.filter(|path| path != "system");
    Ok((
        config,
        TlsFiles { authority, certificate: parameter("sslcert"), key: parameter("sslkey") },
    ))
}

fn fill_defaults(config: &mut Config, password: Option<String>) {
    if let (None, Some(password)) = (config.get_password(), password) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("tenter");
    }
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
    config.keepalives_idle(config.get_keepalives_idle().min(SILENCE));
}

fn is_local(config: &Config) -> bool {
    let local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn setting(cause: &str) -> Error {
    Error::Setting(format!("the PostgreSQL URL cannot be used: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(url: &str) -> SslMode {
        parse(url, |_| None).unwrap().0.get_ssl_mode()
    }

    #[test]
    fn tls_is_required_unless_the_server_is_local_or_the_url_says_so() {
        assert_eq!(mode("postgres://db.example.com/agents"), SslMode::Require);
        assert_eq!(mode("postgres://localhost/agents?hostaddr=192.0.2.1"), SslMode::Require);
        assert_eq!(mode("postgres://localhost/agents?sslmode=verify-full"), SslMode::Require);
        assert_eq!(mode("postgres://localhost/agents?sslrootcert=ca.pem"), SslMode::Require);
        assert_eq!(mode("postgres://db.example.com/agents?sslmode=disable"), SslMode::Disable);
        assert_eq!(mode(" postgresql://[::1]:5433/agents\r\n"), SslMode::Disable);
    }

    #[test]
    fn the_url_wins_over_the_environment() {
        let url = "postgres://db.example.com/agents?sslrootcert=my%20ca.pem&connect_timeout=3";
        let variable = |name: &str| (name != "PGSSLMODE").then(|| name.to_lowercase());
        let (config, files) = parse(url, variable).unwrap();
        assert_eq!(files.authority.as_deref(), Some("my ca.pem"));
        assert_eq!(files.key.as_deref(), Some("pgsslkey"));
        assert_eq!(config.get_password(), Some(&b"pgpassword"[..]));
        assert_eq!(config.get_connect_timeout(), Some(&Duration::from_secs(3)));
    }

    #[test]
    fn an_error_does_not_quote_the_password() {
        for url in
            ["mysql://u:sesame@h/d", "postgres://u:sesame@h:port/d", "postgres://u:sesame@/d"]
        {
            let error = parse(url, |_| None).unwrap_err().to_string();
            assert!(error.contains("URL cannot be used") && !error.contains("sesame"), "{error}");
        }
    }
}
