//! Compiles `options/*.toml` into a `match`, so that a hook parses none of it.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use serde::Deserialize;

#[derive(Deserialize)]
struct File {
    table: Vec<Table>,
}

/// See `options/README.md`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Table {
    programs: Vec<String>,
    valued: String,
    optional: String,
    flags: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=options");
    let mut paths = fs::read_dir("options")?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some("toml".as_ref()));
    paths.sort();
    let mut code = "match (program, subcommand) {\n".to_owned();
    for path in paths {
        let file: File = toml::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        for table in file.table {
            let key = |name: &String| format!("{:?}", name.split_once(' ').unwrap_or((name, "")));
            let keys = table.programs.iter().map(key).collect::<Vec<_>>().join(" | ");
            let [valued, optional, flags] =
                [table.valued, table.optional, table.flags].map(|list| list.replace('\n', " "));
            writeln!(
                code,
                "{keys} => Some(OptionTable {{ valued: {valued:?}, optional: {optional:?}, flags: {flags:?} }}),"
            )?;
        }
    }
    code.push_str("_ => None }\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("option_tables.rs"), code)?)
}
