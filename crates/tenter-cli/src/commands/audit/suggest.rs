//! `tenter suggest`: the `allow` rules that would have saved the most questions.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::Value;
use tenter_audit::{Filter, Record};
use tenter_hooks::{APPROVED, Decision, Finding, HookKind};
use tenter_policy::{Allowance, Call, Layers, Policy, Questions, Suggestion};

use super::output::{self, counted, shorten};
use super::select::{Database, Sessions};
use crate::commands::rule_text::RuleText;

/// How many characters of an example are shown.
const EXAMPLE_LENGTH: usize = 100;
/// How many folders' policies stay in memory.
const MAX_POLICIES: usize = 64;

/// These stop a call for what surrounds it, and say nothing against the call itself.
const CIRCUMSTANCES: [&str; 6] = [
    "default",
    "max_calls_per_prompt",
    "max_calls_per_session",
    "max_repeated_failures",
    "require_decision",
    "unattended",
];

#[derive(Args)]
pub(crate) struct Suggest {
    /// The most rules to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    sessions: Sessions,
}

impl Suggest {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (mut questions, mut policies) = (Questions::default(), Policies::default());
        if let Some((mut source, filter)) = self.sessions.open(&self.database)? {
            let calls = |filter| Filter { hook: Some(HookKind::PreToolUse), ..filter };
            calls(filter).for_each(&mut *source, |entry| {
                let record = &entry.record;
                if let Some(call) = call(record).filter(|_| was_left_to_a_person(record)) {
                    questions.add(policies.of(record)?, &call, &record.subject());
                }
                anyhow::Ok(())
            })?;
            // A stopped call counts against a rule wherever and whenever it was made.
            calls(Filter::default()).for_each(&mut *source, |entry| {
                let record = &entry.record;
                if let Some(call) = call(record).filter(|_| was_stopped(record)) {
                    questions.rule_out(&call, record.project());
                }
                anyhow::Ok(())
            })?;
        }
        let mut out = output::stdout();
        print(&mut out, &questions, &questions.suggestions(self.limit))?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Today's policy of each folder, so that what it allows by now is not suggested again.
#[derive(Default)]
struct Policies(HashMap<PathBuf, Layers>);

impl Policies {
    fn of(&mut self, record: &Record) -> anyhow::Result<&Layers> {
        if !self.0.contains_key(&record.folder) {
            if self.0.len() == MAX_POLICIES {
                self.0.clear();
            }
            // Another project's broken policy must not keep this command from working.
            let layers = Policy::discover().load(&record.folder);
            let layers = layers.or_else(|_| Policy::parse("")?.load(&record.folder))?;
            self.0.insert(record.folder.clone(), layers);
        }
        Ok(&self.0[&record.folder])
    }
}

fn call(record: &Record) -> Option<Call<'_>> {
    Some(Call {
        tool: record.tool_use.as_ref()?,
        args: record.final_args().unwrap_or(&Value::Null),
        agent_type: record.agent_type.as_deref().or(record.agent_id.as_ref().map(|_| "")),
        cwd: &record.cwd,
    })
}

/// By the guard, a rule or the application, whether it asked, denied or was only observed.
fn was_stopped(record: &Record) -> bool {
    let objects = |finding: &Finding| {
        finding.decision != Decision::Allow && !CIRCUMSTANCES.contains(&finding.rule.as_str())
    };
    let by_application = record.decision > Some(Decision::Allow)
        && record.rule.is_none()
        && record.failures.is_empty();
    by_application || record.findings.iter().any(objects)
}

fn was_left_to_a_person(record: &Record) -> bool {
    // What was cut from the call may need other rules.
    if record.shortened {
        return false;
    }
    let by_default = matches!(record.rule.as_deref(), Some("default" | "unattended" | APPROVED));
    let was_allowed =
        record.decision == Some(Decision::Allow) && record.rule.as_deref() != Some(APPROVED);
    !was_stopped(record) && !was_allowed && (record.decision.is_none() || by_default)
}

fn print(out: &mut impl Write, questions: &Questions, rules: &[Suggestion]) -> io::Result<()> {
    let asked = counted(questions.count(), "call");
    match questions.saved_by(rules) {
        0 => writeln!(out, "# No rule to suggest for the {asked} left to approval.")?,
        saved => writeln!(
            out,
            "# These rules would have allowed {saved} of the {asked} left to approval.\n\
             # Each lets any further arguments pass. Add those that you agree with to tenter.toml."
        )?,
    }
    if let withheld @ 1.. = questions.ruled_out() {
        let withheld = counted(withheld as u64, "rule");
        writeln!(out, "# Left out for covering a part of a call that was stopped: {withheld}.")?;
    }
    for suggestion in rules {
        writeln!(out, "\n# {}, such as:", counted(suggestion.calls, "call"))?;
        for example in &suggestion.examples {
            writeln!(out, "#   {}", shorten(example, EXAMPLE_LENGTH))?;
        }
        write!(out, "{}", rule(&suggestion.allowance).table())?;
    }
    Ok(())
}

fn rule(Allowance { field, tools, pattern }: &Allowance) -> RuleText {
    RuleText {
        name: format!("allow {field} {pattern}"),
        decision: Decision::Allow,
        tools,
        key: field,
        patterns: vec![pattern.clone()],
    }
}
