//! `tenter ui` in a real Chromium, and what it refuses.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::{Machine, POLICY, Running};

const HOSTILE: &str =
    r#""'><img src=x onerror="window.hacked=1"><script>window.hacked=1</script>&#"#;

/// The whole response to a GET, with `host` in place of the URL's own.
pub(crate) fn get(url: &str, host: Option<&str>) -> String {
    request("GET", url, host)
}

fn request(method: &str, url: &str, host: Option<&str>) -> String {
    let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    let host = host.unwrap_or(address);
    write!(stream, "{method} /{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n")
        .unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn serve(machine: &Machine) -> (Running, String) {
    let server = Running::start(&mut machine.command(&["ui"]));
    let url = server.line();
    (server, url)
}

fn click(browser: &mut Browser, selector: &str) {
    browser.navigate_by(&format!("document.querySelector({}).click()", json!(selector)));
}

#[test]
fn a_user_goes_from_the_overview_to_a_timeline_and_searches() {
    let machine = Machine::with_policy(POLICY);
    machine.record_session("s");
    let ((_server, url), mut browser) = (serve(&machine), Browser::start());

    browser.open(&url);
    assert_eq!(browser.texts(".tile b"), ["1", "1", "5", "1", "0", "0", "1"]);
    let columns =
        ["Jan 1: 5 tool calls", "Jan 1: 1 prompts", "Jan 1: 1 denied", "Jan 1: 1 observed"];
    assert_eq!(browser.texts("svg rect"), columns);
    assert_eq!(
        browser.evaluate("getComputedStyle(document.querySelector('.tiles')).display"),
        "grid"
    );
    let fetched =
        browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)");
    assert_eq!(fetched, json!([format!("{url}style.css")]));

    click(&mut browser, "#sessions a");
    assert_eq!(browser.texts(".depth-1 .subject, .depth-2 .subject"), ["ls docs", "ls src"]);
    assert_eq!(browser.texts(".badge"), ["deny · no-commit"]);
    assert_eq!(browser.texts("#r3 .took, #r3 pre:first-of-type"), ["1.0s", "12 passed"]);

    browser.navigate_by("document.forms[0].text.value = 'LS DOCS '; document.forms[0].submit()");
    assert_eq!(browser.texts(".subject"), ["ls docs"]);
    click(&mut browser, ".origin a");
    assert_eq!(browser.texts(":target .subject"), ["ls docs"]);
    click(&mut browser, ".brand");
    click(&mut browser, "a[href^='search?rule']");
    assert_eq!(browser.texts(".subject"), ["git commit -m done"]);
}

#[test]
fn whatever_the_log_holds_stays_text() {
    let machine = Machine::new();
    machine.hook("userPromptSubmitted", HOSTILE, json!({"prompt": format!("{HOSTILE}\u{202e}")}));
    machine.hook(
        "preToolUse",
        HOSTILE,
        json!({"toolName": HOSTILE, "agentId": HOSTILE, "agentType": HOSTILE}),
    );
    let ((_server, url), mut browser) = (serve(&machine), Browser::start());
    let is_inert = "!window.hacked && !document.querySelector('img, script, [onerror]')";

    browser.open(&url);
    for link in ["#sessions a", ".brand", "a[href^='search?tool']"] {
        click(&mut browser, link);
        assert_eq!(browser.evaluate(is_inert), true);
        assert!(browser.texts("main")[0].contains(HOSTILE), "{link}");
    }
    assert_eq!(browser.evaluate("document.forms[1].tool.value"), HOSTILE);
    click(&mut browser, ".origin a");
    assert_eq!(browser.texts("#r1 .subject"), [format!("{HOSTILE}\\u{{202e}}")]);

    // Even a script that got into the page would not run.
    let plant = "document.body.append(Object.assign(document.createElement('script'), {text: 'window.hacked = 1'})); !window.hacked";
    assert_eq!(browser.evaluate(plant), true);
}

#[test]
fn only_reads_with_the_token_and_a_loopback_host_are_served() {
    let machine = Machine::new();
    let ((_server, url), (_other, other_url)) = (serve(&machine), serve(&machine));
    let (origin, token) = url.trim_end_matches('/').rsplit_once('/').unwrap();
    assert!(
        origin.starts_with("http://127.0.0.1:") && token.len() == 32 && !other_url.contains(token)
    );
    let status = |response: String| response[9..12].to_owned();

    assert!(get(&url, None).contains("Nothing is on record yet"));
    assert_eq!(status(get(&url, Some("localhost:9"))), "200");
    assert_eq!(status(get(&format!("{url}session?id=none"), None)), "404");
    assert_eq!(status(request("POST", &url, None)), "405");
    for host in ["rebound.example", "127.0.0.1.rebound.example", ""] {
        assert_eq!(status(get(&url, Some(host))), "403");
    }
    for path in ["", "search", "style.css", &format!("{}/", &token[1..])] {
        assert_eq!(status(get(&format!("{origin}/{path}"), None)), "403");
    }
}

#[test]
fn long_lists_and_timelines_come_in_pages() {
    let machine = Machine::new();
    machine.fill(31, 1);
    machine.fill(1, 130);
    let (_server, url) = serve(&machine);
    let timeline = format!("session?id={}", crate::support::sample::session_id(0));
    let page = |path: &str| get(&format!("{url}{path}"), None);
    assert!(
        page("").contains("Earlier sessions") && !page("?skip=30").contains("Earlier sessions")
    );
    assert!(
        page(&timeline).contains(">Later<")
            && page(&format!("{timeline}&skip=1000")).contains(">Earlier<")
    );
    assert!(page("search?tool=bash").contains("The latest 200 calls"));
    assert!(
        page("?days=-9223372036854775808&skip=18446744073709551615").starts_with("HTTP/1.1 200")
    );
}
