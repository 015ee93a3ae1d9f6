//! `before_tool`: a check that gets the call as JSON, and denies it unless it exits with 0.

use serde_json::{Value, json};
use tenter_hooks::{Action, Decision, Finding, HookError, PreToolUse, PreToolUseReply};
use tenter_rules::{AnalyzedCall, Effect, FileUse};

use super::{Program, Runner};
use crate::format::RunEvent;
use crate::layers::path_context_of;
use crate::{Call, Layers};

/// In the log, a program's denial is that of a rule with this before the program's name.
pub const RULE_PREFIX: &str = "run:";

impl Layers {
    /// The `before_tool` programs that a session would start for this call. This starts none.
    pub(crate) fn checks_for(&self, call: &Call<'_>) -> impl Iterator<Item = String> {
        let checks = self.checks(call).into_iter().filter(|check| !self.is_outdated(*check));
        checks.map(|check| format!("{} ({})", check.run.name, check.layer.name))
    }

    /// A check is a restriction, so those of inherited files count too, if the user trusts them.
    fn checks(&self, call: &Call<'_>) -> Vec<Program<'_>> {
        let trusted = self.all().filter(|layer| layer.is_trusted());
        let mut chosen = Vec::<Program<'_>>::new();
        for check in trusted.flat_map(|layer| layer.programs(RunEvent::BeforeTool)) {
            let repeats = |other: &Program<'_>| {
                other.run.program == check.run.program && other.folder(self) == check.folder(self)
            };
            if !chosen.iter().any(repeats) && self.is_checked_by(check, call) {
                chosen.push(check);
            }
        }
        chosen
    }

    /// A call that may meet the conditions is checked.
    fn is_checked_by(&self, check: Program<'_>, call: &Call<'_>) -> bool {
        if !check.has_conditions() {
            return true;
        }
        let outer = check.layer.outer_project.as_ref().map(path_context_of);
        let context = outer.as_ref().unwrap_or_else(|| self.path_context());
        AnalyzedCall::analyze(call.tool, call.agent_type, call.cwd, context)
            .map_or(true, |found| check.conditions.find(&found.with_args(call.args)).is_some())
    }

    /// Whether it comes from the version last trusted of a file that has since changed or gone.
    fn is_outdated(&self, check: Program<'_>) -> bool {
        self.inherited().any(|layer| layer.path.is_none() && std::ptr::eq(layer, check.layer))
    }
}

impl Runner {
    pub(super) fn before_tool(&self, event: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let tool = event.tool_use();
        let call = Call::of(&tool, &event.tool_args, &event.origin);
        let (outdated, checks): (Vec<_>, Vec<_>) =
            self.layers.checks(&call).into_iter().partition(|it| self.layers.is_outdated(*it));
        if !checks.is_empty() {
            let input = format!("{}\n", self.describe(event, &call)?);
            for check in checks {
                if let Err(fault) = self.start(check, &[&[]], input.as_bytes(), &event.origin) {
                    let reason =
                        format!("The check `{}` denies this call. It {fault}", check.run.name);
                    return Ok(with_finding(PreToolUseReply::deny(reason), check));
                }
            }
        }
        // Changing the policy must not be a way to switch its checks off.
        Ok(outdated.first().map_or_else(PreToolUseReply::new, |check| {
            let reason = format!(
                "The check `{}` cannot run on this call, because the policy has changed since it \
                 was trusted. A person who has read it can run `tenter trust`.",
                check.run.name
            );
            with_finding(PreToolUseReply::ask(reason), *check)
        }))
    }

    /// The call in the one shape that docs/policy.md promises for every host.
    fn describe(&self, event: &PreToolUse, call: &Call<'_>) -> Result<Value, HookError> {
        let found = self.layers.analyze(call)?;
        let (mut lines, mut contents) = (Vec::new(), Vec::new());
        for action in &call.tool.actions {
            match action {
                Action::Run { command, .. } => lines.push(command.as_str()),
                Action::Write { text, .. } => contents.push(text.as_str()),
                _ => {}
            }
        }
        let joined = |texts: Vec<&str>| (!texts.is_empty()).then(|| texts.join("\n"));
        let commands = found.commands().iter().map(|command| {
            let arguments =
                command.arguments().iter().map(|word| word.is_known().then(|| word.text()));
            Value::from_iter([Some(command.program.as_str())].into_iter().chain(arguments))
        });
        // An argument of an unknown program counts as read, though it is rarely a file at all.
        let reads = found.reads().filter(|it| it.effect != Effect::Mention || it.path().exists());
        Ok(json!({
            "version": 1,
            "host": event.origin.state.host().name,
            "session_id": event.origin.state.session_id(),
            "agent": call.agent_type,
            "project": self.layers.root().to_string_lossy(),
            "cwd": call.cwd.to_string_lossy(),
            "tool": event.tool_name,
            "tool_names": call.tool.names,
            "args": call.args,
            "command": joined(lines),
            "commands": Value::from_iter(commands),
            "reads": Value::from_iter(reads.map(path)),
            "writes": Value::from_iter(found.writes().map(path)),
            "content": joined(contents),
            "urls": found.addresses(),
            "read_only": found.only_reads(),
        }))
    }
}

fn path(file: &FileUse) -> String {
    file.path().to_string_lossy().replace(tenter_shell::UNKNOWN, "*")
}

fn with_finding(mut reply: PreToolUseReply, check: Program<'_>) -> PreToolUseReply {
    let (rule, decision) = (format!("{RULE_PREFIX}{}", check.run.name), reply.permission_decision);
    reply.findings.push(Finding::new(rule, &check.layer.name, decision.unwrap_or(Decision::Deny)));
    reply
}
