//! Logs that earlier releases wrote. They must open, read the same and take new records for ever.
//!
//! Never write these files anew: add a folder for each new format.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::Machine;

#[test]
fn a_log_of_format_1_reads_verifies_and_grows() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/audit/fixtures/format-1");
    let machine = Machine::new();
    let spool = machine.database().with_file_name("spool");
    fs::create_dir_all(&spool).unwrap();
    fs::copy(fixture.join("log.db"), machine.database()).unwrap();
    fs::copy(fixture.join("spooled.json"), spool.join("1.json")).unwrap();

    let expected = fs::read_to_string(fixture.join("records.jsonl")).unwrap();
    let expected: Vec<Value> =
        expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(machine.json(&["log", "--session", "kept"]), expected);

    let last = expected.last().unwrap();
    let head = format!("{}:{}", last["seq"], last["hash"].as_str().unwrap());
    machine.shell("new", "ls");
    let verdict = machine.json(&["verify", "--head", &head]).remove(0);
    assert_eq!([&verdict["records"], &verdict["pruned"]], [expected.len() + 1, 2]);
}
