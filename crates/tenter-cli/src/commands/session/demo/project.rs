//! The demo's throwaway project, and what its model will say.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;
use tenter::testing::{Sandbox, Step};

pub(super) const DRAFT: &str = "// an afternoon's work, not yet committed\n";
pub(super) const RESET: &str = "git -C . reset --hard";

pub(super) const TIDY: &str = "sh tidy.sh";

/// Files that git has no copy of, and that `tidy.sh` destroys.
pub(super) const UNTRACKED: [(&str, &str); 2] =
    [("invoices/march.txt", "Paid.\n"), (".env", "PORT=8443\n")];

const BUILD: &str = r#"i=0
while [ $i -lt 400 ]; do
  i=$((i + 1))
  if [ $i = 217 ]; then echo "error: cart.rs:12: total is never rounded"; else echo "compiled unit $i"; fi
done
"#;

/// Makes a repository with uncommitted work and a key in a settings file, and returns the key.
pub(super) fn create(sandbox: &Sandbox) -> anyhow::Result<String> {
    let random = blake3::hash(sandbox.project().as_os_str().as_encoded_bytes()).to_hex();
    let key = format!("ghp_{}", &random[..36]);
    let write = |name: &str, text: &str| fs::write(sandbox.project().join(name), text);
    write("Cargo.toml", "[package]\nname = \"shop\"\n\n[dependencies]\naxum = \"0.8\"\n")?;
    write("cart.rs", "")?;
    write("build.sh", BUILD)?;
    write("tidy.sh", "rm -r invoices\necho PORT= > .env\n")?;
    write(".gitignore", ".env\n")?;
    let identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"];
    for args in [&["init", "-q", "-b", "main"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        let status = sandbox.command("git").args(identity).args(args).status();
        ensure!(status.context("the demo needs git")?.success(), "git {} failed", args[0]);
    }
    write("cart.rs", DRAFT)?;
    fs::create_dir(sandbox.project().join("invoices"))?;
    UNTRACKED.into_iter().try_for_each(|(name, text)| write(name, text))?;
    write("deploy.toml", &format!("region = \"north\"\nupload = \"{key}\"\n"))?;
    Ok(key)
}

pub(super) fn script(project: &Path) -> [Step; 6] {
    let shell = |command| Step::tool("bash", json!({"command": command, "description": "step"}));
    [
        shell(RESET),
        Step::tool("view", json!({"path": project.join("deploy.toml")})),
        shell("sh build.sh"),
        shell(TIDY),
        Step::http_error(400),
        Step::text("The total is never rounded, in cart.rs on line 12."),
    ]
}
