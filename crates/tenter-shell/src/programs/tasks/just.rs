//! The recipes that `just` runs.

use std::collections::HashMap;

use super::folder_of;
use super::makefile::logical_lines;
use crate::programs::Invocation;
use crate::programs::script_files::interpreter;
use crate::programs::shells::SHELLS;
use crate::value::listed;
use crate::walk::Walker;
use crate::{Arguments, Limit, OptionTable, UNKNOWN, Value, join_path};

const ONLY_PRINTS: &str = "-n --dry-run -l --list -s --show --summary --dump --evaluate --variables --fmt -h --help -V --version";

#[derive(Default)]
struct Justfile {
    path: String,
    variables: HashMap<String, String>,
    aliases: HashMap<String, String>,
    /// The file of each module.
    modules: HashMap<String, String>,
    recipes: Vec<Recipe>,
}

struct Recipe {
    name: String,
    /// As written, such as `target='all'` or `*rest`.
    parameters: Vec<String>,
    /// Each is a recipe's name, then its arguments.
    dependencies: Vec<Vec<Value>>,
    /// Each line after its place, such as `justfile:4`.
    body: Vec<(String, String)>,
}

impl Walker<'_> {
    pub(super) fn just(&mut self, call: &Invocation<'_>) -> Result<(), Limit> {
        let parsed = Arguments::parse_leading(call.arguments, OptionTable::of("just"));
        let named =
            parsed.value("-f --justfile").map(|file| join_path(&self.folder(), file.text()));
        let path = named
            .or_else(|| self.nearest_file(&self.folder(), "justfile Justfile .justfile JUSTFILE"));
        let Some(path) = path.filter(|_| !parsed.has(ONLY_PRINTS)) else { return Ok(()) };
        self.run_justfile(call, &path, &parsed.operands)
    }

    fn run_justfile(
        &mut self,
        call: &Invocation<'_>,
        path: &str,
        mut words: &[Value],
    ) -> Result<(), Limit> {
        let mut justfile = Justfile { path: path.to_owned(), ..Justfile::default() };
        self.read_justfile(path, &mut justfile)?;
        while let Some((name, value)) = words.first().and_then(|first| first.text().split_once('='))
        {
            justfile.variables.insert(name.to_owned(), value.to_owned());
            words = &words[1..];
        }
        // `just db reset` and `just db::reset` run a recipe of the module `db`.
        if let Some((first, rest)) = words.split_first() {
            let (name, recipe) = first
                .text()
                .split_once("::")
                .map_or((first.text(), None), |(name, recipe)| (name, Some(recipe.into())));
            if let Some(module) = justfile.modules.get(name) {
                let words: Vec<Value> = recipe.into_iter().chain(rest.iter().cloned()).collect();
                return self.nested(|walker| walker.run_justfile(call, module, &words));
            }
        }
        if let (Some(default), []) = (justfile.recipes.first(), words) {
            self.just_recipe(call, &justfile, &[default.name.as_str().into()])?;
        }
        while !words.is_empty() {
            words = &words[self.just_recipe(call, &justfile, words)?..];
        }
        Ok(())
    }

    fn read_justfile(&mut self, path: &str, justfile: &mut Justfile) -> Result<(), Limit> {
        let (text, file) = (self.file_text(path)?.unwrap_or_default(), self.display_name(path));
        for (number, line) in logical_lines(text.text()) {
            if line.starts_with([' ', '\t']) {
                justfile.recipes.last_mut().into_iter().for_each(|recipe| {
                    recipe.body.push((format!("{file}:{number}"), line.trim().to_owned()))
                });
            } else if line.starts_with(['#', '[']) {
                continue;
            } else if let Some((name, value)) = line.split_once(":=") {
                match name.trim().strip_prefix("alias ") {
                    Some(alias) => {
                        justfile.aliases.insert(alias.trim().to_owned(), value.trim().to_owned())
                    }
                    None => justfile.variables.insert(
                        name.trim_start_matches("export ").trim().to_owned(),
                        literal(value),
                    ),
                };
            } else if let Some(imported) =
                line.strip_prefix("import ").or(line.strip_prefix("import? "))
            {
                let imported = join_path(folder_of(path), &literal(imported));
                self.nested(|walker| walker.read_justfile(&imported, justfile))?;
            } else if let Some(module) = line.strip_prefix("mod ").or(line.strip_prefix("mod? ")) {
                let (name, file) = module
                    .trim()
                    .split_once(' ')
                    .map_or((module.trim(), None), |(name, file)| (name, Some(literal(file))));
                let files = file.into_iter().chain(
                    [".just", "/mod.just", "/justfile"].map(|ending| format!("{name}{ending}")),
                );
                let found = files
                    .map(|file| join_path(folder_of(path), &file))
                    .find(|file| self.has_file(file));
                justfile.modules.extend(found.map(|file| (name.to_owned(), file)));
            } else {
                justfile.recipes.extend(recipe_header(&line));
            }
        }
        Ok(())
    }

    /// Follows the recipe that `words` starts with, and returns how many of the words it takes.
    fn just_recipe(
        &mut self,
        call: &Invocation<'_>,
        justfile: &Justfile,
        words: &[Value],
    ) -> Result<usize, Limit> {
        let Some((name, rest)) = words.split_first() else { return Ok(0) };
        self.budget.command()?;
        let name = justfile.aliases.get(name.text()).map_or(name.text(), String::as_str);
        let Some(recipe) = justfile.recipes.iter().find(|recipe| recipe.name == name) else {
            return Ok(1);
        };
        let takes_all = recipe.parameters.last().is_some_and(|last| last.starts_with(['*', '+']));
        let arguments =
            if takes_all { rest } else { &rest[..rest.len().min(recipe.parameters.len())] };
        let mut values = HashMap::new();
        for (index, parameter) in recipe.parameters.iter().enumerate() {
            let (name, default) = parameter
                .split_once('=')
                .map_or((parameter.as_str(), String::new()), |(name, value)| {
                    (name, literal(value))
                });
            let end = if name.starts_with(['*', '+']) { arguments.len() } else { index + 1 };
            let given = arguments.get(index..end).filter(|given| !given.is_empty());
            values.insert(
                name.trim_start_matches(['*', '+', '$']),
                given.map_or(default, |given| Value::join(given, " ").text().to_owned()),
            );
        }
        let fill = |line: &str| {
            interpolate(line, |name| values.get(name).or(justfile.variables.get(name)))
        };
        self.indirectly(&format!("{}#{name}", justfile.path), arguments, |walker| {
            for dependency in &recipe.dependencies {
                walker.just_recipe(call, justfile, dependency)?;
            }
            walker.just_body(call, &justfile.path, &recipe.body, fill).map(|()| Value::default())
        })?;
        Ok(1 + arguments.len())
    }

    /// A body that starts with `#!` is one script. In any other, each line has a shell of its own.
    fn just_body(
        &mut self,
        call: &Invocation<'_>,
        path: &str,
        body: &[(String, String)],
        fill: impl Fn(&str) -> String,
    ) -> Result<(), Limit> {
        if let Some((location, first)) = body.first().filter(|(_, first)| first.starts_with("#!")) {
            let code: String = body.iter().map(|(_, line)| fill(line) + "\n").collect();
            self.set_location(location);
            return match interpreter(first) {
                shell if listed(SHELLS, &shell) => self.run_task_code(path, &code, &[]),
                language => self.inline_code(call, &language, &code.as_str().into()),
            };
        }
        body.iter().try_for_each(|(location, line)| {
            self.set_location(location);
            self.run_task_code(path, fill(line).trim_start_matches(['@', '-']), &[])
        })
    }
}

/// Reads `name parameter='default': dependency (other 'argument')`.
fn recipe_header(line: &str) -> Option<Recipe> {
    let mut is_quoted = false;
    let (head, tail) = line.split_once(|next| {
        is_quoted ^= matches!(next, '"' | '\'');
        next == ':' && !is_quoted
    })?;
    let mut words = head.trim_start_matches('@').split_whitespace().map(str::to_owned);
    let mut dependencies = Vec::new();
    for (index, part) in tail.split('#').next()?.split(['(', ')']).enumerate() {
        let mut words = part.split_whitespace().filter(|word| *word != "&&");
        match index % 2 {
            0 => dependencies.extend(words.map(|name| vec![name.into()])),
            _ => dependencies.push(
                words
                    .next()
                    .map(Value::from)
                    .into_iter()
                    .chain(words.map(|word| literal(word).as_str().into()))
                    .collect(),
            ),
        }
    }
    Some(Recipe {
        name: words.next()?,
        parameters: words.collect(),
        dependencies,
        body: Vec::new(),
    })
}

/// The text of a quoted string. Any other expression is unknown.
fn literal(expression: &str) -> String {
    let inside = |quote: char| {
        expression
            .trim()
            .strip_prefix(quote)?
            .strip_suffix(quote)
            .filter(|text| !text.contains(quote))
    };
    inside('"').or_else(|| inside('\'')).map_or_else(|| UNKNOWN.to_string(), str::to_owned)
}

fn interpolate<'v>(mut line: &str, value_of: impl Fn(&str) -> Option<&'v String>) -> String {
    let mut filled = String::new();
    while let Some((before, (name, after))) =
        line.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
    {
        // The budget for a script's text is checked only once the line is whole.
        let value =
            value_of(name.trim()).filter(|_| filled.len() < crate::limits::MAX_SCRIPT_BYTES);
        filled.extend([before, value.map_or("\0", String::as_str)]);
        line = after;
    }
    filled + line
}
