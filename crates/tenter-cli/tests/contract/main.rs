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

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Trial};

use crate::run::Stage;

type Promise = (&'static str, fn(&Stage));

/// Defines a module's promises, and lists them in its `PROMISES`.
macro_rules! promises {
    ($(fn $name:ident($stage:ident) $body:block)*) => {
        $(fn $name($stage: &$crate::run::Stage) $body)*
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
    let stage = std::sync::Arc::new(LazyLock::new(Stage::relay));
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

fn score() -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    let stages = [Stage::bare(), Stage::relay()];
    let (promises, mut held) = (ALL.concat(), [0, 0]);
    println!("bare  tenter");
    for (name, check) in &promises {
        let holds = stages
            .each_ref()
            .map(|stage| panic::catch_unwind(AssertUnwindSafe(|| check(stage))).is_ok());
        let [bare, relayed] = holds.map(|holds| if holds { "yes" } else { "no" });
        println!("{bare:<5} {relayed:<7} {}", name.replace('_', " "));
        held = [0, 1].map(|side| held[side] + usize::from(holds[side]));
    }
    let all = promises.len();
    println!("\n{} of {all} hold on the bare runtime, {} of {all} with tenter", held[0], held[1]);
    if held[1] == all { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
