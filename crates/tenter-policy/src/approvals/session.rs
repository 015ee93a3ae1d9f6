//! A session's use of the approvals: what makes two calls the same, and what is kept of one.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tenter_hooks::{
    Action, Approval, ApprovalRequest, Approver, ArgumentKind, Hook, HookError, Origin,
    PostToolUse, PostToolUseReply, PreToolUse, Redact, ResultType,
};
use tenter_mask::Masker;

use super::store::{MAX_CALL_BYTES, now};
use super::{Approvals, AskedCall};
use crate::{Layers, files};

/// The arguments in which a model says what its command is for. A retry words them anew.
const COMMAND_LABELS: [&str; 3] = ["description", "explanation", "goal"];

/// `$(...)` can pass for part of a password, and a marker would keep it from the person's eyes.
const HIDDEN_SYNTAX: &str = "what looks like a secret in it holds shell syntax, which a person \
    would not see. Pass the secret in a variable or a file";

pub(crate) struct SessionApprovals {
    store: Approvals,
    root: PathBuf,
    masker: Masker,
    /// The host may run headless and deny an `ask`, which a hook cannot tell.
    as_file_hook: bool,
}

impl SessionApprovals {
    /// `None` if the user has no data folder.
    pub(crate) fn open(layers: &Layers, masker: &Masker, as_file_hook: bool) -> Option<Self> {
        let store = Approvals::in_data(layers.places.data()?);
        Some(Self { store, root: layers.root().to_owned(), masker: masker.clone(), as_file_hook })
    }

    /// All that an approval is for, with the keys of each object in order.
    fn identity(&self, origin: &Origin, tool: &str, args: &Value) -> String {
        let (host, mut args) = (origin.state.host(), args.clone());
        if let [Action::Run { .. }] = (host.describe)(tool, &args).actions[..]
            && let Some(fields) = args.as_object_mut()
        {
            fields.retain(|key, _| !COMMAND_LABELS.contains(&key.as_str()));
        }
        args.sort_all_objects();
        let [root, cwd] = [&self.root, &origin.cwd].map(|it| it.as_os_str().as_encoded_bytes());
        json!([host.name, root, cwd, tool, args]).to_string()
    }

    fn remove_if(
        &self,
        origin: &Origin,
        tool: &str,
        args: &Value,
        is_done: fn(&AskedCall) -> bool,
    ) {
        if self.store.exists() {
            let hash = blake3::hash(self.identity(origin, tool, args).as_bytes());
            // What cannot be removed cannot be used up either, and so lets nothing run.
            let _ = self.store.remove_if(&hash, is_done);
        }
    }

    fn masked(&self, request: &ApprovalRequest) -> Result<AskedCall, HookError> {
        let text = |text: &str| self.masker.redact(text).text.into_owned();
        let path = |path: &Path| PathBuf::from(text(&path.to_string_lossy()));
        let (call, mut args) = (&request.call, request.call.tool_args.clone());
        let masked_secrets = self.masker.redact_json(&mut args);
        if masked_secrets > 0 && runs_commands(call) && syntax(&args) != syntax(&call.tool_args) {
            return Err(HookError::new(HIDDEN_SYNTAX));
        }
        let fields = match args {
            Value::Object(fields) => fields.into_iter().collect(),
            other => vec![("input".to_owned(), other)],
        };
        let shown = |(name, value): (String, Value)| match value {
            Value::String(value) => (text(&name), value),
            // This second pass reaches the names of nested fields.
            nested => (text(&name), text(&nested.to_string())),
        };
        Ok(AskedCall {
            id: format!("{:08x}", getrandom::u32().map_err(HookError::new)?),
            session_id: text(&request.session_id),
            host: call.origin.state.host().name.to_owned(),
            project: path(&self.root),
            cwd: path(&call.origin.cwd),
            tool: text(&call.tool_name),
            args: fields.into_iter().map(shown).collect(),
            masked_secrets,
            rules: request.rules.iter().map(|rule| text(rule)).collect(),
            reason: text(&request.reason),
            is_refused: request.is_refused,
            asked_at: now(),
            approved_at: None,
        })
    }
}

fn runs_commands(call: &PreToolUse) -> bool {
    call.tool_use().actions.iter().any(|action| {
        matches!(action, Action::Run { .. } | Action::Argument { kind: ArgumentKind::Command, .. })
    })
}

/// The signs in the arguments that a shell may act on. JSON writes a line break with a backslash.
fn syntax(args: &Value) -> String {
    args.to_string().chars().filter(|c| " $`();&|<>'\"\\".contains(*c)).collect()
}

impl Approver for SessionApprovals {
    fn request(&self, request: &ApprovalRequest) -> Result<Option<Approval>, HookError> {
        if !request.is_refused && !self.as_file_hook {
            return Ok(None);
        }
        let call = &request.call;
        let identity = self.identity(&call.origin, &call.tool_name, &call.tool_args);
        files::require_at_most(identity.len(), MAX_CALL_BYTES)?;
        let hash = blake3::hash(identity.as_bytes());
        Ok(Some(self.store.use_or_wait(&hash, self.masked(request)?)?))
    }

    fn forget(&self, call: &PreToolUse) {
        self.remove_if(&call.origin, &call.tool_name, &call.tool_args, |_| true);
    }
}

impl Hook for SessionApprovals {
    fn name(&self) -> &str {
        "approvals"
    }

    /// A call that a person accepted at the host's own prompt waits no longer.
    fn post_tool_use(&self, call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        if self.as_file_hook && call.tool_result.result_type == Some(ResultType::Success) {
            let went_to_host = |kept: &AskedCall| !kept.is_refused && kept.approved_at.is_none();
            self.remove_if(&call.origin, &call.tool_name, &call.tool_args, went_to_host);
        }
        Ok(PostToolUseReply::new())
    }
}
