//! The branches that a git command names, and the one that it checks out.

use std::path::Path;

use tenter_shell::{Command, UNKNOWN, Value, join_path};

use super::Git;
use super::branches::Choices;
use super::files::{Settings, Worktree};
use crate::{PathContext, wildcard};

/// A git command in one worktree.
pub(super) struct GitInWorktree<'g> {
    pub(super) git: &'g Git,
    pub(super) command: &'g Command,
    pub(super) worktree: Option<&'g Worktree>,
    /// What is checked out as it starts.
    pub(super) head: &'g Choices,
    /// What earlier commands of the call have set.
    pub(super) changes: &'g Settings,
    pub(super) context: &'g PathContext,
}

impl GitInWorktree<'_> {
    /// What is checked out after it has succeeded, if it changes that.
    pub(super) fn new_head(&self) -> Option<Choices> {
        let (git, arguments) = (self.git, &self.git.arguments);
        let (subcommand, count) = (git.subcommand.text(), arguments.operands.len());
        match subcommand {
            "switch" | "checkout" => {
                if let Some(new) = arguments.value("-b -B -c -C --create --force-create --orphan") {
                    return Some(Choices::named(new.text()));
                }
                let names_files =
                    count > arguments.separator.unwrap_or(1) || arguments.has("-p --patch");
                match git.operand(0) {
                    _ if subcommand == "checkout" && names_files => None,
                    _ if arguments.has("-d --detach") => Some(Choices::none()),
                    Some(name) if arguments.has("-t --track") => {
                        Some(Choices::named(name.split_once('/').map_or(name, |(_, name)| name)))
                    }
                    Some(name) if subcommand == "checkout" => self.checked_out(name),
                    name => name.map(Choices::named),
                }
            }
            "rebase" => {
                git.operand(if arguments.has("--root") { 0 } else { 1 }).map(Choices::named)
            }
            "stash" if git.operand(0) == Some("branch") => git.operand(1).map(Choices::named),
            "symbolic-ref" if git.operand(0) == Some("HEAD") => git.operand(1).map(Choices::named),
            "branch" if arguments.has("-m -M --move") => match (git.operand(0)?, git.operand(1)) {
                (new, None) => Some(Choices::named(new)),
                (old, Some(new)) => Some(self.head.map(|it| if it == old { new } else { it })),
            },
            _ => None,
        }
    }

    /// `git checkout NAME` takes a branch, a file or any commit.
    fn checked_out(&self, name: &str) -> Option<Choices> {
        let references = |prefix| self.worktree.map(|it| it.references(prefix)).unwrap_or_default();
        let is_of_remote =
            |it: &String| it.split_once('/').is_some_and(|(_, branch)| branch == name);
        if name == "-" || references("refs/heads/").iter().any(|it| it == name) {
            return Some(Choices::named(name));
        }
        let remote = references("refs/remotes/");
        if remote.iter().any(is_of_remote) {
            return Some(Choices::named(name));
        }
        if name == "HEAD" || Path::new(&join_path(&self.git.folder, name)).exists() {
            return None;
        }
        if remote.iter().chain(&references("refs/tags/")).any(|it| it == name) {
            return Some(Choices::none());
        }
        Some(Choices::named(name).or(self.head))
    }

    /// The branches that it acts on, if they are not simply the one that is checked out.
    pub(super) fn targets(&self) -> Option<Vec<Choices>> {
        let (git, arguments) = (self.git, &self.git.arguments);
        let operands = || arguments.operands.iter().map(Value::text);
        let fetched = || {
            operands()
                .skip(1)
                .filter_map(|it| it.split_once(':'))
                .flat_map(|(_, to)| self.expand(to))
        };
        match git.subcommand.text() {
            "push" => Some(self.pushed()),
            "subtree" if git.operand(0) == Some("push") => {
                git.operand(2).map(|it| self.destinations(it))
            }
            "fetch" => Some(fetched().collect::<Vec<_>>()).filter(|all| !all.is_empty()),
            "pull" => Some(fetched().chain([self.head.clone()]).collect()),
            "update-ref" if arguments.has("--stdin") => Some(vec![Choices::named("\0")]),
            "update-ref" => git.operand(0).map(|name| self.expand(name)),
            "worktree" => arguments.value("-b -B").map(|name| self.expand(name.text())),
            "branch" if arguments.operands.is_empty() || self.command.is_read_only() => None,
            "branch" => {
                let renames = arguments.has("-m -M --move");
                let count = if renames || arguments.has("-d -D --delete") { usize::MAX } else { 1 };
                let skipped =
                    usize::from(arguments.has("-c -C --copy") && arguments.operands.len() > 1);
                let own = (renames && arguments.operands.len() == 1).then(|| self.head.clone());
                Some(operands().skip(skipped).take(count).map(Choices::named).chain(own).collect())
            }
            _ => self.new_head().map(|head| vec![head]),
        }
    }

    /// The remote's branches that a push changes.
    fn pushed(&self) -> Vec<Choices> {
        let arguments = &self.git.arguments;
        if arguments.has("--all --branches --mirror") {
            return self.expand("*");
        }
        let mut refspecs: Vec<_> = arguments.operands.iter().skip(1).map(Value::text).collect();
        let mut settings = Settings::default();
        if refspecs.is_empty() {
            if self.git.operand(0).is_some_and(|remote| remote == "\0") {
                return vec![Choices::named("\0").or(self.head), self.head.clone()];
            }
            if arguments.has("--tags") {
                return Vec::new();
            }
            settings = Settings::read(self.worktree, self.context);
            settings.0.extend(self.changes.0.iter().cloned());
            self.git.add_own_settings(self.command, &mut settings);
            let branch = self.head.names().next().unwrap_or_default();
            let remote =
                self.git.operand(0).unwrap_or_else(|| settings.default_remote(branch, true));
            refspecs = settings.values(&format!("remote.{remote}.push"));
        }
        if !refspecs.is_empty() {
            return refspecs.into_iter().flat_map(|refspec| self.destinations(refspec)).collect();
        }
        match settings.value("push.default") {
            Some("matching") => self.expand("*"),
            Some("upstream" | "tracking") => {
                vec![
                    self.head.map(|name| {
                        settings.value(&format!("branch.{name}.merge")).unwrap_or(name)
                    }),
                ]
            }
            _ => vec![self.head.clone()],
        }
    }

    fn destinations(&self, refspec: &str) -> Vec<Choices> {
        match refspec.trim_start_matches('+') {
            ":" => self.expand("*"),
            refspec => {
                self.expand(refspec.rsplit(':').find(|it| !it.is_empty()).unwrap_or_default())
            }
        }
    }

    /// The branches that a reference names. It may be `HEAD`, a pattern, or no branch at all.
    fn expand(&self, reference: &str) -> Vec<Choices> {
        let name = reference
            .strip_prefix("refs/heads/")
            .or(reference.strip_prefix("heads/"))
            .unwrap_or(reference);
        let name = if name == "refs/*" { "*" } else { name };
        match (name, self.worktree) {
            ("HEAD" | "@", _) => vec![self.head.clone()],
            _ if name.starts_with("refs/") && !name.contains(UNKNOWN) => Vec::new(),
            _ if !name.contains('*') => vec![Choices::named(name)],
            (_, None) => vec![Choices::named("\0")],
            (_, Some(worktree)) => {
                let local = worktree.references("refs/heads/");
                let matching = local.iter().filter(|it| wildcard::matches(name, it, false));
                matching.map(|it| Choices::named(it)).collect()
            }
        }
    }
}
