//! A bash line that gives a hook a time limit, for a host that goes on after its own has passed.

use std::time::Duration;

use serde_json::Value;

/// A process that hangs must hold none of the host's streams, or the host would wait for it.
const BEFORE: &str = " reply < <(exec 2>/dev/null; ( ";

/// `{}` is the reply of a line that ends well and prints nothing.
const AFTER: &str = " ) && echo {}) && printf %s \"$reply\" || echo ";

/// Prints the reply of `line`, or `refusal` if there is none within `limit`.
pub(crate) fn with_time_limit(line: &str, limit: Duration, refusal: &Value) -> String {
    let refusal = refusal.to_string();
    let refusal = shlex::try_quote(&refusal).expect("JSON holds no NUL");
    format!("read -r -t {}{BEFORE}{line}{AFTER}{refusal}", limit.as_secs())
}

/// The line that [`with_time_limit`] was given. Any other is returned as it is.
pub(super) fn without_time_limit(line: &str) -> &str {
    let inner = line.split_once(BEFORE).and_then(|(_, rest)| rest.rsplit_once(AFTER));
    inner.map_or(line, |(inner, _)| inner)
}
