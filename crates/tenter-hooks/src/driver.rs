//! The threads and the clock that a chain borrows from whoever runs it.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, select};

use crate::HookError;

/// Runs hooks where they can do no harm by blocking, and keeps time.
pub trait Driver: Send + Sync + 'static {
    /// Starts `job` and drives it to its end. The job may block, and may never end.
    fn detach(&self, job: BoxFuture<'static, ()>);

    /// Resolves after `time`.
    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()>;
}

/// Runs plain hooks on the caller's thread. The caller keeps the deadline for the whole process.
pub(crate) struct Inline;

impl Driver for Inline {
    fn detach(&self, job: BoxFuture<'static, ()>) {
        job.now_or_never();
    }

    fn sleep(&self, _: Duration) -> BoxFuture<'static, ()> {
        std::future::pending().boxed()
    }
}

/// Runs `work` apart from the caller, and turns a panic or a missed deadline into an error.
pub(crate) async fn isolate<T: Send + 'static>(
    driver: &dyn Driver,
    deadline: Duration,
    work: impl Future<Output = Result<T, HookError>> + Send + 'static,
) -> Result<T, HookError> {
    let (mut sender, receiver) = oneshot::channel();
    let job = async move {
        let work = pin!(AssertUnwindSafe(work).catch_unwind());
        // Once nobody waits for the answer, an async hook is dropped at its next await.
        if let Either::Left((answer, _)) = select(work, sender.cancellation()).await {
            let _ = sender.send(answer.unwrap_or_else(|panic| Err(panicked(&*panic))));
        }
    };
    driver.detach(job.boxed());
    match select(receiver, driver.sleep(deadline)).await {
        Either::Left((Ok(answer), _)) => answer,
        Either::Left((Err(_), _)) => Err(HookError::new("it could not be run to its end")),
        Either::Right(_) => Err(HookError::new(format!("it gave no answer within {deadline:?}"))),
    }
}

fn panicked(panic: &(dyn Any + Send)) -> HookError {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(panic.downcast_ref::<&str>().copied());
    HookError::new(format!("it panicked: {}", message.unwrap_or("no message")))
}
