//! An application's own async hook, policy source, masker and recorder.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tenter::extend::{
    HookKind, LineStream, PolicySource, Recorder, Redact, RedactStream, Redacted, Report,
    SessionPolicy,
};
use tenter::{AsyncHook, HookError, Hooks, PreToolUse, PreToolUseReply};

use crate::rig::{DEADLINE, Rig, bash};

struct Reviewer;

impl AsyncHook for Reviewer {
    fn name(&self) -> &str {
        "reviewer"
    }

    async fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        tokio::time::sleep(Duration::from_millis(1)).await;
        match call.tool_args["command"].as_str() {
            Some("touch denied") => Ok(PreToolUseReply::deny("not this one")),
            Some("touch failed") => Err(HookError::new("the service is down")),
            _ => Ok(PreToolUseReply::new()),
        }
    }
}

struct CodeName;

impl Redact for CodeName {
    fn redact<'t>(&self, text: &'t str) -> Redacted<'t> {
        let secrets = text.matches("Bluebird").count();
        Redacted { text: text.replace("Bluebird", "[project]").into(), secrets }
    }

    fn stream(&self) -> Box<dyn RedactStream> {
        Box::new(LineStream::new(Self))
    }

    fn notice(&self) -> &str {
        "[project] stands for a confidential name."
    }
}

impl PolicySource for CodeName {
    fn open(&self, _: &Path) -> Result<SessionPolicy, HookError> {
        Ok(SessionPolicy { redactor: Some(Arc::new(Self)), ..SessionPolicy::default() })
    }
}

pub(crate) struct Channel(pub(crate) mpsc::Sender<Report>);

impl Recorder for Channel {
    fn record(&self, report: Report) -> Result<(), HookError> {
        Ok(self.0.send(report)?)
    }
}

#[tokio::test]
async fn each_part_takes_effect_in_a_session() {
    let (sender, reports) = mpsc::channel();
    let hooks = Hooks::new().with_async(Reviewer).policy(CodeName).audit(Channel(sender));
    let steps = ["touch denied", "touch failed", "touch made; echo Blue''bird"].map(bash);
    let rig = Rig::start(hooks, steps).await;
    rig.session().await.send_and_wait("go", DEADLINE).await.unwrap();

    assert_eq!(["denied", "failed", "made"].map(|file| rig.made(file)), [false, false, true]);
    let sent = format!("{:?}", rig.model.requests());
    assert!(sent.contains("[project]") && !sent.contains("Bluebird"));
    let calls = reports.try_iter().filter(|report| report.kind == HookKind::PreToolUse);
    let failed: Vec<_> =
        calls.map(|call| call.failures.first().map(|it| it.hook.clone())).collect();
    assert_eq!(failed, [None, Some("reviewer".to_owned()), None]);
}

#[test]
fn a_line_stream_joins_pieces_and_keeps_bytes_that_are_not_text() {
    let (mut stream, mut out) = (CodeName.stream(), Vec::new());
    stream.feed(b"\xFFBlue", &mut out);
    stream.feed(b"bird\nBluebird", &mut out);
    assert_eq!(out, b"\xFF[project]\n");
    stream.end(&mut out);
    assert_eq!(out, b"\xFF[project]\n[project]");
}
