//! Lets subagents only read, and counts their calls in the session's state.

use std::time::Duration;

use tenter::{Copilot, Hooks, PreToolUseReply, SessionOptions};

#[derive(Default)]
struct SubagentCalls(u32);

#[tokio::main]
async fn main() -> Result<(), tenter::Error> {
    let hooks = Hooks::new()
        .pre_tool_use(|call| {
            if !call.origin.is_subagent() {
                return (call.tool_name == "task").then(PreToolUseReply::allow);
            }
            call.origin.state.with(|calls: &mut SubagentCalls| calls.0 += 1);
            Some(match call.tool_name.as_str() {
                "view" | "glob" | "grep" => PreToolUseReply::allow(),
                _ => PreToolUseReply::deny("Subagents only read. Report what should change."),
            })
        })
        .session_end(|end| {
            let calls = end.origin.state.with(|calls: &mut SubagentCalls| calls.0);
            println!("Tool calls by subagents: {calls}");
        });

    let copilot = Copilot::start(hooks).await?;
    let session = copilot.create(SessionOptions::new()).await?;
    let prompt = "Have a subagent find the largest source file.";
    let answer = session.send_and_wait(prompt, Duration::from_secs(300)).await?;
    println!("{}", answer.unwrap_or_default());
    copilot.stop().await
}
