//! What masking at the source costs a command, beside the same command in a bare bash.
//!
//! `cargo bench --bench shell`. It needs Unix.

#[cfg(unix)]
fn main() -> anyhow::Result<()> {
    use std::fs::{self, File};
    use std::io::{self, Write};
    use std::path::Path;
    use std::process::Stdio;
    use std::sync::Arc;
    use std::time::{Duration, Instant};

    use tenter::mask::Masker;
    use tenter_output::ShellServer;
    use tenter_testkit::Sandbox;

    const LOG_LINES: usize = 2_000_000;

    let sandbox = Sandbox::new()?;
    fs::write(sandbox.project().join(".env"), "DB_PASSWORD=plum-tree-4711\n")?;
    let mut log = io::BufWriter::new(File::create(sandbox.project().join("log"))?);
    for n in 0..LOG_LINES {
        let (second, took) = (n % 60, n % 997);
        writeln!(
            log,
            "2026-03-14T09:26:{second:02}Z INFO GET /orders/{n} status=200 took={took}ms"
        )?;
    }
    let megabytes = log.into_inner()?.metadata()?.len() as f64 / 1e6;

    let (script, payload) = (sandbox.home().join("script"), sandbox.home().join("payload"));
    fs::write(&payload, r#"{"session_id": "s", "source": "startup"}"#)?;
    fs::create_dir(sandbox.home().join(".claude"))?;
    let mut hook = sandbox.command(env!("CARGO_BIN_EXE_tenter"));
    hook.args(["hook", "claude", "SessionStart"]).env("CLAUDE_ENV_FILE", &script);
    hook.stdin(File::open(payload)?).output()?;

    let bash = Path::new("/bin/bash");
    let server = ShellServer::start(sandbox.home(), bash, "SESSION", "OWN")?;
    let masker = Masker::new().key_folder(sandbox.tenter_home());
    let masker = masker.project(sandbox.project(), sandbox.project());
    let _registered = server.register("s", Arc::new(masker));
    let routes = [
        ("bare", bash.to_owned(), String::new()),
        ("file hook", bash.to_owned(), format!(". {}; ", script.display())),
        ("relay", server.program(), String::new()),
    ];

    // The routes take turns, so that the machine's load falls on all alike.
    let medians = |line: &str, rounds: usize| -> io::Result<Vec<Duration>> {
        let mut times = vec![Vec::new(); routes.len()];
        for ((_, program, lead), index) in
            routes.iter().zip(0..).cycle().take(rounds * routes.len())
        {
            let mut shell = sandbox.command(program);
            shell.args(["-c", &format!("{lead}{line}")]).env("SESSION", "s");
            let start = Instant::now();
            let mut child = shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            let copied = io::copy(child.stdout.as_mut().expect("it is piped"), &mut io::sink())?;
            assert!(child.wait()?.success() && copied > 0);
            times[index].push(start.elapsed());
        }
        times.iter_mut().for_each(|times| times.sort());
        Ok(times.iter().map(|times| times[rounds / 2]).collect())
    };
    let (short, long) = (medians("echo hello", 300)?, medians("cat log", 5)?);
    println!("{:10} {:>9} {:>9} {:>7} {:>7}", "", "echo ms", "added ms", "ratio", "MB/s");
    for (index, (name, ..)) in routes.iter().enumerate() {
        let [own, bare] = [short[index], short[0]].map(|time| time.as_secs_f64() * 1000.0);
        let speed = megabytes / long[index].as_secs_f64();
        println!("{name:10} {own:9.2} {:9.2} {:7.2} {speed:7.0}", own - bare, own / bare);
    }
    Ok(())
}

#[cfg(not(unix))]
fn main() {}
