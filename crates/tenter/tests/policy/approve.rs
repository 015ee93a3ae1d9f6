//! An unattended application, whose user approves one call.

use tenter_policy::Approvals;

use crate::run::{Run, assert_holds, bash, done};

#[tokio::test]
async fn an_approved_call_runs_once() {
    let policy = "rule = [{ name = 'careful', decision = 'ask', write = 'count' }]";
    let append = || bash("echo ran >> count");
    let run = Run::start(policy, [append(), done(), append(), append(), done()]).await;
    run.send("try").await.unwrap();
    assert!(!run.sandbox.project().join("count").exists());

    let approvals = Approvals::in_data(&run.sandbox.tenter_home());
    let call = approvals.list().unwrap().remove(0);
    assert!(approvals.approve(&call).unwrap());
    let ended = run.go().await;

    assert_eq!(ended.read("count"), "ran\n");
    assert_holds(&ended.results()[0], &["Denied", &format!("tenter approve {}", call.id)]);
    assert_holds(&ended.results()[2], &["Denied"]);
}
