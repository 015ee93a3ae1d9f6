//! The branches that a call acts on, and the `branch` condition.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use tenter_shell::{UNKNOWN, Value, join_path};

use super::Git;
use super::files::{Settings, Worktree, known_folder};
use super::targets::GitInWorktree;
use crate::command_pattern::MatchLevel;
use crate::resolve::below;
use crate::{AnalyzedCall, Conditions, FileUse, wildcard};

/// More choices than this count as an unknown branch.
const MAX_CHOICES: usize = 16;

/// What one branch may turn out to be. `None` is no branch, as with a detached `HEAD`, and a name
/// may have [`UNKNOWN`] parts.
#[derive(Clone, Debug)]
pub(super) struct Choices(Vec<Option<String>>);

impl Choices {
    pub(super) fn named(name: &str) -> Self {
        let is_earlier = name == "-" || name.starts_with("@{");
        let name = if is_earlier { "\0" } else { name.strip_prefix("refs/heads/").unwrap_or(name) };
        Self(vec![Some(name.to_owned())])
    }

    pub(super) fn none() -> Self {
        Self(vec![None])
    }

    pub(super) fn or(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self.0.sort();
        self.0.dedup();
        if self.0.len() > MAX_CHOICES { Self::named("\0") } else { self }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().map(String::as_str)
    }

    pub(super) fn map<'n>(&'n self, change: impl Fn(&'n str) -> &'n str) -> Self {
        let changed = |name: &'n Option<String>| {
            name.as_deref().and_then(|it| Self::named(change(it)).0.pop()?)
        };
        Self(self.0.iter().map(changed).collect())
    }

    fn fit(&self, patterns: &[String]) -> MatchLevel {
        let level = |name: &Option<String>| {
            let levels = name.iter().flat_map(|name| patterns.iter().map(|it| name_fit(it, name)));
            levels.max().unwrap_or(MatchLevel::No)
        };
        let agreed = |one, other| if one == other { one } else { MatchLevel::Possibly };
        self.0.iter().map(level).reduce(agreed).unwrap_or(MatchLevel::No)
    }
}

fn name_fit(pattern: &str, name: &str) -> MatchLevel {
    let Some((known, _)) = name.split_once(UNKNOWN) else {
        return wildcard::matches(pattern, name, false).into();
    };
    let fixed = pattern.split(['*', '?', '[']).next().unwrap_or_default();
    let may_fit = fixed.starts_with(known) || (fixed != pattern && known.starts_with(fixed));
    MatchLevel::from(may_fit).min(MatchLevel::Possibly)
}

/// A command of the call checks something out.
#[derive(Clone, Debug)]
struct Switch {
    by: usize,
    /// The root of the worktree. `None` if it may be any.
    root: Option<String>,
    to: Choices,
    /// The command makes the worktree, so nothing runs there unless it succeeds.
    is_new: bool,
}

/// The branches of one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Branches {
    /// For each command, the branches that it acts on.
    of_commands: Vec<Vec<Choices>>,
    switches: Vec<Switch>,
    /// The worktree around each folder that has been looked at.
    worktrees: RefCell<HashMap<String, Option<Rc<Worktree>>>>,
}

impl Branches {
    fn of(call: &AnalyzedCall<'_>) -> Self {
        let (mut branches, mut changes) = (Self::default(), Settings::default());
        for index in 0..call.commands.len() {
            let targets = branches.follow(call, index, &mut changes);
            branches.of_commands.push(targets);
        }
        branches
    }

    /// Notes what a command checks out and sets, and returns the branches that it acts on.
    fn follow(
        &mut self,
        call: &AnalyzedCall<'_>,
        index: usize,
        changes: &mut Settings,
    ) -> Vec<Choices> {
        let command = &call.commands[index];
        let git = Git::of(command);
        let folders = match &git {
            Some(git) => git.folders(command),
            None => command
                .folders
                .iter()
                .map(|it| known_folder(it).filter(|_| !command.remote))
                .collect(),
        };
        let heads = folders.iter().map(|folder| self.head(call, folder.as_deref(), Some(index)));
        let head = heads.reduce(|all, next| all.or(&next)).unwrap_or_else(Choices::none);
        let folder = folders.last().cloned().flatten();
        let root =
            folder.as_deref().filter(|_| folders.len() == 1).and_then(|it| self.root_of(it, index));
        let switch = |to| Switch { by: index, root, to, is_new: false };
        let Some(git) = git else {
            let words: Vec<_> = command.words.iter().take(3).map(Value::text).collect();
            if words == ["gh", "pr", "checkout"] {
                self.switches.push(switch(Choices::named("\0")));
            }
            return vec![head];
        };
        git.note_changes(changes);
        let worktree = folder.and_then(|folder| self.worktree(&folder));
        let step = GitInWorktree {
            git: &git,
            command,
            worktree: worktree.as_deref(),
            head: &head,
            changes,
            context: call.context,
        };
        self.switches.extend(step.new_head().map(switch));
        self.switches.extend(new_worktree(&git, index));
        step.targets().unwrap_or_else(|| vec![head.clone()])
    }

    fn worktree(&self, folder: &str) -> Option<Rc<Worktree>> {
        let mut worktrees = self.worktrees.borrow_mut();
        worktrees
            .entry(folder.to_owned())
            .or_insert_with(|| Worktree::around(folder).map(Rc::new))
            .clone()
    }

    /// The root of the worktree that holds `folder` when the command at `index` runs.
    fn root_of(&self, folder: &str, index: usize) -> Option<String> {
        let made = self.switches.iter().filter(|switch| switch.is_new && switch.by < index);
        let made = made
            .filter_map(|switch| switch.root.clone())
            .filter(|root| below(folder, root).is_some());
        made.chain(self.worktree(folder).map(|it| it.root.clone())).max_by_key(String::len)
    }

    /// What is checked out in `folder` when the command at `index` runs, or as the call starts.
    fn head(&self, call: &AnalyzedCall<'_>, folder: Option<&str>, index: Option<usize>) -> Choices {
        let Some(folder) = folder else { return Choices::named("\0") };
        let on_disk = || self.worktree(folder)?.head();
        let mut head = Choices(vec![call.assumed_branch.clone().or_else(on_disk)]);
        let Some(index) = index.filter(|_| !self.switches.is_empty()) else { return head };
        let last_switch = |index: &usize| call.commands[*index].last_switch;
        let succeeded: HashSet<_> =
            std::iter::successors(last_switch(&index), last_switch).collect();
        let root = self.root_of(folder, index);
        for switch in self.switches.iter().take_while(|switch| switch.by < index) {
            let is_here = switch.root == root;
            if is_here && (switch.is_new || succeeded.contains(&switch.by)) {
                head = switch.to.clone();
            } else if is_here || switch.root.is_none() {
                head = head.or(&switch.to);
            }
        }
        head
    }

    fn of_file(&self, call: &AnalyzedCall<'_>, file: &FileUse) -> Choices {
        // The name in `git checkout NAME` is listed as a file, since it may be one.
        if let Some(switch) = self.switches.iter().find(|switch| Some(switch.by) == file.command) {
            return switch.to.clone();
        }
        // A redirection belongs to the command with the same text.
        let by_source = || call.commands.iter().position(|command| command.source == file.source);
        let (known, rest) = file.split_known();
        let is_folder = !rest.is_empty() || Path::new(known).is_dir();
        let folder =
            if is_folder { known } else { known.rsplit_once('/').map_or(known, |it| it.0) };
        self.head(call, Some(folder).filter(|_| !known.is_empty()), file.command.or_else(by_source))
    }
}

/// The worktree that `clone`, `init` or `worktree add` makes.
fn new_worktree(git: &Git, by: usize) -> Option<Switch> {
    let inside = |path: &str| known_folder(&join_path(&git.folder, path));
    let named = git.arguments.value("-b -B --branch --initial-branch").map(Value::text);
    let (root, branch) = match git.subcommand.text() {
        "clone" => (git.clone_folder()?, named.unwrap_or("\0")),
        "init" => (inside(git.operand(0).unwrap_or("."))?, named.unwrap_or("\0")),
        "worktree" if git.operand(0) == Some("add") => {
            let path = git.operand(1)?;
            (
                inside(path)?,
                named.or(git.operand(2)).or(path.trim_end_matches('/').rsplit('/').next())?,
            )
        }
        _ => return None,
    };
    let to = if git.arguments.has("--detach") { Choices::none() } else { Choices::named(branch) };
    let is_new = !Path::new(&root).join(".git").exists();
    is_new.then_some(Switch { by, root: Some(root), to, is_new })
}

impl AnalyzedCall<'_> {
    /// The branches that it may act on, as a `branch` condition sees them.
    pub fn branch_names(&self) -> Vec<String> {
        let files =
            self.files.iter().filter(|file| file.source.is_empty() || file.effect.changes());
        let mut all: Vec<_> = files.map(|file| self.branches().of_file(self, file)).collect();
        all.extend(self.branches().of_commands.iter().flatten().cloned());
        if self.commands.is_empty() && all.is_empty() {
            all = self.targets(None);
        }
        let mut names: Vec<_> =
            all.iter().flat_map(Choices::names).map(tenter_shell::excerpt).collect();
        names.sort();
        names.dedup();
        names
    }

    fn branches(&self) -> &Branches {
        self.branches.get_or_init(|| Branches::of(self))
    }

    /// The branches of a command, or of the tool itself, which may name one in its arguments.
    fn targets(&self, command: Option<usize>) -> Vec<Choices> {
        match (command, self.args["branch"].as_str()) {
            (Some(index), _) => self.branches().of_commands[index].clone(),
            (None, Some(name)) if !self.tool.has_known_effects() => vec![Choices::named(name)],
            (None, _) => vec![self.branches().head(self, Some(&self.cwd), None)],
        }
    }
}

impl Conditions {
    /// How well any branch that a command acts on meets `branch`, which any does if there is none.
    pub(crate) fn branch_fit(&self, call: &AnalyzedCall<'_>, command: Option<usize>) -> MatchLevel {
        if self.branch.is_empty() {
            return MatchLevel::Yes;
        }
        call.targets(command).iter().map(|it| it.fit(&self.branch)).max().unwrap_or(MatchLevel::No)
    }

    pub(crate) fn file_branch_fit(&self, call: &AnalyzedCall<'_>, file: &FileUse) -> MatchLevel {
        if self.branch.is_empty() {
            return MatchLevel::Yes;
        }
        call.branches().of_file(call, file).fit(&self.branch)
    }

    /// Whether every branch that a command acts on meets `branch` for certain.
    pub(crate) fn covers_branches(&self, call: &AnalyzedCall<'_>, command: Option<usize>) -> bool {
        let weakest = || call.targets(command).iter().map(|it| it.fit(&self.branch)).min();
        self.branch.is_empty() || weakest() == Some(MatchLevel::Yes)
    }
}
