//! Opens a session's chain and runs it, apart from the event loop.

use std::io;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tenter_hooks::{
    Application, Chain, Failure, HookError, HookKind, Hooks, PostToolUseReply, Redact,
};
use tenter_hosts::SavedOutput;
use tenter_relay::{HookInput, HookOutcome, HookReply, Ticket};
use tokio::sync::oneshot;

use super::command::{Command, Commands};
use crate::threads::Threads;

/// One run of a chain.
pub(super) struct Run {
    pub(super) chain: Arc<Chain>,
    pub(super) ticket: Ticket,
    pub(super) unreadable: Option<HookError>,
    pub(super) callbacks: usize,
    pub(super) commands: Commands,
}

/// Returns the chain, and the absolute folder that chose its policy.
pub(super) async fn open(
    hooks: &Hooks,
    session_id: &str,
    folder: Option<PathBuf>,
) -> (Chain, PathBuf) {
    // The runtime runs in the relay's own working directory, and resolves a relative one from there.
    let folder =
        folder.as_deref().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    (
        Chain::open(hooks, tenter_hosts::COPILOT, session_id, &folder, Arc::new(Threads)).await,
        folder,
    )
}

impl Run {
    pub(super) async fn outcome(&self, mut input: HookInput) -> HookOutcome {
        let (mut notice, mut saved_output) = (None, None);
        match &mut input {
            HookInput::UserPromptSubmitted(_) => notice = self.policy_notice().await,
            HookInput::PostToolUse(call) => {
                let text = call.tool_result.text();
                saved_output = SavedOutput::announced_in(text).map(|_| text.to_owned());
            }
            HookInput::SessionEnd(end) => end.metrics = self.chain.metrics(end.origin.timestamp),
            _ => {}
        }
        let (mut reply, mut failures) = self.reply(input).await;
        if let HookReply::PostToolUse(reply) = &mut reply
            && let Some((saved, redactor)) = saved_output.zip(self.chain.policy().redactor.clone())
        {
            failures.extend(mask_saved_output(saved, redactor, reply).await.err());
        }
        HookOutcome { reply, failures, notice }
    }

    async fn policy_notice(&self) -> Option<String> {
        self.chain.policy().notice.as_ref()?;
        let chain = self.chain.clone();
        tokio::task::spawn_blocking(move || chain.notice()).await.ok()?
    }

    /// There is always a reply, even if the chain itself panics.
    async fn reply(&self, input: HookInput) -> (HookReply, Vec<Failure>) {
        let kind = input.kind();
        let run = self.chain.answer(input, self.unreadable.clone(), self);
        match AssertUnwindSafe(run).catch_unwind().await {
            Ok(outcome) => (outcome.reply, outcome.failures),
            Err(_) => (HookReply::refusal(kind, "tenter failed".to_owned()), Vec::new()),
        }
    }
}

impl Application for Run {
    fn count(&self) -> usize {
        self.callbacks
    }

    fn invoke(
        &self,
        index: usize,
        _: HookKind,
        input: Value,
    ) -> BoxFuture<'_, Result<Value, HookError>> {
        let (output, answered) = oneshot::channel();
        self.commands.send(Command::CallbackReached { run: self.ticket, index, input, output });
        answered
            .map(|output| output.unwrap_or_else(|_| Err(HookError::new("the session was closed"))))
            .boxed()
    }
}

/// Masks the file in which the runtime has saved a long output, and the preview in its `notice`.
async fn mask_saved_output(
    notice: String,
    redactor: Arc<dyn Redact>,
    reply: &mut PostToolUseReply,
) -> Result<(), Failure> {
    let advice = redactor.notice().to_owned();
    let mask =
        move || SavedOutput::announced_in(&notice).map_or(Ok(None), |saved| saved.mask(&*redactor));
    let masked = tokio::task::spawn_blocking(mask).await.map_err(io::Error::other).flatten();
    // What the agent reads of the file is masked all the same, so the result is not withheld.
    let masked = masked.map_err(|error| Failure {
        kind: HookKind::PostToolUse,
        hook: "masking".to_owned(),
        cause: format!("a saved output stays unmasked on disk: {error}"),
        is_enforced: false,
    })?;
    if let Some(notice) = masked {
        SavedOutput::replace_notice(reply, notice);
        reply.additional_context.get_or_insert(advice);
    }
    Ok(())
}
