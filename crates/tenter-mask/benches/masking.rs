//! Masking's throughput beside secretlint's, and its cost to a process that has just started.
//!
//! Both read the same text in chunks of 1 MB, on one thread, and the best of three rounds counts.
//! secretlint runs its recommended rules and only finds; its start-up is left out.

mod corpus;

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tenter_hooks::Redact;
use tenter_mask::Masker;
use tenter_testkit::install;

const SECRETLINT: &str = "12.3.1";
const CHUNK: usize = 1_000_000;
const CHUNKS: usize = 16;

fn main() -> Result<(), Box<dyn Error>> {
    let data = tempfile::tempdir()?;
    let logs = logs();

    let start = Instant::now();
    let masker = Masker::new().key_folder(data.path());
    black_box(masker.redact(&logs[0][..4096]));
    println!("a new masker and its first 4 KB: {} µs", start.elapsed().as_micros());

    for (name, chunks) in [("logs", logs), ("source code", source_code()?)] {
        let megabytes = chunks.iter().map(String::len).sum::<usize>() as f64 / 1e6;
        let ours = megabytes / time_tenter(&masker, &chunks).as_secs_f64();
        let theirs = megabytes / time_secretlint(&chunks, data.path())?.as_secs_f64();
        let ratio = ours / theirs;
        println!(
            "{name}: tenter {ours:.0} MB/s, secretlint {SECRETLINT} {theirs:.1} MB/s: {ratio:.1} times"
        );
    }
    Ok(())
}

fn time_tenter(masker: &Masker, chunks: &[String]) -> Duration {
    let round = |_| {
        let start = Instant::now();
        chunks.iter().for_each(|chunk| drop(black_box(masker.redact(chunk))));
        start.elapsed()
    };
    (0..3).map(round).min().unwrap_or_default()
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

/// Rust files from the workspace's dependencies: the first 100 KB or so of each crate.
fn source_code() -> Result<Vec<String>, Box<dyn Error>> {
    let mut chunks = vec![String::new()];
    for folder in corpus::dependency_folders()? {
        let mut sample = String::new();
        corpus::each_text(&folder, &mut |path, text| {
            if path.extension().is_some_and(|ending| ending == "rs")
                && sample.len() + text.len() < CHUNK / 10
            {
                sample += text;
            }
        })?;
        match chunks.last_mut() {
            Some(chunk) if chunk.len() < CHUNK => *chunk += &sample,
            _ => chunks.push(sample),
        }
    }
    chunks.truncate(CHUNKS);
    Ok(chunks)
}

/// Generated logs of a web server, a service and a build, with a secret in every 1,000th line.
fn logs() -> Vec<String> {
    let mut lines = 0u32..;
    let chunk = |_| {
        let mut chunk = String::new();
        while chunk.len() < CHUNK
            && let Some(number) = lines.next()
        {
            let _ = writeln!(chunk, "{}", log_line(number));
        }
        chunk
    };
    (0..CHUNKS).map(chunk).collect()
}

fn log_line(number: u32) -> String {
    let hex = blake3::hash(&number.to_le_bytes()).to_hex();
    let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32]].join("-");
    let time =
        format!("2026-03-14T09:{:02}:{:02}.{:03}Z", number / 60 % 60, number % 60, number % 997);
    let small = number % 251;
    match number % 6 {
        _ if number % 1000 == 999 => format!("{time} DEBUG retrying with API_TOKEN={}", &hex[..32]),
        0 => format!(
            r#"10.0.3.{small} - - [{time}] "GET /api/v2/orders/{number}?page=2 HTTP/1.1" 200 {small} "https://shop.example.com/cart" "Mozilla/5.0 (X11; Linux x86_64)""#
        ),
        1 => format!(
            r#"{{"time":"{time}","level":"info","request_id":"{uuid}","message":"user authenticated","elapsed_ms":{small}}}"#
        ),
        2 => format!(
            "{time} WARN  [pool-2-thread-{small}] c.e.billing.InvoiceService - cache miss for key invoice:{number}, falling back to the database"
        ),
        3 => format!(
            "    at processTicksAndRejections (/srv/app/node_modules/queue/lib/worker.js:{small}:17)"
        ),
        4 => format!("{time} INFO  pulled layer sha256:{hex} in {small} ms"),
        _ => format!("test storage::tests::reopens_after_crash_{small} ... ok"),
    }
}
