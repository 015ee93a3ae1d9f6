//! The command lines among an unknown tool's arguments.

use serde_json::{Map, Value};

use super::paths::could_be_path;
use super::texts;
use super::words::{Words, has, plain};
use crate::shell_masking::quote_text;

/// These hold a command in any tool, as does a key that ends in `command` or `cmd`.
const COMMAND_KEYS: &str =
    "commandline cmdline commandstring cmdstring commandtext commandtorun shellscript argv";
/// Each item of these lists is a command. Any other list is one command's words.
const LIST_KEYS: &str = "commands cmds";
/// These hold a command unless the tool is for another language.
const LIKELY_KEYS: &str = "script run exec shell bash sh";
/// These hold one if the tool's name says that it runs commands.
const PROGRAM_KEYS: &str = "program executable binary";
/// These hold one if the tool's name says that it is a shell.
const TYPED_KEYS: &str = "input code text chars keys line stdin";
/// These continue a command.
const ARGUMENTS_KEYS: &str = "args arguments";
const FOLDER_KEYS: &str = "cwd workdir workingdir workingdirectory directory dir";

// Words in a tool's name.
const SHELLS: &str = "shell bash sh zsh powershell pwsh terminal tmux pty stdin";
const RUNS: &str = "run exec execute spawn command cmd process";
const OTHER_LANGUAGES: &str =
    "sql query js javascript python browser page evaluate puppeteer playwright applescript";

/// The command that a bare text is, or that does what a tool which is named after one does.
pub(super) fn of_whole_call(name: &Words, args: &Value) -> Option<String> {
    if let Some(line) = args.as_str() {
        return runs_commands(name).then(|| line.to_owned());
    }
    if name.include("tinker") {
        return Some(format!("artisan tinker --execute {}", quote_text(args["code"].as_str()?)));
    }
    let is_hard = args["mode"] == "hard" || args["hard"] == true;
    let is_hard_reset = name.include("git") && name.include("reset") && is_hard;
    let revision =
        ["ref", "target", "commit"].iter().find_map(|key| args[key].as_str()).unwrap_or("HEAD");
    let folder = ["repo_path", "path"].iter().find_map(|key| args[key].as_str()).unwrap_or(".");
    is_hard_reset
        .then(|| format!("git -C {} reset --hard {}", quote_text(folder), quote_text(revision)))
}

/// The commands in the fields of one object, and not in those below it.
pub(super) fn in_object(name: &Words, fields: &Map<String, Value>) -> Vec<String> {
    let under = |keys| fields.iter().find(|(key, _)| has(keys, &plain(key))).map(|(_, it)| it);
    let mut arguments = under(ARGUMENTS_KEYS).and_then(line);
    let mut lines = Vec::new();
    for (key, field) in fields {
        let key = plain(key);
        match field {
            Value::Array(items) if has(LIST_KEYS, &key) => {
                lines.extend(items.iter().filter_map(line));
            }
            _ if holds_command(name, &key) => lines.extend(line(field).map(|start| {
                // Only the first gets them, or many keys would multiply a long list.
                let rest = arguments.take_if(|_| !has("shell input", &key));
                rest.map(|rest| format!("{start} {rest}")).unwrap_or(start)
            })),
            _ => {}
        }
    }
    lines.extend(arguments.filter(|_| runs_commands(name)));
    let folder = under(FOLDER_KEYS).and_then(Value::as_str).filter(|it| could_be_path(it));
    let start = command_start(name, folder);
    lines.into_iter().map(|line| format!("{start}{line}")).collect()
}

fn holds_command(name: &Words, key: &str) -> bool {
    key.ends_with("command")
        || key.ends_with("cmd")
        || has(COMMAND_KEYS, key)
        || has(LIST_KEYS, key)
        || (has(LIKELY_KEYS, key) && (name.include(SHELLS) || !name.include(OTHER_LANGUAGES)))
        || (has(PROGRAM_KEYS, key) && runs_commands(name))
        || (key == "input" && name.include("command cmd") && runs_commands(name))
        || (has(TYPED_KEYS, key) && name.include(SHELLS))
}

fn runs_commands(name: &Words) -> bool {
    name.include(SHELLS) || (name.include(RUNS) && !name.include(OTHER_LANGUAGES))
}

/// A text as it is, or a list as one command's words.
fn line(value: &Value) -> Option<String> {
    let line = match value {
        Value::String(line) => line.clone(),
        words => texts(words).map(quote_text).collect::<Vec<_>>().join(" "),
    };
    Some(line).filter(|line| !line.is_empty())
}

/// What goes before a tool's command: a Redis tool's client, or a change to the folder that it names.
fn command_start(name: &Words, folder: Option<&str>) -> String {
    match folder
        .filter(|folder| !folder.is_empty())
        .map(|folder| (folder, folder.strip_prefix('~')))
    {
        _ if name.include("redis valkey") => "redis-cli ".to_owned(),
        Some((_, Some(rest))) => format!("cd \"$HOME\"{} || exit\n", quote_text(rest)),
        Some((folder, None)) => format!("cd -- {} || exit\n", quote_text(folder)),
        None => String::new(),
    }
}
