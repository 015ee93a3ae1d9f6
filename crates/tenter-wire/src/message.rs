//! One JSON-RPC message, parsed no deeper than routing needs.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::json::{self, Parsed};

/// JSON-RPC error codes.
pub mod code {
    /// The message cannot be read.
    pub const PARSE: i64 = -32700;
    /// The receiver has no such method.
    pub const NO_SUCH_METHOD: i64 = -32601;
    /// Any other failure.
    pub const INTERNAL: i64 = -32603;
    /// The sender has not shown the connection token.
    pub const UNAUTHENTICATED: i64 = -32001;
    /// The side that should have answered is gone.
    pub const DISCONNECTED: i64 = -32097;
}

/// A request, reply or notification. Each member keeps its own bytes until it is replaced, so
/// what the relay does not look at passes through exactly, at any depth.
#[derive(Clone, Debug)]
pub struct Message {
    method: Option<String>,
    members: BTreeMap<String, Box<RawValue>>,
}

/// What a failed reply says.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    /// One of [`code`], or the sender's own.
    pub code: i64,
    /// The error as text.
    pub message: String,
}

impl Message {
    /// Reads the body of a frame.
    pub fn from_body(body: &[u8]) -> serde_json::Result<Self> {
        let members: BTreeMap<String, Box<RawValue>> = serde_json::from_slice(body)?;
        let method =
            members.get("method").map(|raw| serde_json::from_str(raw.get())).transpose()?;
        Ok(Self { method, members })
    }

    /// A notification, or a request once it is given an `id`.
    pub fn call(method: &str, params: &Value) -> Self {
        let mut message = Self::with("params", params);
        message.set("method", &method);
        message.method = Some(method.to_owned());
        message
    }

    /// The successful reply to this request.
    pub fn reply(&self, result: &Value) -> Self {
        Self::with("result", result).addressed_to(self)
    }

    /// The failed reply to this request.
    pub fn refuse(&self, code: i64, message: &str) -> Self {
        Self::error(code, message).addressed_to(self)
    }

    /// A failed reply with a null id.
    pub fn error(code: i64, message: &str) -> Self {
        let mut error = Self::with("error", &json!({"code": code, "message": message}));
        error.set("id", &Value::Null);
        error
    }

    /// Gives this reply the id of `request`.
    pub fn addressed_to(mut self, request: &Self) -> Self {
        self.set("id", &request.raw("id"));
        self
    }

    /// A message with only this one's id, for answering a request without keeping its parameters.
    pub fn id_only(&self) -> Self {
        Self::with("id", &self.raw("id"))
    }

    /// The method; `None` for a reply.
    pub fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    /// Whether this is a request or a reply, and not a notification.
    pub fn has_id(&self) -> bool {
        self.members.contains_key("id")
    }

    /// Whether this is a failed reply.
    pub fn is_error(&self) -> bool {
        self.raw("error").get() != "null"
    }

    /// About as many bytes as its frame has.
    pub fn size(&self) -> usize {
        self.members.iter().map(|(name, raw)| name.len() + raw.get().len()).sum()
    }

    /// The `sessionId` among the parameters.
    pub fn session_id(&self) -> Option<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            session_id: String,
        }
        self.read::<Params>("params").ok().map(|params| params.session_id)
    }

    /// A member as it arrived; `null` if it is absent.
    pub fn raw(&self, member: &str) -> &RawValue {
        self.members.get(member).map_or(RawValue::NULL, AsRef::as_ref)
    }

    /// A member in full, or an error if it is nested too deeply.
    pub fn read<T: DeserializeOwned>(&self, member: &str) -> serde_json::Result<T> {
        json::read(self.raw(member).get())
    }

    /// As much of a member as can be parsed.
    pub fn parse(&self, member: &str) -> Parsed {
        json::parse(self.raw(member).get())
    }

    /// A member with `null` in place of whatever cannot be parsed.
    pub fn pruned(&self, member: &str) -> Value {
        self.parse(member).value
    }

    /// Replaces a member.
    pub fn set(&mut self, member: &str, value: &impl Serialize) {
        let raw = to_raw_value(value).expect("JSON values and numbers always serialize");
        self.members.insert(member.to_owned(), raw);
    }

    /// Lets `change` edit a member, and say whether it did. The member keeps its bytes only if it
    /// is unchanged and `change` has seen all of it.
    pub fn edit(&mut self, member: &str, change: impl FnOnce(&mut Value) -> bool) {
        let Parsed { mut value, fidelity } = self.parse(member);
        if change(&mut value) || fidelity != json::Fidelity::Exact {
            self.set(member, &value);
        }
    }

    /// What this reply says.
    pub fn result(&self) -> Result<Value, RpcError> {
        if !self.is_error() {
            return self.read("result").map_err(|error| RpcError {
                code: code::PARSE,
                message: format!("the reply cannot be read: {error}"),
            });
        }
        let error = self.pruned("error");
        let message = error.as_str().or(error["message"].as_str());
        Err(RpcError {
            code: error["code"].as_i64().unwrap_or(code::INTERNAL),
            message: message.map_or_else(|| error.to_string(), str::to_owned),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_cannot_be_parsed_in_full_can_still_be_routed_and_passed_on() {
        let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
        let body = format!(r#"{{"id":7,"method":"m","params":{{"sessionId":"s","args":{deep}}}}}"#);
        let message = Message::from_body(body.as_bytes()).unwrap();
        assert!(message.read::<Value>("params").is_err());
        assert_eq!(message.session_id().unwrap(), "s");
        assert_eq!(serde_json::to_string(&message).unwrap(), body);
    }
}
