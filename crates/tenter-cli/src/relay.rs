//! tenter in the runtime's place: what an SDK gets when `COPILOT_CLI_PATH` points here.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use tenter::audit::AuditLog;
use tenter::policy::Policy;
use tenter::{Hooks, Runtime};

/// SDKs start the runtime with one of these flags. After `--`, they are someone's text.
pub(crate) fn is_asked_for(args: &[OsString]) -> bool {
    let mut options = args.iter().take_while(|arg| *arg != "--");
    options.any(|arg| arg == "--headless" || arg == "--server")
}

pub(crate) fn run(args: Vec<OsString>) -> anyhow::Result<ExitCode> {
    block_on(async {
        tenter_copilot::serve(Runtime::find()?, args, recorded(Policy::discover()), told_to_stop())
            .await
    })??;
    Ok(ExitCode::SUCCESS)
}

/// This policy, and the user's audit log.
pub(crate) fn recorded(policy: Policy) -> Hooks {
    Hooks::new().policy(policy).audit(AuditLog::discover())
}

/// Hooks have threads of their own, so one thread is enough for the messages.
pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A read of stdin cannot be cancelled, and would hold up an orderly shutdown.
    runtime.shutdown_background();
    Ok(outcome)
}

/// Resolves on Ctrl-C, or when an SDK or a service manager asks the process to end.
pub(crate) async fn told_to_stop() {
    #[cfg(unix)]
    let terminated = async {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).ok()?.recv().await
    };
    #[cfg(not(unix))]
    let terminated = async { None::<()> };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}
