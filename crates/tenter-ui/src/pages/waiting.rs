//! Calls that wait for `tenter approve`. The page shows the command, and approves nothing.

use maud::{Markup, html};
use tenter_audit::{Record, short_id};

use super::frame::{text, text_start};
use super::session;
use crate::WaitingCall;

const ARGUMENT_CHARACTERS: usize = 600;

/// The reason that the agent was given names the command.
pub(super) fn is_waiting(record: &Record, waiting: &[WaitingCall]) -> bool {
    let reason = record.reason.as_deref().unwrap_or_default();
    waiting.iter().any(|call| reason.contains(&command(call)))
}

pub(super) fn list(
    calls: Result<Vec<WaitingCall>, String>,
    is_shown: impl Fn(&WaitingCall) -> bool,
) -> Markup {
    let calls = match calls {
        Ok(calls) => Vec::from_iter(calls.into_iter().filter(is_shown)),
        Err(cause) => {
            return html! { p.notice.deny { "Calls that wait for approval cannot be listed: " (text(&cause)) } };
        }
    };
    html! {
        @if !calls.is_empty() {
            section.card.list.ask #waiting {
                .heading { h2 { "Waiting for approval on this machine" } }
                @for call in calls {
                    .waiting {
                        .what {
                            span.label { (text(&call.tool)) } " "
                            a.id href=(session::href(&call.session)) { (text(short_id(&call.session))) }
                            span.subject { (text_start(&call.arguments, ARGUMENT_CHARACTERS)) }
                            span.reason { (text(&call.reason)) }
                        }
                        pre.command { (text(&command(&call))) }
                    }
                }
            }
        }
    }
}

fn command(call: &WaitingCall) -> String {
    format!("tenter approve {}", call.id)
}
