//! Texts to measure speed on, in chunks of 1 MB.

use std::error::Error;
use std::fmt::Write;
use std::time::{Duration, Instant};

use crate::corpus;

const CHUNK: usize = 1_000_000;
/// An unoptimised build only checks that the benchmark works.
const CHUNKS: usize = if cfg!(debug_assertions) { 1 } else { 16 };

/// Each sample's name and chunks.
pub(crate) type Samples = [(&'static str, Vec<String>); 2];

pub(crate) fn all() -> Result<Samples, Box<dyn Error>> {
    Ok([("logs", logs()), ("source code", source_code()?)])
}

/// The megabytes a second at which `work` takes `chunks`, in the best of three rounds.
pub(crate) fn speed(chunks: &[String], mut work: impl FnMut(&str)) -> f64 {
    let round = |_| {
        let start = Instant::now();
        chunks.iter().for_each(|chunk| work(chunk));
        start.elapsed()
    };
    speed_of(chunks, (0..3).map(round).min().unwrap_or_default())
}

pub(crate) fn speed_of(chunks: &[String], time: Duration) -> f64 {
    chunks.iter().map(String::len).sum::<usize>() as f64 / 1e6 / time.as_secs_f64()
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
