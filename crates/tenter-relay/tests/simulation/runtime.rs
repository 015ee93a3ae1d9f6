//! Plays runtime 1.0.102 with one session, and takes every liberty that the real one takes.
//!
//! It serves requests in any order. Hook calls and replies overtake events. It asks each attached
//! client in turn, and runs a tool unless one of them denies it: a lost connection does not.

use std::collections::VecDeque;

use serde_json::{Value, json};
use tenter_wire::{Message, text};

use crate::chain::{SUPPRESSES, verdict_on};
use crate::checks::{Checks, SECRET};
use crate::random::Random;

/// Stands for a lone surrogate until the message is written.
const HALF_AN_EMOJI: &str = "HALF_AN_EMOJI";

#[derive(Default)]
pub(crate) struct Runtime {
    seed: u64,
    pub(crate) now: u64,
    pub(crate) connections: Vec<Connection>,
    /// Requests that it has read and not yet served, with their connections.
    pub(crate) unserved: Vec<(usize, Message)>,
    pub(crate) history: Vec<Value>,
    /// The ids of the prompts' `user.message` events since the world last looked.
    pub(crate) new_messages: Vec<String>,
    attached: Vec<usize>,
    has_started: bool,
    queued: VecDeque<String>,
    steering: Vec<String>,
    step: Option<Step>,
    hook: Option<Hook>,
    turn: Turn,
    /// Aborts, closes and prompts with `wait`, which are answered when the work is over.
    deferred: Vec<(usize, Message)>,
    last_number: u64,
    /// The position of the latest prompt or abort, in the order in which the relay got them.
    last_position: u64,
    is_stopped: bool,
}

#[derive(Default)]
pub(crate) struct Connection {
    pub(crate) input: VecDeque<Message>,
    pub(crate) output: VecDeque<Message>,
    /// Events that have been emitted and not yet written.
    pub(crate) events: VecDeque<Message>,
    is_closed: bool,
}

#[derive(Default)]
struct Turn {
    is_aborted: bool,
    is_suppressed: bool,
    error: String,
}

/// What the agent does next. Most follow a hook, whose output they use.
enum Step {
    TakePrompt,
    AskAboutPrompt(String),
    BeginTurn(String),
    CallModel,
    RunTool(u64),
    FinishTool(u64),
    Fail,
    Shutdown,
}

struct Hook {
    id: u64,
    kind: &'static str,
    input: Value,
    unasked: VecDeque<usize>,
    asking: Option<usize>,
    output: Value,
}

impl Runtime {
    pub(crate) fn new(seed: u64, connections: usize) -> Self {
        let connections = (0..connections).map(|_| Connection::default()).collect();
        Self { seed, connections, ..Self::default() }
    }

    pub(crate) fn die(&mut self) {
        *self = Self { now: self.now, ..Self::new(self.seed, self.connections.len()) };
    }

    pub(crate) fn read(&mut self, connection: usize) {
        let Some(message) = self.connections[connection].input.pop_front() else { return };
        if message.method().is_some() {
            return self.unserved.push((connection, message));
        }
        let is_awaited =
            |hook: &&mut Hook| hook.asking == Some(connection) && message.pruned("id") == hook.id;
        let hook = self.hook.as_mut().filter(is_awaited).expect("each hook call gets one answer");
        hook.asking = None;
        let output = message.pruned("result")["output"].take();
        if output["permissionDecision"] == "deny" {
            hook.unasked.clear();
        }
        if hook.output.is_null()
            || output["permissionDecision"] == "deny"
            || output["decision"] == "block"
        {
            hook.output = output;
        }
    }

    /// The relay has closed a connection. The session goes on without it.
    pub(crate) fn disconnect(&mut self, connection: usize) {
        while !self.connections[connection].input.is_empty() {
            self.read(connection);
        }
        self.connections[connection] = Connection { is_closed: true, ..Connection::default() };
        self.attached.retain(|attached| *attached != connection);
        self.hook
            .iter_mut()
            .for_each(|hook| _ = hook.asking.take_if(|asking| *asking == connection));
    }

    pub(crate) fn serve(&mut self, random: &mut Random, checks: &mut Checks) {
        let at = random.below(self.unserved.len());
        let (connection, request) = self.unserved.remove(at);
        let (method, params) = (request.method().unwrap_or_default(), request.pruned("params"));
        let is_closing = matches!(self.step, Some(Step::Shutdown));
        let result = match method {
            "sessions.readPersistedEvents" => json!({"events": self.history}),
            "session.create" | "session.resume" if is_closing || random.one_in(30) => {
                return self.write(connection, request.refuse(-1, "not now"));
            }
            "session.create" | "session.resume" => {
                assert_eq!(params["hooks"], true);
                if self.attached.contains(&connection) {
                    checks.reach("resume of an open session");
                } else {
                    self.attached.push(connection);
                }
                self.emit("session.resume", json!({}), true);
                json!({"sessionId": "s"})
            }
            _ if self.attached.is_empty() => {
                return self.write(connection, request.refuse(-1, "Session not found"));
            }
            // It tells no client.
            "sessions.close" => {
                checks.reach("close for every client");
                self.attached.clear();
                self.deferred.push((connection, request));
                return self.shut_down();
            }
            "session.destroy" | "session.detach" if self.attached == [connection] => {
                self.deferred.push((connection, request));
                return self.shut_down();
            }
            "session.destroy" | "session.detach" => {
                if self.step.is_some() {
                    checks.reach("client leaves during a turn");
                }
                self.attached.retain(|attached| *attached != connection);
                json!({})
            }
            "session.log" => {
                let data = json!({"infoType": params["type"], "message": params["message"]});
                json!({"eventId": self.emit("session.info", data, params["ephemeral"] != true)})
            }
            "session.send" | "session.sendMessages" | "session.abort" if !is_closing => {
                self.check_order(at, method, &params, checks);
                if self.start_or_stop(method, &params, checks) {
                    return self.deferred.push((connection, request));
                }
                json!({})
            }
            "session.sendSystemNotification" => {
                checks.reach("context sent again");
                json!({})
            }
            _ => json!({}),
        };
        self.write(connection, request.reply(&result));
    }

    pub(crate) fn can_work(&self) -> bool {
        self.step.is_some() && self.hook.as_ref().is_none_or(|hook| hook.asking.is_none())
    }

    pub(crate) fn can_expire(&self) -> bool {
        self.step.is_none() && !self.attached.is_empty() && self.unserved.is_empty()
    }

    /// Closes the session. A hook call that is pending still gets its answer first.
    pub(crate) fn shut_down(&mut self) {
        self.step = Some(Step::Shutdown);
        if self.hook.is_none() {
            self.call_hook("sessionEnd", json!({}));
        }
    }

    /// Asks the next client about the pending hook, or takes the agent's next step.
    pub(crate) fn work(&mut self, random: &mut Random, checks: &mut Checks) {
        let mut output = Value::Null;
        if let Some(mut hook) = self.hook.take() {
            hook.unasked.retain(|connection| self.attached.contains(connection));
            if let Some(connection) = hook.unasked.pop_front() {
                let mut call =
                    message("hooks.invoke", json!({"hookType": hook.kind, "input": hook.input}));
                call.set("id", &hook.id);
                hook.asking = Some(connection);
                self.hook = Some(hook);
                return self.write(connection, call);
            }
            output = hook.output;
            let summary = json!({"decision": output["decision"], "modifiedResult": output.get("modifiedResult").map(|_| true)});
            let end = json!({"hookType": hook.kind, "hookInvocationId": hook.id.to_string(), "output": summary});
            self.emit("hook.end", end, true);
        }
        let step = self.step.take().expect("only a runtime with a step works");
        self.step = self.take_step(step, &output, random, checks);
        if self.step.is_none() {
            for (connection, request) in std::mem::take(&mut self.deferred) {
                self.write(connection, request.reply(&json!({})));
            }
        }
    }

    fn take_step(
        &mut self,
        step: Step,
        output: &Value,
        random: &mut Random,
        checks: &mut Checks,
    ) -> Option<Step> {
        match step {
            Step::TakePrompt => {
                self.queued.extend(self.steering.drain(..));
                let Some(prompt) = self.queued.pop_front() else { return self.go_idle() };
                if !std::mem::replace(&mut self.has_started, true) {
                    self.emit("session.title_changed", json!({"title": prompt}), false);
                    self.call_hook("sessionStart", json!({}));
                }
                Some(Step::AskAboutPrompt(prompt))
            }
            Step::AskAboutPrompt(prompt) => {
                self.call_hook("userPromptSubmitted", json!({"prompt": prompt}));
                Some(Step::BeginTurn(prompt))
            }
            Step::BeginTurn(prompt) if output["decision"] == "block" => {
                checks.reach("blocked prompt");
                checks.withhold(name_in(&prompt));
                Some(Step::TakePrompt)
            }
            Step::BeginTurn(_) | Step::CallModel | Step::RunTool(_) if self.turn.is_aborted => {
                Some(Step::TakePrompt)
            }
            Step::BeginTurn(prompt) => {
                self.turn = Turn::default();
                self.read_prompt(&prompt, "idle");
                Some(Step::CallModel)
            }
            Step::CallModel => Some(self.call_model(random, checks)),
            Step::RunTool(number) => Some(self.run_tool(number, output, random, checks)),
            Step::FinishTool(number) => {
                let original = format!("<output {number}>");
                let replacement = output["modifiedResult"]["textResultForLlm"].as_str();
                if replacement.is_some() || output["suppressOutput"] == true {
                    checks.withhold(&original);
                }
                let content = replacement.map_or(format!("{original} {SECRET}"), str::to_owned);
                self.complete_tool(number, &content);
                Some(Step::CallModel)
            }
            Step::Fail => {
                self.emit("session.error", json!({"message": self.turn.error}), true);
                Some(Step::TakePrompt)
            }
            Step::Shutdown => {
                self.emit("session.shutdown", json!({}), true);
                (self.has_started, self.turn) = (false, Turn::default());
                self.attached.clear();
                self.queued.clear();
                self.steering.clear();
                None
            }
        }
    }

    fn call_model(&mut self, random: &mut Random, checks: &mut Checks) -> Step {
        for prompt in std::mem::take(&mut self.steering) {
            checks.reach("steering");
            assert_ne!(verdict_on(&prompt, self.seed), 0, "the model reads the blocked {prompt}");
            self.read_prompt(&prompt, "steering");
        }
        self.emit("assistant.turn_start", json!({}), true);
        let number = self.number();
        match random.below(5) {
            0 | 1 => {
                let arguments = json!({"command": format!("<tool {number}>")});
                let start = json!({"toolCallId": number.to_string(), "toolName": "bash", "arguments": arguments});
                self.emit("tool.execution_start", start, true);
                self.call_hook("preToolUse", json!({"toolName": "bash", "toolArgs": arguments}));
                Step::RunTool(number)
            }
            2 => {
                self.turn.error = format!("<error {number}>");
                if verdict_on(&self.turn.error, self.seed) <= SUPPRESSES {
                    checks.withhold(&self.turn.error);
                }
                self.emit("model.call_failure", json!({"errorMessage": self.turn.error}), false);
                self.call_hook("errorOccurred", json!({"error": {"message": self.turn.error}}));
                Step::Fail
            }
            _ => {
                let answer = format!("<answer {number}>");
                if self.turn.is_suppressed {
                    checks.withhold(&answer);
                }
                self.emit(
                    "assistant.message",
                    json!({"content": with_secret(&answer, random, checks)}),
                    true,
                );
                Step::TakePrompt
            }
        }
    }

    fn run_tool(
        &mut self,
        number: u64,
        verdict: &Value,
        random: &mut Random,
        checks: &mut Checks,
    ) -> Step {
        if verdict["permissionDecision"] == "deny" {
            checks.reach("denied tool");
            self.complete_tool(number, "denied");
            return Step::CallModel;
        }
        let tool = format!("<tool {number}>");
        checks.tool_runs(&tool);
        let (live, result) = (format!("<live {number}>"), format!("<output {number}>"));
        if verdict["suppressOutput"] == true {
            [&live, &result].into_iter().for_each(|text| checks.withhold(text));
        }
        let (chunk, result) =
            (with_secret(&live, random, checks), with_secret(&result, random, checks));
        self.emit(
            "tool.shell_output",
            json!({"toolCallId": number.to_string(), "text": chunk}),
            false,
        );
        let arguments = verdict.get("modifiedArgs").cloned().unwrap_or(json!({"command": tool}));
        let result = json!({"textResultForLlm": result});
        self.call_hook(
            "postToolUse",
            json!({"toolName": "bash", "toolArgs": arguments, "toolResult": result}),
        );
        Step::FinishTool(number)
    }

    /// `at` is how many unserved requests were read before this one.
    fn check_order(&mut self, at: usize, method: &str, params: &Value, checks: &mut Checks) {
        if checks.has_early_timers {
            return;
        }
        let is_context = |(_, request): &(usize, Message)| {
            request.method() == Some("session.sendSystemNotification")
        };
        assert!(
            method == "session.abort" || !self.unserved[..at].iter().any(is_context),
            "a prompt overtook context"
        );
        if let Some(position) = params["position"].as_u64() {
            assert!(position > self.last_position, "{method} {params} was overtaken");
            self.last_position = position;
            self.is_stopped = method == "session.abort";
        }
        assert!(
            method != "session.sendMessages" || !self.is_stopped,
            "a retry starts after an abort"
        );
    }

    /// Returns whether the reply has to wait until the agent is idle.
    fn start_or_stop(&mut self, method: &str, params: &Value, checks: &mut Checks) -> bool {
        let is_busy = self.step.is_some();
        let prompt = text(&params["prompt"]).to_owned();
        match method {
            "session.abort" => {
                checks.reach("abort");
                self.queued.clear();
                self.steering.clear();
                self.turn.is_aborted = is_busy;
                self.emit("abort", json!({}), true);
                return is_busy;
            }
            "session.sendMessages" => {
                checks.reach("retry");
                self.step.get_or_insert(Step::CallModel);
            }
            _ if is_busy && params["mode"] == "immediate" => self.steering.push(prompt),
            _ => {
                self.queued.push_back(prompt);
                self.step.get_or_insert(Step::TakePrompt);
            }
        }
        !is_busy && params["wait"] == true
    }

    fn read_prompt(&mut self, prompt: &str, delivery: &str) {
        self.turn.is_suppressed |= verdict_on(prompt, self.seed) == SUPPRESSES;
        let id = self.emit("user.message", json!({"content": prompt, "delivery": delivery}), true);
        self.new_messages.push(id);
    }

    fn complete_tool(&mut self, number: u64, content: &str) {
        let data = json!({"toolCallId": number.to_string(), "result": {"content": content}});
        self.emit("tool.execution_complete", data, true);
    }

    fn go_idle(&mut self) -> Option<Step> {
        let data = json!({"aborted": std::mem::take(&mut self.turn.is_aborted)});
        self.emit("assistant.idle", data.clone(), false);
        self.emit("session.idle", data, false);
        None
    }

    fn call_hook(&mut self, kind: &'static str, input: Value) {
        let id = self.number();
        self.emit(
            "hook.start",
            json!({"hookType": kind, "hookInvocationId": id.to_string(), "input": input}),
            true,
        );
        let unasked = self.attached.iter().copied().collect();
        self.hook = Some(Hook { id, kind, input, unasked, asking: None, output: Value::Null });
    }

    /// Returns the event's id.
    fn emit(&mut self, kind: &str, data: Value, is_stored: bool) -> String {
        self.now += 1;
        let id = format!("event {}", self.number());
        let (seconds, milliseconds) = (self.now / 1000, self.now % 1000);
        let time =
            format!("1970-01-01T00:{:02}:{:02}.{milliseconds:03}Z", seconds / 60, seconds % 60);
        let event = json!({"id": id, "type": kind, "data": data, "timestamp": time, "ephemeral": !is_stored});
        let notification = message("session.event", json!({"event": event}));
        for connection in &self.attached {
            self.connections[*connection].events.push_back(notification.clone());
        }
        self.history.extend(is_stored.then_some(event));
        id
    }

    fn write(&mut self, connection: usize, message: Message) {
        let connection = &mut self.connections[connection];
        connection.output.extend((!connection.is_closed).then_some(message));
    }

    fn number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}

fn message(method: &str, mut params: Value) -> Message {
    params["sessionId"] = "s".into();
    let body =
        format!(r#"{{"method":"{method}","params":{params}}}"#).replace(HALF_AN_EMOJI, r"\ud83d");
    Message::from_body(body.as_bytes()).expect("it is JSON")
}

/// Now and then the text is also cut off in the middle of an emoji.
fn with_secret(text: &str, random: &mut Random, checks: &mut Checks) -> String {
    if !random.one_in(4) {
        return format!("{text} {SECRET}");
    }
    checks.reach("lone surrogate");
    format!("{text} {SECRET}{HALF_AN_EMOJI}")
}

/// `<prompt 3>` in `<prompt 3> and more`.
fn name_in(text: &str) -> &str {
    text.split_inclusive('>').next().unwrap_or(text)
}
