//! Checkpoints with one call, and no policy.

use std::fs;

use serde_json::json;
use tenter::policy::Checkpoints;
use tenter::testing::Sandbox;
use tenter::{Hooks, PreToolUse, PreToolUseReply};
use tenter_undo::{Request, Settings, Store};

use crate::rig::{DEADLINE, Rig, bash};

#[tokio::test]
async fn the_checkpoint_is_of_the_call_as_the_hooks_rewrote_it() {
    let other = Sandbox::new().unwrap();
    let (data, outside) = (other.tenter_home(), other.project().join("outside"));
    let rewritten =
        json!({"command": format!("rm notes {}", outside.display()), "description": "x"});
    let hooks = Hooks::new()
        .pre_tool_use(move |_: PreToolUse| PreToolUseReply::new().args(rewritten.clone()))
        .checkpoints(Checkpoints::new().home(&data));
    let rig = Rig::start(hooks, [bash("ls")]).await;
    let files = [rig.sandbox.project().join("notes"), outside];
    files.iter().for_each(|file| fs::write(file, "work").unwrap());
    rig.session().await.send_and_wait("go", DEADLINE).await.unwrap();
    assert!(files.iter().all(|file| !file.exists()));

    let store = Store::new(&data, Settings::default());
    let project = tenter_home::Project::find(rig.sandbox.project());
    let plan = store.plan(&project, &Request::default()).unwrap().remove(0);
    assert!(plan.checkpoints[0].is_finished);
    store.restore(&plan, "the test").unwrap();
    assert!(files.iter().all(|file| fs::read_to_string(file).unwrap() == "work"));
}
