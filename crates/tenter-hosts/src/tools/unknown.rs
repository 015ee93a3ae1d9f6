//! The SQL, commands, paths and addresses among the arguments of a tool that no host's table has.

use serde_json::Value;
use tenter_hooks::{Action, ArgumentKind};

use super::Patch;

// Keys are compared in lower case, without `_` and `-`.
const SQL_KEYS: &str = "sql sqlquery sqlstatement sqlstatements sqltext statement statements stmt query queries cql ddl";
const COMMAND_KEYS: &str =
    "command commands cmd commandline cmdline shellcommand bashcommand terminalcommand";
const PATH_KEYS: &str = "path paths file files filepath filepaths filename relativepath absolutepath pathinproject directory \
    dir dirpath directorypath folder folderpath targetfile targetfiles targetdirectory notebookpath targetnotebook";
/// With one of these, a path is written to, whatever the tool is called.
const CONTENT_KEYS: &str =
    "content contents filetext newstring newstr newtext newcode codeedit edits";
const PATCH_KEYS: [&str; 5] = ["input", "patch", "patchText", "patch_text", "diff"];
const URL_KEYS: &str = "url urls uri uris href endpoint baseurl";
const FOLDER_KEYS: &str = "cwd workdir workingdir workingdirectory directory dir";
const SOURCE_KEYS: &str = "source src from sourcepath oldpath";
const DESTINATION_KEYS: &str = "destination dest to target destinationpath targetpath newpath";
/// With one of these, a path is in a service and not on this machine.
const REMOTE_KEYS: &str =
    "owner repo repository bucket url uri method endpoint host hostname projectid containerid";

/// A longer text is content, whatever its key says.
const MAX_PATH_BYTES: usize = 1024;

// Words in a tool's name.
const SEARCHES: &str = "search docs documentation lookup resolve ask explain";
const SHELLS: &str = "shell bash sh zsh terminal";
const DELETES: &str = "delete remove rm rmdir unlink trash";
const MOVES: &str = "move mv rename";
const WRITES: &str =
    "write edit create update save append replace insert patch overwrite put copy cp";
const LISTS: &str = "list ls tree stat info exists glob";

pub(super) fn suggested_actions(tool: &str, args: &Value) -> Vec<Action> {
    let name = name_words(tool);
    let mut actions = Vec::from_iter(
        same_command(&name, args)
            .map(|text| Action::Argument { kind: ArgumentKind::Command, text }),
    );
    actions.extend(patched_files(args));
    collect(&name, args, &mut actions);
    actions
}

/// The files of a patch in `apply_patch`'s format, which many tools take under other names.
fn patched_files(args: &Value) -> impl Iterator<Item = Action> {
    let texts = PATCH_KEYS.iter().map(|key| &args[key]).chain([args]).filter_map(Value::as_str);
    let patches = texts.filter(|text| text.trim_start().starts_with("***"));
    patches.flat_map(|text| Patch(text).actions().unwrap_or_default()).filter_map(|action| {
        let (kind, path) = match action {
            Action::Write { path, .. } => (ArgumentKind::WritePath, path),
            Action::Delete { path } => (ArgumentKind::DeletePath, path),
            _ => return None,
        };
        Some(Action::Argument { kind, text: path.to_string_lossy().into_owned() })
    })
}

/// `serde_json` limits how deep this goes.
fn collect(name: &[String], value: &Value, actions: &mut Vec<Action>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(name, item, actions)),
        Value::Object(fields) => {
            let plain = |key: &str| key.replace(['_', '-'], "").to_ascii_lowercase();
            let is_remote = fields.keys().any(|key| has(REMOTE_KEYS, &plain(key)));
            let has_content = fields.keys().any(|key| has(CONTENT_KEYS, &plain(key)));
            for (key, field) in fields {
                match kind_of(name, &plain(key), is_remote, has_content) {
                    Some(ArgumentKind::Command) => {
                        let start = command_start(
                            name,
                            fields
                                .iter()
                                .find(|(key, _)| has(FOLDER_KEYS, &plain(key)))
                                .and_then(|(_, folder)| folder.as_str()),
                        );
                        for line in command_lines(key, field, &value["args"]) {
                            actions.push(Action::Argument {
                                kind: ArgumentKind::Command,
                                text: format!("{start}{line}"),
                            });
                        }
                    }
                    Some(kind @ ArgumentKind::Url) => actions.extend(
                        texts(field)
                            .filter(|text| could_be_address(text))
                            .map(|text| Action::Argument { kind, text: text.to_owned() }),
                    ),
                    Some(kind) => actions.extend(
                        texts(field)
                            .filter(|text| kind == ArgumentKind::Sql || could_be_path(text))
                            .map(|text| Action::Argument { kind, text: text.to_owned() }),
                    ),
                    None => {}
                }
                collect(name, field, actions);
            }
        }
        _ => {}
    }
}

fn kind_of(name: &[String], key: &str, is_remote: bool, has_content: bool) -> Option<ArgumentKind> {
    let says = |words| name.iter().any(|word| has(words, word));
    let is_path = has(PATH_KEYS, key) || (key == "targetpath" && !says(MOVES));
    Some(match key {
        "query" | "queries" if says(SEARCHES) => return None,
        _ if has(SQL_KEYS, key) => ArgumentKind::Sql,
        _ if has(COMMAND_KEYS, key) || (has("script input code", key) && says(SHELLS)) => {
            ArgumentKind::Command
        }
        _ if has(URL_KEYS, key) => ArgumentKind::Url,
        _ if is_remote => return None,
        _ if has(DESTINATION_KEYS, key) && (says(MOVES) || says("copy cp")) => {
            ArgumentKind::WritePath
        }
        _ if (is_path || has(SOURCE_KEYS, key)) && says(MOVES) => ArgumentKind::DeletePath,
        _ if (is_path || has(SOURCE_KEYS, key)) && says("copy cp") => ArgumentKind::ReadPath,
        _ if !is_path => return None,
        _ if says(DELETES) => ArgumentKind::DeletePath,
        _ if says(WRITES) || has_content => ArgumentKind::WritePath,
        _ if says(LISTS) => return None,
        _ => ArgumentKind::ReadPath,
    })
}

/// `commands` holds lines. Under any other key a list is one command's words, which `args` continues.
fn command_lines(key: &str, command: &Value, arguments: &Value) -> Vec<String> {
    let start = match command {
        _ if key.eq_ignore_ascii_case("commands") => {
            return texts(command).map(str::to_owned).collect();
        }
        Value::String(line) => line.clone(),
        words => texts(words).map(quoted).collect::<Vec<_>>().join(" "),
    };
    let line = texts(arguments).fold(start, |line, word| format!("{line} {}", quoted(word)));
    Vec::from_iter((!line.is_empty()).then_some(line))
}

/// The command that does what a tool does, for tools that are named after one.
fn same_command(name: &[String], args: &Value) -> Option<String> {
    let says = |word| name.iter().any(|part| part == word);
    if says("tinker") {
        return Some(format!("artisan tinker --execute {}", quoted(args["code"].as_str()?)));
    }
    let is_hard_reset =
        says("git") && says("reset") && (args["mode"] == "hard" || args["hard"] == true);
    let revision =
        ["ref", "target", "commit"].iter().find_map(|key| args[key].as_str()).unwrap_or("HEAD");
    let folder = ["repo_path", "path"].iter().find_map(|key| args[key].as_str()).unwrap_or(".");
    is_hard_reset.then(|| format!("git -C {} reset --hard {}", quoted(folder), quoted(revision)))
}

/// What goes before a tool's command: a Redis tool's client, or a change to the folder that it names.
fn command_start(name: &[String], folder: Option<&str>) -> String {
    match folder
        .filter(|folder| !folder.is_empty())
        .map(|folder| (folder, folder.strip_prefix('~')))
    {
        _ if name.iter().any(|word| has("redis valkey", word)) => "redis-cli ".to_owned(),
        Some((_, Some(rest))) => format!("cd \"$HOME\"{} || exit\n", quoted(rest)),
        Some((folder, None)) => format!("cd -- {} || exit\n", quoted(folder)),
        None => String::new(),
    }
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn could_be_path(text: &str) -> bool {
    text.len() <= MAX_PATH_BYTES && !text.contains('\n') && !text.contains("://")
}

/// A route such as `/v1/users` and a resource such as `note://7` name no host.
fn could_be_address(text: &str) -> bool {
    match text.trim().split_once(":/") {
        Some((scheme, _)) => has("http https ws wss ftp ssh git", &scheme.to_ascii_lowercase()),
        None => {
            text.split('/').next().is_some_and(|host| host.trim_matches('.').contains(['.', ':']))
        }
    }
}

/// The text of a value, or the texts in a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).filter(|text| !text.is_empty())
}

/// The words of `fs-delete_file` or `deleteFile`, in lower case.
fn name_words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((after_lower && letter.is_ascii_uppercase()).then_some(' '));
        spaced.push(letter.to_ascii_lowercase());
        after_lower = letter.is_ascii_lowercase();
    }
    spaced.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_owned).collect()
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}
