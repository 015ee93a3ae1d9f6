//! Times a checkpoint beside `git status --porcelain` and an ordinary hook call, and weighs the store.
//!
//! `cargo bench --bench undo -- 200 20` uses one repository of 200 files and makes 20 small edits.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tenter_testkit::Sandbox;
use wait4::Wait4;

const TENTER: &str = env!("CARGO_BIN_EXE_tenter");
const SIZES: [usize; 2] = [1_000, 100_000];
const EDITS: usize = 1_000;
const ROUNDS: usize = 40;
const FILES_PER_FOLDER: usize = 20;

fn main() -> Result<()> {
    let numbers: Vec<usize> = env::args().filter_map(|arg| arg.parse().ok()).collect();
    if cfg!(debug_assertions) {
        println!("This is an unoptimised build: the figures say nothing of a release.");
    }
    for files in numbers.first().map_or(SIZES.into(), |&files| vec![files]) {
        let repository = Repository::new(files)?;
        println!(
            "\n{files} tracked files, 5 of them changed, and as many in an ignored node_modules"
        );
        repository.time()?;
        repository.weigh(numbers.get(1).copied().unwrap_or(EDITS))?;
    }
    Ok(())
}

struct Repository {
    sandbox: Sandbox,
    files: usize,
}

/// What one process took.
struct Cost {
    time: Duration,
    peak_bytes: u64,
}

impl Repository {
    fn new(files: usize) -> Result<Self> {
        let repository = Self { sandbox: Sandbox::new()?, files };
        for number in 0..files {
            for top in ["src", "node_modules"] {
                let file = repository.file(top, number);
                fs::create_dir_all(file.parent().context("no folder")?)?;
                fs::write(file, format!("// file {number}\n").repeat(20))?;
            }
        }
        fs::write(repository.sandbox.project().join(".gitignore"), "node_modules\n.env\n")?;
        fs::write(repository.sandbox.project().join(".env"), "PORT=3000\n")?;
        // git reads a file again for as long as it is as new as the index.
        thread::sleep(Duration::from_secs(1));
        for args in ["init -q", "add .", "-c gc.auto=0 commit -qm Start", "gc -q"] {
            repository.git(args)?;
        }
        (0..5).try_for_each(|number| repository.edit(number, "changed"))?;
        Ok(repository)
    }

    /// The cases take turns, so that the machine's load falls on all alike.
    fn time(&self) -> Result<()> {
        self.hook("preToolUse", "ls")?;
        let first = self.hook("preToolUse", "make")?;
        self.hook("postToolUse", "make")?;
        let mut costs: [Vec<Cost>; 5] = Default::default();
        for round in 0..ROUNDS {
            self.edit(0, &format!("before call {round}"))?;
            costs[0].push(self.git("status --porcelain")?);
            costs[1].push(self.hook("preToolUse", "ls")?);
            costs[2].push(self.hook("preToolUse", "make")?);
            self.edit(1, &format!("in call {round}"))?;
            costs[3].push(self.hook("postToolUse", "make")?);
            self.git(&format!("add {}", self.file("src", 1).display()))?;
            costs[4].push(self.hook("preToolUse", "make")?);
            self.hook("postToolUse", "make")?;
            self.git("status --porcelain")?;
            self.hook("preToolUse", "make")?;
            self.hook("postToolUse", "make")?;
        }
        let [status, ordinary, before, after, staged] = costs.map(median);
        println!(
            "{:40} {:>10} {:>8}  (call - ordinary call) / git status",
            "", "median ms", "peak MB"
        );
        let row = |name: &str, cost: &Cost, is_compared: bool| {
            let ratio = cost.time.saturating_sub(ordinary.time).div_duration_f64(status.time);
            let ratio = if is_compared { format!("{ratio:.2}") } else { String::new() };
            let (ms, megabytes) = (cost.time.as_secs_f64() * 1e3, cost.peak_bytes as f64 / 1e6);
            println!("{name:40} {ms:10.2} {megabytes:8.1}  {ratio}");
        };
        row("git status --porcelain", &status, false);
        row("an ordinary call, which only reads", &ordinary, false);
        row("a checkpoint", &before, true);
        row("the scan after the call", &after, true);
        row("a checkpoint after `git add`", &staged, true);
        row("the first checkpoint (one run)", &first, true);

        // A fast checkpoint that restored nothing would be no result.
        self.hook("preToolUse", "make")?;
        let (edited, last) = (self.file("src", 0), self.file("src", self.files - 1));
        let kept = [fs::read(&edited)?, fs::read(&last)?];
        [&edited, &last].into_iter().try_for_each(fs::remove_file)?;
        self.hook("postToolUse", "make")?;
        run(self.sandbox.command(TENTER).args(["undo", "--yes"]))?;
        ensure!(
            kept == [fs::read(&edited)?, fs::read(&last)?],
            "the undo did not restore the files"
        );
        Ok(())
    }

    fn weigh(&self, edits: usize) -> Result<()> {
        for edit in 0..edits {
            self.hook("preToolUse", "make")?;
            self.edit(edit * 7919, &format!("edit {edit}"))?;
            self.hook("postToolUse", "make")?;
        }
        let mut du = self.sandbox.command("du");
        let output = du.arg("-sk").arg(self.sandbox.tenter_home().join("undo")).output()?;
        let kibibytes = String::from_utf8(output.stdout)?;
        let kibibytes: f64 = kibibytes.split_whitespace().next().context("du failed")?.parse()?;
        let megabytes = kibibytes * 1024.0 / 1e6;
        println!("the whole store after {edits} more calls of one edit each: {megabytes:.1} MB");
        Ok(())
    }

    fn file(&self, top: &str, number: usize) -> PathBuf {
        let folder = number / FILES_PER_FOLDER;
        self.sandbox.project().join(format!("{top}/{}/{folder}/file{number}.js", folder / 50))
    }

    fn edit(&self, number: usize, text: &str) -> Result<()> {
        Ok(fs::write(self.file("src", number % self.files), format!("// {text}\n").repeat(20))?)
    }

    fn git(&self, args: &str) -> Result<Cost> {
        let identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
        run(self.sandbox.command("git").args(identity).args(args.split(' ')))
    }

    fn hook(&self, event: &str, command: &str) -> Result<Cost> {
        let result = json!({"resultType": "success", "textResultForLlm": "done"});
        let mut payload =
            json!({"sessionId": "s", "toolName": "bash", "toolArgs": {"command": command}});
        if event == "postToolUse" {
            payload["toolResult"] = result;
        }
        let file = self.sandbox.home().join("payload");
        fs::write(&file, payload.to_string())?;
        run(self
            .sandbox
            .command(TENTER)
            .args(["hook", "copilot", event])
            .stdin(fs::File::open(file)?))
    }
}

fn run(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let used = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(used.status.success(), "{command:?} failed");
    Ok(Cost { time: start.elapsed(), peak_bytes: used.rusage.maxrss })
}

/// The median time, with the highest peak.
fn median(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by_key(|cost| cost.time);
    let peak_bytes = costs.iter().map(|cost| cost.peak_bytes).max().unwrap_or(0);
    Cost { time: costs[costs.len() / 2].time, peak_bytes }
}
