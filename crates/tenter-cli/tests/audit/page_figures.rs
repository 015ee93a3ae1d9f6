//! The page, `stats` and the list behind each figure agree, in a real Chromium and on both stores.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};
use tenter_audit::{Record, Store};

use crate::support::Machine;
use crate::support::browser::Browser;
use crate::support::page::{get, with_both_stores};

/// A record of the session `s` in the project `shop`, unless `fields` say otherwise.
pub(crate) fn record(hours_ago: i64, hook: &str, fields: Value) -> Record {
    let mut record = json!({
        "id": "", "time": Timestamp::from_second(Timestamp::now().as_second()).unwrap() - hours_ago.hours(),
        "hook": hook, "session_id": "s", "host": "copilot", "user": "ann", "machine": "desk",
        "folder": "/srv/shop", "cwd": "/srv/shop", "input": {},
    });
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(record).unwrap()
}

pub(crate) fn machine_with(records: impl IntoIterator<Item = Record>) -> Machine {
    let machine = Machine::new();
    Store::create(&machine.sandbox.tenter_home()).unwrap().import(records).unwrap();
    machine
}

/// Nothing is younger than three days, and one call is two hours short of a week old.
fn idle_for_three_days() -> Machine {
    let found = |rule: &str, observed| json!({"rule": rule, "source": "", "decision": "deny", "observed": observed});
    let denial = json!({"tool": "bash", "decision": "deny", "findings": [found("push", false), found("push", false)]});
    let mut elsewhere = denial.clone();
    for (name, value) in [
        ("session_id", "t"),
        ("folder", "/srv/shop/blog"),
        ("host", "claude"),
        ("tool", "Bash"),
        ("user", "bo"),
        ("machine", "lap"),
    ] {
        elsewhere[name] = value.into();
    }
    let changed = json!({"changed": {"count": 1, "paths": [{"path": "a", "note": "created"}]}});
    let failure = json!({"kind": "postToolUse", "hook": "lint", "cause": "it crashed"});
    let mut records = vec![
        record(24 * 20, "preToolUse", json!({"session_id": "old", "tool": "bash"})),
        record(24 * 7 - 2, "preToolUse", denial),
        record(
            80,
            "userPromptSubmitted",
            json!({"decision": "deny", "findings": [found("secret", false)]}),
        ),
        record(80, "userPromptSubmitted", json!({"masked_secrets": 2})),
        record(
            79,
            "preToolUse",
            json!({"tool": "bash", "decision": "ask", "findings": [found("trial", true)]}),
        ),
        record(
            79,
            "postToolUse",
            json!({"tool": "bash", "masked_secrets": 3, "checkpoint": changed, "failures": [failure, failure]}),
        ),
        record(76, "preToolUse", elsewhere),
        record(75, "errorOccurred", json!({})),
    ];
    records.extend(
        (0..6).map(|tool| record(75, "preToolUse", json!({"tool": format!("tool {tool}")}))),
    );
    machine_with(records)
}

/// Checks that each figure on the page is the length of the list that it links to, and returns
/// how many there were.
fn assert_figures_are_lengths(browser: &mut Browser, url: &str) -> usize {
    let figures = "[...document.querySelectorAll('a.tile, .ranking a, svg a, td.tools a, td.badges a')].map(link => [
        link.getAttribute('href'),
        parseInt(link.querySelector('b')?.textContent ?? link.textContent.split(': ').pop()),
    ])";
    let figures: Vec<(String, usize)> = serde_json::from_value(browser.evaluate(figures)).unwrap();
    for (href, figure) in &figures {
        let list = get(&format!("{url}{href}"), None);
        let row =
            if href.starts_with("sessions") { "<a class=\"id\"" } else { "<a class=\"call line" };
        let heading = format!("<span class=\"count\">{figure}</span>");
        assert_eq!((list.matches(row).count(), list.contains(&heading)), (*figure, true), "{href}");
    }
    figures.len()
}

/// The figures that `stats` prints, in the order of the tiles.
fn stats(machine: &Machine, options: &[&str]) -> Vec<String> {
    let text = machine.text(&[&["stats"], options].concat());
    let lines: Vec<_> = text.lines().collect();
    let figure = |(label, below): (&str, usize)| {
        let line = lines.iter().position(|line| line.starts_with(label)).unwrap();
        lines[line + below].rsplit(' ').next().unwrap().to_owned()
    };
    let labels = [
        ("Sessions", 0),
        ("Prompts", 0),
        ("Tool calls", 0),
        ("  denied", 0),
        ("  asked", 0),
        ("  blocked", 0),
        ("  changed files", 0),
        ("Masked secrets", 1),
        ("Errors", 0),
        ("Failed hooks", 1),
    ];
    labels.map(figure).into()
}

#[test]
fn the_page_stats_and_the_length_of_each_list_agree() {
    let machine = idle_for_three_days();
    with_both_stores(&machine, |browser, url, from| {
        for (query, expected) in [
            ("since=24h", "0 0 0 0 0 0 0 0 0 0"),
            ("since=7d", "2 2 9 2 1 1 1 2 1 1"),
            ("since=30d", "3 2 10 2 1 1 1 2 1 1"),
            ("since=7d&project=blog", "1 0 1 1 0 0 0 0 0 0"),
            ("since=7d&host=copilot&machine=DESK&user=ann", "1 2 8 1 1 1 1 2 1 1"),
        ] {
            browser.open(&format!("{url}?{query}"));
            let tiles = browser.texts(".tile b");
            assert_eq!(tiles.join(" "), expected, "{query}");
            let options: Vec<_> = query.split('&').map(|pair| format!("--{pair}")).collect();
            let options =
                Vec::from_iter(options.iter().map(String::as_str).chain(from.iter().copied()));
            assert_eq!(stats(&machine, &options), tiles, "{query}");
            assert_eq!(
                machine.json(&[&["log"], &options[..]].concat()).len().to_string(),
                tiles[0]
            );
            assert_eq!(browser.texts("#sessions tbody tr").len().to_string(), tiles[0]);
            assert!(assert_figures_are_lengths(browser, url) >= 10);
        }

        browser.open(&format!("{url}?since=7d"));
        let in_bars = "[...document.querySelectorAll('svg a.tool-calls')]
            .reduce((sum, bar) => sum + parseInt(bar.textContent.split(': ').pop()), 0)";
        assert_eq!(browser.evaluate(in_bars), 9);
        assert_eq!(browser.texts("#rule .ranking a"), ["push2", "secret1"]);
        assert_eq!(browser.texts("#project .ranking a"), ["shop1", "blog1"]);
        browser.click("#tool .heading a");
        assert_eq!(browser.texts(".ranking a")[..2], ["bash2", "Bash1"]);
        assert_eq!(assert_figures_are_lengths(browser, url), 8);

        browser.click(".back");
        browser.navigate_by("const form = document.forms[1]; form.decision.value = 'deny'; form.rule.value = 'push'; form.submit()");
        assert_eq!(browser.texts(".chip"), ["decision deny", "rule push"]);
        assert_eq!(browser.texts(".tile b").join(" "), "2 0 2 2 0 0 0 0 0 0");
        assert_figures_are_lengths(browser, url);
        browser.click(".tile.denied");
        assert_eq!(
            browser.evaluate("location.search"),
            "?decision=deny&rule=push&show=denied&since=7d"
        );
        browser.click("a.call");
        assert_eq!(assert_figures_are_lengths(browser, url), 9);
    });
}
