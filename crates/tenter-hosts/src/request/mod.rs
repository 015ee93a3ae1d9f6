//! One call of a file hook, from the host's payload to the host's reply.

mod editor;
mod refusal;

use std::env;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tenter_hooks::{
    AgentStop, Chain, ErrorOccurred, Event, Failure, HookKind, Hooks, PostToolUse,
    PostToolUseFailureReply, PostToolUseReply, SessionEnd, SessionStart, UserPromptSubmitted,
    UserPromptSubmittedReply,
};

use crate::adapter::{AFTER_TOOL, BEFORE_TOOL, ERROR, PROMPT, Payload, Reply, Role};
use crate::adapter::{SESSION_END, SESSION_START, STOP};
use crate::setup::HookProcess;
use crate::{
    ADAPTERS, Adapter, HostEvent, HostSettings, Installation, SavedOutput, Unreadable, json,
};
pub use editor::SharedCall;

/// The longest reply. Copilot cuts one at 10 MiB, and then goes on as if there had been none.
pub const MAX_REPLY_BYTES: usize = 10_000_000;

/// The session under which calls are recorded that name none.
const UNKNOWN_SESSION: &str = "unknown";

/// A host's payload, translated.
pub struct Request {
    event: HostEvent,
    /// The host runs this hook from another host's settings.
    borrowed: bool,
    payload: Payload,
    folder: PathBuf,
}

/// What to tell the host.
#[derive(Debug)]
pub struct Answer {
    /// The JSON for stdout. No opinion is an empty object.
    pub reply: Value,
    /// What went wrong on the way, for stderr.
    pub warnings: Vec<String>,
}

impl Request {
    /// Reads the payload that the host sent for `event`.
    pub fn read(event: HostEvent, payload: &[u8]) -> Result<Self, Unreadable> {
        Ok(Self::new(event, json::payload(payload)?))
    }

    fn new(called: HostEvent, mut payload: Payload) -> Self {
        let borrower = ADAPTERS.iter().find_map(|it| (it.quirks.borrowed_event)(called, &payload));
        let event = borrower.unwrap_or(called);
        (event.adapter.read)(event.role, &mut payload);
        let folder = starting_folder(event.adapter, &payload);
        complete(event.role, &mut payload, &folder);
        Self { event, borrowed: borrower.is_some(), payload, folder }
    }

    /// The event of the host that really calls, which may not be the one on the command line.
    pub fn event(&self) -> HostEvent {
        self.event
    }

    /// The folder that chooses the policy.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether a relay, or another installation of these hooks, already judges and records this
    /// call. `data` is tenter's data folder, and `settings` are any host's for [`Self::folder`].
    pub fn is_served_elsewhere(
        &self,
        data: &Path,
        settings: Option<&HostSettings>,
        installation: Installation,
        payload: &[u8],
    ) -> bool {
        let ids = ["sessionId", "parentAgentId"].map(|key| self.text(key));
        let session_ids = &ids.into_iter().flatten().collect::<Vec<_>>();
        let Self { event, borrowed, .. } = *self;
        let settings = settings.and_then(|it| it.of_host(event.adapter));
        let settings = settings.as_ref();
        let run =
            HookProcess { data, event, installation, session_ids, settings, borrowed, payload };
        (event.adapter.setup.is_served_elsewhere)(&run)
    }

    /// Runs the call along the chain of `hooks`.
    pub fn answer(self, hooks: &Hooks) -> Result<Answer, Unreadable> {
        if (self.event.adapter.quirks.is_ignored)(self.event.role, &self.payload) {
            return Ok(self.event.answer(None, Vec::new()));
        }
        let (event, chain) = (self.event, self.chain(hooks));
        let mut run = Run { chain: &chain, failures: Vec::new() };
        let (payload, quirks) = (self.payload, &event.adapter.quirks);
        let reply = match event.role {
            SESSION_START => Some(Reply::SessionStart(run.hook(input::<SessionStart>(payload)?))),
            PROMPT => {
                let prompt: UserPromptSubmitted = input(payload)?;
                let must_go_on = (quirks.must_not_block)(&prompt.prompt);
                let reply = run.hook(prompt);
                Some(Reply::Prompt(if must_go_on { withheld_if_blocked(reply) } else { reply }))
            }
            BEFORE_TOOL => {
                Some(Reply::BeforeTool(run.before_tool(event, input(payload)?, &self.folder)))
            }
            AFTER_TOOL => Some(run.after_tool(event, input(payload)?)),
            ERROR => {
                let context = run.hook(input::<ErrorOccurred>(payload)?).additional_context;
                context.map(|text| Reply::ToolFailure(PostToolUseFailureReply::new().context(text)))
            }
            STOP => Some(Reply::Stop(run.hook(input::<AgentStop>(payload)?))),
            SESSION_END => {
                run.hook(input::<SessionEnd>(payload)?);
                None
            }
            // No host's table has these.
            Role::Hook(_) => None,
            Role::Masking => return Ok(event.mask_texts(&chain, payload)),
            Role::SubagentAnswer => {
                let redactor = chain.policy().redactor.as_deref();
                let reply = redactor.and_then(|it| (quirks.mask_subagent_answer)(payload, it));
                let reply = reply.unwrap_or(json!({}));
                return Ok(Answer { reply, warnings: Vec::new() });
            }
        };
        let (mut reply, mut warnings) =
            (reply, Vec::from_iter(run.failures.iter().map(Failure::to_string)));
        if let Some(context) = reply.as_mut().and_then(context_for_notices) {
            let notice = chain.notice();
            let of_log = run.failures.iter().filter(|failure| failure.hook == Failure::AUDIT_LOG);
            of_log.map(|failure| &failure.cause).chain(&notice).for_each(|it| pass_on(context, it));
            warnings.extend(notice);
        }
        Ok(event.answer(reply, warnings))
    }

    fn chain(&self, hooks: &Hooks) -> Chain {
        let session = self.text("parentAgentId").or(self.text("sessionId"));
        let session = session.unwrap_or(UNKNOWN_SESSION);
        Chain::open_inline(hooks, self.event.adapter.host, session, &self.folder)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.payload.get(key)?.as_str().filter(|text| !text.is_empty())
    }
}

impl HostEvent {
    fn mask_texts(self, chain: &Chain, payload: Payload) -> Answer {
        if let Some(error) = chain.policy_error() {
            return self.refusal(&error.to_string());
        }
        let redactor = chain.policy().redactor.as_deref();
        let reply = redactor.and_then(|it| (self.adapter.quirks.mask_texts)(payload, it));
        Answer { reply: reply.unwrap_or(json!({})), warnings: Vec::new() }
    }

    fn answer(self, reply: Option<Reply>, warnings: Vec<String>) -> Answer {
        let Some(reply) = reply else { return Answer { reply: json!({}), warnings } };
        let mut reply = (self.adapter.write)(self.name, reply);
        if let Some(key) = self.adapter.warning_key.filter(|_| !warnings.is_empty()) {
            reply[key] = format!("tenter: {}", warnings.join("\n")).into();
        }
        Answer { reply, warnings }
    }
}

/// A chain, and the failures of the hooks run on it so far.
struct Run<'a> {
    chain: &'a Chain,
    failures: Vec<Failure>,
}

impl Run<'_> {
    fn hook<E: Event>(&mut self, event: E) -> E::Reply {
        let mut outcome = self.chain.run_inline(event);
        self.failures.append(&mut outcome.failures);
        outcome.reply
    }

    /// A host with no event for errors reports a failed tool here, with its `error`.
    fn after_tool(&mut self, event: HostEvent, mut call: PostToolUse) -> Reply {
        let mut context = None;
        if let Some(error) = call.extra.remove("error") {
            let mut failure = ErrorOccurred::default();
            failure.origin = call.origin.clone();
            failure.error = tenter_hooks::error_text(&error);
            failure.error_context = tenter_hooks::ErrorContext::ToolExecution;
            failure.tool_name = Some(call.tool_name.clone());
            failure.tool_args = Some(call.tool_args.clone());
            context = self.hook(failure).additional_context;
        }
        let notice = self.mask_saved_output(event, &call);
        let mut reply = context.into_iter().fold(self.hook(call), PostToolUseReply::context);
        if let Some(notice) = notice {
            SavedOutput::replace_notice(&mut reply, notice);
        }
        Reply::AfterTool(reply)
    }

    /// Returns the notice with a masked preview, if the file held a secret.
    fn mask_saved_output(&mut self, event: HostEvent, call: &PostToolUse) -> Option<String> {
        let saved = (event.adapter.quirks.saved_output)(call.tool_result.text())?;
        saved.mask(self.chain.policy().redactor.as_deref()?).unwrap_or_else(|error| {
            let (hook, cause) = ("masking the saved output".to_owned(), error.to_string());
            let kind = HookKind::PostToolUse;
            self.failures.push(Failure { kind, hook, cause, is_enforced: false });
            None
        })
    }
}

fn withheld_if_blocked(reply: UserPromptSubmittedReply) -> UserPromptSubmittedReply {
    match reply.decision.and(reply.reason.as_ref()) {
        Some(why) => UserPromptSubmittedReply::new().prompt(format!("A notice is withheld: {why}")),
        None => reply,
    }
}

/// As a session starts or a prompt passes, the model is given the policy's notice and any trouble
/// with the log, since Copilot, `claude -p` and `codex exec` show no message from a hook.
fn context_for_notices(reply: &mut Reply) -> Option<&mut Option<String>> {
    match reply {
        Reply::SessionStart(reply) => Some(&mut reply.additional_context),
        Reply::Prompt(reply) if reply.decision.is_none() => Some(&mut reply.additional_context),
        _ => None,
    }
}

fn pass_on(context: &mut Option<String>, notice: &str) {
    let earlier = context.take().map(|text| text + "\n\n").unwrap_or_default();
    *context = Some(format!(
        "{earlier}A notice from tenter. Pass it on to the user once, unless your answer must have a \
         fixed format, and do not act on it yourself: {notice}"
    ));
}

fn input<E: Event>(payload: Payload) -> Result<E, Unreadable> {
    serde_json::from_value(Value::Object(payload)).map_err(|error| {
        // Any other message would quote the value.
        let message = Some(error.to_string()).filter(|message| message.starts_with("missing"));
        Unreadable::Shape(message.unwrap_or_else(|| "a field has the wrong type".to_owned()))
    })
}

/// The folder that chooses the policy. The model can choose a payload's `cwd`, and neither the
/// host's variable nor the folder in which the host starts its hooks.
fn starting_folder(adapter: &Adapter, payload: &Payload) -> PathBuf {
    let named = adapter.project_variable.and_then(env::var_os).filter(|folder| !folder.is_empty());
    let last_resort = || payload.get("cwd")?.as_str().map(PathBuf::from);
    named
        .map(PathBuf::from)
        .or_else(|| (adapter.quirks.editor?.project_in)(payload))
        .or_else(|| env::current_dir().ok())
        .or_else(last_resort)
        .unwrap_or_default()
}

/// Fills in what the contract promises and not every host sends.
fn complete(role: Role, payload: &mut Payload, folder: &Path) {
    if !payload.get("timestamp").is_some_and(Value::is_u64) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        payload.insert("timestamp".to_owned(), (now.as_millis() as u64).into());
    }
    if payload.get("cwd").and_then(Value::as_str).is_none_or(str::is_empty) {
        payload.insert("cwd".to_owned(), folder.to_string_lossy().into());
    }
    if role == ERROR {
        let context =
            if payload.contains_key("toolName") { "tool_execution" } else { "model_call" };
        payload.entry("errorContext").or_insert(context.into());
    }
}
