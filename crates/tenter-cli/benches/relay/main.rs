//! What the relay costs, with no policy file: model requests are masked, and the audit log is on.
//!
//! `cargo bench --bench relay`. Memory is read from `/proc`, so it needs Linux.
//! With `-- flood MEGABYTES` it measures the memory that a command with so much output takes.
//! `-- time` stops before the part on memory, and `-- quick` only shows that the timings work.
//! Given the absolute path of an older tenter, it times that one in place of the bare runtime.

mod flood;
mod memory;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use tenter_testkit::{Application, Gate, Sandbox, ScriptedModel, Seen, Step, install_copilot};

const TOOL_CALLS: usize = 20;
const PAIRS_OF_TURNS: usize = 50;
const PINGS: usize = 2000;
const PAIRS_OF_FIRST_WORDS: usize = 50;

/// The model holds back all but its first words until this long after the prompt.
const PAUSE: Duration = Duration::from_millis(500);

struct Server {
    application: Application,
    process: Child,
    model: ScriptedModel,
    sandbox: Sandbox,
}

fn main() {
    let mut args = std::env::args().skip_while(|arg| arg != "flood");
    if args.next().is_some() {
        return flood::measure(args.next().and_then(|size| size.parse().ok()).unwrap_or(1000));
    }
    let is_asked = |word| std::env::args().any(|arg| arg == word);
    let rounds = |all| if is_asked("quick") { 2 } else { all };
    let relay = || Server::start(env!("CARGO_BIN_EXE_tenter").as_ref());
    let older = std::env::args().skip(1).map(PathBuf::from).find(|path| path.is_absolute());
    let other = if older.is_some() { "older" } else { "bare" };
    let program = older.unwrap_or_else(|| install_copilot().unwrap());
    let (bare, relayed) = (Server::start(program.as_ref()), relay());

    let [direct, through] =
        compare([&bare, &relayed], rounds(PAIRS_OF_TURNS), |server| server.timed_turn(TOOL_CALLS));
    let ratio = through.as_secs_f64() / direct.as_secs_f64();
    println!(
        "a turn of {TOOL_CALLS} tool calls: {direct:.3?} {other}, {through:.3?} relayed, {ratio:.3} times"
    );
    let [direct, through] = compare([&bare, &relayed], rounds(PINGS), Server::timed_ping);
    println!("a round trip: {direct:.0?} {other}, {through:.0?} relayed");
    let [direct, through] =
        compare([&bare, &relayed], rounds(PAIRS_OF_FIRST_WORDS), Server::timed_first_word);
    let delay = (through.as_secs_f64() - direct.as_secs_f64()) * 1e3;
    println!(
        "the first streamed word: {direct:.1?} {other}, {through:.1?} relayed, {delay:+.1} ms"
    );
    drop((bare, relayed));
    if is_asked("time") || is_asked("quick") {
        return;
    }

    let server = relay();
    (0..50).for_each(|_| drop(server.session_with_a_turn()));
    println!("50 open sessions, each after a turn: {:.1} MB resident", server.resident_megabytes());
    (50..500).for_each(|_| drop(server.open(0)));
    println!("450 more, with no turn yet: {:.1} MB resident", server.resident_megabytes());
    drop(server);

    let server = relay();
    for done in 1..=1000 {
        server.close(&server.session_with_a_turn());
        if [100, 500, 1000].contains(&done) {
            println!(
                "{done} sessions, one after another: {:.1} MB resident",
                server.resident_megabytes()
            );
        }
    }
}

/// The median of each, measured by turns and in alternating order.
fn compare(
    servers: [&Server; 2],
    rounds: usize,
    measure: impl Fn(&Server) -> Duration,
) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for side in (0..rounds).flat_map(|round| [round % 2, 1 - round % 2]) {
        times[side].push(measure(servers[side]));
    }
    times.map(|mut times| *times.select_nth_unstable(rounds / 2).1)
}

impl Server {
    fn start(program: &OsStr) -> Self {
        let (sandbox, model) = (Sandbox::new().unwrap(), ScriptedModel::start([]).unwrap());
        let mut command = sandbox.command(program);
        command.envs(sandbox.env(&model)).env("TENTER_RUNTIME", install_copilot().unwrap());
        let (application, process) = Application::on_stdio(command.stderr(Stdio::null())).unwrap();
        application.call("connect", &json!({})).unwrap();
        Self { application, process, model, sandbox }
    }

    /// The application has hooks of its own on both sides.
    fn open(&self, tool_calls: usize) -> String {
        let call = |number| {
            Step::tool("bash", json!({"command": format!("echo {number}"), "description": "step"}))
        };
        self.model.extend((0..tool_calls).map(call).chain([Step::text("done")]));
        self.create(false)
    }

    fn create(&self, streaming: bool) -> String {
        let provider = json!({"baseUrl": self.model.url()});
        let options = json!({"model": "gpt-4.1", "provider": provider, "workingDirectory": self.sandbox.project(), "hooks": true, "requestPermission": true, "streaming": streaming});
        self.application.call("session.create", &options).unwrap()["sessionId"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn close(&self, session: &str) {
        self.application.call("session.destroy", &json!({"sessionId": session})).unwrap();
        self.application.forget(session);
    }

    fn session_with_a_turn(&self) -> String {
        let session = self.open(1);
        self.application.ask(&session, "go").unwrap();
        session
    }

    fn timed_turn(&self, tool_calls: usize) -> Duration {
        let session = self.open(tool_calls);
        let start = Instant::now();
        self.application.ask(&session, "go").unwrap();
        let time = start.elapsed();
        assert_eq!(self.application.seen(&session).inputs("postToolUse").len(), tool_calls);
        self.close(&session);
        time
    }

    /// From sending the prompt until the application has the first word of an unfinished line.
    fn timed_first_word(&self) -> Duration {
        let (session, rest) = (self.create(true), Gate::new());
        self.model.extend([Step::interrupted("Hello there, the ", &rest, "tests pass.")]);
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(PAUSE);
                rest.open();
            });
            let start = Instant::now();
            self.application
                .call("session.send", &json!({"sessionId": session, "prompt": "go"}))
                .unwrap();
            let has_word = |seen: &Seen| {
                let pieces = seen.data("assistant.message_delta");
                pieces
                    .iter()
                    .filter_map(|piece| piece["deltaContent"].as_str())
                    .collect::<String>()
                    .contains("Hello")
            };
            assert!(self.application.wait_for(&session, has_word));
            let time = start.elapsed();
            assert!(
                self.application.wait_for(&session, |seen| !seen.data("session.idle").is_empty())
            );
            self.close(&session);
            time
        })
    }

    fn timed_ping(&self) -> Duration {
        let start = Instant::now();
        self.application.call("status.get", &json!({})).unwrap();
        start.elapsed()
    }

    fn resident_megabytes(&self) -> f64 {
        memory::megabytes(&self.process, "VmRSS:")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.application.hang_up();
        self.process.wait().unwrap();
    }
}
