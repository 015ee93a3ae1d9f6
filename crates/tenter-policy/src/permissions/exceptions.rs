//! `[[guard.except]]`: silencing one of the guard's rules for some paths or commands.

use tenter_rules::guard::{self, Finding, Rule};
use tenter_rules::{AnalyzedCall, Exception, Field};

use super::guard::family;
use crate::format::{Except, GuardLevel};
use crate::{Layer, Layers, Note, Owner, project_file};

/// How to make one of the guard's rules overlook one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExceptionAdvice {
    /// These lines in this file do it.
    Add {
        /// The lowest file in which they count.
        file: String,
        /// The lines.
        lines: String,
        /// The file is a project's, and must be trusted afterwards.
        needs_trust: bool,
    },
    /// A file that is not the user's forbids it.
    Forbidden {
        /// The guard's rule.
        rule: &'static str,
        /// That file.
        by: String,
    },
}

impl Layer {
    pub(crate) fn compile_exceptions(&self) -> Result<Vec<Exception>, Note> {
        let compile = |(index, written): (usize, &Except)| {
            let index = index.to_string();
            let at = |key| ["guard", "except", &index, key];
            self.require_guard_rule(&written.rule, &at("rule"))?;
            if written.path.is_empty() && written.command.is_empty() {
                let note =
                    self.note(&at("rule"), "this exception names no `path` and no `command`");
                return Err(note.help("to turn the whole rule off, use [guard.rules]"));
            }
            Exception::new(&written.path, &written.command).map_err(|error| {
                let key = if error.field == Field::Command { "command" } else { "path" };
                self.note(&at(key), format!("the {key} `{}` {}", error.pattern, error.fault))
            })
        };
        self.file.guard.except.iter().enumerate().map(compile).collect()
    }
}

impl Except {
    pub(crate) fn is_for(&self, rule: &Rule) -> bool {
        self.rule == rule.name || self.rule == family(rule)
    }
}

impl Layers {
    /// The guard's objections to the parts of the call that no exception covers.
    pub(super) fn guard_findings(&self, call: &AnalyzedCall<'_>) -> Vec<Finding> {
        let remaining = |finding: Finding| match &self.exceptions(finding.rule)[..] {
            [] => Some(finding),
            exceptions => objection(finding.rule, &call.without(exceptions)),
        };
        guard::judge(call).into_iter().filter_map(remaining).collect()
    }

    /// The highest layer that keeps the file of `owner` from making exceptions to `rule`.
    ///
    /// A layer that sets the rule's level forbids them too, unless it says otherwise.
    pub(crate) fn forbids_exceptions(&self, rule: &Rule, owner: Owner) -> Option<&Layer> {
        self.enforced().filter(|layer| layer.owner < owner).find(|layer| {
            let sets_level = || layer.guard_level(rule) >= Some(GuardLevel::Ask);
            layer.file.guard.allow_exceptions.map_or_else(sets_level, |allowed| !allowed)
        })
    }

    pub(super) fn exception_advice(&self, call: &AnalyzedCall<'_>) -> Vec<ExceptionAdvice> {
        let rules = self.guard_findings(call).into_iter().map(|finding| finding.rule);
        let enforced = rules.filter(|rule| self.guard_level(rule) >= GuardLevel::Ask);
        enforced.filter_map(|rule| self.advise(rule, call)).collect()
    }

    fn exceptions(&self, rule: &Rule) -> Vec<&Exception> {
        let layers = self.trusted().filter(|layer| !layer.exceptions.is_empty());
        let permitted = layers.filter(|layer| {
            !layer.observes(None) && self.forbids_exceptions(rule, layer.owner).is_none()
        });
        let all = permitted.flat_map(|layer| layer.file.guard.except.iter().zip(&layer.exceptions));
        all.filter(|(written, _)| written.is_for(rule)).map(|(_, exception)| exception).collect()
    }

    /// `None` if no single path or command of the call is what the rule objects to.
    fn advise(&self, rule: &'static Rule, call: &AnalyzedCall<'_>) -> Option<ExceptionAdvice> {
        let (file, needs_trust) = match self.forbids_exceptions(rule, Owner::Project) {
            None => (project_file(&self.project).display().to_string(), true),
            Some(layer) if layer.owner == Owner::User => (layer.name.clone(), false),
            Some(layer) => {
                return Some(ExceptionAdvice::Forbidden {
                    rule: rule.name,
                    by: layer.name.clone(),
                });
            }
        };
        let rest = call.without(&self.exceptions(rule));
        let silences =
            |exception: &Exception| objection(rule, &rest.without(&[exception])).is_none();
        let exception = Exception::candidates(&rest).into_iter().find(silences)?;
        let paths = exception.paths().iter().map(|path| ("path", path.clone()));
        let values = paths.chain(exception.commands().map(|command| ("command", command)));
        let lines = [("rule", rule.name.to_owned())]
            .into_iter()
            .chain(values)
            .fold("[[guard.except]]".to_owned(), |lines, (key, value)| {
                format!("{lines}\n{key} = {}", toml::Value::String(value))
            });
        Some(ExceptionAdvice::Add { file, lines, needs_trust })
    }
}

fn objection(rule: &Rule, call: &AnalyzedCall<'_>) -> Option<Finding> {
    guard::judge(call).into_iter().find(|finding| finding.rule.name == rule.name)
}
