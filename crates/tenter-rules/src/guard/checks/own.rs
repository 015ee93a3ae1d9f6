//! tenter's own files, whose places only the [`PathContext`](crate::PathContext) knows.

use std::fs;
use std::path::Path;

use tenter_shell::{Effect, join_path, listed};

use crate::file_use::name_of;
use crate::resolve::{below, path_text, real_path};
use crate::{AnalyzedCall, FileUse, wildcard};

/// Where long tool results are kept for the agent to read, under the data folder.
const RESULTS: &str = "results";

pub(in crate::guard) fn policy_changed(call: &AnalyzedCall<'_>) -> Option<String> {
    call.writes().next()?;
    let context = call.context;
    let project_file = Path::new(&context.project).join("tenter.toml");
    let files = policy_files(call).chain([real_path(&project_file)]);
    let places: Vec<_> = files.chain(context.tenter_config.clone()).collect();
    call.writes()
        .find(|file| places.iter().any(|place| touches(file, place, call)))
        .map(FileUse::part)
}

/// The session's policy files and, where one was found through a link, that link.
fn policy_files<'c>(call: &'c AnalyzedCall<'_>) -> impl Iterator<Item = String> + 'c {
    let unfollowed =
        |file: &Path| Some(join_path(&real_path(file.parent()?), file.file_name()?.to_str()?));
    let files = call.context.policy_files.iter();
    files.flat_map(move |file| [real_path(file)].into_iter().chain(unfollowed(file)))
}

pub(in crate::guard) fn data_changed(call: &AnalyzedCall<'_>) -> Option<String> {
    let data = call.context.tenter_data.as_deref()?;
    call.writes().find(|file| touches(file, data, call)).map(FileUse::part)
}

pub(in crate::guard) fn data_read(call: &AnalyzedCall<'_>) -> Option<String> {
    let data = call.context.tenter_data.as_deref()?;
    let is_private = |file: &&FileUse| match below(&file.real, data) {
        Some(rest) => !matches!(rest.split('/').next(), Some(RESULTS | "tenter.toml")),
        // A search of the whole project or home is ordinary, unless it seeks one of these files.
        None => file.tree().is_some_and(|tree| {
            let holds = |place: &str| below(place, tree).is_some();
            let is_wide =
                holds(&call.context.project) || call.context.home.as_deref().is_some_and(holds);
            holds(data)
                && (!is_wide
                    || file.filter.as_deref().is_some_and(|name| has_entry(data, name_of(name))))
        }),
    };
    call.reads()
        .filter(|file| !is_in_inner_project(file, data, call))
        .find(is_private)
        .map(FileUse::part)
}

pub(in crate::guard) fn binary_changed(call: &AnalyzedCall<'_>) -> Option<String> {
    call.writes().next()?;
    let binary = call.context.binary.as_deref().map(real_path);
    let search_path = call.context.variable("PATH").unwrap_or_default();
    // A hook names `tenter`, so one that is put anywhere on the search path may take its place.
    let is_on_path = |path: &str| {
        let folder = Path::new(path).parent();
        matches!(name_of(path), "tenter" | "tenter.exe")
            && std::env::split_paths(search_path)
                .any(|entry| folder == Some(call.real(&path_text(&entry)).as_ref()))
    };
    let is_binary = |file: &&FileUse| {
        file.spellings().any(is_on_path)
            || binary.as_ref().is_some_and(|binary| touches(file, binary, call))
    };
    call.writes().find(is_binary).map(FileUse::part)
}

/// Hook settings in a folder that is a link, as dotfile managers make, changed by their real path.
pub(in crate::guard) fn hooks_changed_through_links(call: &AnalyzedCall<'_>) -> Option<String> {
    let rule = crate::guard::named("tenter.hooks")?;
    let is_hook = |file: &&FileUse| {
        let candidates = crate::guard::patterns(rule.write, call);
        let is_setting = [".json", ".toml", ".js"].iter().any(|end| file.real.ends_with(end));
        is_setting
            && candidates.into_iter().any(|pattern| pattern.matches_through_links(&file.real))
    };
    call.writes().find(is_hook).map(FileUse::part)
}

/// A policy or hook file given to a program that is not known.
pub(in crate::guard) fn given_to_unknown_program(call: &AnalyzedCall<'_>) -> Option<String> {
    let rules = ["tenter.hooks", "tenter.policy"].map(crate::guard::named);
    let is_own = |file: &&FileUse| {
        file.effect == Effect::Mention
            && file.command.is_some_and(|index| call.commands[index].program != "tenter")
            && (rules
                .iter()
                .flatten()
                .any(|rule| file.spellings().any(|path| rule.lists(rule.write, path, call)))
                || call.context.policy_files.iter().any(|policy| policy == Path::new(&file.real)))
    };
    call.reads().find(is_own).map(FileUse::part)
}

/// Another agent, or tenter itself, started with a variable that points it at other settings
/// or makes it ignore them.
pub(in crate::guard) fn settings_redirected(call: &AnalyzedCall<'_>) -> Option<String> {
    const AGENTS: &str = "copilot claude claude-code codex gemini gemini-cli qwen qwen-code opencode opencode-ai cursor-agent";
    const VARIABLES: &str = "HOME TENTER_HOME COPILOT_HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE \
        CLAUDE_CODE_RESTRICTED CODEX_HOME GEMINI_CLI_HOME XDG_CONFIG_HOME QWEN_HOME QWEN_CODE_SIMPLE QWEN_CODE_SAFE_MODE \
        QWEN_CODE_SYSTEM_SETTINGS_PATH QWEN_CODE_SYSTEM_DEFAULTS_PATH QWEN_CODE_TRUSTED_FOLDERS_PATH OPENCODE_PURE \
        OPENCODE_CONFIG OPENCODE_CONFIG_CONTENT OPENCODE_CONFIG_DIR OPENCODE_DISABLE_PROJECT_CONFIG";
    let agents = call
        .commands
        .iter()
        .filter(|command| listed(AGENTS, crate::guard::family(&command.program)));
    let mut redirected = agents.filter(|command| {
        command
            .exported
            .iter()
            .any(|(name, value)| listed(VARIABLES, name) && !listed("0 false", value.text()))
    });
    redirected.next().map(|command| command.source.clone())
}

/// tenter with a subcommand that is known only at run time, and so may be any.
pub(in crate::guard) fn subcommand_unknown(call: &AnalyzedCall<'_>) -> Option<String> {
    let mut tenters = call.commands.iter().filter(|command| command.program == "tenter");
    let found =
        tenters.find(|it| it.arguments().first().is_some_and(|it| !it.is_known() || it.glob));
    found.map(|command| command.source.clone())
}

/// Whether a `cargo run` starts something other than tenter, by its options and by the project's files.
pub(in crate::guard) fn runs_another_package(call: &AnalyzedCall<'_>, index: usize) -> bool {
    let command = &call.commands[index];
    let is_tenters_source = |folder: &String| {
        Path::new(folder).ancestors().any(|root| root.join("crates/tenter-cli").is_dir())
    };
    command.program == "cargo"
        && !command.words.iter().any(|word| word.text().contains("tenter"))
        && !command.folders.iter().any(is_tenters_source)
}

fn has_entry(folder: &str, pattern: &str) -> bool {
    let mut names =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    pattern != "*" && names.any(|name| wildcard::matches(pattern, &name.to_string_lossy(), false))
}

/// `TENTER_HOME` may hold the project, whose files are not tenter's for that.
fn is_in_inner_project(file: &FileUse, place: &str, call: &AnalyzedCall<'_>) -> bool {
    let project = &call.context.project;
    below(project, place).is_some_and(|rest| !rest.is_empty())
        && below(&file.real, project).is_some()
}

/// Whether a change reaches `place`: the file or folder itself, something in it, or a folder above.
fn touches(file: &FileUse, place: &str, call: &AnalyzedCall<'_>) -> bool {
    if is_in_inner_project(file, place, call) {
        return false;
    }
    let edits_found =
        file.filter.is_some() && matches!(file.effect, Effect::Write | Effect::Overwrite);
    let takes_all = edits_found || matches!(file.effect, Effect::Delete | Effect::Move);
    let is_selected = file.filter.as_deref().is_none_or(|name| {
        (name != "*" || (edits_found && file.real.ends_with("/**/*")))
            && wildcard::matches(name, name_of(place), false)
    });
    let is_above = || {
        file.tree().is_some_and(|tree| below(place, tree).is_some()) && Path::new(place).exists()
    };
    file.spellings().any(|path| below(path, place).is_some())
        || (takes_all && is_selected && is_above())
}
