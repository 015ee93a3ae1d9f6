//! Starts this program as an SDK would start the runtime, and has it deny a call.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};
use std::{env, thread};

use anyhow::{Context, bail};
use serde_json::{Value, json};
use tenter_hosts::{Adapter, COPILOT, IsolatedHost};

use super::file_hooks::find_host;
use super::probe::{self, Outcome, Probe};
use super::report::Report;

pub(super) fn check(report: &mut Report) -> anyhow::Result<()> {
    let copilot = Adapter::named(COPILOT.name).context("Copilot has no adapter")?;
    let this = env::current_exe().context("cannot tell where this program is")?;
    let mut about = report.about("relay");
    let runtime = match find_host(copilot) {
        Ok(runtime) => runtime,
        Err(error) => {
            about.problem("runtime", error);
            return Ok(());
        }
    };
    about.ok("runtime", format!("The runtime is {}", runtime.display()));

    let probe = Probe::new()?;
    probe.script(&IsolatedHost::new(copilot, probe.sandbox.project(), probe.sandbox.home()))?;
    let turn = run_turn(&probe, &this, &runtime);
    match (probe.outcome(), turn) {
        (Outcome::Denied, _) => about.ok("probe", "A session through the relay denied the probe."),
        (Outcome::Missed, _) => about.problem("probe", "The relay did not deny the probe."),
        (Outcome::Stalled(said), turn) => {
            let cause = turn.err().map_or("it ended early".to_owned(), |error| error.to_string());
            about.problem("probe", format!("No session ran through the relay: {cause}\n{said}"));
        }
    }
    report.variables.insert("COPILOT_CLI_PATH", this.display().to_string());
    report.variables.insert("TENTER_RUNTIME", runtime.display().to_string());
    Ok(())
}

fn run_turn(probe: &Probe, relay: &Path, runtime: &Path) -> anyhow::Result<()> {
    let mut command = probe.command(relay)?;
    let offline = probe.sandbox.env(&probe.model).into_iter();
    command.envs(offline.filter(|(name, _)| name != "COPILOT_PKG_CACHE_HOME"));
    command.env("TENTER_RUNTIME", runtime).args(["--headless", "--stdio", "--no-auto-update"]);
    let mut relay = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = relay.stdin.take().zip(relay.stdout.take()).context("it has no pipes")?;
    // The relay ends when its input is closed, which is when this call returns.
    let turn = converse(probe, input, &messages(output));
    probe::wait_for(relay)?;
    turn
}

fn converse(probe: &Probe, mut relay: impl Write, from: &Receiver<Value>) -> anyhow::Result<()> {
    let provider = json!({"type": "openai", "baseUrl": probe.model.url()});
    let folder = probe.sandbox.project().to_string_lossy();
    let options = json!({"model": "gpt-4.1", "provider": provider, "workingDirectory": folder});
    send(&mut relay, "session.create", options)?;
    loop {
        let message = from.recv_timeout(probe::TIME_LIMIT).ok().context("it gave no answer")?;
        if let Some(error) = message["error"]["message"].as_str() {
            bail!("{error}");
        }
        if message["id"] == "session.create" {
            let session = &message["result"]["sessionId"];
            send(
                &mut relay,
                "session.send",
                json!({"sessionId": session, "prompt": probe::PROMPT}),
            )?;
        }
        let event = message["params"]["event"]["type"].as_str();
        if matches!(event, Some("session.idle" | "permission.requested")) {
            return Ok(());
        }
    }
}

/// Each method is called once, so it serves as the call's id.
fn send(relay: &mut impl Write, method: &str, params: Value) -> io::Result<()> {
    let body = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
    let body = body.to_string();
    write!(relay, "Content-Length: {}\r\n\r\n{body}", body.len())
}

fn messages(output: impl Read + Send + 'static) -> Receiver<Value> {
    let (sender, messages) = mpsc::channel();
    thread::spawn(move || {
        let mut output = BufReader::new(output);
        while read_message(&mut output).is_some_and(|message| sender.send(message).is_ok()) {}
    });
    messages
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lengths = headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let length = lengths.last()?;
    serde_json::from_reader(output.take(length)).ok()
}
