//! Commands that act on the shell itself.

use std::path::Path;

use super::{Failure, Printed, Walker};
use crate::programs::Invocation;
use crate::syntax::name_length;
use crate::{Arguments, ConcernKind, Effect, Limit, Role, Value, join_path};

impl Walker<'_> {
    /// Runs a command whose name may be an alias or a function.
    pub(super) fn run_in_shell(&mut self, words: &[Value], input: Option<&Value>) -> Printed {
        let name = words[0].text();
        if let Some(alias) = self.aliases.remove(name) {
            let code = alias.derive(&format!("{} \"$@\"", alias.text()));
            self.subshell(|walker| {
                walker.set("@", &words[1..], false)?;
                walker.run_code(&code, input)
            })?;
            self.aliases.insert(name.to_owned(), alias);
        }
        if !self.functions.contains_key(name) {
            return self.run(words, input, None);
        }
        if self.in_script() {
            return self.call(name, &words[1..], input);
        }
        // The definition may have been in a subshell or a branch, so the program is judged too.
        let before = self.found.accesses.len();
        self.subshell(|walker| walker.run(words, input, None))?;
        let later = self.found.accesses.split_off(before);
        let known = later.into_iter().filter(|access| access.effect != Effect::Mention);
        self.found.accesses.extend(known);
        self.call(name, &words[1..], input)
    }

    /// Follows a builtin, or returns `None` if this is not one.
    pub(crate) fn builtin(&mut self, call: &Invocation<'_>) -> Result<Option<Value>, Limit> {
        let arguments = call.arguments;
        let operands = || Arguments::parse_leading(arguments, "").operands;
        match call.program {
            "cd" | "pushd" | "chdir" => self.change_folder(operands().first(), call)?,
            "popd" => self.change_folder(Some(&"-".into()), call)?,
            "eval" => {
                self.found.commands[call.index].role = Role::PassThrough;
                let code = Value::join(&operands(), " ");
                let printed = self.nested(|walker| walker.run_code(&code, call.input))?;
                // Unknown code may set a variable that a later test of the script depends on.
                if self.in_script() && code.text().trim_start().starts_with(crate::UNKNOWN) {
                    self.state.forget(|_| true);
                }
                return Ok(Some(printed));
            }
            "source" | "." => return self.source_file(call).map(Some),
            "trap" => self.set_trap(&operands())?,
            "alias" => self.define_aliases(arguments)?,
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(call)?,
            "unset" if Arguments::parse(arguments, "").has("-f") => {}
            "unset" => {
                for name in operands() {
                    self.set(name.text(), &[], false)?;
                }
            }
            "readarray" | "mapfile" if Arguments::parse(arguments, "").has("-C") => {
                self.concern(ConcernKind::UnknownProgram);
            }
            "read" | "readarray" | "mapfile" | "getopts" => self.read(call)?,
            "set" => {
                let parsed = Arguments::parse_leading(arguments, "-o");
                self.state.exits_on_error |=
                    parsed.has("-e") || parsed.values("-o").any(|name| name.text() == "errexit");
                self.state.exits_on_error &= !arguments.contains(&"+e".into());
                let sets_options =
                    arguments.first().is_some_and(|first| first.text().starts_with('+'));
                if parsed.separator.is_some() || !(parsed.operands.is_empty() || sets_options) {
                    self.set("@", &parsed.operands, false)?;
                }
            }
            "shift" => {
                let all = self.variable("@").unwrap_or_else(|| [Value::unknown()].into());
                let count = arguments.first().map_or(Ok(1), |count| count.text().parse());
                let rest = count.ok().and_then(|count| all.get(count..));
                let rest = rest.filter(|_| all.iter().all(Value::is_known));
                self.set("@", rest.unwrap_or(&[Value::unknown_from(&*all)]), false)?;
            }
            "hash" | "enable" if Arguments::parse(arguments, "").has("-p -f") => {
                self.concern(ConcernKind::UnknownProgram);
            }
            // The last command of a pipeline would then set this shell's variables.
            "shopt" if arguments.contains(&"lastpipe".into()) => {
                self.concern(ConcernKind::Unparsable)
            }
            "true" | ":" => self.succeed(),
            "exit" | "return" => (self.exited, self.returned) = (true, call.program == "return"),
            "break" | "continue" => self.left_loop = true,
            "let" => self.forget_assigned(Value::join(arguments, " ").text())?,
            _ => return Ok(None),
        }
        Ok(Some(Value::default()))
    }

    fn change_folder(
        &mut self,
        target: Option<&Value>,
        call: &Invocation<'_>,
    ) -> Result<(), Limit> {
        let target = match target {
            None => self.scalar("HOME"),
            Some(target) if target.text() == "-" => self.scalar("OLDPWD"),
            Some(target) => target.clone(),
        };
        self.access(Effect::List, &target, false, Some(call.index))?;
        let before = self.state.clone();
        self.set("OLDPWD", &[self.scalar("PWD")], false)?;
        self.state.altered = before.altered;
        self.enter(&target)?;
        let exists =
            |folder: &String| self.created.has_folder(folder) || Path::new(folder).is_dir();
        let is_trusted = self.in_script() && (self.state.exits_on_error || !target.is_known());
        let is_certain = is_trusted || self.state.folders.iter().all(exists);
        self.failure = if is_certain { Failure::Impossible } else { Failure::In(before) };
        Ok(())
    }

    /// Makes `target` the working directory.
    pub(crate) fn enter(&mut self, target: &Value) -> Result<(), Limit> {
        let target = if target.glob {
            target.text().replace(['*', '?'], "\0")
        } else {
            target.text().to_owned()
        };
        let folders: Vec<_> =
            self.state.folders.iter().map(|folder| logical(&join_path(folder, &target))).collect();
        self.budget.bytes(folders.iter().map(String::len).sum())?;
        self.state.set_folders(folders);
        self.state.restore("PWD", None);
        Ok(())
    }

    /// Says that the command just followed does not fail.
    pub(crate) fn succeed(&mut self) {
        self.failure = Failure::Impossible;
    }

    /// A trap is judged where it is set and again when its shell ends.
    fn set_trap(&mut self, operands: &[Value]) -> Result<(), Limit> {
        let [code, _, ..] = operands else { return Ok(()) };
        let (before, mut changed) = (self.state.clone(), Vec::new());
        self.deferred(|walker| {
            walker.subshell(|walker| {
                let printed = walker.run_code(code, None);
                changed = walker.state.changed_since(&before);
                printed
            })
        })?;
        self.traps.push(code.clone());
        // Any other trap may run between two commands, and set its variables there.
        if operands[1..].iter().any(|signal| !matches!(signal.text(), "EXIT" | "0")) {
            self.untracked.extend(changed.iter().cloned());
            changed.iter().try_for_each(|name| self.set(name, &[], false))?;
        }
        Ok(())
    }

    fn define_aliases(&mut self, arguments: &[Value]) -> Result<(), Limit> {
        for argument in arguments {
            if let Some((name, code)) = argument.text().split_once('=') {
                let code = argument.derive(code);
                self.subshell(|walker| walker.run_code(&code, None))?;
                self.aliases.insert(name.to_owned(), code);
            }
        }
        Ok(())
    }

    /// Within a function, `local` and `declare` hide a variable until it returns.
    pub(super) fn make_local(&mut self, builtin: &str, name: &str) {
        if let Some(frame) =
            self.calls.last_mut().filter(|_| !matches!(builtin, "export" | "readonly"))
        {
            frame
                .hidden
                .entry(name.to_owned())
                .or_insert_with(|| self.state.variable(name).cloned());
        }
    }

    fn declare(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let parsed = Arguments::parse(call.arguments, "");
        let exports = call.program == "export" || parsed.has("-x");
        for operand in &parsed.operands {
            let (name, rest) = operand.text().split_at(name_length(operand.text()));
            if !parsed.has("-g") {
                self.make_local(call.program, name);
            }
            match rest.strip_prefix('=') {
                // A reference can set any variable, and a case attribute changes the value.
                _ if parsed.has("-n -l -u") || rest.starts_with(crate::UNKNOWN) => {
                    self.state.altered = true;
                    self.state.forget(|_| true);
                    self.untracked
                        .extend([name.to_owned(), rest.trim_start_matches('=').to_owned()]);
                    self.set(name, &[Value::unknown()], exports)?;
                }
                None if !rest.is_empty() => {
                    self.set(name, &[Value::unknown_from([operand])], exports)?
                }
                Some(value) => self.set(name, &[operand.derive(value)], exports)?,
                None if exports => self.set(name, &[self.scalar(name)], true)?,
                None => {}
            }
            if call.program == "readonly" || parsed.has("-r") {
                self.untracked.insert(name.to_owned());
            }
        }
        Ok(())
    }

    fn read(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let valued =
            if call.program == "read" { "-a -d -i -n -N -p -t -u" } else { "-d -n -O -s -u" };
        let parsed = Arguments::parse(call.arguments, valued);
        let line = call.input.map(|input| input.derive(input.text().trim_end_matches('\n')));
        let is_whole = parsed.operands.len() == 1 && !parsed.has("-u -n -N");
        let value = line.filter(|line| is_whole && !line.text().contains('\n'));
        let value = value.unwrap_or_else(|| Value::unknown_from(call.input));
        let default = parsed
            .operands
            .is_empty()
            .then(|| if call.program == "read" { "REPLY" } else { "MAPFILE" }.into());
        for name in parsed.operands.iter().chain(parsed.value("-a")).chain(&default) {
            self.set(name.text(), std::slice::from_ref(&value), false)?;
        }
        Ok(())
    }
}

/// Removes `.` and `..` by spelling alone, as `cd` does.
pub(super) fn logical(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for (index, part) in path.split('/').enumerate() {
        match part {
            "" | "." if index > 0 => {}
            ".." if parts
                .last()
                .is_some_and(|last| *last != ".." && !last.contains(crate::UNKNOWN)) =>
            {
                parts.truncate(parts.len().max(2) - 1);
            }
            _ => parts.push(part),
        }
    }
    if parts == [""] { "/".to_owned() } else { parts.join("/") }
}
