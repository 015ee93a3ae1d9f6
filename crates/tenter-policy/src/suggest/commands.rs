//! The pattern to suggest for a command. Any arguments may follow a pattern, so it must end after
//! the word that says what runs.

use tenter_rules::Command;
use tenter_shell::{listed, without_version};

/// These run the code or the command that they are given, reach any machine, or destroy files.
const NEVER: &str = "sh bash zsh dash ksh fish csh tcsh ash nu pwsh powershell cmd wsl busybox \
    python pypy py ipython node nodejs tsx ts-node ruby irb perl php lua luajit java jshell groovy \
    julia r rscript tclsh expect osascript awk gawk mawk sed ed vi vim nvim emacs less man gdb lldb \
    psql mysql mariadb sqlite mongosh redis-cli duckdb \
    eval exec source . command builtin env sudo doas su runuser xargs parallel find fd watch time \
    timeout nice nohup setsid stdbuf strace ltrace flock chroot nsenter unshare script screen tmux \
    at crontab npx bunx pnpx uvx pipx open xdg-open claude codex copilot gemini opencode qwen tenter \
    ssh scp sftp rsync nc ncat socat telnet curl wget http \
    rm rmdir mv cp ln dd tee shred truncate install chmod chown tar unzip patch kill pkill killall";

/// After one of these words comes any program, package, code or setting.
const OPEN_WORDS: &str = "run run-script exec x dlx eval shell sh ssh repl console tinker tool with \
    foreach env api config alias create init install i add get require global rebase bisect clone \
    submodule filter-branch difftool mergetool extension plugin generate debug watch workspace workspaces";

/// Each starts the program that is named next.
const RUNNERS: [&str; 11] = [
    "npx",
    "bunx",
    "pnpm exec",
    "uv run",
    "poetry run",
    "pdm run",
    "pipenv run",
    "bundle exec",
    "python -m",
    "python3 -m",
    "php",
];

/// The next word names one of the project's own scripts or tasks.
const TASKS: [&str; 8] = [
    "npm run",
    "pnpm run",
    "yarn run",
    "bun run",
    "composer run",
    "deno task",
    "php artisan",
    "mise run",
];

/// These test, check or format a project, whatever their arguments.
const CHECKERS: &str = "pytest unittest mypy pyright ruff black isort flake8 pylint tsc eslint \
    prettier biome stylelint jest vitest mocha phpunit pest pint phpstan psalm rspec rubocop \
    rustfmt gofmt golangci-lint shellcheck ctest";

/// Their first argument says all that there is to say.
const ONE_SUBCOMMAND: &str = "git cargo go make just task npm pnpm yarn bun composer dotnet mvn \
    gradle gradlew mvnw mix swift terraform";

/// Their subcommands nest, so the first word alone would allow too much.
const NESTED_SUBCOMMANDS: &str = "gh glab aws gcloud az compose container image volume system";

/// `None` if every pattern for it would allow too much.
pub(super) fn pattern(command: &Command) -> Option<String> {
    let known = command.words.iter().take_while(|word| word.is_known() && !word.glob);
    let words: Vec<_> = known.map(|word| word.text()).collect();
    let words = match words[..] {
        ["git", "-C", _, ref rest @ ..] | ["git", "--no-pager", ref rest @ ..] => {
            [&["git"], rest].concat()
        }
        _ => words,
    };
    let length =
        of_task(&words).or_else(|| of_checker(&words)).or_else(|| of_program(command, &words))?;
    let words = &words[..length];
    (!command.remote && words.iter().all(|word| is_plain(word))).then(|| words.join(" "))
}

/// The number of words in the one of `starts` that `words` begins with.
fn start_among(starts: &[&str], words: &[&str]) -> Option<usize> {
    let starts = starts.iter().map(|start| start.split(' ').collect::<Vec<_>>());
    starts.into_iter().find(|start| words.starts_with(start)).map(|start| start.len())
}

fn of_task(words: &[&str]) -> Option<usize> {
    let start = start_among(&TASKS, words)?;
    let task = words.get(start).filter(|task| is_subcommand(task))?;
    (!listed(OPEN_WORDS, task) && !listed(NEVER, task) && *task != "db").then_some(start + 1)
}

fn of_checker(words: &[&str]) -> Option<usize> {
    let start = start_among(&RUNNERS, words).unwrap_or(0);
    let program = words.get(start).filter(|program| is_in_project_or_on_path(program))?;
    listed(CHECKERS, program.rsplit('/').next()?).then_some(start + 1)
}

fn of_program(command: &Command, words: &[&str]) -> Option<usize> {
    let (written, arguments) = words.split_first()?;
    let name = command.program.to_lowercase();
    let name = without_version(&name);
    if name.is_empty() || listed(NEVER, name) || !is_in_project_or_on_path(written) {
        return None;
    }
    let subcommands = arguments.iter().take_while(|word| is_subcommand(word)).count();
    let length = match subcommands {
        _ if listed(ONE_SUBCOMMAND, name) => Some(1).filter(|_| subcommands > 0)?,
        _ if is_reader(name) || listed("mkdir touch", name) => 0,
        0 if written.contains('/') && words.len() == command.words.len() => arguments.len(),
        0 => return None,
        1 if listed(NESTED_SUBCOMMANDS, name) || listed(NESTED_SUBCOMMANDS, arguments[0]) => {
            return None;
        }
        _ => subcommands.min(2),
    };
    let is_open =
        |word: &&str| listed(OPEN_WORDS, word) || listed(NEVER, word) || word.starts_with('-');
    (!arguments[..length].iter().any(is_open)).then_some(1 + length)
}

/// A pattern for one of these does not cover its forms that write or start a program.
fn is_reader(name: &str) -> bool {
    listed(
        "cat head tail ls pwd wc grep rg echo printf diff sort uniq cut tr jq stat file du df which tree true",
        name,
    )
}

fn is_in_project_or_on_path(program: &str) -> bool {
    !program.starts_with(['/', '~']) && !program.contains("..")
}

fn is_subcommand(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ":_-".contains(c))
}

/// It means itself in a pattern. Capitals are left out, since a marker for a secret has them.
fn is_plain(word: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ":_-./".contains(c);
    !word.is_empty() && word.len() <= 60 && word.chars().all(is_plain)
}
