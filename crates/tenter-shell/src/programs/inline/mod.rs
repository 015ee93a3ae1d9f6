//! Code for other languages that stands in the command line, as in `python -c`.
//!
//! It is not parsed. It is searched, outside its strings and comments, for calls that run a
//! command or touch a file, and their literal arguments are followed.

mod literals;
mod services;
mod tokens;

use std::collections::HashSet;

use literals::Constants;
pub(super) use services::outline;
use tokens::{Token, Tokens};

use super::{Followed, Invocation};
use crate::Effect::{self, Delete, Move, Overwrite, Read, Write};
use crate::value::listed;
use crate::walk::Walker;
use crate::without_version;
use crate::{Arguments, ConcernKind, Limit, UNKNOWN, Value};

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
const REMOVES_TREE: &str = "rmtree rm_rf rm_r remove_dir remove_entry remove_entry_secure remove_tree rmSync rm rmdirSync removeSync rimraf \
    rimrafSync emptyDirSync deleteDirectory cleanDirectory";
const REMOVES: &str = "remove unlink unlinkSync rmdir removedirs delete rm_f";
const WRITES: &str = "writeFile writeFileSync write_text write_bytes file_put_contents truncate truncateSync writeTextFile \
    createWriteStream write";
const READS: &str = "readFile readFileSync read_text read_bytes file_get_contents readTextFile readlines createReadStream read";
const COPIES: &str = "copy copy2 copyfile copyFile copyFileSync cpSync cp";
const MOVES: &str = "move rename renameSync replace mv";
/// Names that mean something else as a method of any object but these.
const COMMON_NAMES: &str =
    "remove delete rm run call exec execute read write truncate script copy move replace";
const MODULES: &str = "os shutil subprocess sp fs fsp promises File Dir FileUtils IO Kernel Deno child_process cp shell";
const FETCHES: &str = "urlopen requests fetch httpx";

/// Whether `name` is called here, and may run a command or touch a file.
fn is_followed(name: &str, after: &Tokens<'_>) -> bool {
    after.rest.trim_start_matches(' ').starts_with(['(', '"', '\'', 'q'])
        && (listed(RUNS, name)
            || listed("open openSync fopen", name)
            || !file_effects(name).is_empty())
}

/// What a function does to the files in its first arguments.
fn file_effects(name: &str) -> &'static [Effect] {
    match name {
        "appendFile" | "appendFileSync" => &[Write],
        _ if listed(REMOVES_TREE, name) || listed(REMOVES, name) => &[Delete],
        _ if listed(WRITES, name) => &[Overwrite],
        _ if listed(READS, name) => &[Read],
        _ if listed(COPIES, name) => &[Read, Overwrite],
        _ if listed(MOVES, name) => &[Move, Overwrite],
        _ => &[],
    }
}

/// What `open` does to which file. Perl puts a handle first, and the mode before the file.
fn opened(arguments: &[&Value]) -> Option<(Effect, Value)> {
    let (file, mode) = (*arguments.first()?, arguments.get(1).map_or("", |mode| mode.text()));
    let effect = match mode.as_bytes() {
        [b'>', b'>', ..] | [b'+' | b'a' | b'x', ..] | [b'r', .., b'+'] => Write,
        [b'>' | b'w', ..] => Overwrite,
        _ => Read,
    };
    let file = match (mode.trim_start_matches(['<', '>', '+']), arguments.get(2)) {
        (rest, _) if rest == mode => file.clone(),
        (_, Some(&file)) => file.clone(),
        (file, None) => file.trim().into(),
    };
    Some((effect, file))
}

/// The module that Python is told to run, and its arguments.
fn module_command(mut arguments: &[Value]) -> Option<Vec<Value>> {
    loop {
        let option = arguments.split_off_first()?;
        let letters = option.text().strip_prefix('-')?;
        let rest = letters.trim_start_matches(|letter| "bBdEiIOPqsSuvx".contains(letter));
        match rest.split_at_checked(1) {
            Some(("m", "")) => return Some(arguments.to_vec()),
            Some(("m", module)) => return Some([&[option.derive(module)], arguments].concat()),
            Some(("W" | "X", "")) => arguments = arguments.get(1..)?,
            Some(("W" | "X", _)) => {}
            None if !letters.is_empty() => {}
            _ => return None,
        }
    }
}

/// Whether Deno is given an address for its script.
fn runs_address(operands: &[Value]) -> bool {
    let is_script = |word: &&Value| !word.text().starts_with('-') && word.text() != "run";
    operands.iter().find(is_script).is_some_and(super::network::is_address)
}

impl Walker<'_> {
    pub(super) fn interpreter(&mut self, call: &Invocation<'_>) -> Followed {
        let language = without_version(call.program);
        let Some((_, code_options, valued)) =
            INTERPRETERS.iter().find(|(names, ..)| listed(names, language))
        else {
            return Ok(None);
        };
        // What follows `python -m MODULE` is that module's command line.
        if language == "python"
            && let Some(module) = module_command(call.arguments)
        {
            return self
                .subshell(|walker| walker.run(&module, call.input, Some(call.index)))
                .map(Some);
        }
        let parsed = Arguments::parse_leading(call.arguments, &*format!("{code_options} {valued}"));
        let mut codes: Vec<_> = parsed.values(code_options).cloned().collect();
        match parsed.operands.as_slice() {
            [verb, code, ..] if (language, verb.text()) == ("deno", "eval") => {
                codes.push(code.clone())
            }
            all if language == "deno" && runs_address(all) => {
                self.concern(ConcernKind::DownloadedCode)
            }
            _ if !codes.is_empty() || parsed.has("-m") => {}
            all @ [file, ..] => {
                codes.extend(self.known_content(file, call.input));
                // `php vendor/bin/vapor deploy` is `vapor deploy`. To Bun and Deno, a bare word is a subcommand.
                if file.text() != "-"
                    && (file.text().contains('/') || !listed("bun deno", language))
                {
                    self.indirectly("", all, |walker| {
                        walker.source = crate::excerpt(Value::join(all, " ").text());
                        walker.subshell(|walker| {
                            walker.run_program(all, call.input, Some(call.index), false)
                        })
                    })?;
                }
            }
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
        let language = without_version(program);
        if !language.ends_with("awk")
            && !INTERPRETERS.iter().any(|(names, ..)| listed(names, language))
        {
            return Ok(());
        }
        let is_javascript = listed(INTERPRETERS[1].0, language);
        let mut tokens =
            Tokens { rest: code.text(), comment: if is_javascript { "//" } else { "#" } };
        self.service_calls(call, code, tokens.comment)?;
        let (mut fetches, mut evaluates, mut prints, mut path) = (false, false, false, None);
        self.budget.bytes(code.text().len())?;
        let mut reads_line = false;
        let mut before = [Token::Mark(b'\n'); 2];
        let (mut constants, mut aliases) = (Constants::new(), HashSet::new());
        while let Some(token) = tokens.next() {
            let is_piped = || {
                before[1] == Token::Mark(b'|') && before[0] != before[1]
                    || matches!(tokens.rest.trim_start_matches(' ').as_bytes(), [b'|', next, ..] if *next != b'|')
            };
            let is_other_method = |name| {
                let is_foreign = match before {
                    [Token::Name(object), Token::Mark(b'.')] => {
                        !listed(MODULES, object) && !aliases.contains(object)
                    }
                    // The end of a regular expression.
                    [Token::Mark(b'/'), Token::Mark(b'.')] => true,
                    // A method of a collection that was just made.
                    [Token::Mark(b')' | b']'), Token::Mark(b'.')] if name == "delete" => true,
                    // Every string and stream has these.
                    _ => listed("write copy move replace", name),
                };
                is_foreign && listed(COMMON_NAMES, name)
            };
            match token {
                Token::Text(line) if language.ends_with("awk") && is_piped() => {
                    self.embedded(call, &[line.into()])?
                }
                Token::Text(file)
                    if language.ends_with("awk") && prints && before[1] == Token::Mark(b'>') =>
                {
                    self.touch(call, Write, [&file.into()], false)?
                }
                Token::Text(file)
                    if language.ends_with("awk")
                        && reads_line
                        && before[1] == Token::Mark(b'<') =>
                {
                    self.touch(call, Read, [&file.into()], false)?
                }
                Token::Name(alias) if matches!(before, [Token::Name(module), Token::Name("as")] if listed(MODULES, module)) =>
                {
                    aliases.insert(alias);
                }
                Token::Name(name) if is_other_method(name) => {}
                // Bun and zx run a template that follows a `$`.
                Token::Backticks(line)
                    if listed("perl ruby php", language)
                        || (is_javascript && before[1] == Token::Mark(b'$')) =>
                {
                    self.embedded(call, &[line.into()])?
                }
                Token::Name("Path") => {
                    path = self.literals(&mut tokens.clone(), &constants)?.into_iter().next()
                }
                Token::Name(name) => {
                    reads_line |= name == "getline";
                    prints |= matches!(name, "print" | "printf");
                    fetches |= evaluates && listed(FETCHES, name);
                    evaluates |= matches!(name, "exec" | "eval");
                    if is_followed(name, &tokens) {
                        let literals = self.literals(&mut tokens.clone(), &constants)?;
                        let receiver = match before {
                            [Token::Name(object), Token::Mark(b'.')] => {
                                constants.get(object).and_then(|values| values.first())
                            }
                            [_, Token::Mark(b'.')] => path.as_ref(),
                            _ => None,
                        };
                        self.inline_call(call, name, &literals, receiver)?;
                    } else if matches!(
                        before[1],
                        Token::Mark(b'\n' | b';' | b'$') | Token::Name("const" | "let" | "var")
                    ) {
                        self.note_constant(name, &tokens, &mut constants)?;
                    }
                }
                Token::Mark(b'\n' | b';') => (evaluates, prints, path) = (false, false, None),
                Token::Mark(b'}') => prints = false,
                _ => {}
            }
            before = [before[1], token];
        }
        if code.downloaded || fetches {
            self.concern(ConcernKind::DownloadedCode);
        }
        Ok(())
    }

    /// `receiver` is the path whose method this may be.
    fn inline_call(
        &mut self,
        call: &Invocation<'_>,
        name: &str,
        literals: &[Value],
        receiver: Option<&Value>,
    ) -> Result<(), Limit> {
        if listed(RUNS, name) {
            return self.embedded(call, literals);
        }
        let is_method = matches!(name, "open" | "rename" | "unlink" | "rmdir")
            || name.ends_with("_text")
            || name.ends_with("_bytes");
        let arguments: Vec<_> =
            receiver.filter(|_| is_method).into_iter().chain(literals).collect();
        let (uses, is_tree) = match (name, arguments.as_slice()) {
            ("open" | "openSync" | "fopen", _) => (Vec::from_iter(opened(&arguments)), false),
            // The only argument of such a method is the text.
            ("write_text" | "write_bytes", _) if receiver.is_none() => return Ok(()),
            _ => {
                let effects = file_effects(name).iter().copied();
                let files = arguments.into_iter().cloned();
                (effects.zip(files).collect(), listed(REMOVES_TREE, name))
            }
        };
        for (effect, file) in uses {
            if !file.text().starts_with(UNKNOWN) && !file.text().contains('\n') {
                self.touch(call, effect, [&file], is_tree)?;
            }
        }
        Ok(())
    }

    /// Follows what may be a command: one string, or a program and its arguments.
    fn embedded(&mut self, call: &Invocation<'_>, literals: &[Value]) -> Result<(), Limit> {
        let Some(first) = literals.first().filter(|first| !first.text().starts_with(UNKNOWN))
        else {
            return Ok(());
        };
        let before = self.found.concerns.len();
        if first.text().contains(' ') {
            self.run_shell_code(first, "sh", &[], None)?;
        } else {
            let known =
                literals.iter().take_while(|word| !word.text().starts_with(UNKNOWN)).count();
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
