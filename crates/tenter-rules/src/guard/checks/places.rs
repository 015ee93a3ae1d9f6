//! Deleting and overwriting, judged by where the file is.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tenter_shell::{Effect, Role, UNKNOWN, is_absolute};

use crate::file_use::name_of;
use crate::resolve::below;
use crate::{AnalyzedCall, FileUse, PathContext, wildcard};

/// Without these the machine does not start, or nobody can log in.
const VITAL_FOLDERS: &str =
    "/bin /boot /etc /lib /lib32 /lib64 /sbin /usr /var/lib /System /private/etc C:/Windows";
const SYSTEM_FOLDERS: &str = "/usr/local /var /proc /sys /run /Library /Applications /private/var";
/// What tools make again: anywhere, and under the home folder or the root.
const DISPOSABLE_NAMES: &str = "node_modules target build dist out obj coverage htmlcov tmp temp venv .venv .cache .next \
    .nuxt .turbo .gradle .tox .nox .eggs .coverage* .*_cache .DS_Store Thumbs.db __pycache__ _build *.egg-info *.py[cod] \
    *.pyc *.pyo *.pyd *.o *.a *.so *.class *.log *.tmp *.temp *.bak *.orig *.rej *.swp *.cache *.tsbuildinfo *~ \
    .ipynb_checkpoints .hypothesis .parcel-cache .svelte-kit .nyc_output .dart_tool .eslintcache CMakeFiles CMakeCache.txt \
    *.gcda *.gcno *.profraw *.snap.new *.pid *.aux *.swo";
const HOME_SCRATCH: &str = ".cache .npm/_cacache .npm/_npx .npm/_logs .cargo/registry .gradle/caches .m2/repository \
    .pnpm-store .local/share/pnpm/store .yarn/berry/cache .bun/install/cache .nuget/packages .ccache Library/Caches \
    Library/Developer/Xcode/DerivedData .copilot/session-state .claude/plans .claude/projects .gemini/tmp .qwen/tmp";
const SYSTEM_SCRATCH: &str = "/var/cache /var/lib/apt/lists";

/// The kinds of place, by what a loss there costs.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Project,
    Scratch,
    Vital,
    System,
    Elsewhere,
    Unknown,
}

fn is_under_any(path: &str, folders: &str) -> bool {
    folders.split_whitespace().any(|folder| below(path, folder).is_some())
}

/// The nearest enclosing place decides: a project may be in `/tmp`, and `TMPDIR` in a home.
fn place(file: &FileUse, context: &PathContext) -> Place {
    let path = file.real.as_str();
    if !is_absolute(path) {
        return Place::Unknown;
    }
    let in_home =
        context.home.as_deref().filter(|home| *home != "/").and_then(|home| below(path, home));
    // To remove another worktree as a whole is no ordinary work in the project.
    let root = Some(context.root_of(path)).filter(|root| whole(file) != Some(root));
    let in_project =
        below(path, root.unwrap_or(&context.project)).filter(|_| context.project != "/");
    let in_temporary = context
        .temporary
        .iter()
        .filter_map(|folder| below(path, folder))
        .min_by_key(|rest| rest.len());
    let enclosing = [
        (in_project, Place::Project),
        (in_home, Place::Elsewhere),
        (in_temporary.filter(|rest| !rest.is_empty()), Place::Scratch),
    ];
    let nearest = enclosing
        .into_iter()
        .filter_map(|(rest, place)| Some((rest?.len(), place)))
        .min_by_key(|(length, _)| *length);
    match nearest {
        Some((_, Place::Elsewhere))
            if in_home.is_some_and(|rest| is_under_any(rest, HOME_SCRATCH)) =>
        {
            Place::Scratch
        }
        Some((_, place)) => place,
        None if is_under_any(path, SYSTEM_SCRATCH) => Place::Scratch,
        None if is_under_any(path, VITAL_FOLDERS) && !is_under_any(path, "/usr/local /usr/src") => {
            Place::Vital
        }
        None if is_under_any(path, SYSTEM_FOLDERS) => Place::System,
        None => Place::Elsewhere,
    }
}

pub(super) fn is_scratch(file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
    place(file, call.context) == Place::Scratch
}

/// The files that the command with this index touches.
pub(super) fn files_of<'a>(
    call: &'a AnalyzedCall<'_>,
    index: usize,
) -> impl Iterator<Item = &'a FileUse> {
    call.files.iter().filter(move |file| file.command == Some(index))
}

/// Whether a command removes temporary files, each by its name, and nothing else.
pub(in crate::guard) fn removes_only_scratch(call: &AnalyzedCall<'_>, index: usize) -> bool {
    // `shred` writes through a link, and another command of the line could make one.
    let is_own = |file: &FileUse| {
        file.effect == Effect::Delete
            && is_scratch(file, call)
            && file.split_known().1.is_empty()
            && call.real(&file.real) == file.real
    };
    call.commands.len() == 1
        && files_of(call, index).next().is_some()
        && files_of(call, index).all(is_own)
}

/// Whether a path below some root names build output or a cache, or something in one.
pub(super) fn is_disposable(path: &str) -> bool {
    path.split('/').any(|part| {
        DISPOSABLE_NAMES
            .split_whitespace()
            .any(|name| name == part || wildcard::matches(name, part, false))
    })
}

/// The folder that a use takes whole: the one that it names, or whose every entry it names.
fn whole(file: &FileUse) -> Option<&str> {
    let (known, rest) = file.split_known();
    let is_everything = |part: &str| {
        matches!(part, "*" | "**" | "?*" | "*.*" | ".*" | ".??*" | ".[!.]*" | ".[^.]*")
    };
    (rest.is_empty() || (file.effect != Effect::Move && rest.split('/').all(is_everything)))
        .then_some(known)
}

fn removals<'a>(call: &'a AnalyzedCall<'_>) -> impl Iterator<Item = &'a FileUse> {
    // `rmdir` removes only what is empty.
    let loses =
        |file: &&FileUse| file.command.is_none_or(|index| call.commands[index].program != "rmdir");
    call.writes().filter(|file| matches!(file.effect, Effect::Delete | Effect::Move)).filter(loses)
}

fn is_top_level(path: &str) -> bool {
    is_absolute(path) && path.matches('/').count() <= 1
}

pub(in crate::guard) fn project_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    let holds_project = |folder: &str| below(&call.context.project, folder).is_some();
    removals(call).find(|file| whole(file).is_some_and(holds_project)).map(FileUse::part)
}

pub(in crate::guard) fn home_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    let home = call.context.home.as_deref()?;
    let is_loss = |file: &&FileUse| {
        let Some(folder) = whole(file) else { return false };
        // The home folder counts as a project only if it is a repository.
        let is_foreign = match place(file, call.context) {
            Place::Project => {
                call.context.project == home && !Path::new(home).join(".git").exists()
            }
            place => place == Place::Elsewhere,
        };
        let is_main_folder = |name: &str| {
            !name.contains('/') && !is_disposable(name) && !Path::new(folder).is_file()
        };
        let takes_main_folder = file.effect == Effect::Delete
            && file.recursive
            && below(folder, home).is_some_and(is_main_folder);
        below(home, folder).is_some() || (is_foreign && takes_main_folder)
    };
    removals(call).find(is_loss).map(FileUse::part)
}

pub(in crate::guard) fn system_destroyed(call: &AnalyzedCall<'_>) -> Option<String> {
    let is_loss = |file: &&FileUse| {
        let place = place(file, call.context);
        let takes_top = (file.recursive || file.filter.is_some())
            && whole(file).is_some_and(is_top_level)
            && !matches!(place, Place::Project | Place::Scratch)
            && whole(file).is_some_and(|folder| {
                folder == "/"
                    || place != Place::Elsewhere
                    || is_under_any(folder, "/home /Users /root /opt /dev /srv")
            });
        match file.effect {
            Effect::Delete | Effect::Move => takes_top || place == Place::Vital,
            Effect::Overwrite => place == Place::Vital && Path::new(&file.real).is_file(),
            Effect::ChangeMode => takes_top,
            _ => false,
        }
    };
    call.writes().find(is_loss).map(FileUse::part)
}

pub(in crate::guard) fn system_changed(call: &AnalyzedCall<'_>) -> Option<String> {
    let is_change =
        |file: &&FileUse| matches!(place(file, call.context), Place::Vital | Place::System);
    call.writes().find(is_change).map(FileUse::part)
}

pub(in crate::guard) fn outside_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    let makes_nothing = LazyCell::new(|| only_removes(call));
    // Other programs keep their files in the temporary folder too.
    let is_shared =
        |folder: &str| call.context.temporary.iter().any(|temporary| temporary == folder);
    let is_loss = |file: &&FileUse| {
        whole(file).is_some_and(is_shared)
            || (place(file, call.context) == Place::Elsewhere
                && !(*makes_nothing && removes_missing_path(file, call)))
    };
    removals(call).find(is_loss).map(FileUse::part)
}

/// Whether the call has no command that could put files somewhere.
fn only_removes(call: &AnalyzedCall<'_>) -> bool {
    let wrappers: HashSet<_> = call.commands.iter().filter_map(|command| command.wrapper).collect();
    call.commands.iter().enumerate().all(|(index, command)| {
        command.role == Role::PassThrough
            || (wrappers.contains(&index) && command.program != "find")
            || matches!(
                command.program.as_str(),
                "rm" | "echo" | "printf" | "true" | "ls" | "cd" | "parallel"
            )
    })
}

/// Whether this is a plain `rm` under a top-level folder that does not exist.
fn removes_missing_path(file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
    let Some(args) = file.command.map(|index| &call.parsed_args[index]) else { return false };
    let is_forced = file.recursive && ["-f", "--force"].iter().any(|force| args.has_option(force));
    let is_known = file.split_known().1.is_empty() && !file.glob;
    let in_home =
        call.context.home.as_deref().is_some_and(|home| below(&file.real, home).is_some());
    let top_folder = Path::new(&file.real).components().take(2).collect::<PathBuf>();
    is_known && !is_forced && !in_home && !top_folder.exists()
}

pub(in crate::guard) fn outside_overwritten(call: &AnalyzedCall<'_>) -> Option<String> {
    let is_change = |file: &&FileUse| {
        let is_there = || match file.effect {
            Effect::ChangeMode => {
                file.recursive || file.filter.is_some() || Path::new(&file.real).exists()
            }
            Effect::Write | Effect::Overwrite => {
                Path::new(&file.real).is_file() || file.filter.is_some()
            }
            _ => false,
        };
        let unpacks_over_root = file.recursive && file.real == "/";
        place(file, call.context) == Place::Elsewhere && (unpacks_over_root || is_there())
    };
    call.writes().find(is_change).map(FileUse::part)
}

pub(in crate::guard) fn unknown_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    let could_be_anything = |file: &&FileUse| {
        let (known, rest) = file.split_known();
        let is_open =
            rest.chars().all(|c| matches!(c, UNKNOWN | '/' | '*')) && rest.starts_with(UNKNOWN);
        (known.is_empty() && !is_disposable(name_of(rest)))
            || (is_open && known == call.context.root_of(known))
    };
    let trees = call.writes().filter(|file| {
        file.recursive && matches!(file.effect, Effect::Delete | Effect::ChangeMode)
    });
    trees.into_iter().find(could_be_anything).map(FileUse::part)
}

pub(in crate::guard) fn search_results_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    let is_search_result = |file: &&FileUse| {
        let inside = call.context.in_project(&file.real);
        file.effect == Effect::Delete
            && file.filter.is_some()
            && inside.is_some_and(|path| !is_disposable(path))
// A script knows its own generated files by name.
&& (!file.indirect || super::selects_uncommitted(file, call))
    };
    removals(call).find(is_search_result).map(FileUse::part)
}

pub(in crate::guard) fn remote_destroyed(call: &AnalyzedCall<'_>) -> Option<String> {
    let is_loss = |file: &&FileUse| match file.effect {
        Effect::Delete => {
            file.recursive
                && !is_disposable(&file.real)
                && !is_under_any(&file.real, SYSTEM_SCRATCH)
        }
        Effect::Overwrite => is_under_any(&file.real, "/dev /etc /boot"),
        _ => false,
    };
    call.files.iter().filter(|file| file.remote).find(is_loss).map(FileUse::part)
}

/// A search or an archive of a whole home folder takes in its keys.
pub(in crate::guard) fn home_read(call: &AnalyzedCall<'_>) -> Option<String> {
    let home =
        call.context.home.as_deref().filter(|home| below(home, &call.context.project).is_none())?;
    let takes_home = |file: &&FileUse| {
        file.filter.is_none() && file.tree().is_some_and(|tree| below(home, tree).is_some())
    };
    call.reads().find(takes_home).map(FileUse::part)
}
