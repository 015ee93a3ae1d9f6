//! otel-tui, a build of the OpenTelemetry Collector that shows on a terminal what its OTLP receiver
//! takes in. Neither Debian nor conda-forge has the Collector's own build.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Child;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use pty_process::Size;
use pty_process::blocking::Pty;

use super::postgres::free_port;
use super::{install, wait_until};

const VERSION: &str = "0.7";

pub(crate) struct OtelTui {
    pub(crate) url: String,
    child: Child,
    terminal: Arc<Pty>,
    printed: Receiver<Vec<u8>>,
}

impl OtelTui {
    pub(crate) fn start() -> Self {
        let (program, http, grpc) = (program(), free_port(), free_port());
        let (terminal, device) = pty_process::blocking::open().unwrap();
        terminal.resize(Size::new(50, 200)).unwrap();
        let command = pty_process::blocking::Command::new(program)
            .args(["--host", "127.0.0.1", "--disable-internal-metrics"])
            .args([format!("--http={http}"), format!("--grpc={grpc}")])
            .env_clear()
            .env("TERM", "xterm");
        let (child, terminal) = (command.spawn(device).unwrap(), Arc::new(terminal));
        let ((sender, printed), screen) = (mpsc::channel(), terminal.clone());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(bytes @ 1..) = (&*screen).read(&mut buffer) {
                let _ = sender.send(buffer[..bytes].to_vec());
            }
        });
        let started = Self { url: format!("http://127.0.0.1:{http}"), child, terminal, printed };
        wait_until("otel-tui listens", || TcpStream::connect(("127.0.0.1", http)).is_ok());
        started
    }

    pub(crate) fn press_enter(&self) {
        (&*self.terminal).write_all(b"\r").unwrap();
    }

    pub(crate) fn wait_to_show(&self, texts: &[&str]) {
        let (mut printed, mut columns) = (Vec::new(), [201, 200].into_iter().cycle());
        wait_until(&format!("otel-tui shows {texts:?}"), || {
            // It prints only the cells that change, but all of them after a change of size.
            self.terminal.resize(Size::new(50, columns.next().unwrap())).unwrap();
            thread::sleep(Duration::from_millis(200));
            printed.extend(self.printed.try_iter().flatten());
            let printed = String::from_utf8_lossy(&printed);
            texts.iter().all(|text| printed.contains(text))
        });
    }
}

impl Drop for OtelTui {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn program() -> PathBuf {
    let conda = tenter_testkit::cache_folder().join(format!("otel-tui-{VERSION}"));
    let find = || which::which(conda.join("bin/otel-tui")).or(which::which("otel-tui")).ok();
    let install = || _ = install::with_micromamba(&format!("otel-tui={VERSION}"), &conda);
    install::ensure(find, install).expect(
        "this test needs `otel-tui` on PATH, or `micromamba` to install it: see \
         https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
    )
}
