//! `tenter explain`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::anyhow;
use clap::{ArgGroup, Args};
use serde_json::{Value, json};
use tenter_hooks::{Decision, UserPromptSubmittedReply};
use tenter_hosts::{Adapter, COPILOT};
use tenter_policy::{
    Call, ExceptionAdvice, Explanation, Layers, PolicyError, Rewrite, RuleMatch, Verdict,
};

use super::{distrust_note, host_parser, load, printable, say};

#[derive(Args)]
#[command(group = ArgGroup::new("call").required(true))]
pub(crate) struct Explain {
    /// A command line in quotes, or a command's words after `--`
    #[arg(group = "call")]
    command: Vec<String>,
    /// The command line is PowerShell
    #[arg(long, requires = "command")]
    powershell: bool,
    /// A file tool reads this path
    #[arg(long, group = "call", value_name = "PATH")]
    read: Option<String>,
    /// A file tool writes this path
    #[arg(long, group = "call", value_name = "PATH")]
    write: Option<String>,
    /// The text that it writes
    #[arg(long, requires = "write", value_name = "TEXT")]
    content: Option<String>,
    /// A fetch tool loads this address
    #[arg(long, group = "call", value_name = "URL")]
    url: Option<String>,
    /// A call of this tool
    #[arg(long, group = "call", value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments
    #[arg(long, requires = "tool", value_name = "JSON", value_parser = |text: &str| text.parse::<Value>())]
    args: Option<Value>,
    /// The host whose tool it is [default: copilot]
    #[arg(long, requires = "tool", value_parser = host_parser())]
    host: Option<&'static Adapter>,
    /// A prompt
    #[arg(long, group = "call", value_name = "TEXT")]
    prompt: Option<String>,
    /// A subagent of this type acts
    #[arg(long, value_name = "TYPE")]
    agent: Option<String>,
    /// Use this file, as if it were the project's and trusted
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let cwd = std::env::current_dir()?;
        let unreadable = |error| anyhow!(printable(error));
        let layers = load(self.policy.as_deref(), &cwd).map_err(unreadable)?;
        if let Some(prompt) = &self.prompt {
            let reply = layers.judge_prompt(prompt, self.agent.is_some())?;
            if self.json { print_json(&prompt_json(&reply)) } else { print_prompt(&reply) }?;
        } else {
            let (rewritten, explanation) = self.explain_call(&layers, &cwd).map_err(unreadable)?;
            if self.json {
                print_json(&call_json(rewritten, &explanation))
            } else {
                print_call(rewritten, &explanation)
            }?;
        }
        if !self.json {
            distrust_note(&layers).map_or(Ok(()), say)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The new command line if a rule rewrites it, and the explanation of the call that would run.
    fn explain_call(
        &self,
        layers: &Layers,
        cwd: &Path,
    ) -> Result<(Option<String>, Explanation), PolicyError> {
        let (name, args) = self.tool_call();
        let host = self.host.map_or(COPILOT, |adapter| adapter.host);
        let describe = |args: &Value| (host.describe)(name, args);
        let call =
            Call { tool: &describe(&args), args: &args, agent_type: self.agent.as_deref(), cwd };
        match layers.rewrite(&call, describe) {
            None => Ok((None, layers.explain(&call)?)),
            Some(Rewrite::Changed { command, args, notice, contexts, .. }) => {
                let mut explanation =
                    layers.explain(&Call { tool: &describe(&args), args: &args, ..call })?;
                explanation.contexts.splice(..0, [notice].into_iter().chain(contexts));
                Ok((Some(command), explanation))
            }
            Some(Rewrite::Refused(denial)) => {
                let mut explanation = layers.explain(&call)?;
                explanation.verdict.matches.insert(0, denial);
                Ok((None, explanation))
            }
        }
    }

    fn tool_call(&self) -> (&str, Value) {
        let shell = if self.powershell { "powershell" } else { "bash" };
        match (&self.tool, &self.url, &self.read, &self.write) {
            (Some(tool), ..) => (tool, self.args.clone().unwrap_or(json!({}))),
            (_, Some(url), ..) => ("web_fetch", json!({"url": url})),
            (.., Some(path), _) => ("view", json!({"path": path})),
            (.., Some(path)) => ("edit", json!({"path": path, "new_str": self.content})),
            _ => (shell, json!({"command": command_line(&self.command)})),
        }
    }
}

/// One argument is a whole line. Several are one command's words, which the user's shell has split.
fn command_line(words: &[String]) -> String {
    if let [line] = words {
        return line.clone();
    }
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=./:,@+%".contains(c))
    };
    let quoted = |word: &String| match is_plain(word) {
        true => word.clone(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

fn print_call(rewritten: Option<String>, explanation: &Explanation) -> io::Result<()> {
    let Explanation { verdict, exceptions, .. } = explanation;
    let matched = |matched: &RuleMatch| {
        let observed = if matched.observed { ", observed" } else { "" };
        format!("{}{observed}: {} ({})", matched.decision, matched.rule, matched.source)
    };
    let matches = verdict.matches.iter().map(matched).collect();
    for (title, lines) in [
        ("Rewritten to", &Vec::from_iter(rewritten)),
        ("Runs", &explanation.commands),
        ("Reads", &explanation.reads),
        ("Changes", &explanation.writes),
        ("Connects to", &explanation.addresses),
        ("Acts on branch", &explanation.branches),
        ("Tells the model", &explanation.contexts),
        ("Rules", &matches),
        ("Programs that may still deny it, not started here", &explanation.checks),
    ] {
        if !lines.is_empty() {
            say(format_args!("{title}:\n  {}", lines.join("\n  ")))?;
        }
    }
    if explanation.read_only {
        say("Read-only: yes")?;
    }
    say(format_args!("Decision: {}", decision_text(verdict)))?;
    verdict.reason().iter().try_for_each(say)?;
    exceptions.iter().try_for_each(|advice| match advice {
        ExceptionAdvice::Add { file, lines, needs_trust } => {
            let then = if *needs_trust { " and run `tenter trust`" } else { "" };
            say(format_args!(
                "\nIf this is a false alarm, add these lines to {file}{then}:\n\n{lines}"
            ))
        }
        ExceptionAdvice::Forbidden { rule, by } => {
            say(format_args!("\n{by} permits no exception to `{rule}`."))
        }
    })
}

fn decision_text(verdict: &Verdict) -> String {
    let asks = verdict.deciding().any(|matched| matched.decision == Decision::Ask);
    match verdict.decision() {
        None => "none; the host's own approval applies".to_owned(),
        Some(Decision::Deny) if asks => "deny, since `unattended` leaves nobody to ask".to_owned(),
        Some(decision) => decision.to_string(),
    }
}

fn print_prompt(reply: &UserPromptSubmittedReply) -> io::Result<()> {
    for finding in reply.findings.iter().filter(|finding| finding.observed) {
        say(format_args!("Observed: {} ({}) would block it.", finding.rule, finding.source))?;
    }
    match (&reply.reason, &reply.modified_prompt) {
        (Some(reason), _) => say(format_args!("Decision: block\n{reason}")),
        (_, Some(prompt)) => say(format_args!("Decision: none; the model reads:\n{prompt}")),
        _ => say("Decision: none; no block or shortcut applies"),
    }
}

fn call_json(rewritten: Option<String>, explanation: &Explanation) -> Value {
    let Explanation { commands, reads, writes, verdict, exceptions, .. } = explanation;
    let rules = verdict.matches.iter().map(|RuleMatch { decision, observed, rule, source, .. }| {
        json!({"rule": rule, "source": source, "decision": decision, "observed": observed})
    });
    let exceptions = exceptions.iter().filter_map(|advice| match advice {
        ExceptionAdvice::Add { file, lines, .. } => Some(json!({"file": file, "lines": lines})),
        ExceptionAdvice::Forbidden { .. } => None,
    });
    json!({
        "decision": verdict.decision(),
        "reason": verdict.reason(),
        "rules": rules.collect::<Vec<_>>(),
        "commands": commands,
        "reads": reads,
        "writes": writes,
        "addresses": explanation.addresses,
        "branches": explanation.branches,
        "read_only": explanation.read_only,
        "rewritten": rewritten,
        "context": explanation.contexts,
        "programs": explanation.checks,
        "exceptions": exceptions.collect::<Vec<_>>(),
    })
}

fn prompt_json(reply: &UserPromptSubmittedReply) -> Value {
    let rules = reply.findings.iter().map(|finding| {
        json!({"rule": finding.rule, "source": finding.source, "decision": "block", "observed": finding.observed})
    });
    json!({
        "decision": reply.decision,
        "reason": reply.reason,
        "rules": rules.collect::<Vec<_>>(),
        "expanded": reply.modified_prompt,
    })
}

fn print_json(answer: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{answer}")
}
