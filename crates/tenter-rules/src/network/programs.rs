//! The addresses in the arguments of `curl` and `wget`.

use tenter_shell::{Arguments, Command, OptionTable, UNKNOWN, Value, listed};

use super::Address;
use crate::git::Git;
use crate::wildcard;

const CURL_PROXIES: &str = "-x --proxy --preproxy --proxy1.0 --socks4 --socks4a --socks5 --socks5-hostname --doh-url \
    --dns-servers --ipfs-gateway";
/// With one of these, a file or a variable says where the program connects.
const CURL_INDIRECT: &str =
    "-K --config --unix-socket --abstract-unix-socket --expand-url --variable --alt-svc";
const WGET_INDIRECT: &str = "-i --input-file --config -H --span-hosts";
const SETTINGS_VARIABLES: &str = "CURL_HOME WGETRC SYSTEM_WGETRC";

type Addresses = Vec<Option<Address>>;

pub(super) fn curl(command: &Command) -> Addresses {
    let parsed = Arguments::parse(command.arguments(), OptionTable::of("curl"));
    let mut addresses = Vec::new();
    for url in parsed.operands.iter().chain(parsed.values("--url")).map(Value::text) {
        let urls =
            if parsed.has("-g --globoff") { vec![url.to_owned()] } else { expand_globs(url) };
        // `--url @FILE` reads the addresses from there.
        let read = |url: &String| {
            if url.starts_with('@') { vec![None] } else { Address::readings(url, "http") }
        };
        addresses.extend(urls.iter().flat_map(read));
    }
    if parsed.has("--request-target") {
        addresses = addresses.into_iter().map(|it| it.map(Address::with_unknown_path)).collect();
    }
    let proxies = parsed.values(CURL_PROXIES).map(Value::text);
    // `HOST:PORT:ADDRESS,…` and `HOST:PORT:OTHER:PORT` send the request elsewhere.
    let targets =
        parsed.values("--resolve --connect-to").filter_map(|it| after_host_and_port(it.text()));
    let others = proxies.chain(targets).flat_map(|list| list.split(','));
    let others = others.filter(|other| !other.is_empty() && !other.starts_with(':'));
    addresses.extend(others.flat_map(|other| Address::readings(other, "http")));
    addresses.extend(parsed.has(CURL_INDIRECT).then_some(None));
    addresses
}

pub(super) fn wget(command: &Command) -> Addresses {
    let parsed = Arguments::parse(command.arguments(), OptionTable::of("wget"));
    let urls = parsed.operands.iter().map(Value::text);
    let mut addresses: Addresses = urls.flat_map(|url| Address::readings(url, "http")).collect();
    if parsed.has("-r --recursive -m --mirror -p --page-requisites") {
        let linked: Vec<_> =
            addresses.iter().cloned().map(|it| it.map(Address::with_unknown_path)).collect();
        addresses.extend(linked);
    }
    for setting in parsed.values("-e --execute") {
        let (name, value) = setting.text().split_once('=').unwrap_or((setting.text(), ""));
        match name.trim().replace(['_', '-'], "").to_ascii_lowercase().as_str() {
            "httpproxy" | "httpsproxy" | "ftpproxy" => {
                addresses.extend(Address::readings(value, "http"))
            }
            "robots" | "useproxy" => {}
            _ => addresses.push(None),
        }
    }
    addresses.extend(parsed.has(WGET_INDIRECT).then_some(None));
    addresses
}

/// The proxies that the line sets, and an unknown address if it chooses a file of settings. What is
/// in the user's own environment is not the call's choice.
pub(super) fn in_environment(command: &Command) -> impl Iterator<Item = Option<Address>> {
    let proxies = command.exported.iter().filter(|(name, value)| {
        listed("http_proxy https_proxy ftp_proxy all_proxy", &name.to_ascii_lowercase())
            && !value.text().is_empty()
    });
    let settings = command.exported.iter().filter(|(name, _)| listed(SETTINGS_VARIABLES, name));
    proxies
        .flat_map(|(_, value)| Address::readings(value.text(), "http"))
        .chain(settings.map(|_| None))
}

/// Whether a command does nothing but connect and use the files that the analysis lists for it.
pub(crate) fn only_transfers(command: &Command) -> bool {
    let parsed = || Arguments::parse(command.arguments(), OptionTable::of(&command.program));
    let is_plain = !command.altered
        && !command.remote
        && command.system_name() == Some(&command.program)
        && command.words.iter().all(Value::is_known);
    is_plain && match command.program.as_str() {
        "curl" => {
            let parsed = parsed();
            let names_file =
                |value: &Value| value.text().contains("%output") || value.text().contains('@');
            !parsed.has("--engine -J --remote-header-name")
                && !parsed
                    .values("-w --write-out --data-urlencode --url-query --proxy-header")
                    .any(names_file)
        }
        "wget" => !parsed().has(
            "--use-askpass --content-disposition --trust-server-names -r --recursive -m --mirror",
        ),
        _ => Git::of(command).is_some_and(|git| {
            !git.is_redirected
                    && listed("fetch ls-remote", git.subcommand.text())
                    // A refspec with a destination moves a local branch.
                    && !git.arguments.operands.iter().skip(1).any(|it| it.text().contains(':'))
        }),
    }
}

/// What curl makes of `{a,b}`. A range such as `[1-9]` is left unknown.
fn expand_globs(url: &str) -> Vec<String> {
    let mut pieces = url.split('[');
    let start = pieces.next().unwrap_or_default().to_owned();
    let url = pieces.fold(start, |url, piece| match piece.split_once(']') {
        Some((range, rest)) if range.contains('-') => format!("{url}{UNKNOWN}{rest}"),
        _ => format!("{url}[{piece}"),
    });
    // Each expansion copies the text.
    let expanded =
        (url.len() < 4096 || !url.contains('{')).then(|| wildcard::expand_braces(&url)).flatten();
    expanded
        .unwrap_or_else(|| vec![format!("{}{UNKNOWN}", url.split('{').next().unwrap_or_default())])
}

fn after_host_and_port(text: &str) -> Option<&str> {
    let after_brackets = text.strip_prefix('[').and_then(|rest| Some(rest.split_once(']')?.1));
    let target = after_brackets.unwrap_or(text).splitn(3, ':').nth(2);
    target.or(text.contains(UNKNOWN).then_some("\0"))
}
