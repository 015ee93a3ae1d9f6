//! Masking's throughput beside secretlint's, and its cost to a process that has just started.
//!
//! Both read the same text in chunks of 1 MB, on one thread, and the best of three rounds counts.
//! secretlint runs its recommended rules and only finds; its start-up is left out.

mod corpus;
mod samples;

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use tenter_hooks::Redact;
use tenter_mask::Masker;
use tenter_testkit::install;

const SECRETLINT: &str = "12.3.1";

fn main() -> Result<(), Box<dyn Error>> {
    let (data, project) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let samples = samples::all()?;
    let variable =
        |number: u8| format!("SECRET_{number}={:.32}\n", blake3::hash(&[number]).to_hex());
    fs::write(project.path().join(".env"), (0..12).map(variable).collect::<String>())?;
    let plain = || Masker::new().key_folder(data.path());
    let in_project = || plain().project(project.path(), project.path());
    let start_up = |masker: Masker| {
        let start = Instant::now();
        black_box(masker.redact(&samples[0].1[0][..4096]));
        start.elapsed().as_micros()
    };

    println!("a new masker and its first 4 KB: {} µs", start_up(plain()));
    for (name, chunks) in &samples {
        let masker = plain();
        let ours = samples::speed(chunks, |chunk| drop(black_box(masker.redact(chunk))));
        let theirs = samples::speed_of(chunks, time_secretlint(chunks, data.path())?);
        let ratio = ours / theirs;
        println!(
            "{name}: tenter {ours:.0} MB/s, secretlint {SECRETLINT} {theirs:.1} MB/s: {ratio:.1} times"
        );
        let masker = in_project();
        let streamed = samples::speed(chunks, |chunk| {
            masker.copy(chunk.as_bytes(), io::sink()).expect("memory cannot fail");
        });
        println!("{name}: as a stream, with a project's known values: {streamed:.0} MB/s");
    }
    println!("a new masker in that project and its first 4 KB: {} µs", start_up(in_project()));
    Ok(())
}

fn time_secretlint(chunks: &[String], folder: &Path) -> Result<Duration, Box<dyn Error>> {
    let core = install("@secretlint/core", SECRETLINT)?;
    let rules = install("@secretlint/secretlint-rule-preset-recommend", SECRETLINT)?;
    let file = folder.join("chunks.json");
    fs::write(&file, serde_json::to_vec(chunks)?)?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/secretlint.mjs");
    let node =
        Command::new("node").arg(script).args([core.modules(), rules.modules(), file]).output()?;
    if !node.status.success() {
        return Err(String::from_utf8_lossy(&node.stderr).into());
    }
    Ok(Duration::from_secs_f64(String::from_utf8(node.stdout)?.trim().parse()?))
}
