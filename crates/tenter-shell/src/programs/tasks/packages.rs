//! The scripts in `package.json`, as npm, pnpm, Yarn and Bun run them.

use super::{folder_of, is_script_shorthand};
use crate::programs::Invocation;
use crate::walk::{Walker, matches_pattern};
use crate::{Arguments, Limit, OptionTable, Value, join_path};

const MANIFEST: &str = "package.json";
const INSTALL_SCRIPTS: &str = "preinstall install postinstall prepare";

/// Which scripts a subcommand runs.
struct Request<'a> {
    names: &'a str,
    arguments: &'a [Value],
    /// `NAME` also runs `preNAME` and `postNAME`.
    has_steps: bool,
}

impl Walker<'_> {
    pub(super) fn package_manager(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let table = OptionTable::of(call.program);
        // npm takes its options anywhere before a `--`. The others hand later ones to the script.
        let leading = Arguments::parse_leading(call.arguments, table);
        let anywhere = Arguments::parse(call.arguments, table);
        let mut workspaces: Vec<_> =
            anywhere.values("-w --workspace -F --filter").map(Value::text).collect();
        if anywhere.has("--workspaces")
            || call.arguments.contains(&"-ws".into())
            || leading.has("-r --recursive")
        {
            workspaces.push("*");
        }
        let mut words =
            if call.program == "npm" { anywhere.operands.as_slice() } else { &leading.operands };
        match words {
            [verb, name, rest @ ..] if verb.text() == "workspace" => {
                (workspaces, words) = (vec![name.text()], rest)
            }
            [verb, rest @ ..] if verb.text() == "workspaces" => {
                let run = rest.iter().position(|word| word.text() == "run").unwrap_or(rest.len());
                (workspaces, words) = (vec!["*"], &rest[run..]);
            }
            _ => {}
        }
        let after_verb =
            Arguments::parse_leading(words.get(1..).unwrap_or_default(), table).operands;
        let skips_steps = anywhere.has("--ignore-scripts");
        let lifecycle = |names| Request {
            names: if skips_steps { "" } else { names },
            arguments: &[],
            has_steps: false,
        };
        let script = |names, arguments| Request { names, arguments, has_steps: !skips_steps };
        let verb = words.first().map_or(
            if call.program == "yarn" && call.arguments.len() < 3 { "install" } else { "" },
            Value::text,
        );
        let (request, command) = match (verb, after_verb.as_slice()) {
            _ if anywhere.has("--version --help") && words.is_empty() => return Ok(()),
            ("run" | "run-script" | "rum" | "urn", all @ [name, rest @ ..]) => {
                (script(name.text(), rest), all)
            }
            ("test" | "t" | "tst", _) if call.program != "bun" => {
                (script("test", &words[1..]), &[][..])
            }
            ("start" | "stop" | "restart", _) => (script(verb, &words[1..]), &[][..]),
            ("install" | "i" | "ci", []) => (lifecycle(INSTALL_SCRIPTS), &[][..]),
            ("pack", _) => (lifecycle("prepack prepare postpack"), &[][..]),
            ("version", [_, ..]) => (lifecycle("preversion version postversion"), &[][..]),
            _ if words.first().is_some_and(|name| is_script_shorthand(call.program, name)) => {
                (script(verb, &words[1..]), words)
            }
            _ => return Ok(()),
        };
        if let Some(folder) =
            anywhere.value(if call.program == "npm" { "-C --prefix" } else { "-C --dir --cwd" })
        {
            self.enter(folder)?;
        }
        let mut is_script = false;
        for path in self.package_manifests(&workspaces)? {
            is_script |= self.package_scripts(&path, &request)?;
        }
        // Without such a script, these run the program of that name.
        if !is_script && call.program != "npm" {
            self.run_indirectly(command, call.input, call.index)?;
        }
        Ok(())
    }

    /// `npm-run-all` and `node --run`, whose operands are scripts or patterns for them.
    pub(super) fn run_all(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let Some(path) = self.nearest_file(&self.folder(), MANIFEST) else { return Ok(()) };
        let manifest = self.manifest(&path)?;
        for pattern in &Arguments::parse(call.arguments, "").operands {
            let pattern = pattern
                .derive(&pattern.text().split(' ').next().unwrap_or_default().replace("**", "*"));
            for name in
                manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys())
            {
                self.budget.expansion()?;
                if matches_pattern(&name.as_str().into(), &pattern) == Some(true) {
                    self.package_scripts(
                        &path,
                        &Request { names: name, arguments: &[], has_steps: true },
                    )?;
                }
            }
        }
        Ok(())
    }

    /// `turbo run` and `lerna run`, which run a script in each workspace that has it.
    pub(super) fn run_in_workspaces(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let parsed = Arguments::parse(call.arguments, "-F --filter --scope --concurrency");
        if parsed.has("--dry --dry-run --help") {
            return Ok(());
        }
        let selectors: Vec<_> = parsed.values("-F --filter --scope").map(Value::text).collect();
        for path in
            self.package_manifests(if selectors.is_empty() { &["*"] } else { &selectors })?
        {
            for name in &parsed.operands[..parsed.separator.unwrap_or(parsed.operands.len())] {
                self.package_scripts(
                    &path,
                    &Request { names: name.text(), arguments: &[], has_steps: true },
                )?;
            }
        }
        Ok(())
    }

    /// The nearest manifest, or those of the workspaces that `selectors` name.
    fn package_manifests(&mut self, selectors: &[&str]) -> Result<Vec<String>, Limit> {
        let Some(root) = self.nearest_file(&self.folder(), MANIFEST) else { return Ok(Vec::new()) };
        if selectors.is_empty() {
            return Ok(vec![root]);
        }
        let (manifest, folder) = (self.manifest(&root)?, folder_of(&root));
        let in_json =
            manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array());
        let yaml = self.file_text(&join_path(folder, "pnpm-workspace.yaml"))?.unwrap_or_default();
        let in_yaml = yaml.text().lines().filter_map(|line| line.trim().strip_prefix("- "));
        let mut found = Vec::new();
        for pattern in in_json.into_iter().flatten().filter_map(|one| one.as_str()).chain(in_yaml) {
            let mut pattern = Value::from(
                join_path(folder, &pattern.trim_matches(['"', '\'', '/']).replace("**", "*"))
                    .as_str(),
            );
            pattern.glob = true;
            for workspace in self.matching_paths(&pattern) {
                self.budget.command()?;
                let path = join_path(&workspace, MANIFEST);
                let name = Value::from(self.manifest(&path)?["name"].as_str().unwrap_or_default());
                let selects = |selector: &&str| {
                    let selector = selector.trim_matches(['.', '/']);
                    matches_pattern(&name, &selector.into()) == Some(true)
                        || name.text().ends_with(&format!("/{selector}"))
                        || workspace.ends_with(&format!("/{selector}"))
                };
                found.extend(selectors.iter().any(selects).then_some(path));
            }
        }
        Ok(found)
    }

    /// Returns whether the manifest has any of the scripts.
    fn package_scripts(&mut self, path: &str, request: &Request<'_>) -> Result<bool, Limit> {
        let (manifest, names) = (self.manifest(path)?, request.names);
        let scripts = &manifest["scripts"];
        let steps = match request.has_steps {
            true if scripts[names].is_null() => return Ok(false),
            true => vec![format!("pre{names}"), names.to_owned(), format!("post{names}")],
            false => names.split(' ').map(str::to_owned).collect(),
        };
        let mut is_found = false;
        for (name, code) in steps.iter().filter_map(|name| Some((name, scripts[name].as_str()?))) {
            is_found = true;
            self.run_step(path, name, |walker| {
                walker.run_task_code(
                    path,
                    code,
                    if name == names { request.arguments } else { &[] },
                )
            })?;
        }
        Ok(is_found)
    }
}
