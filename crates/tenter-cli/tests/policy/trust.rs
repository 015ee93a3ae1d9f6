use crate::{ALLOW_TESTS, Project};

#[test]
fn trust_lasts_until_the_file_changes_or_it_is_revoked() {
    let project = Project::with(&format!("audit.enabled = false\n{ALLOW_TESTS}"));
    let decides = |decision: &str| project.expect(&["explain", "make test"], 0, &[decision]);
    decides("Decision: none");
    project.expect(&["trust"], 0, &["Trusted /app/tenter.toml", "`tests`", "`audit.enabled`"]);
    decides("Decision: allow");

    project.write("tenter.toml", ALLOW_TESTS);
    decides("Decision: none");
    let inherited = "restrictions of: /app/tenter.toml, as last trusted";
    project.expect(&["check"], 0, &["changed since it was trusted", inherited]);
    project.expect(&["trust", "tenter.toml"], 0, &[]);
    decides("Decision: allow");

    project.expect(&["trust", "--revoke"], 0, &["no longer trusted"]);
    decides("Decision: none");
}

#[test]
fn a_broken_file_or_a_wrong_path_trusts_nothing() {
    let project = Project::with("[audit");
    project.expect(&["trust"], 2, &["/app/tenter.toml:1:7"]);
    project.write("tenter.toml", ALLOW_TESTS);
    project.write("other.toml", "");
    for path in ["other.toml", "gone", "gone/tenter.toml"] {
        project.expect(&["trust", path], 2, &["neither a folder nor"]);
    }
    project.expect(&["check"], 0, &["not trusted"]);
}

#[test]
fn a_home_that_cannot_be_written_is_named() {
    let project = Project::with(ALLOW_TESTS);
    std::fs::write(project.0.tenter_home(), "a file where the folder should be").unwrap();
    project.expect(&["trust"], 2, &["trust cannot be recorded", "TENTER_HOME"]);
}

#[test]
fn it_shows_what_changed_and_a_dry_run_trusts_nothing() {
    let project = Project::with(ALLOW_TESTS);
    project.expect(&["trust"], 0, &[]);
    project.write("tenter.toml", &ALLOW_TESTS.replace("make test", "make deploy"));
    let changes = ["\n-command = \"make test\"\n+command = \"make deploy\"\n"];
    project.expect(&["trust", "--dry-run"], 0, &[changes[0], "waits for trust"]);
    project.expect(&["explain", "make deploy"], 0, &["Decision: none"]);
    project.expect(&["trust"], 0, &changes);
    project.expect(&["explain", "make deploy"], 0, &["Decision: allow"]);
}

#[test]
fn a_removal_counts_once_it_is_trusted_or_trust_is_revoked() {
    for (accept, said) in [("trust", "Accepted the removal"), ("trust --revoke", "no longer")] {
        let project = Project::with(&ALLOW_TESTS.replace("allow", "deny"));
        project.expect(&["trust"], 0, &[]);
        std::fs::remove_file(project.0.project().join("tenter.toml")).unwrap();
        project.expect(&["check"], 0, &["this policy is gone", "as last trusted"]);
        project.expect(&["trust", "--dry-run"], 0, &["\n-command = ", "waits for trust"]);
        project.expect(&["explain", "make test"], 0, &["Decision: deny"]);
        project.expect(&Vec::from_iter(accept.split(' ')), 0, &[said]);
        project.expect(&["explain", "make test"], 0, &["Decision: none"]);
    }
}

#[test]
fn trust_shows_and_covers_included_files() {
    let project = Project::with("include = ['team.toml', 'pack:allow-reading']\n");
    project.write("team.toml", ALLOW_TESTS);
    let parts = ["It includes /app/team.toml", "`tests`", "It includes pack:allow-reading"];
    project.expect(&["trust"], 0, &parts);
    project.expect(&["check", "--strict"], 0, &["  includes /app/team.toml (1 rule)"]);

    project.write("team.toml", &ALLOW_TESTS.replace("make test", "make"));
    project.expect(&["trust", "--dry-run"], 0, &["+command = \"make\"", "Not trusted"]);
}
