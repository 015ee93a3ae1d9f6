//! Reads a Makefile's variables and rules.

use std::collections::HashMap;

use super::make_conditions::Conditions;
use crate::walk::Walker;
use crate::{Limit, UNKNOWN, Value, join_path};

#[derive(Default)]
pub(super) struct Makefile {
    pub(super) variables: HashMap<String, String>,
    /// Set on the command line, which the file cannot change.
    pub(super) overrides: HashMap<String, String>,
    pub(super) rules: Vec<Rule>,
    /// The variables that recipes get in their environment.
    pub(super) exported: Vec<String>,
    /// A target, and a variable with the value that it has for that target.
    pub(super) target_variables: Vec<(String, String, String)>,
    included: Vec<String>,
}

pub(super) struct Rule {
    pub(super) targets: Vec<String>,
    pub(super) prerequisites: Vec<String>,
    /// Each line, unexpanded, after its place such as `Makefile:4`.
    pub(super) recipe: Vec<(String, String)>,
}

impl Makefile {
    pub(super) fn use_variables_of(&mut self, target: &str) {
        let own = self.target_variables.iter().filter(|(owner, ..)| owner == target);
        self.variables.extend(own.map(|(_, name, value)| (name.clone(), value.clone())));
    }
}

/// The lines with their numbers, each joined with those that a backslash continues it on.
pub(super) fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut continues) = (Vec::<(usize, String)>::new(), false);
    for (index, line) in text.lines().enumerate() {
        let start = line.strip_suffix('\\');
        match lines.last_mut().filter(|_| continues) {
            Some((_, joined)) => joined.extend([" ", start.unwrap_or(line).trim_start()]),
            None => lines.push((index + 1, start.unwrap_or(line).to_owned())),
        }
        continues = start.is_some();
    }
    lines
}

/// The position of the first of `marks` outside any `$(…)`.
pub(super) fn find_outside(text: &str, marks: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|next| {
        let is_found = depth == 0 && marks.contains(&next);
        match next {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_found
    })
}

impl Walker<'_> {
    pub(super) fn read_makefile(
        &mut self,
        path: &str,
        makefile: &mut Makefile,
    ) -> Result<(), Limit> {
        if makefile.included.iter().any(|included| included == path) {
            return Ok(());
        }
        self.budget.command()?;
        makefile.included.push(path.to_owned());
        let Some(text) = self.file_text(path)? else { return Ok(()) };
        let (name, mut in_rule) = (self.display_name(path), false);
        let mut lines = logical_lines(text.text()).into_iter();
        let mut conditions = Conditions::default();
        while let Some((number, line)) = lines.next() {
            let location = format!("{name}:{number}");
            if let (Some(code), Some(rule), true) =
                (line.strip_prefix('\t'), makefile.rules.last_mut(), in_rule)
            {
                rule.recipe.extend(conditions.may_run().then(|| (location, code.to_owned())));
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            self.set_location(&location);
            if line.is_empty()
                || self.make_condition(line, &mut conditions, makefile)?
                || !conditions.may_run()
            {
                continue;
            }
            let exported = line.strip_prefix("export ");
            makefile.exported.extend(
                exported
                    .and_then(|rest| rest.split([' ', ':', '?', '+', '=']).next())
                    .map(str::to_owned),
            );
            let line = exported.or(line.strip_prefix("override ")).unwrap_or(line);
            let (first, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            in_rule = false;
            match first {
                "define" => {
                    let body: Vec<_> = lines
                        .by_ref()
                        .map(|(_, line)| line)
                        .take_while(|line| line.trim() != "endef")
                        .collect();
                    makefile
                        .variables
                        .insert(rest.trim_matches([' ', ':', '=']).to_owned(), body.join("\n"));
                }
                "include" | "-include" | "sinclude" => {
                    for file in self.expand_make(rest, makefile)?.split_whitespace() {
                        let mut file = Value::from(join_path(&self.folder(), file).as_str());
                        file.glob = true;
                        for path in self.matching_paths(&file) {
                            self.nested(|walker| walker.read_makefile(&path, makefile))?;
                        }
                    }
                }
                _ => in_rule = self.assignment_or_rule(line, location, makefile)?,
            }
        }
        Ok(())
    }

    /// Returns whether the line starts a rule.
    fn assignment_or_rule(
        &mut self,
        line: &str,
        location: String,
        makefile: &mut Makefile,
    ) -> Result<bool, Limit> {
        // Any other line is expanded for its `$(shell …)`.
        let Some(at) = find_outside(line, &[':', '=']) else {
            return self.expand_make(line, makefile).map(|_| false);
        };
        let (left, right) = (&line[..at], line[at..].trim_start_matches(':'));
        if let Some(value) = right.strip_prefix('=').map(str::trim) {
            let name = left.trim_end_matches(['?', '+', '!']).trim().to_owned();
            let old = makefile.variables.get(&name).cloned();
            let value = match (left.chars().last(), old) {
                (Some('?'), Some(old)) => old,
                (Some('+'), Some(old)) => format!("{old} {value}"),
                (Some('!'), _) => self.expand_make(&format!("$(shell {value})"), makefile)?,
                _ if line[at..].starts_with(':') => {
                    self.expand_make(value, makefile)?.replace('$', "$$")
                }
                _ => value.to_owned(),
            };
            self.budget.bytes(value.len())?;
            makefile.variables.insert(name, value);
            return Ok(false);
        }
        let (needs, code) = find_outside(right, &[';'])
            .map_or((right, None), |at| (&right[..at], Some(&right[at + 1..])));
        // `target: NAME = value` sets a variable for that target.
        if let Some(at) = find_outside(needs, &['=']) {
            let name = needs[..at]
                .trim_end_matches([':', '?', '+', ' '])
                .rsplit(' ')
                .next()
                .unwrap_or_default();
            for target in self.expand_make(left, makefile)?.split_whitespace() {
                self.budget.bytes(needs.len())?;
                makefile.target_variables.push((
                    target.to_owned(),
                    name.to_owned(),
                    needs[at + 1..].trim().to_owned(),
                ));
            }
            return Ok(false);
        }
        let mut words = |text| {
            Ok::<_, Limit>(
                self.expand_make(text, makefile)?.split_whitespace().map(str::to_owned).collect(),
            )
        };
        let (targets, prerequisites) = (words(left)?, words(needs)?);
        makefile.rules.push(Rule {
            targets,
            prerequisites,
            recipe: Vec::from_iter(code.map(|code| (location, code.to_owned()))),
        });
        Ok(true)
    }

    /// Expands variables. What a function gives is unknown, except for `shell`, `call` and `foreach`.
    pub(super) fn expand_make(
        &mut self,
        mut text: &str,
        makefile: &mut Makefile,
    ) -> Result<String, Limit> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            self.budget.expansion()?;
            expanded.push_str(before);
            let length = after.chars().next().map_or(0, char::len_utf8);
            let (first, rest) = after.split_at(length);
            let end = matches!(first, "(" | "{")
                .then(|| find_outside(rest, &[')', '}']).unwrap_or(rest.len()));
            let reference = end.map_or(first, |end| &rest[..end]);
            text = end.map_or(rest, |end| rest.get(end + 1..).unwrap_or_default());
            match reference {
                "$" => expanded.push('$'),
                _ => expanded
                    .push_str(&self.nested(|walker| walker.make_reference(reference, makefile))?),
            }
        }
        expanded.push_str(text);
        self.budget.bytes(expanded.len())?;
        Ok(expanded)
    }

    fn make_reference(
        &mut self,
        reference: &str,
        makefile: &mut Makefile,
    ) -> Result<String, Limit> {
        let Some((function, rest)) = reference.split_once([' ', '\t']) else {
            let name = self.expand_make(reference, makefile)?;
            return self.make_variable(&name, makefile);
        };
        if function == "foreach" {
            return self.make_foreach(rest, makefile);
        }
        let rest = self.expand_make(rest, makefile)?;
        match function {
            "shell" => {
                let mut printed = self.run_shell_code(&rest.as_str().into(), "sh", &[], None)?;
                // Of `command -v a || echo b`, the fallback stands for either.
                if let Some((_, fallback)) = rest
                    .rsplit_once("||")
                    .filter(|(_, fallback)| fallback.trim_start().starts_with("echo "))
                {
                    printed = self.run_shell_code(&fallback.into(), "sh", &[], None)?;
                }
                Ok(printed.text().trim().replace('\n', " "))
            }
            "call" => {
                let (name, arguments) = rest.split_once(',').unwrap_or((&rest, ""));
                for (index, argument) in arguments.split(',').enumerate().take(9) {
                    makefile.variables.insert((index + 1).to_string(), argument.replace('$', "$$"));
                }
                self.make_variable(name.trim(), makefile)
            }
            "strip" => Ok(rest),
            _ => Ok(UNKNOWN.to_string()),
        }
    }

    /// `$(foreach NAME,LIST,TEXT)`
    fn make_foreach(&mut self, arguments: &str, makefile: &mut Makefile) -> Result<String, Limit> {
        let (name, rest) = arguments.split_once(',').unwrap_or_default();
        let Some(comma) = find_outside(rest, &[',']) else { return Ok(UNKNOWN.to_string()) };
        let mut texts = Vec::new();
        for item in self.expand_make(&rest[..comma], makefile)?.split_whitespace() {
            self.budget.expansion()?;
            makefile.variables.insert(name.trim().to_owned(), item.replace('$', "$$"));
            texts.push(self.expand_make(&rest[comma + 1..], makefile)?);
        }
        Ok(texts.join(" "))
    }

    pub(super) fn make_variable(
        &mut self,
        name: &str,
        makefile: &mut Makefile,
    ) -> Result<String, Limit> {
        if let Some(value) = makefile.overrides.get(name) {
            return Ok(value.clone());
        }
        // It is taken out meanwhile, so that a variable which refers to itself is unknown there.
        let Some(value) = makefile.variables.remove(name) else {
            return Ok(match name {
                "MAKE" => "make".to_owned(),
                "RM" => "rm -f".to_owned(),
                "CURDIR" => self.folder(),
                _ => self.scalar(name).text().to_owned(),
            });
        };
        let expanded = self.expand_make(&value, makefile);
        makefile.variables.insert(name.to_owned(), value);
        expanded
    }
}
