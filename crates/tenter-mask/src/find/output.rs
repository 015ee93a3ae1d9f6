//! The output of a command that prints a secret with no name beside it: `printenv DB_PASSWORD`.

use super::bytes::{Class, is_listed, lines};
use super::distinctive::looks_generated;
use super::name::{self, Confidence};
use super::random::is_path;
use super::randomness::words_backward;
use super::{Finding, Undecided};

/// Programs and subcommands that print a value.
const PRINTERS: &str = "printenv echo printf print cat get read show view access lookup find \
    output decrypt reveal token jq yq cut awk getenv environ env";
/// A command that names such a file prints code, in which a name may be alone in its line.
const SOURCE_ENDINGS: &str =
    "c cc cpp cs go h hpp java js jsx kt md mjs php py rb rs swift ts tsx vue";
/// Only the start of a longer command is read.
const LONGEST_COMMAND: usize = 4096;

/// Whether `command` names a secret and has a word that prints one.
pub(crate) fn asks_for_a_secret(command: &[u8]) -> bool {
    let command = &command[..command.len().min(LONGEST_COMMAND)];
    let is_secret = |name| name::confidence(name).is_some_and(|sure| sure != Confidence::Low);
    Class::WORD.runs(command, 0..command.len()).any(|name| is_secret(&command[name]))
        && words_backward(command).any(|word| is_listed(PRINTERS, word))
        && !command
            .split(|&byte| byte == b'.')
            .skip(1)
            .any(|after| is_listed(SOURCE_ENDINGS, &after[..Class::WORD.end(after, 0)]))
}

/// Finds the lines that hold a generated value and nothing else.
pub(crate) fn lone_values(text: &[u8], found: &mut Vec<Finding<'_>>, undecided: &mut Undecided) {
    for line in lines(text) {
        let mut start = Class::BLANK.end(&text[..line.end], line.start);
        let mut end = start + text[start..line.end].trim_ascii_end().len();
        if Class::BLANK.any(&text[start..end]) {
            continue;
        }
        if line.end == text.len() {
            undecided.possible_from(start);
        }
        if let [b'"', .., b'"'] | [b'\'', .., b'\''] = text[start..end] {
            (start, end) = (start + 1, end - 1);
        }
        let value = &text[start..end];
        let unpadded = value.strip_suffix(b"=").unwrap_or(value);
        let is_setting = unpadded.contains(&b':')
            || unpadded.strip_suffix(b"=").unwrap_or(unpadded).contains(&b'=');
        // `git` commands print such lines, whatever else the command line does.
        let is_commit = value.len() == 40 && Class::HEX.all(value);
        let is_code = value.iter().any(|byte| b"(,;".contains(byte));
        if !is_setting && !is_commit && !is_code && looks_generated(value) && !is_path(value) {
            found.push(Finding::by_hint(start..end));
        }
    }
}
