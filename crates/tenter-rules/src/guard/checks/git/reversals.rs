//! Uncommitted changes that are undone with git's own output.

use tenter_shell::{Arguments, Command, Effect, OptionTable, Value, listed};

use super::{Git, Repository};
use crate::AnalyzedCall;
use crate::file_use::name_of;

/// Finds `git diff | git apply -R` and `git show HEAD:a > a`.
pub(in crate::guard) fn changes_reversed(call: &AnalyzedCall<'_>) -> Option<String> {
    let producers = call
        .commands
        .iter()
        .enumerate()
        .filter_map(|(index, command)| Some((index, command, Git::of(command)?)));
    producers.into_iter().find_map(|(index, command, git)| {
        let operands = git.arguments.operands.iter();
        let (culprit, paths): (_, Vec<_>) = match git.subcommand.text() {
            "diff" => {
                let paths: Vec<_> =
                    operands.filter(|operand| git.on_disk(operand).exists()).cloned().collect();
                // A difference between two commits holds no uncommitted work.
                let revisions: usize = git
                    .arguments
                    .operands
                    .iter()
                    .filter(|one| !paths.contains(one))
                    .map(|one| 1 + usize::from(one.text().contains("..")))
                    .sum();
                let next = call.commands.get(index + 1).filter(|_| revisions < 2)?;
                (
                    applies_patch(next)
                        .filter(|&is_reverse| is_reverse != git.arguments.has("-R"))
                        .map(|_| next)?,
                    paths,
                )
            }
            "show" | "cat-file" => {
                let names: Vec<_> = operands
                    .filter_map(|operand| Some(name_of(operand.text().split_once(':')?.1)))
                    .collect();
                let replaced = call.writes().filter(|file| {
                    file.effect == Effect::Overwrite
                        && file.source == command.source
                        && names.contains(&name_of(&file.real))
                });
                let paths: Vec<Value> = replaced
                    .filter(|file| call.context.in_project(&file.real).is_some())
                    .map(|file| file.real.as_str().into())
                    .collect();
                (paths.first().map(|_| command)?, paths)
            }
            _ => return None,
        };
        let status = Repository { call, folder: &git.folder }
            .status(&paths.iter().map(Value::text).collect::<Vec<_>>());
        status.is_none_or(|status| !status.changed().is_empty()).then(|| culprit.source.clone())
    })
}

/// If the command applies the patch on its input to files, whether it does so in reverse.
fn applies_patch(command: &Command) -> Option<bool> {
    command.input.as_ref()?;
    let arguments = match Git::of(command) {
        Some(git) if git.subcommand.text() == "apply" => git.arguments,
        _ if listed("patch gpatch", &command.program) => {
            Arguments::parse(command.arguments(), OptionTable::of("patch"))
        }
        _ => return None,
    };
    (!arguments.has("--cached --check --stat --numstat --dry-run"))
        .then(|| arguments.has("-R --reverse"))
}
