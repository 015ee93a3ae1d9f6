//! Lends the chain its threads and its clock.

use std::thread;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tenter_hooks::Driver;
use tokio::runtime::Handle;

/// As much as a main thread has, since users' closures run here. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;

/// Runs each hook on a thread of its own, inside the current tokio runtime.
///
/// Tokio's blocking pool would not do: the runtime waits for it at shutdown, so one hook that
/// hangs would keep the program from ending.
pub(crate) struct Threads;

impl Driver for Threads {
    fn detach(&self, job: BoxFuture<'static, ()>) {
        let runtime = Handle::current();
        let thread = thread::Builder::new().name("tenter-hook".to_owned()).stack_size(STACK_BYTES);
        // Without a thread the job is dropped, which the chain counts as a failed hook.
        let _ = thread.spawn(move || runtime.block_on(job));
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        tokio::time::sleep(time).boxed()
    }
}
