//! A `before_stop` program, when the runtime keeps the agent going or the user stops it.

use std::fs;
use std::time::Duration;

use serde_json::json;
use tenter::Hooks;
use tenter::policy::Policy;
use tenter::testing::{Sandbox, Step};

use crate::rig::{DEADLINE, Rig};

fn hooks(script: &str, data: &Sandbox) -> Hooks {
    let policy = format!(
        "[[run]]\nname = 'tests'\non = 'before_stop'\nprogram = ['sh', '-c', '{script}']\nmax_retries = 1"
    );
    Hooks::new().policy(Policy::parse(&policy).unwrap().home(data.tenter_home()))
}

async fn wait_until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(DEADLINE, wait).await.unwrap();
}

#[tokio::test]
async fn autopilots_reminders_do_not_renew_the_tries() {
    let data = Sandbox::new().unwrap();
    let done = Step::tool("task_complete", json!({"summary": "done"}));
    let steps = ["one", "two", "three", "four"].map(Step::text).into_iter().chain([done]);
    let rig = Rig::start(hooks("echo >> runs; false", &data), steps).await;
    let session = rig.session().await;
    session.call("session.mode.set", json!({"mode": "autopilot"})).await.unwrap();
    session.send("go").await.unwrap();
    wait_until(|| rig.model.requests().len() >= 5).await;

    assert!(rig.model.saw("You have not yet marked"));
    assert_eq!(fs::read_to_string(rig.sandbox.project().join("runs")).unwrap(), "\n");
}

#[tokio::test]
async fn an_abort_ends_the_program_and_uses_up_no_try() {
    let data = Sandbox::new().unwrap();
    let script = "test -e id && exit 1; echo $$ > new; mv new id; exec sleep 1000";
    let rig = Rig::start(hooks(script, &data), []).await;
    let session = rig.session().await;
    session.send("go").await.unwrap();
    wait_until(|| rig.made("id")).await;
    session.abort().await.unwrap();
    let id = fs::read_to_string(rig.sandbox.project().join("id")).unwrap();
    wait_until(|| fs::read(format!("/proc/{}/cmdline", id.trim())).is_err()).await;

    session.send("again").await.unwrap();
    wait_until(|| rig.model.saw("try 1 of 1")).await;
    let last = rig.model.requests().pop().unwrap();
    assert!(last.to_string().contains("again"));
}
