//! Runs the file hooks in a folder of your choice, and not those of the repository.
//!
//! Give the folder as the first argument.

use std::time::Duration;

use tenter::{Copilot, Hooks, SessionOptions};

const DEADLINE: Duration = Duration::from_secs(300);

#[tokio::main]
async fn main() -> Result<(), tenter::Error> {
    let folder = std::env::args().nth(1).unwrap_or_else(|| "../team-hooks".to_owned());
    let options = SessionOptions::new().hook_directories([folder]).enable_file_hooks(false);

    let copilot = Copilot::start(Hooks::new()).await?;
    let session = copilot.create(options).await?;
    let with_hooks = session.send_and_wait("Say hello.", DEADLINE).await?;
    println!("{}", with_hooks.unwrap_or_default());

    // An empty list clears the explicit folders. Options that are not set stay as they are.
    session.update(SessionOptions::new().hook_directories::<&str>([])).await?;
    let without = session.send_and_wait("Say it again.", DEADLINE).await?;
    println!("{}", without.unwrap_or_default());
    copilot.stop().await
}
