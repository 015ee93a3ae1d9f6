//! Has the runtime's shells masked in this process, by each session's own masker.

use std::path::Path;
use std::sync::Arc;
use std::{env, io};

use tenter_home::Home;
use tenter_hooks::{HookError, Hooks, PreToolUse, PreToolUseReply};
use tenter_output::{Registration, ShellServer};

use crate::Runtime;

/// Names the program that the runtime starts as bash.
const BASH_VARIABLE: &str = "COPILOT_BASH_PATH";

/// The runtime sets this in a tool's shell, and in no other.
const SESSION_VARIABLE: &str = "COPILOT_AGENT_SESSION_ID";

/// Where the runtime itself looks for bash.
const BASH_PLACES: [&str; 4] =
    ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"];

/// Returns a runtime whose shells are masked, and hooks that tell it how before each tool.
pub(crate) fn add_shell_masking(runtime: Runtime, hooks: Hooks) -> (Runtime, Hooks) {
    if !hooks.may_mask() {
        return (runtime, hooks);
    }
    let server = start_server(&runtime);
    let program = server.iter().map(|server| (BASH_VARIABLE, server.program()));
    // This process may itself run in an agent's shell.
    let runtime = runtime.envs(program).envs([(SESSION_VARIABLE, "")]);
    let before_tool = move |call: PreToolUse| {
        let cannot = |cause| HookError::new(format!("the output could not be masked: {cause}"));
        register(&server, &call).map(|()| PreToolUseReply::new()).map_err(cannot)
    };
    (runtime, hooks.pre_tool_use(before_tool))
}

/// The registration ends with the session's state.
fn register(server: &io::Result<ShellServer>, call: &PreToolUse) -> Result<(), String> {
    let (origin, is_shell) = (&call.origin, call.tool_name == "bash");
    let Some(masker) = origin.state.redactor() else { return Ok(()) };
    let server = match server {
        Ok(server) => server,
        Err(error) if is_shell => return Err(error.to_string()),
        Err(_) => return Ok(()),
    };
    let session = origin.parent_agent_id.as_ref().unwrap_or(&origin.session_id);
    origin.state.with(|kept: &mut Option<Arc<Registration>>| {
        let kept = kept.get_or_insert_with(|| server.register(session, masker.clone()));
        if is_shell && origin.is_subagent() {
            kept.expect_from_subagent(call.tool_args["command"].as_str().unwrap_or_default());
        }
    });
    server.restore_program().map_err(|error| error.to_string())
}

fn start_server(runtime: &Runtime) -> io::Result<ShellServer> {
    let own = runtime.variable(BASH_VARIABLE);
    let bash = own.as_deref().into_iter().chain(BASH_PLACES).map(Path::new).find(|it| it.is_file());
    let bash = bash.ok_or_else(|| io::Error::other("there is no bash"))?;
    let start = |parent: &Path| ShellServer::start(parent, bash, SESSION_VARIABLE, BASH_VARIABLE);
    // Hardened systems run no program from the temporary folder.
    start(&env::temp_dir()).or_else(|_| {
        let home = Home::discover().map_err(io::Error::other)?;
        tenter_home::create_private(home.data())?;
        start(home.data())
    })
}
