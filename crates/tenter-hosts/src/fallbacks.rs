//! Where a host cannot do what the policy decided, the nearest safe thing that it can do.

use std::path::Path;
use std::sync::Arc;

use tenter_hooks::{
    Action, Decision, Fallbacks, Finding, HookError, PolicySource, PostToolUse, PostToolUseReply,
    PreToolUse, PreToolUseReply, Redact, SessionPolicy, UserPromptSubmitted,
    UserPromptSubmittedReply,
};

use crate::{Adapter, Capability, Support, secret_reads};

/// A policy fitted to one host. This happens inside the chain, so the log shows what was done.
pub struct HostFallbacks<P> {
    /// The policy, which knows no host.
    pub policy: P,
    /// The host.
    pub adapter: &'static Adapter,
}

impl<P: PolicySource> PolicySource for HostFallbacks<P> {
    fn open(&self, folder: &Path) -> Result<SessionPolicy, HookError> {
        let mut policy = self.policy.open(folder)?;
        policy.fallbacks = Some(Arc::new(Fitted {
            adapter: self.adapter,
            redactor: policy.redactor.clone(),
            exceptions_file: policy.masking_exceptions_file.clone(),
        }));
        policy.cannot_ask = self.adapter.lacks(Capability::Ask).then_some(self.adapter.title);
        Ok(policy)
    }
}

struct Fitted {
    adapter: &'static Adapter,
    redactor: Option<Arc<dyn Redact>>,
    exceptions_file: Option<String>,
}

impl Fitted {
    /// Only the new command has been judged, so the old one must not run in its place.
    fn deny_lost_rewrite(&self, call: &PreToolUse, reply: &mut PreToolUseReply) {
        let is_lost = match reply.permission_decision {
            Some(Decision::Deny) => false,
            Some(Decision::Ask) => self.adapter.support(Capability::Rewrite) != Support::Full,
            _ => self.adapter.lacks(Capability::Rewrite),
        };
        let Some(args) = reply.modified_args.take_if(|_| is_lost) else { return };
        let instead = match (self.adapter.host.describe)(&call.tool_name, &args).actions.pop() {
            Some(Action::Run { command, .. }) => command,
            _ => args.to_string(),
        };
        reply.findings.retain(|finding| finding.observed);
        reply.findings.push(Finding::new("rewrite", "[[rule]]", Decision::Deny));
        reply.permission_decision = Some(Decision::Deny);
        reply.permission_decision_reason = Some(format!(
            "The policy rewrites this command, which {} does not let a hook do here. Run this \
             instead:\n\n{instead}",
            self.adapter.title
        ));
    }

    /// Neither an `allow` nor an approval lifts masking, so this overrides both.
    fn deny_secret_read(&self, call: &PreToolUse, reply: &mut PreToolUseReply) {
        let is_safe = (self.adapter.host.can_replace_result)(&call.tool_name)
            || reply.permission_decision == Some(Decision::Deny);
        let Some(redactor) = self.redactor.as_deref().filter(|_| !is_safe) else { return };
        let is_wrapped = self.adapter.wraps(&call.tool_name);
        let Err(cause) = secret_reads::check(call, is_wrapped, redactor) else { return };
        let instead = match self.adapter.wrapped_tool() {
            Some(tool) => {
                format!("Use `cat`, `sed` or `grep` through `{tool}`, whose output is masked")
            }
            None => "Narrow the call, or ask the user".to_owned(),
        };
        reply.findings.push(Finding::new("secret-in-file", "[masking]", Decision::Deny));
        reply.permission_decision = Some(Decision::Deny);
        reply.permission_decision_reason = Some(format!(
            "{cause}, and {} lets no hook mask this tool's result. {instead}.",
            self.adapter.title
        ));
    }

    /// Where the first secret in `text` starts, and its marker, which names its kind.
    fn first_secret(&self, text: &str) -> Option<String> {
        let masked =
            Some(self.redactor.as_ref()?.redact(text)).filter(|masked| masked.secrets > 0)?;
        let same = text.chars().zip(masked.text.chars()).take_while(|(one, other)| one == other);
        let before: String = same.map(|(character, _)| character).collect();
        let marker = masked.text[before.len()..].chars();
        let marker: String =
            marker.take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        let (line, start) = before.split('\n').enumerate().last()?;
        Some(format!("line {}, column {} ({marker})", line + 1, start.chars().count() + 1))
    }
}

impl Fallbacks for Fitted {
    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
        reply: &mut UserPromptSubmittedReply,
    ) {
        let unmaskable = reply.decision.is_none() && self.adapter.lacks(Capability::MaskPrompts);
        if unmaskable && let Some(place) = self.first_secret(&prompt.prompt) {
            let advice = self.exceptions_file.as_ref().map(|file| {
                format!(
                    ", or list the value under `except_values` in the [masking] table of {file}"
                )
            });
            let mut findings = std::mem::take(&mut reply.findings);
            findings.push(Finding::new("secret-in-prompt", "[masking]", Decision::Deny));
            *reply = UserPromptSubmittedReply::block(format!(
                "This prompt holds a secret at {place}, and {} lets no hook mask it. Send the prompt \
                 without it{}.",
                self.adapter.title,
                advice.unwrap_or_default()
            ));
            reply.findings = findings;
        }
        if self.adapter.lacks(Capability::Shortcuts)
            && let Some(text) = reply.modified_prompt.take()
        {
            *reply = std::mem::take(reply)
                .context(format!("The user's prompt is a shortcut for this:\n\n{text}"));
        }
    }

    fn pre_tool_use(&self, call: &PreToolUse, reply: &mut PreToolUseReply) {
        self.deny_lost_rewrite(call, reply);
        self.deny_secret_read(call, reply);
        let ends_as_denial = match reply.permission_decision {
            Some(Decision::Ask) => self.adapter.lacks(Capability::Ask),
            decision => decision == Some(Decision::Deny),
        };
        // Not every host passes on context beside a denial.
        if let Some(context) = reply.additional_context.take_if(|_| ends_as_denial) {
            let reason = reply.permission_decision_reason.take().unwrap_or_default();
            reply.permission_decision_reason = Some(format!("{reason}\n\n{context}"));
        }
    }

    fn post_tool_use(&self, call: &PostToolUse, reply: &mut PostToolUseReply) {
        // A host may take a new text only inside the rest of its own result, which is masked by now.
        if let Some(result) = reply.modified_result.as_mut().filter(|new| new.extra.is_empty()) {
            result.extra.clone_from(&call.tool_result.extra);
        }
    }
}
