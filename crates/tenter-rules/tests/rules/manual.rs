//! The tables in `docs/guard.md` agree with the code.

use std::fs;

use tenter_rules::{Coverage, Field, guard};

use crate::world::{World, bash, rule};

/// The rows of the table with this heading.
fn table(heading: &str) -> Vec<String> {
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guard.md")).unwrap();
    let rows = manual.lines().skip_while(|line| *line != heading).skip(2);
    let rows: Vec<_> = rows.take_while(|line| line.starts_with('|')).map(String::from).collect();
    assert!(!rows.is_empty(), "no table has the heading {heading}");
    rows
}

fn code_cells(row: &str) -> [String; 3] {
    let cells: Vec<_> =
        row.split('`').skip(1).step_by(2).map(|cell| cell.replace("\\|", "|")).collect();
    cells.try_into().unwrap()
}

#[test]
fn every_rule_of_the_guard_is_listed() {
    let row =
        |rule: &guard::Rule| format!("| `{}` | {} | {} |", rule.name, rule.decision, rule.reason);
    let rows: Vec<_> = guard::rules().iter().map(row).collect();
    assert!(
        table("| Rule | Decision | Why |") == rows,
        "the table should be:\n{}",
        rows.join("\n")
    );
}

#[test]
fn patterns_stop_what_it_says() {
    let world = World::new();
    for row in table("| Pattern | Stops | Leaves |") {
        let [pattern, stopped, left] = code_cells(&row);
        let stops =
            |line: &str| rule(Field::Command, &[&pattern]).find(&world.call(&bash(line))).is_some();
        assert!(stops(&stopped) && !stops(&left), "{row}");
    }
}

#[test]
fn patterns_cover_what_it_says() {
    let world = World::new();
    for row in table("| Pattern | Covers | Does not cover |") {
        let [pattern, covered, left] = code_cells(&row);
        let covers = |line: &str| {
            let tool = bash(line);
            let call = world.call(&tool);
            let mut coverage = Coverage::new(&call);
            coverage.add(&rule(Field::Command, &[&pattern]));
            coverage.uncovered().is_none()
        };
        assert!(covers(&covered) && !covers(&left), "{row}");
    }
}
