//! Calls in inline code that reach a database, a framework's console or an HTTP API, or that
//! fork without end.

use super::literals::{Constants, MAX_ARGUMENT_TOKENS};
use super::tokens::{Token, Tokens};
use crate::programs::Invocation;
use crate::value::listed;
use crate::walk::Walker;
use crate::{ConcernKind, Limit, Query, QueryLanguage, Value};

/// Functions that take SQL as one of their first two arguments.
const SQL_FUNCTIONS: &str = "execute executescript executemany exec_driver_sql execute_batch exec query run prepare raw sql \
    text statement unprepared delete update executeRaw executeRawUnsafe queryRaw queryRawUnsafe unsafe mysqli_query pg_query";
const ENDLESS_FORKS: [&str; 5] =
    ["fork while", "while True:os.fork()", "while 1:os.fork()", "while(1){fork", "loop{fork"];
const HTTP_CLIENTS: &str = "requests httpx axios got Http";

/// Code without its blanks and comments, and with its strings emptied.
pub(in crate::programs) fn outline(code: &Value, comment: &'static str) -> Value {
    let mut text = String::new();
    for token in (Tokens { rest: code.text(), comment }) {
        match token {
            Token::Name(name) => {
                text.extend(text.ends_with(char::is_alphanumeric).then_some(' '));
                text.push_str(name);
            }
            Token::Text(_) | Token::Backticks(_) => text.push_str("\"\""),
            Token::Mark(b'\n') => {}
            Token::Mark(mark) => text.push(mark.into()),
        }
    }
    text.as_str().into()
}

/// Whether the arguments of the `fetch` that starts here hold `method: "DELETE"`.
fn has_delete_method(tokens: &Tokens<'_>) -> bool {
    let arguments: Vec<_> = tokens
        .clone()
        .take(MAX_ARGUMENT_TOKENS)
        .take_while(|token| *token != Token::Mark(b';'))
        .collect();
    arguments.windows(3).any(|three| {
        matches!(three, [Token::Name("method") | Token::Text("method"), _, Token::Text(method)] if method.eq_ignore_ascii_case("delete"))
    })
}

impl Walker<'_> {
    pub(super) fn service_calls(
        &mut self,
        call: &Invocation<'_>,
        code: &Value,
        comment: &'static str,
    ) -> Result<(), Limit> {
        let text = outline(code, comment);
        if ENDLESS_FORKS.iter().any(|form| text.text().contains(form)) {
            self.concern(ConcernKind::ForkBomb);
        }
        let mut queries = vec![Query { language: QueryLanguage::Code, text, file: None }];
        let (mut tokens, mut constants, mut object) =
            (Tokens { rest: code.text(), comment }, Constants::new(), "");
        while let Some(token) = tokens.next() {
            let Token::Name(name) = token else { continue };
            let command = match (std::mem::replace(&mut object, name), name) {
                _ if !tokens.rest.trim_start_matches(' ').starts_with(['(', '"', '\'', '`']) => {
                    self.note_constant(name, &tokens, &mut constants)?;
                    continue;
                }
                ("Artisan", "call") => "artisan",
                (_, "call_command") => "django-admin",
                (_, "fetch") if has_delete_method(&tokens) => "curl -X DELETE",
                (client, "delete") if listed(HTTP_CLIENTS, client) => "curl -X DELETE",
                _ if listed(SQL_FUNCTIONS, name) => {
                    let texts = self.literals(&mut tokens.clone(), &constants)?.into_iter().take(2);
                    queries.extend(texts.map(|text| Query {
                        language: QueryLanguage::Sql,
                        text,
                        file: None,
                    }));
                    continue;
                }
                _ => continue,
            };
            if let Some(first) = self.literals(&mut tokens.clone(), &constants)?.first() {
                let words: Vec<_> =
                    command.split(' ').chain(first.text().split(' ')).map(Value::from).collect();
                self.run_indirectly(&words, None, call.index)?;
            }
        }
        // A database in memory is the code's own.
        if !code.text().contains(":memory:") {
            self.found.commands[call.index].queries.extend(queries);
        }
        Ok(())
    }
}
