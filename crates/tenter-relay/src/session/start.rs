//! A session's one `sessionStart`, for which its first prompt waits.
//!
//! The runtime picks a turn's model and tools while its own call of that hook is still pending,
//! too early for `modifiedConfig`. So the relay raises the hook, and repeats the reply when asked.

use serde_json::{Map, Value, json};
use tenter_hooks::{HookKind, SessionStart, StartSource};
use tenter_wire::text;

use super::hook_call::{HookCall, output};
use super::shared::{Phase, Shared};
use crate::interface::{Completion, HookInput, HookReply, Owner, Ticket};

/// What `session.options.update` can change in the tested runtime. It ignores other keys silently.
const CHANGEABLE: &str = "additionalContentExclusionPolicies agentContext agentDirectories \
    allowAllMcpServerInstructions askUserDisabled autopilot availableTools capi clientName \
    coauthorEnabled contextTier continueOnAutoMode copilotUrl customAgentsLocalOnly \
    disabledInstructionSources disabledSkills enableFileHooks enableHostGitOperations \
    enableOnDemandInstructionDiscovery enableReasoningSummaries enableScriptSafety \
    enableSessionStore enableSkills enableStreaming envValueMode eventsLogDirectory \
    eventsLogIncludesSubagents excludedBuiltinAgents excludedTools featureFlags hookDirectories \
    ignoredSkillsLocations imageGeneration includedBuiltinAgents includedBuiltinSkills \
    installedPlugins instructionDirectories integrationId isExperimentalMode logInteractiveShells \
    lspClientName manageScheduleEnabled maxInlineBinaryBytes model modelCapabilitiesOverrides \
    organizationCustomInstructions provider reasoningEffort reasoningSummary \
    runningInInteractiveMode sandboxConfig sandboxConfigSource sessionCapabilities sessionLimits \
    shell shellInitProfile shellProcessFlags skillDirectories skipCustomInstructions \
    skipEmbeddingRetrieval suppressCustomAgentPrompt toolFilterPrecedence trajectoryFile \
    verbosity workingDirectory";

pub(super) struct Start {
    source: StartSource,
    stage: Stage,
    /// The runtime's calls of the hook that wait for the output.
    calls: Vec<HookCall>,
}

enum Stage {
    NotRaised,
    /// The application may have moved the session since it was opened.
    ReadingFolder {
        ticket: Ticket,
        initial_prompt: Option<String>,
    },
    Running(Ticket),
    Reconfiguring {
        ticket: Ticket,
        output: Value,
    },
    Done {
        output: Value,
    },
}

impl Start {
    pub(super) fn new(source: StartSource) -> Self {
        Self { source, stage: Stage::NotRaised, calls: Vec::new() }
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done { .. })
    }

    /// Raises the hook, unless that has happened.
    pub(super) fn raise(
        &mut self,
        initial_prompt: impl FnOnce() -> Option<String>,
        shared: &mut Shared,
    ) {
        if let Stage::NotRaised = self.stage {
            let ticket = shared.call(Owner::Start, "session.metadata.snapshot", json!({}));
            self.stage = Stage::ReadingFolder { ticket, initial_prompt: initial_prompt() };
        }
    }

    /// The chain has run already, unless the turn began without a prompt from an application.
    pub(super) fn asked(&mut self, call: HookCall, shared: &mut Shared) {
        if let Stage::NotRaised = self.stage {
            let (mut input, unreadable) = call.read(HookKind::SessionStart);
            if let HookInput::SessionStart(SessionStart { initial_prompt: Some(prompt), .. }) =
                &mut input
            {
                *prompt = shared.sent_prompts.unmasked(prompt);
            }
            let input = (input, unreadable);
            self.stage = Stage::Running(shared.run_chain(Owner::Start, input, &call.params));
        }
        self.calls.push(call);
    }

    pub(super) fn complete(&mut self, done: Ticket, completion: Completion, shared: &mut Shared) {
        self.stage = match (&mut self.stage, completion) {
            (Stage::ReadingFolder { ticket, initial_prompt }, Completion::Reply(reply))
                if *ticket == done && shared.phase == Phase::Open =>
            {
                if let Some(folder) = reply.pruned("result")["workingDirectory"].as_str() {
                    shared.cwd = folder.into();
                }
                let mut start = SessionStart::default();
                start.origin = shared.origin();
                (start.source, start.initial_prompt) = (self.source.clone(), initial_prompt.take());
                Stage::Running(shared.raise(Owner::Start, HookInput::SessionStart(start)))
            }
            (Stage::Running(ticket), Completion::ChainRan(outcome)) if *ticket == done => {
                let HookReply::SessionStart(mut reply) = outcome.reply else { return };
                let config = std::mem::take(&mut reply.modified_config);
                let output = output(&reply);
                if config.is_empty() || shared.phase != Phase::Open {
                    Stage::Done { output }
                } else {
                    Stage::Reconfiguring { ticket: reconfigure(config, shared), output }
                }
            }
            (Stage::Reconfiguring { ticket, output }, Completion::Reply(reply))
                if *ticket == done =>
            {
                if let Err(error) = reply.result() {
                    shared.warn(
                        "config_ignored",
                        &format!("modifiedConfig was not applied: {error}"),
                    );
                }
                Stage::Done { output: output.take() }
            }
            _ => return,
        };
    }

    /// Answers the runtime's calls, once there is an output or no more need for one.
    pub(super) fn advance(&mut self, shared: &mut Shared) {
        let output = match &self.stage {
            Stage::Done { output } => output,
            _ if shared.phase != Phase::Open => &Value::Null,
            _ => return,
        };
        for call in self.calls.drain(..) {
            let context = text(&output["additionalContext"]);
            if !context.is_empty() {
                shared.turns.contexts.add_for_start(context.to_owned());
            }
            shared.out.push(call.answer(output.clone()));
        }
    }
}

fn reconfigure(config: Map<String, Value>, shared: &mut Shared) -> Ticket {
    let is_fixed = |key: &&String| !CHANGEABLE.split_whitespace().any(|known| known == *key);
    let fixed: Vec<&str> = config.keys().filter(is_fixed).map(String::as_str).collect();
    if !fixed.is_empty() {
        shared
            .warn("config_ignored", &format!("modifiedConfig cannot change: {}", fixed.join(", ")));
    }
    shared.call(Owner::Start, "session.options.update", config.into())
}
