//! A scripted model, pinned agent hosts and throwaway folders. Internal to tenter.
//!
//! Together they run a real agent with no account and no network:
//!
//! ```no_run
//! use serde_json::json;
//! use tenter_testkit::{Sandbox, ScriptedModel, Step, install_copilot};
//!
//! let model = ScriptedModel::start([
//!     Step::tool("bash", json!({"command": "echo $((6 * 7))", "description": "multiply"})),
//!     Step::text("done"),
//! ])?;
//! let sandbox = Sandbox::new()?;
//! let mut copilot = sandbox.command(install_copilot()?);
//! copilot.envs(sandbox.env(&model)).args(["--allow-all-tools", "-p", "go"]).output()?;
//! assert!(model.saw("42"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod application;
mod copilot;
mod model;
mod npm;
mod sandbox;

pub use application::{Application, Seen};
pub use copilot::{COPILOT_VERSION, install_copilot};
pub use model::{Gate, ScriptedModel, Step};
pub use npm::{InstallError, Package, cache_folder, install, install_in, native_package};
pub use sandbox::Sandbox;
