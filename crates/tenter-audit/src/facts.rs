//! All of a record that figures and filters look at, apart from its time and its text.
//!
//! The index stores these types by position: a change to them needs a new
//! [`BLOCK_FORMAT`](crate::BLOCK_FORMAT).

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tenter_hooks::{Decision, HookKind};

use crate::row::to_json;
use crate::{Entry, Record, Usage};

/// Who made a call, and where. Most calls of a session have the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    /// The root session.
    pub session: String,
    /// The subagent that acted.
    pub agent: Option<String>,
    /// The agent that started it.
    pub parent_agent: Option<String>,
    /// The agent program.
    pub host: String,
    /// The account.
    pub user: String,
    /// The computer.
    pub machine: String,
    /// The folder in which the session started.
    pub folder: PathBuf,
    /// The root of its project.
    pub project: PathBuf,
}

/// What kind of call it was, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// The hook.
    #[serde(serialize_with = "write_hook", deserialize_with = "read_hook")]
    pub hook: HookKind,
    /// The host's name for the tool.
    pub tool: Option<String>,
    /// What other hosts call that tool.
    pub other_tool_names: Vec<String>,
    /// What was decided.
    pub decision: Option<Decision>,
    /// The enforced rules that matched, each once.
    pub rules: Vec<String>,
    /// The observed rules that matched, each once.
    pub observed_rules: Vec<String>,
    /// How many hooks failed.
    pub failures: u64,
    /// How many secrets were kept from the model.
    pub masked_secrets: u64,
    /// Whether it reports files that a call changed.
    pub has_changed_files: bool,
    /// Whether it is a result by which the host says that the tool was not let run.
    pub is_refusal: bool,
    /// Whether it says nothing that the records around it do not.
    pub is_routine: bool,
    /// Why the session ended.
    pub end_reason: Option<String>,
    /// What the session used.
    pub usage: Option<Usage>,
}

impl Context {
    pub(crate) fn of(Entry { session, record, .. }: &Entry) -> Self {
        Self {
            session: session.clone(),
            agent: record.agent_id.clone(),
            parent_agent: record.parent_agent_id.clone(),
            host: record.host.clone(),
            user: record.user.clone(),
            machine: record.machine.clone(),
            folder: record.folder.clone(),
            project: record.project().to_owned(),
        }
    }
}

impl Facts {
    pub(crate) fn of(record: &Record) -> Self {
        let rules = |observed: bool| {
            let findings = record.findings.iter().filter(|finding| finding.observed == observed);
            let rewriting = record.rewritten_by.iter().filter(|_| !observed);
            let names = findings.map(|finding| &finding.rule).chain(rewriting);
            Vec::from_iter(names.cloned().collect::<BTreeSet<_>>())
        };
        let names = record.tool_use.iter().flat_map(|tool_use| &tool_use.names);
        let result_type = record.input.get("toolResult").and_then(|it| it["resultType"].as_str());
        Self {
            hook: record.hook,
            tool: record.tool.clone(),
            other_tool_names: names
                .filter(|&it| record.tool.as_ref() != Some(it))
                .cloned()
                .collect(),
            decision: record.decision,
            rules: rules(false),
            observed_rules: rules(true),
            failures: record.failures.len() as u64,
            masked_secrets: record.masked_secrets,
            has_changed_files: record.checkpoint.as_ref().is_some_and(|it| !it.changed.is_empty()),
            is_refusal: matches!(result_type, Some("rejected" | "denied")),
            is_routine: record.is_routine(),
            end_reason: record.end_reason().map(str::to_owned),
            usage: record.usage.clone(),
        }
    }
}

/// The same for a call and for its result, in whatever order the host gives the arguments.
pub(crate) fn arguments_hash(record: &Record) -> u32 {
    let Some(mut arguments) = record.final_args().cloned() else { return 0 };
    arguments.sort_all_objects();
    let [a, b, c, d, ..] = *blake3::hash(to_json(&arguments).as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

/// By name, so that a new kind of hook leaves stored blocks as they are.
fn write_hook<S: Serializer>(hook: &HookKind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(hook.name())
}

fn read_hook<'d, D: Deserializer<'d>>(deserializer: D) -> Result<HookKind, D::Error> {
    HookKind::deserialize(<&str>::deserialize(deserializer)?.into_deserializer())
}
