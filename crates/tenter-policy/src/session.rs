//! The layers of a policy as the hooks and settings of one session.

use std::sync::Arc;

use tenter_hooks::{
    Approver, Checkpointer, Hook, HookError, Notice, PreToolUse, PreToolUseReply, Redact,
    SessionPolicy, UserPromptSubmitted, UserPromptSubmittedReply,
};

use crate::approvals::SessionApprovals;
use crate::hooks::rewrites::Rewrites;
use crate::hooks::rule_context::{RuleContext, Told};
use crate::{Call, Layers, MarkerGuard, Note, TimeGrant, programs};

pub(crate) fn open(
    layers: Layers,
    as_file_hook: bool,
    context_after_calls: bool,
    grant: TimeGrant,
) -> Result<SessionPolicy, Note> {
    let layers = Arc::new(layers);
    let (masker, data) = (layers.masker()?, layers.places.data());
    let markers = MarkerGuard::in_data(masker.clone(), data);
    let mut hooks: Vec<Arc<dyn Hook>> = vec![
        Arc::new(Rules { layers: Arc::clone(&layers), markers }),
        Arc::new(layers.context()),
        Arc::new(layers.recovery()),
    ];
    if !layers.rewriting_rules().is_empty() {
        let told = Told::new(&layers, as_file_hook);
        hooks.insert(0, Arc::new(Rewrites { layers: Arc::clone(&layers), told }));
    }
    if layers.context_rules().next().is_some() {
        let (told, after_calls) = (Told::new(&layers, as_file_hook), context_after_calls);
        hooks.push(Arc::new(RuleContext { layers: Arc::clone(&layers), told, after_calls }));
    }
    for limits in layers.limits() {
        hooks.push(Arc::new(if as_file_hook { limits.on_disk(data) } else { limits }));
    }
    if let Some(results) = layers.long_results(&masker) {
        hooks.push(Arc::new(results));
    }
    let approvals = SessionApprovals::open(&layers, &masker, as_file_hook).map(Arc::new);
    hooks.extend(approvals.clone().map(|it| it as Arc<dyn Hook>));

    let masks = layers.masks();
    Ok(SessionPolicy {
        redactor: masks.then(|| Arc::new(masker) as Arc<dyn Redact>),
        checkpoints: layers.checkpoints().map(|it| Arc::new(it) as Arc<dyn Checkpointer>),
        unmasked_model_requests: !layers.masks_model_requests(),
        unattended: layers.unattended(),
        asks_a_person: layers.asks_a_person(),
        cannot_ask: None,
        approvals: approvals.map(|it| it as Arc<dyn Approver>),
        require_decision: layers.require_decision(),
        audit: layers.audit(),
        fingerprint: Some(layers.fingerprint()),
        shared_with_file_hooks: None,
        masking_exceptions_file: layers.file_for_masking_exceptions(),
        notice: notice(&layers),
        hooks,
        programs: programs::open(&layers, as_file_hook, grant),
        fallbacks: None,
    })
}

fn notice(layers: &Layers) -> Option<Notice> {
    let may_wait = layers.iter().any(|layer| !layer.is_trusted());
    let layers = (may_wait || !layers.unusable_files.is_empty()).then(|| layers.clone())?;
    Some(Arc::new(move |session| layers.notice_for(session)))
}

/// The layers' rules, prompt blocks and shortcuts, the guard, and the check for markers.
struct Rules {
    layers: Arc<Layers>,
    markers: MarkerGuard,
}

impl Hook for Rules {
    fn name(&self) -> &str {
        "rules"
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        Ok(self.layers.judge_prompt(&prompt.prompt, prompt.origin.is_subagent())?)
    }

    fn pre_tool_use(&self, event: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let tool = event.tool_use();
        let call = Call::of(&tool, &event.tool_args, &event.origin);
        let analysis = self.layers.analyze(&call);
        let marker = self.markers.judge(&tool, &event.tool_args, analysis.as_ref().ok());
        Ok(self.layers.verdict(&call, analysis.as_ref(), marker).reply())
    }
}
