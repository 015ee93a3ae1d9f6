//! The reference and the JSON Schema stay in step with the code.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::world::World;

fn repository_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

fn reference() -> String {
    fs::read_to_string(repository_file("docs/policy.md")).unwrap()
}

#[test]
fn the_published_schema_is_current() {
    let published = fs::read_to_string(repository_file("docs/tenter.schema.json")).unwrap();
    assert!(
        published == tenter_policy::schema(),
        "run `tenter check --schema > docs/tenter.schema.json`"
    );
}

#[test]
fn every_key_is_in_the_reference() {
    let schema: Value = serde_json::from_str(&tenter_policy::schema()).unwrap();
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let keys: Vec<_> = tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|keys| keys.keys())
        .collect();
    assert!(keys.len() > 40);
    let reference = reference();
    for key in keys {
        assert!(
            reference.contains(&format!("`{key}`")) || reference.contains(&format!("{key}]")),
            "{key}"
        );
    }
}

#[test]
fn every_example_in_the_reference_passes_check() {
    let reference = reference();
    let examples: Vec<_> = reference.split("```toml\n").skip(1).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let world = World::with(example.split_once("```").unwrap().0);
        world.file("CONTRIBUTING.md", "");
        let review = world.policy().load(&world.project()).unwrap().check(tenter_hosts::COPILOT);
        assert_eq!(review.problems, []);
    }
}
