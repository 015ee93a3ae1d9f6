//! Counts the lines that masking changes in real text, and fails at 1 in 20,000.
//!
//! `cargo bench --bench false_alarms` reads the sources of the workspace's dependencies. After
//! `--`, folders are read in their place, and `--show` prints each changed line.
//!
//! Test suites hold real private keys. Their lines are counted apart, since masking them is right.
//! Every other change counts as a false alarm, test passwords and test vectors included.

mod corpus;

use std::error::Error;
use std::path::{Path, PathBuf};

use tenter_hooks::Redact;
use tenter_mask::Masker;

const LINES_PER_ALARM: usize = 20_000;

#[derive(Default)]
struct Tally {
    lines: usize,
    key_lines: usize,
    alarms: usize,
}

impl Tally {
    fn add(&mut self, path: &Path, text: &str, masked: &str, show: bool) {
        for (index, (line, masked)) in text.lines().zip(masked.lines()).enumerate() {
            self.lines += 1;
            if line == masked {
                continue;
            } else if masked.contains("MASKED_PRIVATE_KEY_") {
                self.key_lines += 1;
                continue;
            }
            self.alarms += 1;
            if show {
                let same = line.chars().zip(masked.chars()).take_while(|(a, b)| a == b).count();
                let excerpt: String =
                    line.chars().skip(same.saturating_sub(50)).take(110).collect();
                println!("{}:{}: {}", path.display(), index + 1, excerpt.trim().escape_debug());
            }
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (flags, folders): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let show = flags.iter().any(|flag| flag == "--show");
    let mut folders: Vec<_> = folders.into_iter().map(PathBuf::from).collect();
    if folders.is_empty() {
        folders = corpus::dependency_folders()?;
    }

    let data = tempfile::tempdir()?;
    let masker = Masker::new().key_folder(data.path()).environment([("", ""); 0]);
    let mut tally = Tally::default();
    for folder in &folders {
        corpus::each_text(folder, &mut |path, text| {
            tally.add(path, text, &masker.redact(text).text, show)
        })?;
    }

    let Tally { lines, key_lines, alarms } = tally;
    println!(
        "{lines} lines in {} folders; {key_lines} lines of private keys masked",
        folders.len()
    );
    println!("{alarms} other lines changed: 1 in {}", lines / alarms.max(1));
    println!("with the lines of private keys: 1 in {}", lines / (alarms + key_lines).max(1));
    if alarms * LINES_PER_ALARM >= lines {
        return Err(format!("the bar is fewer than 1 in {LINES_PER_ALARM}").into());
    }
    Ok(())
}
