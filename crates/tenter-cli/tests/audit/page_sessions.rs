//! Searching, and what a session's page shows, in a real Chromium and on both stores.

use std::fs;

use serde_json::{Value, json};

use crate::page_figures::{machine_with, record};
use crate::support::browser::Browser;
use crate::support::page::{serve, with_both_stores};
use crate::support::{Machine, shell};

/// Two of Codex's ids from the same minute.
const TWINS: [&str; 2] =
    ["019b76da-a800-7c4f-9a53-1f6d2b7e8a90", "019b76da-a800-7c4f-b001-5d0c3a9e41f7"];

fn search(browser: &mut Browser, text: &str) {
    browser.navigate_by(&format!(
        "document.forms[0].text.value = {}; document.forms[0].submit()",
        json!(text)
    ));
}

fn call(session: &str, command: &str, more: Value) -> Value {
    let mut fields =
        json!({"session_id": session, "tool": "bash", "input": {"toolArgs": {"command": command}}});
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

#[test]
fn each_hit_leads_to_its_call_in_a_long_session() {
    let steps = (0..600).flat_map(|step| {
        let (hours_ago, command) = (if step < 300 { 96 } else { 24 }, format!("make part{step}"));
        let mut result = call(TWINS[0], &command, json!({}));
        result["input"]["toolResult"] =
            json!({"textResultForLlm": if step == 310 { "a Lighthouse" } else { "ok" }});
        match step {
            20 | 560 => vec![record(
                hours_ago,
                "preToolUse",
                call(TWINS[0], &command, json!({"decision": "deny", "reason": "Not today."})),
            )],
            _ => vec![
                record(hours_ago, "preToolUse", call(TWINS[0], &command, json!({}))),
                record(hours_ago, "postToolUse", result),
            ],
        }
    });
    let decomposed = "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}";
    let prompts = [decomposed, "배포", "\u{f900}"].map(|prompt| {
        record(
            1,
            "userPromptSubmitted",
            json!({"session_id": TWINS[1], "input": {"prompt": prompt}}),
        )
    });
    let machine = machine_with(steps.chain(prompts));
    with_both_stores(&machine, |browser, url, from| {
        let short_ids = ["019b76da-a800-7c4f-b001", "019b76da-a800-7c4f-9a53"];
        browser.open(url);
        assert_eq!(browser.texts("#sessions a.id"), short_ids);
        let listed = machine.text(&[&["log"], from].concat());
        assert!(short_ids.iter().all(|id| listed.contains(&format!("{id} "))), "{listed}");

        search(browser, " LIGHTHOUSE ");
        assert_eq!(
            browser.texts(".subject, .passage"),
            ["command: make part310", "result: a Lighthouse"]
        );
        browser.click("a.call");
        assert_eq!(browser.texts(":target[open] .subject"), ["command: make part310"]);
        assert_eq!(browser.texts(".day").len(), 2);

        search(browser, "not today");
        let days = browser.texts(".day");
        assert!(days.len() == 2 && days[0] != days[1], "{days:?}");

        search(browser, "make part");
        let mut found = browser.texts(".subject");
        while !browser.texts("a[rel=next]").is_empty() {
            browser.click("a[rel=next]");
            found.extend(browser.texts(".subject"));
        }
        found.sort();
        let count = found.len();
        found.dedup();
        assert_eq!([count, found.len()], [600, 600]);

        for (typed, stored) in [
            ("한글", decomposed),
            ("\u{1107}\u{1162}\u{1111}\u{1169}", "배포"),
            ("\u{8c48}", "\u{f900}"),
        ] {
            search(browser, typed);
            assert_eq!(browser.texts(".subject"), [stored]);
        }

        browser.open(&format!("{url}session?id=019b"));
        assert_eq!(browser.texts("td a.id").len(), 2);
        search(browser, "019b76da-a800-7c4f-9");
        browser.click("#sessions a.id");
        browser.click(".denials a");
        assert_eq!(browser.texts(":target .subject"), ["command: make part20"]);
        browser.click(":target .neighbours a");
        assert_eq!(browser.texts(":target .subject"), ["command: make part560"]);
    });
}

#[test]
fn a_session_shows_what_came_of_asks_and_what_each_call_changed() {
    let machine = Machine::new();
    let finish = |command: &str, kind: &str| {
        let mut call = shell(command);
        call["toolResult"] = json!({"resultType": kind, "textResultForLlm": ""});
        machine.hook("postToolUse", "s", call);
    };
    let project = machine.sandbox.project();
    let token = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hL3xR5");
    let [settings, dotenv] = ["settings.py", ".env"].map(|name| project.join(name));
    fs::write(&settings, "debug = True\n").unwrap();
    fs::write(&dotenv, "COLOUR=teal\n").unwrap();
    machine.shell("s", "./configure");
    fs::write(&settings, format!("debug = False\ntoken = '{token}'\n")).unwrap();
    fs::write(&dotenv, "COLOUR=mauve\n").unwrap();
    finish("./configure", "success");
    for (command, kind) in [("cat .env", "success"), ("head .env", "rejected")] {
        machine.shell("s", command);
        finish(command, kind);
    }

    // A file hook's ask also waits for `tenter approve`, in case the host had nobody to ask.
    machine.text(&["approve", &machine.text(&["approve"])[..8], "--revoke"]);

    let checkpoints = || {
        let mut listing = machine.sandbox.command("ls");
        listing.arg("-ilR").arg(machine.sandbox.tenter_home().join("undo")).output().unwrap().stdout
    };
    let (before, command) = (checkpoints(), std::cell::OnceCell::new());
    with_both_stores(&machine, |browser, url, _| {
        browser.open(url);
        browser.click(".tile.changed-files");
        browser.click("a.call");
        assert_eq!(browser.texts(".answer"), ["then it ran", "it did not run"]);
        assert_eq!(browser.texts(":target .file b"), [".env", "settings.py"]);
        assert_eq!(browser.texts(":target del"), ["-COLOUR=MASKED_VALUE\n", "-debug = True\n"]);
        let (added, page) = (browser.texts(":target ins"), browser.texts("html").concat());
        assert!(added[1] == "+debug = False\n" && added[2].starts_with("+token = '"), "{added:?}");
        assert!(!page.contains(&token) && !page.contains("mauve"));
        command.get_or_init(|| browser.texts(":target .command").concat());
    });
    assert_eq!(checkpoints(), before);

    let command = command
        .get()
        .unwrap()
        .replace(" tenter ", concat!(" '", env!("CARGO_BIN_EXE_tenter"), "' "));
    let undone = machine
        .sandbox
        .command("sh")
        .current_dir("/")
        .args(["-c", &format!("{command} --yes")])
        .output();
    assert!(undone.unwrap().status.success());
    assert_eq!(fs::read_to_string(settings).unwrap(), "debug = True\n");
}

#[test]
fn a_call_that_waits_for_approval_is_shown_with_the_command_until_it_is_approved() {
    let machine =
        Machine::with_policy("rule = [{ name = 'careful', decision = 'ask', command = 'make' }]");
    machine.shell("s", "make deploy");
    let id = machine.text(&["approve"])[..8].to_owned();
    let ((_server, url), mut browser) = (serve(&machine, &[]), Browser::start());
    browser.open(&url);
    assert_eq!(browser.texts("#waiting .command"), [format!("tenter approve {id}")]);
    browser.click("#waiting a");
    assert_eq!(
        browser.texts("#waiting .subject, .answer"),
        ["command: make deploy", "waits for approval"]
    );

    machine.text(&["approve", &id]);
    machine.shell("s", "make deploy");
    browser.navigate_by("location.reload()");
    assert_eq!(
        browser.texts("#waiting, .answer, .badge.allow"),
        ["it did not run", "allow · approved"]
    );
    assert!(machine.text(&["replay"]).starts_with("0 of 2 decisions"));
}
