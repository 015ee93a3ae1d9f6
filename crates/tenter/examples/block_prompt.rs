//! Stops a prompt before the model sees it. The session stays usable.

use std::time::Duration;

use tenter::{Copilot, Error, Hooks, SessionOptions, UserPromptSubmittedReply};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let hooks = Hooks::new().user_prompt_submitted(|submitted| {
        let is_about_pay = submitted.prompt.to_lowercase().contains("salary");
        is_about_pay.then(|| UserPromptSubmittedReply::block("Pay is not discussed with a model."))
    });

    let copilot = Copilot::start(hooks).await?;
    let session = copilot.create(SessionOptions::new()).await?;
    for prompt in ["List each salary in staff.csv.", "What is a CSV file?"] {
        match session.send_and_wait(prompt, Duration::from_secs(300)).await {
            Err(Error::Blocked(reason)) => println!("Blocked: {reason}"),
            answer => println!("{}", answer?.unwrap_or_default()),
        }
    }
    copilot.stop().await
}
