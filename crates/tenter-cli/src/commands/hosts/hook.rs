//! `tenter hook HOST EVENT`: one answer on stdout and exit status 0, whatever happens.
//!
//! Hosts let a call through when its hook crashes, prints nonsense or takes too long, so each of
//! those becomes a refusal here.

use std::io::{self, Read};
use std::{env, panic};

use serde_json::json;
use tenter_home::Home;
use tenter_hooks::{CHECKPOINT_TIME, Hooks};
use tenter_hosts::{ADAPTERS, Adapter, Answer, HostEvent, HostFallbacks, HostSettings};
use tenter_hosts::{Installation, MAX_PAYLOAD_BYTES, Request, ShellMasking};
use tenter_policy::Policy;

use super::checkpoint_time::WithCheckpointTime;
use super::program_time;
use super::set_up_projects::SetUpProjects;
use super::watchdog::{self, SharedLog, finish, refuse_unfinished};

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
    watchdog::start(event);
    let answer = panic::catch_unwind(|| match (read_payload(), event) {
        (Ok(payload), Some(event)) => judge(event, installation, payload),
        (Ok(payload), None) => {
            let event = HostEvent::guess(adapter, &payload);
            watchdog::note_call(event.and_then(|event| Request::read(event, &payload).ok()));
            refuse_unfinished(event, &mistake(host, adapter, event_name))
        }
        (Err(error), _) => {
            refuse_unfinished(event, &format!("the payload cannot be read: {error}"))
        }
    });
    finish(event, answer.unwrap_or_else(|_| refuse_unfinished(event, "it panicked")))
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

/// `called` is the event on the command line, which another host may have borrowed.
fn judge(called: HostEvent, installation: Installation, payload: Vec<u8>) -> Answer {
    let no_opinion = Answer { reply: json!({}), warnings: Vec::new() };
    watchdog::allow_for_payload(payload.len());
    let (request, unreadable) = match Request::read(called, &payload) {
        Ok(request) => (request, None),
        Err(cause) => (Request::blank(called), Some(cause.to_string())),
    };
    let home = Home::discover().ok();
    let settings = HostSettings::discover(called.adapter.hook_owner(), request.folder());
    let set_up = home.as_ref().map(|home| SetUpProjects::of(called.adapter.hook_owner(), home));
    let is_set_up = |here: &HostSettings| {
        here.set_up_root().is_some() || set_up.as_ref().is_some_and(|it| it.cover(&here.project))
    };
    if installation == Installation::Conditional && !settings.as_ref().is_none_or(is_set_up) {
        return no_opinion;
    }
    if let Some(cause) = unreadable {
        let mut answer = request.refuse(hooks(called), &cause);
        called.refuse_for_editors(&cause, &mut answer);
        return answer;
    }
    watchdog::note_call(Some(request.outline()));
    if let Some((set_up, settings)) =
        set_up.zip(settings.as_ref()).filter(|_| called.starts_session())
    {
        // A data folder that cannot be written must not stop the session.
        let _ = set_up.add_if_set_up(settings);
    }
    let Some(data) = home.as_ref().map(Home::data) else { return answer(request) };
    if request.is_served_elsewhere(data, settings.as_ref(), installation, &payload) {
        return no_opinion;
    }
    drop(payload);
    let Some(mut shared) =
        watchdog::not_counting(called, || request.share(data, called, installation))
    else {
        return answer(request);
    };
    shared.earlier_answer().unwrap_or_else(|| {
        // A shell in the editor's sandbox cannot store the key.
        create_key();
        let answer = answer(request);
        shared.leave(&answer);
        answer
    })
}

fn answer(request: Request) -> Answer {
    let (outline, hooks) = (request.outline(), hooks(request.event()));
    let (adapter, project) = (request.event().adapter, request.folder().to_owned());
    let program = crate::installed::path_for_shell;
    let with_shells = hooks.clone().with(ShellMasking { adapter, project, program, create_key });
    request.answer(&with_shells).unwrap_or_else(|cause| outline.refuse(hooks, &cause.to_string()))
}

fn create_key() {
    tenter::mask::Masker::new().ensure_key();
}

fn hooks(HostEvent { adapter, .. }: HostEvent) -> Hooks {
    let extend_deadline = || watchdog::extend_deadline(CHECKPOINT_TIME);
    let after_calls = adapter.lacks(tenter_hosts::Capability::CallContext);
    let inner = Policy::discover().as_file_hook().context_after_calls(after_calls);
    let inner = inner.time_for_programs(program_time::grant);
    let policy = WithCheckpointTime { inner, extend_deadline };
    Hooks::new().policy(HostFallbacks { policy, adapter }).audit(SharedLog::ForAnswer)
}

fn mistake(host: &str, adapter: Option<&'static Adapter>, event: &str) -> String {
    let (wrong, known): (_, Vec<_>) = match adapter {
        None => (format!("host {host:?}"), ADAPTERS.map(|adapter| adapter.host.name).into()),
        Some(adapter) => (format!("event {event:?}"), adapter.events().map(|it| it.name).collect()),
    };
    format!("`tenter hook` serves no {wrong}, only {}", known.join(", "))
}
