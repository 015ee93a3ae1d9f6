//! `docs/hosts.md` says what the adapters do.

use std::fmt::Write;

use serde_json::json;
use tenter_hosts::{ADAPTERS, Adapter, Capability};

fn page() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/hosts.md")).unwrap()
}

/// The names in each host's column, for each row of the table under this heading.
fn rows(heading: &str) -> Vec<Vec<(&'static Adapter, String)>> {
    let page = page();
    let lines = page.split_once(heading).unwrap().1.lines();
    let table = lines.skip_while(|line| !line.starts_with('|')).take_while(|line| !line.is_empty());
    let names = |(adapter, cell): (&'static Adapter, &str)| {
        cell.split('`')
            .skip(1)
            .step_by(2)
            .map(|name| (adapter, name.to_owned()))
            .collect::<Vec<_>>()
    };
    let row =
        |line: &str| ADAPTERS.into_iter().zip(line.split('|').skip(2)).flat_map(names).collect();
    table.skip(2).map(row).collect()
}

fn capability_table() -> String {
    let row = |label: &str, cell: &dyn Fn(&Adapter) -> String| {
        format!("| {label} | {} |\n", ADAPTERS.map(cell).join(" | "))
    };
    let mut table = row("Capability", &|adapter| adapter.title.to_owned());
    writeln!(table, "|---{}|", "|---".repeat(ADAPTERS.len())).unwrap();
    table += &row("`HOST`", &|adapter| format!("`{}`", adapter.host.name));
    table += &row("version tested", &|adapter| {
        adapter.cli.as_ref().map_or("**not run**", |cli| cli.tested_version).to_owned()
    });
    for capability in Capability::ALL {
        table += &row(capability.label(), &|adapter| adapter.support(capability).word().to_owned());
    }
    table
}

#[test]
fn the_capability_table_is_the_adapters_own() {
    let table = capability_table();
    assert!(page().contains(&table), "docs/hosts.md should hold:\n{table}");
}

#[test]
fn the_events_listed_are_those_served() {
    let listed = rows("## Events").concat();
    assert!(listed.iter().all(|(adapter, name)| adapter.event(name).is_some()));
    for event in ADAPTERS.into_iter().flat_map(Adapter::events) {
        let is_it = |(adapter, name): &(&Adapter, String)| {
            adapter.title == event.adapter.title && name == event.name
        };
        assert!(listed.iter().any(is_it), "{}", event.name);
    }
}

#[test]
fn each_tool_answers_to_every_name_in_its_row() {
    let rows = rows("## Tools");
    assert!(!rows.is_empty());
    for row in rows {
        for (adapter, tool) in &row {
            let names = (adapter.host.describe)(tool, &json!({})).names;
            assert!(row.iter().all(|(_, name)| names.contains(name)), "{tool}: {names:?}");
        }
    }
}
