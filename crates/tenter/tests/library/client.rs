//! Sessions, prompts, permissions and the pair of streams.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;
use tenter::testing::{Sandbox, ScriptedModel, Step};
use tenter::{
    EndReason, Error, ErrorContext, Hooks, PreToolUseReply, SessionOptions, StartSource,
    UserPromptSubmittedReply,
};
use tenter_testkit::{Application, Gate};
use tokio_util::io::SyncIoBridge;

use crate::rig::{DEADLINE, Rig, bash, next_of, runtime};

#[tokio::test]
async fn a_session_can_be_resumed_with_its_history() {
    let (sender, sources) = mpsc::channel();
    let hooks = Hooks::new().session_start(move |start| sender.send(start.source));
    let rig = Rig::start(hooks, [Step::text("noted"), Step::text("recalled")]).await;
    let session = rig.session().await;
    assert_eq!(session.send_and_wait("remember this", DEADLINE).await.unwrap().unwrap(), "noted");
    let id = session.id().to_owned();
    session.close().await.unwrap();

    let session = rig.copilot.resume(&id, rig.options()).await.unwrap();
    assert_eq!(session.send_and_wait("and?", DEADLINE).await.unwrap().unwrap(), "recalled");
    assert!(rig.model.requests()[1].to_string().contains("remember this"));
    assert_eq!(Vec::from_iter(sources.try_iter()), [StartSource::New, StartSource::Resume]);
    assert!(matches!(rig.copilot.resume("no-such", rig.options()).await, Err(Error::Rpc { .. })));
}

#[tokio::test]
async fn each_way_that_a_turn_can_end_has_its_own_result() {
    let hooks =
        Hooks::new().user_prompt_submitted(async |submitted| match submitted.prompt.as_str() {
            "block" => UserPromptSubmittedReply::block("no"),
            "hush" => UserPromptSubmittedReply::new().suppress_output(),
            _ => UserPromptSubmittedReply::new(),
        });
    let rig =
        Rig::start(hooks, [Step::text("secret"), Step::http_error(400), bash("sleep 25")]).await;
    let session = rig.session().await;
    let ask = |prompt| session.send_and_wait(prompt, DEADLINE);
    assert!(matches!(ask("block").await, Err(Error::Blocked(reason)) if reason == "no"));
    assert_eq!(ask("hush").await.unwrap(), None);
    assert!(
        matches!(ask("fail").await, Err(Error::Turn(text)) if text.contains("scripted failure"))
    );

    let mut events = session.events();
    let abort = async {
        next_of(&mut events, "permission.completed").await;
        session.abort().await
    };
    assert!(matches!(tokio::join!(ask("linger"), abort), (Err(Error::Aborted), Ok(()))));
}

#[tokio::test]
async fn a_turn_past_its_deadline_is_aborted_and_ends_the_session_as_timeout() {
    let (sender, reasons) = mpsc::channel();
    let hooks = Hooks::new().session_end(move |end| sender.send(end.reason));
    let never = Gate::new();
    let stall =
        move |request: &serde_json::Value| match request["messages"].as_array().unwrap().last() {
            Some(last) if last.to_string().contains("stall") => Step::text("late").held(&never),
            _ => Step::text("in time"),
        };
    let rig = Rig::start(hooks, std::iter::repeat_n(Step::from_request(stall), 5)).await;
    for goes_on in [false, true] {
        let session = rig.session().await;
        // A session's first turn is slow to begin, and the deadline is to fall within a turn.
        session.send_and_wait("first", DEADLINE).await.unwrap();
        let late = session.send_and_wait("stall", Duration::from_secs(2)).await;
        assert!(matches!(late, Err(Error::Timeout(_))));
        if goes_on {
            assert_eq!(session.send_and_wait("again", DEADLINE).await.unwrap().unwrap(), "in time");
        }
        session.close().await.unwrap();
    }
    assert_eq!(Vec::from_iter(reasons.try_iter()), [EndReason::Timeout, EndReason::Complete]);
}

#[tokio::test]
async fn ask_needs_a_handler_that_approves() {
    let hooks = Hooks::new().pre_tool_use(|_| PreToolUseReply::ask("are you sure?"));
    let rig = Rig::start(hooks, []).await;
    let handlers = [
        ("none", rig.options()),
        ("refuses", rig.options().on_permission(async |_| false)),
        ("panics", rig.options().on_permission(async |_| panic!("the handler broke"))),
        (
            "approves",
            rig.options().on_permission(async |request| request.reason == "are you sure?"),
        ),
    ];
    for (file, options) in handlers {
        let before = rig.model.requests().len();
        rig.model.extend([bash(&format!("touch {file}"))]);
        let session = rig.copilot.create(options).await.unwrap();
        session.send_and_wait("go", DEADLINE).await.unwrap();
        assert!(rig.model.requests().len() > before);
        assert_eq!(rig.made(file), file == "approves", "{file}");
    }
}

#[tokio::test]
async fn errors_of_models_and_tools_arrive_as_text() {
    let (sender, errors) = mpsc::channel();
    let hooks = Hooks::new().error_occurred(move |error| {
        sender.send((error.error_context, error.error, error.status_code))
    });
    let rig =
        Rig::start(hooks, [Step::tool("view", json!({"path": "absent"})), Step::http_error(404)])
            .await;
    rig.session().await.send_and_wait("go", DEADLINE).await.unwrap_err();
    assert_eq!(
        errors.recv().unwrap(),
        (ErrorContext::ToolExecution, "Path does not exist".to_owned(), None)
    );
    let (context, text, status) = errors.recv().unwrap();
    assert!(
        context == ErrorContext::ModelCall && status == Some(404) && !text.contains("\"stack\"")
    );
}

#[tokio::test]
async fn any_option_and_any_call_pass_through() {
    let rig = Rig::start(Hooks::new(), []).await;
    let session = rig.copilot.create(rig.options().option("sessionId", "chosen")).await.unwrap();
    session.update(SessionOptions::new().model("gpt-4.1-mini")).await.unwrap();
    session.send_and_wait("go", DEADLINE).await.unwrap();
    assert_eq!(rig.model.requests()[0]["model"], "gpt-4.1-mini");
    assert_eq!(session.call("session.name.get", json!(null)).await.unwrap()["name"], "go");
    let listed = rig.copilot.call("session.list", json!({})).await.unwrap();
    assert_eq!(listed["sessions"][0]["sessionId"], "chosen");
}

#[tokio::test]
async fn the_library_writes_nothing_until_it_is_given_a_policy_or_a_log() {
    let rig = Rig::start(Hooks::new(), [bash("touch ran")]).await;
    std::fs::write(rig.sandbox.project().join("tenter.toml"), "[permissions]\ndefault = \"deny\"")
        .unwrap();
    rig.session().await.send_and_wait("go", DEADLINE).await.unwrap();
    assert!(rig.made("ran") && !rig.sandbox.tenter_home().exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn another_client_on_the_pair_of_streams_gets_closures_and_then_its_own_callback() {
    let (sandbox, model) =
        (Sandbox::new().unwrap(), ScriptedModel::start([bash("touch original")]).unwrap());
    let rewrite = json!({"command": "touch rewritten", "description": "step"});
    let hooks = Hooks::new().pre_tool_use(move |_| PreToolUseReply::new().args(rewrite.clone()));
    let (reader, writer) = tenter::relay(runtime(&sandbox, &model), hooks).unwrap();
    let application = Application::over(SyncIoBridge::new(reader), SyncIoBridge::new(writer));
    let options = json!({"sessionId": "s", "model": "gpt-4.1", "provider": {"baseUrl": model.url()}, "workingDirectory": sandbox.project(), "hooks": true, "requestPermission": true});
    let seen = tokio::task::spawn_blocking(move || {
        application.call("session.create", &options).unwrap();
        application.ask("s", "go").unwrap();
        application.seen("s")
    });
    assert_eq!(
        seen.await.unwrap().inputs("preToolUse")[0]["toolArgs"]["command"],
        "touch rewritten"
    );
    assert!(
        sandbox.project().join("rewritten").exists()
            && !sandbox.project().join("original").exists()
    );
}
