//! `sessionStart` and `userPromptSubmitted`.

use serde_json::{Map, Value, json};
use tenter_hooks::{
    SessionStart, SessionStartReply, UserPromptSubmitted, UserPromptSubmittedReply,
};

use crate::event::text;
use crate::relay::invocation::{Call, output};
use crate::relay::session::Session;
use crate::screen::WITHHELD;
use crate::wire::Peer;

const MAX_TITLE_CHARS: usize = 80;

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

impl Session {
    /// The chain has run already, unless the turn began without a prompt from an application.
    pub(super) async fn start(&self, call: &Call, runtime: &Peer) -> Value {
        let unmask = |start: &mut SessionStart| {
            start.initial_prompt =
                start.initial_prompt.take().map(|prompt| self.state.lock().unmasked(&prompt));
        };
        let run = async || self.apply_start(self.answer(call, unmask).await, runtime).await;
        self.start.output.get_or_init(run).await.clone()
    }

    pub(in crate::relay) async fn apply_start(
        &self,
        mut reply: SessionStartReply,
        runtime: &Peer,
    ) -> Value {
        if let Some(context) = &reply.additional_context {
            self.state.lock().turns.contexts.add_for_start(context.clone());
        }
        let config = std::mem::take(&mut reply.modified_config);
        if !config.is_empty() {
            self.reconfigure(config, runtime).await;
        }
        output(&reply)
    }

    pub(super) async fn prompt(&self, call: &Call, runtime: &Peer) -> Value {
        if let Some(reply) = self.pass_notice(call) {
            return output(&reply);
        }
        let unmask = |submitted: &mut UserPromptSubmitted| {
            submitted.prompt = self.state.lock().unmasked(&submitted.prompt);
        };
        let reply = match self.recall_verdict(call) {
            Some(reply) => reply,
            None => self.answer(call, unmask).await,
        };
        let is_blocked = reply.decision.is_some();
        if reply.suppress_output && !is_blocked {
            // The call may have overtaken the answer to the prompt before, which is to be shown.
            self.catch_up(|state| state.screen.has_seen_start(call.hook(), call.agent())).await;
            self.state.lock().screen.answers.hide(call.agent());
        }
        if call.agent().is_empty() {
            self.retitle(call, is_blocked, runtime).await;
        }
        // The output is shown in an event, and may quote the prompt.
        match reply.reason {
            Some(reason) if is_blocked => output(&UserPromptSubmittedReply::block(reason)),
            _ => output(&reply),
        }
    }

    /// The runtime's own notice is no user's prompt: it is only masked.
    fn pass_notice(&self, call: &Call) -> Option<UserPromptSubmittedReply> {
        let mut prompt = call.input()["prompt"].clone();
        if !call.agent().is_empty() || !self.state.lock().is_notice(text(&prompt)) {
            return None;
        }
        let reply = UserPromptSubmittedReply::new();
        Some(if self.mask(&mut prompt) { reply.prompt(text(&prompt)) } else { reply })
    }

    /// What is left to do for a prompt that was judged in order to join a turn, and missed it.
    fn recall_verdict(&self, call: &Call) -> Option<UserPromptSubmittedReply> {
        let prompt = call.input()["prompt"].as_str().filter(|_| call.agent().is_empty())?;
        let mut reply = UserPromptSubmittedReply::new();
        reply.suppress_output = self.state.lock().steering.take(prompt)?.is_suppressed;
        Some(reply)
    }

    async fn reconfigure(&self, mut config: Map<String, Value>, runtime: &Peer) {
        let is_fixed = |key: &&String| !CHANGEABLE.split_whitespace().any(|known| known == *key);
        let fixed: Vec<&str> = config.keys().filter(is_fixed).map(String::as_str).collect();
        if !fixed.is_empty() {
            let keys = fixed.join(", ");
            self.warn("config_ignored", &format!("modifiedConfig cannot change: {keys}"));
        }
        config.insert("sessionId".to_owned(), self.id.as_str().into());
        if let Err(error) = runtime.call("session.options.update", &config.into()).await {
            self.warn("config_ignored", &format!("modifiedConfig was not applied: {error}"));
        }
    }

    /// The runtime makes a title of the first prompt before it asks whether that is blocked.
    async fn retitle(&self, call: &Call, is_blocked: bool, runtime: &Peer) {
        let title = if is_blocked {
            self.catch_up(|state| state.screen.has_seen_start("userPromptSubmitted", "")).await;
            let mut state = self.state.lock();
            let is_title = state.screen.holds_title();
            state.needs_title |= is_title;
            is_title.then(|| WITHHELD.to_owned())
        } else {
            let needs_title = std::mem::take(&mut self.state.lock().needs_title);
            let first_line =
                call.input()["prompt"].as_str().and_then(|prompt| prompt.lines().next());
            first_line
                .filter(|_| needs_title)
                .map(|line| line.chars().take(MAX_TITLE_CHARS).collect())
        };
        if let Some(title) = title {
            let params = json!({"sessionId": self.id, "summary": title});
            if let Err(error) = runtime.call("session.name.setAuto", &params).await {
                tracing::warn!("session {}: its title could not be changed: {error}", self.id);
            }
        }
    }
}
