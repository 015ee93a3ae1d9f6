//! `preToolUse` and `postToolUse`.

use serde_json::{Value, json};
use tenter_hooks::{Decision, PostToolUse, PostToolUseReply, PreToolUse, ToolResult};
use tenter_hosts::SavedOutput;

use crate::event::text;
use crate::relay::invocation::{Call, output};
use crate::relay::session::Session;
use crate::screen::{CallKey, Visibility};

impl Session {
    pub(super) async fn before_tool(&self, call: &Call) -> Value {
        let input = call.input();
        let mut reply = self.answer::<PreToolUse>(call, |_| {}).await;
        let rewritten = reply.modified_args.as_ref().filter(|args| **args != input["toolArgs"]);
        let rewritten =
            rewritten.map(|args| CallKey::new(call.agent(), text(&input["toolName"]), args));
        if rewritten.is_some() && reply.permission_decision == Some(Decision::Ask) {
            self.ask_permission(input, &mut reply).await;
        }
        self.keep_context(call, reply.additional_context.as_deref());
        let seen = if reply.suppress_output { Visibility::Hidden } else { Visibility::Shown };
        self.state.lock().screen.calls.judged(CallKey::of_hook(input), rewritten, seen);
        output(&reply)
    }

    pub(super) async fn after_tool(&self, call: &Call) -> Value {
        let mut reply = self.answer::<PostToolUse>(call, |_| {}).await;
        self.mask_saved_output(call, &mut reply).await;
        let mut seen = Visibility::Shown;
        if let Some(result) = &mut reply.modified_result {
            let mut original = call.input()["toolResult"].clone();
            self.mask(&mut original);
            // A result that is only masked needs no more: its events are masked alike.
            if json!(result) != original {
                replace_copies(result, &original);
                seen = Visibility::Replaced;
            }
        }
        if reply.suppress_output {
            seen = Visibility::Hidden;
        }
        self.state.lock().screen.calls.restrict(&CallKey::of_hook(call.input()), seen);
        output(&reply)
    }

    /// The runtime forgets this context if the next model call fails. Only the root agent goes on then.
    pub(super) fn keep_context(&self, call: &Call, context: Option<&str>) {
        if let Some(context) = context.filter(|_| call.agent().is_empty()) {
            self.state.lock().turns.contexts.add_for_tool(context.to_owned());
        }
    }

    /// Where the result is still the runtime's notice of a long output, masks the file behind it.
    async fn mask_saved_output(&self, call: &Call, reply: &mut PostToolUseReply) {
        let original = text(&call.input()["toolResult"]["textResultForLlm"]);
        let Some(redactor) =
            self.redactor().filter(|_| SavedOutput::announced_in(original).is_some())
        else {
            return;
        };
        let (redactor, notice) = (redactor.clone(), original.to_owned());
        let advice = redactor.notice().to_owned();
        let mask = move || {
            SavedOutput::announced_in(&notice).map_or(Ok(None), |saved| saved.mask(&*redactor))
        };
        let masked =
            tokio::task::spawn_blocking(mask).await.map_err(std::io::Error::other).flatten();
        match masked {
            Ok(Some(notice)) => {
                SavedOutput::replace_notice(reply, notice);
                reply.additional_context.get_or_insert(advice);
            }
            Ok(None) => {}
            // What the agent reads of the file is masked all the same, as any result is.
            Err(error) => {
                self.warn("hook_failed", &format!("a saved output stays unmasked on disk: {error}"))
            }
        }
    }
}

/// The output that withholds a result about which nothing is known.
pub(in crate::relay) fn withheld_result(mut reply: PostToolUseReply) -> Value {
    if let Some(result) = &mut reply.modified_result {
        replace_copies(result, &Value::Null);
    }
    output(&reply)
}

/// The runtime lays a replacement over the original, whose other fields repeat its text and are
/// shown in events. So each of them is replaced too, unless a hook has set it on purpose.
fn replace_copies(result: &mut ToolResult, original: &Value) {
    let mut text = result.text().to_owned();
    if let Some(data) = result.result_for_assistant.take() {
        text = format!("{text}\n\n{data}").trim_start().to_owned();
    }
    let is_unknown = original.is_null();
    let copies = [
        ("sessionLog", json!(text), true),
        ("contents", contents(&text, &original["contents"]), true),
        ("error", json!(text), false),
        ("structuredContent", json!({}), false),
        ("toolTelemetry", metrics(&original["toolTelemetry"]), false),
    ];
    for (field, replacement, is_usual) in copies {
        let is_stale = result.extra.get(field).is_none_or(|value| *value == original[field]);
        if is_stale && (original.get(field).is_some() || is_unknown && is_usual) {
            result.extra.insert(field.to_owned(), replacement);
        }
    }
    // A hook that kept the images has kept them on purpose.
    if original.get("binaryResultsForLlm").is_some() {
        result.extra.entry("binaryResultsForLlm").or_insert(json!([]));
    }
    result.text_result_for_llm = Some(text);
}

/// A tool may put any text in its telemetry. Its figures stay.
fn metrics(telemetry: &Value) -> Value {
    telemetry.get("metrics").map_or(json!({}), |metrics| json!({"metrics": metrics}))
}

/// A shell's exit code is read from its entry, so that stays.
fn contents(text: &str, original: &Value) -> Value {
    let exit =
        original.as_array().into_iter().flatten().find(|entry| entry["type"] == "shell_exit");
    let Some(mut exit) = exit.cloned() else { return json!([{"type": "text", "text": text}]) };
    exit["outputPreview"] = text.into();
    json!([exit])
}
