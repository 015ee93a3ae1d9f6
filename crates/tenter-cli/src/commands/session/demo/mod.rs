//! `tenter demo`: one real session, and what each hook made of it.
//!
//! Every line of the story is read back from the model's requests, the session's events or the
//! project's files. If one is missing, the demo fails.

mod project;
mod undo;

use std::fs;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, ensure};
use serde_json::Value;
use tenter::audit::AuditLog;
use tenter::policy::Policy;
use tenter::testing::{Sandbox, ScriptedModel, install_copilot};
use tenter::{Copilot, Hooks, Runtime, SessionEnd, SessionEndReply, SessionEvent, SessionOptions};

const POLICY: &str = include_str!("tenter.toml");
const PROMPT: &str = "/fix the cart's total is off by a cent";
const BLOCKED_PROMPT: &str = "Refund CUST-004217";
const DEADLINE: Duration = Duration::from_secs(120);

/// What happened, as the model and the application saw it.
struct Outcome {
    /// The messages of each request to the model, in order.
    messages: Vec<Value>,
    model_calls: usize,
    events: Vec<SessionEvent>,
    answer: String,
    refusal: String,
}

type Scene = (&'static str, &'static str, Vec<(&'static str, String)>);

pub(super) async fn run() -> anyhow::Result<ExitCode> {
    let sandbox = Sandbox::new()?;
    let key = project::create(&sandbox)?;
    let model = ScriptedModel::start(project::script(sandbox.project()))?;
    let outcome = converse(&sandbox, &model).await?;

    ensure!(!model.saw(&key), "the model saw the key");
    ensure!(!model.saw(BLOCKED_PROMPT), "the model saw the blocked prompt");
    let draft = fs::read_to_string(sandbox.project().join("cart.rs"))?;
    ensure!(draft == project::DRAFT, "the uncommitted work was lost");

    let mut out = anstream::stdout().lock();
    let version = tenter_copilot::TESTED_VERSION;
    writeln!(
        out,
        "One session on Copilot {version}, with a scripted model, in a throwaway folder."
    )?;
    let (heading, dim) = (AnsiColor::Cyan.on_default().bold(), Style::new().dimmed());
    for (hook, gist, lines) in outcome.story(&draft)?.into_iter().chain([undo::scene(&sandbox)?]) {
        writeln!(out, "\n{heading}{hook}{heading:#}  {gist}")?;
        for (label, text) in lines {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            for (label, line) in labels.zip(text.lines().flat_map(|line| textwrap::wrap(line, 80)))
            {
                writeln!(out, "  {dim}{label:<15}{dim:#} {line}")?;
            }
        }
    }
    writeln!(out, "\nNext: `tenter init` puts a policy and the hooks into your repository.")?;
    Ok(ExitCode::SUCCESS)
}

async fn converse(sandbox: &Sandbox, model: &ScriptedModel) -> anyhow::Result<Outcome> {
    let hooks = Hooks::new()
        .session_end(summarise)
        .policy(Policy::parse(POLICY)?.home(sandbox.tenter_home()))
        .audit(AuditLog::at(sandbox.tenter_home()));
    let runtime = Runtime::at(install_copilot()?).isolated().envs(sandbox.env(model));
    let copilot = Copilot::start_with(runtime, hooks).await?;
    let session =
        copilot.create(SessionOptions::new().working_directory(sandbox.project())).await?;
    let mut stream = session.events();
    let refusal = session.send_and_wait(BLOCKED_PROMPT, DEADLINE).await.err();
    let answer = session.send_and_wait(PROMPT, DEADLINE).await?;
    session.close().await?;
    copilot.stop().await?;

    let mut events = Vec::new();
    while let Some(event) = stream.next().await {
        events.push(event);
    }
    let requests = model.requests();
    let conversations = requests.iter().filter_map(|request| request["messages"].as_array());
    Ok(Outcome {
        messages: conversations.flatten().cloned().collect(),
        model_calls: requests.len(),
        events,
        answer: answer.context("the turn gave no answer")?,
        refusal: refusal.context("the prompt was not blocked")?.to_string(),
    })
}

fn summarise(end: SessionEnd) -> SessionEndReply {
    let figures = &end.metrics;
    SessionEndReply::new().summary(format!(
        "{:?} in {} ms. Prompts: {}, tool calls: {}, denied: {}, secrets masked: {}, retries: {}.",
        end.reason,
        figures.duration_ms,
        figures.prompts,
        figures.tool_calls.values().sum::<u64>(),
        figures.denied,
        figures.masked_secrets,
        figures.retries,
    ))
}

impl Outcome {
    fn story(&self, draft: &str) -> anyhow::Result<[Scene; 6]> {
        let errors = self.events.iter().filter(|event| event.kind() == "session.error").count();
        let context = self.model_read("user", "Axum")?;
        let prompt = self.model_read("user", "off by a cent")?;
        let build = self.model_read("tool", "tenter shortened")?;
        let telling = |line: &&str| !line.contains("compiled unit");
        Ok([
            (
                "sessionStart",
                "tells the model about the project",
                vec![("the model read", context)],
            ),
            (
                "userPromptSubmitted",
                "blocks one prompt, and expands a shortcut",
                vec![
                    ("you typed", BLOCKED_PROMPT.to_owned()),
                    ("you got", self.refusal.clone()),
                    ("you typed", PROMPT.to_owned()),
                    ("the model read", prompt.lines().last().unwrap_or_default().to_owned()),
                ],
            ),
            (
                "preToolUse",
                "stops a command that would lose your work",
                vec![
                    ("the model ran", project::RESET.to_owned()),
                    ("the model read", self.model_read("tool", "Denied")?),
                    ("cart.rs holds", draft.to_owned()),
                ],
            ),
            (
                "postToolUse",
                "masks a key, and shortens 400 lines of build output",
                vec![
                    (
                        "the model read",
                        self.model_read("tool", "upload =")?
                            .lines()
                            .take(2)
                            .collect::<Vec<_>>()
                            .join("\n"),
                    ),
                    ("and, in short", build.lines().filter(telling).collect::<Vec<_>>().join("\n")),
                ],
            ),
            (
                "errorOccurred",
                "retries a model call on which the runtime gave up",
                vec![
                    (
                        "model calls",
                        format!(
                            "{}, of which one failed; errors shown to you: {errors}",
                            self.model_calls
                        ),
                    ),
                    ("you got", self.answer.clone()),
                ],
            ),
            ("sessionEnd", "sums the session up", vec![("recorded", self.summary()?)]),
        ])
    }

    fn model_read(&self, role: &str, part: &str) -> anyhow::Result<String> {
        let said = self.messages.iter().filter(|message| message["role"] == role);
        let found =
            said.filter_map(|message| message["content"].as_str()).find(|text| text.contains(part));
        found.map(str::to_owned).with_context(|| format!("the model never read {part:?}"))
    }

    fn summary(&self) -> anyhow::Result<String> {
        let info = self.events.iter().rfind(|event| event.kind() == "session.info");
        info.and_then(|info| info.data()["message"].as_str())
            .map(str::to_owned)
            .context("no summary")
    }
}
