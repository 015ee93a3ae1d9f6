//! Follows a parsed script down every path, and notes what it would do.

mod braces;
mod builtins;
mod conditions;
mod control;
mod disk;
mod expand;
mod files;
mod hidden_values;
mod scripts;
mod simple;
mod state;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(crate) use conditions::matches_pattern;
pub(crate) use scripts::ScriptFile;
pub(crate) use state::State;

use crate::limits::{Budget, MAX_LINE_BYTES};
use crate::syntax::{Script, name_length};
use crate::{Analysis, Concern, ConcernKind, Limit, ShellContext, UNKNOWN, Value, excerpt};

/// Code is followed once for each item of a loop and each choice of a variable until, nested ones
/// multiplied, that makes this many passes. Past that the variable is unknown.
const MAX_PASSES: usize = 64;

/// What a command prints, unless a limit was passed.
pub(crate) type Printed = Result<Value, Limit>;

pub(crate) struct Walker<'a> {
    pub(crate) context: &'a ShellContext<'a>,
    pub(crate) found: Analysis,
    pub(crate) budget: Budget,
    /// The state if the last command succeeded.
    pub(crate) state: State,
    failure: Failure,
    /// The last command left the shell or the function.
    pub(crate) exited: bool,
    /// If so, it left only the function.
    pub(crate) returned: bool,
    /// A `break` or `continue` may have run.
    left_loop: bool,
    /// In a script, whether the last command succeeded, if that is certain.
    outcome: Option<bool>,
    scripts: scripts::Scripts,
    /// The current command only sets variables.
    is_assigning: bool,
    /// See [`Command::predecessor`](crate::Command::predecessor), for the next command.
    pub(crate) predecessor: Option<usize>,
    /// The simple command being followed, as written.
    pub(crate) source: String,
    functions: HashMap<String, Function>,
    aliases: HashMap<String, Value>,
    /// The code of the traps that are set, which runs when its shell ends.
    traps: Vec<Value>,
    /// The functions being followed.
    calls: Vec<Frame>,
    /// Variables on which an assignment may not have its plain effect: read-only ones, references.
    untracked: HashSet<String>,
    /// How many pipelines and background jobs enclose the command being followed.
    forks: usize,
    /// How many times the enclosing loops and choices are followed, multiplied.
    passes: usize,
    created: files::CreatedFiles,
}

/// The state if the last command failed.
enum Failure {
    Same,
    Impossible,
    In(State),
}

struct Frame {
    function: String,
    /// The count of `forks` at its start.
    forks: usize,
    /// What its local variables hide.
    hidden: HashMap<String, Option<Rc<state::Variable>>>,
}

#[derive(Clone)]
struct Function {
    script: Rc<Script>,
    /// The index of its body in [`Script::functions`].
    body: usize,
}

impl<'a> Walker<'a> {
    pub(crate) fn analyze(
        line: &str,
        context: &'a ShellContext<'a>,
        run: impl FnOnce(&mut Self, &Value) -> Printed,
    ) -> Result<Analysis, Limit> {
        if line.len() > MAX_LINE_BYTES {
            return Err(Limit::Length);
        }
        let mut walker = Self {
            context,
            found: Analysis::default(),
            budget: Budget::default(),
            state: State::new(context.folder),
            failure: Failure::Same,
            exited: false,
            returned: false,
            left_loop: false,
            is_assigning: false,
            predecessor: None,
            outcome: None,
            scripts: scripts::Scripts::default(),
            source: excerpt(line),
            functions: HashMap::new(),
            aliases: HashMap::new(),
            traps: Vec::new(),
            calls: Vec::new(),
            untracked: HashSet::new(),
            forks: 0,
            passes: 1,
            created: files::CreatedFiles::default(),
        };
        run(&mut walker, &line.into())?;
        walker.run_traps(0)?;
        walker.found.alters_shell |= walker.state.altered;
        Ok(walker.found)
    }

    pub(crate) fn run_line(&mut self, line: &Value) -> Printed {
        self.state.altered |= !line.is_known();
        let script = Rc::new(Script::parse_line(line.text(), &mut self.budget)?);
        self.run_script(&script, None)
    }

    /// Follows text that the current shell runs as code.
    pub(crate) fn run_code(&mut self, code: &Value, input: Option<&Value>) -> Printed {
        if code.downloaded {
            self.concern(ConcernKind::DownloadedCode);
        }
        if self.run_files_as_code(code, input)? {
            return Ok(Value::unknown());
        }
        self.state.altered |= !code.is_known();
        let script = Rc::new(Script::parse(code.text(), &mut self.budget)?);
        self.run_script(&script, input)
    }

    fn run_script(&mut self, script: &Rc<Script>, input: Option<&Value>) -> Printed {
        let source = self.source.clone();
        let mut printed = Vec::new();
        for node in &script.nodes {
            self.merge_failure();
            printed.push(self.walk(script, node, input)?);
            if self.exited && self.in_script() {
                break;
            }
        }
        self.source = source;
        if let Some(cause) = script.error.filter(|_| !self.in_script()) {
            let source = format!("{} ({cause})", self.source);
            self.found.concerns.push(Concern { kind: ConcernKind::Unparsable, source });
        }
        self.concatenate(&printed)
    }

    pub(crate) fn concern(&mut self, kind: ConcernKind) {
        let is_unknown = matches!(
            kind,
            ConcernKind::Unparsable | ConcernKind::UnknownProgram | ConcernKind::CodeFromFile
        );
        if !(is_unknown && self.in_script()) {
            self.found.concerns.push(Concern { kind, source: self.chained_source() });
        }
    }

    /// Runs `work` one level deeper, in a process of its own, whose state is then dropped.
    pub(crate) fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Printed) -> Printed {
        let (outer, depth) = (self.state.clone(), self.budget.depth());
        self.budget.descend()?;
        let inherited = self.traps.len();
        let printed = work(self)?;
        self.run_traps(inherited)?;
        self.budget.return_to(depth);
        (self.state, self.failure, self.exited) = (outer, Failure::Same, false);
        self.outcome = None;
        Ok(printed)
    }

    fn run_traps(&mut self, inherited: usize) -> Result<(), Limit> {
        let traps = self.traps.split_off(inherited);
        traps
            .iter()
            .try_for_each(|code| self.subshell(|walker| walker.run_code(code, None)).map(drop))
    }

    /// Follows code that runs later, and keeps what does not depend on values that come later too.
    fn deferred(&mut self, work: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.found.alters_shell |= !self.in_script();
        let (concerns, accesses) = (self.found.concerns.len(), self.found.accesses.len());
        let printed = work(self)?;
        let later = self.found.concerns.split_off(concerns);
        self.found.concerns.extend(
            later.into_iter().filter(|concern| concern.kind != ConcernKind::UnknownProgram),
        );
        let later = self.found.accesses.split_off(accesses);
        self.found
            .accesses
            .extend(later.into_iter().filter(|access| !access.path.contains(UNKNOWN)));
        Ok(printed)
    }

    /// Runs `work` one level deeper, in this shell.
    pub(crate) fn nested<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        let depth = self.budget.depth();
        self.budget.descend()?;
        let result = work(self);
        self.budget.return_to(depth);
        result
    }

    /// Lets later commands tell whether they run only if the command at `index` has succeeded.
    pub(crate) fn track_success(&mut self, index: usize) {
        self.failure = Failure::In(self.state.clone());
        self.state.last_switch = Some(index);
    }

    /// Takes the state after a failure of the last command, if it can fail.
    fn take_failure(&mut self) -> Option<State> {
        match std::mem::replace(&mut self.failure, Failure::Same) {
            Failure::Same => Some(self.state.clone()),
            Failure::Impossible => None,
            Failure::In(state) => Some(state),
        }
    }

    /// Goes on whether the last command succeeded or not.
    pub(crate) fn merge_failure(&mut self) {
        if let Some(failed) = self.take_failure() {
            self.state.merge(&failed);
        }
    }

    pub(crate) fn concatenate(&mut self, values: &[Value]) -> Printed {
        if values.len() > 1 {
            self.budget.bytes(values.iter().map(|value| value.text().len()).sum())?;
        }
        Ok(Value::join(values, ""))
    }

    /// The values of a variable, if the line or the environment has set it.
    pub(crate) fn variable(&self, name: &str) -> Option<Rc<[Value]>> {
        if let Some(variable) = self.state.variable(name) {
            return Some(variable.values.clone());
        }
        let text = match (name, &*self.state.folders) {
            ("PWD", [folder]) => folder.clone(),
            ("IFS", _) => " \t\n".to_owned(),
            ("HOME", _) if self.state.remote => "/root".to_owned(),
            _ if self.state.remote || name == "PWD" => return None,
            _ => (self.context.variable)(name)?,
        };
        Some([text.as_str().into()].into())
    }

    pub(crate) fn scalar(&self, name: &str) -> Value {
        self.variable(name)
            .map_or_else(Value::unknown, |all| all.first().cloned().unwrap_or_default())
    }

    /// Arithmetic, tracing and `${name@P}` run the substitutions that a variable's value holds as text.
    fn code_in_values(&mut self, name: &str, values: &[Value]) -> Result<(), Limit> {
        // These tables say what other names run.
        if matches!(name, "BASH_CMDS" | "BASH_ALIASES") {
            self.concern(ConcernKind::UnknownProgram);
        }
        for value in values {
            let text = value.text();
            self.state.altered |= text.contains("$(") || text.contains('`');
            let (array, index) = text.split_at(name_length(text));
            let is_element =
                !array.is_empty() && (index.starts_with("[$(") || index.starts_with("[`"));
            if is_element || name == "PS4" {
                let code = value.derive(&format!(": \"{index}\""));
                self.subshell(|walker| walker.run_code(&code, None))?;
            }
        }
        Ok(())
    }

    pub(crate) fn set(&mut self, name: &str, values: &[Value], export: bool) -> Result<(), Limit> {
        // The table may have to be copied, and later merged.
        self.budget.bytes(self.state.variable_count() * 256 + values.len() * 32)?;
        self.code_in_values(name, values)?;
        let is_unsure = self.untracked.contains(name);
        let values = if is_unsure { [Value::unknown_from(values)].into() } else { values.into() };
        self.state.set(name, values, export);
        Ok(())
    }
}
