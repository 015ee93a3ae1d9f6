//! Work that the same chain of `&&` has just put aside, as in `git stash && git reset --hard`.

use super::Git;
use crate::AnalyzedCall;

/// What is safe by the time that a command runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Saved {
    pub(super) changes: bool,
    pub(super) untracked: bool,
    /// The index of the `git stash` that saves them. A commit has none, since it moves the branch too.
    pub(super) stash: Option<usize>,
}

pub(super) fn saved_before(call: &AnalyzedCall<'_>, index: usize, git: &Git) -> Saved {
    let in_same_repository = |index: usize| {
        let command = &call.commands[index];
        let is_plain = !command.altered
            && command.folders.len() == 1
            && command.words.iter().all(|word| word.is_known());
        Git::of(command)
            .filter(|other| {
                is_plain && !other.is_redirected && !git.is_redirected && other.folder == git.folder
            })
            .map(|other| (index, other))
    };
    let chain = std::iter::successors(call.commands[index].predecessor, |&index| {
        call.commands[index].predecessor
    });
    let only_discards = |(_, git): &(usize, Git)| {
        !git.changes_state()
            && matches!(git.subcommand.text(), "reset" | "clean" | "fetch" | "status")
    };
    let mut earlier = chain.map_while(in_same_repository).skip_while(only_discards);
    let Some((at, last)) = earlier.next() else { return Saved::default() };
    let (arguments, verb) =
        (&last.arguments, last.arguments.operands.first().map(|verb| verb.text()));
    if arguments
        .has("-h --help -p --patch -k --keep-index -S --staged --dry-run --pathspec-from-file")
    {
        return Saved::default();
    }
    match (last.subcommand.text(), verb) {
        ("stash", None | Some("push" | "save"))
            if verb == Some("save")
                || (arguments.operands.len() <= 1 && arguments.separator.is_none()) =>
        {
            Saved {
                changes: true,
                untracked: arguments.has("-u --include-untracked -a --all"),
                stash: Some(at),
            }
        }
        ("commit", None)
            if !arguments.has("-o --only --interactive --short --long --porcelain") =>
        {
            let adds_all = earlier.next().is_some_and(|(_, add)| {
                add.subcommand.text() == "add"
                    && add.arguments.operands.is_empty()
                    && add.arguments.has("-A --all")
                    && !add.arguments.has("-n --dry-run -N")
            });
            Saved {
                changes: adds_all || arguments.has("-a --all"),
                untracked: adds_all,
                stash: None,
            }
        }
        _ => Saved::default(),
    }
}
