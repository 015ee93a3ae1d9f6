//! The files that git touches by name, and the commands that it runs for its caller.

use super::{Followed, Invocation};
use crate::Effect::{Delete, List, Move, Overwrite, Read, Write};
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Arguments, ConcernKind, Limit, OptionTable, Value};

/// Settings and variables, in lower case, whose value is shell code.
const CODE_SETTINGS: &str = "core.pager core.editor core.sshcommand core.fsmonitor core.askpass sequence.editor \
    diff.external credential.helper git_ssh_command git_pager git_editor git_sequence_editor git_external_diff pager editor";

/// The options of a git subcommand, or of git itself for `None`.
pub fn git_options(subcommand: Option<&str>) -> OptionTable<'static> {
    OptionTable::find("git", subcommand.unwrap_or_default()).unwrap_or_default()
}

impl Walker<'_> {
    pub(super) fn git(&mut self, call: &Invocation<'_>) -> Followed {
        // `git-reset` is `git reset`.
        if let Some(subcommand) = call.program.strip_prefix("git-") {
            let words = [&["git".into(), subcommand.into()], call.arguments].concat();
            return self
                .subshell(|walker| walker.run(&words, call.input, Some(call.index)))
                .map(Some);
        }
        // `hub` hands to git whatever it does not know.
        if call.program == "hub" {
            return self
                .run_indirectly(&[&["git".into()], call.arguments].concat(), call.input, call.index)
                .map(Some);
        }
        if call.program != "git" {
            return Ok(None);
        }
        let printed = self.subshell(|walker| walker.git_command(call))?;
        if call.arguments.iter().any(|word| matches!(word.text(), "switch" | "checkout")) {
            self.track_success(call.index);
        }
        Ok(Some(printed))
    }

    fn git_command(&mut self, call: &Invocation<'_>) -> Printed {
        let global = Arguments::parse_leading(call.arguments, git_options(None));
        for folder in global.values("-C") {
            self.enter(folder)?;
        }
        let Some((subcommand, arguments)) = global.operands.split_first() else {
            return Ok(Value::unknown());
        };
        if !subcommand.is_known() {
            self.concern(ConcernKind::UnknownProgram);
        }
        let alias = format!("alias.{}", subcommand.text().to_ascii_lowercase());
        let settings = self.git_settings(call, &global);
        // Git hands its settings on, so one alias may use another.
        for (name, value) in settings.iter().filter(|(name, _)| name.starts_with("alias.")) {
            self.set(&format!("GIT_CONFIG_KEY_{name}"), &[name.as_str().into()], true)?;
            self.set(&format!("GIT_CONFIG_VALUE_{name}"), std::slice::from_ref(value), true)?;
        }
        if !settings.iter().any(|(name, _)| *name == alias) {
            self.saved_git_alias(subcommand.text(), arguments)?;
        }
        for (name, value) in settings {
            if name == alias {
                self.git_alias(subcommand.text(), &value, arguments)?;
            } else if listed(CODE_SETTINGS, &name) {
                self.run_shell_code(
                    &value.derive(value.text().trim_start_matches('!')),
                    "sh",
                    &[],
                    None,
                )?;
            }
        }
        self.git_code(call, subcommand.text(), arguments)?;
        self.git_files(call, subcommand.text(), arguments)?;
        let is_root = subcommand.text() == "rev-parse" && arguments == ["--show-toplevel".into()];
        let project = self.context.project;
        Ok(match subcommand.text() {
            _ if is_root && self.scalar("PWD").text().starts_with(project) => project.into(),
            "ls-files" | "diff" | "grep" => {
                let mut some_files = Value::from("./**/\0");
                some_files.glob = true;
                some_files
            }
            _ => Value::unknown(),
        })
    }

    /// The settings that `-c` and the environment give, by their names in lower case.
    fn git_settings(&self, call: &Invocation<'_>, global: &Arguments) -> Vec<(String, Value)> {
        let mut settings = Vec::new();
        for (option, setting) in global.options() {
            let Some((setting, (name, value))) =
                setting.and_then(|one| Some((one, one.text().split_once('=')?)))
            else {
                continue;
            };
            let value =
                if option == "--config-env" { self.scalar(value) } else { setting.derive(value) };
            settings.push((name.to_ascii_lowercase(), value));
        }
        for (name, value) in &self.found.commands[call.index].exported {
            settings.push(match name.strip_prefix("GIT_CONFIG_KEY_") {
                Some(number) => (
                    value.text().to_ascii_lowercase(),
                    self.scalar(&format!("GIT_CONFIG_VALUE_{number}")),
                ),
                None => (name.to_ascii_lowercase(), value.clone()),
            });
        }
        settings
    }

    pub(super) fn git_alias(
        &mut self,
        name: &str,
        alias: &Value,
        arguments: &[Value],
    ) -> Result<(), Limit> {
        // Git ignores an alias that hides one of its commands, and refuses one that loops.
        if alias.text().split_whitespace().next() == Some(name) {
            return Ok(());
        }
        let code = match alias.text().strip_prefix('!') {
            Some(code) => format!("{code} \"$@\""),
            None => format!("git {} \"$@\"", alias.text()),
        };
        self.run_shell_code(&alias.derive(&code), "sh", arguments, None).map(drop)
    }

    fn git_code(
        &mut self,
        call: &Invocation<'_>,
        subcommand: &str,
        arguments: &[Value],
    ) -> Result<(), Limit> {
        const OPTIONS: &str =
            "-x --exec --extcmd --tree-filter --index-filter --upload-pack --receive-pack";
        let after = |word: &str| {
            let at = arguments.iter().position(|argument| argument.text() == word)?;
            Some(Arguments::parse_leading(&arguments[at + 1..], "").operands)
        };
        match (subcommand, after(if subcommand == "bisect" { "run" } else { "foreach" })) {
            ("submodule", Some(words)) => {
                _ = self.run_shell_code(&Value::join(&words, " "), "sh", &[], None)?
            }
            ("bisect", Some(words)) => _ = self.run(&words, None, Some(call.index))?,
            (
                "rebase" | "difftool" | "filter-branch" | "fetch" | "clone" | "push" | "ls-remote",
                _,
            ) => {
                for code in Arguments::parse(arguments, OPTIONS).values(OPTIONS) {
                    self.run_shell_code(code, "sh", &[], None)?;
                }
            }
            // The same line may go on to use the alias.
            ("config", _) => {
                if let [.., name, value] = arguments
                    && let Some(name) = name.text().strip_prefix("alias.")
                    && !Arguments::parse(arguments, "").has("--get --unset")
                {
                    self.git_alias(name, value, &[])?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn git_files(
        &mut self,
        call: &Invocation<'_>,
        subcommand: &str,
        arguments: &[Value],
    ) -> Result<(), Limit> {
        let parsed = Arguments::parse(arguments, git_options(Some(subcommand)));
        let operands = parsed.operands.as_slice();
        let paths = &operands[parsed.separator.unwrap_or_default()..];
        self.touch(
            call,
            Overwrite,
            parsed.value(if subcommand == "archive" { "-o --output" } else { "--output" }),
            false,
        )?;
        match subcommand {
            "rm" if parsed.has("--cached -n --dry-run") => Ok(()),
            "rm" => self.touch(call, Delete, operands, parsed.has("-r")),
            "mv" => {
                let Some((destination, sources)) = operands.split_last() else { return Ok(()) };
                self.touch(call, Move, sources, true)?;
                let targets: Vec<_> = sources
                    .iter()
                    .map(|source| super::files::inside(destination, source))
                    .collect();
                let targets = if self.is_folder(destination) {
                    &targets
                } else {
                    std::slice::from_ref(destination)
                };
                self.touch(call, Write, targets, false)
            }
            "restore" if parsed.has("-S --staged") && !parsed.has("-W --worktree") => Ok(()),
            "checkout" | "restore" => self.touch(call, Write, paths, false),
            "apply" | "am" => self.apply_patch(call, arguments),
            "format-patch" => self.touch(call, Write, parsed.value("-o --output-directory"), false),
            "bundle" if operands.first().is_some_and(|verb| verb.text() == "create") => {
                self.touch(call, Overwrite, operands.get(1), false)
            }
            "fast-export" | "fast-import" => {
                self.touch(call, Overwrite, parsed.value("--export-marks"), false)
            }
            "merge-file" if !parsed.has("-p --stdout") => {
                self.touch(call, Write, operands.first(), false)
            }
            "interpret-trailers" if parsed.has("--in-place") => {
                self.touch(call, Write, operands, false)
            }
            "archive" => self.touch(call, Read, operands.iter().skip(1), false),
            "clone" => self.touch(call, Write, operands.get(1..).and_then(<[_]>::last), false),
            "config" => self.touch(
                call,
                if operands.len() > 1 { Write } else { Read },
                parsed.value("-f --file"),
                false,
            ),
            "show" | "cat-file" | "diff" | "blame" | "add" | "hash-object" => {
                // `REVISION:path` names a file too.
                let files = operands.iter().map(|operand| {
                    operand.derive(operand.text().rsplit(':').next().unwrap_or_default())
                });
                self.touch(call, Read, &files.collect::<Vec<_>>(), false)
            }
            "log" if parsed.has("-p --patch") => self.touch(call, Read, paths, false),
            "grep" => {
                let pattern = usize::from(parsed.separator.is_none() && !parsed.has("-e -f"));
                self.touch(call, Read, paths.iter().skip(pattern), false)
            }
            "commit" | "tag" => self.touch(call, Read, parsed.value("-F --file"), false),
            _ if parsed.separator.is_some() => self.touch(call, List, paths, false),
            _ => Ok(()),
        }
    }
}
