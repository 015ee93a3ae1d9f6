//! The layers of a policy as the hook of one session.

use std::sync::Arc;

use tenter_hooks::{
    ErrorOccurred, ErrorOccurredReply, Event, Hook, HookError, PostToolUse, PostToolUseReply,
    PreToolUse, PreToolUseReply, Redact, SessionEnd, SessionEndReply, SessionPolicy, SessionStart,
    SessionStartReply, UserPromptSubmitted, UserPromptSubmittedReply,
};

use crate::{Call, Layers, MarkerGuard, Note};

pub(crate) fn open(layers: Layers, as_file_hook: bool) -> Result<SessionPolicy, Note> {
    let masker = layers.masker()?;
    let mut parts: Vec<Box<dyn Hook>> =
        vec![Box::new(layers.context()), Box::new(layers.recovery())];
    parts.push(Box::new(MarkerGuard::in_data(masker.clone(), layers.places.data())));
    for limits in layers.limits() {
        let limits = if as_file_hook { limits.on_disk(layers.places.data()) } else { limits };
        parts.push(Box::new(limits));
    }
    parts.extend(layers.long_results(&masker).map(|results| Box::new(results) as Box<dyn Hook>));

    let masks = layers.masks();
    Ok(SessionPolicy {
        redactor: masks.then(|| Arc::new(masker) as Arc<dyn Redact>),
        mask_model_requests: masks && layers.any(|file| file.masking.strict),
        file_hook_remedies: masks && layers.any(|file| file.masking.file_hook_remedies),
        unattended: layers.unattended(),
        require_decision: layers.require_decision(),
        audit: layers.audit(),
        fingerprint: Some(layers.fingerprint()),
        shared_with_file_hooks: None,
        hook: Some(Arc::new(Session { layers, parts })),
    })
}

struct Session {
    layers: Layers,
    parts: Vec<Box<dyn Hook>>,
}

impl Session {
    /// Adds each part's reply to `all`, as the chain would. No part needs another's changes.
    fn consult<E: Event + Default>(
        &self,
        event: &E,
        mut all: E::Reply,
    ) -> Result<E::Reply, HookError> {
        for part in &self.parts {
            E::default().absorb(&mut all, event.consult(&**part)?);
        }
        Ok(all)
    }
}

impl Hook for Session {
    fn name(&self) -> &str {
        "policy"
    }

    fn session_start(&self, start: &SessionStart) -> Result<SessionStartReply, HookError> {
        self.consult(start, SessionStartReply::new())
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        let reply = self.layers.judge_prompt(&prompt.prompt, prompt.origin.is_subagent())?;
        if reply.decision.is_some() { Ok(reply) } else { self.consult(prompt, reply) }
    }

    fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let (tool, origin) = (call.tool_use(), &call.origin);
        // A host may say that a subagent acts without saying of what type.
        let agent_type = origin.agent_type.as_deref().or(origin.is_subagent().then_some(""));
        let verdict = self.layers.judge(&Call { tool: &tool, agent_type, cwd: &origin.cwd });
        let mut reply = self.consult(call, verdict.reply())?;
        let decision = reply.permission_decision;
        reply.findings.retain(|finding| finding.observed || Some(finding.decision) == decision);
        Ok(reply)
    }

    fn post_tool_use(&self, call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        self.consult(call, PostToolUseReply::new())
    }

    fn error_occurred(&self, error: &ErrorOccurred) -> Result<ErrorOccurredReply, HookError> {
        self.consult(error, ErrorOccurredReply::new())
    }

    fn session_end(&self, end: &SessionEnd) -> Result<SessionEndReply, HookError> {
        self.consult(end, SessionEndReply::new())
    }
}
