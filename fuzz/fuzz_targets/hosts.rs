//! Every host's payload gets an answer under the starter policy.
//!
//! An input is a line with a host and an event, and then the payload.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use tenter_fuzz::isolate;
use tenter_hooks::Hooks;
use tenter_hosts::{Adapter, HostEvent, Request};
use tenter_policy::{Policy, STARTER};

static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy::parse(STARTER).unwrap());

fuzz_target!(init: isolate(), |input: &[u8]| -> Corpus {
    let Some((event, payload)) = split(input) else { return Corpus::Reject };
    let hooks = Hooks::new().policy(POLICY.clone());
    let answer = match Request::read(event, payload).and_then(|request| request.answer(&hooks)) {
        Ok(answer) => answer,
        Err(cause) => {
            let event = HostEvent::guess(None, payload).unwrap_or(event);
            event.refusal(&cause.to_string())
        }
    };
    assert!(answer.reply.is_object());
    Corpus::Keep
});

fn split(input: &[u8]) -> Option<(HostEvent, &[u8])> {
    // tenter rewrites a file that a result names so, and it may be a real session's.
    if String::from_utf8_lossy(input).contains("copilot-tool-output") {
        return None;
    }
    let (line, payload) = input.split_at(input.iter().position(|&byte| byte == b'\n')?);
    let (host, event) = str::from_utf8(line).ok()?.split_once(' ')?;
    Some((Adapter::named(host)?.event(event)?, &payload[1..]))
}
