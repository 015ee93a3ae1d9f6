//! Works out which files each action of a `find` expression is given.

use crate::Value;
use crate::value::listed;

/// Tests with a value that select some files and leave others.
const FILTERS: &str = "-regex -iregex -mtime -mmin -atime -amin -ctime -cmin -newer -size -perm -user -group -inum -samefile \
    -links -lname -ilname -anewer -cnewer -used -uid -gid";
/// The other words with a value.
const OTHER_VALUED: &str = "-printf -fstype -context -regextype -maxdepth -mindepth -files0-from";
/// Past this many names, or this depth of parentheses, any file may be selected.
const MAX_NAMES: usize = 256;
const MAX_NESTING: usize = 16;

const ALL: &str = "*";
const SOME: &str = "\0";

/// Some of the files under the roots.
#[derive(Clone, PartialEq)]
pub(super) struct Selected {
    /// A pattern for the end of their paths.
    pub(super) name: String,
    pub(super) is_empty: bool,
}

type Selection = Vec<Selected>;

pub(super) enum Action<'w> {
    Print,
    Delete,
    WriteTo(&'w Value),
    Run(&'w [Value]),
}

/// Each action of the expression, with the files that may reach it.
pub(super) fn actions(expression: &[Value]) -> Vec<(Action<'_>, Selection)> {
    let mut reader = Reader { rest: expression, actions: Vec::new(), depth: 0 };
    let mut selected = everything();
    while !reader.rest.is_empty() {
        selected = reader.alternatives(everything()).when_true;
        // A `,`, or a `)` without its `(`.
        reader.rest.split_off_first();
    }
    if reader.actions.is_empty() {
        reader.actions.push((Action::Print, selected));
    }
    reader.actions
}

pub(super) fn until_terminator(words: &[Value]) -> &[Value] {
    let ends = |at: usize| {
        words[at].text() == ";"
            || (words[at].text() == "+" && at > 0 && words[at - 1].text() == "{}")
    };
    &words[..(0..words.len()).find(|&at| ends(at)).unwrap_or(words.len())]
}

/// The files for which an expression may be true, and those for which it may be false.
struct Outcome {
    when_true: Selection,
    when_false: Selection,
}

struct Reader<'w> {
    rest: &'w [Value],
    actions: Vec<(Action<'w>, Selection)>,
    depth: usize,
}

impl<'w> Reader<'w> {
    fn eat(&mut self, words: &str) -> bool {
        let is_next = self.rest.first().is_some_and(|next| listed(words, next.text()));
        is_next && self.rest.split_off_first().is_some()
    }

    fn value(&mut self) -> &'w str {
        self.rest.split_off_first().map_or("", Value::text)
    }

    fn alternatives(&mut self, files: Selection) -> Outcome {
        let mut outcome = self.conjunction(files);
        while self.eat("-o -or") {
            let next = self.conjunction(outcome.when_false);
            outcome = Outcome {
                when_true: union(outcome.when_true, next.when_true),
                when_false: next.when_false,
            };
        }
        outcome
    }

    fn conjunction(&mut self, files: Selection) -> Outcome {
        let mut outcome = Outcome { when_true: files, when_false: Vec::new() };
        while self.rest.first().is_some_and(|next| !listed("-o -or , )", next.text())) {
            let mut is_negated = false;
            while self.eat("! -not") {
                is_negated = !is_negated;
            }
            let Outcome { mut when_true, mut when_false } = self.primary(outcome.when_true);
            if is_negated {
                std::mem::swap(&mut when_true, &mut when_false);
            }
            outcome = Outcome { when_true, when_false: union(outcome.when_false, when_false) };
        }
        outcome
    }

    fn group(&mut self, files: &Selection) -> Outcome {
        self.depth += 1;
        let mut outcome = self.alternatives(files.clone());
        while self.eat(",") {
            outcome = self.alternatives(files.clone());
        }
        self.eat(")");
        self.depth -= 1;
        outcome
    }

    fn primary(&mut self, files: Selection) -> Outcome {
        let always = |files| Outcome { when_true: files, when_false: Vec::new() };
        let when_true = match self.value() {
            "(" if self.depth < MAX_NESTING => return self.group(&files),
            "(" => everything(),
            "-name" | "-iname" => narrowed(&files, self.value(), false),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                narrowed(&files, &path_name(self.value()), false)
            }
            "-type" | "-xtype" => {
                narrowed(&files, if self.value() == "l" { SOME } else { ALL }, false)
            }
            "-empty" => narrowed(&files, SOME, true),
            "-a" | "-and" | "-true" | "-prune" | "-depth" | "-xdev" | "-mount" => {
                return always(files);
            }
            "-print" | "-print0" | "-ls" => return always(self.act(Action::Print, files)),
            "-delete" => self.act(Action::Delete, files.clone()),
            word @ ("-fprint" | "-fprint0" | "-fprintf" | "-fls") => {
                let file = self.rest.split_off_first();
                self.actions.extend(file.map(|file| (Action::WriteTo(file), Vec::new())));
                self.rest = self.rest.get(usize::from(word == "-fprintf")..).unwrap_or_default();
                return always(files);
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command = until_terminator(self.rest);
                self.rest = self.rest.get(command.len() + 1..).unwrap_or_default();
                self.act(Action::Run(command), files.clone())
            }
            test if listed(FILTERS, test) || test.starts_with("-newer") => {
                self.value();
                narrowed(&files, SOME, false)
            }
            word if listed(OTHER_VALUED, word) => {
                self.value();
                return always(if word == "-printf" {
                    self.act(Action::Print, files)
                } else {
                    files
                });
            }
            _ => files.clone(),
        };
        Outcome { when_true, when_false: files }
    }

    fn act(&mut self, action: Action<'w>, files: Selection) -> Selection {
        self.actions.push((action, files.clone()));
        files
    }
}

fn everything() -> Selection {
    vec![Selected { name: ALL.to_owned(), is_empty: false }]
}

/// A name says more than another test does, and of two names the first is kept.
fn narrowed(files: &Selection, name: &str, is_empty: bool) -> Selection {
    let narrow = |old: &Selected| {
        let is_vaguer = old.name == ALL || (old.name == SOME && name != ALL);
        Selected {
            name: if is_vaguer { name } else { &old.name }.to_owned(),
            is_empty: is_empty || old.is_empty,
        }
    };
    union(Vec::new(), files.iter().map(narrow).collect())
}

fn union(mut files: Selection, more: Selection) -> Selection {
    for selected in more {
        if !files.contains(&selected) {
            files.push(selected);
        }
    }
    if files.len() > MAX_NAMES { everything() } else { files }
}

/// What a `-path` pattern says of the end of a path: a name, or a folder that the file is in.
fn path_name(pattern: &str) -> String {
    let folder = pattern.strip_prefix("*/").and_then(|rest| rest.strip_suffix("/*"));
    match (folder, pattern.rsplit('/').next().unwrap_or(pattern)) {
        _ if matches!(pattern, "*" | "./*") => ALL.to_owned(),
        (Some(folder), _) if !folder.contains(['*', '?', '[', '/']) && folder != ".." => {
            format!("{folder}/{SOME}")
        }
        (_, name) if name.ends_with('*') || matches!(name, "" | "." | "..") => SOME.to_owned(),
        (_, name) => name.to_owned(),
    }
}
