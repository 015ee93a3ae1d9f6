//! Translates between agent hosts and the six hooks. Internal to tenter.
//!
//! ```
//! use serde_json::json;
//! use tenter_hooks::Action;
//!
//! let call = (tenter_hosts::COPILOT.describe)("view", &json!({"path": ".env"}));
//! assert_eq!(call.actions, [Action::Read { path: ".env".into() }]);
//! assert!(call.names.iter().any(|name| name == "read_file"));
//! ```

mod hosts;
mod tools;

pub use hosts::claude::HOST as CLAUDE;
pub use hosts::codex::HOST as CODEX;
pub use hosts::copilot::HOST as COPILOT;
pub use hosts::gemini::HOST as GEMINI;
