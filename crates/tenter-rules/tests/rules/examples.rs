//! The examples in the guard's data.

use std::fs;

use serde::Deserialize;
use tenter_rules::guard;

use crate::world::{World, bash};

#[derive(Deserialize)]
struct File {
    rule: Vec<Examples>,
}

#[derive(Deserialize)]
pub(crate) struct Examples {
    pub(crate) name: String,
    pub(crate) matches: Vec<String>,
    ignores: Vec<String>,
}

pub(crate) fn examples() -> Vec<Examples> {
    let paths = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/guard")).unwrap();
    let mut paths: Vec<_> = paths.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension() == Some("toml".as_ref()));
    paths.sort();
    let read = |path| toml::from_str::<File>(&fs::read_to_string(path).unwrap()).unwrap().rule;
    paths.into_iter().flat_map(read).collect()
}

#[test]
fn each_rule_stops_its_matches_and_no_rule_stops_its_lookalikes() {
    let (world, examples) = (World::new(), examples());
    assert_eq!(examples.len(), guard::rules().len());
    let mut wrong = Vec::new();
    for Examples { name, matches, ignores } in examples {
        for (command, should_match) in
            matches.iter().map(|one| (one, true)).chain(ignores.iter().map(|one| (one, false)))
        {
            let found = world.objections(&bash(command));
            if if should_match { !found.contains(&name.as_str()) } else { !found.is_empty() } {
                wrong.push(format!("{name}: {command:?} gave {found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
