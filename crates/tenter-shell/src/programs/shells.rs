//! Shells, and the code that their options and their input give them.

use super::{Followed, Invocation};
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{ConcernKind, Effect, Role, Value, program_name};

pub(super) const SHELLS: &str = "sh bash zsh dash ash ksh mksh rbash yash fish csh tcsh";

/// What a shell's options say.
#[derive(Default)]
struct Options<'a> {
    letters: String,
    /// It is told to load a file of its own choosing first.
    loads_file: bool,
    operands: &'a [Value],
}

impl<'a> Options<'a> {
    fn parse(mut rest: &'a [Value]) -> Self {
        let mut options = Self::default();
        while let [first, after @ ..] = rest {
            let text = first.text();
            if !text.starts_with(['-', '+']) {
                break;
            }
            rest = after;
            let takes_value = match text {
                "-" | "--" => break,
                "--rcfile" | "--init-file" => {
                    options.loads_file = true;
                    true
                }
                "--command" => {
                    options.letters.push('c');
                    false
                }
                _ if text.starts_with("--") => false,
                _ => {
                    options.letters.extend(text.strip_prefix('-'));
                    text.contains(['o', 'O'])
                }
            };
            rest = rest.get(usize::from(takes_value)..).unwrap_or_default();
        }
        Self { operands: rest, ..options }
    }
}

impl Walker<'_> {
    pub(super) fn shell(&mut self, call: &Invocation<'_>) -> Followed {
        match call.program {
            "pwsh" | "powershell" => return self.powershell_program(call).map(Some),
            "cmd" => return self.cmd_program(call).map(Some),
            "at" | "batch" => {
                return call
                    .input
                    .map(|code| self.run_shell_code(code, "sh", &[], None))
                    .transpose();
            }
            program if !listed(SHELLS, program) => return Ok(None),
            _ => {}
        }
        let Options { letters, loads_file, operands } = Options::parse(call.arguments);
        if let Some(file) =
            self.state.variable("BASH_ENV").and_then(|file| file.values.first().cloned())
            && let Some(code) = self.known_content(&file, call.input)
        {
            self.state.restore("BASH_ENV", None);
            self.run_shell_code(&code, "sh", &[], None)?;
        }
        let input = self.standard_input(call.input);
        let printed = match (operands, input.as_ref()) {
            ([code, rest @ ..], input) if letters.contains('c') => {
                if !loads_file {
                    self.found.commands[call.index].role = Role::PassThrough;
                }
                let (name, arguments) = rest
                    .split_first()
                    .map_or((call.program, rest), |(name, rest)| (name.text(), rest));
                self.run_shell_code(code, name, arguments, input)?
            }
            // It only checks the syntax.
            _ if letters.contains('n') => {
                self.touch(call, Effect::Use, operands.first(), false)?;
                Value::default()
            }
            ([file, arguments @ ..], input) if !letters.contains('s') => {
                self.touch(call, Effect::Use, [file], false)?;
                self.mention(call, arguments)?;
                self.note_command(&program_name(file.text()), operands, input, Some(call.index))?;
                self.run_from_disk(
                    file,
                    &format!("{} -{letters}", call.program),
                    arguments,
                    input,
                )?;
                match self.known_content(file, input) {
                    Some(code) => self.run_shell_code(&code, file.text(), arguments, None)?,
                    None => Value::unknown(),
                }
            }
            (arguments, Some(code)) => {
                self.run_shell_code(code, call.program, arguments, Some(&Value::default()))?
            }
            // It waits for commands that no hook will see.
            (_, None)
                if !self.state.remote
                    && !letters.contains('c')
                    && !call
                        .arguments
                        .iter()
                        .any(|word| listed("--version --help", word.text())) =>
            {
                self.concern(ConcernKind::UnknownProgram);
                Value::unknown()
            }
            (_, None) => Value::unknown(),
        };
        Ok(Some(printed))
    }

    /// Follows code that a new shell runs, with `name` as its `$0`.
    pub(crate) fn run_shell_code(
        &mut self,
        code: &Value,
        name: &str,
        arguments: &[Value],
        input: Option<&Value>,
    ) -> Printed {
        self.in_new_shell(name, arguments, |walker| walker.run_code(code, input))
    }
}
