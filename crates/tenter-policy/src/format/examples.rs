//! The calls in a rule's `matches` and `ignores`.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// One example or a list of them.
#[derive(Debug, Default)]
pub(crate) struct Examples(pub(crate) Vec<Example>);

#[derive(Debug)]
pub(crate) enum Example {
    /// The rule's conditions say what kind of thing it is.
    Text(String),
    Table(Box<ExampleCall>),
}

/// A call in full. The conditions that it does not mention are taken as met.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExampleCall {
    /// The tool's name.
    pub(crate) tool: Option<String>,
    /// The tool's arguments.
    pub(crate) args: Option<serde_json::Map<String, serde_json::Value>>,
    /// A command line.
    pub(crate) command: Option<String>,
    /// An address that is fetched.
    pub(crate) url: Option<String>,
    /// A file that is read.
    pub(crate) read: Option<String>,
    /// A file that is written.
    pub(crate) write: Option<String>,
    /// The text that is written.
    pub(crate) content: Option<String>,
    /// The branch that is checked out.
    pub(crate) branch: Option<String>,
    /// The type of the subagent that makes the call.
    pub(crate) agent: Option<String>,
}

impl fmt::Display for Example {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = match self {
            Self::Text(text) => return formatter.write_str(text),
            Self::Table(call) => call,
        };
        let ExampleCall { tool, args, command, url, read, write, content, branch, agent } = &**call;
        let args = args.clone().map(|args| serde_json::Value::Object(args).to_string());
        let parts = [tool, &args, command, url, read, write, content, branch, agent];
        let parts: Vec<_> = parts.into_iter().filter_map(Option::as_deref).collect();
        formatter.write_str(&parts.join(", "))
    }
}

// An untagged enum would do, but its errors say neither where nor what.
impl<'de> Deserialize<'de> for Examples {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(OneOrMany)
    }
}

struct OneOrMany;

impl<'de> Visitor<'de> for OneOrMany {
    type Value = Examples;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string, a table or a list of them")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Examples, E> {
        Ok(Examples(vec![Example::Text(text.to_owned())]))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Examples, A::Error> {
        let call = Box::deserialize(MapAccessDeserializer::new(table))?;
        Ok(Examples(vec![Example::Table(call)]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Examples, A::Error> {
        let mut all = Vec::new();
        while let Some(Examples(more)) = list.next_element()? {
            all.extend(more);
        }
        Ok(Examples(all))
    }
}

impl JsonSchema for Examples {
    fn schema_name() -> Cow<'static, str> {
        "Examples".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (text, table) =
            (json_schema!({"type": "string"}), generator.subschema_for::<ExampleCall>());
        json_schema!({"anyOf": [text, table, {"type": "array", "items": {"anyOf": [text, table]}}]})
    }
}
