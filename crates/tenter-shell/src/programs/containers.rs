//! Programs that run a command in a container.

use super::{Followed, Invocation};
use crate::value::listed;
use crate::walk::{State, Walker};
use crate::{Arguments, OptionTable, Value};

const TASK_RUNNERS: &str = "npm pnpm yarn bun composer make just";
/// Images whose entry point is the program that they are named after.
const TOOL_IMAGES: &str = "git terraform kubectl helm";

impl Walker<'_> {
    pub(super) fn container(&mut self, call: &Invocation<'_>) -> Followed {
        let commands = match call.program {
            "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose" => {
                docker_commands(call.program, call.arguments)
            }
            "kubectl" | "oc" => kubectl_commands(call.arguments),
            _ => return Ok(None),
        };
        if commands.is_empty() {
            return Ok(None);
        }
        let printed = self.each_reading(&commands, |walker, command| {
            walker.subshell(|walker| {
                walker.state = State::remote();
                walker.run(command, call.input, Some(call.index))
            })
        })?;
        // A Compose service usually has the project's files, and so its tasks.
        let is_compose =
            call.program.ends_with("compose") || call.arguments.contains(&"compose".into());
        if is_compose
            && commands[0].first().is_some_and(|program| listed(TASK_RUNNERS, program.text()))
        {
            self.run_indirectly(&commands[0], None, call.index)?;
        }
        Ok(Some(Value::unknown_from([&printed])))
    }
}

/// The command after the image, container or service, in each reading of the options.
fn docker_commands(program: &str, arguments: &[Value]) -> Vec<Vec<Value>> {
    for reading in Arguments::readings(arguments, OptionTable::of(program), true) {
        let rest = reading.operands.as_slice();
        let Some((verb, rest)) =
            rest.strip_prefix(&["container".into()]).unwrap_or(rest).split_first()
        else {
            continue;
        };
        if verb.text() == "compose" && !program.ends_with("compose") {
            return docker_commands("docker-compose", rest);
        }
        if let Some(table) =
            OptionTable::find(program, verb.text()).filter(|_| !verb.text().is_empty())
        {
            return Arguments::readings(rest, table, true).iter().map(container_command).collect();
        }
    }
    Vec::new()
}

fn container_command(parsed: &Arguments) -> Vec<Value> {
    let words = parsed.operands.get(1..).unwrap_or_default();
    // Compose splits an entry point into words, and Podman takes a JSON list.
    let entry_point = parsed.value("--entrypoint").into_iter().flat_map(|entry| {
        let words = entry.text().split([' ', '[', ']', ',', '"']).filter(|word| !word.is_empty());
        words.map(|word| entry.derive(word))
    });
    let image = parsed
        .operands
        .first()
        .and_then(|image| image.text().rsplit('/').next()?.split(':').next());
    let tool = image.filter(|name| {
        listed(TOOL_IMAGES, name)
            && !parsed.has("--entrypoint")
            && words.first() != Some(&(*name).into())
    });
    entry_point
        .chain(tool.map(Value::from))
        .chain(words.strip_prefix(&["--".into()]).unwrap_or(words).iter().cloned())
        .collect()
}

fn kubectl_commands(arguments: &[Value]) -> Vec<Vec<Value>> {
    let runs = |word: &Value| listed("exec run debug rsh", word.text());
    if let Some(at) = arguments.iter().position(|word| word.text() == "--") {
        let (own, command) = (&arguments[..at], &arguments[at + 1..]);
        return Vec::from_iter(own.iter().any(runs).then(|| command.to_vec()));
    }
    // The older form has no `--`: the command follows the verb and the pod.
    let after_operand =
        |words: &[Value]| Arguments::parse_leading(words, OptionTable::of("kubectl")).operands;
    match after_operand(arguments).split_first() {
        Some((verb, rest)) if listed("exec rsh", verb.text()) => {
            vec![after_operand(after_operand(rest).get(1..).unwrap_or_default())]
        }
        _ => Vec::new(),
    }
}
