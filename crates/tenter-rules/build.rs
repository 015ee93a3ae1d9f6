//! Compiles the guard's rules from `guard/*.toml` into static data, so that a hook parses none of it.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    rule: Vec<Rule>,
}

/// See `guard/README.md`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    decision: Decision,
    reason: String,
    instead: String,
    check: Option<String>,
    exempt: Option<String>,
    loss: Option<String>,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    confirmed: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
    #[serde(default)]
    read: Vec<String>,
    #[serde(default)]
    write: Vec<String>,
    #[serde(default)]
    remove: Vec<String>,
    #[serde(default)]
    except: Vec<String>,
    matches: Vec<String>,
    ignores: Vec<String>,
}

/// The guard never allows.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Ask,
    Deny,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=guard");
    let mut paths = fs::read_dir("guard")?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some("toml".as_ref()));
    paths.sort();
    let mut rules = Vec::new();
    for path in paths {
        let file: File = toml::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        rules.extend(file.rule);
    }
    let code = rule_table(&rules)? + &command_index(&rules)?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("rules.rs"), code)?)
}

/// Each list becomes one string, since every pointer in static data costs time at each start.
fn rule_table(rules: &[Rule]) -> Result<String, Box<dyn Error>> {
    let mut code = "static RULES: &[Rule] = &[\n".to_owned();
    for rule in rules {
        let Rule { name, decision, reason, instead, .. } = rule;
        if rule.matches.is_empty() || rule.ignores.is_empty() {
            return Err(
                format!("rule `{name}` needs examples in both `matches` and `ignores`").into()
            );
        }
        let [check, exempt, loss] = [&rule.check, &rule.exempt, &rule.loss].map(|function| {
            function.as_ref().map_or("None".to_owned(), |name| format!("Some(checks::{name})"))
        });
        write!(
            code,
            "Rule {{ name: {name:?}, decision: Decision::{decision:?}, reason: {reason:?}, "
        )?;
        write!(code, "instead: {instead:?}, check: {check}, exempt: {exempt}, loss: {loss}, ")?;
        let Rule { confirmed, unless, read, write, remove, except, .. } = rule;
        for (field, list) in [
            ("confirmed", confirmed),
            ("unless", unless),
            ("read", read),
            ("write", write),
            ("remove", remove),
            ("except", except),
        ] {
            write!(code, "{field}: {:?}, ", list.join("\n"))?;
        }
        code.push_str("},\n");
    }
    Ok(code + "];\n")
}

/// A `match` from a program's name to the patterns for its arguments, each with its rule's index.
fn command_index(rules: &[Rule]) -> Result<String, Box<dyn Error>> {
    let mut by_program = std::collections::BTreeMap::<&str, Vec<(usize, Vec<&str>)>>::new();
    for (index, rule) in rules.iter().enumerate() {
        for pattern in &rule.command {
            let (programs, arguments) = pattern.split_once(' ').unwrap_or((pattern, "*"));
            for program in programs.split('|') {
                match by_program.entry(program).or_default() {
                    known if known.last().is_some_and(|(last, _)| *last == index) => {
                        known
                            .last_mut()
                            .into_iter()
                            .for_each(|(_, patterns)| patterns.push(arguments));
                    }
                    known => known.push((index, vec![arguments])),
                }
            }
        }
    }
    let mut code =
        "fn patterns_for(program: &str) -> &'static [(usize, &'static str)] { match program {\n"
            .to_owned();
    for (program, rules) in by_program {
        let rules: Vec<_> =
            rules.into_iter().map(|(index, patterns)| (index, patterns.join("\n"))).collect();
        writeln!(code, "{program:?} => &{rules:?},")?;
    }
    Ok(code + "_ => &[] } }\n")
}
