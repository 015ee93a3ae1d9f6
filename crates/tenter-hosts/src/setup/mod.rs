//! Puts tenter's hooks into a host's settings, finds them there, and takes them out.

mod command;
mod entries;
mod files;
mod isolated;
mod keys;
mod once;
mod plugin;
mod time_limit;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs};

use serde_json::Value;
use tenter_home::Project;

use crate::{Adapter, HostEvent};
pub(crate) use command::{HookCommand, IGNORE_SIGTERM};
pub use command::{Installation, SHARED_PROGRAM};
pub(crate) use entries::fail_closed_group;
use files::SettingsFile;
pub use files::{SettingsError, write_file};
pub(crate) use files::{read_settings, read_text};
pub use isolated::{Cli, IsolatedHost};
pub(crate) use isolated::{Launch, copy_keys};
pub(crate) use keys::{set_json, set_toml};
pub(crate) use once::{HookProcess, is_second};
pub(crate) use plugin::Plugin;
pub(crate) use time_limit::with_time_limit;

/// How long a host is told to wait for a hook. tenter's own deadline is shorter.
pub const HOST_TIMEOUT: Duration = Duration::from_secs(30);

/// Where one host keeps its hooks.
pub(crate) struct Setup {
    /// The variable that moves the user's settings, and their folder below its value.
    pub(crate) home_variable: (&'static str, &'static str),
    /// That folder in the user's home, if the variable is unset.
    pub(crate) home_folder: &'static str,
    pub(crate) user_file: &'static str,
    pub(crate) project_file: &'static str,
    /// The file's text when it holds nothing.
    pub(crate) blank: &'static str,
    pub(crate) allows_comments: bool,
    /// Whether another installation, or a relay, judges and records this call.
    pub(crate) is_served_elsewhere: fn(&HookProcess<'_>) -> bool,
    /// The item of an event's list that runs this command.
    pub(crate) entry: fn(HookCommand<'_>) -> Value,
    /// What the user must still grant before the host runs such hooks.
    pub(crate) trust: fn(Scope) -> Option<&'static str>,
    pub(crate) off_switches: &'static [OffSwitch],
}

/// A setting that turns every hook off.
pub(crate) struct OffSwitch {
    scope: Scope,
    file: &'static str,
    key: &'static str,
    value: bool,
}

impl OffSwitch {
    pub(crate) const fn in_project(file: &'static str, key: &'static str, value: bool) -> Self {
        Self { scope: Scope::Project, file, key, value }
    }

    pub(crate) const fn of_user(file: &'static str, key: &'static str, value: bool) -> Self {
        Self { scope: Scope::User, file, key, value }
    }
}

/// Whose settings hold the hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The user's, for every project.
    User,
    /// One project's.
    Project,
}

impl Scope {
    /// Both, in the order in which hosts run them.
    pub const ALL: [Self; 2] = [Self::User, Self::Project];
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if *self == Self::User { "user" } else { "project" })
    }
}

/// What became of a settings file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It was as it should be.
    None,
    /// It was written.
    Written,
    /// It held nothing but tenter's hooks, and is gone.
    Deleted,
}

/// tenter's hooks in one settings file.
pub struct Installed {
    /// What their command lines say that they are.
    pub installation: Installation,
    /// The programs that they run.
    pub programs: Vec<String>,
    /// The events that have none.
    pub missing_events: Vec<HostEvent>,
}

/// One host's settings for one user and one project.
#[derive(Clone)]
pub struct HostSettings {
    /// The host.
    pub adapter: &'static Adapter,
    /// The project.
    pub project: Project,
    /// The folder of the project in which the host starts.
    pub folder: PathBuf,
    user_folder: PathBuf,
    originals: Option<PathBuf>,
    advice: &'static str,
}

impl HostSettings {
    /// The settings that the host finds in this environment. `None` for a user with no home.
    pub fn discover(adapter: &'static Adapter, folder: &Path) -> Option<Self> {
        Some(Self::new(adapter, folder, user_folder_of(adapter)?))
    }

    /// The settings of a user whose home is `home`, and who has moved nothing.
    pub fn in_home(adapter: &'static Adapter, folder: &Path, home: &Path) -> Self {
        Self::new(adapter, folder, home.join(adapter.setup.home_folder))
    }

    /// Another host's settings for the same project.
    pub fn of_host(&self, adapter: &'static Adapter) -> Option<Self> {
        Some(Self { adapter, user_folder: user_folder_of(adapter)?, ..self.clone() })
    }

    fn new(adapter: &'static Adapter, folder: &Path, user_folder: PathBuf) -> Self {
        let (project, folder) = (Project::find(folder), folder.to_owned());
        Self { adapter, project, folder, user_folder, originals: None, advice: "" }
    }

    /// A shared hook gives this advice to a person who lacks tenter. It must need no quoting.
    pub fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    /// Where taking the hooks out would not give back a file as it was, a copy of the file is kept
    /// in tenter's data folder `data`.
    pub fn keeping_originals_in(self, data: &Path) -> Self {
        Self { originals: Some(data.join("settings-before-init")), ..self }
    }

    /// The folder of the user's settings.
    pub fn user_folder(&self) -> &Path {
        &self.user_folder
    }

    /// The file that holds the hooks.
    pub fn file(&self, scope: Scope) -> PathBuf {
        let Setup { user_file, project_file, .. } = self.adapter.setup;
        self.base(scope).join(if scope == Scope::User { user_file } else { project_file })
    }

    /// Makes every event that tenter serves run `program`, once. All else in the file stays.
    pub fn install(
        &self,
        installation: Installation,
        program: &str,
    ) -> Result<Change, SettingsError> {
        let (path, setup) = (self.file(installation.scope()), &self.adapter.setup);
        let (file, was_without) = (SettingsFile::open(&path, setup)?, !self.has_hooks_in(&path));
        entries::install(&file.object, self.owner(), [program, self.advice], installation)
            .map_err(|cause| file.error(cause))?;
        let original = file.original().filter(|_| was_without).map(str::to_owned);
        let change = file.save()?;
        if let (Some(folder), Some(original)) = (&self.originals, original) {
            let file = SettingsFile::open(&path, setup)?;
            entries::remove(&file.object, self.owner());
            // Without the copy, only the file's layout can differ after a removal.
            let _ = file.remember(&original, folder);
        }
        self.install_plugin(installation.scope(), change)
    }

    /// Takes tenter's hooks out. All else in the file stays.
    pub fn remove(&self, scope: Scope) -> Result<Change, SettingsError> {
        let path = self.file(scope);
        self.remove_plugin(scope)?;
        if !self.has_hooks_in(&path) {
            return Ok(Change::None);
        }
        let file = SettingsFile::open(&path, &self.adapter.setup)?;
        entries::require_no_additions(&file.object, self.owner()).map_err(|it| file.error(it))?;
        entries::remove(&file.object, self.owner());
        if self.originals.as_ref().map_or(Ok(false), |folder| file.restore(folder))? {
            return Ok(Change::Written);
        }
        let change = file.save()?;
        // The user's folder may be two deep, as `.config/NAME` is.
        let below_home = Path::new(self.adapter.setup.home_folder);
        let is_on_the_way =
            |folder: &Path| below_home.iter().next().is_some_and(|first| folder.ends_with(first));
        let made_by_init = |folder: &&Path| match scope {
            Scope::User => folder.starts_with(&self.user_folder) || is_on_the_way(folder),
            Scope::Project => *folder != self.project.root(),
        };
        // This stops at the first folder that is not empty.
        let _ = path.ancestors().skip(1).take_while(made_by_init).try_for_each(fs::remove_dir);
        Ok(change)
    }

    /// tenter's hooks in the file, if it has any.
    pub fn installed(&self, scope: Scope) -> Result<Option<Installed>, SettingsError> {
        self.installed_in(&self.file(scope))
    }

    /// Whether the file has tenter's hooks. One that cannot be parsed may, if it names tenter.
    pub fn has_hooks(&self, scope: Scope) -> bool {
        self.has_hooks_in(&self.file(scope))
    }

    /// The nearest root whose settings have the hooks: of this worktree, of the main one, or of a
    /// project around this one. Where there is one, conditional hooks act.
    pub fn set_up_root(&self) -> Option<PathBuf> {
        let projects = [self.project.clone()].into_iter().chain(self.project.outer());
        let mut roots = projects.flat_map(|it| [it.root().to_owned(), it.id().to_owned()]);
        roots.find(|root| {
            let file = root.join(self.adapter.setup.project_file);
            // A repository at the home folder has the user's settings for its own.
            let is_conditional = |hooks: Installed| hooks.installation == Installation::Conditional;
            self.installed_in(&file).map_or_else(
                |_| files::names_tenter(&file),
                |hooks| hooks.is_some_and(|hooks| !is_conditional(hooks)),
            )
        })
    }

    /// What the user must still grant before the host runs these hooks.
    pub fn trust_needed(&self, scope: Scope) -> Option<&'static str> {
        (self.adapter.setup.trust)(scope)
    }

    /// A sentence of warning if the user's hooks cannot be told from the project's.
    pub fn doubled(&self) -> Option<String> {
        let hooks = self.installed(Scope::User).ok()??;
        let is_doubled = hooks.installation == Installation::Project
            && self.file(Scope::User) != self.file(Scope::Project)
            && self.has_hooks(Scope::Project);
        is_doubled.then(|| {
            format!(
                "Your own hooks for {} lack the flag `--user`, so a call may be recorded twice \
                 here. Run `tenter init --host {} --user` again",
                self.adapter.title, self.adapter.host.name
            )
        })
    }

    /// A sentence on each setting that turns the hooks off.
    pub fn off_switches(&self) -> Vec<String> {
        let describe = |OffSwitch { scope, file, key, value }: &OffSwitch| {
            let file = self.base(*scope).join(file);
            let is_set = files::setting(&read_settings(&file).ok()?, key)? == value;
            is_set.then(|| format!("`{key}` is {value} in {}, so no hook runs", file.display()))
        };
        let editors = self.adapter.quirks.editor.into_iter().flat_map(|it| (it.off_switches)(self));
        let plugins = Scope::ALL.into_iter().filter_map(|scope| self.missing_plugin(scope));
        let settings = self.adapter.setup.off_switches.iter().filter_map(describe);
        settings.chain(editors).chain(plugins).collect()
    }

    /// The line that a shell runs before a tool. `None` if the hook is missing, or needs no shell.
    pub fn line_before_tool(&self, scope: Scope) -> Option<String> {
        let file = match scope {
            Scope::User => self.file(scope),
            Scope::Project => self.set_up_root()?.join(self.adapter.setup.project_file),
        };
        entries::line_for(&read_settings(&file).ok()?, self.owner().before_tool()?)
    }

    /// Whether the user or the project has a folder of this host's own settings.
    pub fn has_settings(&self) -> bool {
        let is_in_folder = |scope| self.file(scope).parent().is_some_and(Path::is_dir);
        if self.owner().host.name == self.adapter.host.name {
            return self.user_folder.is_dir() || is_in_folder(Scope::Project);
        }
        let mut folders = self.adapter.quirks.editor.into_iter().flat_map(|it| it.user_folders);
        env::home_dir().is_some_and(|home| folders.any(|folder| home.join(folder).is_dir()))
    }

    fn owner(&self) -> &'static Adapter {
        self.adapter.hook_owner()
    }

    fn installed_in(&self, file: &Path) -> Result<Option<Installed>, SettingsError> {
        let file = SettingsFile::open(file, &self.adapter.setup)?;
        Ok(entries::installed(&file.object.to_serde_value().unwrap_or_default(), self.owner()))
    }

    fn has_hooks_in(&self, file: &Path) -> bool {
        self.installed_in(file).map_or_else(|_| files::names_tenter(file), |hooks| hooks.is_some())
    }

    fn base(&self, scope: Scope) -> &Path {
        if scope == Scope::User { &self.user_folder } else { self.project.root() }
    }
}

fn user_folder_of(adapter: &Adapter) -> Option<PathBuf> {
    let (variable, below) = adapter.setup.home_variable;
    Some(match env::var_os(variable).filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder).ok()?.join(below),
        None => env::home_dir()?.join(adapter.setup.home_folder),
    })
}
