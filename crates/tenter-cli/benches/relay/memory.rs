//! Reads a process's memory from `/proc`.

use std::fs;
use std::process::Child;

/// `field` is `VmRSS:` for now, or `VmHWM:` for the peak.
pub(crate) fn megabytes(process: &Child, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}
