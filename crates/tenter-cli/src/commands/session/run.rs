//! `tenter run`: one prompt, under the user's policy.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use tenter::policy::Policy;
use tenter::{Copilot, Endpoint, Error, Events, PermissionRequest, SessionEvent, SessionOptions};
use tenter_audit::printable;

use crate::relay::{recorded, told_to_stop};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to ask the agent
    prompt: String,
    /// The model, by name
    #[arg(long, env = "COPILOT_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// An OpenAI-compatible server to use in place of your Copilot login. Its key, if it needs
    /// one, is read from COPILOT_PROVIDER_API_KEY
    #[arg(long, requires = "model", value_name = "URL")]
    endpoint: Option<String>,
    /// Continue this earlier session
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Approve the calls on which the policy has no opinion. An `ask` still needs you
    #[arg(long)]
    allow_undecided: bool,
    /// Abort the turn after this long
    #[arg(long, default_value_t = 3600, value_name = "SECONDS")]
    timeout: u64,
}

pub(super) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let policy = Policy::discover();
    let policy = if io::stdin().is_terminal() { policy.asking_a_person() } else { policy };
    let copilot = Copilot::start(recorded(policy)).await?;
    let session = match &args.resume {
        Some(id) => copilot.resume(id, args.options()).await,
        None => copilot.create(args.options()).await,
    };
    let session = session.context("cannot open a session")?;
    tell(&format!("session {}", session.id()));
    let progress = tokio::spawn(show_progress(session.events()));
    let answer = tokio::select! {
        answer = session.send_and_wait(&args.prompt, Duration::from_secs(args.timeout)) => answer,
        () = told_to_stop() => Err(Error::Aborted),
    };
    let stopped = copilot.stop().await;
    progress.await?;
    match answer {
        Ok(answer) => print_answer(&answer.unwrap_or_default())?,
        Err(
            refusal @ (Error::Blocked(_) | Error::Turn(_) | Error::Aborted | Error::Timeout(_)),
        ) => {
            tell(&format!("tenter: {refusal}"));
            return Ok(ExitCode::FAILURE);
        }
        Err(trouble) => return Err(stopped.err().unwrap_or(trouble).into()),
    }
    Ok(stopped.map(|()| ExitCode::SUCCESS)?)
}

impl Args {
    fn options(&self) -> SessionOptions {
        let allows_undecided = self.allow_undecided;
        let mut options = SessionOptions::new().on_permission(move |request| async move {
            allows_undecided && request.kind != "hook"
                || tokio::task::spawn_blocking(move || confirm(&request)).await.unwrap_or(false)
        });
        if let Some(model) = &self.model {
            options = options.model(model);
        }
        if let Some(url) = &self.endpoint {
            let key = std::env::var("COPILOT_PROVIDER_API_KEY").into_iter();
            options = options.endpoint(key.fold(Endpoint::openai(url), Endpoint::api_key));
        }
        options
    }
}

/// Asks the person at the terminal. With none there, the call is refused.
fn confirm(request: &PermissionRequest) -> bool {
    static ONE_QUESTION_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_QUESTION_AT_A_TIME.lock();
    let subjects = ["toolArgs", "fullCommandText", "fileName", "path", "url", "args"];
    let subject = subjects.iter().find_map(|field| request.details.get(field));
    tell(&format!("needs approval: {}", subject.unwrap_or(&request.details)));
    tell(&format!("  {}", request.reason));
    if !io::stdin().is_terminal() {
        tell("  refused, since there is no terminal to ask at");
        return false;
    }
    let _ = write!(io::stderr(), "  Allow this once? [y/N] ");
    let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

async fn show_progress(mut events: Events) {
    while let Some(event) = events.next().await {
        progress_line(&event).inspect(|line| tell(line));
    }
}

fn progress_line(event: &SessionEvent) -> Option<String> {
    let data = event.data();
    match event.kind() {
        "tool.execution_start" => {
            let subject = ["command", "path", "pattern"]
                .iter()
                .find_map(|key| data["arguments"][key].as_str());
            Some(format!("{} {}", data["toolName"].as_str()?, subject.unwrap_or_default()))
        }
        "tool.execution_complete" => Some(format!("  {}", data["error"]["message"].as_str()?)),
        "session.warning" if data["warningType"] != "policy_blocked" => {
            Some(format!("warning: {}", data["message"].as_str()?))
        }
        _ => None,
    }
}

/// A model's text must not steer the terminal. A file or a pipe gets it as it is.
fn print_answer(answer: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if !out.is_terminal() {
        return writeln!(out, "{answer}");
    }
    answer.lines().try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\t', "    "))))
}

fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}
