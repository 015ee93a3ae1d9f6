//! Statements that destroy data, in the arguments or the input of a database's client.

use tenter_shell::{Command, Value, listed};

use crate::AnalyzedCall;

const SQL_CLIENTS: &str = "psql pgcli mysql mycli mariadb sqlite sqlite3 litecli duckdb sqlcmd sqlplus cqlsh usql snowsql \
    clickhouse clickhouse-client cockroach trino beeline bq wrangler turso influx invoke-sqlcmd";
const DROPPED: &str =
    "database schema table keyspace column owned role user tablespace measurement";
const MONGO_CALLS: [&str; 5] =
    ["dropdatabase(", ".drop(", ".deletemany({})", ".deletemany()", ".remove({})"];

pub(in crate::guard) fn data_dropped(call: &AnalyzedCall<'_>) -> Option<String> {
    call.commands.iter().find(|command| drops_data(command)).map(|command| command.source.clone())
}

fn drops_data(command: &Command) -> bool {
    let is_destructive: fn(&str) -> bool = match command.program.as_str() {
        "mongo" | "mongosh" => {
            |code| MONGO_CALLS.iter().any(|call| code.replace(' ', "").contains(call))
        }
        "redis-cli" | "valkey-cli" => |code| {
            code.lines().any(|line| line.starts_with("flushall") || line.starts_with("flushdb"))
        },
        program if listed(SQL_CLIENTS, program) => is_destructive_sql,
        _ => return false,
    };
    let mut texts = command.arguments().iter().chain(&command.input).map(Value::text);
    let is_in_memory = command.arguments().iter().any(|argument| argument.text() == ":memory:");
    !is_in_memory && texts.any(|text| is_destructive(&without_option(text).to_ascii_lowercase()))
}

/// The value of `--command=…` or `-e…`.
fn without_option(text: &str) -> &str {
    match text.strip_prefix("--") {
        Some(long) => long
            .split_once('=')
            .filter(|(name, _)| !name.contains(' '))
            .map_or(text, |(_, value)| value),
        None => text.strip_prefix('-').and_then(|short| short.get(1..)).unwrap_or(text),
    }
}

fn is_destructive_sql(sql: &str) -> bool {
    without_text(sql).split(';').any(|statement| {
        let words: Vec<_> = statement
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let condition = words.iter().position(|word| *word == "where").map(|at| &words[at + 1..]);
        let takes_all = matches!(condition, None | Some(["true"] | ["1"] | ["1", "1"]));
        let drops = |pair: &[&str]| pair[0] == "drop" && listed(DROPPED, pair[1]);
        match words.as_slice() {
            ["truncate", _, ..] => true,
            ["delete", "from", ..] => takes_all,
            ["update", ..] => takes_all && words.contains(&"set"),
            _ => words.windows(2).any(drops),
        }
    })
}

/// SQL with its string literals and comments left out.
fn without_text(mut sql: &str) -> String {
    let mut code = String::new();
    while let Some(next) = sql.chars().next() {
        let skipped = [("'", "'"), ("--", "\n"), ("/*", "*/")]
            .into_iter()
            .find(|(open, _)| sql.starts_with(open));
        code.push(if skipped.is_some() { ' ' } else { next });
        sql = match skipped {
            Some((open, close)) => sql[open.len()..].split_once(close).map_or("", |(_, rest)| rest),
            None => &sql[next.len_utf8()..],
        };
    }
    code
}
