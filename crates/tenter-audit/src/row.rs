//! A record as a database holds it, and the hash that chains it to the one before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{Entry, Error, Record};

/// The fields that hold what people and agents said to each other, at any depth of a record's
/// input and changes.
pub(crate) const CONVERSATION: [&str; 11] = [
    "prompt",
    "initialPrompt",
    "modifiedPrompt",
    "transformedPrompt",
    "modifiedTransformedPrompt",
    "finalMessage",
    "sessionSummary",
    "response",
    "message",
    "prompt_response",
    "last_assistant_message",
];

/// The session under which the log keeps its notes on itself. No hook call has it.
pub const INTERNAL_SESSION: &str = "";

/// One link of the chain. The hash covers every other field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Its place in the chain, from 1.
    pub seq: i64,
    /// The root session, or [`INTERNAL_SESSION`].
    pub session: String,
    /// The subagent that acted.
    pub agent: Option<String>,
    /// Unix milliseconds.
    pub time: i64,
    /// The record as JSON, without its prompts.
    pub body: String,
    /// The prompts, which are apart so that an export can leave them out and still verify.
    pub prompts: Option<String>,
    /// Stands for the prompts in the chain.
    pub prompts_hash: Option<String>,
    /// The chain's hash up to and including this row.
    pub hash: String,
}

/// The texts taken out of a record, by JSON pointer.
#[derive(Serialize, Deserialize)]
struct Prompts {
    /// Without it, whoever has the hash alone could test guesses of a prompt.
    salt: String,
    texts: BTreeMap<String, Value>,
}

impl Row {
    /// A row for `record` that is not yet in a chain.
    pub(crate) fn unchained(session: String, mut record: Record) -> Self {
        let mut texts = BTreeMap::new();
        take_prompts(&mut record.input, "/input", &mut texts);
        take_prompts(&mut record.changes, "/changes", &mut texts);
        let prompts = (!texts.is_empty()).then(|| to_json(&Prompts { salt: random_id(), texts }));
        Self {
            seq: 0,
            session,
            time: record.time.as_millisecond(),
            body: to_json(&record),
            agent: record.agent_id,
            prompts_hash: prompts.as_deref().map(hash_text),
            prompts,
            hash: String::new(),
        }
    }

    /// The hash that these fields have at place `seq`, after a row with the hash `previous`.
    pub(crate) fn hash_at(&self, seq: i64, previous: &str) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&seq.to_le_bytes()).update(&self.time.to_le_bytes());
        let (agent, prompts) = (self.agent.as_deref(), self.prompts_hash.as_deref());
        for field in [Some(previous), Some(&self.session), agent, Some(&self.body), prompts] {
            // The length keeps text from moving between fields, and none apart from empty.
            hasher.update(&field.map_or(u64::MAX, |text| text.len() as u64).to_le_bytes());
            hasher.update(field.unwrap_or_default().as_bytes());
        }
        hasher.finalize().to_string()
    }

    /// Whether this is a hook call, and not a note of the log's own.
    pub fn is_call(&self) -> bool {
        self.session != INTERNAL_SESSION
    }

    /// Roughly how much memory the row takes.
    pub fn bytes(&self) -> usize {
        self.body.len() + self.prompts.as_ref().map_or(0, String::len)
    }

    /// Reads the hook call in this row.
    pub fn into_entry(self) -> Result<Entry, Error> {
        let record = self.record().map_err(|cause| Error::Unreadable { seq: self.seq, cause })?;
        Ok(Entry { seq: self.seq, session: self.session, record, hash: self.hash })
    }

    fn record(&self) -> serde_json::Result<Record> {
        let Some(prompts) = &self.prompts else { return serde_json::from_str(&self.body) };
        let mut body: Value = serde_json::from_str(&self.body)?;
        for (pointer, text) in serde_json::from_str::<Prompts>(prompts)?.texts {
            if let Some(place) = body.pointer_mut(&pointer) {
                *place = text;
            }
        }
        serde_json::from_value(body)
    }
}

/// Moves the conversation out of `fields`, and leaves `null` in its place.
fn take_prompts(fields: &mut Map<String, Value>, at: &str, texts: &mut BTreeMap<String, Value>) {
    for (name, value) in fields {
        let pointer = || format!("{at}/{}", name.replace('~', "~0").replace('/', "~1"));
        if CONVERSATION.contains(&name.as_str()) {
            texts.insert(pointer(), value.take());
        } else if value.is_object() || value.is_array() {
            take_prompts_within(value, &pointer(), texts);
        }
    }
}

fn take_prompts_within(value: &mut Value, at: &str, texts: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(fields) => take_prompts(fields, at, texts),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                take_prompts_within(item, &format!("{at}/{index}"), texts);
            }
        }
        _ => {}
    }
}

pub(crate) fn hash_text(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

pub(crate) fn random_id() -> String {
    Uuid::new_v4().simple().to_string()
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("keys are strings, and paths were made UTF-8 on capture")
}
