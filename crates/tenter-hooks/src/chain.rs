//! One session's chain: the application's closures, then its callback behind the relay, then the
//! policy, masking and the log.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::approval::ApprovalStep;
use crate::callback::read_reply;
use crate::driver::{Inline, isolate};
use crate::hooks::Link;
use crate::state::lock;
use crate::{
    CHECKPOINT_TIME, CheckpointReport, Decision, Driver, Event, Failure, Finding, HookError,
    HookKind, Hooks, Host, Metrics, Programs, Report, SessionPolicy, SessionState, ToolUse,
};

const INLINE_NEVER_WAITS: &str = "the inline driver finishes or drops each job before it returns";

/// The hooks of one session, with its policy, state and figures. Dropping it drops the state.
pub struct Chain {
    hooks: Hooks,
    driver: Arc<dyn Driver>,
    session_id: String,
    folder: PathBuf,
    policy: SessionPolicy,
    policy_error: Option<HookError>,
    state: SessionState,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    first_call: Option<u64>,
    metrics: Metrics,
}

/// The callbacks of the applications behind the relay. Several may share a session.
pub trait Application: Send + Sync {
    /// How many of them asked for hooks.
    fn count(&self) -> usize;

    /// Asks one for its reply, `null` for none. It has no deadline: it may wait for a person.
    fn invoke(
        &self,
        which: usize,
        kind: HookKind,
        input: Value,
    ) -> BoxFuture<'_, Result<Value, HookError>>;
}

/// What came of one hook call.
#[derive(Clone, Debug)]
pub struct Outcome<R> {
    /// All replies combined, with the failure rules applied.
    pub reply: R,
    /// The rules behind it, and those that were only observed.
    pub findings: Vec<Finding>,
    /// The hooks that failed. Whoever runs the chain must report them.
    pub failures: Vec<Failure>,
}

/// A hook call on its way along the chain.
struct HookRun<E: Event> {
    /// The input before any hook changed it, if it is to be recorded.
    arrival: Option<Value>,
    event: E,
    reply: E::Reply,
    failures: Vec<Failure>,
    masked_secrets: usize,
    checkpoint: Option<CheckpointReport>,
    /// Text for the model has come in since masking last ran.
    needs_masking: bool,
}

impl Chain {
    /// Opens the chain of a session that starts in `folder`, which chooses its policy.
    pub async fn open(
        hooks: &Hooks,
        host: Host,
        session_id: &str,
        folder: &Path,
        driver: Arc<dyn Driver>,
    ) -> Self {
        let opened = match hooks.policy.clone() {
            Some(source) => {
                let folder = folder.to_owned();
                let open = async move { source.open(&folder) };
                isolate(&*driver, hooks.time_allowed(), open).await
            }
            None => Ok(SessionPolicy::default()),
        };
        let policy_error = opened.as_ref().err().cloned();
        let mut policy = opened.unwrap_or_default();
        policy.redactor = policy.redactor.or_else(|| hooks.redactor.clone());
        policy.checkpoints = policy.checkpoints.or_else(|| hooks.checkpoints.clone());
        Self {
            hooks: hooks.clone(),
            driver,
            session_id: session_id.to_owned(),
            folder: folder.to_owned(),
            state: SessionState::new(host, session_id, policy.redactor.clone()),
            policy,
            policy_error,
            counts: Mutex::default(),
        }
    }

    /// Opens a chain of plain hooks that runs on the caller's thread, with no deadline.
    pub fn open_inline(hooks: &Hooks, host: Host, session_id: &str, folder: &Path) -> Self {
        let chain = Self::open(hooks, host, session_id, folder, Arc::new(Inline));
        chain.now_or_never().expect(INLINE_NEVER_WAITS)
    }

    /// Runs a chain that came from [`Chain::open_inline`].
    pub fn run_inline<E: Event>(&self, event: E) -> Outcome<E::Reply> {
        self.run(event, None).now_or_never().expect(INLINE_NEVER_WAITS)
    }

    /// Runs one hook call along the chain. There is always a reply.
    pub async fn run<E: Event>(
        &self,
        event: E,
        application: Option<&dyn Application>,
    ) -> Outcome<E::Reply> {
        let mut run = self.begin(event);
        for link in E::links(&self.hooks) {
            self.pass_link(&mut run, link).await;
        }
        let callbacks = match application {
            Some(application) => run.pass_callbacks(application).await,
            None => Vec::new(),
        };
        // The policy may shorten a result and store the rest, which must be masked by then.
        if E::KIND == HookKind::PostToolUse && !self.policy.hooks.is_empty() {
            self.pass_masking(&mut run).await;
        }
        if let Some(error) = &self.policy_error {
            run.take("policy", Err(error.clone()));
        } else if !self.policy.hooks.is_empty() {
            self.pass_policy(&mut run).await;
        }
        E::settle(&mut run.reply, &callbacks, &self.policy);
        self.fit_call_to_host(&mut run);
        self.pass_programs(&mut run).await;
        self.pass_approval(&mut run).await;
        self.pass_checkpoint(&mut run).await;
        self.finish(run).await
    }

    /// Fails a call whose input cannot be read, and records it with as much as `event` holds.
    pub async fn refuse<E: Event>(&self, event: E, error: HookError) -> Outcome<E::Reply> {
        let mut run = self.begin(event);
        run.take("tenter", Err(error));
        self.finish(run).await
    }

    /// Drops what hooks have kept for the session, even while a hook that hangs holds the chain.
    pub fn drop_state(&self) {
        self.state.clear();
    }

    /// The session's policy, for those who must apply parts of it outside the hooks.
    pub fn policy(&self) -> &SessionPolicy {
        &self.policy
    }

    /// What the person must be told about the policy, such as that it waits for trust. A session
    /// gets each notice once.
    pub fn notice(&self) -> Option<String> {
        self.policy.notice.as_ref()?(&self.session_id)
    }

    /// Why the policy could not be opened. Every prompt and tool is then refused.
    pub fn policy_error(&self) -> Option<&HookError> {
        self.policy_error.as_ref()
    }

    /// The session's figures as they stand at `now`, in Unix milliseconds.
    pub fn metrics(&self, now: u64) -> Metrics {
        let counts = lock(&self.counts);
        let duration_ms = now.saturating_sub(counts.first_call.unwrap_or(now));
        Metrics { duration_ms, ..counts.metrics.clone() }
    }

    /// Adds to the figures what no hook call shows: retries and tokens.
    pub fn measure(&self, add: impl FnOnce(&mut Metrics)) {
        add(&mut lock(&self.counts).metrics);
    }

    fn begin<E: Event>(&self, mut event: E) -> HookRun<E> {
        event.origin_mut().state = self.state.clone();
        let arrival = self.is_recorded().then(|| to_wire(&event));
        HookRun {
            arrival,
            event,
            reply: E::Reply::default(),
            failures: Vec::new(),
            masked_secrets: 0,
            checkpoint: None,
            needs_masking: E::INPUT_REACHES_MODEL,
        }
    }

    async fn finish<E: Event>(&self, mut run: HookRun<E>) -> Outcome<E::Reply> {
        self.pass_masking(&mut run).await;
        let findings = E::findings(&mut run.reply);
        self.count(&run, &findings);
        if let Some(input) = run.arrival.take() {
            self.record(&mut run, input, &findings).await;
        }
        Outcome { reply: run.reply, findings, failures: self.masked(run.failures) }
    }

    async fn isolate<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, HookError>> + Send + 'static,
    ) -> Result<T, HookError> {
        isolate(&*self.driver, self.hooks.time_allowed(), work).await
    }

    async fn pass_link<E: Event>(&self, run: &mut HookRun<E>, link: &Link<E>) {
        let (call, event) = (Arc::clone(&link.call), run.event.clone());
        let answer = self.isolate(async move { call(event).await }).await;
        run.take(&link.name, answer);
    }

    /// The policy's hooks share one job, since a job costs a thread and a copy of the input.
    async fn pass_policy<E: Event>(&self, run: &mut HookRun<E>) {
        let (hooks, mut event) = (self.policy.hooks.clone(), run.event.clone());
        let work = async move {
            let mut all = E::Reply::default();
            for hook in hooks {
                let reply = event.consult(&*hook)?;
                event.absorb(&mut all, reply);
            }
            Ok(all)
        };
        let mut answer = self.isolate(work).await;
        if let (Ok(reply), Some(fallbacks)) = (&mut answer, &self.policy.fallbacks) {
            run.event.fall_back(reply, &**fallbacks);
        }
        run.take("policy", answer);
    }

    async fn pass_programs<E: Event>(&self, run: &mut HookRun<E>) {
        let Some(Programs { hook, time }) = self.policy.programs.clone() else { return };
        let call = run.event.tool_call(&mut run.reply);
        if call.is_some_and(|(_, reply)| reply.permission_decision == Some(Decision::Deny)) {
            return;
        }
        let (mut event, time) = (run.event.clone(), time.saturating_add(self.hooks.time_allowed()));
        let _guard = event.origin_mut().state.cancel_guard();
        let answer = isolate(&*self.driver, time, async move { event.consult(&*hook) }).await;
        let has_answered = !answer.as_ref().is_ok_and(|reply| *reply == E::Reply::default());
        run.take("programs", answer);
        if has_answered {
            self.fit_call_to_host(run);
        }
    }

    /// Follows every step that decides on a call, since a host may lose one hook's new arguments
    /// only beside another's `ask`.
    fn fit_call_to_host<E: Event>(&self, run: &mut HookRun<E>) {
        if let Some(fallbacks) = &self.policy.fallbacks
            && let Some((call, reply)) = run.event.tool_call(&mut run.reply)
        {
            fallbacks.pre_tool_use(call, reply);
            run.needs_masking |= reply.permission_decision_reason.is_some();
        }
    }

    async fn pass_approval<E: Event>(&self, run: &mut HookRun<E>) {
        let Some((call, reply)) = run.event.tool_call(&mut run.reply) else { return };
        let step = ApprovalStep {
            policy: &self.policy,
            session_id: &self.session_id,
            driver: &*self.driver,
            time_allowed: self.hooks.time_allowed(),
        };
        step.apply(call, reply).await;
    }

    /// A checkpoint that fails stops no call, and is reported.
    async fn pass_checkpoint<E: Event>(&self, run: &mut HookRun<E>) {
        let Some(checkpoints) = self.policy.checkpoints.clone() else { return };
        let Some(step) = run.event.session_step(&run.reply) else { return };
        let (session_id, folder) = (self.session_id.clone(), self.folder.clone());
        let work = async move { Ok(checkpoints.step(&session_id, &folder, &step)) };
        let outcome =
            isolate(&*self.driver, 2 * CHECKPOINT_TIME, work).await.unwrap_or_else(|error| {
                run.failures
                    .push(Failure { is_enforced: false, ..failure::<E>("checkpoint", &error) });
                Default::default()
            });
        run.checkpoint = outcome.report;
        if let Some(why) = outcome.objection {
            run.take("checkpoint", Ok(E::ask_for_lack_of_copy(why)));
            self.fit_call_to_host(run);
            self.pass_approval(run).await;
        }
    }

    async fn pass_masking<E: Event>(&self, run: &mut HookRun<E>) {
        let needs_masking = std::mem::take(&mut run.needs_masking);
        let Some(redactor) = self.policy.redactor.clone().filter(|_| needs_masking) else { return };
        let (mut event, mut reply) = (run.event.clone(), run.reply.clone());
        let mask = async move { Ok((event.mask(&mut reply, &*redactor), event, reply)) };
        match self.isolate(mask).await {
            Ok((secrets, event, reply)) => {
                run.masked_secrets += secrets;
                (run.event, run.reply) = (event, reply);
            }
            Err(error) => run.take("masking", Err(error)),
        }
    }

    fn count<E: Event>(&self, run: &HookRun<E>, findings: &[Finding]) {
        let mut counts = lock(&self.counts);
        counts.first_call.get_or_insert(run.event.origin().timestamp);
        run.event.count(&run.reply, &mut counts.metrics);
        counts.metrics.count_findings(findings);
        counts.metrics.masked_secrets += run.masked_secrets as u64;
    }

    /// Whether this session's hook calls go to an audit log.
    pub fn is_recorded(&self) -> bool {
        self.hooks.recorder.is_some() && !self.policy.audit.disabled
    }

    async fn record<E: Event>(&self, run: &mut HookRun<E>, input: Value, findings: &[Finding]) {
        let Some(recorder) = self.hooks.recorder.clone() else { return };
        let call = run.event.tool_call(&mut run.reply);
        let rewritten_by = call.map(|(_, reply)| reply.rewritten_by.clone()).unwrap_or_default();
        let origin = run.event.origin();
        let reply = to_wire(&run.reply);
        let host = self.state.host();
        let mut report = Report {
            kind: E::KIND,
            host: host.name,
            session_id: self.session_id.clone(),
            folder: self.folder.clone(),
            origin: origin.clone(),
            input,
            reply,
            tool_use: None,
            checkpoint: run.checkpoint.take(),
            findings: findings.to_vec(),
            rewritten_by,
            failures: run.failures.clone(),
            masked_secrets: run.masked_secrets,
            metrics: (E::KIND == HookKind::SessionEnd).then(|| self.metrics(origin.timestamp)),
            fingerprint: self.policy.fingerprint.clone(),
            terms: self.policy.audit.clone(),
            redactor: self.policy.redactor.clone(),
        };
        let record = async move {
            report.tool_use = final_tool_use(host, &report);
            recorder.record(report)
        };
        match self.isolate(record).await {
            Ok(()) => {}
            Err(error) if self.policy.audit.required => run.take(Failure::AUDIT_LOG, Err(error)),
            Err(error) => run
                .failures
                .push(Failure { is_enforced: false, ..failure::<E>(Failure::AUDIT_LOG, &error) }),
        }
    }

    /// A failure's cause may quote the input on which the hook failed.
    fn masked(&self, mut failures: Vec<Failure>) -> Vec<Failure> {
        if let Some(redactor) = &self.policy.redactor {
            for failure in &mut failures {
                redactor.redact_in_place(&mut failure.cause);
            }
        }
        failures
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.drop_state();
    }
}

impl<E: Event> HookRun<E> {
    /// Returns the replies that could be read.
    async fn pass_callbacks(&mut self, application: &dyn Application) -> Vec<E::Reply> {
        let mut replies = Vec::new();
        for which in 0..application.count() {
            let input = to_wire(&self.event);
            let answer = application.invoke(which, E::KIND, input.clone()).await;
            let Some(answer) = answer.and_then(|wire| read_reply::<E>(wire, &input)).transpose()
            else {
                continue;
            };
            replies.extend(answer.as_ref().ok().cloned());
            self.take("the application's callback", answer);
        }
        replies
    }

    /// Folds in one hook's answer, or the refusal that stands in for it.
    fn take(&mut self, hook: &str, answer: Result<E::Reply, HookError>) {
        let reply = answer.unwrap_or_else(|error| {
            let failure = failure::<E>(hook, &error);
            let why = match E::KIND.withholds_input_on_failure() {
                true => format!("the {} hook ({hook}) failed.", E::KIND),
                false => failure.to_string(),
            };
            self.failures.push(failure);
            self.event.after_failure(why)
        });
        self.needs_masking |= reply != E::Reply::default();
        self.event.absorb(&mut self.reply, reply);
    }
}

fn failure<E: Event>(hook: &str, error: &HookError) -> Failure {
    Failure { kind: E::KIND, hook: hook.to_owned(), cause: error.to_string(), is_enforced: true }
}

fn final_tool_use(host: Host, report: &Report) -> Option<ToolUse> {
    // An MCP server's own name for a tool says nothing about the host's tool of that name.
    if report.kind == HookKind::PreMcpToolCall {
        return None;
    }
    let args = report.reply.get("modifiedArgs").unwrap_or(&report.input["toolArgs"]);
    Some((host.describe)(report.input["toolName"].as_str()?, args))
}

fn to_wire(value: &impl serde::Serialize) -> Value {
    // Only a working directory that is not UTF-8 can fail, and each one here came from JSON.
    serde_json::to_value(value).unwrap_or_default()
}
