//! Programs that find files, and programs that run a command for each item of a list.

use super::{Followed, Invocation};
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Arguments, Effect, Limit, Value};

/// Tests that select some files and leave others.
const FILTERS: &str = "-path -ipath -wholename -regex -iregex -mtime -mmin -atime -amin -ctime -cmin -newer \
    -newermt -size -empty -perm -user -group -inum -samefile -links -lname -ilname -anewer -cnewer \
    -newerat -newerct -used -uid -gid";
/// The other words that take a value.
const OTHER_VALUED: &str = "-name -iname -printf -fprint -fprint0 -fprintf -fls -type -xtype -fstype -context \
    -regextype -maxdepth -mindepth";
/// Past this many items, a command is followed once, for an unknown item.
const MAX_ITEMS: usize = 64;

impl Walker<'_> {
    pub(super) fn finder(&mut self, call: &Invocation<'_>) -> Followed {
        match call.program {
            "find" | "gfind" | "bfs" => self.find(call),
            "fd" | "fdfind" => self.fd(call),
            "xargs" | "gxargs" => self.xargs(call),
            "parallel" | "sem" => self.parallel(call),
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn find(&mut self, call: &Invocation<'_>) -> Printed {
        let leading = call
            .arguments
            .iter()
            .take_while(|word| listed("-H -L -P -E -X -s -x -d -O1 -O2 -O3 --", word.text()));
        let arguments = &call.arguments[leading.count()..];
        let is_root = |word: &&Value| !word.text().starts_with(['-', '(', '!']);
        let (roots, expression) = arguments.split_at(arguments.iter().take_while(is_root).count());
        let roots = if roots.is_empty() { vec![".".into()] } else { roots.to_vec() };
        self.touch(call, Effect::List, &roots, true)?;
        let folder = selected_folder(expression).map(|folder| format!("{folder}/\0"));
        let names = folder.as_deref().map_or_else(|| selected_names(expression), |all| vec![all]);
        let found = self.selection(&roots, &names)?;
        let (mut rest, only_empty) = (expression, is_empty_only(expression));
        while let [word, after @ ..] = rest {
            rest = after;
            match word.text() {
                // Nothing is lost with what is empty.
                "-delete" if only_empty => {}
                "-delete" => self.touch(call, Effect::Delete, &found, true)?,
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    self.touch(call, Effect::Overwrite, after.first(), false)?;
                    let values = if word.text() == "-fprintf" { 2 } else { 1 };
                    rest = after.get(values..).unwrap_or_default();
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command = until_terminator(after);
                    rest = &after[command.len()..];
                    self.run_for_each(call, command, "{}", &found)?;
                }
                test if takes_value(test) => rest = after.get(1..).unwrap_or_default(),
                _ => {}
            }
        }
        Ok(Value::join(&found, "\n"))
    }

    /// Patterns for the files with these names under these roots. No names means all files.
    fn selection(&mut self, roots: &[Value], names: &[&str]) -> Result<Vec<Value>, Limit> {
        let names = if names.is_empty() { &["*"] } else { names };
        self.budget.fields(roots.len() * names.len())?;
        let mut found = Vec::new();
        for root in roots {
            for name in names {
                self.budget.bytes(root.text().len() + name.len())?;
                let mut pattern =
                    root.derive(&format!("{}/**/{name}", root.text().trim_end_matches('/')));
                pattern.glob = true;
                found.push(pattern);
            }
        }
        Ok(found)
    }

    fn fd(&mut self, call: &Invocation<'_>) -> Printed {
        let own = call
            .arguments
            .iter()
            .take_while(|word| !listed("-x --exec -X --exec-batch", word.text()));
        let (own, command) = call.arguments.split_at(own.count());
        let parsed =
            Arguments::parse(own, "-e --extension -t --type -d --max-depth -E --exclude -S --size");
        let names = fd_names(&parsed);
        let here = [".".into()];
        let roots = parsed.operands.get(1..).filter(|roots| !roots.is_empty()).unwrap_or(&here);
        self.touch(call, Effect::List, roots, true)?;
        let found = self.selection(roots, &names.iter().map(String::as_str).collect::<Vec<_>>())?;
        if let [_, command @ ..] = command {
            let mut command = until_terminator(command).to_vec();
            if !command.iter().any(|word| word.text().contains("{}")) {
                command.push("{}".into());
            }
            self.run_for_each(call, &command, "{}", &found)?;
        }
        Ok(Value::join(&found, "\n"))
    }

    fn xargs(&mut self, call: &Invocation<'_>) -> Printed {
        const VALUED: &str = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -R -S -s --max-chars --process-slot-var";
        let parsed = Arguments::parse_leading(call.arguments, VALUED);
        let file = parsed.value("-a --arg-file");
        self.touch(call, Effect::Read, file, false)?;
        let list = file.map(|file| self.content(file, None)).or_else(|| call.input.cloned());
        let placeholder = parsed.value("-I -J --replace").map(Value::text);
        let placeholder = placeholder.or(parsed.has("-i --replace").then_some("{}"));
        let items = items(list.as_ref(), placeholder.is_some());
        let command =
            if parsed.operands.is_empty() { vec!["echo".into()] } else { parsed.operands.clone() };
        match placeholder.filter(|placeholder| !placeholder.is_empty()) {
            Some(placeholder) => self.run_for_each(call, &command, placeholder, &items),
            None => self
                .subshell(|walker| walker.run(&[command, items].concat(), None, Some(call.index))),
        }
    }

    fn parallel(&mut self, call: &Invocation<'_>) -> Printed {
        const VALUED: &str = "-j --jobs -P -n -N -L -S --sshlogin -a --arg-file -d --delay --timeout --colsep --joblog --results --halt --retries --workdir -I";
        let parsed = Arguments::parse_leading(call.arguments, VALUED);
        if parsed.has("--version --help --dry-run") {
            return Ok(Value::unknown());
        }
        let is_marker = |word: &Value| word.text().starts_with(":::");
        let length = parsed.operands.iter().take_while(|word| !is_marker(word)).count();
        let (template, listed) = parsed.operands.split_at(length);
        let file = parsed.value("-a --arg-file").map(|file| self.content(file, None));
        let input = file.or_else(|| self.standard_input(call.input));
        let items = match listed {
            // With no list at all, it has nothing to add to the command.
            [] if input.is_none() => vec![Value::default()],
            [] => items(input.as_ref(), true),
            _ if listed.len() > MAX_ITEMS || listed.iter().any(|word| word.text() == "::::") => {
                vec![Value::unknown()]
            }
            _ => listed.iter().filter(|word| !is_marker(word)).cloned().collect(),
        };
        let placeholder = parsed.value("-I").map_or("{}", Value::text);
        let unify = |word: &Value| {
            let marks =
                ["{1}", "{2}", "{.}", placeholder].into_iter().filter(|mark| mark.len() > 1);
            word.derive(&marks.fold(word.text().to_owned(), |text, mark| text.replace(mark, "{}")))
        };
        let mut template: Vec<_> = template.iter().map(unify).collect();
        if !template.iter().any(|word| word.text().contains("{}")) {
            template.push("{}".into());
        }
        // Its options decide whether the words are run as they are or joined for a shell.
        if template.len() > 1 {
            self.run_for_each(call, &template, "{}", &items)?;
        }
        for item in &items {
            let code = self.fill(&Value::join(&template, " "), "{}", item)?;
            self.run_shell_code(&code, "sh", &[], None)?;
        }
        Ok(Value::unknown())
    }

    fn run_for_each(
        &mut self,
        call: &Invocation<'_>,
        command: &[Value],
        placeholder: &str,
        items: &[Value],
    ) -> Printed {
        let mut printed = Vec::new();
        for item in items {
            let words = command.iter().map(|word| self.fill(word, placeholder, item));
            let words = words.collect::<Result<Vec<_>, _>>()?;
            printed.push(self.subshell(|walker| walker.run(&words, None, Some(call.index)))?);
        }
        Ok(Value::unknown_from(&printed))
    }

    fn fill(&mut self, word: &Value, placeholder: &str, item: &Value) -> Printed {
        let count = word.text().matches(placeholder).count();
        self.budget.bytes(word.text().len() + count * item.text().len())?;
        let mut filled = word.derive(&word.text().replace(placeholder, item.text()));
        if count > 0 {
            filled.inherit(item);
        }
        Ok(filled)
    }
}

/// The names that `fd` selects, as [`selected_names`] gives them.
fn fd_names(parsed: &Arguments) -> Vec<String> {
    let endings =
        parsed.values("-e --extension").map(|ending| ending.text().trim_start_matches('.'));
    let pattern = parsed.operands.first().map(Value::text).filter(|text| !listed(". .* ^", text));
    let names: Vec<_> = endings.map(|ending| format!("*.{ending}")).collect();
    let (Some(pattern), []) = (pattern, names.as_slice()) else { return names };
    // A regular expression that spells out one whole name.
    let whole = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')).filter(|name| {
        name.replace("\\.", "").chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
    });
    vec![whole.map_or_else(|| "\0".to_owned(), |name| name.replace('\\', ""))]
}

fn is_empty_only(expression: &[Value]) -> bool {
    let tests: Vec<_> =
        expression.iter().map(Value::text).take_while(|word| *word != "-delete").collect();
    let is_test = |at: usize| tests[at] == "-empty" && (at == 0 || !takes_value(tests[at - 1]));
    // In a command or a format, `-empty` is only a word.
    const UNSURE: &str = "! -not -o -or , -exec -execdir -ok -okdir -fprintf";
    (0..tests.len()).any(is_test) && !tests.iter().any(|word| listed(UNSURE, word))
}

fn takes_value(test: &str) -> bool {
    listed(OTHER_VALUED, test) || (listed(FILTERS, test) && test != "-empty")
}

fn until_terminator(words: &[Value]) -> &[Value] {
    let ends = |at: usize| {
        words[at].text() == ";"
            || (words[at].text() == "+" && at > 0 && words[at - 1].text() == "{}")
    };
    &words[..(0..words.len()).find(|&at| ends(at)).unwrap_or(words.len())]
}

/// The folder to which an expression such as `-path '*/cache/*' -delete` is confined.
fn selected_folder(expression: &[Value]) -> Option<&str> {
    let [test, pattern, rest @ ..] = expression else { return None };
    let folder = pattern.text().strip_prefix("*/")?.strip_suffix("/*")?;
    let is_only_test = test.text() == "-path"
        && !rest.iter().any(|word| listed("-o -or , -name -iname", word.text()));
    (is_only_test && !folder.contains(['*', '?', '[', '/']) && folder != "..").then_some(folder)
}

/// The names that a `find` expression selects: a hole for a test of another kind, and none if it
/// may select everything.
fn selected_names(expression: &[Value]) -> Vec<&str> {
    let mut names = Vec::new();
    let mut is_filtered = false;
    for (at, word) in expression.iter().enumerate() {
        let text =
            |offset: isize| expression.get(at.wrapping_add_signed(offset)).map_or("", Value::text);
        let excludes =
            listed("! -not", text(-1)) || (text(2) == "-prune" && listed("-o -or", text(3)));
        match word.text() {
            // Tests after the action do not narrow it.
            _ if takes_value(text(-1)) => {}
            "-delete" | "-exec" | "-execdir" => break,
            // An alternative that is not narrowed selects what the others leave.
            "-o" | "-or" if text(-1) != "-prune" && listed("-delete -exec -true", text(1)) => {
                return Vec::new();
            }
            "-name" | "-iname" if !excludes => names.push(text(1)),
            "-type" | "-xtype" if text(1) == "l" => is_filtered = true,
            test => is_filtered |= !excludes && listed(FILTERS, test),
        }
    }
    if names.is_empty() && is_filtered { vec!["\0"] } else { names }
}

/// The items of a list, one for each line or each word.
fn items(list: Option<&Value>, by_line: bool) -> Vec<Value> {
    let Some(list) = list else { return vec![Value::unknown()] };
    let pieces = list.text().split(|c: char| c == '\n' || (!by_line && c.is_whitespace()));
    let pieces = pieces.filter(|piece| !piece.is_empty()).take(MAX_ITEMS + 1);
    let items: Vec<_> = pieces.map(|piece| list.derive(piece.trim_matches(['"', '\'']))).collect();
    if items.is_empty() || items.len() > MAX_ITEMS {
        vec![Value::unknown_from([list])]
    } else {
        items
    }
}
