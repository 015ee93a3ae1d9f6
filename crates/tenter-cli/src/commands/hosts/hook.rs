//! `tenter hook HOST EVENT`: one answer on stdout and exit status 0, whatever happens.
//!
//! Hosts let a call through when its hook crashes, prints nonsense or takes too long, so each of
//! those becomes a refusal here.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{env, panic, process, thread};

use serde_json::json;
use tenter_audit::AuditLog;
use tenter_home::Home;
use tenter_hooks::{CHECKPOINT_TIME, HookError, HookKind, Hooks, Recorder, Report};
use tenter_hosts::{
    ADAPTERS, Adapter, Answer, HostEvent, HostFallbacks, Installation, Request, ShellMasking,
};
use tenter_hosts::{MAX_PAYLOAD_BYTES, MAX_REPLY_BYTES};
use tenter_policy::Policy;

use super::checkpoint_time::WithCheckpointTime;
use super::set_up_projects::SetUpProjects;

/// The time for a call, its payload's arrival included and its recording not.
const DEFAULT_DEADLINE: Duration = Duration::from_millis(2500);

/// Replaces [`DEFAULT_DEADLINE`], for a machine that is very slow or very busy.
const DEADLINE_VARIABLE: &str = "TENTER_HOOK_DEADLINE_SECONDS";

/// More time for each MiB of a payload, once it has arrived.
const TIME_PER_MIB: Duration = Duration::from_secs(1);

/// With [`TIME_TO_RECORD`], well within the timeout that `tenter init` gives the hosts.
const LONGEST_DEADLINE: Duration = Duration::from_secs(20);

/// How long a late refusal waits for its record. Only a disk that takes no writes needs this long.
const TIME_TO_RECORD: Duration = Duration::from_secs(5);

/// What the watchdog needs to know of the call.
struct Watched {
    deadline: Duration,
    /// The call without its content, once the payload has been read.
    outline: Option<Request>,
    /// The hooks whose record has been begun. A failed tool raises two hooks in one call.
    recorded: Vec<HookKind>,
    /// The deadline has passed, and the answer will be a refusal.
    is_late: bool,
}

static WATCHED: Mutex<Watched> = Mutex::new(Watched {
    deadline: DEFAULT_DEADLINE,
    outline: None,
    recorded: Vec::new(),
    is_late: false,
});

/// The user's log, which the main thread and the watchdog share so that a call has one record.
enum SharedLog {
    /// Records nothing once the call is late. Until then, recording stops the deadline.
    ForAnswer,
    /// Records nothing if the answer's record has been begun.
    ForRefusal,
}

impl Recorder for SharedLog {
    fn record(&self, report: Report) -> Result<(), HookError> {
        let mut call = watched();
        if call.is_late && matches!(self, Self::ForAnswer) {
            drop(call);
            // The watchdog is about to answer and end the process.
            loop {
                thread::park();
            }
        }
        if call.recorded.contains(&report.kind) {
            return Ok(());
        }
        call.recorded.push(report.kind);
        call.deadline = LONGEST_DEADLINE;
        drop(call);
        AuditLog::discover().record(report)
    }
}

/// Serves a file hook and ends the process, if that is what the command line asks for.
///
/// This comes before the argument parser, which costs time and exits 2 on a mistake.
pub(crate) fn serve_file_hook_if_asked() {
    let mut words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    if words.next().as_deref() != Some("hook") {
        return;
    }
    let words: Vec<_> = words.collect();
    if !words.iter().any(|word| word == "-h" || word == "--help") {
        let word = |index| words.get(index).map_or("", String::as_str);
        serve(word(0), word(1), Installation::from_flag(word(2)));
    }
}

pub(super) fn serve(host: &str, event_name: &str, installation: Installation) -> ! {
    let adapter = Adapter::named(host);
    let event = adapter.and_then(|adapter| adapter.event(event_name));
    // A panic's message may quote the payload. The chain reports it masked.
    panic::set_hook(Box::new(|_| {}));
    watched().deadline = configured_deadline();
    if let Err(error) = thread::Builder::new().spawn(move || watch(event)) {
        finish(event, refusal(event, &format!("it cannot keep its deadline: {error}")));
    }
    let answer = panic::catch_unwind(|| match (read_payload(), event) {
        (Ok(payload), Some(event)) => judge(event, installation, payload),
        (Ok(payload), None) => {
            let event = HostEvent::guess(adapter, &payload);
            watched().outline = event.and_then(|event| Request::read(event, &payload).ok());
            refuse_unfinished(event, &mistake(host, adapter, event_name))
        }
        (Err(error), _) => {
            refuse_unfinished(event, &format!("the payload cannot be read: {error}"))
        }
    });
    finish(event, answer.unwrap_or_else(|_| refuse_unfinished(event, "it panicked")))
}

fn configured_deadline() -> Duration {
    let seconds = env::var(DEADLINE_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let deadline = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    deadline.unwrap_or(DEFAULT_DEADLINE).min(LONGEST_DEADLINE)
}

fn read_payload() -> io::Result<Vec<u8>> {
    let (mut stdin, mut payload) = (io::stdin().lock(), Vec::with_capacity(8 * 1024));
    (&mut stdin).take(MAX_PAYLOAD_BYTES as u64 + 1).read_to_end(&mut payload)?;
    if payload.len() > MAX_PAYLOAD_BYTES {
        // A host whose write fails may never look at the answer.
        io::copy(&mut stdin, &mut io::sink())?;
    }
    Ok(payload)
}

fn judge(event: HostEvent, installation: Installation, payload: Vec<u8>) -> Answer {
    let no_opinion = Answer { reply: json!({}), warnings: Vec::new() };
    let set_up = Home::discover().ok().map(|home| SetUpProjects::of(event.adapter, &home));
    let is_set_up = |here: Request| {
        here.is_in_set_up_project() || set_up.as_ref().is_some_and(|it| it.cover(here.folder()))
    };
    if installation == Installation::Conditional && !is_set_up(Request::blank(event)) {
        return no_opinion;
    }
    let allowance = TIME_PER_MIB * (payload.len() >> 10) as u32 / 1024;
    watched().deadline = (configured_deadline() + allowance).min(LONGEST_DEADLINE);
    let request = match Request::read(event, &payload) {
        Ok(request) => request,
        Err(cause) => return Request::blank(event).refuse(hooks(event), &cause.to_string()),
    };
    watched().outline = Some(request.outline());
    if let Some(set_up) = set_up.filter(|_| event.starts_session()) {
        // A data folder that cannot be written must not stop the session.
        let _ = set_up.add_if_set_up(request.folder());
    }
    let is_served = |home: Home| request.is_served_elsewhere(home.data(), installation, &payload);
    if Home::discover().is_ok_and(is_served) {
        return no_opinion;
    }
    drop(payload);

    let (outline, hooks) = (request.outline(), hooks(request.event()));
    let (adapter, project) = (request.event().adapter, request.folder().to_owned());
    let create_key = || tenter::mask::Masker::new().ensure_key();
    let with_shells = hooks.clone().with(ShellMasking { adapter, project, program, create_key });
    request.answer(&with_shells).unwrap_or_else(|cause| outline.refuse(hooks, &cause.to_string()))
}

fn hooks(HostEvent { adapter, .. }: HostEvent) -> Hooks {
    let extend_deadline = || {
        let mut call = watched();
        call.deadline = (call.deadline + CHECKPOINT_TIME).min(LONGEST_DEADLINE);
    };
    let after_calls = adapter.lacks(tenter_hosts::Capability::CallContext);
    let inner = Policy::discover().as_file_hook().context_after_calls(after_calls);
    let policy = WithCheckpointTime { inner, extend_deadline };
    Hooks::new().policy(HostFallbacks { policy, adapter }).audit(SharedLog::ForAnswer)
}

/// The path by which the host found this program. A package manager's link outlives an upgrade.
fn program() -> io::Result<PathBuf> {
    let found = env::args_os().next().and_then(|name| which::which(name).ok());
    found.map_or_else(env::current_exe, std::path::absolute)
}

fn mistake(host: &str, adapter: Option<&'static Adapter>, event: &str) -> String {
    let (wrong, known): (_, Vec<_>) = match adapter {
        None => (format!("host {host:?}"), ADAPTERS.map(|adapter| adapter.host.name).into()),
        Some(adapter) => (format!("event {event:?}"), adapter.events().map(|it| it.name).collect()),
    };
    format!("`tenter hook` serves no {wrong}, only {}", known.join(", "))
}

fn watch(event: Option<HostEvent>) {
    let start = Instant::now();
    let deadline = loop {
        let mut call = watched();
        let Some(left) = call.deadline.checked_sub(start.elapsed()) else {
            call.is_late = true;
            break call.deadline;
        };
        drop(call);
        thread::sleep(left);
    };
    // From here on the main thread cannot answer.
    let _stdout = io::stdout().lock();
    let what = if watched().outline.is_some() { "it had no answer" } else { "it had no payload" };
    finish(event, refuse_unfinished(event, &format!("{what} after {deadline:.1?}")));
}

/// Records the refusal without the policy, which may be the trouble.
fn refuse_unfinished(event: Option<HostEvent>, cause: &str) -> Answer {
    let request = watched().outline.take().or(event.map(Request::blank));
    let answer = refusal(request.as_ref().map(Request::event), cause);
    let (recording, recorded) = mpsc::channel::<()>();
    let cause = cause.to_owned();
    let _ = thread::Builder::new().spawn(move || {
        let _until_done = recording;
        request.map(|request| request.refuse(Hooks::new().audit(SharedLog::ForRefusal), &cause))
    });
    let _ = recorded.recv_timeout(TIME_TO_RECORD);
    answer
}

fn refusal(event: Option<HostEvent>, cause: &str) -> Answer {
    let nothing = || Answer { reply: json!({}), warnings: vec![cause.to_owned()] };
    event.map_or_else(nothing, |event| event.refusal(cause))
}

/// The first thread to come here answers: it holds stdout until the process has ended.
fn finish(event: Option<HostEvent>, answer: Answer) -> ! {
    let mut stdout = io::stdout().lock();
    let mut line = serde_json::to_string(&answer.reply).unwrap_or_default();
    if line.len() > MAX_REPLY_BYTES {
        let event = watched().outline.as_ref().map(Request::event).or(event);
        line = refusal(event, "its answer is longer than a host reads").reply.to_string();
    }
    line.push('\n');
    // With the host gone there is nobody to tell.
    let _ = stdout.write_all(line.as_bytes()).and_then(|()| stdout.flush());
    for warning in answer.warnings {
        let _ = writeln!(io::stderr(), "tenter: {warning}");
    }
    process::exit(0)
}

fn watched() -> MutexGuard<'static, Watched> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}
