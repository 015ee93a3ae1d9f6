//! The six main hooks in one program.

use std::time::Duration;

use tenter::{
    Copilot, EndReason, ErrorContext, ErrorOccurredReply, Hooks, PostToolUseReply, PreToolUseReply,
    SessionEndReply, SessionOptions, SessionStartReply, UserPromptSubmittedReply,
};

#[tokio::main]
async fn main() -> Result<(), tenter::Error> {
    let hooks = Hooks::new()
        .session_start(|start| {
            let root = start.origin.cwd.display();
            SessionStartReply::new().context(format!("The project's root is {root}."))
        })
        .user_prompt_submitted(|submitted| {
            let fault = submitted.prompt.strip_prefix("/fix ")?;
            Some(UserPromptSubmittedReply::new().prompt(format!("Find and mend this: {fault}")))
        })
        .pre_tool_use(|call| match call.tool_name.as_str() {
            "bash" | "powershell" => Some(PreToolUseReply::deny("This agent has no shell.")),
            "view" | "glob" | "grep" => Some(PreToolUseReply::allow()),
            _ => None,
        })
        .post_tool_use(|call| {
            let advice = "Name the file when you quote from it.";
            (call.tool_name == "view").then(|| PostToolUseReply::new().context(advice))
        })
        .error_occurred(|error| {
            let may_pass = error.recoverable && error.error_context == ErrorContext::ModelCall;
            may_pass.then(|| ErrorOccurredReply::retry(2).notify("The model failed. Trying again."))
        })
        .session_end(|end| {
            let summary = format!("Unfinished: {:?}", end.reason);
            (end.reason != EndReason::Complete).then(|| SessionEndReply::new().summary(summary))
        });

    let copilot = Copilot::start(hooks).await?;
    let session = copilot.create(SessionOptions::new()).await?;
    let answer = session.send_and_wait("/fix the README's typos", Duration::from_secs(300)).await?;
    println!("{}", answer.unwrap_or_default());
    copilot.stop().await
}
