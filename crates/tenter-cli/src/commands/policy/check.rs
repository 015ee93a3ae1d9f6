//! `tenter check`

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use tenter_hosts::{Adapter, COPILOT, Capability, Support};
use tenter_policy::{Feature, Layers, Note, ProblemKind, Review, Trust};

use super::{count, host_parser, load, say};

#[derive(Args)]
#[command(after_help = "Exits with 1 if the policy cannot be read or an example fails.")]
pub(crate) struct Check {
    /// Check this file, as if it were the project's and trusted
    file: Option<PathBuf>,
    /// Also list what falls short in this host's file hooks
    #[arg(long, value_parser = host_parser())]
    host: Option<&'static Adapter>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// List the built-in guard's rules, as this policy sets them
    #[arg(long, conflicts_with_all = ["host", "strict"])]
    guard: bool,
    /// Print the JSON Schema of tenter.toml, for editors
    #[arg(long, exclusive = true)]
    schema: bool,
}

impl Check {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        if self.schema {
            say(tenter_policy::schema().trim_end())?;
            return Ok(ExitCode::SUCCESS);
        }
        let layers = match load(self.file.as_deref(), Path::new(".")) {
            Ok(layers) => layers,
            Err(error) => {
                say(format_args!("error: {error}"))?;
                say("While the policy cannot be read, every prompt and tool call is refused.")?;
                return Ok(ExitCode::FAILURE);
            }
        };
        if self.guard {
            list_guard(&layers)?;
            return Ok(ExitCode::SUCCESS);
        }
        list_layers(&layers)?;
        let review = layers.check(self.host.map_or(COPILOT, |adapter| adapter.host));
        let (errors, warnings) = self.report(&review)?;
        if let Some(adapter) = self.host {
            list_shortfalls(adapter)?;
        }
        let tally = [(review.examples, "example"), (errors, "error"), (warnings, "warning")];
        say(format_args!("\n{}.", tally.map(|(number, noun)| count(number, noun)).join(", ")))?;
        let failed = errors > 0 || self.strict && warnings > 0;
        Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// Prints the problems, and counts the errors and the warnings.
    fn report(&self, review: &Review) -> io::Result<(usize, usize)> {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            review.problems.iter().partition(|problem| problem.kind == ProblemKind::Error);
        let mut warnings: Vec<_> = warnings.iter().map(|problem| problem.note.clone()).collect();
        for (feature, subject) in &review.features {
            let Some(predicate) = shortfall(*feature, self.host) else { continue };
            let note =
                Note { message: format!("{} {predicate}", subject.message), ..subject.clone() };
            // With no host named, the policy may well be meant for the relay.
            match self.host {
                Some(_) => warnings.push(note),
                None => say(format_args!("note: {note}"))?,
            }
        }
        warnings.iter().try_for_each(|note| say(format_args!("warning: {note}")))?;
        errors.iter().try_for_each(|problem| say(format_args!("error: {}", problem.note)))?;
        Ok((errors.len(), warnings.len()))
    }
}

fn list_layers(layers: &Layers) -> io::Result<()> {
    if layers.iter().chain(layers.inherited()).next().is_none() {
        say("There is no policy file. The built-in guard, masking and the audit log are on.")?;
    }
    layers.iter().try_for_each(|layer| {
        let trust = match layer.trust {
            Trust::Trusted => "",
            Trust::Untrusted => ", not trusted",
            Trust::Changed => ", changed since it was trusted",
        };
        let rules = count(layer.rule_count(), "rule");
        match layer.is_included {
            true => say(format_args!("  includes {} ({rules})", layer.name)),
            false => say(format_args!("{} policy: {} ({rules}{trust})", layer.owner, layer.name)),
        }
    })?;
    layers.inherited().try_for_each(|layer| say(format_args!("restrictions of: {}", layer.name)))
}

fn list_guard(layers: &Layers) -> io::Result<()> {
    let rules = layers.guard_rules();
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or_default();
    rules.iter().try_for_each(|rule| {
        say(format_args!("{:width$}  {:7}  {}", rule.name, rule.level, rule.reason))
    })
}

fn list_shortfalls(adapter: &Adapter) -> io::Result<()> {
    say(format_args!(
        "\nWhat falls short in {}'s file hooks, under any policy:",
        adapter.host.name
    ))?;
    Capability::ALL.into_iter().try_for_each(|capability| {
        let support = adapter.support(capability);
        let Some(note) = support.note() else { return Ok(()) };
        say(format_args!("  {:22}  {:7}  {note}", capability.label(), support.word()))
    })
}

/// Ends a sentence on a feature that a file hook cannot give. Gaps are left to the host's list.
fn shortfall(feature: Feature, adapter: Option<&'static Adapter>) -> Option<String> {
    if feature.needs_relay() {
        return Some("has no effect as a file hook: it needs the relay".to_owned());
    }
    if let Feature::ProgramTime { time, at_stop } = feature {
        let adapter = adapter.or(Adapter::named(COPILOT.name))?;
        let most = adapter.time_for_programs(at_stop).filter(|most| *most < time)?;
        return Some(format!("is cut to {most:?} in a file hook, since a host waits no longer"));
    }
    let name = adapter?.host.name;
    match adapter?.support(capability(feature)?) {
        Support::Full | Support::Partial(_) => None,
        Support::Instead(note) => Some(format!("works differently on {name}: {note}")),
        Support::Missing(note) => Some(format!("has no effect on {name}: {note}")),
    }
}

fn capability(feature: Feature) -> Option<Capability> {
    Some(match feature {
        Feature::Allow => Capability::Allow,
        Feature::Ask => Capability::Ask,
        Feature::AgentRule => Capability::Subagents,
        Feature::Rewrite => Capability::Rewrite,
        Feature::RuleContext => Capability::CallContext,
        Feature::Context => Capability::SessionContext,
        Feature::Shortcuts => Capability::Shortcuts,
        Feature::PromptBlock => Capability::BlockPrompts,
        Feature::StrictMasking => Capability::StrictMasking,
        Feature::LongResults => Capability::ShortenResults,
        Feature::Retries | Feature::Notices => Capability::Recovery,
        Feature::RepeatedFailures => Capability::ToolErrors,
        Feature::AfterWrite => Capability::AfterWrite,
        Feature::BeforeStop => Capability::BeforeStop,
        Feature::RequireDecision | Feature::ProgramTime { .. } => return None,
    })
}
