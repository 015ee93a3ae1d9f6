//! Masks the output of a host's shells in this process.
//!
//! The host starts `shell.bash` in place of bash. That script makes named pipes, announces them on
//! the `requests` pipe, runs the real bash into them, and copies the masked output to the host.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::thread;

use rustix::fs::{Access, Mode, OFlags};
use tempfile::TempDir;
use tenter_hooks::Redact;

use crate::maskers::{InSeries, Maskers};
use crate::{Channel, Registration, copy};

const SCRIPT: &str = include_str!("shell.bash");

/// Masks for the shells of registered sessions. Dropping it removes its files.
pub struct ShellServer {
    folder: TempDir,
    /// systemd does not clean a locked folder.
    _lock: File,
    script: String,
    requests: File,
    maskers: Arc<Maskers>,
}

impl ShellServer {
    /// Starts a server with a private folder in `parent`, which must allow programs to run.
    ///
    /// `session_variable` is where the host tells a shell its session. `own_variable` is where the
    /// host learns of [`ShellServer::program`]; commands do not inherit it.
    pub fn start(
        parent: &Path,
        bash: &Path,
        session_variable: &str,
        own_variable: &str,
    ) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("tenter-shell-")
            .permissions(private)
            .tempdir_in(parent)?;
        let _lock = File::open(folder.path())?;
        _lock.lock_shared()?;
        let path = folder.path().join("requests");
        make_pipe(&path)?;
        // Open for writing too, so that it does not end between two shells.
        let requests = OpenOptions::new().read(true).write(true).open(path)?;
        // With `-p` the script reads no startup file and imports no function.
        let script = format!(
            "#!{} -p\nsession=${session_variable} folder=${{0%/*}}\nunset {own_variable}\n{SCRIPT}",
            bash.display()
        );
        let reader = BufReader::new(requests.try_clone()?);
        let (path, maskers) = (folder.path().to_owned(), Arc::<Maskers>::default());
        let server = Self { folder, _lock, script, requests, maskers: maskers.clone() };
        server.write_program()?;
        thread::Builder::new().spawn(move || accept(reader, &path, &maskers))?;
        Ok(server)
    }

    /// The program that the host must start in place of bash.
    pub fn program(&self) -> PathBuf {
        self.folder.path().join("bash")
    }

    /// Has the shells of `session` masked from now on.
    pub fn register(&self, session: &str, masker: Arc<dyn Redact>) -> Arc<Registration> {
        self.maskers.register(session, masker)
    }

    /// Call this before each command. Systems delete old temporary files, and without the program
    /// the host would start the real bash.
    pub fn restore_program(&self) -> io::Result<()> {
        if self.program().exists() { Ok(()) } else { self.write_program() }
    }

    fn write_program(&self) -> io::Result<()> {
        fs::write(self.program(), &self.script)?;
        fs::set_permissions(self.program(), Permissions::from_mode(0o700))?;
        Ok(rustix::fs::access(self.program(), Access::EXEC_OK)?)
    }
}

impl Drop for ShellServer {
    fn drop(&mut self) {
        // Ends the thread that reads requests.
        let _ = writeln!(self.requests);
    }
}

/// Each request is the id of a shell's process. An empty line ends them.
fn accept(requests: impl BufRead, folder: &Path, maskers: &Arc<Maskers>) {
    for request in requests.lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        let Ok(process) = request.parse::<u32>() else { continue };
        let (pipes, maskers) = (folder.join(process.to_string()), maskers.clone());
        let _ = thread::Builder::new().spawn(move || serve(&pipes, &maskers));
    }
}

fn serve(pipes: &Path, maskers: &Maskers) -> io::Result<()> {
    let names = ["out", "err", "masked-out", "masked-err", "running"];
    let [out, err, masked_out, masked_err, running] = names.map(|name| pipes.with_extension(name));
    let inputs = [open(&out, OFlags::RDONLY)?, open(&err, OFlags::RDONLY)?];
    let shell_ended = open(&running, OFlags::RDONLY)?;
    let outputs = [open(&masked_out, OFlags::WRONLY)?, open(&masked_err, OFlags::WRONLY)?];
    writeln!(&outputs[0])?;

    // The script answers with its session and command, and closes `running` when that has ended.
    let mut fields = BufReader::new(&shell_ended).split(0);
    let mut field = || fields.next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()));
    let (session, line) = (field()?, field()?);
    [out, err, masked_out, masked_err, running].iter().try_for_each(fs::remove_file)?;

    let maskers =
        maskers.for_shell(&String::from_utf8_lossy(&session), &String::from_utf8_lossy(&line));
    let channel = |(input, output)| Channel::new(input, output, Box::new(InSeries::new(&maskers)));
    let channels = inputs.into_iter().zip(outputs).map(channel).collect();
    copy(channels, Some(shell_ended.as_fd())).map(drop)
}

/// Opens one end of a named pipe without waiting for the other, whose shell may have been killed.
fn open(pipe: &Path, end: OFlags) -> io::Result<File> {
    let opened = rustix::fs::open(pipe, end | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    rustix::fs::fcntl_setfl(&opened, OFlags::empty())?;
    Ok(opened.into())
}

/// rustix has no `mkfifo` for macOS.
pub(crate) fn make_pipe(path: &Path) -> io::Result<()> {
    let made = Command::new("/bin/sh").args(["-c", r#"command -p mkfifo "$0""#]).arg(path).status();
    made?.success().then_some(()).ok_or_else(|| io::Error::other("mkfifo failed"))
}
