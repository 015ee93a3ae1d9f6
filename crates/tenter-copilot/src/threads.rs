//! Lends the chain its threads and its clock.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tenter_hooks::Driver;
use tokio::runtime::{Builder, Handle, Runtime};

/// As much as a main thread has, since users' closures run here. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;

/// Hooks that hang each keep a thread. Past this many, further hooks wait, and so miss their deadline.
const MAX_THREADS: usize = 4096;

/// The program's own blocking pool would not do: its runtime waits for that at shutdown, so one hook
/// that hangs would keep the program from ending. This one is never shut down.
static POOL: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("tenter-hook")
        .thread_stack_size(STACK_BYTES)
        .max_blocking_threads(MAX_THREADS)
        .build()
});

/// Runs each hook on a thread that it has to itself, inside the current tokio runtime.
pub(crate) struct Threads;

impl Driver for Threads {
    fn detach(&self, job: BoxFuture<'static, ()>) {
        let runtime = Handle::current();
        // Without a pool the job is dropped, which the chain counts as a failed hook.
        if let Ok(pool) = &*POOL {
            pool.spawn_blocking(move || runtime.block_on(job));
        }
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        tokio::time::sleep(time).boxed()
    }
}
