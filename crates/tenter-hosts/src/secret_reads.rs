//! Finds the secrets that a read or a search would show, for a host that cannot mask its result.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex::{Regex, RegexBuilder};
use serde_json::Value;
use tenter_hooks::{Action, ArgumentKind, PreToolUse, Redact};

use crate::tools::listed_patterns;

/// The most that one call may have checked.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 50_000;

/// The start of a file, in which a NUL shows that it is no text.
const START_BYTES: u64 = 8 << 10;

/// Words in the name of an unknown tool that shows the files which it is given.
const READING_WORDS: [&str; 6] = ["read", "view", "content", "show", "get_file", "_cat"];

/// Programs that print the files which they are given.
const PRINTERS: [&str; 14] = [
    "cat",
    "head",
    "tail",
    "less",
    "more",
    "bat",
    "sed",
    "awk",
    "grep",
    "rg",
    "type",
    "gc",
    "get-content",
    "select-string",
];

/// Why a call's result may hold a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SecretRead {
    #[error("This would show the secret in line {line} of {}", file.display())]
    Found { file: PathBuf, line: usize },
    #[error("This reads more than the {MAX_FILES} files or {} MiB that tenter checks for secrets", MAX_BYTES >> 20)]
    TooLarge,
}

/// Checks the files that `call` reads, and the lines that it searches for. `is_wrapped` says
/// that its command's output is masked.
pub(crate) fn check(
    call: &PreToolUse,
    is_wrapped: bool,
    redactor: &dyn Redact,
) -> Result<(), SecretRead> {
    let mut scan = Scan { redactor, bytes: 0, files: 0 };
    let (cwd, name) = (&call.origin.cwd, call.tool_name.to_ascii_lowercase());
    let shows_files = READING_WORDS.iter().any(|word| name.contains(word));
    call.tool_use().actions.iter().try_for_each(|action| match action {
        Action::Read { path } => scan.file(&resolve(cwd, path), None),
        Action::Argument { kind: ArgumentKind::ReadPath, text } if shows_files => {
            scan.file(&resolve(cwd, Path::new(text)), None)
        }
        Action::Search { path, glob } => Query::of(&call.tool_args).map_or(Ok(()), |query| {
            // A relative pattern that names nothing here may still match further down.
            let start = Some(resolve(cwd, path)).filter(|it| it.exists() || path.is_absolute());
            scan.search(start.as_deref().unwrap_or(cwd), glob.as_deref(), &query)
        }),
        Action::Run { command, cwd: folder, .. } if !is_wrapped => {
            let folder = cwd.join(folder.as_deref().unwrap_or(cwd));
            printed_words(command)
                .try_for_each(|word| scan.file(&resolve(&folder, word.as_ref()), None))
        }
        _ => Ok(()),
    })
}

/// The words that may name a file which `command` prints. The shell's language is not known here.
fn printed_words(command: &str) -> impl Iterator<Item = &str> {
    let prints = |part: &&str| {
        let program = part.split_whitespace().find(|word| *word != "sudo").unwrap_or_default();
        let program = program.rsplit('/').next().unwrap_or(program);
        PRINTERS.iter().any(|it| it.eq_ignore_ascii_case(program))
    };
    let parts = command.split([';', '&', '|', '(', ')', '\n']).filter(prints);
    let pieces = parts.flat_map(|part| part.split(['"', '\'']));
    pieces.flat_map(|piece| piece.split_whitespace().chain([piece]))
}

fn resolve(cwd: &Path, path: &Path) -> PathBuf {
    let in_home = || Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
    in_home().unwrap_or_else(|| cwd.join(path))
}

/// The lines that a search shows.
struct Query {
    /// `None` if it cannot be told which lines match.
    pattern: Option<Regex>,
    /// How many lines are shown on each side of a match.
    margin: usize,
    includes_ignored: bool,
}

impl Query {
    /// `None` for a search that shows only names or counts.
    fn of(args: &Value) -> Option<Self> {
        if matches!(args["output_mode"].as_str(), Some("files_with_matches" | "count")) {
            return None;
        }
        let text = args["query"].as_str().or(args["pattern"].as_str()).unwrap_or_default();
        let build = |pattern: &str| {
            RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).crlf(true).build()
        };
        // A search that finds nothing is tried again as the other of the two.
        let literal = regex::escape(text);
        let either = build(&format!("(?:{text})|{literal}")).ok();
        let is_regex = args["isRegexp"] == true || args["pattern"].is_string();
        let pattern = either.or_else(|| build(&literal).ok().filter(|_| !is_regex));
        let margins = ["-A", "-B", "-C"].iter().filter_map(|key| args[key].as_u64());
        Some(Self {
            pattern: pattern.filter(|_| args["multiline"] != true),
            margin: margins.max().unwrap_or_default() as usize,
            includes_ignored: args["includeIgnoredFiles"] == true,
        })
    }

    fn matches(&self, text: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }

    fn shows(&self, lines: &[&str], index: usize) -> bool {
        let last = index.saturating_add(self.margin).min(lines.len() - 1);
        lines[index.saturating_sub(self.margin)..=last].iter().any(|line| self.matches(line))
    }
}

struct Scan<'r> {
    redactor: &'r dyn Redact,
    bytes: u64,
    files: usize,
}

impl Scan<'_> {
    /// Walks as ripgrep does, which both editors search with.
    fn search(
        &mut self,
        start: &Path,
        glob: Option<&str>,
        query: &Query,
    ) -> Result<(), SecretRead> {
        let mut walk = WalkBuilder::new(start);
        walk.standard_filters(!query.includes_ignored).hidden(false).require_git(false);
        walk.filter_entry(|entry| entry.file_name() != ".git");
        // As a filter of the walk, a pattern such as `**` would bring the ignored files back.
        let names = glob.and_then(|glob| {
            let mut names = OverrideBuilder::new(start);
            for pattern in listed_patterns(glob) {
                names.add(&format!("**/{pattern}")).ok()?;
            }
            names.build().ok()
        });
        let names = names.filter(|_| !glob.is_some_and(|glob| glob.starts_with('!')));
        let is_chosen =
            |file: &&Path| names.as_ref().is_none_or(|it| it.matched(file, false).is_whitelist());
        walk.build().flatten().try_for_each(|entry| {
            Some(entry.path()).filter(is_chosen).map_or(Ok(()), |it| self.file(it, Some(query)))
        })
    }

    fn file(&mut self, file: &Path, query: Option<&Query>) -> Result<(), SecretRead> {
        let Some(text) = self.text_of(file)? else { return Ok(()) };
        if query.is_some_and(|query| !query.matches(&text)) {
            return Ok(());
        }
        let masked = self.redactor.redact(&text);
        if masked.secrets == 0 {
            return Ok(());
        }
        let (kept, lines): (HashSet<_>, Vec<_>) =
            (masked.text.lines().collect(), text.lines().collect());
        let is_shown_secret = |index: &usize| {
            !kept.contains(lines[*index]) && query.is_none_or(|it| it.shows(&lines, *index))
        };
        let found = (0..lines.len()).find(is_shown_secret);
        found.map_or(Ok(()), |index| {
            Err(SecretRead::Found { file: file.to_owned(), line: index + 1 })
        })
    }

    /// `None` for what is no text file, or cannot be read, as it then cannot by the host.
    fn text_of(&mut self, file: &Path) -> Result<Option<String>, SecretRead> {
        let Some(size) = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()) else {
            return Ok(None);
        };
        self.files += 1;
        let (Ok(mut file), mut bytes) = (File::open(file), Vec::new()) else { return Ok(None) };
        let _ = (&mut file).take(START_BYTES).read_to_end(&mut bytes);
        // Windows saves text as UTF-16, in which every other byte of ASCII is a NUL.
        let is_wide = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
        let is_text = is_wide || !bytes.contains(&0);
        self.bytes += if is_text { size } else { 0 };
        if self.bytes > MAX_BYTES || self.files > MAX_FILES {
            return Err(SecretRead::TooLarge);
        }
        Ok(is_text.then(|| {
            let _ = file.take(MAX_BYTES).read_to_end(&mut bytes);
            if is_wide {
                bytes.retain(|byte| (1..0xfe).contains(byte));
            }
            String::from_utf8_lossy(&bytes).into_owned()
        }))
    }
}
