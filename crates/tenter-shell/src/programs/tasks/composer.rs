//! The scripts in `composer.json`.

use super::is_script_shorthand;
use crate::programs::Invocation;
use crate::walk::Walker;
use crate::{Arguments, Limit, OptionTable, Value, join_path};

impl Walker<'_> {
    pub(super) fn composer(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let parsed = Arguments::parse(call.arguments, OptionTable::of("composer"));
        let Some((verb, rest)) = parsed.operands.split_first() else { return Ok(()) };
        let (names, arguments) = match (verb.text(), rest) {
            ("run" | "run-script", [name, rest @ ..]) => (vec![name.text()], rest),
            _ if is_script_shorthand("composer", verb) => (vec![verb.text()], rest),
            _ if parsed.has("--no-scripts --dry-run") => return Ok(()),
            ("install" | "i", _) => (vec!["install-cmd", "autoload-dump"], &[][..]),
            ("update" | "u" | "upgrade" | "require" | "r" | "remove", _) => {
                (vec!["update-cmd", "autoload-dump"], &[][..])
            }
            ("dump-autoload" | "dumpautoload", _) => (vec!["autoload-dump"], &[][..]),
            _ => return Ok(()),
        };
        if let Some(folder) = parsed.value("-d --working-dir") {
            self.enter(folder)?;
        }
        let path = join_path(&self.folder(), "composer.json");
        let manifest = self.manifest(&path)?;
        for name in names {
            self.composer_script(&path, &manifest["scripts"], &format!("pre-{name}"), &[])?;
            self.composer_script(&path, &manifest["scripts"], name, arguments)?;
            self.composer_script(&path, &manifest["scripts"], &format!("post-{name}"), &[])?;
        }
        Ok(())
    }

    /// A script is one line or a list of them. `@php` and `@composer` are programs, and any other
    /// `@NAME` is another script.
    fn composer_script(
        &mut self,
        path: &str,
        scripts: &serde_json::Value,
        name: &str,
        arguments: &[Value],
    ) -> Result<(), Limit> {
        let lines =
            scripts[name].as_array().map_or(std::slice::from_ref(&scripts[name]), Vec::as_slice);
        self.run_step(path, name, |walker| {
            for line in lines.iter().filter_map(|line| line.as_str()) {
                let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
                match first.strip_prefix('@') {
                    Some("php" | "composer") => {
                        walker.run_task_code(path, &line[1..], arguments)?
                    }
                    Some(other) => {
                        let given: Vec<_> = rest
                            .split_whitespace()
                            .map(Value::from)
                            .chain(arguments.iter().cloned())
                            .collect();
                        walker.composer_script(path, scripts, other, &given)?;
                    }
                    // A PHP class and its method.
                    None if first.contains("::") => {}
                    None => walker.run_task_code(path, line, arguments)?,
                }
            }
            Ok(())
        })
    }
}
