//! The masker's own search for fixed text beside `aho-corasick`, which it must beat to be worth its code.
//!
//! A hook is a new process, so the time to build an automaton counts as well as its speed.
//! `aho-corasick` ignores case for all anchors, and so stops somewhat more often.

mod corpus;
mod samples;

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use tenter_mask::{anchor_texts, count_anchors};

fn main() -> Result<(), Box<dyn Error>> {
    let samples = samples::all()?;
    println!("{} anchors; tenter's tables are built while compiling", anchor_texts().count());
    for kind in [AhoCorasickKind::DFA, AhoCorasickKind::ContiguousNFA] {
        let start = Instant::now();
        let automaton = AhoCorasick::builder()
            .kind(Some(kind))
            .ascii_case_insensitive(true)
            .build(anchor_texts())?;
        println!("aho-corasick's {kind:?}: built in {} µs", start.elapsed().as_micros());
        for (name, chunks) in &samples {
            let ours = samples::speed(chunks, |chunk| {
                black_box(count_anchors(chunk.as_bytes()));
            });
            let theirs = samples::speed(chunks, |chunk| {
                black_box(automaton.find_overlapping_iter(chunk).count());
            });
            let ratio = ours / theirs;
            println!("  {name}: tenter {ours:.0} MB/s, it {theirs:.0} MB/s: {ratio:.1} times");
        }
    }
    Ok(())
}
