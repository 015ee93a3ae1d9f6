//! What a database's client is given to run: in its arguments, on its input and in files.

use super::Invocation;
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Limit, Query, QueryLanguage, UNKNOWN, Value, join_path};

const SQL_CLIENTS: &str = "psql pgcli mysql mycli mysqlsh mariadb sqlite sqlite3 litecli duckdb sqlcmd sqlplus cqlsh usql \
    snowsql clickhouse clickhouse-client cockroach trino beeline bq wrangler turso influx invoke-sqlcmd sqlite-utils";
/// Programs that are clients with one of these subcommands.
const CLIENT_SUBCOMMANDS: [(&str, &str); 7] = [
    ("prisma", "execute"),
    ("manage.py django-admin", "dbshell"),
    ("rails", "dbconsole db"),
    ("artisan", "db"),
    ("heroku", "pg:psql psql"),
    ("console", "dbal:run-sql doctrine:query:sql"),
    ("wp supabase", "query"),
];
const FILE_OPTIONS: &str = "-f --file -i -init --queries-file --filename -InputFile";
const OUTPUT_OPTIONS: &str = "-o --output -L --log-file --tee";
/// How a client's own command that runs another file starts.
const INCLUDES: [&str; 9] = [
    "\\i ",
    "\\ir ",
    "\\include ",
    "\\include_relative ",
    "\\. ",
    ".read ",
    "source ",
    "SOURCE ",
    ":r ",
];

fn language(call: &Invocation<'_>) -> Option<QueryLanguage> {
    let has_verb = |verbs| call.arguments.iter().any(|word| listed(verbs, word.text()));
    match call.program {
        "mongo" | "mongosh" => Some(QueryLanguage::Code),
        "redis-cli" | "valkey-cli" => Some(QueryLanguage::Redis),
        program
            if listed(SQL_CLIENTS, program)
                || CLIENT_SUBCOMMANDS
                    .iter()
                    .any(|(programs, verbs)| listed(programs, program) && has_verb(verbs)) =>
        {
            Some(QueryLanguage::Sql)
        }
        _ => None,
    }
}

impl Walker<'_> {
    pub(super) fn note_queries(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let Some(language) = language(call) else { return Ok(()) };
        if call.arguments.iter().any(|word| word.text() == ":memory:") {
            return Ok(());
        }
        let mut previous = "";
        for word in call.arguments {
            let (option, text) = split_option(word.text()).unwrap_or((previous, word.text()));
            // `-qf FILE` is `-q -f FILE`.
            let ends_in_file = word.text().strip_prefix('-').is_some_and(|letters| {
                letters.ends_with('f') && letters.chars().all(char::is_alphanumeric)
            });
            previous = if ends_in_file { "-f" } else { word.text() };
            let endings: &[_] =
                if language == QueryLanguage::Code { &[".js"] } else { &[".sql", ".psql", ".cql"] };
            let is_file =
                listed(FILE_OPTIONS, option) || endings.iter().any(|ending| text.ends_with(ending));
            if is_file && !listed(OUTPUT_OPTIONS, option) {
                self.query_file(call, language, &word.derive(text.trim_start_matches('@')))?;
            }
            self.query(call, language, &word.derive(text), None)?;
        }
        call.input.map_or(Ok(()), |input| self.query(call, language, input, None))
    }

    /// Notes a text, the files that its unknown parts come from, and the files that it includes.
    fn query(
        &mut self,
        call: &Invocation<'_>,
        language: QueryLanguage,
        text: &Value,
        path: Option<&str>,
    ) -> Result<(), Limit> {
        let file = path.map(|path| self.display_name(path));
        let noted = if language == QueryLanguage::Code {
            super::inline::outline(text, "//")
        } else {
            text.clone()
        };
        self.found.commands[call.index].queries.push(Query { language, text: noted, file });
        for path in text.files.iter().flat_map(|paths| paths.iter()) {
            self.query_path(call, language, path)?;
        }
        for line in
            text.text().lines().map(str::trim_start).filter(|_| language == QueryLanguage::Sql)
        {
            let Some(name) = INCLUDES.iter().find_map(|start| line.strip_prefix(start)) else {
                continue;
            };
            let name = name.trim_matches([' ', ';', '\'', '"']);
            let is_relative = line.starts_with("\\ir") || line.starts_with("\\include_r");
            let beside = path.filter(|_| is_relative).and_then(|path| path.rsplit_once('/'));
            let name =
                beside.map_or_else(|| name.to_owned(), |(folder, _)| join_path(folder, name));
            self.query_file(call, language, &name.as_str().into())?;
        }
        Ok(())
    }

    fn query_file(
        &mut self,
        call: &Invocation<'_>,
        language: QueryLanguage,
        file: &Value,
    ) -> Result<(), Limit> {
        // `/dev/stdin` and `<(…)` are no files, and the input is noted anyway.
        if file.text().starts_with("/dev/") || file.text() == "-" {
            let content = self.known_content(file, None);
            return content.map_or(Ok(()), |content| {
                self.nested(|walker| walker.query(call, language, &content, None))
            });
        }
        self.matching_paths(file).iter().try_for_each(|path| self.query_path(call, language, path))
    }

    fn query_path(
        &mut self,
        call: &Invocation<'_>,
        language: QueryLanguage,
        path: &str,
    ) -> Result<(), Limit> {
        let read = |walker: &mut Self| -> Printed {
            if [".gz", ".bz2", ".xz"].iter().any(|ending| path.ends_with(ending))
                && walker.has_file(path)
            {
                return Err(Limit::ScriptCompressed);
            }
            if let Some(text) = walker.file_text(path)? {
                walker.budget.bytes(text.text().len())?;
                walker.query(call, language, &text, Some(path))?;
            }
            Ok(Value::unknown())
        };
        self.indirectly(path, &[], read).map(drop)
    }
}

/// The name and the value of `--command=…` or `-e…`.
fn split_option(text: &str) -> Option<(&str, &str)> {
    match text.starts_with("--") {
        true => text.split_once('=').filter(|(name, _)| !name.contains([' ', UNKNOWN])),
        false => text
            .split_at_checked(2)
            .filter(|(name, value)| name.starts_with('-') && !value.is_empty()),
    }
}
