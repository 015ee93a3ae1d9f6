//! Each statement of the hook contract, as an application in any language meets it.
//!
//! `cargo test --test contract` checks them behind the relay. With `-- --score` they are also tried
//! on the bare runtime, and the two counts are printed. What only Rust can do is tested in `tenter`.

mod errors;
mod failures;
mod file_hooks;
mod history;
mod inputs;
mod prompts;
mod results;
mod run;
mod session_end;
mod steering;
mod tasks;
mod tools;
mod turns;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use libtest_mimic::{Arguments, Trial};

use crate::run::IsolatedHost;

/// More than there are cores, since a broken promise often shows as a long wait.
const SCORERS: usize = 4;

type Promise = (&'static str, fn(&IsolatedHost));

/// Defines a module's promises, and lists them in its `PROMISES`.
macro_rules! promises {
    ($(fn $name:ident($stage:ident) $body:block)*) => {
        $(fn $name($stage: &$crate::run::IsolatedHost) $body)*
        pub(crate) const PROMISES: &[$crate::Promise] = &[$((stringify!($name), $name)),*];
    };
}
pub(crate) use promises;

const ALL: &[&[Promise]] = &[
    inputs::PROMISES,
    prompts::PROMISES,
    steering::PROMISES,
    tools::PROMISES,
    results::PROMISES,
    errors::PROMISES,
    turns::PROMISES,
    session_end::PROMISES,
    failures::PROMISES,
    history::PROMISES,
    tasks::PROMISES,
    file_hooks::PROMISES,
];

fn main() -> ExitCode {
    if std::env::args().any(|arg| arg == "--score") {
        return score();
    }
    let stage = std::sync::Arc::new(LazyLock::new(IsolatedHost::relay));
    let trial = |(name, check): Promise| {
        let stage = stage.clone();
        Trial::test(name, move || {
            check(&stage);
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), ALL.concat().into_iter().map(trial).collect())
        .exit_code()
}

/// A broken promise may leave its runtime unusable, so each is tried on a runtime of its own.
fn score() -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    let (promises, next) = (ALL.concat(), AtomicUsize::new(0));
    let held = [AtomicUsize::new(0), AtomicUsize::new(0)];
    let work = || {
        while let Some((name, check)) = promises.get(next.fetch_add(1, Ordering::Relaxed)) {
            let [bare, relayed] =
                [(IsolatedHost::bare(), &held[0]), (IsolatedHost::relay(), &held[1])].map(
                    |(stage, held)| {
                        let holds = panic::catch_unwind(AssertUnwindSafe(|| check(&stage))).is_ok();
                        held.fetch_add(usize::from(holds), Ordering::Relaxed);
                        if holds { "yes" } else { "no" }
                    },
                );
            println!("{bare:<5} {relayed:<7} {}", name.replace('_', " "));
        }
    };
    println!("bare  tenter");
    thread::scope(|scope| (0..SCORERS).for_each(|_| drop(scope.spawn(work))));
    let ([bare, relayed], all) = (held.map(AtomicUsize::into_inner), promises.len());
    println!("\n{bare} of {all} hold on the bare runtime, {relayed} of {all} with tenter");
    if relayed == all { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
