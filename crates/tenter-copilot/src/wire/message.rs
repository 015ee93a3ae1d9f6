//! One JSON-RPC message, parsed no deeper than routing needs.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::Error;

/// Leaves room below `serde_json`'s limit of 128 for the envelope around a value.
const MAX_DEPTH: usize = 100;

/// JSON-RPC error codes.
pub(crate) mod code {
    pub(crate) const PARSE: i64 = -32700;
    pub(crate) const NO_SUCH_METHOD: i64 = -32601;
    pub(crate) const INTERNAL: i64 = -32603;
    pub(crate) const UNAUTHENTICATED: i64 = -32001;
    /// The side that should have answered is gone.
    pub(crate) const DISCONNECTED: i64 = -32097;
}

/// A request, reply or notification. Each member keeps its own bytes until it is replaced, so
/// what the relay does not look at passes through exactly, at any depth.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    method: Option<String>,
    members: BTreeMap<String, Box<RawValue>>,
}

impl Message {
    pub(crate) fn parse(body: &[u8]) -> serde_json::Result<Self> {
        let members: BTreeMap<String, Box<RawValue>> = serde_json::from_slice(body)?;
        let method =
            members.get("method").map(|raw| serde_json::from_str(raw.get())).transpose()?;
        Ok(Self { method, members })
    }

    /// A notification, or a request once a [`Peer`](super::Peer) has given it an id.
    pub(crate) fn call(method: &str, params: &Value) -> Self {
        let mut message = Self::with("params", params);
        message.set("method", &method);
        message.method = Some(method.to_owned());
        message
    }

    /// The successful reply to this request.
    pub(crate) fn reply(&self, result: &Value) -> Self {
        Self::with("result", result).addressed_to(self)
    }

    /// The failed reply to this request.
    pub(crate) fn refuse(&self, code: i64, message: &str) -> Self {
        Self::error(code, message).addressed_to(self)
    }

    /// A failed reply with a null id.
    pub(crate) fn error(code: i64, message: &str) -> Self {
        let mut error = Self::with("error", &json!({"code": code, "message": message}));
        error.set("id", &Value::Null);
        error
    }

    /// Gives this reply the id of `request`.
    pub(crate) fn addressed_to(mut self, request: &Self) -> Self {
        self.set("id", &request.raw("id"));
        self
    }

    /// Only the id, for answering a request without keeping its parameters.
    pub(crate) fn receipt(&self) -> Self {
        Self::with("id", &self.raw("id"))
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    pub(crate) fn has_id(&self) -> bool {
        self.members.contains_key("id")
    }

    pub(crate) fn is_error(&self) -> bool {
        self.raw("error").get() != "null"
    }

    /// A member as it arrived; `null` if it is absent.
    pub(crate) fn raw(&self, member: &str) -> &RawValue {
        self.members.get(member).map_or(RawValue::NULL, AsRef::as_ref)
    }

    /// A member in full, or an error if it is nested too deeply.
    pub(crate) fn read<T: DeserializeOwned>(&self, member: &str) -> serde_json::Result<T> {
        serde_json::from_str(self.raw(member).get())
    }

    /// A member with `null` in place of whatever cannot be parsed.
    pub(crate) fn pruned(&self, member: &str) -> Value {
        parse_pruned(self.raw(member))
    }

    pub(crate) fn set(&mut self, member: &str, value: &impl Serialize) {
        let raw = to_raw_value(value).expect("JSON values and numbers always serialize");
        self.members.insert(member.to_owned(), raw);
    }

    /// What this reply says.
    pub(crate) fn into_result(self) -> Result<Value, Error> {
        if !self.is_error() {
            return self.read("result").map_err(|error| Error::Rpc {
                code: code::PARSE,
                message: format!("the reply cannot be read: {error}"),
            });
        }
        let error = self.pruned("error");
        let message = tenter_hooks::error_text(&error);
        Err(match error["code"].as_i64().unwrap_or(code::INTERNAL) {
            code::DISCONNECTED => Error::Disconnected(message),
            code => Error::Rpc { code, message },
        })
    }

    fn with(member: &str, value: &impl Serialize) -> Self {
        let mut message = Self { method: None, members: BTreeMap::new() };
        message.set("jsonrpc", &"2.0");
        message.set(member, value);
        message
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.members.serialize(serializer)
    }
}

/// Parses JSON, with `null` in place of what is nested too deeply. Tool arguments come from a
/// model, and must not make the rest of their message unreadable.
fn parse_pruned(raw: &RawValue) -> Value {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| prune(raw.get(), MAX_DEPTH))
}

fn prune(json: &str, depth: usize) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return Value::Null };
    if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
        fields.into_iter().map(|(name, field)| (name, prune(field.get(), depth))).collect()
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
        items.into_iter().map(|item| prune(item.get(), depth)).collect()
    } else {
        serde_json::from_str(json).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_nesting_spoils_only_itself() {
        let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
        let body = format!(r#"{{"id":7,"method":"m","params":{{"tool":"bash","args":{deep}}}}}"#);
        let message = Message::parse(body.as_bytes()).unwrap();
        assert!(message.read::<Value>("params").is_err());
        assert_eq!(message.pruned("params")["tool"], "bash");
        assert_eq!(serde_json::to_string(&message).unwrap(), body);
    }
}
