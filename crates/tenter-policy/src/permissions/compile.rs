//! Turns rules and conditions as they are written into what calls are matched against.

use std::fmt::Display;

use tenter_rules::{Conditions, Field, Replacement};

use crate::format::{self, WrittenConditions};
use crate::{Layer, Note};

impl Layer {
    /// Compiles the conditions of the table at `path`, which errors call `subject`.
    ///
    /// `None` if one is an empty list, which nothing meets. Leaving that one out would widen the rest.
    pub(crate) fn compile_conditions(
        &self,
        written: WrittenConditions<'_>,
        path: &[&str],
        subject: impl Display,
    ) -> Result<Option<Conditions>, Note> {
        let fault = |key: &str, message| self.note(&[path, &[key]].concat(), message);
        let mut conditions = Conditions::default();
        for (field, patterns) in written.fields() {
            conditions = conditions.with(field, patterns).map_err(|error| {
                let item = patterns.iter().position(|it| *it == error.pattern).unwrap_or_default();
                let (key, item) = (field.to_string(), item.to_string());
                self.note(&[path, &[&key, &item]].concat(), format!("{subject}: {error}"))
            })?;
        }
        if let Some(args) = written.args {
            const EXAMPLE: &str = "give each field a text, a number, a boolean or a list of these, as in \
                                   args = { project.id = \"prod-*\" }";
            let unusable = |why| fault("args", format!("{subject}: `args` {why}")).help(EXAMPLE);
            let fields = args.flatten().map_err(|key| unusable(format!("cannot use `{key}`")))?;
            if fields.is_empty() {
                return Err(unusable("names no field".to_owned()));
            }
            for (key, patterns) in fields {
                conditions = conditions.with_arg(&key, patterns);
            }
        }
        if written.existing.is_some() && !written.has(Field::Read) && !written.has(Field::Write) {
            return Err(fault("existing", format!("{subject} names no path"))
                .help("`existing` narrows `write` or `read`; add one of them"));
        }
        if written.has(Field::Content) && written.has(Field::Read) {
            return Err(fault("content", format!("{subject} has both `content` and `read`"))
                .help("`content` is the text that is written; name the files with `write`"));
        }
        let conditions = conditions.existing(written.existing).read_only(written.read_only);
        Ok(written.empty_list().is_none().then_some(conditions))
    }

    pub(crate) fn compile_rules(&self) -> Result<Vec<Option<Conditions>>, Note> {
        let mut compiled = Vec::with_capacity(self.file.rule.len());
        for (index, rule) in self.file.rule.iter().enumerate() {
            let (path, subject) =
                (["rule", &index.to_string()], format_args!("rule `{}`", rule.name));
            self.validate_rule(rule, &path, subject)?;
            compiled.push(self.compile_conditions(rule.conditions(), &path, subject)?);
        }
        Ok(compiled)
    }

    fn validate_rule(
        &self,
        rule: &format::Rule,
        path: &[&str],
        subject: impl Display,
    ) -> Result<(), Note> {
        let fault =
            |key: &str, what: &str| self.note(&[path, &[key]].concat(), format!("{subject}{what}"));
        if rule.name.trim().is_empty() {
            return Err(self.note(&[path, &["name"]].concat(), "a rule's name is empty"));
        }
        if rule.decision.is_none() && rule.rewrite.is_none() && rule.context.is_none() {
            return Err(self
                .note(path, format!("{subject}: missing key `decision`"))
                .help("a rule needs a `decision`, a `rewrite` or a `context`"));
        }
        if rule.conditions().is_empty() {
            return Err(fault("name", " has no condition").help(
                "add `tool`, `command`, `read`, `write`, `url` or another; `tool = \"*\"` is every call",
            ));
        }
        if rule.context.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(
                fault("context", ": `context` is empty").help("write what the model is to be told")
            );
        }
        let Some(rewrite) = &rule.rewrite else { return Ok(()) };
        if rule.command.is_none() {
            return Err(fault("rewrite", " has no `command`")
                .help("`rewrite` replaces the words that `command` matches"));
        }
        if rule.decision.is_some() {
            return Err(fault("decision", " both rewrites and decides")
                .help("only the new command is judged; give that a rule of its own"));
        }
        Replacement::new(rewrite)
            .map(drop)
            .map_err(|why| fault("rewrite", &format!(": `rewrite` {why}")))
    }
}
