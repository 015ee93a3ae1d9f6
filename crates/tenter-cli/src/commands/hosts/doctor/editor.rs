//! An editor cannot be started offline, so its hook is run as the editor would run it.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::Context;
use tenter_hosts::{HostSettings, Scope};

use super::super::init_command;
use super::probe::Probe;
use super::report::{About, Status};

/// `if_unguarded` is how bad it is that the editor would run no hook.
pub(super) fn check(
    settings: &HostSettings,
    scope: Scope,
    if_unguarded: Status,
    about: &mut About,
) {
    let title = settings.adapter.title;
    let Some(line) = settings.line_before_tool(scope) else {
        let init = init_command(settings, scope);
        let message = format!("{title} cannot run hooks in this form. Run `{init}` again.");
        return about.add(if_unguarded, "installed", message);
    };
    match is_denied(settings, &line) {
        Ok(true) => about.ok(
            "probe",
            format!(
                "The hook denied a call in the form that {title} sends. {title} itself was not run."
            ),
        ),
        Ok(false) => about.problem("probe", format!("The hook let a call from {title} pass.")),
        Err(error) => about.problem("probe", format!("The probe cannot run: {error:#}")),
    }
}

fn is_denied(settings: &HostSettings, line: &str) -> anyhow::Result<bool> {
    let (probe, adapter) = (Probe::new()?, settings.adapter);
    let payload = adapter.shell_payload("mkdir probe").context("it is no editor")?;
    let [shell, flag] = if cfg!(windows) { ["powershell", "-Command"] } else { ["sh", "-c"] };
    let mut hook: Command = probe.command(shell.as_ref())?;
    hook.args([flag, line]).current_dir(&settings.folder);
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    write!(hook.stdin.take().context("no pipe")?, "{payload}")?;
    let reply = String::from_utf8(hook.wait_with_output()?.stdout)?;
    Ok(reply.contains(tenter_policy::PROBE_RULE)
        && adapter.is_denial(&serde_json::from_str(&reply)?))
}
