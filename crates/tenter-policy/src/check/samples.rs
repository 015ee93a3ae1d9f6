//! Calls made up to try a rule on: from its author's examples, and from its own patterns.

use serde_json::Value;
use tenter_hooks::{Action, Host, Shell, ToolUse};
use tenter_rules::Field;

use crate::format::{Rule, Strings};

/// Fills a wildcard with something that no narrower pattern is likely to name.
const ANYTHING: &str = "any-at-all";
/// Patterns of tools and of agents past this many are not tried.
const MOST_VARIANTS: usize = 16;

pub(super) struct Sample {
    pub(super) tool: ToolUse,
    pub(super) agent_type: Option<String>,
}

/// Every way to read an example. The conditions that it does not mention are taken as met.
pub(super) fn of_example(rule: &Rule, example: &str, host: Host) -> Vec<Sample> {
    let is_word = !example.contains(char::is_whitespace);
    let paths = [(&rule.read, Field::Read), (&rule.write, Field::Write)];
    let paths = paths.into_iter().filter_map(|(patterns, field)| patterns.as_ref().map(|_| field));
    let mut actions: Vec<_> = paths.filter_map(|field| action(field, example)).collect();
    let agent_type = instances(&rule.agent).next();
    if rule.command.is_none() && actions.is_empty() && is_word {
        return vec![match rule.tool {
            Some(_) => Sample { tool: named(example, host), agent_type },
            None => Sample { tool: named("bash", host), agent_type: Some(example.to_owned()) },
        }];
    }
    // A rule on tools alone is asked whether it takes in the shell.
    let is_on_effects = rule.command.is_some() || !actions.is_empty();
    let tool = instances(&rule.tool).next().filter(|_| is_on_effects);
    if rule.command.is_some() || !is_word {
        actions = Vec::from_iter(action(Field::Command, example));
    }
    let sample = |action| Sample {
        tool: doing(tool.as_deref(), Some(action), host),
        agent_type: agent_type.clone(),
    };
    actions.into_iter().map(sample).collect()
}

/// The plainest calls that meet the rule's patterns.
pub(super) fn of_patterns(rule: &Rule, host: Host) -> Vec<Sample> {
    let effects = rule.fields().flat_map(|(field, patterns)| {
        patterns.iter().filter_map(move |pattern| action(field, &instance(pattern)))
    });
    let tools = or_none(instances(&rule.tool).take(MOST_VARIANTS));
    let agents = or_none(instances(&rule.agent).take(MOST_VARIANTS));
    let mut samples = Vec::new();
    for action in or_none(effects) {
        for (tool, agent) in
            tools.iter().flat_map(|tool| agents.iter().map(move |agent| (tool, agent)))
        {
            samples.push(Sample {
                tool: doing(tool.as_deref(), action.clone(), host),
                agent_type: agent.clone(),
            });
        }
    }
    samples
}

/// A call of the tool with no effects, under all of its names.
pub(super) fn named(tool: &str, host: Host) -> ToolUse {
    ToolUse { actions: Vec::new(), ..(host.describe)(tool, &Value::Null) }
}

fn doing(tool: Option<&str>, action: Option<Action>, host: Host) -> ToolUse {
    let usual = match action {
        Some(Action::Run { .. }) => "bash",
        Some(Action::Read { .. }) => "view",
        Some(_) => "edit",
        None => ANYTHING,
    };
    ToolUse { actions: Vec::from_iter(action), ..named(tool.unwrap_or(usual), host) }
}

fn action(field: Field, text: &str) -> Option<Action> {
    match field {
        Field::Command => {
            Some(Action::Run { command: text.to_owned(), shell: Shell::Bash, cwd: None })
        }
        Field::Read => Some(Action::Read { path: text.into() }),
        Field::Write => Some(Action::Write { path: text.into(), text: String::new() }),
        Field::Tool | Field::Agent => None,
    }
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
