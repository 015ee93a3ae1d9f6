//! Keeps a file hook's deadline. A call that is late is refused, and recorded once all the same.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use serde_json::json;
use tenter_audit::AuditLog;
use tenter_hooks::{HookError, HookKind, Hooks, Recorder, Report};
use tenter_hosts::{Answer, HostEvent, MAX_REPLY_BYTES, Request};

use super::program_time;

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

/// Wakes the watchdog when the deadline has come nearer.
static DEADLINE_CHANGED: Condvar = Condvar::new();

/// The user's log, which the main thread and the watchdog share so that a call has one record.
pub(super) enum SharedLog {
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

/// Starts the thread that answers in the main one's place if that is late.
pub(super) fn start(event: Option<HostEvent>) {
    watched().deadline = configured_deadline();
    program_time::start(event);
    if let Err(error) = thread::Builder::new().spawn(move || watch(event)) {
        finish(event, refusal(event, &format!("it cannot keep its deadline: {error}")));
    }
}

/// Tells the watchdog which call it would have to refuse.
pub(super) fn note_call(outline: Option<Request>) {
    watched().outline = outline;
}

/// Gives the time that a payload of this size needs.
pub(super) fn allow_for_payload(bytes: usize) {
    extend_deadline(TIME_PER_MIB * (bytes >> 10) as u32 / 1024);
}

pub(super) fn extend_deadline(by: Duration) {
    let mut call = watched();
    call.deadline = (call.deadline + by).min(LONGEST_DEADLINE);
}

/// Runs `wait`, whose time does not count against the deadline. It may take as long as another
/// hook of `event` does, which may be running a project's tests.
pub(super) fn not_counting<T>(event: HostEvent, wait: impl FnOnce() -> T) -> T {
    let longest = event.timeout() - TIME_TO_RECORD;
    let (start, deadline) = (Instant::now(), std::mem::replace(&mut watched().deadline, longest));
    let outcome = wait();
    watched().deadline = (deadline + start.elapsed()).min(longest);
    DEADLINE_CHANGED.notify_one();
    outcome
}

fn configured_deadline() -> Duration {
    let seconds = env::var(DEADLINE_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let deadline = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    deadline.unwrap_or(DEFAULT_DEADLINE).min(LONGEST_DEADLINE)
}

fn watch(event: Option<HostEvent>) {
    let start = Instant::now();
    let deadline = loop {
        let mut call = watched();
        let deadline = program_time::added_to(call.deadline);
        let Some(left) = deadline.checked_sub(start.elapsed()) else {
            call.is_late = true;
            break deadline;
        };
        drop(DEADLINE_CHANGED.wait_timeout(call, left));
    };
    // From here on the main thread cannot answer.
    let _stdout = io::stdout().lock();
    let what = if watched().outline.is_some() { "it had no answer" } else { "it had no payload" };
    finish(event, refuse_unfinished(event, &format!("{what} after {deadline:.1?}")));
}

/// Records the refusal without the policy, which may be the trouble.
pub(super) fn refuse_unfinished(event: Option<HostEvent>, cause: &str) -> Answer {
    let outline = watched().outline.take();
    let answer =
        outline.as_ref().map_or_else(|| refusal(event, cause), |it| it.event().refusal(cause));
    let request = outline.or(event.map(Request::blank));
    let (recording, recorded) = mpsc::channel::<()>();
    let cause = cause.to_owned();
    let _ = thread::Builder::new().spawn(move || {
        let _until_done = recording;
        request.map(|request| request.refuse(Hooks::new().audit(SharedLog::ForRefusal), &cause))
    });
    let _ = recorded.recv_timeout(TIME_TO_RECORD);
    answer
}

/// For a call whose payload has not shown who made it.
fn refusal(event: Option<HostEvent>, cause: &str) -> Answer {
    let Some(event) = event else {
        return Answer { reply: json!({}), warnings: vec![cause.to_owned()] };
    };
    let mut answer = event.refusal(cause);
    event.refuse_for_editors(cause, &mut answer);
    answer
}

/// The first thread to come here answers: it holds stdout until the process has ended.
pub(super) fn finish(event: Option<HostEvent>, answer: Answer) -> ! {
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
