//! A first checkpoint of a large project takes longer than a file hook is otherwise given.

use std::path::Path;
use std::sync::Arc;

use tenter_hooks::{
    CheckpointOutcome, Checkpointer, HookError, PolicySource, SessionPolicy, SessionStep,
};

/// A policy that calls `extend_deadline` before each step of its checkpoints.
pub(super) struct WithCheckpointTime<P> {
    pub(super) inner: P,
    pub(super) extend_deadline: fn(),
}

impl<P: PolicySource> PolicySource for WithCheckpointTime<P> {
    fn open(&self, folder: &Path) -> Result<SessionPolicy, HookError> {
        let (mut policy, extend_deadline) = (self.inner.open(folder)?, self.extend_deadline);
        if let Some(inner) = policy.checkpoints.take() {
            policy.checkpoints = Some(Arc::new(WithCheckpointTime { inner, extend_deadline }));
        }
        Ok(policy)
    }
}

impl Checkpointer for WithCheckpointTime<Arc<dyn Checkpointer>> {
    fn step(&self, session_id: &str, folder: &Path, step: &SessionStep) -> CheckpointOutcome {
        (self.extend_deadline)();
        self.inner.step(session_id, folder, step)
    }
}
