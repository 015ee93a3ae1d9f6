//! What hooks keep for a session, and its figures.

use serde_json::json;
use tenter::testing::Step;
use tenter::{ErrorContext, ErrorOccurredReply, Hooks, PreToolUseReply, SessionState};
use tokio::sync::mpsc;

use crate::rig::{DEADLINE, Rig, bash};

/// Its receiver learns when it is dropped.
#[derive(Default)]
struct Witness(Option<mpsc::Sender<()>>);

#[tokio::test]
async fn state_is_dropped_however_the_session_ends() {
    let (sender, mut started) = mpsc::unbounded_channel::<(SessionState, mpsc::Receiver<()>)>();
    let hooks = Hooks::new().session_start(move |start| {
        let (witness, dropped) = mpsc::channel(1);
        start.origin.state.with(|kept: &mut Witness| assert!(kept.0.replace(witness).is_none()));
        sender.send((start.origin.state, dropped))
    });
    let rig = Rig::start(hooks, []).await;
    let mut open = async || {
        let session = rig.session().await;
        session.send_and_wait("go", DEADLINE).await.unwrap();
        (session, started.recv().await.unwrap())
    };
    let (closed, dropped, deleted, left) = (open().await, open().await, open().await, open().await);
    assert!(
        [&closed, &dropped, &deleted, &left].iter().all(|(_, (_, witness))| !witness.is_closed())
    );

    closed.0.close().await.unwrap();
    drop(dropped.0);
    deleted.0.call("session.delete", json!(null)).await.unwrap();
    // A handle that a hook has kept does not keep the values.
    for (_handle, mut witness) in [closed.1, dropped.1, deleted.1] {
        assert_eq!(tokio::time::timeout(DEADLINE, witness.recv()).await, Ok(None));
    }
    assert!(!left.1.1.is_closed());
    rig.copilot.stop().await.unwrap();
    assert!(left.1.1.is_closed());
}

#[tokio::test]
async fn the_end_hook_gets_the_sessions_figures() {
    let (sender, figures) = std::sync::mpsc::channel();
    let hooks = Hooks::new()
        .pre_tool_use(|call| {
            (call.tool_args["command"] == "false").then(|| PreToolUseReply::deny("no"))
        })
        .error_occurred(|error| {
            (error.error_context == ErrorContext::ModelCall).then(|| ErrorOccurredReply::retry(1))
        })
        .session_end(move |end| sender.send(end.metrics).unwrap());
    let rig = Rig::start(hooks, [bash("true"), bash("false"), Step::http_error(400)]).await;
    let session = rig.session().await;
    session.send_and_wait("go", DEADLINE).await.unwrap();
    session.close().await.unwrap();
    let figures = figures.recv().unwrap();
    assert_eq!((figures.prompts, figures.tool_calls["bash"], figures.denied), (1, 2, 1));
    assert_eq!((figures.errors, figures.retries), (1, 1));
    assert!(figures.input_tokens > Some(0) && figures.duration_ms > 0);
}
