//! A scripted model and the real runtime, for testing hooks without an account.
//!
//! [`install_copilot`] fetches the runtime, a [`ScriptedModel`] stands in for the model, and a
//! [`Sandbox`] keeps both away from your own settings.
//!
//! ```no_run
//! use serde_json::json;
//! use tenter::testing::{Sandbox, ScriptedModel, Step, install_copilot};
//!
//! let model = ScriptedModel::start([
//!     Step::tool("bash", json!({"command": "touch made", "description": "make a file"})),
//!     Step::text("done"),
//! ])?;
//! let sandbox = Sandbox::new()?;
//! let mut copilot = sandbox.command(install_copilot()?);
//! copilot.envs(sandbox.env(&model)).args(["--allow-all-tools", "-p", "go"]).output()?;
//! assert!(sandbox.project().join("made").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use tenter_testkit::{InstallError, Sandbox, ScriptedModel, Step, install_copilot};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/testing.md")]
struct Guide;
