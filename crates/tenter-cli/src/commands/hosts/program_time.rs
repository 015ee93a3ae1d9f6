//! The time that a file hook gives to the user's own programs, beyond its deadline.
//!
//! Only a program that starts gets it, so every other call is refused as soon as ever.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tenter_hosts::HostEvent;

/// What a hook may take before its first program without shortening any.
const TIME_BEFORE: Duration = Duration::from_secs(2);
/// What it has after the last. A late refusal must still be recorded before the host gives up.
const TIME_AFTER: Duration = Duration::from_millis(2500);

struct Budget {
    start: Instant,
    /// From the start, when every program must have ended.
    end: Duration,
    granted: Duration,
}

static BUDGET: Mutex<Option<Budget>> = Mutex::new(None);

/// Call this as the hook starts.
pub(super) fn start(event: Option<HostEvent>) {
    *budget() = event.map(|event| Budget {
        start: Instant::now(),
        end: TIME_BEFORE + event.time_for_programs(),
        granted: Duration::ZERO,
    });
}

/// As much of `wanted` as the host's timeout leaves.
pub(super) fn grant(wanted: Duration) -> Duration {
    budget().as_mut().map_or(Duration::ZERO, |budget| {
        let granted = wanted.min(budget.end.saturating_sub(budget.start.elapsed()));
        budget.granted += granted;
        granted
    })
}

/// The hook's `deadline`, moved by what has been granted.
pub(super) fn added_to(deadline: Duration) -> Duration {
    budget().as_ref().map_or(deadline, |budget| {
        (deadline + budget.granted).min(budget.end + TIME_AFTER).max(deadline)
    })
}

fn budget() -> MutexGuard<'static, Option<Budget>> {
    BUDGET.lock().unwrap_or_else(PoisonError::into_inner)
}
