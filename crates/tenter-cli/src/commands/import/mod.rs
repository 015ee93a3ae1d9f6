//! `tenter init --import`: the hosts' own permission lists as rules.

mod policy_file;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use tenter::mask::Masker;
use tenter_audit::printable;
use tenter_home::Home;
use tenter_hooks::{Decision, Redact};
use tenter_hosts::{
    Condition, ConditionKind, PROTECTED_BY_HOSTS, PermissionEntry, PermissionLists, Scope,
};
use tenter_policy::Policy;

use super::audit::output::{counted, shorten};
use super::rule_text::RuleText;
use policy_file::PolicyFile;

/// How many characters of an entry are shown where it is left out.
const ENTRY_LENGTH: usize = 120;

/// Imports the lists of the hosts with these names, or of all if there are none.
pub(super) fn run(hosts: &[&str], scope: Scope, home: &Home) -> anyhow::Result<ExitCode> {
    let here = Path::new(".");
    let mut all = PermissionLists::read_all(here, scope);
    all.retain(|lists| hosts.is_empty() || hosts.contains(&lists.host));
    let masker =
        Policy::discover().load(here)?.masker().map_err(tenter_policy::PolicyError::from)?;
    let mut policy = PolicyFile::open(here, scope, home).context("nothing was imported")?;
    if scope == Scope::Project {
        drop_what_the_user_limits(&mut all, here, home);
    }
    for lists in &mut all {
        lists.entries.iter_mut().for_each(|(_, entry)| leave_out_if_unfit(entry, &masker));
        lists.drop_conflicts();
        for (_, entry) in &lists.entries {
            if let Ok(condition) = &entry.condition {
                policy.add(rule(lists.host, entry.decision, condition));
            }
        }
    }
    if policy.added.iter().any(|rule| rule.decision == Decision::Allow && rule.key == "write") {
        policy.add(RuleText {
            name: "protected-by-hosts".to_owned(),
            decision: Decision::Ask,
            tools: &["create", "edit"],
            key: "write",
            patterns: PROTECTED_BY_HOSTS.map(String::from).into(),
        });
    }
    let waits_for_trust = policy.save().context("nothing was imported")?;

    let mut out = io::stdout();
    print_added(&mut out, &policy, all.iter().any(|lists| !lists.entries.is_empty()))?;
    print_left_out(&mut out, &all, &masker)?;
    if waits_for_trust {
        let next = "Read the rules, then run `tenter trust`. Until then only the policy's restrictions apply.";
        writeln!(out, "\n{next}")?;
    }
    let is_whole = all.iter().all(|lists| lists.unreadable.is_empty());
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A restriction that the user's own policy has by now needs no such care.
fn drop_what_the_user_limits(all: &mut [PermissionLists], here: &Path, home: &Home) {
    let policy = PolicyFile::open(here, Scope::User, home).ok();
    for users in PermissionLists::read_all(here, Scope::User) {
        let is_imported = |entry: &PermissionEntry| {
            let both = policy.as_ref().zip(entry.condition.as_ref().ok());
            both.is_some_and(|(policy, it)| policy.has_all(&rule(users.host, entry.decision, it)))
        };
        let entries = users.entries.iter().map(|(_, entry)| entry);
        let restrictions: Vec<_> =
            entries.filter(|it| it.decision != Decision::Allow && !is_imported(it)).collect();
        if let Some(lists) = all.iter_mut().find(|lists| lists.host == users.host) {
            lists.drop_limited_by(&restrictions);
        }
    }
}

/// A host's lists on paths allow its file tools, and not what a command does to the same files.
fn rule(host: &str, decision: Decision, condition: &Condition) -> RuleText {
    let when_allowing = |tools| if decision == Decision::Allow { tools } else { &[][..] };
    let (subject, key, tools) = match condition.kind {
        ConditionKind::Command => ("commands", "command", &[][..]),
        ConditionKind::Line => ("lines", "args.command", &["bash"][..]),
        ConditionKind::Read => ("reads", "read", when_allowing(&["view", "grep", "glob"][..])),
        ConditionKind::Write => ("writes", "write", when_allowing(&["create", "edit"][..])),
        ConditionKind::Fetch => ("fetches", "url", &["web_fetch"][..]),
        ConditionKind::Address => ("addresses", "url", &[][..]),
        ConditionKind::Tool => ("tools", "tool", &[][..]),
    };
    let name = format!("{host}-{decision}-{subject}");
    RuleText { name, decision, tools, key, patterns: condition.patterns.clone() }
}

/// Saved approvals often quote a token, and the policy is likely to be committed.
fn leave_out_if_unfit(entry: &mut PermissionEntry, masker: &Masker) {
    let Ok(condition) = &entry.condition else { return };
    if masker.redact(&entry.text).secrets > 0 {
        entry.condition = Err("it holds a secret".to_owned());
    } else if let Err(error) = Policy::parse(&rule("imported", entry.decision, condition).table()) {
        let cause = error.cause();
        entry.condition = Err(cause.split_once(": ").map_or(cause, |(_, fault)| fault).to_owned());
    }
}

fn print_added(out: &mut impl Write, policy: &PolicyFile, has_entries: bool) -> io::Result<()> {
    let file = printable(&policy.path.to_string_lossy());
    match (policy.added.len(), has_entries) {
        (0, false) => writeln!(out, "\nThe hosts' settings hold no permission list to import."),
        (0, true) => writeln!(out, "\nThere is nothing new to import into {file}."),
        (rules, _) => {
            writeln!(out, "\nImported {} into {file}:", counted(rules as u64, "rule"))?;
            policy.added.iter().try_for_each(|rule| write!(out, "\n{}", rule.table()))
        }
    }
}

fn print_left_out(
    out: &mut impl Write,
    all: &[PermissionLists],
    masker: &Masker,
) -> io::Result<()> {
    let shown = |text: &str| printable(&masker.redact(text).text);
    let mut last_file = None;
    for (file, entry) in all.iter().flat_map(|lists| &lists.entries) {
        let Err(why) = &entry.condition else { continue };
        if last_file.replace(file) != Some(file) {
            writeln!(out, "\nNot carried over from {}:", shown(&file.to_string_lossy()))?;
        }
        let text = shorten(&shown(&entry.text), ENTRY_LENGTH);
        writeln!(out, "  {:5}  {text}: {}", entry.decision, shown(why))?;
    }
    all.iter().flat_map(|lists| &lists.unreadable).try_for_each(|(file, cause)| {
        writeln!(out, "\nCannot read {}: {}", shown(&file.to_string_lossy()), shown(cause))
    })
}
