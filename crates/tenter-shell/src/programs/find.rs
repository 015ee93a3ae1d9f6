//! Programs that find files, and programs that run a command for each item of a list.

use super::find_expression::{self, Action, until_terminator};
use super::{Followed, Invocation};
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{Arguments, Effect, Limit, OptionTable, Value};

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
        let mut printed = Vec::new();
        for (action, mut selected) in find_expression::actions(expression) {
            // Nothing is lost with what is empty.
            selected.retain(|files| !(files.is_empty && matches!(action, Action::Delete)));
            let names: Vec<_> = selected.iter().map(|files| files.name.as_str()).collect();
            let found = self.selection(&roots, &names)?;
            match action {
                Action::Print => printed.extend(found),
                Action::Delete => self.touch(call, Effect::Delete, &found, true)?,
                Action::WriteTo(file) => self.touch(call, Effect::Overwrite, [file], false)?,
                // The command is judged even if no file seems to reach it.
                Action::Run(command) if found.is_empty() => {
                    _ = self.run_for_each(call, command, "{}", &[Value::unknown()])?
                }
                Action::Run(command) => {
                    printed.push(self.run_for_each(call, command, "{}", &found)?)
                }
            }
        }
        Ok(Value::join(&printed, "\n"))
    }

    /// Patterns for the files with these names under these roots.
    fn selection(&mut self, roots: &[Value], names: &[&str]) -> Result<Vec<Value>, Limit> {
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
        let parsed = Arguments::parse(own, OptionTable::of("fd"));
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
        let readings = Arguments::readings(call.arguments, OptionTable::of("xargs"), true);
        self.each_reading(&readings, |walker, parsed| walker.xargs_command(call, parsed))
    }

    fn xargs_command(&mut self, call: &Invocation<'_>, parsed: &Arguments) -> Printed {
        let file = parsed.value("-a --arg-file");
        self.touch(call, Effect::Read, file, false)?;
        let list = file.map(|file| self.content(file, None)).or_else(|| call.input.cloned());
        let placeholder = parsed.value("-I -J -i --replace").map(Value::text);
        let placeholder = placeholder.or(parsed.has("-i --replace").then_some("{}"));
        let items =
            items(list.as_ref(), placeholder.is_some() || parsed.has("-0 --null -d --delimiter"));
        let command =
            if parsed.operands.is_empty() { vec!["echo".into()] } else { parsed.operands.clone() };
        match placeholder.filter(|placeholder| !placeholder.is_empty()) {
            Some(placeholder) => self.run_for_each(call, &command, placeholder, &items),
            None => self
                .subshell(|walker| walker.run(&[command, items].concat(), None, Some(call.index))),
        }
    }

    fn parallel(&mut self, call: &Invocation<'_>) -> Printed {
        let readings = Arguments::readings(call.arguments, OptionTable::of("parallel"), true);
        self.each_reading(&readings, |walker, parsed| walker.parallel_command(call, parsed))
    }

    fn parallel_command(&mut self, call: &Invocation<'_>, parsed: &Arguments) -> Printed {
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

/// Patterns for the names that `fd` selects.
fn fd_names(parsed: &Arguments) -> Vec<String> {
    let endings =
        parsed.values("-e --extension").map(|ending| ending.text().trim_start_matches('.'));
    let pattern = parsed.operands.first().map(Value::text).filter(|text| !listed(". .* ^", text));
    let names: Vec<_> = endings.map(|ending| format!("*.{ending}")).collect();
    if !names.is_empty() {
        return names;
    }
    let Some(pattern) = pattern else { return vec!["*".to_owned()] };
    // A regular expression that spells out one whole name.
    let whole = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')).filter(|name| {
        name.replace("\\.", "").chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
    });
    vec![whole.map_or_else(|| "\0".to_owned(), |name| name.replace('\\', ""))]
}

/// The items of a list, one for each line or each word.
fn items(list: Option<&Value>, by_line: bool) -> Vec<Value> {
    let Some(list) = list else { return vec![Value::unknown()] };
    if !by_line && list.text().contains(['"', '\'']) {
        let words =
            shlex::split(list.text()).filter(|words| (1..=MAX_ITEMS).contains(&words.len()));
        return words.map_or_else(
            || vec![Value::unknown_from([list])],
            |words| words.iter().map(|word| list.derive(word)).collect(),
        );
    }
    let pieces = list.text().split(|c: char| c == '\n' || (!by_line && c.is_whitespace()));
    let pieces = pieces.filter(|piece| !piece.is_empty()).take(MAX_ITEMS + 1);
    let items: Vec<_> = pieces.map(|piece| list.derive(piece.trim_matches(['"', '\'']))).collect();
    if items.is_empty() || items.len() > MAX_ITEMS {
        vec![Value::unknown_from([list])]
    } else {
        items
    }
}
