//! Plays an application, which uses the one session in any way and leaves at any moment.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Value, json};
use tenter_wire::{Message, text};

use crate::checks::{Checks, SECRET};
use crate::random::Random;

pub(crate) struct Application {
    /// What it has written and the relay has not read.
    pub(crate) output: VecDeque<Message>,
    /// The hook calls and permission requests that it has yet to answer.
    pub(crate) unanswered: Vec<Message>,
    pub(crate) has_hung_up: bool,
    /// The method of each request that awaits its reply.
    pub(crate) requests: HashMap<u64, &'static str>,
    pub(crate) seen_events: HashSet<String>,
    /// Whether it has opened the session and not asked to close it.
    pub(crate) is_attached: bool,
    last_id: u64,
    steps_left: usize,
    awaits_replies: bool,
    wants_hooks: bool,
    /// It leaves some hook calls unanswered for ever.
    hangs: bool,
}

impl Application {
    pub(crate) fn new(random: &mut Random, hangs: bool) -> Self {
        Self {
            output: VecDeque::new(),
            unanswered: Vec::new(),
            has_hung_up: false,
            requests: HashMap::new(),
            seen_events: HashSet::new(),
            is_attached: false,
            last_id: 0,
            steps_left: 2 + random.below(7),
            awaits_replies: false,
            wants_hooks: !random.one_in(4),
            hangs,
        }
    }

    pub(crate) fn can_act(&self) -> bool {
        !self.has_hung_up && (!self.awaits_replies || self.requests.is_empty())
    }

    /// Takes its next step. `number` is unique in the run.
    pub(crate) fn act(&mut self, number: u64, session_exists: bool, random: &mut Random) {
        let Some(steps_left) = self.steps_left.checked_sub(1) else {
            return self.has_hung_up = true;
        };
        self.steps_left = steps_left;
        let open = if session_exists { "session.resume" } else { "session.create" };
        let options = json!({"hooks": self.wants_hooks, "requestPermission": true});
        let prompt = format!("<prompt {number}> {SECRET}");
        let (method, params) = match random.below(14) {
            _ if self.last_id == 0 => (open, options),
            0..=5 if !self.is_attached && self.requests.is_empty() => (open, options),
            0..=3 => ("session.send", json!({"prompt": prompt, "wait": random.one_in(4)})),
            4..=7 => ("session.send", json!({"prompt": prompt, "mode": "immediate"})),
            8 => ("session.abort", json!({})),
            9 | 10 => ("sessions.readPersistedEvents", json!({})),
            11 => (open, options),
            _ if random.one_in(4) => ("sessions.close", json!({})),
            _ => ("session.destroy", json!({})),
        };
        self.request(method, params);
        self.awaits_replies = !random.one_in(3);
    }

    /// Answers one of the calls that wait.
    pub(crate) fn answer(&mut self, random: &mut Random) {
        let call = self.unanswered.swap_remove(random.below(self.unanswered.len()));
        if call.method() == Some("session.event") {
            let kind = if random.one_in(3) { "reject" } else { "approve-once" };
            let id = call.pruned("params")["event"]["data"]["requestId"].take();
            let verdict = json!({"requestId": id, "result": {"kind": kind}});
            self.request("session.permissions.handlePendingPermissionRequest", verdict);
        } else if random.one_in(20) {
            self.output.push_back(call.refuse(-1, "it broke"));
        } else if !(self.hangs && random.one_in(6)) {
            self.output.push_back(call.reply(&json!({"output": null})));
        }
    }

    pub(crate) fn receive(&mut self, message: Message, checks: &mut Checks) {
        match message.method() {
            None => {
                let method = self.requests.remove(&message.read("id").expect("a reply has an id"));
                let method = method.expect("each request gets one reply");
                let is_closing = self.requests.values().any(|method| *method == "session.destroy");
                let has_opened =
                    matches!(method, "session.create" | "session.resume") && !message.is_error();
                checks.opens += usize::from(has_opened);
                self.is_attached |= has_opened && !is_closing;
                checks.shown_in_history.push_str(message.raw("result").get());
            }
            Some("session.event") => {
                checks.shown_live.push_str(message.raw("params").get());
                let event = message.pruned("params")["event"].take();
                // After its own close and resume, an application may get a copy without text.
                let is_new = self.seen_events.insert(text(&event["id"]).to_owned());
                assert!(is_new || !event.to_string().contains('<'), "an event came twice: {event}");
                if event["type"] == "permission.requested" {
                    self.unanswered.push(message);
                }
            }
            Some(_) => self.unanswered.push(message),
        }
    }

    fn request(&mut self, method: &'static str, mut params: Value) {
        self.is_attached &= method != "session.destroy";
        self.last_id += 1;
        params["sessionId"] = "s".into();
        let mut request = Message::call(method, &params);
        request.set("id", &self.last_id);
        self.requests.insert(self.last_id, method);
        self.output.push_back(request);
    }
}
