//! The layers' prompt blocks, applied to one prompt.

use tenter_hooks::{Event, Finding, UserPromptSubmitted, UserPromptSubmittedReply};

use crate::{Layers, PatternError};

impl Layers {
    /// What the policy does with a prompt: it blocks it, expands it, or neither.
    ///
    /// This has no side effects. Blocks see the prompt both as typed and as expanded, so a lower
    /// layer's shortcut gets nothing past a higher layer's block.
    pub fn judge_prompt(
        &self,
        prompt: &str,
        of_subagent: bool,
    ) -> Result<UserPromptSubmittedReply, PatternError> {
        let expanded = if of_subagent { None } else { self.shortcuts().expand(prompt) };
        let mut all = UserPromptSubmittedReply::new();
        for layer in self.all() {
            for (block, written) in layer.blocks.iter().zip(&layer.file.prompt.block) {
                // An inherited layer often repeats the project's own blocks.
                let is_repeat = all.findings.iter().any(|found| {
                    found.rule == written.name && (!found.observed || layer.observes(written.mode))
                });
                if is_repeat
                    || !block.matches(prompt)?
                        && !expanded.as_ref().map_or(Ok(false), |text| block.matches(text))?
                {
                    continue;
                }
                let reply = block.block(&layer.name);
                if layer.observes(written.mode) {
                    let observed = |finding| Finding {
                        observed: true,
                        reason: reply.reason.clone(),
                        ..finding
                    };
                    all.findings.extend(reply.findings.iter().cloned().map(observed));
                } else {
                    UserPromptSubmitted::default().absorb(&mut all, reply);
                }
            }
        }
        all.modified_prompt = expanded.filter(|_| all.decision.is_none());
        Ok(all)
    }
}
