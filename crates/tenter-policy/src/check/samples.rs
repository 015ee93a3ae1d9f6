//! Calls made up to try a rule on: from its author's examples, and from its own patterns.

use serde_json::Value;
use tenter_hooks::{Action, Host, Shell, ToolUse};
use tenter_rules::Field;

use crate::format::{Example, ExampleCall, Rule, Strings};

/// Fills a wildcard with something that no narrower pattern is likely to name.
const ANYTHING: &str = "any-at-all";
/// Patterns of tools and of agents past this many are not tried.
const MOST_VARIANTS: usize = 16;
/// For a rule on content, an example that starts with one of these is a command line.
const WRITING_PROGRAMS: [&str; 5] = ["cat", "echo", "printf", "sed", "tee"];

pub(super) struct Sample {
    pub(super) tool: ToolUse,
    /// `Null` if the example gives none.
    pub(super) args: Value,
    pub(super) agent_type: Option<String>,
    pub(super) branch: String,
    /// The example says what text is written, if any.
    pub(super) gives_content: bool,
}

/// Every way to read an example. The conditions that it does not mention are taken as met.
pub(super) fn of_example(rule: &Rule, example: &Example, host: Host) -> Vec<Sample> {
    let calls = match example {
        Example::Text(text) => readings(rule, text),
        Example::Table(call) => vec![(**call).clone()],
    };
    calls.into_iter().map(|call| sample(completed(rule, call), host)).collect()
}

/// What a text stands for, going by the rule's conditions.
fn readings(rule: &Rule, text: &str) -> Vec<ExampleCall> {
    let (given, blank) = (Some(text.to_owned()), ExampleCall::default());
    let is_word = !text.contains(char::is_whitespace);
    let is_writing =
        text.split_once(' ').is_some_and(|(first, _)| WRITING_PROGRAMS.contains(&first));
    let call = match serde_json::from_str(text) {
        Ok(args) if rule.args.is_some() => ExampleCall { args: Some(args), ..blank },
        _ if rule.command.is_some() => ExampleCall { command: given, ..blank },
        _ if rule.content.is_some() && !is_writing => ExampleCall { content: given, ..blank },
        _ if !is_word => ExampleCall { command: given, ..blank },
        _ if rule.url.is_some() || rule.except_url.is_some() => ExampleCall { url: given, ..blank },
        _ if rule.read.is_some() || rule.write.is_some() => {
            let read =
                rule.read.as_ref().map(|_| ExampleCall { read: given.clone(), ..blank.clone() });
            let write = rule.write.as_ref().map(|_| ExampleCall { write: given, ..blank });
            return read.into_iter().chain(write).collect();
        }
        _ if rule.tool.is_some() => ExampleCall { tool: given, ..blank },
        _ if rule.read_only.is_some() => ExampleCall { command: given, ..blank },
        _ if rule.branch.is_some() => ExampleCall { branch: given, ..blank },
        _ => ExampleCall { agent: given, ..blank },
    };
    vec![call]
}

/// Fills in from the rule's own patterns what an example leaves out.
fn completed(rule: &Rule, mut call: ExampleCall) -> ExampleCall {
    let first = |patterns| instances(patterns).next();
    let names_effect =
        [&call.command, &call.url, &call.read, &call.write].iter().any(|it| it.is_some());
    let is_whole_call = call.tool.is_some() && call.args.is_some();
    if !names_effect && call.content.is_some() {
        call.write = first(&rule.write).or(Some(ANYTHING.to_owned()));
    } else if !names_effect && !is_whole_call {
        (call.command, call.url) = (first(&rule.command), first(&rule.url));
        (call.read, call.write) = (first(&rule.read), first(&rule.write));
    }
    // A rule on tools alone is asked whether it takes in the shell.
    let is_on_tools_alone =
        rule.conditions().fields().all(|(field, _)| matches!(field, Field::Tool | Field::Agent));
    let keeps_usual_tool = is_on_tools_alone && names_effect;
    ExampleCall {
        tool: call.tool.or_else(|| first(&rule.tool).filter(|_| !keeps_usual_tool)),
        agent: call.agent.or_else(|| first(&rule.agent)),
        branch: call.branch.or_else(|| first(&rule.branch)),
        ..call
    }
}

fn sample(call: ExampleCall, host: Host) -> Sample {
    let gives_content = call.write.is_none() || call.content.is_some();
    let run = |command| Action::Run { command, shell: Shell::Bash, cwd: None };
    let write = |path: String| Action::Write {
        path: path.into(),
        text: call.content.unwrap_or_default(),
        replaced: String::new(),
    };
    let actions = [
        call.command.map(run),
        call.url.map(|url| Action::Fetch { url }),
        call.read.map(|path| Action::Read { path: path.into() }),
        call.write.map(write),
    ];
    let actions: Vec<_> = actions.into_iter().flatten().collect();
    let usual = match actions.first() {
        Some(Action::Run { .. }) => "bash",
        Some(Action::Fetch { .. }) => "web_fetch",
        Some(Action::Read { .. }) => "view",
        Some(_) => "edit",
        None => ANYTHING,
    };
    let (name, args) = (call.tool.as_deref().unwrap_or(usual), call.args.map(Value::Object));
    let described =
        args.as_ref().filter(|_| actions.is_empty()).map(|args| (host.describe)(name, args));
    // An example need not give every argument that its tool requires.
    let described =
        described.filter(|tool| !matches!(tool.actions[..], [Action::Unreadable { .. }]));
    Sample {
        tool: described.unwrap_or_else(|| with_actions(name, actions, host)),
        args: args.unwrap_or_default(),
        agent_type: call.agent,
        branch: call.branch.unwrap_or_else(|| ANYTHING.to_owned()),
        gives_content,
    }
}

/// The plainest calls that meet the rule's patterns.
pub(super) fn of_patterns(rule: &Rule, host: Host) -> Vec<Sample> {
    let effects = rule.conditions().fields().flat_map(|(field, patterns)| {
        patterns.iter().filter_map(move |pattern| {
            let (text, blank) = (Some(instance(pattern)), ExampleCall::default());
            match field {
                Field::Command => Some(ExampleCall { command: text, ..blank }),
                Field::Read => Some(ExampleCall { read: text, ..blank }),
                Field::Write => Some(ExampleCall { write: text, ..blank }),
                Field::Url if rule.command.is_none() => Some(ExampleCall { url: text, ..blank }),
                _ => None,
            }
        })
    });
    let tools = or_none(instances(&rule.tool).take(MOST_VARIANTS));
    let agents = or_none(instances(&rule.agent).take(MOST_VARIANTS));
    let mut samples = Vec::new();
    for effect in or_none(effects).into_iter().map(Option::unwrap_or_default) {
        for (tool, agent) in
            tools.iter().flat_map(|tool| agents.iter().map(move |agent| (tool, agent)))
        {
            let call = ExampleCall { tool: tool.clone(), agent: agent.clone(), ..effect.clone() };
            samples.push(sample(call, host));
        }
    }
    samples
}

fn with_actions(tool: &str, actions: Vec<Action>, host: Host) -> ToolUse {
    let named = named(tool, host);
    if actions.is_empty() { named } else { ToolUse::new(named.names, actions) }
}

/// A call of the tool with no effects, under all of its names.
pub(super) fn named(tool: &str, host: Host) -> ToolUse {
    ToolUse { actions: Vec::new(), ..(host.describe)(tool, &Value::Null) }
}

fn instances(patterns: &Option<Strings>) -> impl Iterator<Item = String> {
    patterns.iter().flat_map(|patterns| patterns.iter()).map(|pattern| instance(pattern))
}

/// A text that the pattern matches: its first alternatives, and something for each wildcard.
fn instance(pattern: &str) -> String {
    let mut text = pattern.trim().replace("**", "*").replace('*', ANYTHING).replace('?', "x");
    while let Some((before, rest)) = text.split_once('{')
        && let Some((choices, after)) = rest.split_once('}')
    {
        text = format!("{before}{}{after}", choices.split(',').next().unwrap_or_default());
    }
    let words = text.split(' ').map(|word| word.split('|').next().unwrap_or(word));
    words.collect::<Vec<_>>().join(" ")
}

fn or_none<T>(items: impl Iterator<Item = T>) -> Vec<Option<T>> {
    let items: Vec<_> = items.map(Some).collect();
    if items.is_empty() { vec![None] } else { items }
}
