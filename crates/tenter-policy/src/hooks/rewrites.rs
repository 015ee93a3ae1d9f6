//! Applies the rules' `rewrite`s. The hooks after this one see only the new command.

use std::sync::Arc;

use tenter_hooks::{Hook, HookError, PreToolUse, PreToolUseReply};

use super::rule_context::Told;
use crate::{Call, Layers, Rewrite, Verdict};

pub(crate) struct Rewrites {
    pub(crate) layers: Arc<Layers>,
    pub(crate) told: Told,
}

impl Hook for Rewrites {
    fn name(&self) -> &str {
        "rewrites"
    }

    fn pre_tool_use(&self, event: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let describe = |args: &serde_json::Value| {
            let mut changed = event.clone();
            changed.tool_args.clone_from(args);
            changed.tool_use()
        };
        let tool = event.tool_use();
        Ok(match self.layers.rewrite(&Call::of(&tool, &event.tool_args, &event.origin), describe) {
            None => PreToolUseReply::new(),
            Some(Rewrite::Refused(matched)) => Verdict::new(vec![matched], false).reply(),
            Some(Rewrite::Changed { args, rules, notice, contexts, .. }) => {
                let contexts =
                    contexts.into_iter().filter(|text| self.told.is_new(&event.origin, text));
                let mut reply = PreToolUseReply::new().args(args).context(notice);
                reply.rewritten_by = rules;
                contexts.fold(reply, PreToolUseReply::context)
            }
        })
    }
}
