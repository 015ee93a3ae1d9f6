//! Makes a span smaller that is too large even for a request of its own.

use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;

/// Names, ids and rules are shorter than this, and stay whole.
const SHORT_BYTES: usize = 256;

/// Halves the long texts or, once there are none, the events. False if nothing is left to give up.
pub(super) fn halve(span: &mut Span) -> bool {
    let of_events = span.events.iter_mut().flat_map(|event| &mut event.attributes);
    let values = span.attributes.iter_mut().chain(of_events);
    let texts = values.filter_map(|attribute| match attribute.value.as_mut()?.value.as_mut()? {
        Value::StringValue(text) => Some(text),
        _ => None,
    });
    let status = span.status.as_mut().map(|status| &mut status.message);
    let texts = texts.chain(status).chain([&mut span.name]);
    let mut has_cut = false;
    for text in texts.filter(|text| text.len() > SHORT_BYTES) {
        text.truncate(text.floor_char_boundary(text.len() / 2));
        has_cut = true;
    }
    if has_cut {
        return true;
    }
    let dropped = span.events.drain(span.events.len() / 2..).count();
    span.dropped_events_count += dropped as u32;
    dropped > 0
}
