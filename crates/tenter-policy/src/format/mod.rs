//! The keys of `tenter.toml`. The comments on them are also the JSON Schema's descriptions.

mod conditions;
mod diagnose;
mod examples;
mod guard;
mod locate;
mod run;
mod strings;
mod undo;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};

use schemars::JsonSchema;
use serde::Deserialize;
use tenter_hooks::Decision;

pub(crate) use conditions::{ArgPatterns, WrittenConditions, with_conditions};
pub(crate) use diagnose::{nearest, parse};
pub(crate) use examples::{Example, ExampleCall, Examples};
pub(crate) use guard::{Except, Guard, GuardLevel, GuardMode};
pub(crate) use locate::Locator;
pub(crate) use run::{Run, RunEvent};
pub(crate) use strings::Strings;
pub(crate) use undo::Undo;

/// The version of the format that this release reads.
pub(crate) const VERSION: u32 = 1;

/// A policy for coding agents, applied by tenter.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
#[schemars(title = "tenter.toml")]
pub(crate) struct File {
    /// The version of this format. It may be left out.
    #[schemars(range(min = 1, max = 1))]
    pub(crate) version: Option<u32>,
    /// With `observe`, this file's rules, default and prompt blocks are recorded and not enforced.
    pub(crate) mode: Option<Mode>,
    /// Further policy files, by their path from this one, and built-in packs such as `pack:read-only`.
    pub(crate) include: Strings,
    pub(crate) permissions: Permissions,
    /// Permission rules. Where several match a call the strictest wins, whatever their order.
    pub(crate) rule: Vec<Rule>,
    /// Your own programs, to run before a call, after it, or before the agent stops.
    pub(crate) run: Vec<Run>,
    pub(crate) guard: Guard,
    pub(crate) masking: Masking,
    pub(crate) prompt: Prompt,
    pub(crate) results: Results,
    pub(crate) recovery: Recovery,
    pub(crate) undo: Undo,
    pub(crate) audit: Audit,
}

/// Whether a decision is enforced, or only recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Enforce,
    Observe,
}

/// `allow` runs the tool without asking, `ask` leaves it to a person, and `deny` stops it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Decision")]
pub(crate) enum Ruling {
    Allow,
    Ask,
    Deny,
}

impl From<Ruling> for Decision {
    fn from(ruling: Ruling) -> Self {
        match ruling {
            Ruling::Allow => Self::Allow,
            Ruling::Ask => Self::Ask,
            Ruling::Deny => Self::Deny,
        }
    }
}

/// Settings for every tool call.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Permissions {
    /// The decision on calls that this file's rules do not cover. Left out, the host decides.
    pub(crate) default: Option<Ruling>,
    /// `false` says that the application asks a person about an `ask`. `true` denies every `ask`.
    pub(crate) unattended: Option<bool>,
    /// Denies a call on which the application behind the relay gives no decision.
    pub(crate) require_decision: Option<bool>,
}

with_conditions! {
    /// What happens to the calls that meet all of the rule's conditions.
    pub(crate) struct Rule {
        /// Names the rule in reasons and in the audit log.
        pub(crate) name: String,
        pub(crate) decision: Option<Ruling>,
        /// Words that replace those that `command` matches. The new command is then judged.
        pub(crate) rewrite: Option<String>,
        /// Text that the model reads the first time in a session that the rule matches.
        pub(crate) context: Option<String>,
        /// Why, and what to do instead. The model reads it on a denial, the person on an ask.
        pub(crate) reason: Option<String>,
        /// Overrides the file's mode.
        pub(crate) mode: Option<Mode>,
        /// Calls that the rule must match. `tenter check` runs them.
        #[serde(default)]
        pub(crate) matches: Examples,
        /// Calls that the rule must not match. `tenter check` runs them.
        #[serde(default)]
        pub(crate) ignores: Examples,
    }
}

impl Rule {
    /// Names what in it counts only once its file is trusted.
    pub(crate) fn part_that_needs_trust(&self) -> Option<String> {
        let name = &self.name;
        match (self.decision, &self.rewrite, &self.context) {
            (Some(Ruling::Allow), ..) => Some(format!("the `allow` rule `{name}`")),
            (_, Some(_), _) => Some(format!("the `rewrite` rule `{name}`")),
            (.., Some(_)) => Some(format!("the `context` of the rule `{name}`")),
            _ => None,
        }
    }
}

/// Replacing secrets with markers, in results and prompts.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Masking {
    /// On unless set to `false`. Writing `true` keeps lower layers from loosening it.
    pub(crate) enabled: Option<bool>,
    /// The relay and the library mask each request to the model, unless this is `false`.
    pub(crate) strict: Option<bool>,
    /// Has no effect. Policies of version 1 may hold it.
    pub(crate) file_hook_remedies: Option<bool>,
    /// Your own secrets: a name for the marker, and a regular expression.
    pub(crate) patterns: BTreeMap<String, String>,
    /// Exact values that only look like secrets.
    pub(crate) except_values: Strings,
    /// Regular expressions, each for the whole of such a value.
    pub(crate) except_patterns: Strings,
}

/// What is added to prompts, and which are refused.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Prompt {
    /// Tells the model the project's languages, frameworks, commands and git branch.
    pub(crate) project_context: Option<bool>,
    /// Text that the model reads at the start of a session.
    pub(crate) context: Option<String>,
    /// Files that the model reads at the start of a session, relative to the project's root.
    pub(crate) context_files: Strings,
    /// With `fix = "Fix {args}."`, the prompt `/fix the build` becomes `Fix the build.`
    pub(crate) shortcuts: BTreeMap<String, String>,
    /// Prompts that never reach the model.
    pub(crate) block: Vec<Block>,
}

/// Refuses the prompts that match a pattern.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Block {
    /// Names the block in reasons and in the audit log.
    pub(crate) name: String,
    /// A regular expression, searched for in the prompt without regard to case.
    pub(crate) pattern: String,
    /// What the user is told.
    pub(crate) reason: Option<String>,
    /// Overrides the file's mode.
    pub(crate) mode: Option<Mode>,
    /// Prompts that must be blocked. `tenter check` runs them.
    #[serde(default)]
    pub(crate) matches: Strings,
    /// Prompts that must pass. `tenter check` runs them.
    #[serde(default)]
    pub(crate) ignores: Strings,
}

/// Shortening long tool results.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Results {
    /// Longer results are cut to their start, their end and the lines that matter.
    #[schemars(range(min = 1000))]
    pub(crate) max_bytes: Option<NonZeroUsize>,
    /// Also shortens a file that the agent asked to read.
    pub(crate) shorten_reads: Option<bool>,
    /// How long the whole of a shortened result is kept. The default is 24.
    pub(crate) keep_hours: Option<NonZeroU32>,
}

/// What happens after errors, and limits on tool calls.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Recovery {
    /// How often in a turn a recoverable model error is retried.
    pub(crate) retries: Option<u32>,
    /// Shows a brief notice for an error that is not retried. On wherever `retries` is set.
    pub(crate) notify: Option<bool>,
    /// Denies a call that has failed this often with nothing changed in between.
    pub(crate) max_repeated_failures: Option<NonZeroU32>,
    /// Denies tool calls past this many for one prompt.
    pub(crate) max_calls_per_prompt: Option<NonZeroU32>,
    /// Denies tool calls past this many in one session.
    pub(crate) max_calls_per_session: Option<NonZeroU32>,
}

/// The audit log.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Audit {
    /// On unless set to `false`. Writing `true` keeps lower layers from loosening it.
    pub(crate) enabled: Option<bool>,
    /// Refuses a call that cannot be recorded.
    pub(crate) required: Option<bool>,
    /// Prunes sessions older than this. Left out, all are kept.
    pub(crate) keep_days: Option<NonZeroU32>,
}

/// The JSON Schema of `tenter.toml`, for editors.
pub fn schema() -> String {
    let settings = schemars::generate::SchemaSettings::draft07();
    let mut schema = settings.into_generator().into_root_schema_for::<File>().to_value();
    drop_nulls(&mut schema);
    format!("{schema:#}\n")
}

/// TOML has no `null`, which the generator offers for every optional key.
fn drop_nulls(schema: &mut serde_json::Value) {
    use serde_json::{Value, json};
    match schema {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => {
            items.retain(|item| *item != json!("null") && *item != json!({"type": "null"}));
            items.iter_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
