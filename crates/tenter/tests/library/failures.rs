//! Closures and runtimes that fail.

use std::sync::mpsc;
use std::time::Duration;

use tenter::testing::Step;
use tenter::{Copilot, EndReason, Error, Hooks, PreToolUseReply, Runtime};

use crate::rig::{DEADLINE, Rig, bash, next_of};

#[tokio::test]
async fn a_closure_that_errors_panics_or_hangs_denies_and_is_named() {
    let hooks = Hooks::new()
        .deadline(Duration::from_secs(4))
        .pre_tool_use(|_| PreToolUseReply::allow())
        .pre_tool_use(async |call| {
            match call.tool_args["command"].as_str().unwrap() {
                "touch errors" => return Err("the lookup failed"),
                "touch panics" => panic!("out of bounds"),
                "touch blocks" => loop {
                    std::thread::park();
                },
                "touch waits" => std::future::pending().await,
                _ => {}
            }
            Ok(())
        });
    let files = ["errors", "panics", "blocks", "waits", "works"];
    let rig = Rig::start(hooks, files.map(|file| bash(&format!("touch {file}")))).await;
    let session = rig.session().await;
    let mut events = session.events();
    session.send_and_wait("go", DEADLINE).await.unwrap();
    assert_eq!(files.map(|file| rig.made(file)), [false, false, false, false, true]);
    for cause in
        ["the lookup failed", "out of bounds", "no answer within 4s", "no answer within 4s"]
    {
        let warning = next_of(&mut events, "session.warning").await.data()["message"].to_string();
        assert!(
            [cause, "preToolUse", "failures.rs"].iter().all(|part| warning.contains(part)),
            "{warning}"
        );
    }
    rig.copilot.stop().await.unwrap();
}

#[tokio::test]
async fn a_panic_blocks_the_prompt_and_withholds_the_result() {
    let hooks = Hooks::new()
        .user_prompt_submitted(|submitted| assert_ne!(submitted.prompt, "okapi"))
        .post_tool_use(|call| assert_eq!(call.tool_result.text(), ""));
    let rig = Rig::start(hooks, [bash("echo $((6 * 7))th")]).await;
    let session = rig.session().await;
    assert!(matches!(session.send_and_wait("okapi", DEADLINE).await, Err(Error::Blocked(_))));
    session.send_and_wait("second", DEADLINE).await.unwrap();
    assert!(!rig.model.saw("okapi") && !rig.model.saw("42th") && rig.model.saw("withheld"));
}

#[tokio::test]
async fn a_slow_hook_delays_only_its_own_session() {
    let (entered, mut has_entered) = tokio::sync::mpsc::unbounded_channel();
    let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
    let slow = barrier.clone();
    let hooks = Hooks::new().deadline(DEADLINE).user_prompt_submitted(move |submitted| {
        if submitted.prompt == "slow" {
            entered.send(()).unwrap();
            slow.wait();
        }
    });
    let rig = Rig::start(hooks, [Step::text("first"), Step::text("second")]).await;
    let (slow, quick) = (rig.session().await, rig.session().await);
    let overtake = async {
        has_entered.recv().await;
        (quick.send_and_wait("quick", DEADLINE).await, barrier.wait()).0
    };
    let (slow, quick) = tokio::join!(slow.send_and_wait("slow", DEADLINE), overtake);
    assert_eq!(
        (quick.unwrap().unwrap(), slow.unwrap().unwrap()),
        ("first".into(), "second".into())
    );
}

#[tokio::test]
async fn a_missing_runtime_is_named() {
    let error =
        Copilot::start_with(Runtime::at("/no/such/copilot"), Hooks::new()).await.unwrap_err();
    assert!(matches!(error, Error::Start { .. }) && error.to_string().contains("/no/such/copilot"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_runtime_that_dies_mid_turn_fails_the_turn_and_ends_the_session() {
    let (sender, ends) = mpsc::channel();
    let hooks = Hooks::new().session_end(move |end| sender.send((end.reason, end.error)));
    // The shell's parent is the runtime that this test started.
    let command = "echo $PPID > runtime; echo begun; while [ -e runtime ]; do sleep 0.1; done";
    let rig = Rig::start(hooks, [bash(command)]).await;
    let session = rig.session().await;
    let mut events = session.events();
    let kill = async {
        next_of(&mut events, "tool.shell_output").await;
        let id = std::fs::read_to_string(rig.sandbox.project().join("runtime")).unwrap();
        std::process::Command::new("sh")
            .args(["-c", "kill -s KILL $0", id.trim()])
            .status()
            .unwrap()
    };
    let (turn, _) = tokio::join!(session.send_and_wait("go", DEADLINE), kill);
    assert!(matches!(turn, Err(Error::Disconnected(_))), "{turn:?}");
    assert!(rig.copilot.stop().await.unwrap_err().to_string().contains("SIGKILL"));
    let ended = (EndReason::Error, Some("the Copilot runtime ended unexpectedly".to_owned()));
    assert_eq!(Vec::from_iter(ends.try_iter()), [ended]);
}
