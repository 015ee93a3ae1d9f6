//! Programs whose output can be told from their arguments.

use super::{Followed, Invocation};
use crate::syntax::unescape;
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Arguments, Value};

/// Programs whose arguments are never files that they open.
const FILELESS: &str = "false test [ sleep seq expr let wait kill pkill killall pgrep ps type whoami id uname \
    hostname tr help man history shopt ulimit umask break continue jobs clear tput nproc unalias hash";

/// Programs that print the code which sets a shell up for them, and the words that ask for it.
const SHELL_SETUPS: [(&str, &str); 10] = [
    ("pyenv rbenv nodenv goenv jenv plenv zoxide starship", "init virtualenv-init"),
    ("conda mamba micromamba", "shell shell.bash shell.zsh shell.posix"),
    ("mise rtx direnv", "activate env export hook"),
    ("opam fnm docker-machine poetry", "env"),
    ("brew devbox", "shellenv"),
    ("minikube", "docker-env"),
    ("kubectl helm gh docker npm", "completion"),
    ("rustup", "completions"),
    ("pixi", "shell-hook"),
    ("luarocks", "path"),
];

/// What `env` prints.
pub(super) fn environment() -> Value {
    let mut listing = Value::unknown();
    listing.environment = true;
    listing
}

impl Walker<'_> {
    /// Such code is the tool's own, like a script on disk. It counts as a change of `PATH`.
    pub(super) fn shell_setup(&mut self, call: &Invocation<'_>) -> Followed {
        let verb = call.arguments.first().map_or("", Value::text);
        let is_setup = match call.program {
            "ssh-agent" | "dircolors" => {
                call.arguments.iter().all(|word| word.text().starts_with('-'))
            }
            program => SHELL_SETUPS
                .iter()
                .any(|(programs, verbs)| listed(programs, program) && listed(verbs, verb)),
        };
        let runs_command = call.arguments.iter().any(|word| word.text() == "--");
        Ok((is_setup && !runs_command).then(|| "PATH=\0\n".into()))
    }

    pub(super) fn printer(&mut self, call: &Invocation<'_>) -> Followed {
        let operand =
            || Arguments::parse(call.arguments, "").operands.into_iter().next().unwrap_or_default();
        let line = |value: Value| value.derive(&format!("{}\n", value.text()));
        Ok(Some(match call.program {
            "echo" => echo(call.arguments),
            "printf" => self.printf(call.arguments)?,
            "yes" if call.arguments.is_empty() => "y\n\0".into(),
            "yes" => Value::join(&[echo(call.arguments), Value::unknown()], ""),
            "pwd" => line(self.scalar("PWD")),
            "which" => line(self.locate(&operand())),
            "uv" | "poetry" | "pipenv" if finds_python(call.arguments) => "\0/python\n".into(),
            "realpath" | "readlink" => line(operand()),
            "dirname" => {
                let path = operand();
                let folder =
                    path.text().trim_end_matches('/').rsplit_once('/').map(|(folder, _)| folder);
                let here = if path.is_known() { "." } else { "\0" };
                line(path.derive(
                    folder.map_or(here, |folder| if folder.is_empty() { "/" } else { folder }),
                ))
            }
            "basename" if call.arguments.len() == 1 => {
                let path = operand();
                line(path.derive(
                    path.text().trim_end_matches('/').rsplit('/').next().unwrap_or_default(),
                ))
            }
            "basename" => Value::unknown(),
            "mktemp" => line(self.temporary(call)),
            "printenv" if call.arguments.is_empty() => environment(),
            "printenv" => line(self.scalar(operand().text())),
            program if listed(FILELESS, program) => Value::unknown_from(call.input),
            _ => return Ok(None),
        }))
    }

    /// Where the search path has a program. One that is not there keeps its name.
    pub(super) fn locate(&mut self, program: &Value) -> Value {
        let search_path = (self.context.variable)("PATH").unwrap_or_default();
        let mut files =
            std::env::split_paths(&search_path).map(|folder| folder.join(program.text()));
        let found = files.find(|file| file.is_file());
        found.map_or_else(|| program.clone(), |file| program.derive(&file.to_string_lossy()))
    }

    fn temporary(&mut self, call: &Invocation<'_>) -> Value {
        let parsed = Arguments::parse(call.arguments, "-p --suffix");
        let path = match (parsed.value("-p --tmpdir"), parsed.operands.first()) {
            (Some(folder), _) => format!("{}/tmp.XXXXXX", folder.text()),
            (None, Some(template)) if !parsed.has("-t --tmpdir") => template.text().to_owned(),
            _ => format!("/tmp/tmp.XXXXXX{}", call.index),
        };
        // Wherever it is, a script's temporary file is its own, and an unknown path raises no objection there.
        let is_elsewhere = self.in_script() && !path.starts_with("/tmp/tmp.XXXXXX");
        let path = if is_elsewhere { Value::unknown() } else { path.as_str().into() };
        if parsed.has("-d --directory") {
            self.note_folder(&path);
        }
        path
    }

    fn printf(&mut self, arguments: &[Value]) -> Printed {
        let parsed = Arguments::parse_leading(arguments, "-v");
        let Some((format, mut rest)) = parsed.operands.split_first() else {
            return Ok(Value::default());
        };
        // A NUL separates items, as for `xargs -0`.
        let template = unescape(format.text(), '\n');
        let mut text = String::new();
        loop {
            self.budget.bytes(template.len())?;
            let unused = rest.len();
            format_once(&template, &mut rest, &mut text);
            if rest.is_empty() || rest.len() == unused {
                break;
            }
        }
        let mut printed = Value::from(text.as_str());
        parsed.operands.iter().for_each(|operand| printed.inherit(operand));
        match parsed.value("-v") {
            Some(name) => self.set(name.text(), &[printed], false).map(|()| Value::default()),
            None => Ok(printed),
        }
    }
}

/// Whether a Python project's tool is asked where its interpreter is.
fn finds_python(arguments: &[Value]) -> bool {
    let words: Vec<_> = arguments.iter().map(Value::text).collect();
    matches!(words[..], ["python", "find", ..] | ["env", "info", "-e" | "--executable"] | ["--py"])
}

fn format_once(template: &str, arguments: &mut &[Value], text: &mut String) {
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        let length = after
            .find(|c: char| c.is_ascii_alphabetic() || c == '%')
            .map_or(after.len(), |at| at + 1);
        rest = &after[length..];
        if &after[..length] == "%" {
            text.push('%');
            continue;
        }
        let argument = arguments.split_off_first().map_or("", Value::text);
        match &after[..length] {
            "s" | "d" => text.push_str(argument),
            "b" => text.push_str(&unescape(argument, '\n')),
            _ => text.push(crate::UNKNOWN),
        }
    }
    text.push_str(rest);
}

fn echo(arguments: &[Value]) -> Value {
    let is_option = |word: &&Value| listed("-n -e -E -ne -en", word.text());
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter: char| options.iter().any(|option| option.text().contains(letter));
    let joined = Value::join(words, " ");
    let text = if has('e') { unescape(joined.text(), '\n') } else { joined.text().to_owned() };
    joined.derive(&(text + if has('n') { "" } else { "\n" }))
}
