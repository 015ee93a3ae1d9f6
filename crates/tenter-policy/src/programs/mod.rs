//! `[[run]]`: the user's own programs, before a call, after it, and before the agent stops.

mod after_write;
mod before_stop;
mod before_tool;
mod entry;
mod output;
mod process;

use std::collections::HashSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tenter_hooks::{
    AgentStop, AgentStopReply, CHECKPOINT_TIME, ErrorOccurred, ErrorOccurredReply, Event, Hook,
    HookError, Origin, PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply, Programs,
    ResultType, SessionEnd, SessionEndReply, SessionStep, UserPromptSubmitted,
    UserPromptSubmittedReply,
};

use crate::format::RunEvent;
use crate::{Call, Layers};
pub use before_stop::PROBE_RULE;
use before_stop::StopGates;
pub use before_tool::RULE_PREFIX as PROGRAM_RULE_PREFIX;
use entry::{FILES, Program};
use process::Fault;

/// Asks for more time than a hook usually has, and returns as much of it as is granted.
pub type TimeGrant = fn(Duration) -> Duration;

/// Starts the programs of one session's policy.
struct Runner {
    layers: Arc<Layers>,
    gates: StopGates,
    grant: TimeGrant,
}

/// `None` for a policy that has no programs, which thus pays nothing for them.
pub(crate) fn open(layers: &Arc<Layers>, as_file_hook: bool, grant: TimeGrant) -> Option<Programs> {
    let trusted = layers.all().filter(|layer| layer.is_trusted());
    let time = trusted
        .flat_map(|layer| &layer.file.run)
        .map(|run| run.timeout())
        .reduce(|all, one| all + one)?;
    let gates = StopGates::new(layers, as_file_hook);
    let hook = Arc::new(Runner { layers: Arc::clone(layers), gates, grant });
    Some(Programs { hook, time: time + CHECKPOINT_TIME })
}

impl Layers {
    /// The programs of the trusted layers for this event, from the highest layer down.
    fn programs(&self, on: RunEvent) -> impl Iterator<Item = Program<'_>> {
        // Two layers may include the same file.
        let mut seen = HashSet::new();
        let distinct = self.trusted().filter(move |layer| seen.insert((&layer.path, layer.hash)));
        distinct.flat_map(move |layer| layer.programs(on))
    }
}

impl Runner {
    /// Runs the program once for each batch of `{files}`, within one deadline.
    fn start(
        &self,
        program: Program<'_>,
        batches: &[&[OsString]],
        input: &[u8],
        origin: &Origin,
    ) -> Result<(), Fault> {
        let time = (self.grant)(program.run.timeout());
        let job = process::Job {
            folder: program.folder(&self.layers),
            input,
            time,
            deadline: Instant::now() + time,
            session: &origin.state,
        };
        // A complaint about one batch must not leave the others unformatted.
        batches.iter().map(|files| job.run(&program.words(files))).fold(Ok(()), Result::and)
    }

    /// Runs the `after_write` programs, and returns what the model is told.
    fn after_call(
        &self,
        step: Option<SessionStep>,
        call: &Call<'_>,
        origin: &Origin,
        has_failed: bool,
    ) -> Option<String> {
        let selective_gates =
            || self.layers.programs(RunEvent::BeforeStop).filter(|gate| gate.has_conditions());
        self.layers.programs(RunEvent::AfterWrite).chain(selective_gates()).next()?;
        let changed = match step {
            Some(SessionStep::AfterCall(ended)) => self.changed_files(&ended, call, has_failed),
            _ => Vec::new(),
        };
        for gate in selective_gates().filter(|gate| gate.is_due_after(call, &changed, &self.layers))
        {
            self.gates.mark_due(gate, origin);
        }
        self.after_write(call, &changed, origin)
    }
}

impl Hook for Runner {
    fn name(&self) -> &str {
        "programs"
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        if self.layers.programs(RunEvent::BeforeStop).next().is_some() {
            self.gates.note_prompt(prompt);
        }
        Ok(UserPromptSubmittedReply::new())
    }

    fn pre_tool_use(&self, event: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        self.before_tool(event)
    }

    fn post_tool_use(&self, event: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        let (tool, mut reply) = (event.tool_use(), PostToolUseReply::new());
        let call = Call::of(&tool, &event.tool_args, &event.origin);
        let kind = event.tool_result.result_type.as_ref();
        let has_failed = kind.is_some_and(|kind| *kind != ResultType::Success);
        reply.additional_context =
            self.after_call(event.session_step(&reply), &call, &event.origin, has_failed);
        Ok(reply)
    }

    /// A command that fails may have changed files, and some hosts report it only here.
    fn error_occurred(&self, event: &ErrorOccurred) -> Result<ErrorOccurredReply, HookError> {
        let mut reply = ErrorOccurredReply::new();
        if let Some((tool, args)) = event.tool_use().zip(event.tool_args.as_ref()) {
            let call = Call::of(&tool, args, &event.origin);
            reply.additional_context =
                self.after_call(event.session_step(&reply), &call, &event.origin, true);
        }
        Ok(reply)
    }

    fn agent_stop(&self, stop: &AgentStop) -> Result<AgentStopReply, HookError> {
        self.before_stop(&stop.origin)
    }

    fn session_end(&self, end: &SessionEnd) -> Result<SessionEndReply, HookError> {
        self.gates.close(end);
        Ok(SessionEndReply::new())
    }
}
