//! Seeded random trees, and random changes to them.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::world::{World, snapshot};

/// Few enough that changes collide. macOS refuses the last, which is not UTF-8.
#[rustfmt::skip]
const NAMES: [&[u8]; 18] = [
    b"a", b"b", b"src", b".env", b"ignored", b"with space", b"-rf", b"new\nline", b"*?[x]",
    b"back\\slash", b"\"quote'", b"tab\t", "ünï 日本".as_bytes(), b"app.db", b"app.db-wal",
    b"app.db-shm", b"...", b"\xff\xfe",
];

/// A tree with committed, staged, changed, ignored and untracked files, in one of several kinds of
/// project.
pub(crate) fn world(dice: &mut Rng) -> World {
    let kind = dice.usize(..5);
    let world = if kind == 0 { World::plain("") } else { World::repository("") };
    change(&world.root, dice, 30);
    if kind > 0 {
        world.sh("printf 'ignored\n.env\n' > .gitignore; commit");
    }
    match kind {
        2 => world.sh("git init -q nested; cd nested; echo n > n; commit"),
        3 => world.sh("git worktree add -q inner"),
        4 => world.sh("mv ../project ../main; cd ../main; git worktree add -q ../project"),
        _ => {}
    }
    change(&world.root, dice, 10);
    if kind > 0 {
        world.sh("git add -u");
    }
    change(&world.root, dice, 10);
    world
}

/// Makes `count` tries at a change. No `.git` is touched, since no undo would put it back.
pub(crate) fn change(root: &Path, dice: &mut Rng, count: usize) {
    for _ in 0..count {
        let all: Vec<_> = snapshot(root).into_keys().collect();
        let is_git = |path: &PathBuf| path.iter().any(|part| part == ".git");
        let holds_git = |path: &PathBuf| all.iter().any(|it| it.starts_with(path) && is_git(it));
        let in_root = |path: &PathBuf| root.join(path);
        let folders = all.iter().filter(|path| !is_git(path)).map(in_root);
        let folders: Vec<_> = folders.filter(|it| is_folder(it)).chain([root.to_owned()]).collect();
        let movable: Vec<_> = all.iter().filter(|it| !holds_git(it)).map(in_root).collect();
        let new =
            dice.choice(&folders).unwrap().join(OsStr::from_bytes(dice.choice(NAMES).unwrap()));
        let old = dice.choice(&movable).unwrap_or(&new);
        // A change that the file system refuses is just one change fewer.
        let _ = change_one(old, &new, dice);
    }
}

fn change_one(old: &Path, new: &Path, dice: &mut Rng) -> std::io::Result<()> {
    let content = |dice: &mut Rng, size: u64| (0..size).map(|_| dice.u8(..)).collect::<Vec<_>>();
    let remove =
        |path| if is_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match dice.usize(..12) {
        0..=2 if !new.is_symlink() => {
            let size = dice.choice([0, 1, 20, 20, 5000]).unwrap();
            fs::write(new, content(dice, size))
        }
        3 | 4 => fs::create_dir(new),
        5 => symlink(OsStr::from_bytes(dice.choice(NAMES).unwrap()), new),
        6 => remove(old),
        7 => fs::rename(old, new),
        8 if !old.is_symlink() => {
            let modes = if is_folder(old) { [0o700, 0o755, 0o2775] } else { [0o600, 0o755, 0o444] };
            fs::set_permissions(old, Permissions::from_mode(dice.choice(modes).unwrap()))
        }
        9 if !old.is_symlink() => {
            let status = old.metadata()?;
            fs::write(old, content(dice, status.size()))?;
            File::open(old)?.set_modified(status.modified()?)
        }
        10 => {
            let was_folder = is_folder(old);
            remove(old)?;
            if was_folder { fs::write(old, "was a folder") } else { fs::create_dir(old) }
        }
        _ => fs::hard_link(old, new),
    }
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() && !path.is_symlink()
}
