//! `tenter replay`: judges past calls by another policy. Nothing is run, and nothing is recorded.

use std::collections::BTreeMap;
use std::collections::hash_map::{self, HashMap};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};
use tenter_audit::{Entry, Record, printable, ranked, thousands};
use tenter_hooks::{APPROVED, Decision, HookKind};
use tenter_hosts::{Adapter, Capability};
use tenter_policy::{Call, Layers, Policy};

use super::output::{self, BOLD, DIM, counted, decision_style, json_line, local_time, short_id};
use super::select::{Database, Sessions};

/// These decide by what surrounds a call or by its unmasked text, which the log cannot bring back.
const NOT_REPLAYED: [&str; 8] = [
    "no-copy",
    "masked-write",
    "max_calls_per_prompt",
    "max_calls_per_session",
    "max_repeated_failures",
    "require_decision",
    "rewrite",
    "secret-in-prompt",
];

#[derive(Args)]
pub(crate) struct Replay {
    /// The file to try in place of each project's tenter.toml [default: the policy as it is now]
    policy: Option<PathBuf>,
    /// Print one JSON object for each decision that would change
    #[arg(long)]
    json: bool,
    /// Exit with 1 if a decision would change
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    sessions: Sessions,
}

/// A decision, or the lack of one, and why.
#[derive(Clone, Default, Serialize)]
struct Ruling {
    decision: Option<Decision>,
    rule: Option<String>,
    reason: Option<String>,
}

impl Replay {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let policy = self.policy.as_deref().map(Policy::candidate).transpose()?;
        let mut judge =
            Judge { policy: policy.unwrap_or_else(Policy::discover), by_folder: HashMap::new() };
        let (mut out, mut judged, mut changes) = (output::stdout(), 0, BTreeMap::new());
        let mut shortened = 0;
        if let Some((mut source, filter)) = self.sessions.open(&self.database)? {
            filter.for_each(&mut *source, |entry| {
                if entry.record.shortened {
                    shortened += u64::from(entry.record.hook == HookKind::PreToolUse);
                    return Ok(());
                }
                let before = Ruling::recorded(&entry.record);
                let Some(after) = judge.rule_on(&entry.record)? else { return Ok(()) };
                judged += 1;
                if after.decision != before.decision {
                    *changes
                        .entry(format!("{} → {}", word(&before), with_rule(&after)))
                        .or_default() += 1;
                    self.print_change(&mut out, &entry, &before, &after)?;
                }
                anyhow::Ok(())
            })?;
        }
        if !self.json {
            print_totals(&mut out, judged, &changes)?;
        }
        out.flush()?;
        if shortened > 0 {
            let calls = counted(shortened, "call");
            output::tell(format!("Not judged, since the log does not hold them whole: {calls}."));
        }
        Ok(if self.exit_code && !changes.is_empty() {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }

    fn print_change(
        &self,
        out: &mut impl Write,
        entry: &Entry,
        before: &Ruling,
        after: &Ruling,
    ) -> io::Result<()> {
        let Entry { seq, session, record, .. } = entry;
        if self.json {
            let line = json!({
                "seq": seq, "session": session, "time": record.time, "hook": record.hook,
                "tool": record.tool, "subject": record.subject(), "before": before, "after": after,
            });
            return json_line(out, &line);
        }
        let place =
            format!("{} {}", short_id(session), local_time(record.time, "%Y-%m-%d %H:%M:%S"));
        let (label, subject) = (printable(record.label()), printable(&record.subject()));
        writeln!(out, "{DIM}{place}{DIM:#}  {BOLD}{label}{BOLD:#}  {subject}")?;
        let style = after.decision.map(decision_style).unwrap_or_default();
        writeln!(out, "    {} → {style}{}{style:#}", with_rule(before), with_rule(after))
    }
}

struct Judge {
    policy: Policy,
    by_folder: HashMap<PathBuf, Layers>,
}

impl Judge {
    /// `None` for a record that has no decision to make, or no longer holds what was judged.
    fn rule_on(&mut self, record: &Record) -> anyhow::Result<Option<Ruling>> {
        let whole_prompt = record.input.get("prompt").and_then(Value::as_str);
        let ruling = match (record.hook, &record.tool_use, whole_prompt) {
            (HookKind::PreToolUse, Some(tool), _) => {
                let agent_type =
                    record.agent_type.as_deref().or(record.agent_id.as_ref().map(|_| ""));
                let layers = self.layers(record)?;
                let mut verdict = layers.judge(&Call {
                    tool,
                    args: record.final_args().unwrap_or(&Value::Null),
                    agent_type,
                    cwd: &record.cwd,
                });
                // A person's approval stands for as long as the policy would ask for one.
                if record.rule.as_deref() == Some(APPROVED)
                    && verdict.decision() == Some(Decision::Ask)
                {
                    return Ok(Some(Ruling::recorded(record)));
                }
                verdict.unattended |= had_nobody_to_ask(record) && !layers.asks_a_person();
                let rule = verdict.deciding().next().map(|matched| matched.rule.clone());
                let decision = verdict.decision().map(|decision| on_host(&record.host, decision));
                Ruling { decision, rule, reason: verdict.reason() }
            }
            (HookKind::UserPromptSubmitted, _, Some(prompt)) => {
                let reply = self.layers(record)?.judge_prompt(prompt, record.agent_id.is_some())?;
                let block = reply.findings.into_iter().find(|finding| !finding.observed);
                let (decision, rule) = block.map(|block| (block.decision, block.rule)).unzip();
                Ruling { decision, rule, reason: reply.reason }
            }
            _ => return Ok(None),
        };
        let standing = Ruling::standing(record);
        Ok(Some(if standing.decision > ruling.decision { standing } else { ruling }))
    }

    fn layers(&mut self, record: &Record) -> anyhow::Result<&Layers> {
        Ok(match self.by_folder.entry(record.folder.clone()) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => new.insert(self.policy.load(&record.folder)?),
        })
    }
}

impl Ruling {
    fn recorded(Record { decision, rule, reason, .. }: &Record) -> Self {
        Self { decision: *decision, rule: rule.clone(), reason: reason.clone() }
    }

    /// What was decided by something other than the policy's rules, and so would be again.
    fn standing(record: &Record) -> Self {
        let stands = match &record.rule {
            Some(rule) => {
                NOT_REPLAYED.contains(&rule.as_str())
                    || rule.starts_with(tenter_policy::PROGRAM_RULE_PREFIX)
            }
            None => record.failures.iter().all(|failure| failure.hook != "policy"),
        };
        if stands { Self::recorded(record) } else { Self::default() }
    }
}

/// Behind the relay a rule's `ask` was denied by default, and its finding then says `deny`.
fn had_nobody_to_ask(record: &Record) -> bool {
    let by_default = record.rule.as_deref() != Some("unattended");
    by_default && record.findings.iter().any(|finding| finding.rule == "unattended")
}

/// A host that cannot ask was sent a denial, and the log says so.
fn on_host(host: &str, decision: Decision) -> Decision {
    let cannot_ask = Adapter::named(host).is_some_and(|host| host.lacks(Capability::Ask));
    if decision == Decision::Ask && cannot_ask { Decision::Deny } else { decision }
}

fn word(ruling: &Ruling) -> String {
    ruling.decision.map_or_else(|| "no decision".to_owned(), |decision| decision.to_string())
}

fn with_rule(ruling: &Ruling) -> String {
    let rule = ruling.rule.as_ref().map(|rule| format!(" by {}", printable(rule)));
    word(ruling) + &rule.unwrap_or_default()
}

fn print_totals(
    out: &mut impl Write,
    judged: u64,
    changes: &BTreeMap<String, u64>,
) -> io::Result<()> {
    let (gap, changed) = (if changes.is_empty() { "" } else { "\n" }, changes.values().sum());
    writeln!(out, "{gap}{} of {} would change.", thousands(changed), counted(judged, "decision"))?;
    ranked(changes)
        .into_iter()
        .try_for_each(|(change, count)| writeln!(out, "{:>9}  {change}", thousands(count)))
}
