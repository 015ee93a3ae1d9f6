//! Code for other languages that stands in the command line, as in `python -c`.
//!
//! It is not parsed. It is searched, outside its strings and comments, for calls that run a
//! command or touch a file, and their literal arguments are followed.

use super::{Followed, Invocation};
use crate::Effect::{self, Delete, Overwrite, Read, Write};
use crate::syntax::unescape;
use crate::value::listed;
use crate::walk::Walker;
use crate::{Arguments, ConcernKind, HOLE, Limit, Value};

/// Each language's programs, the options that give code, and the other options with a value.
const INTERPRETERS: [(&str, &str, &str); 6] = [
    ("python pypy py ipython", "-c", "-m -W -X"),
    (
        "node nodejs bun tsx ts-node deno",
        "-e --eval -p --print -pe",
        "-r --require --import --loader",
    ),
    ("perl", "-e -E", "-I -M"),
    ("ruby", "-e", "-I -r"),
    ("php", "-r", "-d"),
    ("lua luajit rscript julia osascript", "-e", ""),
];
const RUNS: &str = "system popen Popen run call check_call check_output getoutput getstatusoutput exec execSync \
    execFile execFileSync spawn spawnSync shell_exec passthru execute execvp execv script Command";
const REMOVES_TREE: &str =
    "rmtree rm_rf rm_r remove_dir remove_entry remove_tree rmSync rm rmdirSync removeSync rimraf";
const REMOVES: &str = "remove unlink unlinkSync rmdir removedirs delete rm_f";
const WRITES: &str = "writeFile writeFileSync write_text write_bytes file_put_contents truncate truncateSync writeTextFile";
const READS: &str = "readFile readFileSync read_text read_bytes file_get_contents readTextFile readlines createReadStream";
/// Names that mean something else as a method of any object but these.
const COMMON_NAMES: &str = "remove delete rm run call exec execute read truncate script";
const MODULES: &str =
    "os subprocess sp fs fsp promises File Dir FileUtils IO Kernel Deno child_process cp shell";
const FETCHES: &str = "urlopen requests fetch httpx";
/// How many tokens of a call's arguments are looked at.
const MOST_ARGUMENT_TOKENS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Backticks(&'a str),
    Mark(u8),
}

#[derive(Clone)]
struct Tokens<'a> {
    rest: &'a str,
    comment: &'static str,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        if self.rest.starts_with(self.comment) {
            self.rest = &self.rest[self.rest.find('\n')?..];
        }
        let (text, first) = (self.rest, self.rest.chars().next()?);
        // Perl's and Ruby's other quotes.
        for (start, runs) in [("qx", true), ("%x", true), ("qq", false)] {
            let Some(after) = text.strip_prefix(start) else { continue };
            let Some(close) = [('(', ')'), ('{', '}'), ('[', ']')]
                .iter()
                .find(|(open, _)| after.starts_with(*open))
            else {
                continue;
            };
            let inside;
            (inside, self.rest) = after[1..].split_once(close.1).unwrap_or((&after[1..], ""));
            return Some(if runs { Token::Backticks(inside) } else { Token::Text(inside) });
        }
        if let '\'' | '"' | '`' = first {
            let quote = ["'''", "\"\"\""]
                .into_iter()
                .find(|triple| text.starts_with(triple))
                .unwrap_or(&text[..1]);
            let inside = &text[quote.len()..];
            let mut end = 0;
            while end < inside.len() && !inside.as_bytes()[end..].starts_with(quote.as_bytes()) {
                end += if inside.as_bytes()[end] == b'\\' { 2 } else { 1 };
            }
            self.rest = inside.get(end + quote.len()..).unwrap_or_default();
            let inside = inside.get(..end).unwrap_or(inside);
            return Some(if first == '`' { Token::Backticks(inside) } else { Token::Text(inside) });
        }
        let length =
            text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        self.rest = &text[length.max(first.len_utf8())..];
        Some(if length > 0 {
            Token::Name(&text[..length])
        } else {
            Token::Mark(text.as_bytes()[0])
        })
    }
}

/// The language of a program such as `python3.12`.
fn language(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

impl Walker<'_> {
    pub(super) fn interpreter(&mut self, call: &Invocation<'_>) -> Followed {
        let language = language(call.program);
        let Some((_, code_options, valued)) =
            INTERPRETERS.iter().find(|(names, ..)| listed(names, language))
        else {
            return Ok(None);
        };
        // What follows `python -m MODULE` is that module's command line.
        if let [option, module @ ..] = call.arguments
            && (language, option.text()) == ("python", "-m")
        {
            return self
                .subshell(|walker| walker.run(module, call.input, Some(call.index)))
                .map(Some);
        }
        let parsed = Arguments::parse_leading(call.arguments, &format!("{code_options} {valued}"));
        let mut codes: Vec<_> = parsed.values(code_options).cloned().collect();
        match parsed.operands.as_slice() {
            [verb, code, ..] if (language, verb.text()) == ("deno", "eval") => {
                codes.push(code.clone())
            }
            _ if !codes.is_empty() || parsed.has("-m") => {}
            [file, ..] => codes.extend(self.known_content(file, call.input)),
            [] => codes.extend(call.input.cloned()),
        }
        for code in &codes {
            self.inline_code(call, language, code)?;
        }
        if listed("perl ruby", language) && parsed.has("-i") {
            self.touch(call, Write, &parsed.operands, false)?;
        } else {
            self.mention(call, &parsed.operands)?;
        }
        Ok(Some(Value::unknown_from(call.input)))
    }

    pub(super) fn inline_code(
        &mut self,
        call: &Invocation<'_>,
        program: &str,
        code: &Value,
    ) -> Result<(), Limit> {
        let language = language(program);
        if !language.ends_with("awk")
            && !INTERPRETERS.iter().any(|(names, ..)| listed(names, language))
        {
            return Ok(());
        }
        let is_javascript = listed(INTERPRETERS[1].0, language);
        let mut tokens =
            Tokens { rest: code.text(), comment: if is_javascript { "//" } else { "#" } };
        let (mut fetches, mut evaluates, mut path) = (false, false, None);
        self.budget.bytes(code.text().len())?;
        let mut before = [Token::Mark(b'\n'); 2];
        while let Some(token) = tokens.next() {
            let is_piped = || {
                before[1] == Token::Mark(b'|') && before[0] != before[1]
                    || matches!(tokens.rest.trim_start_matches(' ').as_bytes(), [b'|', next, ..] if *next != b'|')
            };
            let is_other_method = |name| {
                matches!(before, [Token::Name(object), Token::Mark(b'.')] if !listed(MODULES, object))
                    && listed(COMMON_NAMES, name)
            };
            match token {
                Token::Text(line) if language.ends_with("awk") && is_piped() => {
                    self.embedded(call, &[line.into()])?
                }
                Token::Name(name) if is_other_method(name) => {}
                Token::Backticks(line) if listed("perl ruby php", language) => {
                    self.embedded(call, &[line.into()])?
                }
                Token::Name("Path") => path = self.literals(&tokens)?.into_iter().next(),
                Token::Name(name) if name.len() > 1 => {
                    fetches |= evaluates && listed(FETCHES, name);
                    evaluates |= matches!(name, "exec" | "eval");
                    self.inline_call(call, name, &tokens, path.as_ref())?;
                }
                Token::Mark(b'\n' | b';') => (evaluates, path) = (false, None),
                _ => {}
            }
            before = [before[1], token];
        }
        if code.downloaded || fetches {
            self.concern(ConcernKind::DownloadedCode);
        }
        Ok(())
    }

    /// `path` is the `Path(…)` whose method this may be.
    fn inline_call(
        &mut self,
        call: &Invocation<'_>,
        name: &str,
        after: &Tokens<'_>,
        path: Option<&Value>,
    ) -> Result<(), Limit> {
        if !after.rest.trim_start_matches(' ').starts_with(['(', '"', '\'', 'q']) {
            return Ok(());
        }
        let effect: Option<Effect> = match name {
            "open" | "fopen" | "read" => Some(Read),
            "appendFile" | "appendFileSync" => Some(Write),
            _ if listed(RUNS, name) => None,
            _ if listed(REMOVES_TREE, name) || listed(REMOVES, name) => Some(Delete),
            _ if listed(WRITES, name) => Some(Overwrite),
            _ if listed(READS, name) => Some(Read),
            _ => return Ok(()),
        };
        let literals = self.literals(after)?;
        let Some(mut effect) = effect else { return self.embedded(call, &literals) };
        if let ("open" | "fopen", Some(mode)) = (name, literals.get(1)) {
            effect = match mode.text().as_bytes() {
                [b'w', ..] => Overwrite,
                [b'a' | b'x', ..] | [b'r', .., b'+'] => Write,
                _ => Read,
            };
        }
        let is_method = name.ends_with("_text") || name.ends_with("_bytes") || literals.is_empty();
        let file = if is_method { path } else { literals.first() };
        let file =
            file.filter(|file| !file.text().starts_with(HOLE) && !file.text().contains('\n'));
        self.touch(call, effect, file, listed(REMOVES_TREE, name))
    }

    /// The arguments of the call that starts here, lists flattened, with holes for what is computed.
    fn literals(&mut self, after: &Tokens<'_>) -> Result<Vec<Value>, Limit> {
        let mut tokens = after.clone();
        let (mut arguments, mut current, mut depth) = (Vec::new(), String::new(), 0);
        let home = self.scalar("HOME");
        for token in tokens.by_ref().take(MOST_ARGUMENT_TOKENS) {
            match token {
                Token::Text("HOME") | Token::Name("HOME" | "homedir" | "home") => {
                    current = home.text().to_owned()
                }
                Token::Text(text) | Token::Backticks(text) => match text.strip_prefix('~') {
                    Some(rest) if current.is_empty() => current = format!("{}{rest}", home.text()),
                    _ => current.push_str(&unescape(text, '\0')),
                },
                Token::Mark(b'(' | b'[') => depth += 1,
                Token::Mark(b')' | b']') if depth > 1 => depth -= 1,
                Token::Mark(b')' | b']' | b';' | b'=' | b'{') => break,
                Token::Mark(b'\n') if depth == 0 => break,
                Token::Mark(b',') => {
                    arguments.push(Value::from(std::mem::take(&mut current).as_str()))
                }
                // A name that leads to a string, as in `os.path.expanduser("~")` or `r"…"`.
                Token::Name(
                    "os" | "path" | "Path" | "pathlib" | "expanduser" | "environ" | "getenv"
                    | "process" | "env" | "ENV" | "Dir" | "require" | "str" | "r" | "f" | "b",
                ) => {}
                Token::Name(_) if !current.ends_with(HOLE) => current.push(HOLE),
                _ => {}
            }
        }
        self.budget.bytes(after.rest.len() - tokens.rest.len())?;
        arguments.extend((!current.is_empty()).then(|| current.as_str().into()));
        Ok(arguments)
    }

    /// Follows what may be a command: one string, or a program and its arguments.
    fn embedded(&mut self, call: &Invocation<'_>, literals: &[Value]) -> Result<(), Limit> {
        let Some(first) = literals.first().filter(|first| !first.text().starts_with(HOLE)) else {
            return Ok(());
        };
        let before = self.found.concerns.len();
        if first.text().contains(' ') {
            self.run_shell_code(first, "sh", &[], None)?;
        } else {
            let known = literals.iter().take_while(|word| !word.text().starts_with(HOLE)).count();
            self.subshell(|walker| walker.run(&literals[..known], None, Some(call.index)))?;
        }
        // The function may have nothing to do with the shell, so text that is no command is no concern.
        let later = self.found.concerns.split_off(before);
        self.found.concerns.extend(
            later.into_iter().filter(|concern| concern.kind == ConcernKind::DownloadedCode),
        );
        Ok(())
    }
}
