//! Puts tenter's hooks into a host's settings, finds them there, and takes them out.

mod entries;
mod files;
mod stage;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use serde_json::Value;

use crate::{Adapter, HostEvent};
pub(crate) use entries::{IGNORE_SIGTERM, fail_closed_group, shell_command};
pub use files::SettingsError;
use files::SettingsFile;
pub(crate) use files::{read_settings, write_file};
pub use stage::Stage;
pub(crate) use stage::{Launch, copy_keys};

/// How long a host is told to wait for a hook. tenter's own deadline is shorter.
pub const HOST_TIMEOUT: Duration = Duration::from_secs(30);

/// Where one host keeps its hooks, and how it is run with no account.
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
    /// A call is judged once, even with the hooks in both files.
    pub(crate) serves_once: bool,
    /// The item of an event's list that runs this program.
    pub(crate) entry: fn(&str, HostEvent) -> Value,
    /// What the user must still grant before the host runs such hooks.
    pub(crate) trust: fn(Scope) -> Option<&'static str>,
    pub(crate) off_switches: &'static [OffSwitch],
    /// Copies to a stage those of the user's settings that decide whether the hooks run.
    pub(crate) mirror: fn(&Site, &mut Stage) -> Result<(), SettingsError>,
    /// Runs one prompt offline, given a throwaway home, a scripted model's origin and the prompt.
    pub(crate) launch: fn(&Path, &str, &str) -> Launch,
    /// The tool and the arguments with which a model runs a command.
    pub(crate) shell_call: fn(&str) -> (&'static str, Value),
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
#[derive(Debug)]
pub struct Installed {
    /// The programs that they run.
    pub programs: Vec<String>,
    /// The events that have none.
    pub missing_events: Vec<&'static str>,
}

/// One host's settings for one user and one project.
#[derive(Clone)]
pub struct Site {
    /// The host.
    pub adapter: &'static Adapter,
    /// The root of the project.
    pub root: PathBuf,
    user_folder: PathBuf,
}

impl Site {
    /// The settings that the host finds in this environment. `None` for a user with no home.
    pub fn discover(adapter: &'static Adapter, root: &Path) -> Option<Self> {
        let (variable, below) = adapter.setup.home_variable;
        let user_folder = match env::var_os(variable).filter(|folder| !folder.is_empty()) {
            Some(folder) => std::path::absolute(folder).ok()?.join(below),
            None => env::home_dir()?.join(adapter.setup.home_folder),
        };
        Some(Self { adapter, root: root.to_owned(), user_folder })
    }

    /// The settings of a user whose home is `home`, and who has moved nothing.
    pub fn in_home(adapter: &'static Adapter, root: &Path, home: &Path) -> Self {
        Self { adapter, root: root.to_owned(), user_folder: home.join(adapter.setup.home_folder) }
    }

    /// The folder of the user's settings.
    pub fn user_folder(&self) -> &Path {
        &self.user_folder
    }

    /// The file that holds the hooks.
    pub fn file(&self, scope: Scope) -> PathBuf {
        let Setup { user_file, project_file, .. } = self.adapter.setup;
        self.folder(scope).join(if scope == Scope::User { user_file } else { project_file })
    }

    /// Makes every event that tenter serves run `program`, once. All else in the file stays.
    pub fn install(&self, scope: Scope, program: &str) -> Result<Change, SettingsError> {
        let file = SettingsFile::open(&self.file(scope), &self.adapter.setup)?;
        entries::install(&file.object, self.adapter, program).map_err(|cause| file.error(cause))?;
        file.save()
    }

    /// Takes tenter's hooks out. All else in the file stays.
    pub fn remove(&self, scope: Scope) -> Result<Change, SettingsError> {
        let file = SettingsFile::open(&self.file(scope), &self.adapter.setup)?;
        if entries::remove(&file.object, self.adapter) { file.save() } else { Ok(Change::None) }
    }

    /// tenter's hooks in the file, if it has any.
    pub fn installed(&self, scope: Scope) -> Result<Option<Installed>, SettingsError> {
        let file = SettingsFile::open(&self.file(scope), &self.adapter.setup)?;
        Ok(entries::installed(&file.object.to_serde_value().unwrap_or_default(), self.adapter))
    }

    /// What the user must still grant before the host runs these hooks.
    pub fn trust_needed(&self, scope: Scope) -> Option<&'static str> {
        (self.adapter.setup.trust)(scope)
    }

    /// A sentence of warning if each call may be judged and recorded twice.
    pub fn doubled(&self) -> Option<String> {
        let has_hooks = |scope| self.installed(scope).is_ok_and(|hooks| hooks.is_some());
        let is_doubled = !self.adapter.setup.serves_once
            && self.file(Scope::User) != self.file(Scope::Project)
            && Scope::ALL.into_iter().all(has_hooks);
        is_doubled.then(|| {
            format!(
                "{} has the hooks both for you and for this project, and may record each call \
                 twice. `tenter init --host {} --remove` takes out the project's, or with `--user` \
                 yours",
                self.adapter.title, self.adapter.host.name
            )
        })
    }

    /// A sentence on each setting that turns the hooks off.
    pub fn off_switches(&self) -> Vec<String> {
        let describe = |OffSwitch { scope, file, key, value }: &OffSwitch| {
            let file = self.folder(*scope).join(file);
            let is_set = files::setting(&read_settings(&file).ok()?, key)? == value;
            is_set.then(|| format!("`{key}` is {value} in {}, so no hook runs", file.display()))
        };
        self.adapter.setup.off_switches.iter().filter_map(describe).collect()
    }

    fn folder(&self, scope: Scope) -> &Path {
        if scope == Scope::User { &self.user_folder } else { &self.root }
    }
}
