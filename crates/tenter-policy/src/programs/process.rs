//! Runs one program, and leaves nothing of it running.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use tenter_hooks::{Redact, SessionState};

use super::output::Output;

const LONGEST_POLL: Duration = Duration::from_millis(20);

/// What the runs of one program share.
pub(super) struct Job<'j> {
    pub(super) folder: &'j Path,
    /// For its standard input.
    pub(super) input: &'j [u8],
    /// From the start to the deadline.
    pub(super) time: Duration,
    pub(super) deadline: Instant,
    pub(super) session: &'j SessionState,
}

/// A program has not exited with 0. It reads as the rest of a sentence, and then the output.
pub(super) struct Fault {
    what: String,
    /// Masked and shortened.
    output: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.output.as_str() {
            "" => write!(formatter, "{}.", self.what),
            output => write!(formatter, "{}:\n\n{output}", self.what),
        }
    }
}

impl Job<'_> {
    pub(super) fn run(&self, words: &[OsString]) -> Result<(), Fault> {
        let (status, output) = self.wait_for(words).map_err(|error| Fault {
            what: format!("could not run `{}` ({error})", words[0].display()),
            output: String::new(),
        })?;
        let what = match status.map(|status| (status, status.code())) {
            Some((_, Some(0))) => return Ok(()),
            Some((_, Some(code))) => format!("exited with status {code}"),
            Some((status, None)) => format!("was killed ({status})"),
            None => {
                format!("was stopped after {:.0?}, which is all the time that it has", self.time)
            }
        };
        Err(Fault { what, output: output.into_text(self.redactor()) })
    }

    fn redactor(&self) -> Option<&dyn Redact> {
        self.session.redactor().map(|redactor| &**redactor)
    }

    /// The status is `None` if the deadline came first, or the hook call was cancelled.
    fn wait_for(&self, words: &[OsString]) -> io::Result<(Option<ExitStatus>, Output)> {
        let program = find(&words[0], self.folder);
        let program =
            program.ok_or_else(|| io::Error::other("it is missing, or not executable"))?;
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(program);
        command.args(&words[1..]).current_dir(self.folder).env("PWD", self.folder);
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let mut group = Group::start(command)?;
        let output = Output::read(reader, self.redactor())?;
        if let Some(mut stdin) = group.program.stdin.take().filter(|_| !self.input.is_empty()) {
            // A program need not read its input, so neither a full pipe nor a closed one matters.
            let input = self.input.to_vec();
            thread::Builder::new().spawn(move || stdin.write_all(&input))?;
        }
        let mut pause = Duration::from_micros(500);
        loop {
            let status = group.program.try_wait()?;
            if status.is_some()
                || Instant::now() >= self.deadline
                || self.session.is_call_cancelled()
            {
                return Ok((status, output));
            }
            thread::sleep(pause);
            pause = LONGEST_POLL.min(pause + pause / 4);
        }
    }
}

/// A name is looked up on `PATH`, and a relative path starts at `folder`.
pub(super) fn find(program: &OsStr, folder: &Path) -> Option<PathBuf> {
    std::path::absolute(which::which_in(program, env::var_os("PATH"), folder).ok()?).ok()
}

/// A program with all that it starts. Dropping this kills them.
struct Group {
    program: Child,
    /// Leads the process group, and kills it if tenter itself is killed.
    #[cfg(unix)]
    watchdog: Child,
}

#[cfg(unix)]
impl Group {
    fn start(mut command: Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;

        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]).env_clear();
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchdog = watchdog.process_group(0).spawn()?;
        match command.process_group(watchdog.id().cast_signed()).spawn() {
            Ok(program) => Ok(Self { program, watchdog }),
            // Waiting closes its input, which ends it.
            Err(error) => watchdog.wait().and(Err(error)),
        }
    }

    fn kill_all(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::KILL);
        let _ = self.watchdog.wait();
    }
}

#[cfg(not(unix))]
impl Group {
    fn start(mut command: Command) -> io::Result<Self> {
        Ok(Self { program: command.spawn()? })
    }

    fn kill_all(&mut self) {
        if matches!(self.program.try_wait(), Ok(None)) {
            let id = self.program.id().to_string();
            let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &id]).output();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill_all();
        // The program may have left the group.
        let _ = self.program.kill().and_then(|()| self.program.wait());
    }
}
