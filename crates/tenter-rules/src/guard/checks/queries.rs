//! Statements and calls that destroy data, in what a command or a tool sends to a database.

use std::fs;

use tenter_hooks::{Action, ArgumentKind};
use tenter_shell::{Command, Query, QueryLanguage, excerpt, join_path, listed};

use super::sql::destructive_statement;
use crate::AnalyzedCall;

/// Calls of drivers and ORMs that empty or drop a table, in lower case, as [`QueryLanguage::Code`] has them.
const WIPING_CALLS: [&str; 25] = [
    "knex(\"\").del()",
    "knex(\"\").delete()",
    "knex(\"\").truncate()",
    ".dropdatabase(",
    ".drop_database(",
    ".drop_collection(",
    ".drop()",
    ".deletemany({})",
    ".deletemany()",
    ".delete_many({})",
    ".remove({})",
    ".flushall(",
    ".flushdb(",
    ".drop_all(",
    ".objects.all().delete()",
    ".sync({force:true",
    ".droptable(",
    ".droptableifexists(",
    "::truncate()",
    "->truncate()",
    "schema::drop",
    "::query()->delete()",
    "::query()->forcedelete()",
    "::table(\"\")->delete()",
    "::all()->each->delete()",
];

pub(in crate::guard) fn data_dropped(call: &AnalyzedCall<'_>) -> Option<String> {
    let by_command = |command: &Command| {
        command.queries.iter().find_map(|query| destructive_part(command, query))
    };
    let by_tool = |action: &Action| {
        let Action::Argument { kind: ArgumentKind::Sql, text } = action else { return None };
        destructive_statement(text)
            .map(|(_, statement)| format!("{} → {}", excerpt(call.tool_name()), excerpt(statement)))
    };
    call.commands.iter().find_map(by_command).or_else(|| call.tool.actions.iter().find_map(by_tool))
}

fn destructive_part(command: &Command, query: &Query) -> Option<String> {
    let text = query.text.text();
    let place = match query.language {
        QueryLanguage::Sql => destructive_statement(text)
            .map(|(line, statement)| format!(":{line} → {}", excerpt(statement)))?,
        // Keys that come from a listing, as in `redis-cli --scan | xargs redis-cli del`.
        QueryLanguage::Redis if listed("del unlink", &text.to_ascii_lowercase()) => {
            (command.wrapper.is_some()
                && command.via.is_none()
                && !command.words.last()?.is_known())
            .then(String::new)?
        }
        QueryLanguage::Redis => {
            let flushes = |line: &str| {
                line.split_whitespace()
                    .next()
                    .is_some_and(|verb| listed("flushall flushdb", &verb.to_ascii_lowercase()))
            };
            text.lines().any(flushes).then(String::new)?
        }
        QueryLanguage::Code => wipes_table(text).then(String::new)?,
    };
    Some(match &query.file {
        Some(file) => format!("{} → {file}{place}", command.source),
        None => command.source.clone(),
    })
}

fn wipes_table(code: &str) -> bool {
    // In Rails, `User.delete_all` takes every row, and `User.where(…).delete_all` does not.
    let is_on_model = |(at, _): (usize, &str)| {
        let receiver = code[..at].strip_suffix(".all").unwrap_or(&code[..at]);
        receiver
            .rsplit(|c: char| !c.is_alphanumeric())
            .next()
            .is_some_and(|name| name.contains(char::is_uppercase))
    };
    // In Drizzle, `db.delete(users)` takes every row unless a `.where` follows.
    let is_unlimited = |(at, call): (usize, &str)| {
        let after =
            code[at + call.len()..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '.');
        after.strip_prefix(')').is_some_and(|rest| !rest.starts_with(".where"))
    };
    let lower = code.to_ascii_lowercase();
    WIPING_CALLS.iter().any(|call| lower.contains(call))
        || code.match_indices("await db.delete(").any(is_unlimited)
        || [".delete_all", ".destroy_all"]
            .iter()
            .any(|method| code.match_indices(method).any(is_on_model))
}

/// Whether a framework's command is pointed at the database that its tests wipe anyway.
pub(in crate::guard) fn uses_test_database(call: &AnalyzedCall<'_>, index: usize) -> bool {
    let command = &call.commands[index];
    let words: Vec<_> = command.arguments().iter().map(|word| word.text()).collect();
    let is_set = |name: &str, value: &str| {
        command.exported.iter().any(|(set, to)| set == name && to.text() == value)
    };
    let has_option = |value: &str| {
        words.contains(&format!("--env={value}").as_str())
            || words.windows(2).any(|pair| pair == ["--env", value])
    };
    if command.exported.iter().any(|(name, _)| name == "DATABASE_URL" || name.starts_with("DB_"))
        || words.iter().any(|word| word.ends_with(":all"))
    {
        return false;
    }
    is_set("RAILS_ENV", "test")
        || is_set("MIX_ENV", "test")
        || words.contains(&"RAILS_ENV=test")
        || (command.program == "console" && has_option("test"))
        || ((has_option("testing") || is_set("APP_ENV", "testing"))
            && !command.remote
            && command.folders.iter().all(|folder| has_own_test_database(folder)))
}

/// Laravel falls back to `.env` without an `.env.testing`, and ignores both once its configuration is cached.
fn has_own_test_database(folder: &str) -> bool {
    let database = |file| {
        let path = join_path(folder, file);
        let is_plain =
            fs::metadata(&path).is_ok_and(|about| about.is_file() && about.len() < 1 << 20);
        let text = is_plain.then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default();
        text.lines().find_map(|line| {
            Some(line.trim().strip_prefix("DB_DATABASE=")?.trim_matches(['"', '\'']).to_owned())
        })
    };
    database(".env.testing").is_some_and(|name| Some(name) != database(".env"))
        && fs::metadata(join_path(folder, "bootstrap/cache/config.php")).is_err()
}
