//! `tenter ui`, on a machine's own log and on a team's database.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::browser::Browser;
use super::postgres::Postgres;
use super::{Machine, Running};

/// The server, and the address of its first page.
pub(crate) fn serve(machine: &Machine, options: &[&str]) -> (Running, String) {
    let server = Running::start(&mut machine.command(&[&["ui"], options].concat()));
    let url = server.line();
    (server, url)
}

/// Runs `test` on the machine's log and on its export, with the first page's address and the
/// options that make other commands read the same.
pub(crate) fn with_both_stores(machine: &Machine, test: impl Fn(&mut Browser, &str, &[&str])) {
    let (postgres, mut browser) = (Postgres::start(), Browser::start());
    machine.text(&["export", "--with-prompts", "--postgres", &postgres.url()]);
    for options in [&[][..], &["--from", &postgres.url()]] {
        let (_server, url) = serve(machine, options);
        test(&mut browser, &url, options);
    }
}

/// The whole response to a GET, with `host` in place of the URL's own.
pub(crate) fn get(url: &str, host: Option<&str>) -> String {
    request("GET", url, host)
}

pub(crate) fn request(method: &str, url: &str, host: Option<&str>) -> String {
    let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    let host = host.unwrap_or(address);
    write!(stream, "{method} /{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n")
        .unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}
