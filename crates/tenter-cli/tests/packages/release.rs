//! Packs the test build as a release does, and installs each package with its own tool.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{TENTER, User, VERSION, scratch, stdout_of};

/// What `scripts/pack.py` made, and from which binary.
struct Release {
    folder: PathBuf,
    binary: Vec<u8>,
    target: String,
}

impl Release {
    fn pack(root: &Path) -> Self {
        // Without its symbols the binary packs in half the time.
        let binary = root.join("stripped");
        stdout_of(Command::new("strip").arg(TENTER).arg("-o").arg(&binary));
        let target = stdout_of(Command::new("rustc").args(["--print", "host-tuple"]));
        let folder = root.join("dist");
        let mut pack = Command::new("python3");
        pack.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/pack.py"));
        pack.args(["--tenter", TENTER, "--out"]).arg(&folder);
        stdout_of(pack.arg(format!("{target}={}", binary.display())));
        Self { folder, binary: fs::read(binary).unwrap(), target }
    }

    fn files(&self, extension: &str) -> impl Iterator<Item = PathBuf> {
        let files = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path());
        files.filter(move |file| file.extension().is_some_and(|found| found == extension))
    }

    #[track_caller]
    fn assert_is_the_binary(&self, file: impl AsRef<Path>) {
        assert!(fs::read(&file).unwrap() == self.binary, "{}", file.as_ref().display());
    }

    fn npm_install(&self, user: &User, options: &[&str]) {
        let mut npm = user.0.command("npm");
        stdout_of(npm.args(["install", "--offline"]).args(options).args(self.files("tgz")));
    }
}

#[track_caller]
fn assert_has_the_notices(folder: &Path) {
    let notices = fs::read_to_string(folder.join("LICENSE-THIRD-PARTY")).unwrap();
    for part in ["\nring ", "\nrusqlite ", "Permission is hereby granted", "Apache License"] {
        assert!(notices.contains(part), "{part}");
    }
    assert!(!notices.contains("\nproptest "), "only tests use it");
    assert!(folder.join("LICENSE").exists() && folder.join("LICENSE-RUST.html").exists());
}

/// One test, since packing takes most of the time.
#[test]
fn every_package_installs_and_runs() {
    let root = scratch();
    let release = Release::pack(root.path());
    check_npm_in_a_project(&release);
    check_global_npm(&release);
    check_wheel(&release);
    check_archive(&release);
}

fn check_npm_in_a_project(release: &Release) {
    let user = User::new();
    release.npm_install(&user, &["--prefix", "."]);
    let modules = user.0.project().join("node_modules");
    let lock = fs::read_to_string(user.0.project().join("package-lock.json")).unwrap();
    assert!(lock.contains("optionalDependencies") && !lock.contains("hasInstallScript"));

    let node = |args: &[&str]| stdout_of(user.0.command("node").args(args));
    let binary = node(&["-p", "require('tenter').binaryPath()"]);
    let import = "import { binaryPath } from 'tenter'; console.log(binaryPath())";
    assert_eq!(node(&["--input-type=module", "-e", import]), binary);
    release.assert_is_the_binary(&binary);
    assert_has_the_notices(Path::new(&binary).parent().unwrap());

    let launcher = || user.0.command(modules.join(".bin/tenter"));
    assert_eq!(stdout_of(launcher().arg("--version")), format!("tenter {VERSION}"));
    assert_eq!(launcher().arg("no-such-command").output().unwrap().status.code(), Some(2));
    release.assert_is_the_binary(user.init(&mut launcher()));

    fs::remove_dir_all(Path::new(&binary).parent().unwrap()).unwrap();
    let failure = launcher().arg("--version").output().unwrap();
    assert_eq!(failure.status.code(), Some(2));
    assert!(String::from_utf8(failure.stderr).unwrap().contains("optional dependencies"));
    fs::remove_dir_all(modules).unwrap();
    user.assert_guarded();
}

fn check_global_npm(release: &Release) {
    let user = User::new();
    release.npm_install(&user, &["--global", "--prefix", "global"]);
    let prefix = user.0.project().join("global");
    let program = user.init(&mut user.0.command(prefix.join("bin/tenter")));
    assert!(program.starts_with(prefix), "npm's upgrades must reach {}", program.display());
    release.assert_is_the_binary(program);
    user.assert_guarded();
}

fn check_wheel(release: &Release) {
    let user = User::new();
    let venv = user.0.project().join(".venv");
    stdout_of(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(&venv));
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "--python"]).arg(venv.join("bin/python"));
    stdout_of(pip.args(["install", "--no-index"]).args(release.files("whl")));

    let mut python = user.0.command(venv.join("bin/python"));
    let binary = stdout_of(python.args(["-c", "import tenter; print(tenter.binary_path())"]));
    assert_eq!(Path::new(&binary), venv.join("bin/tenter"));
    release.assert_is_the_binary(&binary);
    let lib = fs::read_dir(venv.join("lib")).unwrap().next().unwrap().unwrap().path();
    assert_has_the_notices(&lib.join(format!("site-packages/tenter-{VERSION}.dist-info/licenses")));

    user.init(&mut user.0.command(binary));
    fs::remove_dir_all(venv).unwrap();
    user.assert_guarded();
}

fn check_archive(release: &Release) {
    let mut check = Command::new("shasum");
    let checked = stdout_of(check.args(["--check", "SHA256SUMS"]).current_dir(&release.folder));
    assert_eq!(checked.lines().count(), 4, "{checked}");

    let user = User::new();
    stdout_of(user.0.command("tar").arg("-xzf").args(release.files("gz")));
    let folder = user.0.project().join(format!("tenter-{VERSION}-{}", release.target));
    release.assert_is_the_binary(folder.join("tenter"));
    assert_has_the_notices(&folder);
    for file in ["man1/tenter.1", "man1/tenter-init.1", "completions/_tenter", "docs/install.md"] {
        assert!(fs::read_to_string(folder.join(file)).unwrap().contains("tenter"), "{file}");
    }
    let version = stdout_of(user.0.command(folder.join("tenter")).arg("--version"));
    assert_eq!(version, format!("tenter {VERSION}"));
}
