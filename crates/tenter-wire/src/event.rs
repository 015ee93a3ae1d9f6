//! One event of a session.

use serde_json::{Value, json};

use crate::json::{Fidelity, Parsed, text};
use crate::message::Message;

/// The `event` of a `session.event` notification, or an entry of a session's history.
#[derive(Clone, Debug)]
pub struct Event {
    json: Value,
    /// The notification that brought it, for as long as that says exactly what `json` says.
    notification: Option<Message>,
}

impl Event {
    /// An event with this JSON.
    pub fn new(json: Value) -> Self {
        Self { json, notification: None }
    }

    /// An event that is in no history.
    pub fn transient(kind: &str, data: Value, id: &str, timestamp: &str) -> Self {
        let mut json = json!({"type": kind, "id": id, "timestamp": timestamp, "parentId": null, "ephemeral": true});
        json["data"] = data;
        Self::new(json)
    }

    /// Reads a `session.event` notification, and returns the session's id with the event.
    pub fn from_notification(notification: Message) -> (String, Self) {
        let Parsed { value: mut params, fidelity } = notification.parse("params");
        let json = params.get_mut("event").map(Value::take).unwrap_or_default();
        let notification = (fidelity == Fidelity::Exact).then_some(notification);
        (text(&params["sessionId"]).to_owned(), Self { json, notification })
    }

    /// The notification for this event. An unchanged event keeps the bytes that it came with.
    pub fn into_notification(self, session_id: &str) -> Message {
        self.notification.unwrap_or_else(|| {
            let params = Value::from_iter([("sessionId", session_id.into()), ("event", self.json)]);
            Message::call("session.event", &params)
        })
    }

    /// The size of the event as JSON, in bytes.
    pub fn size(&self) -> usize {
        self.notification.as_ref().map_or_else(|| self.json.to_string().len(), Message::size)
    }

    /// The event's `type`, such as `assistant.message`.
    pub fn kind(&self) -> &str {
        text(&self.json["type"])
    }

    /// The event's `data`.
    pub fn data(&self) -> &Value {
        &self.json["data"]
    }

    /// A text field of the data; empty if there is none.
    pub fn field(&self, name: &str) -> &str {
        text(&self.data()[name])
    }

    /// The event's `id`.
    pub fn id(&self) -> &str {
        text(&self.json["id"])
    }

    /// The time in RFC 3339, which sorts as text.
    pub fn timestamp(&self) -> &str {
        text(&self.json["timestamp"])
    }

    /// The subagent's id, or `""` for the root agent.
    pub fn agent(&self) -> &str {
        text(&self.json["agentId"])
    }

    /// Whether it concerns the root agent.
    pub fn is_root(&self) -> bool {
        self.agent().is_empty()
    }

    /// Whether the runtime keeps it in the session's history.
    pub fn is_stored(&self) -> bool {
        self.json["ephemeral"] != true
    }

    /// Sets a field of the data.
    pub fn set_field(&mut self, name: &str, value: impl Into<Value>) {
        let value = value.into();
        self.edit(|data| match data.as_object_mut() {
            Some(fields) if fields.get(name) != Some(&value) => {
                fields.insert(name.to_owned(), value);
                true
            }
            _ => false,
        });
    }

    /// Changes the data. `change` says whether it did.
    pub fn edit(&mut self, change: impl FnOnce(&mut Value) -> bool) {
        if self.json.get_mut("data").is_some_and(change) {
            self.notification = None;
        }
    }

    /// The whole event.
    pub fn into_json(self) -> Value {
        self.json
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed_on(data: &str) -> (String, String) {
        let body = format!(
            r#"{{"method":"session.event","params":{{"sessionId":"s","event":{{"data":{data}}}}}}}"#
        );
        let (session, event) =
            Event::from_notification(Message::from_body(body.as_bytes()).unwrap());
        (body, serde_json::to_string(&event.into_notification(&session)).unwrap())
    }

    #[test]
    fn an_unchanged_event_keeps_its_bytes() {
        let (received, sent) = passed_on(r#"{"n": 1.50}"#);
        assert_eq!(received, sent);
    }

    #[test]
    fn what_could_not_be_parsed_is_not_passed_on() {
        let (_, sent) = passed_on(&format!(r#"{}"unseen"{}"#, "[".repeat(200), "]".repeat(200)));
        assert!(!sent.contains("unseen"));
    }
}
