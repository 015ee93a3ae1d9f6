//! Checkpoints for `tenter undo`, as a step of the chain.

mod effects;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tenter_home::{Home, Project};
use tenter_hooks::{
    CHECKPOINT_TIME, CheckpointOutcome, CheckpointReport, Checkpointer, ListedPath, PathList,
    SessionStep, ToolCall,
};
use tenter_rules::AnalyzedCall;
use tenter_undo::{Call, CallKey, Finished, Settings, Store};

use crate::Layers;
use crate::layers::path_context_of;
use effects::Effects;

/// How many of the paths that a checkpoint does not cover go into its record, and into an ask.
const RECORDED_PATHS: usize = 20;
const QUOTED_PATHS: usize = 3;

/// Keeps what a call could destroy, so that `tenter undo` can bring it back.
///
/// Every [`Policy`](crate::Policy) does this unless its `[undo]` table says otherwise. This is for
/// hooks that have no policy.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::Checkpoints};
/// let hooks = Hooks::new().checkpoints(Checkpoints::new());
/// ```
#[derive(Clone, Debug)]
pub struct Checkpoints {
    data: Option<PathBuf>,
    settings: Settings,
    /// A call that would destroy something of which there is no copy becomes an `ask`.
    asks: bool,
    /// The session's policy, which has already found the project and its places.
    layers: Option<Arc<Layers>>,
}

impl Checkpoints {
    /// The default limits, and the store that `tenter undo` reads.
    pub fn new() -> Self {
        let data = Home::discover().ok().map(|home| home.data().to_owned());
        Self { data, settings: Settings::default(), asks: true, layers: None }
    }

    /// Uses the store that `tenter undo` reads when `TENTER_HOME` is `folder`.
    pub fn home(self, folder: impl AsRef<Path>) -> Self {
        Self { data: Some(tenter_home::real_path(folder.as_ref())), ..self }
    }

    /// The files that a call has changed, if its checkpoint shows them. The checkpoint stays open.
    pub(crate) fn changed_so_far(&self, call: &ToolCall) -> Option<Vec<PathBuf>> {
        let key = key(call.origin.state.session_id(), call);
        self.store().ok()?.changed_so_far(&self.layers.as_ref()?.project, &key, deadline()).ok()?
    }

    fn store(&self) -> Result<Store, String> {
        let data = self.data.as_ref().ok_or_else(|| tenter_home::NoHome.to_string())?;
        Ok(Store::new(data, self.settings.clone()))
    }

    fn before(
        &self,
        project: &Project,
        call: Call,
        effects: &Effects<'_>,
        deadline: Instant,
    ) -> CheckpointOutcome {
        let listed = |path: &Path, note: &dyn ToString| ListedPath {
            path: path.into(),
            note: note.to_string(),
        };
        let begun = self.store().and_then(|store| {
            store.begin(project, call, deadline).map_err(|error| error.to_string())
        });
        let (id, mut not_kept, at_stake): (_, Vec<_>, Vec<_>) = match begun {
            Ok(begun) => {
                let all = begun.not_kept.iter().map(|it| listed(&it.path, &it.reason));
                let is_destroyed =
                    |it: &ListedPath| effects.destroys(&project.root().join(&it.path), project);
                (
                    Some(begun.id.to_string()),
                    all.clone().collect(),
                    all.filter(is_destroyed).collect(),
                )
            }
            Err(cause) => {
                let is_wanted =
                    |path: &&Path| !self.store().is_ok_and(|it| it.never_keeps(project, path));
                let destroyed =
                    effects.destroyed(project).filter(is_wanted).map(|path| listed(path, &cause));
                (None, vec![listed(".".as_ref(), &cause)], destroyed.collect())
            }
        };
        let count = not_kept.len();
        not_kept.truncate(RECORDED_PATHS);
        let not_kept = PathList { count, paths: not_kept };
        CheckpointOutcome {
            report: Some(CheckpointReport { id, not_kept, changed: PathList::default() }),
            objection: (self.asks && !at_stake.is_empty()).then(|| objection(&at_stake)),
        }
    }

    /// A checkpoint in each checkout. A named path belongs to the deepest that holds it, else to
    /// the first.
    fn before_in_each(
        &self,
        checkouts: &[Project],
        key: &CallKey,
        effects: &Effects<'_>,
    ) -> CheckpointOutcome {
        let (named, deadline) = (effects.named_paths(), deadline());
        let owner = |path: &Path| {
            let holding = checkouts.iter().filter(|it| path.starts_with(it.root()));
            holding.max_by_key(|it| it.root().as_os_str().len()).unwrap_or(&checkouts[0])
        };
        let outcomes = checkouts.iter().map(|project| {
            let call = Call {
                key: key.clone(),
                summary: effects.summary(),
                named: named.iter().filter(|it| owner(&it.path) == project).cloned().collect(),
                may_write_elsewhere: effects.may_write_elsewhere(),
                is_asked: effects.call.is_asked,
            };
            self.before(project, call, effects, deadline)
        });
        outcomes
            .reduce(|mut all, more| {
                if let (Some(all), Some(mut more)) = (&mut all.report, more.report) {
                    all.not_kept.count += more.not_kept.count;
                    all.not_kept.paths.append(&mut more.not_kept.paths);
                    all.not_kept.paths.truncate(RECORDED_PATHS);
                }
                CheckpointOutcome { objection: all.objection.or(more.objection), ..all }
            })
            .unwrap_or_default()
    }

    fn after(&self, project: &Project, key: &CallKey) -> Option<CheckpointReport> {
        Some(match self.store().ok()?.finish(project, key, deadline()).transpose()? {
            Ok(Finished { changed_count: 0, .. }) => return None,
            Ok(Finished { id, changed, changed_count }) => {
                let listed = changed
                    .into_iter()
                    .map(|(path, kind)| ListedPath { path, note: kind.to_string() });
                let changed = PathList { count: changed_count, paths: listed.collect() };
                CheckpointReport { id: Some(id.to_string()), changed, ..Default::default() }
            }
            Err(error) => {
                let paths = vec![ListedPath { path: ".".into(), note: error.to_string() }];
                CheckpointReport { not_kept: PathList { count: 1, paths }, ..Default::default() }
            }
        })
    }
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self::new()
    }
}

impl Checkpointer for Checkpoints {
    fn step(&self, session_id: &str, folder: &Path, step: &SessionStep) -> CheckpointOutcome {
        let home =
            self.layers.as_ref().map_or_else(|| Project::find(folder), |it| it.project.clone());
        let (SessionStep::BeforeCall(call) | SessionStep::AfterCall(call)) = step else {
            // If this fails, the next call's checkpoint fails too, and says why.
            let _ = self.store().map(|store| store.end_turn(&home, session_id, deadline()));
            return CheckpointOutcome::default();
        };
        let is_after = matches!(step, SessionStep::AfterCall(_));
        if is_after && !self.store().is_ok_and(|store| store.has_running_calls(&home)) {
            return CheckpointOutcome::default();
        }
        let context = match &self.layers {
            Some(layers) => layers.path_context(),
            None => &path_context_of(&home),
        };
        let analysis = AnalyzedCall::analyze(&call.tool_use, None, &call.origin.cwd, context).ok();
        if analysis.as_ref().is_some_and(AnalyzedCall::is_read_only) {
            CheckpointOutcome::default()
        } else if is_after {
            let report = self.after(&home, &key(session_id, call));
            CheckpointOutcome { report, objection: None }
        } else {
            let effects = Effects { call, analysis: analysis.as_ref() };
            self.before_in_each(&effects.checkouts(&home, folder), &key(session_id, call), &effects)
        }
    }
}

fn deadline() -> Instant {
    Instant::now() + CHECKPOINT_TIME
}

fn key(session_id: &str, call: &ToolCall) -> CallKey {
    CallKey {
        session: session_id.to_owned(),
        agent: call.origin.agent_id.clone().unwrap_or_default(),
        tool: call.name.clone(),
        arguments: blake3::hash(call.args.to_string().as_bytes()).to_hex()[..16].to_owned(),
    }
}

fn objection(at_stake: &[ListedPath]) -> String {
    let quote = |ListedPath { path, note }: &ListedPath| {
        format!("`{}` ({note})", tenter_shell::excerpt(&path.to_string_lossy()))
    };
    let mut quoted: Vec<_> = at_stake.iter().take(QUOTED_PATHS).map(quote).collect();
    if at_stake.len() > QUOTED_PATHS {
        quoted.push(format!("and {} more", at_stake.len() - QUOTED_PATHS));
    }
    format!(
        "This cannot be undone. It deletes or overwrites what tenter could keep no copy of: {}. \
         The user can change what is kept, or `exclude` a path, under [undo] in the policy.",
        quoted.join(", ")
    )
}
