//! `tenter ui` in a real Chromium, and what it refuses.

use serde_json::json;

use crate::support::browser::Browser;
pub(crate) use crate::support::page::get;
use crate::support::page::{request, serve, with_both_stores};
use crate::support::{Machine, POLICY};

const HOSTILE: &str =
    r#""'><img src=x onerror="window.hacked=1"><script>window.hacked=1</script>&#"#;

#[test]
fn a_user_goes_from_the_overview_to_a_timeline_by_keyboard_at_a_phones_width() {
    let machine = Machine::with_policy(POLICY);
    machine.record_session("s");
    machine.shell("s", &format!("git commit -m {}", "long".repeat(100)));
    with_both_stores(&machine, |browser, url, _| {
        let fits = |browser: &mut Browser| {
            let too_wide = "[document.documentElement, ...document.querySelectorAll('.card')]
                .filter(part => part.checkVisibility() && part.scrollWidth > part.clientWidth)
                .map(part => part.outerHTML)";
            assert_eq!(browser.evaluate(too_wide), json!([]));
        };
        browser.set_width(360);
        browser.open(url);
        let fetched = "performance.getEntriesByType('resource').map(entry => entry.name)";
        assert_eq!(browser.evaluate(fetched), json!([format!("{url}style.css")]));
        for step in [".periods a[href$=all]", ".filters summary", ".filters button", "svg a.denied"]
        {
            browser.activate_by_keyboard(step);
            fits(browser);
        }
        browser.activate_by_keyboard("a.call");
        assert_eq!(browser.texts(":target .badge"), ["deny · no-commit"]);
        assert_eq!(browser.texts(".depth-1 .subject, .depth-2 .subject"), ["ls docs", "ls src"]);
        browser.activate_by_keyboard("summary:has(.note.observed)");
        assert_eq!(
            browser.texts("[open] .result, [open]:has(.result) .took"),
            ["1.0s", "12 passed"]
        );
        fits(browser);
    });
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
    let ((_server, url), mut browser) = (serve(&machine, &[]), Browser::start());
    let is_inert = "!window.hacked && !document.querySelector('img, script, [onerror]')";

    browser.open(&url);
    for link in ["#sessions a", ".tile.tool-calls", ".back", "#tool .ranking a", "a.call"] {
        browser.click(link);
        assert_eq!(browser.evaluate(is_inert), true);
        assert!(browser.texts("main")[0].contains(HOSTILE), "{link}");
    }
    assert_eq!(browser.texts(".userPromptSubmitted .subject"), [format!("{HOSTILE}\\u{{202e}}")]);
    for page in ["calls?text=", "?project=", "?decision=", "session?id=x", "?"] {
        browser.navigate_by(&format!(
            "location = {} + encodeURIComponent({})",
            json!(url.clone() + page),
            json!(HOSTILE)
        ));
        assert_eq!(browser.evaluate(is_inert), true);
        assert!(browser.texts("main")[0].contains(HOSTILE), "{page}");
    }

    // Even a script that got into the page would not run.
    let plant = "document.body.append(Object.assign(document.createElement('script'), {text: 'window.hacked = 1'})); !window.hacked";
    assert_eq!(browser.evaluate(plant), true);
}

#[test]
fn only_reads_with_the_token_and_a_loopback_host_are_served() {
    let machine = Machine::new();
    let ((_server, url), (_other, other_url)) = (serve(&machine, &[]), serve(&machine, &[]));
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
    for path in ["", "calls", "style.css", &format!("{}/", &token[1..])] {
        assert_eq!(status(get(&format!("{origin}/{path}"), None)), "403");
    }
}

#[test]
fn a_bad_address_gets_a_page_that_says_what_is_wrong() {
    let machine = Machine::new();
    machine.shell("s", "ls");
    let ((_server, url), mut browser) = (serve(&machine, &[]), Browser::start());
    for (path, status, said) in [
        ("?since=soon", 400, "“since” cannot be “soon”: write a date"),
        ("?since=today&until=2020-01-01", 400, "ends before it starts"),
        ("?projekt=shop", 400, "no parameter “projekt”"),
        ("?host=a&host=b", 400, "“host” twice"),
        ("calls?decision=maybe", 400, "write deny, ask"),
        ("calls?show=all", 400, "`tool-calls`"),
        ("calls?before=7", 400, "not the position of a call"),
        ("sessions?skip=-1", 400, "“skip” cannot be “-1”"),
        ("ranking", 400, "“by” must name a ranking"),
        ("session", 400, "“id” must name a session"),
        ("session?id=none", 404, "No session's id starts with “none”"),
        ("session?id=s&at=1.9.x", 404, "no call where"),
        ("no/such/page", 404, "no page “no/such/page”"),
    ] {
        assert!(
            get(&format!("{url}{path}"), None).starts_with(&format!("HTTP/1.1 {status}")),
            "{path}"
        );
        browser.open(&format!("{url}{path}"));
        let problem = browser.texts(".problem").concat();
        assert!(problem.contains(said), "{problem}");
    }
    browser.click(".problem a");
    assert_eq!(browser.texts("h1"), ["Overview"]);
    for extreme in [
        "sessions?skip=18446744073709551615",
        "session?id=s&skip=18446744073709551615",
        "?since=9999y",
        "?since=9000-01-01",
    ] {
        assert!(get(&format!("{url}{extreme}"), None).starts_with("HTTP/1.1 200"), "{extreme}");
    }
}
