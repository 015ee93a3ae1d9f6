//! The option tables agree with the help of the real programs.

#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

/// Programs that a machine with only a compiler and git may lack.
const EXTRA_PROGRAMS: [&str; 9] =
    ["curl", "docker", "docker-compose", "just", "kubectl", "make", "rsync", "sudo", "wget"];

#[test]
fn tables_agree_with_the_base_system() {
    check_tables(|program| !EXTRA_PROGRAMS.contains(&program));
}

#[test]
#[ignore = "needs each of EXTRA_PROGRAMS on PATH"]
fn tables_agree_with_the_extra_programs() {
    check_tables(|program| EXTRA_PROGRAMS.contains(&program));
}

fn check_tables(is_chosen: impl Fn(&str) -> bool) {
    let (mut wrong, mut shown, mut known) = (Vec::new(), 0, 0);
    for table in tables() {
        let has = |key: &str, option: &str| {
            table
                .get(key)
                .and_then(toml::Value::as_str)
                .is_some_and(|list| list.split_whitespace().any(|one| one == option))
        };
        let helps = table.get("help").and_then(toml::Value::as_array).into_iter().flatten();
        for help in helps
            .filter_map(toml::Value::as_str)
            .filter(|help| is_chosen(help.split(' ').next().unwrap()))
        {
            let options: Vec<_> = help_text(help).lines().flat_map(options_in).collect();
            assert!(!options.is_empty(), "`{help}` shows no option");
            shown += options.len();
            for (option, takes_value) in options {
                let is_known = ["valued", "optional", "flags"].iter().any(|key| has(key, &option));
                known += usize::from(is_known);
                if is_known && has("valued", &option) != takes_value && !has("unlike_help", &option)
                {
                    wrong.push(format!("{help}: {option}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "the tables are wrong about:\n{}", wrong.join("\n"));
    // A later version of a program has more options, and the analysis judges those both ways.
    assert!(known * 100 > shown * 85, "the tables have only {known} of {shown} options");
}

fn tables() -> Vec<toml::Value> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/options")).unwrap();
    let paths = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("toml".as_ref()));
    let read = |path| fs::read_to_string(path).unwrap().parse::<toml::Table>().unwrap();
    paths.flat_map(|path| read(path)["table"].as_array().unwrap().clone()).collect()
}

fn help_text(command: &str) -> String {
    let (program, arguments) = command.split_once(' ').unwrap();
    let output = Command::new(program).args(arguments.split(' ')).env("LC_ALL", "C").output();
    let output = output.unwrap_or_else(|error| panic!("cannot run `{command}`: {error}"));
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

/// The options of a line such as `  -o, --output=FILE  write to FILE`, and whether they take a value.
fn options_in(line: &str) -> Vec<(String, bool)> {
    let text = line.trim_start().replace("[no-]", "").replace(",  -", ", -");
    // A deeper line continues a description.
    if !text.starts_with('-') || line.len() - line.trim_start().len() > 8 {
        return Vec::new();
    }
    let spellings = text.split("  ").next().unwrap().split('\t').next().unwrap().split(", ");
    let (mut names, mut takes_value) = (Vec::new(), false);
    for spelling in spellings.take_while(|spelling| spelling.starts_with('-')) {
        let (name, rest) =
            spelling.split_at(spelling.find([' ', '=', '[']).unwrap_or(spelling.len()));
        names.push(name.to_owned());
        takes_value |= match rest.split_at_checked(1) {
            // kubectl shows a switch with its default.
            Some(("=", value)) => !matches!(value, "true:" | "false:"),
            Some((" ", value)) => value.starts_with(['<', '(']) || !value.contains([' ', '[']),
            _ => false,
        };
    }
    names.into_iter().map(|name| (name, takes_value)).collect()
}
