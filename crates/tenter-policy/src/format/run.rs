//! `[[run]]`

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Mode, Strings, with_conditions};

with_conditions! {
    /// A program of your own. It starts in the project's root, and only from a trusted file.
    pub(crate) struct Run {
        /// Names the program in messages and in the audit log.
        pub(crate) name: String,
        pub(crate) on: RunEvent,
        /// The program and its arguments, which no shell reads. With `after_write`, `"{files}"` stands for the changed files.
        pub(crate) program: Strings,
        /// When it is killed. The default is 10 for `before_tool`, 20 for `after_write` and 600 for `before_stop`.
        pub(crate) timeout_seconds: Option<NonZeroU32>,
        /// How often for one prompt `before_stop` sends the agent back. The default is 3.
        #[schemars(range(max = 8))]
        pub(crate) max_retries: Option<NonZeroU32>,
        /// Overrides the file's mode. An observed program is not started.
        pub(crate) mode: Option<Mode>,
    }
}

/// `before_tool` may deny a call, `after_write` gets the files that it changed, and `before_stop` may send the agent back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunEvent {
    BeforeTool,
    AfterWrite,
    BeforeStop,
}

impl Run {
    pub(crate) fn timeout(&self) -> Duration {
        let default = match self.on {
            RunEvent::BeforeTool => 10,
            RunEvent::AfterWrite => 20,
            RunEvent::BeforeStop => 600,
        };
        Duration::from_secs(self.timeout_seconds.map_or(default, NonZeroU32::get).into())
    }

    /// What a person who is asked for trust must know of it.
    pub(crate) fn summary(&self) -> String {
        format!("the program {:?} of run `{}`", self.program.0, self.name)
    }
}

impl fmt::Display for RunEvent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::BeforeTool => "before_tool",
            Self::AfterWrite => "after_write",
            Self::BeforeStop => "before_stop",
        })
    }
}
