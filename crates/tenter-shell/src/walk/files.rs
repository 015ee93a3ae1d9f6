//! Notes uses of files, and remembers what the line itself has put in them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Walker;
use super::builtins::logical;
use crate::value::listed;
use crate::{Access, Effect, Limit, UNKNOWN, Value, WrittenText, join_path, program_name};

const STANDARD_INPUT: &str = "- /dev/stdin /dev/fd/0 /proc/self/fd/0";

/// The files, folders and links that earlier commands of the line have made.
#[derive(Default)]
pub(super) struct CreatedFiles {
    contents: HashMap<String, Value>,
    folders: HashSet<String>,
    links: HashMap<String, String>,
    /// The files whose content on disk comes before what the line has added.
    appended: HashSet<String>,
    /// The path of the file that each copy or link was made from.
    originals: HashMap<String, String>,
    /// What an `exec` has made the shell's own standard input.
    input: Option<Value>,
    /// What a `>(…)` in the current command would be fed from.
    pub(super) last_printed: Value,
}

impl CreatedFiles {
    /// The name of a pipe that holds `content`, as `<(…)` gives.
    pub(super) fn pipe(&mut self, content: Value) -> Value {
        let name = format!("/dev/fd/{}", 63 + self.contents.len());
        self.contents.insert(name.clone(), content);
        name.as_str().into()
    }

    pub(super) fn content(&self, path: &str) -> Option<&Value> {
        self.contents.get(path)
    }

    /// The file on disk that holds what `path` will hold.
    pub(super) fn original_path<'p>(&'p self, path: &'p str) -> &'p str {
        self.originals.get(path).map_or(path, String::as_str)
    }

    pub(super) fn has_folder(&self, path: &str) -> bool {
        self.folders.contains(path)
    }

    /// Where `path` leads if one of the links is on its way.
    fn through_links(&self, path: &str, effect: Effect) -> Option<String> {
        // Longer than any path that a system accepts.
        if self.links.is_empty() || path.len() > 4096 {
            return None;
        }
        let follows_last = path.ends_with('/') || !matches!(effect, Effect::Delete | Effect::Move);
        let path = logical(path);
        let ends =
            path.match_indices('/').map(|(at, _)| at).chain(follows_last.then_some(path.len()));
        ends.into_iter()
            .find_map(|end| Some(format!("{}{}", self.links.get(&path[..end])?, &path[end..])))
    }
}

impl Walker<'_> {
    pub(crate) fn access(
        &mut self,
        effect: Effect,
        file: &Value,
        recursive: bool,
        command: Option<usize>,
    ) -> Result<(), Limit> {
        let (indirect, command) = (self.in_script(), command.or(self.script_starter()));
        // A script's programs get many words that are no files.
        let effect = if indirect && effect == Effect::Mention { Effect::List } else { effect };
        if file.text().is_empty() || is_stream(file.text()) {
            return Ok(());
        }
        let mut paths: Vec<_> =
            self.state.folders.iter().map(|folder| join_path(folder, file.text())).collect();
        paths.dedup();
        let linked: Vec<_> =
            paths.iter().filter_map(|path| self.created.through_links(path, effect)).collect();
        // What git or a search lists is not known by name, but its folder is.
        let is_resolved = |path: &String| {
            !path
                .strip_suffix("/**/\0")
                .filter(|_| effect == Effect::Delete)
                .unwrap_or(path)
                .contains(UNKNOWN)
        };
        for path in paths.into_iter().chain(linked).filter(|path| !indirect || is_resolved(path)) {
            let (source, remote) = (self.chained_source(), self.state.remote);
            self.budget.bytes(path.len() + source.len())?;
            self.found.accesses.push(Access {
                effect,
                path,
                glob: file.glob,
                recursive,
                command,
                source,
                remote,
                indirect,
            });
        }
        Ok(())
    }

    fn key(&self, file: &Value) -> String {
        logical(&join_path(self.state.folders.last().map_or("/", String::as_str), file.text()))
    }

    /// What reading `file` gives.
    pub(crate) fn content(&self, file: &Value, input: Option<&Value>) -> Value {
        let mut content = self.known_content(file, input).unwrap_or_else(|| {
            let mut on_disk = Value::unknown();
            on_disk.files = Some(self.matching_paths(file))
                .filter(|paths| !paths.is_empty() && !is_stream(file.text()))
                .map(Into::into);
            on_disk
        });
        content.downloaded |= file.text().starts_with("/dev/tcp/");
        content
    }

    /// What the line itself has put in `file`. Files on disk are not read.
    pub(crate) fn known_content(&self, file: &Value, input: Option<&Value>) -> Option<Value> {
        if listed(STANDARD_INPUT, file.text()) {
            return self.standard_input(input);
        }
        let key = self.key(file);
        // What another descriptor holds is not followed.
        let is_descriptor =
            key.starts_with("/dev/fd/") || (key.starts_with("/proc/") && key.contains("/fd/"));
        self.created.contents.get(&key).cloned().or_else(|| is_descriptor.then(Value::unknown))
    }

    pub(crate) fn keep_input(&mut self, input: Option<&Value>) {
        self.created.input = input.cloned().or(self.created.input.take());
    }

    pub(crate) fn standard_input(&self, input: Option<&Value>) -> Option<Value> {
        input.or(self.created.input.as_ref()).cloned()
    }

    pub(crate) fn store(
        &mut self,
        file: &Value,
        content: Value,
        append: bool,
    ) -> Result<(), Limit> {
        if is_stream(file.text()) {
            return Ok(());
        }
        for folder in self.state.folders.iter() {
            let path = join_path(folder, file.text());
            self.found.written.push(WrittenText { path, text: content.clone() });
        }
        let key = self.key(file);
        if !append {
            self.created.appended.remove(&key);
        } else if !self.created.contents.contains_key(&key) {
            self.created.appended.insert(key.clone());
        }
        let old = self.created.contents.remove(&key).filter(|_| append);
        let content = self.concatenate(&Vec::from_iter(old.into_iter().chain([content])))?;
        self.created.contents.insert(key, content);
        Ok(())
    }

    /// Whether the line has replaced all that the disk holds in `file`.
    pub(crate) fn is_replaced(&self, file: &Value, input: Option<&Value>) -> bool {
        self.known_content(file, input).is_some()
            && !self.created.appended.contains(&self.key(file))
    }

    pub(crate) fn note_folder(&mut self, folder: &Value) {
        self.created.folders.insert(self.key(folder));
    }

    pub(crate) fn note_copy(&mut self, copy: &Value, original: &Value) {
        self.created.originals.insert(self.key(copy), self.key(original));
    }

    /// The program that `file` is a copy of, under another name.
    pub(crate) fn original_of(&self, file: &Value) -> Option<Value> {
        let original = program_name(self.created.originals.get(&self.key(file))?);
        (original != program_name(file.text())).then(|| original.as_str().into())
    }

    pub(crate) fn note_link(&mut self, link: &Value, target: &Value) {
        let link = self.key(link);
        let target =
            join_path(link.rsplit_once('/').map_or("/", |(folder, _)| folder), target.text());
        self.created.links.insert(link, target);
    }

    pub(crate) fn note_hard_link(&mut self, link: &Value, file: &Value) {
        self.created.links.insert(self.key(link), self.key(file));
    }

    pub(crate) fn is_folder(&self, path: &Value) -> bool {
        let key = self.key(path);
        path.text().ends_with('/') || self.created.has_folder(&key) || Path::new(&key).is_dir()
    }
}

/// Whether a name stands for a pipe or a terminal, and no file.
fn is_stream(name: &str) -> bool {
    const STREAMS: &str =
        "/dev/null /dev/stdout /dev/stderr /dev/tty /dev/zero /dev/random /dev/urandom";
    let descriptor = name.strip_prefix("/dev/fd/").or_else(|| name.strip_prefix("/proc/self/fd/"));
    listed(STANDARD_INPUT, name)
        || listed(STREAMS, name)
        || descriptor.is_some_and(|number| number.parse::<u32>().is_ok())
}
