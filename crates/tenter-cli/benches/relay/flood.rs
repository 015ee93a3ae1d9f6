//! The relay's peak memory while a command prints a lot, and whether all of that arrives.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdout, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tenter_testkit::{Sandbox, ScriptedModel, Step, install_copilot};

use crate::memory;

const LINE: &str =
    "a line of a long build log, in which nothing is secret or in any other way remarkable";

pub(crate) fn measure(megabytes: usize) {
    for (pauses, application) in
        [(true, "reads nothing until the command has ended"), (false, "reads")]
    {
        let (peak, bytes) = run(megabytes * 1_000_000, pauses);
        let arrived = bytes as f64 / 1e6;
        println!(
            "{megabytes} MB of output, an application that {application}: {peak:.1} MB at the peak, {arrived:.1} MB arrived"
        );
    }
}

/// Returns the peak in megabytes, and the bytes of live output that the application got.
fn run(bytes: usize, pauses: bool) -> (f64, usize) {
    let command = format!("yes '{LINE}' | head -c {bytes}; touch ended");
    let call = json!({"command": command, "description": "step", "initial_wait": 3600});
    let (sandbox, model) =
        (Sandbox::new().unwrap(), ScriptedModel::start([Step::tool("bash", call)]).unwrap());
    let mut relay = sandbox.command(env!("CARGO_BIN_EXE_tenter"));
    relay.envs(sandbox.env(&model)).env("TENTER_RUNTIME", install_copilot().unwrap());
    relay
        .args(["--headless", "--stdio"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut relay = relay.spawn().unwrap();
    let (mut input, mut output) =
        (relay.stdin.take().unwrap(), BufReader::new(relay.stdout.take().unwrap()));

    let provider = json!({"baseUrl": model.url()});
    let requests = [
        (
            "session.create",
            json!({"model": "gpt-4.1", "provider": provider, "workingDirectory": sandbox.project(), "requestPermission": true}),
        ),
        ("session.permissions.setApproveAll", json!({"enabled": true})),
        ("session.send", json!({"prompt": "go"})),
    ];
    for (method, mut params) in requests {
        params["sessionId"] = "s".into();
        let body =
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).to_string();
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        while read(&mut output)["id"] != method {}
    }

    let mut arrived = 0;
    loop {
        let event = read(&mut output)["params"]["event"].take();
        if event["type"] == "session.idle" {
            break;
        }
        if event["type"] == "tool.shell_output" {
            while pauses && !sandbox.project().join("ended").exists() {
                thread::sleep(Duration::from_millis(100));
            }
            arrived += event["data"]["text"].as_str().unwrap().len();
        }
    }
    let peak = memory::megabytes(&relay, "VmHWM:");
    drop(input);
    relay.wait().unwrap();
    (peak, arrived)
}

fn read(output: &mut BufReader<ChildStdout>) -> Value {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        assert!(output.read_line(&mut header).unwrap() > 0, "the relay has ended");
    }
    let mut body = vec![0; header.trim_start_matches("Content-Length:").trim().parse().unwrap()];
    output.read_exact(&mut body).unwrap();
    serde_json::from_slice(&body).unwrap()
}
