//! The steps of a call that only an editor needs.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tenter_hooks::{Decision, PreToolUse, PreToolUseReply};

use super::{Request, Run};
use crate::shell_masking::wrap_command;
use crate::{Answer, HostEvent, Installation};

/// The hooks of one call start within this time of the first one's answer.
const NOTES_ARE_KEPT: Duration = Duration::from_secs(60);

/// One call as all of tenter's hooks see it: an editor runs up to four, from several hosts' files.
///
/// The first hook holds the call's file locked while it judges, and leaves its answer there. Another
/// stands down only on that answer, so it judges if the first has died.
pub struct SharedCall {
    file: File,
    /// This hook's host and installation.
    hook: String,
    repeated: fn(&Value) -> Value,
}

impl Request {
    /// Waits until no other hook judges this call. `called` is the event on this hook's command line.
    ///
    /// `None` if the host is no editor, or if the file cannot be written: judging twice is safe.
    pub fn share(
        &self,
        data: &Path,
        called: HostEvent,
        installation: Installation,
    ) -> Option<SharedCall> {
        let repeated = self.event.adapter.quirks.editor?.repeated;
        self.text("sessionId")?;
        let hook = format!("{} {installation:?}", called.adapter.host.name);
        Some(SharedCall { file: self.lock_call(data).ok()?, hook, repeated })
    }

    fn lock_call(&self, data: &Path) -> io::Result<File> {
        let mut hasher = blake3::Hasher::new();
        // Each hook's payload may have its own time.
        let fields: Vec<_> = self.payload.iter().filter(|(key, _)| *key != "timestamp").collect();
        serde_json::to_writer(&mut hasher, &(self.event.name, &self.folder, fields))?;
        let folder = data.join("answers-v1");
        tenter_home::create_private(&folder)?;
        tenter_home::remove_old_files(&folder, "", NOTES_ARE_KEPT);
        let path = folder.join(hasher.finalize().to_hex().as_str());
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        Ok(file)
    }
}

impl SharedCall {
    /// What to answer if another hook has judged the call. If not, [`Self::leave`] must follow.
    pub fn earlier_answer(&mut self) -> Option<Answer> {
        let mut note: Value = serde_json::from_reader(io::BufReader::new(&self.file)).ok()?;
        let hooks = note.get_mut("hooks")?.as_array_mut()?;
        // A hook that gets the same payload again has a new call.
        if hooks.iter().any(|hook| *hook == self.hook) {
            let _ = self.file.set_len(0);
            return None;
        }
        hooks.push(self.hook.as_str().into());
        self.write(&note).ok()?;
        Some(Answer { reply: note["reply"].take(), warnings: Vec::new() })
    }

    /// Leaves this hook's answer for the others. If that fails, they judge the call too.
    pub fn leave(mut self, answer: &Answer) {
        let note = json!({"hooks": [&self.hook], "reply": (self.repeated)(&answer.reply)});
        let _ = self.write(&note);
    }

    fn write(&mut self, note: &Value) -> io::Result<()> {
        self.file.set_len(0)?;
        self.file.rewind()?;
        io::Write::write_all(&mut self.file, note.to_string().as_bytes())
    }
}

impl Run<'_> {
    /// Judges a call, and then wraps its command, so that no rule and no record sees the wrapper.
    pub(super) fn before_tool(
        &mut self,
        event: HostEvent,
        call: PreToolUse,
        project: &Path,
    ) -> PreToolUseReply {
        let masks = event.adapter.wraps(&call.tool_name) && self.chain.policy().redactor.is_some();
        let original = masks.then(|| call.tool_args.clone());
        let reply = self.hook(call);
        let runs = reply.permission_decision != Some(Decision::Deny);
        let Some(original) = original.filter(|_| runs) else { return reply };
        let mut args = reply.modified_args.clone().unwrap_or(original);
        match args["command"].as_str().map_or(Ok(None), |it| wrap_command(it, project)) {
            Ok(None) => reply,
            Ok(Some(line)) => {
                args["command"] = line.into();
                reply.args(args)
            }
            Err(error) => PreToolUseReply::deny(format!(
                "tenter cannot mask this command's output, since it cannot write to the temporary \
                 folder: {error}"
            )),
        }
    }
}
