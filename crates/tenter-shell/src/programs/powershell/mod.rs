//! Follows PowerShell, and `cmd /c`, as far as their plain commands go.

mod cmdlets;
mod syntax;

use syntax::{Part, Pipeline, Token};

use super::Invocation;
use crate::value::listed;
use crate::walk::{Printed, Walker};
use crate::{ConcernKind, Effect, Limit, Role, Value, program_name};

/// Statements whose conditions and blocks are followed as if each ran once.
const KEYWORDS: &str =
    "if elseif else foreach for while do until switch try catch finally function param";
/// Commands that run code which is not in the line, or change what a name means.
const OPAQUE: &str = "add-type new-object set-alias sal new-alias nal set-variable sv set new-variable nv set-item si \
    new-psdrive invoke-item ii invoke-wmimethod invoke-cimmethod register-scheduledtask class using";
/// Methods that only compute.
const PURE_METHODS: &str =
    "trim trimend trimstart split tostring tolower toupper contains startswith endswith substring";

impl Walker<'_> {
    pub(crate) fn run_powershell(&mut self, code: &Value) -> Printed {
        if code.downloaded {
            self.concern(ConcernKind::DownloadedCode);
        }
        let (pipelines, well_formed) = syntax::parse(code.text(), &mut self.budget)?;
        if !well_formed {
            self.concern(ConcernKind::Unparsable);
        }
        self.pipelines(&pipelines)
    }

    /// `pwsh` with its arguments.
    pub(super) fn powershell_program(&mut self, call: &Invocation<'_>) -> Printed {
        let mut rest = call.arguments;
        while let [first, after @ ..] = rest {
            let option = first.text().to_ascii_lowercase().replacen('/', "-", 1);
            let is = |names: &str| {
                option.len() > 1 && names.split(' ').any(|name| name.starts_with(&option))
            };
            if !option.starts_with('-') {
                break;
            } else if is("-encodedcommand -ec") {
                self.concern(ConcernKind::UnknownProgram);
                return Ok(Value::unknown());
            }
            let takes_value =
                is("-executionpolicy -ep -windowstyle -workingdirectory -outputformat");
            rest = after.get(usize::from(takes_value)..).unwrap_or_default();
            if is("-command -file") {
                break;
            }
        }
        let code = match (rest, call.input) {
            ([], Some(code)) => code.clone(),
            ([dash], Some(code)) if dash.text() == "-" => code.clone(),
            _ => Value::join(rest, " "),
        };
        self.subshell(|walker| walker.run_powershell(&code))
    }

    /// `cmd /c`, whose commands have the names of PowerShell's aliases.
    pub(super) fn cmd_program(&mut self, call: &Invocation<'_>) -> Printed {
        let switches =
            call.arguments.iter().take_while(|word| word.text().starts_with('/')).count();
        let code = Value::join(&call.arguments[switches..], " ");
        if code.text().contains(['%', '^', '!', '\'', '#']) || switches == 0 {
            self.concern(ConcernKind::Unparsable);
        }
        self.subshell(|walker| walker.run_powershell(&code))
    }

    fn pipelines(&mut self, pipelines: &[Pipeline]) -> Printed {
        let outer = self.source.clone();
        let mut printed = Vec::new();
        for pipeline in pipelines {
            self.source.clone_from(&pipeline.source);
            let mut flowing = None;
            for stage in pipeline.stages.iter().filter(|stage| !stage.is_empty()) {
                self.budget.command()?;
                flowing = Some(self.nested(|walker| walker.stage(stage, flowing.as_ref()))?);
                self.merge_failure();
            }
            printed.extend(flowing);
        }
        self.source = outer;
        self.concatenate(&printed)
    }

    fn stage(&mut self, tokens: &[Token], input: Option<&Value>) -> Printed {
        if let [Token::Word { parts, .. }, Token::Assignment, value @ ..] = tokens {
            let value = self.nested(|walker| walker.stage(value, None))?;
            self.powershell_word(parts)?;
            if let [.., Part::Variable(name)] = parts.as_slice() {
                let value = value.derive(value.text().trim_end_matches('\n'));
                self.set(
                    &variable_name(name),
                    &[value],
                    name.to_ascii_lowercase().starts_with("env:"),
                )?;
            }
            return Ok(Value::default());
        }
        // A command may follow `$item in`, `$list +=` or `return`.
        let is_lead_in = |token: &Token, words: &str| {
            matches!(token, Token::Word { parts, quoted: false }
                if matches!(parts.as_slice(), [Part::Text(text)] if listed(words, &text.to_ascii_lowercase())))
        };
        match tokens {
            [first, rest @ ..] if is_lead_in(first, "return throw exit") => {
                return self.nested(|walker| walker.stage(rest, None));
            }
            [first @ Token::Word { parts, .. }, second, rest @ ..]
                if matches!(parts.first(), Some(Part::Variable(_)))
                    && is_lead_in(second, "in += -= *= ??=") =>
            {
                if let [Part::Variable(name)] = parts.as_slice() {
                    self.set(&variable_name(name), &[Value::unknown()], false)?;
                }
                self.powershell_words(std::slice::from_ref(first))?;
                return self.nested(|walker| walker.stage(rest, None));
            }
            _ => {}
        }
        let (words, file) = self.powershell_words(tokens)?;
        let is_command = match tokens.first() {
            Some(Token::Word { parts, quoted: false }) => {
                matches!(parts.first(), Some(Part::Text(text)) if !text.starts_with(['[', '-', '!']))
            }
            first => matches!(first, Some(Token::Call)),
        };
        let printed = match words.as_slice() {
            [name, arguments @ ..] if is_command => {
                self.powershell_command(name, arguments, input)?
            }
            [value] => value.clone(),
            _ => Value::unknown_from(&words),
        };
        // An assignment of another form, such as `$a, $b = …`, may hide a command.
        if !is_command && words.iter().skip(1).any(|word| word.text().starts_with('=')) {
            self.concern(ConcernKind::Unparsable);
        }
        match file {
            Some(file) => self.store(&file, printed, false).map(|()| Value::default()),
            None => Ok(printed),
        }
    }

    /// The words of a command, and the file that its output goes to.
    fn powershell_words(&mut self, tokens: &[Token]) -> Result<(Vec<Value>, Option<Value>), Limit> {
        let (mut words, mut file) = (Vec::new(), None);
        for (at, token) in tokens.iter().enumerate() {
            let Token::Word { parts, quoted } = token else { continue };
            let word = self.powershell_word(parts)?;
            let bracket_follows = matches!(tokens.get(at + 1), Some(Token::Word { parts, .. }) if matches!(parts.first(), Some(Part::Group(_))));
            let is_expression = *quoted
                || !matches!(parts.first(), Some(Part::Text(text)) if !text.starts_with('['));
            let method =
                word.text().rsplit_once(['.', ':']).map(|(_, method)| method.to_ascii_lowercase());
            let calls_method = is_expression
                && bracket_follows
                && method.is_some_and(|method| !listed(PURE_METHODS, &method));
            let is_splat = !quoted && (word.text().starts_with('@') || word.text() == "--%");
            if calls_method || is_splat {
                self.concern(ConcernKind::Unparsable);
            }
            match at.checked_sub(1).map(|before| &tokens[before]) {
                Some(Token::Redirection { appends }) => {
                    let path = word.derive(&word.text().replace('\\', "/"));
                    self.access(
                        if *appends { Effect::Write } else { Effect::Overwrite },
                        &path,
                        false,
                        None,
                    )?;
                    file = Some(path);
                }
                _ => words.push(word),
            }
        }
        Ok((words, file))
    }

    fn powershell_word(&mut self, parts: &[Part]) -> Printed {
        let mut values = Vec::new();
        for part in parts {
            let value = match part {
                Part::Text(text) => match text.strip_prefix('~').filter(|_| values.is_empty()) {
                    Some(rest) => Value::join(&[self.scalar("HOME"), rest.into()], ""),
                    // A property of a variable or a group is not its text with a suffix.
                    None if text.starts_with('.') && values.len() == 1 => {
                        values = vec![Value::unknown_from(&values)];
                        text.as_str().into()
                    }
                    None => text.as_str().into(),
                },
                Part::Variable(name) => match variable_name(name).as_str() {
                    "null" => "/dev/null".into(),
                    name => self.scalar(name),
                },
                Part::Group(pipelines) => {
                    let printed = self.pipelines(pipelines)?;
                    printed.derive(printed.text().trim_end_matches('\n'))
                }
                Part::Block(pipelines) => {
                    let before = self.state.clone();
                    let printed = self.pipelines(pipelines)?;
                    self.state.merge(&before);
                    Value::unknown_from([&printed])
                }
            };
            self.budget.bytes(value.text().len())?;
            values.push(value);
        }
        self.concatenate(&values)
    }

    fn powershell_command(
        &mut self,
        name: &Value,
        arguments: &[Value],
        input: Option<&Value>,
    ) -> Printed {
        let program = program_name(name.text());
        let words = [std::slice::from_ref(name), arguments].concat();
        // Without a block, `ForEach-Object` calls the member that it is given.
        let names_member =
            || arguments.iter().any(|word| word.is_known() && !word.text().starts_with('-'));
        if input.is_some() && listed("foreach-object foreach %", &program) && names_member() {
            self.concern(ConcernKind::Unparsable);
        }
        if listed(KEYWORDS, &program) {
            return Ok(Value::unknown());
        }
        if listed("invoke-expression iex", &program) {
            self.note_command(&program, &words, input, None)?;
            let code = arguments.iter().find(|word| !word.text().starts_with('-')).or(input);
            return self.run_powershell(code.unwrap_or(&Value::unknown()));
        }
        if listed("start-process saps start .", &program) {
            let index = self.note_command(&program, &words, input, None)?;
            let operands = arguments.iter().filter(|word| {
                !listed(
                    "-filepath -argumentlist -wait -nonewwindow",
                    &word.text().to_ascii_lowercase(),
                )
            });
            let line = Value::join(&operands.cloned().collect::<Vec<_>>(), " ");
            let words: Vec<_> =
                line.text().split_whitespace().map(|word| line.derive(word)).collect();
            return self.run(&words, None, Some(index));
        }
        if listed(OPAQUE, &program) {
            self.concern(ConcernKind::Unparsable);
        }
        let Some(mut counterpart) = cmdlets::counterpart(&program, arguments) else {
            let with_slashes = |word: &Value| word.derive(&word.text().replace('\\', "/"));
            return self.run(&words.iter().map(with_slashes).collect::<Vec<_>>(), input, None);
        };
        // Without a path, these act on the files that are piped to them.
        if listed("rm mv cp cat", counterpart[0].text())
            && counterpart.last().is_some_and(|last| last.text() == "--")
        {
            counterpart.push(input.cloned().unwrap_or_else(Value::unknown));
        }
        let index = self.note_command(&program, &words, input, None)?;
        self.found.commands[index].role = Role::Cmdlet;
        self.run(&counterpart, input, Some(index))
    }
}

/// The name under which a variable is kept: upper case for the environment's, else lower case.
fn variable_name(written: &str) -> String {
    let lower = written.to_ascii_lowercase();
    match lower.strip_prefix("env:").unwrap_or(&lower) {
        "home" | "userprofile" => "HOME".to_owned(),
        "temp" | "tmp" if lower.starts_with("env:") => "TMPDIR".to_owned(),
        name if name == "pwd" || lower.starts_with("env:") => name.to_ascii_uppercase(),
        name => name.to_owned(),
    }
}
