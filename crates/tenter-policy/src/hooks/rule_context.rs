//! Tells the model a rule's `context`, the first time that the rule matches.

use std::collections::HashSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tenter_hooks::{
    Decision, Hook, HookError, Origin, PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply,
};

use crate::{Call, Layers};

/// In the data folder, with an empty file for each text that an agent has been told.
const FOLDER: &str = "context-v1";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(crate) struct RuleContext {
    pub(crate) layers: Arc<Layers>,
    pub(crate) told: Told,
    /// The host adds no text before a call that runs, so it goes with the result.
    pub(crate) after_calls: bool,
}

impl RuleContext {
    fn untold(&self, texts: Vec<&str>, origin: &Origin) -> Option<String> {
        let new: Vec<_> = texts.into_iter().filter(|text| self.told.is_new(origin, text)).collect();
        (!new.is_empty()).then(|| new.join("\n\n"))
    }
}

impl Hook for RuleContext {
    fn name(&self) -> &str {
        "rule context"
    }

    fn pre_tool_use(&self, event: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let tool = event.tool_use();
        let call = Call::of(&tool, &event.tool_args, &event.origin);
        let (texts, mut reply) = (self.layers.contexts(&call), PreToolUseReply::new());
        let is_denied = || self.layers.judge(&call).decision() == Some(Decision::Deny);
        if !texts.is_empty() && (!self.after_calls || is_denied()) {
            reply.additional_context = self.untold(texts, &event.origin);
        }
        Ok(reply)
    }

    fn post_tool_use(&self, event: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        let mut reply = PostToolUseReply::new();
        if self.after_calls {
            let tool = event.tool_use();
            let texts = self.layers.contexts(&Call::of(&tool, &event.tool_args, &event.origin));
            reply.additional_context = self.untold(texts, &event.origin);
        }
        Ok(reply)
    }
}

/// Remembers what each agent of a session has been told.
#[derive(Clone)]
pub(crate) struct Told {
    /// For file hooks, of which each is a process of its own.
    folder: Option<PathBuf>,
}

#[derive(Default)]
struct ToldInMemory(HashSet<blake3::Hash>);

impl Told {
    pub(crate) fn new(layers: &Layers, as_file_hook: bool) -> Self {
        Self { folder: layers.places.data().filter(|_| as_file_hook).map(|data| data.join(FOLDER)) }
    }

    /// True once for each text. A subagent reads nothing of what its parent was told, and so counts
    /// apart. If the disk cannot keep a note, the text is told again.
    pub(super) fn is_new(&self, origin: &Origin, text: &str) -> bool {
        let agent = origin.agent_id.as_deref().unwrap_or_default();
        let key = blake3::hash(format!("{}\0{agent}\0{text}", origin.session_id).as_bytes());
        let Some(folder) = &self.folder else {
            return origin.state.with(|told: &mut ToldInMemory| told.0.insert(key));
        };
        // Of hooks that run side by side, only one creates the file.
        let note = tenter_home::create_private(folder)
            .map(|()| File::create_new(folder.join(key.to_string())));
        if matches!(note, Ok(Err(error)) if error.kind() == ErrorKind::AlreadyExists) {
            return false;
        }
        tenter_home::remove_old_files(folder, "", KEPT_FOR);
        true
    }
}
