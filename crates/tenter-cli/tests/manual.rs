//! The manual agrees with the program. Its Rust examples are doctests of `tenter`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use tenter_testkit::Sandbox;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|file| file.extension().is_some_and(|extension| extension == "md"));
    pages
        .chain(["README.md", "CHANGELOG.md"].map(|page| root().join(page)))
        .map(|page| (page.clone(), fs::read_to_string(page).unwrap()))
        .collect()
}

fn tenter(sandbox: &Sandbox, args: &[&str]) -> String {
    let Output { status, stdout, stderr } =
        sandbox.command(env!("CARGO_BIN_EXE_tenter")).args(args).output().unwrap();
    let printed = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{args:?}: {printed}{}", String::from_utf8_lossy(&stderr));
    printed
}

/// What follows each `opening` in `text`, up to the next `closing`.
fn between<'t>(text: &'t str, opening: &'t str, closing: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(opening).skip(1).filter_map(move |rest| Some(rest.split_once(closing)?.0))
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

#[test]
fn every_policy_in_it_passes_check() {
    let (sandbox, pages) = (Sandbox::new().unwrap(), pages());
    let policies: Vec<&str> =
        pages.iter().flat_map(|(_, text)| between(text, "```toml\n", "```")).collect();
    assert!(policies.len() > 10);
    for policy in policies {
        fs::write(sandbox.project().join("example.toml"), policy).unwrap();
        tenter(&sandbox, &["check", "example.toml"]);
    }
}

#[test]
fn every_link_within_it_leads_somewhere() {
    for (page, text) in pages() {
        for link in between(&text, "](", ")").filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_section = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(
                section.is_empty() || has_section(fs::read_to_string(target).unwrap()),
                "{}: {link}",
                page.display()
            );
        }
    }
}

#[test]
fn every_command_and_option_is_in_it_and_has_a_manual_page_and_completions() {
    let sandbox = Sandbox::new().unwrap();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let reference = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    let (help, completions) =
        (tenter(&sandbox, &["--help"]), tenter(&sandbox, &["completions", "fish"]));
    tenter(&sandbox, &["man", "pages"]);
    let listing = between(&help, "Commands:\n", "\n\n").next().unwrap();
    for command in listing
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
    {
        assert!(reference.contains(&format!("`tenter {command}")), "{command}");
        assert!(completions.contains(&format!("\"{command}\"")), "{command}");
        assert!(sandbox.project().join(format!("pages/tenter-{command}.1")).exists(), "{command}");
        for option in tenter(&sandbox, &["help", command])
            .split_whitespace()
            .filter(|word| word.starts_with("--"))
        {
            let option = option.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            assert!(manual.contains(option), "{command} {option}");
        }
    }
}
