//! The command lines of web frameworks and their development environments.

use super::Invocation;
use crate::value::listed;
use crate::walk::Walker;
use crate::{Arguments, Limit, Value};

/// Subcommands of Laravel Sail, DDEV, Lando and Herd, and the words that each stands for. Any other
/// subcommand of these is a program's name.
const ENVIRONMENT_VERBS: [(&str, &str); 5] = [
    ("art a debug", "artisan"),
    ("tinker", "artisan tinker"),
    ("shell root-shell root-bash", "bash"),
    ("redis", "redis-cli"),
    ("bin run", ""),
];
const COMPOSE_VERBS: &str = "up down stop start restart kill rm exec ps logs build";

impl Walker<'_> {
    pub(super) fn run_framework(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        match call.program {
            "sail" | "ddev" | "lando" | "herd" => self.environment_command(call),
            "artisan" => self.console_code(call, "tinker", "--execute", "php"),
            "manage.py" | "django-admin" => {
                self.console_code(call, "shell shell_plus", "-c --command", "python")
            }
            "rails" => self.console_code(call, "runner r console c", "", "ruby"),
            _ => Ok(()),
        }
    }

    fn environment_command(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let Some((verb, rest)) = call.arguments.split_first() else { return Ok(()) };
        let start = match ENVIRONMENT_VERBS.iter().find(|(verbs, _)| listed(verbs, verb.text())) {
            Some((_, words)) => (*words).to_owned(),
            None if call.program == "sail" && listed(COMPOSE_VERBS, verb.text()) => {
                format!("docker compose {verb}")
            }
            None => verb.text().to_owned(),
        };
        let words: Vec<_> =
            start.split_whitespace().map(Value::from).chain(rest.iter().cloned()).collect();
        self.run_indirectly(&words, call.input, call.index).map(drop)
    }

    /// Follows the code that a framework's console is given by option, as an operand or on its input.
    fn console_code(
        &mut self,
        call: &Invocation<'_>,
        verbs: &str,
        options: &str,
        language: &str,
    ) -> Result<(), Limit> {
        let parsed = Arguments::parse(call.arguments, options);
        let Some(at) = parsed.operands.iter().position(|word| listed(verbs, word.text())) else {
            return Ok(());
        };
        let mut codes = parsed.values(options).chain(&parsed.operands[at + 1..]).chain(call.input);
        codes.try_for_each(|code| self.inline_code(call, language, code))
    }
}
