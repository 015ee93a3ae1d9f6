//! A throwaway PostgreSQL server on loopback, with a password and TLS.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use postgres::{Client, NoTls};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{install, wait_until};

/// The server refuses to run as root.
const NOBODY: u32 = 65534;
pub(crate) const PASSWORD: &str = "sesame";

pub(crate) struct Postgres {
    programs: PathBuf,
    folder: TempDir,
    pub(crate) port: u16,
    server: Option<Child>,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("tenter-pg-").tempdir().unwrap();
        let mut postgres = Self { programs: programs(), folder, port: free_port(), server: None };
        postgres.write_files();
        let mut initdb = postgres.command("initdb");
        initdb.args(["-D", "data", "-U", "tenter", "-A", "scram-sha-256", "--pwfile", "password"]);
        let output = initdb.args(["--no-sync", "--no-locale", "-E", "UTF8"]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        postgres.resume();
        postgres
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://tenter:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    /// The certificate that signed the server's, which is for `127.0.0.1` only.
    pub(crate) fn authority(&self) -> PathBuf {
        self.folder.path().join("authority.pem")
    }

    pub(crate) fn client(&self) -> Client {
        Client::connect(&self.url(), NoTls).unwrap()
    }

    pub(crate) fn count(&self, rows: &str) -> i64 {
        self.client().query_one(&format!("SELECT count(*) FROM {rows}"), &[]).unwrap().get(0)
    }

    /// Stops the server at once, with no chance to finish anything.
    pub(crate) fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = kill_process(Pid::from_child(&server), Signal::QUIT);
            let _ = server.wait();
        }
    }

    pub(crate) fn resume(&mut self) {
        let settings = [
            &*format!("port={}", self.port),
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            "ssl=on",
            "ssl_cert_file=../server.pem",
            "ssl_key_file=../server.key",
        ]
        .map(|setting| format!("--{setting}"));
        let (mut command, log) = (self.command("postgres"), self.folder.path().join("server.log"));
        command.args(["-D", "data"]).args(settings).stdout(Stdio::null());
        let url = self.url();
        let server =
            self.server.insert(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
        wait_until("PostgreSQL answers", || {
            assert!(server.try_wait().unwrap().is_none(), "{}", fs::read_to_string(&log).unwrap());
            Client::connect(&url, NoTls).is_ok()
        });
    }

    /// `program` is one of the server's, or a whole path.
    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env_clear().env("LC_ALL", "C").current_dir(self.folder.path()).stdin(Stdio::null());
        if install::is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn write_files(&self) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (key, server) =
            (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]));
        let files = [
            ("password", PASSWORD.to_owned()),
            ("authority.pem", authority.pem()),
            ("server.pem", server.unwrap().signed_by(&key, &authority).unwrap().pem()),
            ("server.key", key.serialize_pem()),
        ];
        give_to_server(self.folder.path());
        files.iter().for_each(|(name, text)| self.write_file(name, text));
    }

    /// Puts a file into the folder in which the server's programs run.
    pub(super) fn write_file(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        give_to_server(&path);
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn give_to_server(path: &Path) {
    let owner = install::is_root().then_some(NOBODY);
    chown(path, owner, owner).unwrap();
}

/// A port below those that the system hands out, which could go to another test before the server
/// has bound it.
pub(super) fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    loop {
        let number = std::process::id() % 200 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed);
        let port = 10_000 + (number % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// Where conda-forge's `package` is installed if Debian's cannot be.
pub(super) fn conda_folder(package: &str) -> PathBuf {
    // The server's own user cannot look into root's cache.
    let cache = if install::is_root() {
        "/var/cache/tenter".into()
    } else {
        tenter_testkit::cache_folder()
    };
    cache.join(package)
}

pub(super) fn install_package(package: &str) {
    if !install::with_apt(package) {
        install::with_micromamba(package, &conda_folder(package));
    }
}

/// The folder of `initdb` and `postgres`.
fn programs() -> PathBuf {
    let conda = conda_folder("postgresql");
    let find = || {
        let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let on_path = which::which("initdb").ok().and_then(|initdb| initdb.canonicalize().ok());
        (on_path.as_deref().and_then(Path::parent).map(Path::to_owned).into_iter())
            .chain(debian.map(|version| version.path().join("bin")))
            .chain([conda.join("bin")])
            .find(|folder| folder.join("postgres").is_file())
    };
    install::ensure(find, || install_package("postgresql")).expect(
        "these tests need a PostgreSQL server: put its `initdb` or `micromamba` on PATH, or run \
         them once as root on Debian or Ubuntu",
    )
}
