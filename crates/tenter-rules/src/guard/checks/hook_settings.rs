//! Files that agents often have reason to change, and in which a few settings switch hooks off.

use std::fs;

use tenter_hooks::Action;

use crate::guard::patterns;
use crate::{AnalyzedCall, FileUse};

/// Path patterns, one to a line, and the settings in such files, in lower case.
const SETTINGS: [(&str, &[&str]); 2] = [
    // VS Code. A key may also be nested under `chat`, so its last part counts.
    (
        "**/.vscode/settings.json\n*.code-workspace\ndevcontainer.json\n.devcontainer.json\n\
         **/Code*/User/settings.json\n**/Code*/User/profiles/*/settings.json\n\
         **/.vscode-server*/data/*/settings.json",
        &["usehooks", "hookfileslocations", "useclaudehooks"],
    ),
    // Qwen Code takes its own variables from the nearest of these.
    (".env", &["qwen_code_safe_mode", "qwen_code_simple"]),
];

const MAX_FILE_BYTES: u64 = 1 << 20;

pub(in crate::guard) fn hook_setting_changed(call: &AnalyzedCall<'_>) -> Option<String> {
    let changes_a_setting = |file: &&FileUse| {
        SETTINGS.iter().any(|(files, keys)| {
            let is_listed = |path| patterns(files, call).any(|pattern| pattern.matches(path));
            file.spellings().any(is_listed) && changes_any(keys, file, call)
        })
    };
    call.writes().find(changes_a_setting).map(FileUse::part)
}

fn changes_any(keys: &[&str], file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
    let names_a_key = |text: &str| keys.iter().any(|key| text.contains(key));
    let (text, mut others) = (text_of(call), call.reads().filter(|read| read.real != file.real));
    // An edit can replace a value and name no key.
    let is_a_bare_value = |line: &str| {
        let is_another_setting = line.contains("\":") && !line.contains("hooks");
        ["true", "false"].iter().any(|flag| line.contains(flag)) && !is_another_setting
    };
    names_a_key(&text)
        || others.any(|source| names_a_key(&content(source)))
        || text.lines().any(is_a_bare_value) && names_a_key(&content(file))
}

/// What the call writes or runs, the commands of its scripts included, in lower case.
fn text_of(call: &AnalyzedCall<'_>) -> String {
    let written = call.tool.actions.iter().filter_map(|action| match action {
        Action::Write { text, .. } | Action::Run { command: text, .. } => Some(text.as_str()),
        _ => None,
    });
    let words = call.commands.iter().flat_map(|command| command.words.iter().chain(&command.input));
    written.chain(words.map(|word| word.text())).collect::<Vec<_>>().join("\n").to_lowercase()
}

/// In lower case. A pipe or a device is not opened.
fn content(file: &FileUse) -> String {
    let is_small =
        fs::metadata(&file.real).is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES);
    let bytes = is_small.then(|| fs::read(&file.real).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).to_lowercase()
}
