//! The recipes that `make` runs for its goals. Every target is taken to be out of date.

use std::collections::{HashMap, HashSet};

use super::makefile::{Makefile, Rule};
use crate::programs::Invocation;
use crate::walk::{Walker, matches_pattern};
use crate::{Arguments, Limit, OptionTable, UNKNOWN, Value, join_path};

impl Walker<'_> {
    pub(super) fn make(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let parsed = Arguments::parse(call.arguments, OptionTable::of("make"));
        if parsed.has(
            "-n --dry-run --just-print --recon -q --question -t --touch -v --version -h --help",
        ) {
            return Ok(());
        }
        parsed.values("-C --directory").try_for_each(|folder| self.enter(folder))?;
        let (mut makefile, mut goals) = (Makefile::default(), Vec::new());
        for operand in parsed.operands.iter().map(Value::text) {
            match operand.split_once('=') {
                Some((name, value)) => {
                    makefile.overrides.insert(name.to_owned(), value.to_owned());
                    makefile.exported.push(name.to_owned());
                }
                // The number in `-j 4`.
                None if operand.parse::<u32>().is_ok() => {}
                None => goals.push(operand.to_owned()),
            }
        }
        let beside = |name: &str| join_path(&self.folder(), name);
        let mut files: Vec<_> =
            parsed.values("-f --file --makefile").map(|file| beside(file.text())).collect();
        if files.is_empty() {
            files.extend(
                ["GNUmakefile", "makefile", "Makefile"]
                    .map(beside)
                    .into_iter()
                    .find(|path| self.has_file(path)),
            );
        }
        files.iter().try_for_each(|path| self.read_makefile(path, &mut makefile))?;
        let rules = std::mem::take(&mut makefile.rules);
        if goals.is_empty() {
            let named = Some(self.make_variable(".DEFAULT_GOAL", &mut makefile)?)
                .filter(|goal| !goal.contains(UNKNOWN));
            let mut targets = rules.iter().flat_map(|rule| &rule.targets);
            goals.extend(named.or_else(|| {
                targets.find(|name| !name.starts_with('.') && !name.contains('%')).cloned()
            }));
        }
        let is_one_shell = rules.iter().any(|rule| rule.targets == [".ONESHELL"]);
        for name in std::mem::take(&mut makefile.exported) {
            let value = self.make_variable(&name, &mut makefile)?;
            self.set(&name, &[value.as_str().into()], true)?;
        }
        // A goal's variables hold for its prerequisites too.
        goals.iter().for_each(|goal| makefile.use_variables_of(goal));
        for (target, rule) in self
            .rules_in_order(&rules, &goals)?
            .into_iter()
            .filter(|(_, rule)| !rule.recipe.is_empty())
        {
            self.budget.bytes(makefile.target_variables.len())?;
            makefile.use_variables_of(target);
            self.run_recipe(target, rule, is_one_shell, &mut makefile)?;
        }
        Ok(())
    }

    /// The rules that the goals need, each with its target, prerequisites first.
    fn rules_in_order<'r>(
        &mut self,
        rules: &'r [Rule],
        goals: &'r [String],
    ) -> Result<Vec<(&'r str, &'r Rule)>, Limit> {
        let mut by_target = HashMap::<&str, Vec<&Rule>>::new();
        for rule in rules {
            rule.targets.iter().for_each(|target| by_target.entry(target).or_default().push(rule));
        }
        let (mut ordered, mut seen) = (Vec::new(), HashSet::new());
        // A rule comes back with its target once its prerequisites are done.
        let mut pending: Vec<(&str, Option<&Rule>)> =
            goals.iter().rev().map(|goal| (goal.as_str(), None)).collect();
        while let Some((target, done)) = pending.pop() {
            self.budget.expansion()?;
            if let Some(rule) = done {
                ordered.push((target, rule));
            } else if !target.contains(UNKNOWN) && seen.insert(target) {
                let mut own = by_target.get(target).cloned().unwrap_or_default();
                // Pattern rules are tried only for goals. For prerequisites they compile files.
                if own.is_empty() && goals.iter().any(|goal| goal == target) {
                    let fits = |pattern: &String| {
                        pattern.contains('%')
                            && matches_pattern(
                                &target.into(),
                                &pattern.replace('%', "*").as_str().into(),
                            ) == Some(true)
                    };
                    own.extend(rules.iter().find(|rule| rule.targets.iter().any(fits)));
                }
                pending.extend(own.iter().rev().map(|rule| (target, Some(*rule))));
                pending.extend(
                    own.iter()
                        .flat_map(|rule| &rule.prerequisites)
                        .rev()
                        .map(|name| (name.as_str(), None)),
                );
            }
        }
        Ok(ordered)
    }

    fn run_recipe(
        &mut self,
        target: &str,
        rule: &Rule,
        is_one_shell: bool,
        makefile: &mut Makefile,
    ) -> Result<(), Limit> {
        let first = rule
            .prerequisites
            .first()
            .filter(|name| !name.contains('%'))
            .cloned()
            .unwrap_or_else(|| UNKNOWN.to_string());
        makefile.overrides.extend([("@".to_owned(), target.to_owned()), ("<".to_owned(), first)]);
        let mut lines = Vec::new();
        for (location, code) in &rule.recipe {
            self.set_location(location);
            let code = self.expand_make(code, makefile)?;
            lines.extend(code.lines().map(|line| (location, without_prefix(line).to_owned())));
        }
        if let Some((location, _)) = lines.first().filter(|_| is_one_shell) {
            lines = vec![(
                location,
                lines.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n"),
            )];
        }
        for (location, code) in lines {
            self.set_location(location);
            self.run_shell_code(&code.as_str().into(), "sh", &[], None)?;
        }
        Ok(())
    }
}

/// A recipe's line without `@`, `-` and `+`, and without a variable that stands for one, as in `$(Q)rm`.
fn without_prefix(line: &str) -> &str {
    let line = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
    line.strip_prefix(UNKNOWN).filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(line)
}
