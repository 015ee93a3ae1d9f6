//! Messages other than events that quote a session: its tasks, summaries and pending requests.

use serde_json::Value;

use super::connection::Connection;
use super::session::Session;
use crate::event::text;
use crate::wire::Message;

/// Other replies are left alone: some carry credentials that the application has asked for.
pub(super) fn quotes_the_session(method: &str) -> bool {
    ["session.history.", "session.tasks.", "session.permissions.pendingRequests"]
        .iter()
        .any(|family| method.starts_with(family))
}

impl Connection {
    /// These describe background tasks, with their commands and their latest output.
    pub(super) fn show_host_event(&self, mut message: Message) {
        let mut params = message.pruned("params");
        let id = text(&params["scope"]["sessionId"]);
        if let Some(session) = self.relay.session(id).or_else(|| self.relay.closed_session(id)) {
            let task = params.pointer_mut("/payload/taskJson");
            let is_screened = task.is_some_and(|task| session.screen_encoded_task(task));
            if session.mask(&mut params) || is_screened {
                message.set("params", &params);
            }
        }
        self.application.send(message);
    }

    /// The event that reports the name must not wait for a prompt, which may never be run.
    pub(super) fn pass_name(&self, request: Message) {
        if let Some(session) = self.session_of(&request) {
            session.state.lock().screen.expect_name(text(&request.pruned("params")["name"]));
        }
        self.pass_up(request);
    }

    pub(super) fn screen_reply(&self, request: Message) {
        let Some(session) = self.session_of(&request) else { return self.pass_up(request) };
        let asked_about = text(&request.pruned("params")["id"]).to_owned();
        self.runtime.forward_with(request, &self.application, move |reply| {
            let mut result = reply.pruned("result");
            let is_screened = session.screen_tasks(&mut result, &asked_about);
            if session.mask(&mut result) || is_screened {
                reply.set("result", &result);
            }
        });
    }
}

impl Session {
    /// Screens each task in a result. A report of progress does not name its task.
    fn screen_tasks(&self, result: &mut Value, asked_about: &str) -> bool {
        let screen = &self.state.lock().screen;
        let mut is_screened = false;
        for (name, value) in result.as_object_mut().into_iter().flatten() {
            let reports = match (name.as_str(), value) {
                ("tasks", Value::Array(tasks)) => tasks.as_mut_slice(),
                ("task" | "progress", report) => std::slice::from_mut(report),
                _ => continue,
            };
            for report in reports {
                let id = report["id"].as_str().unwrap_or(asked_about).to_owned();
                is_screened |= screen.screen_task(&id, report);
            }
        }
        is_screened
    }

    fn screen_encoded_task(&self, json: &mut Value) -> bool {
        let Ok(mut task) = serde_json::from_str::<Value>(text(json)) else { return false };
        let id = text(&task["id"]).to_owned();
        let is_screened = self.state.lock().screen.screen_task(&id, &mut task);
        if is_screened {
            *json = task.to_string().into();
        }
        is_screened
    }
}
