//! Where a session's policy comes from.

use std::path::Path;
use std::sync::Arc;

use tenter_home::Home;
use tenter_hooks::{HookError, PolicySource, SessionPolicy};

use crate::layer::MAX_POLICY_BYTES;
use crate::{Layer, Layers, Note, Owner, Places, PolicyError, TimeGrant, files, session};

/// A policy in the format of `tenter.toml`, for [`Hooks::policy`](tenter_hooks::Hooks::policy).
///
/// The built-in guard and masking are part of every policy, unless it switches them off.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::Policy};
/// let policy = Policy::parse(r#"
///     [[rule]]
///     name = "no-commit"
///     decision = "deny"
///     command = "git commit"
/// "#)?;
/// let hooks = Hooks::new().policy(policy);
/// # Ok::<(), tenter_policy::PolicyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Policy {
    places: Places,
    source: Source,
    as_file_hook: bool,
    asks_a_person: bool,
    context_after_calls: bool,
    grant: TimeGrant,
}

#[derive(Clone, Debug)]
enum Source {
    Discovered,
    Given(Arc<Layer>),
    /// The discovered layers, with this one for the project's.
    Candidate(Arc<Layer>),
}

impl Policy {
    /// The policy that the `tenter` command applies: the organisation's file, the one that
    /// `TENTER_POLICY` names, the user's and the project's.
    ///
    /// The files are read as each session opens. If one cannot be read, that session's prompts
    /// are blocked and its tools denied, with the cause.
    pub fn discover() -> Self {
        Self::of(Source::Discovered)
    }

    /// This file alone, read now and trusted in full.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, PolicyError> {
        Self::given(Layer::read(Owner::Caller, path.as_ref())?)
    }

    /// This text alone, trusted in full.
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        const NAME: &str = "the application's policy";
        files::require_at_most(text.len(), MAX_POLICY_BYTES)
            .map_err(|error| Note::new(NAME, error))?;
        let layer = Layer::parse(Owner::Caller, NAME.to_owned(), files::clean(text.to_owned()))?;
        Self::given(layer.with_includes()?)
    }

    /// Uses `folder` in place of `TENTER_HOME`, for the user's policy, trust, the masking key and
    /// kept results.
    pub fn home(mut self, folder: impl AsRef<Path>) -> Self {
        self.places.home = Some(Home::at(tenter_home::real_path(folder.as_ref())));
        self
    }

    /// The discovered policy as it would be with this file, trusted, in place of the project's.
    #[doc(hidden)]
    pub fn candidate(path: &Path) -> Result<Self, PolicyError> {
        Ok(Self::of(Source::Candidate(Arc::new(Layer::read(Owner::Project, path)?))))
    }

    /// Looks in these places, and not in those that the environment gives.
    #[doc(hidden)]
    pub fn in_places(self, places: Places) -> Self {
        Self { places, ..self }
    }

    /// Says that each hook call has a process of its own, so that counts are kept on disk, and
    /// that the host puts an `ask` to its user.
    #[doc(hidden)]
    pub fn as_file_hook(self) -> Self {
        Self { as_file_hook: true, ..self.asking_a_person() }
    }

    /// Says that an `ask` reaches a person, as `unattended = false` would.
    #[doc(hidden)]
    pub fn asking_a_person(self) -> Self {
        Self { asks_a_person: true, ..self }
    }

    /// Says whether a rule's `context` goes with a call's result, for a host that adds no text
    /// before a call.
    #[doc(hidden)]
    pub fn context_after_calls(self, context_after_calls: bool) -> Self {
        Self { context_after_calls, ..self }
    }

    /// Has each program ask `grant` for its time, in a process that has a deadline of its own.
    #[doc(hidden)]
    pub fn time_for_programs(self, grant: TimeGrant) -> Self {
        Self { grant, ..self }
    }

    /// Reads the layers for a session that starts in `folder`. It changes nothing on disk.
    #[doc(hidden)]
    pub fn load(&self, folder: &Path) -> Result<Layers, PolicyError> {
        let layers = Layers::empty(self.places.clone(), folder);
        Ok(match &self.source {
            Source::Discovered => layers.with_those_above_the_project()?.with_the_projects()?,
            Source::Given(layer) => layers.with(Arc::clone(layer)),
            Source::Candidate(layer) => {
                layers.with_those_above_the_project()?.with(Arc::clone(layer))
            }
        })
    }

    fn of(source: Source) -> Self {
        Self {
            places: Places::discover(),
            source,
            as_file_hook: false,
            asks_a_person: false,
            context_after_calls: false,
            grant: |wanted| wanted,
        }
    }

    fn given(layer: Layer) -> Result<Self, PolicyError> {
        // A session would find a bad pattern too, but later than the caller can act on it.
        layer.check_all_patterns()?;
        Ok(Self::of(Source::Given(Arc::new(layer))))
    }
}

impl PolicySource for Policy {
    fn open(&self, folder: &Path) -> Result<SessionPolicy, HookError> {
        let mut policy = session::open(
            self.load(folder)?,
            self.as_file_hook,
            self.context_after_calls,
            self.grant,
        )
        .map_err(PolicyError::from)?;
        policy.asks_a_person |= self.asks_a_person;
        if matches!(self.source, Source::Discovered) {
            policy.shared_with_file_hooks = self.places.data().map(Path::to_owned);
        }
        Ok(policy)
    }
}
