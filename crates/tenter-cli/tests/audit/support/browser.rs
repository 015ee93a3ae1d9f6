//! A headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use tenter_testkit::Sandbox;

use super::{install, wait_until};

const NAMES: [&str; 4] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub(crate) struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    calls: u64,
    /// The tab that calls go to.
    session: Option<Value>,
    _home: Sandbox,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let home = Sandbox::new().unwrap();
        // Chromium expects the pipe on descriptors 3 and 4.
        let mut command = home.command("sh");
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"]).arg(program());
        command.args(FLAGS).arg(format!("--user-data-dir={}", home.home().display()));
        command.args(install::is_root().then_some("--no-sandbox"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, calls: 0, session: None, _home: home };

        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser
    }

    pub(crate) fn open(&mut self, url: &str) {
        self.navigate_by(&format!("location = {}", json!(url)));
    }

    /// Runs a script that leaves the page, and waits for the next one.
    pub(crate) fn navigate_by(&mut self, script: &str) {
        assert_eq!(self.evaluate(&format!("window.left = true; {script}; true")), true, "{script}");
        self.wait_for_next_page();
    }

    fn wait_for_next_page(&mut self) {
        let arrived = "!window.left && document.readyState == 'complete'";
        wait_until("the page has loaded", || self.evaluate(arrived) == true);
    }

    pub(crate) fn click(&mut self, selector: &str) {
        // A link in a plot has no `click` method.
        let click = "dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}))";
        self.navigate_by(&format!("document.querySelector({}).{click}", json!(selector)));
    }

    /// Presses Tab until an element that `selector` matches has the focus, and then Enter.
    pub(crate) fn activate_by_keyboard(&mut self, selector: &str) {
        let is_reached = format!("document.activeElement.matches({})", json!(selector));
        let reached = (0..300).any(|_| {
            self.press("Tab", 9, "");
            self.evaluate(&is_reached) == true
        });
        assert!(reached, "Tab never reaches {selector}");
        let leaves = self.evaluate("window.left = document.activeElement.matches('a, button')");
        self.press("Enter", 13, "\r");
        if leaves == true {
            self.wait_for_next_page();
        }
    }

    pub(crate) fn set_width(&mut self, width: u32) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    fn press(&mut self, key: &str, code: u8, text: &str) {
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// The text of each element that `selector` matches.
    pub(crate) fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({})].map(e => e.textContent)", json!(selector));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// The debugger is not bound by the page's policy.
    pub(crate) fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true});
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "Chromium has gone");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe, on which Chromium ends together with all that it started.
        let _ = self.child.wait();
    }
}

fn program() -> PathBuf {
    let find = || NAMES.iter().find_map(|name| which::which(name).ok());
    install::ensure(find, || _ = install::with_apt("chromium")).expect(
        "these tests need Chromium, which conda-forge lacks: put `chromium` or `google-chrome` on \
         PATH, or run them once as root on Debian",
    )
}
