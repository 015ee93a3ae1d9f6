//! Which commands are known to change nothing.

use super::git::git_options;
use super::sed;
use crate::value::listed;
use crate::{Arguments, Command, OptionTable, Role, UNKNOWN, Value};

/// Programs that change nothing, whatever their arguments.
const ALWAYS: &str = ": [ b2sum base32 basename break cat cd cksum cmp column comm continue cut df diff dir dirname du \
    echo egrep exit expand expr false fgrep fmt fold free getconf grep groups head hexdump id join jq ls lsblk lscpu \
    md5sum nl nproc od paste pgrep popd pr printenv printf ps pushd pwd read readlink realpath return rev seq set \
    sha1sum sha256sum sha512sum shasum shift sleep stat strings tac tail test tr true tty type uname unexpand uptime wc \
    whereis which whoami zcat";

/// Programs that change nothing unless they are given one of these options, which write a file or
/// run a program.
const UNLESS: &[(&str, &str)] = &[
    (
        "awk gawk mawk nawk",
        "-i --include -f --file -E --exec -l --load -o --pretty-print -p --profile -d --dump-variables -D --debug -W",
    ),
    ("base64", "-o --output"),
    ("date", "-s --set"),
    ("fd fdfind", "-x --exec -X --exec-batch"),
    ("file", "-C --compile"),
    ("find gfind", "-delete -fls -fprint -fprint0 -fprintf -ok -okdir"),
    ("rg", "--pre --hostname-bin"),
    ("sed gsed", "-i -I --in-place -f --file"),
    ("sort", "-o --output --compress-program"),
    ("tree", "-o -R"),
    ("uniq xxd", ""),
    ("xargs", "--process-slot-var"),
    ("yq", "-i --inplace --in-place -s --split-exp"),
];

/// Subcommands of git that change nothing unless they are given one of [`GIT_WRITING_OPTIONS`].
const GIT_READERS: &str = "annotate blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files \
    diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse \
    shortlog show show-branch show-ref status version whatchanged";
const GIT_WRITING_OPTIONS: &str = "--output -O --open-files-in-pager --ext-diff";

/// Programs that load nothing of the project when they only print their version.
const INTERPRETERS: &str = "bash node perl php python python3 ruby";

/// Folders whose programs are the ones that their bare names would run.
const SYSTEM_FOLDERS: &str = "/bin /usr/bin /sbin /usr/sbin /usr/local/bin /opt/homebrew/bin";

impl Command {
    /// Whether the command itself is known to change nothing. What it wraps and its redirections
    /// are listed apart, and are not considered.
    pub fn is_read_only(&self) -> bool {
        if self.altered || self.remote {
            return false;
        }
        // These builtins take a variable's name, and run a substitution in its index.
        let has_index = |word: &Value| word.text().contains("[$(") || word.text().contains("[`");
        if listed("[ test printf read", &self.program) && self.words.iter().any(has_index) {
            return false;
        }
        // `getline` opens what the script names, which in gawk may be a network connection.
        let opens = |word: &Value| word.text().contains("getline") || word.text().contains("/inet");
        if self.program.ends_with("awk") && self.words.iter().any(opens) {
            return false;
        }
        // The POSIX command with the same effect is listed after a cmdlet.
        if self.role == Role::Cmdlet {
            return true;
        }
        self.system_name() == Some(&self.program)
            && (self.role == Role::PassThrough
                || listed(ALWAYS, &self.program)
                || (listed(INTERPRETERS, &self.program)
                    && self.arguments() == ["--version".into()])
                || (self.writing_options().is_some() && !self.may_write())
                || self
                    .git_subcommand()
                    .is_some_and(|(name, rest)| git_only_lists(name.text(), rest)))
    }

    /// The command word as a bare name, unless it is a path outside the system's folders.
    pub fn system_name(&self) -> Option<&str> {
        match self.words[0].text().rsplit_once('/') {
            Some((folder, name)) => listed(SYSTEM_FOLDERS, folder).then_some(name),
            None => Some(self.words[0].text()),
        }
    }

    /// For a program that normally only reads, such as `sed`, the options with which it does more.
    pub fn writing_options(&self) -> Option<&'static str> {
        if let Some((subcommand, _)) = self.git_subcommand() {
            return listed(GIT_READERS, subcommand.text()).then_some(GIT_WRITING_OPTIONS);
        }
        let entry = UNLESS.iter().find(|(programs, _)| listed(programs, &self.program));
        entry.map(|(_, options)| *options)
    }

    /// Whether this is a program that normally only reads, in a form that may do more.
    pub fn may_write(&self) -> bool {
        let Some(options) = self.writing_options() else { return false };
        let words = self.git_subcommand().map_or(self.arguments(), |(_, rest)| rest);
        let mut before_separator = words.iter().take_while(|word| word.text() != "--");
        if before_separator.any(may_be_any_option) {
            return true;
        }
        let table = OptionTable::of(&self.program);
        match self.program.as_str() {
            "find" | "gfind" => {
                words.iter().any(|word| listed(options, word.text()) || may_be_any_option(word))
            }
            "xargs" => Arguments::parse_leading(words, table).has(options),
            "sed" | "gsed" => runs_script(words, table, options, sed::only_prints),
            "awk" | "gawk" | "mawk" | "nawk" => runs_script(words, table, options, awk_only_prints),
            // A second operand is the output file.
            "uniq" | "xxd" => {
                let operands = Arguments::parse(words, table).operands;
                operands.len() > 1 || operands.iter().any(|operand| operand.glob)
            }
            // An operand that is no format sets the clock.
            "date" => {
                let parsed = Arguments::parse(words, "-d --date -r --reference");
                parsed.has(options)
                    || parsed.operands.iter().any(|one| !one.text().starts_with('+'))
            }
            "git" => Arguments::parse(words, "-S -G -e").has(options),
            _ => Arguments::parse(words, table).has(options),
        }
    }

    /// A git command's subcommand and its arguments, if no option before them can run a program.
    fn git_subcommand(&self) -> Option<(&Value, &[Value])> {
        let mut rest = (self.program == "git").then(|| self.arguments())?;
        loop {
            let first = rest.split_off_first()?;
            match first.text() {
                "-C" => rest = rest.get(1..)?,
                "--no-pager" | "-P" | "--no-optional-locks" => {}
                _ => return Some((first, rest)),
            }
        }
    }
}

fn may_be_any_option(word: &Value) -> bool {
    word.text().starts_with(UNKNOWN) || (word.text().starts_with('-') && !word.is_known())
}

/// Whether `sed` or `awk` has one of `options`, or a script that does more than print.
fn runs_script(
    words: &[Value],
    table: OptionTable<'_>,
    options: &str,
    only_prints: fn(&str) -> bool,
) -> bool {
    let parsed = Arguments::parse(words, table);
    let mut scripts: Vec<_> = parsed.values("-e --expression --source").collect();
    if scripts.is_empty() {
        scripts.extend(parsed.operands.first());
    }
    parsed.has(options) || !scripts.iter().all(|one| one.is_known() && only_prints(one.text()))
}

/// Awk writes only through `system`, a pipe, an extension, or a `>` after `print`.
fn awk_only_prints(script: &str) -> bool {
    let after_print = script.split_once("print").map_or("", |(_, after)| after);
    !(script.contains("system")
        || script.replace("||", "").contains(['|', '@'])
        || after_print.replace(">=", "").contains('>'))
}

/// Whether a subcommand that can also change things is in a form that only lists them.
fn git_only_lists(subcommand: &str, words: &[Value]) -> bool {
    const LISTING: &str = "-a --all -r --remotes -v --verbose -l --list --show-current --merged --no-merged --contains \
        --sort --format --points-at --color --no-color";
    let parsed = Arguments::parse(words, git_options(Some(subcommand)));
    let verb = words.first().map_or("", Value::text);
    let has_only = |allowed| parsed.options().all(|(name, _)| listed(allowed, name));
    !words.iter().any(may_be_any_option)
        && !parsed.has(GIT_WRITING_OPTIONS)
        && match subcommand {
            "branch" | "tag" => {
                has_only(LISTING)
                    && (parsed.operands.is_empty() || parsed.has("-l --list --contains"))
            }
            "config" => {
                has_only("-l --list --get --get-all --get-regexp --global --local --show-origin")
                    && (parsed.has("-l --list --get --get-all --get-regexp")
                        || matches!(&parsed.operands[..], [name] if name.text().contains('.')))
            }
            "remote" => parsed.operands.is_empty() || verb == "get-url",
            "stash" => matches!(verb, "list" | "show"),
            "reflog" => parsed.operands.is_empty() || verb == "show",
            "worktree" => verb == "list",
            "--version" => true,
            _ => false,
        }
}
