//! Files with credentials that `git add` would stage.

use std::path::Path;

use tenter_shell::{Command, Effect, Value, join_path, listed};

use super::{Git, Repository};
use crate::AnalyzedCall;
use crate::resolve::{below, nearest_entries, normalize, real_path};

/// How many entries are looked at before deciding that no credentials could be staged.
const MAX_STAGED_ENTRIES: usize = 1_000;

/// Git is asked only when a file with a credential's name is there to be staged.
pub(in crate::guard) fn credentials_staged(call: &AnalyzedCall<'_>) -> Option<String> {
    let stages = |(command, git): &(&Command, Git)| {
        (command.via.is_none() || git.arguments.operands.iter().all(Value::is_known))
            && matches!(git.subcommand.text(), "add" | "stage")
            && !git.arguments.has("-n --dry-run -u --update -p --patch")
    };
    let local = call.commands.iter().filter(|command| !command.remote);
    let mut adds = local.filter_map(|command| Some((command, Git::of(command)?))).filter(stages);
    adds.find_map(|(command, git)| {
        if !(Repository { call, folder: &git.folder }).has_time() {
            return Some(command.source.clone());
        }
        let file = staged_credential(call, &git)?;
        Some(format!("{} (with {})", command.source, tenter_shell::excerpt(&file)))
    })
}

/// Most of a project's files are of these kinds, and need not meet every pattern.
fn is_source(path: &str) -> bool {
    const KINDS: &str = "c cc cpp cs css go h html java js jsx kt md php png py rb rs rst scss sh svg swift ts tsx vue";
    path.rsplit_once('.').is_some_and(|(_, kind)| listed(KINDS, kind))
}

fn staged_credential(call: &AnalyzedCall<'_>, git: &Git) -> Option<String> {
    let rule = crate::guard::named("credentials.read")?;

    let is_wide =
        |operand: &Value| operand.glob || !operand.is_known() || operand.text().starts_with(':');
    let operands = &git.arguments.operands;
    let folder = real_path(git.folder.as_ref());
    let project = call.context.root_of(&folder);
    let roots = match operands.is_empty() || operands.iter().any(is_wide) {
        true if below(&folder, project).is_some() => vec![project.to_owned()],
        true => vec![folder.clone()],
        false => operands
            .iter()
            .take(32)
            .map(|operand| real_path(join_path(&folder, operand.text()).as_ref()))
            .collect(),
    };
    let is_in_roots = |path: &String| roots.iter().any(|root| below(path, root).is_some());
    let written =
        call.writes().filter(|file| matches!(file.effect, Effect::Write | Effect::Overwrite));
    let written = written.map(|file| file.real.clone()).filter(is_in_roots);
    let present = roots.iter().flat_map(|root| nearest_entries(root, MAX_STAGED_ENTRIES));
    let is_credential = |path: &String| {
        !is_source(path) && rule.lists(rule.read, path, call) && !Path::new(path).is_dir()
    };
    let candidates: Vec<_> = present.chain(written).filter(is_credential).take(64).collect();
    if candidates.is_empty() || git.arguments.has("-f --force") {
        return candidates.into_iter().next();
    }
    let paths = candidates.iter().map(String::as_str);
    let ask = |command: &[&str]| {
        Repository { call, folder: &folder }
            .ask(&command.iter().copied().chain(paths.clone()).collect::<Vec<_>>())
            .unwrap_or_default()
    };
    let harmless = [ask(&["check-ignore", "--"]), ask(&["ls-files", "-z", "--"])].concat();
    let harmless: Vec<_> =
        harmless.iter().map(|path| normalize(&join_path(&folder, path))).collect();
    candidates.iter().find(|path| !harmless.contains(path)).cloned()
}
