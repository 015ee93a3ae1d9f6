//! `tenter check`, `explain` and `trust`, as the real binary in a throwaway project.

mod check;
mod explain;
mod import;
mod suggest;
mod trust;

use std::fs;

use tenter_testkit::Sandbox;

const NO_COMMIT: &str = r#"[[rule]]
name = "no-commit"
decision = "deny"
reason = "Commits are made by people."
command = "git commit"
"#;

const ALLOW_TESTS: &str = r#"[[rule]]
name = "tests"
decision = "allow"
command = "make test"
"#;

struct Project(Sandbox);

impl Project {
    fn with(policy: &str) -> Self {
        let project = Self(Sandbox::new().unwrap());
        fs::create_dir(project.0.project().join(".git")).unwrap();
        fs::write(project.0.project().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        project.write("tenter.toml", policy);
        project
    }

    fn write(&self, name: &str, content: &str) {
        let file = self.0.project().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    /// The decision that `tenter explain` gives with these arguments, or `none`.
    fn decide(&self, call: &[&str]) -> String {
        let (_, json) = self.run(&[&["explain", "--json"], call].concat());
        let explanation: serde_json::Value = serde_json::from_str(&json).expect(&json);
        explanation["decision"].as_str().unwrap_or("none").to_owned()
    }

    /// The exit status, and both streams with `/app` for the project's path.
    fn run(&self, args: &[&str]) -> (i32, String) {
        let output = self.0.command(env!("CARGO_BIN_EXE_tenter")).args(args).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text.replace(self.0.project().to_str().unwrap(), "/app"))
    }

    #[track_caller]
    fn expect(&self, args: &[&str], status: i32, parts: &[&str]) {
        let (actual, text) = self.run(args);
        assert_eq!(actual, status, "{text}");
        for part in parts {
            assert!(text.contains(part), "no {part:?} in:\n{text}");
        }
    }
}
