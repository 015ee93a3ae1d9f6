//! A Rust application's session on the real runtime, as the commands then show it.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;
use tenter::audit::AuditLog;
use tenter::testing::{ScriptedModel, Step, install_copilot};
use tenter::{Copilot, Endpoint, Hooks, PreToolUseReply, Runtime, SessionOptions};

use crate::support::Machine;

#[tokio::test(flavor = "multi_thread")]
async fn stats_show_the_figures_that_the_session_end_hook_was_given() {
    let touch = Step::tool("bash", json!({"command": "touch made", "description": "make a file"}));
    let model = ScriptedModel::start([touch, Step::text("done")]).unwrap();
    let (machine, (sender, ended)) = (Machine::new(), mpsc::channel());
    let hooks = Hooks::new()
        .pre_tool_use(|_| PreToolUseReply::deny("not now"))
        .session_end(move |end| sender.send(end.metrics).unwrap())
        .audit(AuditLog::at(machine.sandbox.tenter_home()));
    let runtime =
        Runtime::at(install_copilot().unwrap()).isolated().envs(machine.sandbox.env(&model));
    let copilot = Copilot::start_with(runtime, hooks).await.unwrap();
    let options = SessionOptions::new()
        .model("gpt-4.1")
        .endpoint(Endpoint::openai(model.url()))
        .working_directory(machine.sandbox.project());
    let session = copilot.create(options).await.unwrap();
    session.send_and_wait("go", Duration::from_secs(120)).await.unwrap();
    session.close().await.unwrap();
    copilot.stop().await.unwrap();

    let stats = machine.json(&["stats", "--session", "last"]).remove(0);
    assert_eq!([&stats["denied"], &stats["input_tokens"], &stats["output_tokens"]], [1, 20, 10]);
    assert_eq!(ended.try_recv(), Ok(serde_json::from_value(stats).unwrap()));
    // No policy would undo what the application's own hook decided.
    assert_eq!(machine.text(&["replay"]), "0 of 2 decisions would change.\n");
}
