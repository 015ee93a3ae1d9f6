//! Hooks outlast the folder that `init` ran from, and follow an upgrade.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::{TENTER, User, VERSION, scratch, stdout_of};

const IN_NPX_CACHE: &str = ".npm/_npx/0a1b/node_modules/tenter-linux-x64";

/// `root/name`, whose folder now exists.
fn within(root: &Path, name: &str) -> PathBuf {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    path
}

fn place_binary(root: &Path, folder: &str) -> PathBuf {
    let binary = within(root, &format!("{folder}/tenter"));
    fs::hard_link(TENTER, &binary).unwrap();
    binary
}

/// Replaces the copy with a stand-in for tenter `version`, which only prints that.
fn keep_other_version(user: &User, version: &str) {
    fs::write(user.kept_binary(), format!("#!/bin/sh\necho tenter {version}")).unwrap();
    fs::write(user.kept_binary().with_file_name("version"), version).unwrap();
}

fn kept_version(user: &User) -> String {
    stdout_of(user.0.command(user.kept_binary()).arg("--version")).replace("tenter ", "")
}

#[test]
fn hooks_outlast_a_folder_that_gets_cleared_even_if_it_is_on_the_path() {
    let unpacked = format!("tenter-{VERSION}-x86_64-unknown-linux-musl");
    for (folder, marker) in [
        (IN_NPX_CACHE, "none"),
        ("app/lib/node_modules/tenter-linux-x64", "none"),
        (".venv/bin", ".venv/pyvenv.cfg"),
        ("envs/app/bin", "envs/app/conda-meta/history"),
        (&unpacked, "none"),
    ] {
        let (user, root) = (User::new(), scratch());
        let binary = place_binary(root.path(), folder);
        fs::write(within(root.path(), marker), "").unwrap();
        let program = user.init(user.0.command(&binary).env("PATH", binary.parent().unwrap()));
        drop(root);
        assert_eq!(program, user.kept_binary(), "{folder}");
        user.assert_guarded();
    }
}

#[test]
fn hooks_outlast_the_temporary_folder() {
    let (user, root) = (User::new(), scratch());
    user.init(user.0.command(place_binary(root.path(), "download")).env("TMPDIR", root.path()));
    drop(root);
    user.assert_guarded();
}

#[test]
fn hooks_name_a_package_managers_link_and_so_follow_its_upgrades() {
    let (user, root) = (User::new(), scratch());
    let binary = place_binary(root.path(), "pipx/venvs/tenter/bin");
    fs::write(root.path().join("pipx/venvs/tenter/pyvenv.cfg"), "").unwrap();
    let link = within(root.path(), "bin/tenter");
    symlink(binary, &link).unwrap();
    assert_eq!(user.init(user.0.command(&link).env("PATH", link.parent().unwrap())), link);
    assert_eq!(fs::read_link(user.kept_binary()).unwrap(), link);
    user.assert_guarded();
}

#[test]
fn init_through_the_kept_link_makes_no_loop() {
    let (user, root) = (User::new(), scratch());
    user.init(&mut user.0.command(place_binary(root.path(), "tools")));
    let link = within(root.path(), "bin/tenter");
    symlink(user.kept_binary(), &link).unwrap();
    user.init(user.0.command(&link).env("PATH", link.parent().unwrap()));
    user.assert_guarded();
}

#[test]
fn a_later_tenter_replaces_the_copy_and_an_earlier_one_does_not() {
    let (user, root) = (User::new(), scratch());
    let binary = place_binary(root.path(), IN_NPX_CACHE);
    user.init(&mut user.0.command(&binary));

    for earlier in ["0.0.9", &format!("{VERSION}-rc.1"), "unreadable"] {
        keep_other_version(&user, earlier);
        stdout_of(user.0.command(&binary).arg("--version"));
        assert_eq!(kept_version(&user), VERSION, "{earlier}");
    }
    user.assert_guarded();

    keep_other_version(&user, "100.0.0");
    user.init(&mut user.0.command(&binary));
    assert_eq!(kept_version(&user), "100.0.0");
}

#[test]
fn a_copy_that_hooks_name_outlasts_a_tenter_that_was_installed_after_it() {
    let (user, root) = (User::new(), scratch());
    user.init(&mut user.0.command(place_binary(root.path(), IN_NPX_CACHE)));
    user.init(&mut user.0.command(place_binary(root.path(), ".cargo/bin")));
    drop(root);
    assert_eq!(kept_version(&user), VERSION);
}

#[test]
fn the_agent_can_run_the_copy_but_not_change_it() {
    let (user, root) = (User::new(), scratch());
    let copy = user.init(&mut user.0.command(place_binary(root.path(), IN_NPX_CACHE)));
    let copy = copy.display();
    for command in [
        format!("rm {copy}"),
        format!("chmod -x {copy}"),
        format!("ln -sf /bin/true {copy}"),
        "cp /bin/true ~/.tenter/bin/".to_owned(),
        "mv ~/.tenter/bin ~/.tenter/off".to_owned(),
        "echo 100.0.0 > ~/.tenter/bin/version".to_owned(),
    ] {
        assert!(user.is_denied(&command), "{command}");
    }
    assert!(!user.is_denied(&format!("{copy} log")));
}
