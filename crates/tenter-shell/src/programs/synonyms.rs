//! Other ways to write the same command, such as `npm run-script` for `npm run`.

use super::tasks::is_script_shorthand;
use crate::value::listed;
use crate::{Arguments, Command, OptionTable, Value};

/// Programs, and groups of subcommands that mean the same to them. `|` separates the members of a group.
#[rustfmt::skip]
const GROUPS: &[(&str, &[&str])] = &[
    ("npm", &["run|run-script|rum|urn", "test|t|tst|run test|run-script test", "start|run start|run-script start", "install|i|add|in|ins|inst", "uninstall|un|remove|rm|r", "exec|x"]),
    ("pnpm", &["run|run-script", "test|t|tst|run test", "install|i", "remove|rm|uninstall|un"]),
    ("composer", &["run|run-script", "install|i", "update|u|upgrade"]),
    ("docker podman nerdctl", &[
        "run|container run", "create|container create", "exec|container exec", "kill|container kill", "stop|container stop",
        "rm|container rm|container remove", "ps|container ls|container ps|container list", "rmi|image rm|image remove|image rmi",
        "images|image ls|image list", "push|image push", "build|image build|buildx build", "volume rm|volume remove",
        "stack rm|stack remove|stack down", "service rm|service remove",
    ]),
];

impl Command {
    /// The other lists of arguments with which the program does the same.
    pub fn synonyms(&self) -> Vec<Vec<Value>> {
        let groups = GROUPS.iter().find(|(programs, _)| listed(programs, &self.program));
        if groups.is_none() && !listed("yarn bun", &self.program) {
            return Vec::new();
        }
        let operands =
            Arguments::parse_leading(self.arguments(), OptionTable::of(&self.program)).operands;
        let options = &self.arguments()[..self.arguments().len() - operands.len()];
        let with = |verb: &str, replaced: usize| {
            let verb: Vec<_> = verb.split_whitespace().map(Value::from).collect();
            [options, &verb, &operands[replaced..]].concat()
        };
        let starts_with = |verb: &&str| {
            verb.split(' ')
                .enumerate()
                .all(|(at, word)| operands.get(at).is_some_and(|given| given.text() == word))
        };
        let mut synonyms = Vec::new();
        for group in groups.map_or(&[][..], |(_, groups)| groups) {
            if let Some(given) = group.split('|').find(starts_with) {
                let others = group.split('|').filter(|other| *other != given);
                synonyms.extend(others.map(|other| with(other, given.split(' ').count())));
            }
        }
        match operands.as_slice() {
            [verb, name, ..]
                if listed("run run-script", verb.text())
                    && is_script_shorthand(&self.program, name) =>
            {
                synonyms.push(with("", 1))
            }
            [name, ..] if is_script_shorthand(&self.program, name) => {
                synonyms.extend([with("run", 0), with("run-script", 0)])
            }
            _ => {}
        }
        synonyms
    }
}
