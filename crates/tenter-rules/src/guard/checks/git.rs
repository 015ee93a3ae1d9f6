//! Checks that need to know a repository's files.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tenter_shell::{
    Arguments, Command, Effect, UNKNOWN, Value, git_valued_options, join_path, listed,
};

use super::places::is_disposable;
use crate::command_pattern::ParsedArgs;
use crate::file_use::name_of;
use crate::resolve::{below, nearest_entries, normalize, real_path};
use crate::{AnalyzedCall, FileUse};

/// How long git may take over all the questions about one call. A host lets the tool run when its hook is late.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);
/// How many entries are looked at before deciding that no credentials could be staged.
const MAX_STAGED_ENTRIES: usize = 1_000;

/// A git command, past its global options.
struct Git {
    folder: String,
    subcommand: Value,
    arguments: Arguments,
}

impl Git {
    fn of(command: &Command) -> Option<Self> {
        let global = (command.program == "git")
            .then(|| Arguments::parse_leading(command.arguments(), git_valued_options(None)))?;
        let start = command.folders.last()?.clone();
        let folder =
            global.values("-C").fold(start, |folder, next| join_path(&folder, next.text()));
        let (subcommand, rest) = global.operands.split_first()?;
        let arguments = Arguments::parse(rest, git_valued_options(Some(subcommand.text())));
        Some(Self { folder, subcommand: subcommand.clone(), arguments })
    }

    /// The folder that it makes, if it is a plain clone into one that does not exist yet.
    fn new_clone(&self) -> Option<String> {
        let name = match self.arguments.operands.as_slice() {
            [source] => name_of(source.text().trim_end_matches('/')).trim_end_matches(".git"),
            [_, folder] => folder.text(),
            _ => return None,
        };
        let folder = normalize(&join_path(&self.folder, name));
        let is_plain =
            self.subcommand.text() == "clone" && !self.arguments.has("-c --config --template");
        (is_plain && !folder.contains(UNKNOWN) && !Path::new(&folder).exists()).then_some(folder)
    }

    fn has_ref(&self, name: &str, call: &AnalyzedCall<'_>) -> bool {
        let refs = ["heads", "tags", "remotes/*"].map(|kind| format!("refs/{kind}/{name}"));
        let found = ask_git(call, &self.folder, &["for-each-ref", &refs[0], &refs[1], &refs[2]]);
        found.is_some_and(|found| !found.is_empty())
    }

    fn discards_files(&self, call: &AnalyzedCall<'_>) -> bool {
        let Arguments { operands, separator, .. } = &self.arguments;
        let on_disk = |operand: &Value| PathBuf::from(join_path(&self.folder, operand.text()));
        // The first operand may be a branch, and a branch is often named after a folder.
        let is_path = |operand: &Value| {
            let text = operand.text();
            operand.glob
                || text.starts_with(['.', ':', '*'])
                || text.ends_with('/')
                || on_disk(operand).is_file()
        };
        let is_later_path = |operand: &Value| {
            operand.text().contains(['.', '/', UNKNOWN]) || on_disk(operand).exists()
        };
        let has = |options| self.arguments.has(options);
        match self.subcommand.text() {
            _ if has("-h --help -p --patch") && !has("--no-patch") => false,
            // Taking one side of a conflict, in files that are named, is how it is resolved.
            _ if has("--ours --theirs")
                && !operands.iter().any(|operand| on_disk(operand).is_dir()) =>
            {
                false
            }
            "restore" if operands.is_empty() && !has("--pathspec-from-file") => false,
            "restore" => has("-W --worktree --no-staged") || !has("-S --staged"),
            "checkout" if has("-b -B --orphan") => false,
            // Git takes such a mode for a revision, finds none, and stops.
            "checkout"
                if has("-t --track --recurse-submodules")
                    && separator.is_none()
                    && operands.len() == 2
                    && matches!(
                        operands[0].text(),
                        "direct" | "inherit" | "on-demand" | "checkout" | "yes" | "no"
                    ) =>
            {
                is_path(&operands[1])
            }
            "checkout" => {
                separator.is_some_and(|at| at < operands.len())
                    || operands.iter().any(is_path)
                    || operands.iter().skip(1).any(is_later_path)
                    || operands.first().is_some_and(|first| {
                        on_disk(first).is_dir() && !self.has_ref(first.text(), call)
                    })
            }
            _ => false,
        }
    }
}

/// How many commands at the start of a call only make a clone and pick its revision. No work can
/// be in it yet.
pub(in crate::guard) fn steps_in_new_clone(call: &AnalyzedCall<'_>) -> usize {
    let mut clone = None;
    let is_step = |(command, args): &(&Command, &ParsedArgs)| {
        let is_plain = command.folders.len() == 1
            && !command.altered
            && !command.words.iter().any(|word| word.glob)
            && !["-c", "--config-env", "--git-dir", "--work-tree"]
                .iter()
                .any(|option| args.has_option(option));
        let Some(git) = Git::of(command).filter(|_| is_plain) else {
            return command.program == "cd";
        };
        if matches!(
            git.subcommand.text(),
            "fetch" | "checkout" | "switch" | "reset" | "restore" | "clean"
        ) {
            return !git.folder.contains("/..") && clone == Some(normalize(&git.folder));
        }
        clone = git.new_clone();
        clone.is_some()
    };
    call.commands.iter().zip(&call.parsed_args).take_while(is_step).count()
}

pub(in crate::guard) fn files_discarded(call: &AnalyzedCall<'_>) -> Option<String> {
    let discards =
        |command: &&Command| Git::of(command).is_some_and(|git| git.discards_files(call));
    call.commands
        .iter()
        .skip(steps_in_new_clone(call))
        .find(discards)
        .map(|command| command.source.clone())
}

/// Git is asked only about folders of the project that exist and are no build output.
pub(in crate::guard) fn changes_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    call.context.roots().find_map(|root| changes_deleted_in(root, call))
}

fn changes_deleted_in(project: &str, call: &AnalyzedCall<'_>) -> Option<String> {
    let is_source_folder = |file: &&FileUse| {
        let by_git = file.command.is_some_and(|index| call.commands[index].program == "git");
        (file.effect == Effect::Delete && file.recursive && !by_git)
            && call.context.root_of(&file.real) == project
            && below(&file.real, project)
                .is_some_and(|path| !path.is_empty() && !is_disposable(path))
            && Path::new(&file.real).is_dir()
    };
    let folders: Vec<_> = call.writes().filter(is_source_folder).collect();
    let first = folders.first().filter(|_| Path::new(project).join(".git").exists())?;
    let Some(changed) = ask_git(
        call,
        project,
        &["diff", "--name-only", "-z", "--diff-filter=d", "--relative", "HEAD"],
    ) else {
        return Some(first.part());
    };
    let holds_changes = |folder: &&FileUse| {
        changed.iter().any(|path| below(&join_path(project, path), &folder.real).is_some())
    };
    folders.into_iter().find(holds_changes).map(FileUse::part)
}

/// Git is asked only when a file with a credential's name is there to be staged.
pub(in crate::guard) fn credentials_staged(call: &AnalyzedCall<'_>) -> Option<String> {
    let stages = |(_, git): &(&Command, Git)| {
        matches!(git.subcommand.text(), "add" | "stage")
            && !git.arguments.has("-n --dry-run -u --update -p --patch")
    };
    let local = call.commands.iter().filter(|command| !command.remote);
    let mut adds = local.filter_map(|command| Some((command, Git::of(command)?))).filter(stages);
    adds.find_map(|(command, git)| {
        if time_left(call).is_none() {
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
        ask_git(call, &folder, &command.iter().copied().chain(paths.clone()).collect::<Vec<_>>())
            .unwrap_or_default()
    };
    let harmless = [ask(&["check-ignore", "--"]), ask(&["ls-files", "-z", "--"])].concat();
    let harmless: Vec<_> =
        harmless.iter().map(|path| normalize(&join_path(&folder, path))).collect();
    candidates.iter().find(|path| !harmless.contains(path)).cloned()
}

fn time_left(call: &AnalyzedCall<'_>) -> Option<Duration> {
    GIT_TIMEOUT.checked_sub(call.first_asked_git.get_or_init(Instant::now).elapsed())
}

/// The paths that git prints, or `None` if it does not answer in time. It prints none if it fails.
fn ask_git(call: &AnalyzedCall<'_>, folder: &str, arguments: &[&str]) -> Option<Vec<String>> {
    let timeout = time_left(call)?;
    let mut git = process::Command::new("git");
    git.args([
        "--no-optional-locks",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.quotePath=false",
        "-C",
        folder,
    ])
    .args(arguments);
    let Ok(mut child) =
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    else {
        return Some(Vec::new());
    };
    let (sender, receiver) = mpsc::channel();
    let mut output = child.stdout.take()?;
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(output.read_to_end(&mut bytes).map(|_| bytes))
    });
    let answer = receiver.recv_timeout(timeout);
    // It has either finished or is no longer wanted.
    let _ = child.kill();
    let _ = child.wait();
    Some(
        String::from_utf8_lossy(&answer.ok()?.ok()?)
            .split_terminator(['\0', '\n'])
            .map(str::to_owned)
            .collect(),
    )
}
