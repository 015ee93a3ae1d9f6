//! Splits a URL, or a string of keywords, into libpq's parameters.

use percent_encoding::percent_decode_str;

use super::{Parameters, unusable};
use crate::Error;

const FORMS: &str = "write postgres://USER@HOST/DATABASE, or host=HOST dbname=DATABASE";

pub(super) fn parse(text: &str) -> Result<Parameters, Error> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_scheme = |scheme: &str| scheme.chars().all(|it| it.is_ascii_alphanumeric() || it == '+');
    let pairs = match text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) {
        Some((scheme, rest)) if matches!(&*scheme.to_lowercase(), "postgres" | "postgresql") => {
            url(rest)
        }
        None if text.is_empty() || text.contains('=') => keywords(text),
        // The server would repeat a mistyped URL, password and all, as the name of a database.
        None if !text.contains([':', '@']) => Some(vec![("dbname".to_owned(), text.to_owned())]),
        _ => None,
    };
    let (mut parameters, mut follows_password) = (Parameters::default(), false);
    for (name, value) in pairs.ok_or_else(|| unusable(FORMS))? {
        // What looks like a parameter may be the rest of a password that was not quoted.
        if !Parameters::knows(&name) && (follows_password || (name.clone() + &value).contains('@'))
        {
            return Err(unusable("a parameter is unknown, or the password must be quoted"));
        }
        follows_password = name == "password";
        parameters.set(&name, value)?;
    }
    Ok(parameters)
}

/// `rest` is `user:password@host:port,host:port/database?name=value&…`, each part optional.
fn url(rest: &str) -> Option<Vec<(String, String)>> {
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (account, place) = place.rsplit_once('@').unwrap_or(("", place));
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let servers = servers.split(',').map(host_and_port);
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.collect::<Option<_>>()?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut pairs = vec![
        ("password", password),
        ("user", user),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    pairs.retain(|(_, value)| !value.is_empty());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        // libpq takes this one from JDBC.
        pairs.push(if pair == "ssl=true" { ("sslmode", "require") } else { pair.split_once('=')? });
    }
    let decode = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    pairs.into_iter().map(|(name, value)| Some((decode(name)?, decode(value)?))).collect()
}

fn host_and_port(server: &str) -> Option<(&str, &str)> {
    match server.strip_prefix('[') {
        Some(ipv6) => ipv6.split_once("]:").or_else(|| Some((ipv6.strip_suffix(']')?, ""))),
        None => Some(server.split_once(':').unwrap_or((server, ""))),
    }
}

/// `text` is `name=value name = 'a value'`, where a backslash protects the next character.
fn keywords(mut text: &str) -> Option<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let (name, rest) = text.split_once('=')?;
        let (name, rest) = (name.trim_end(), rest.trim_start());
        if !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
            return None;
        }
        let quoted = rest.strip_prefix('\'');
        let (mut characters, mut value) = (quoted.unwrap_or(rest).chars(), String::new());
        loop {
            match (characters.next(), quoted.is_some()) {
                (Some('\\'), _) => value.extend(characters.next()),
                (Some('\''), true) | (None, false) => break,
                (Some(space), false) if space.is_whitespace() => break,
                (character, _) => value.push(character?),
            }
        }
        pairs.push((name.to_owned(), value));
        text = characters.as_str().trim_start();
    }
    Some(pairs)
}
