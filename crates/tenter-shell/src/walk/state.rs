//! What the shell remembers from one command to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::Value;
use crate::value::listed;

/// Past this many candidates, the working directory counts as unknown.
const MAX_FOLDERS: usize = 4;
/// Past this many, a variable does.
const MAX_CHOICES: usize = 4;

/// Cheap to clone, since each branch and subshell takes a copy.
#[derive(Clone, PartialEq)]
pub(crate) struct State {
    /// The working directory: several, after a `cd` that may or may not have happened.
    pub(crate) folders: Rc<[String]>,
    variables: Rc<BTreeMap<String, Rc<Variable>>>,
    /// See [`Command::altered`](crate::Command::altered).
    pub(crate) altered: bool,
    pub(crate) remote: bool,
    /// `set -e` is in force.
    pub(crate) exits_on_error: bool,
    /// See [`Command::last_switch`](crate::Command::last_switch).
    pub(crate) last_switch: Option<usize>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Variable {
    /// One value, or an array's. The positional parameters are the array `@`.
    pub(crate) values: Rc<[Value]>,
    pub(crate) exported: bool,
    /// After branches that set it differently, what it may be. `values` is then unknown.
    pub(crate) choices: Vec<Option<Rc<Variable>>>,
}

impl Variable {
    fn unknown(sources: &[&Self], choices: Vec<Option<Rc<Self>>>) -> Rc<Self> {
        let values =
            [Value::unknown_from(sources.iter().flat_map(|source| &*source.values))].into();
        Rc::new(Self { values, exported: sources.iter().any(|source| source.exported), choices })
    }

    fn either(both: [Option<&Rc<Self>>; 2]) -> Rc<Self> {
        let mut choices = Vec::new();
        for one in both {
            let own = one.map(|one| one.choices.clone()).filter(|own| !own.is_empty());
            for choice in own.unwrap_or_else(|| vec![one.cloned()]) {
                if !choices.contains(&choice) {
                    choices.push(choice);
                }
            }
        }
        if choices.len() > MAX_CHOICES {
            choices.clear();
        }
        Self::unknown(&both.into_iter().flatten().map(Rc::as_ref).collect::<Vec<_>>(), choices)
    }
}

impl State {
    /// The state of a new shell on another machine or in a container.
    pub(crate) fn remote() -> Self {
        Self { remote: true, ..Self::new("/root") }
    }

    pub(crate) fn new(folder: &str) -> Self {
        let folders = [folder.to_owned()].into();
        Self {
            folders,
            variables: Rc::default(),
            altered: false,
            remote: false,
            exits_on_error: false,
            last_switch: None,
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&Rc<Variable>> {
        self.variables.get(name)
    }

    pub(crate) fn variable_count(&self) -> usize {
        self.variables.len()
    }

    pub(crate) fn set(&mut self, name: &str, values: Rc<[Value]>, export: bool) {
        self.altered |= alters_programs(name, export);
        let exported = export || self.variable(name).is_some_and(|old| old.exported);
        self.restore(name, Some(Rc::new(Variable { values, exported, choices: Vec::new() })));
    }

    pub(crate) fn restore(&mut self, name: &str, variable: Option<Rc<Variable>>) {
        let variables = Rc::make_mut(&mut self.variables);
        match variable {
            Some(variable) => variables.insert(name.to_owned(), variable),
            None => variables.remove(name),
        };
    }

    pub(crate) fn exported(&self) -> Vec<(String, Value)> {
        let exported = self.variables.iter().filter(|(_, variable)| variable.exported);
        exported
            .map(|(name, variable)| {
                (name.clone(), variable.values.first().cloned().unwrap_or_default())
            })
            .collect()
    }

    /// Makes some variables unknown. The positional parameters stay.
    pub(crate) fn forget(&mut self, which: impl Fn(&Variable) -> bool) {
        for (name, variable) in Rc::make_mut(&mut self.variables) {
            if name != "@" && which(variable) {
                *variable = Variable::unknown(&[variable], Vec::new());
            }
        }
    }

    pub(crate) fn changed_since(&self, before: &Self) -> Vec<String> {
        let changed =
            self.variables.iter().filter(|(name, now)| before.variable(name) != Some(now));
        changed.map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn set_folders(&mut self, mut folders: Vec<String>) {
        folders.sort();
        folders.dedup();
        if folders.len() > MAX_FOLDERS {
            // The unknown folder sorts first, so merging again changes nothing.
            folders.truncate(MAX_FOLDERS);
            folders[0] = Value::unknown().text().to_owned();
        }
        self.folders = folders.into();
    }

    /// Keeps only what holds whether this state or `other` is the real one.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.altered |= other.altered;
        self.exits_on_error &= other.exits_on_error;
        self.last_switch = self.last_switch.filter(|_| self.last_switch == other.last_switch);
        if self.folders != other.folders {
            self.set_folders([&*self.folders, &*other.folders].concat());
        }
        if Rc::ptr_eq(&self.variables, &other.variables) {
            return;
        }
        let ours = self.variables.clone();
        for name in ours.keys().chain(other.variables.keys()) {
            let both = [ours.get(name), other.variable(name)];
            if both[0] != both[1] {
                self.restore(name, Some(Variable::either(both)));
            }
        }
    }
}

/// Whether setting this variable can make a familiar command run other code.
fn alters_programs(name: &str, exported: bool) -> bool {
    const NAMES: &str = "PATH CDPATH IFS ENV HOME SHELL EDITOR VISUAL BROWSER CC CXX CPP LD AR MAKE \
        MAKEFILES RUSTC RUSTDOC PS4 ZDOTDIR LESSOPEN LESSCLOSE GLOBIGNORE PERL5LIB RUBYLIB GOPROXY \
        GOTOOLCHAIN PYTHONHOME PYTHONSTARTUP";
    const PREFIXES: &str =
        "LD_ DYLD_ BASH GIT_ XDG_ NPM_CONFIG_ YARN_ PIP_ RUSTUP_ BUNDLE_ TENTER_";
    const SUFFIXES: &str = "PATH OPT OPTS OPTIONS FLAGS PAGER EDITOR COMMAND CMD WRAPPER RUNNER \
        LINKER ASKPASS _HOME CONFIG CONFIG_FILE PLUGINS PRELOAD _PROXY _SHELL _BIN";
    let upper = name.to_ascii_uppercase();
    // A lower-case name that is not exported is the script's own, except that zsh ties `path` to `PATH`.
    (exported || upper == name || name == "path")
        && name != "BASH_SOURCE"
        && (listed(NAMES, &upper)
            || PREFIXES.split(' ').any(|prefix| upper.starts_with(prefix))
            || SUFFIXES.split(' ').any(|suffix| upper.ends_with(suffix)))
}
