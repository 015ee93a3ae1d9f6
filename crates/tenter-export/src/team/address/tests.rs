use postgres::config::Host;

use super::*;

fn resolve(text: &str, variables: &[(&str, &str)]) -> Result<Address, Error> {
    Address::resolve(text, |name| {
        variables.iter().find(|(set, _)| *set == name).map(|(_, value)| (*value).to_owned())
    })
}

fn server(text: &str) -> Config {
    resolve(text, &[]).unwrap().servers.remove(0)
}

#[test]
fn tls_is_required_unless_the_server_is_local_or_a_setting_says_so() {
    let cases = [
        ("postgres://db.example.com/agents", SslMode::Require),
        ("host=db.example.com gssencmode=prefer", SslMode::Require),
        ("postgres://localhost/agents?hostaddr=192.0.2.1", SslMode::Require),
        ("postgres://localhost/agents?sslmode=verify-full", SslMode::Require),
        ("postgres://localhost/agents?sslrootcert=ca.pem", SslMode::Require),
        ("postgres://localhost/agents?ssl=true", SslMode::Require),
        ("host=localhost requiressl=1", SslMode::Require),
        ("postgres://db.example.com/agents?sslmode=disable", SslMode::Disable),
        (" postgresql://[::1]:5433/agents\r\n", SslMode::Disable),
        ("postgres://%2Frun%2Fpg/agents?sslmode=require", SslMode::Disable),
    ];
    for (text, mode) in cases {
        assert_eq!(server(text).get_ssl_mode(), mode, "{text}");
    }
}

#[test]
fn what_was_typed_wins_over_the_variables() {
    let url = "postgres://db.example.com/agents?sslrootcert=my%20ca.pem&connect_timeout=3";
    let variables = [("PGSSLROOTCERT", "other.pem"), ("PGPASSWORD", " a b"), ("PGPORT", "6432\r")];
    let Address { servers, tls } = resolve(url, &variables).unwrap();
    assert_eq!(tls.authority.as_deref(), Some("my ca.pem"));
    assert_eq!(servers[0].get_password(), Some(&b" a b"[..]));
    assert_eq!(servers[0].get_ports(), [6432]);
    assert_eq!(servers[0].get_connect_timeout(), Some(&Duration::from_secs(3)));
}

#[test]
fn keywords_may_be_quoted_and_servers_listed() {
    let config = server(r"host = h  dbname='a \'b\' \\ c' user=x\ y password=a://b");
    assert_eq!((config.get_dbname(), config.get_user()), (Some(r"a 'b' \ c"), Some("x y")));
    assert_eq!(config.get_password(), Some(&b"a://b"[..]));

    let servers = resolve("postgres://one:1,[::1],three:3/d", &[]).unwrap().servers;
    let found = servers.iter().map(|server| (server.get_hosts()[0].clone(), server.get_ports()[0]));
    let expected = [("one", 1), ("::1", 5432), ("three", 3)];
    assert_eq!(Vec::from_iter(found), expected.map(|(host, port)| (Host::Tcp(host.into()), port)));
}

#[test]
fn a_protection_that_tenter_lacks_is_refused_by_name() {
    let cases = [
        ("gssencmode", "require"),
        ("require_auth", "scram-sha-256"),
        ("requirepeer", "postgres"),
        ("sslcrldir", "revoked"),
        ("sslmod", "require"),
    ];
    for (name, value) in cases {
        let error = resolve(&format!("host=h {name}={value}"), &[]).err().unwrap();
        assert!(error.to_string().contains(name), "{error}");
    }
    assert!(resolve("host=h", &[("PGGSSENCMODE", "require")]).is_err());
}

#[test]
fn an_error_does_not_quote_the_password() {
    let mistakes = [
        "mysql://u:sesame@h/d",
        "u:sesame@h/d",
        "u:sesame=@h/d",
        "postgres://u:sesame@h:port/d",
        "postgres://u:sesame/d",
        "postgres://u:1?sesame=x@h/d",
        "postgres://h/d?password=open&sesame=x",
        "host=h password=open sesame",
        "host=h password=open sesame=x",
        "host=h password='sesame",
        "host=h connect_timeout= password=sesame",
    ];
    for text in mistakes {
        let error = resolve(text, &[]).err().unwrap().to_string();
        assert!(error.contains("cannot be used") && !error.contains("sesame"), "{text}: {error}");
    }
}
