//! `include`: the files and packs that a policy file brings with it.
//!
//! Each is a [`Layer`] with its includer's owner and trust, so settings combine as between layers.

mod packs;
mod path;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenter_home::Project;

use crate::format::Mode;
use crate::{FILE_NAME, Layer, MAX_POLICY_BYTES, Note, Owner, Trust, files};

/// How many files may stand between a layer's own and the last one included.
const MAX_DEPTH: usize = 8;
/// The most files and packs that one layer includes, at any depth.
const MAX_FILES: usize = 64;

/// An included file as it was trusted.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct KeptFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Layer {
    /// This file, then all that it includes, in the order of reading.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        std::iter::once(self).chain(self.included.iter().filter(|file| !file.is_repeat))
    }

    /// Reads what this file includes.
    pub(crate) fn with_includes(self) -> Result<Self, Note> {
        self.include_from(None)
    }

    /// The same with the texts that [`kept_files`](Self::kept_files) gave, whatever the disk holds.
    pub(crate) fn with_kept_includes(self, kept: Vec<KeptFile>) -> Result<Self, Note> {
        self.include_from(Some(kept.into_iter()))
    }

    /// The included files without the packs, which are part of the program.
    pub(crate) fn kept_files(&self) -> Vec<KeptFile> {
        let keep = |file: &Self| KeptFile { name: file.name.clone(), text: file.text.clone() };
        self.included.iter().filter(|file| !file.is_pack()).map(keep).collect()
    }

    /// Whether it is one of the built-in packs.
    pub fn is_pack(&self) -> bool {
        self.is_included && self.name.starts_with(packs::PREFIX)
    }

    /// Gives this file and all that it includes the same trust.
    pub(crate) fn with_trust(mut self, trust: Trust) -> Result<Self, Note> {
        self.trust = trust;
        for file in &mut self.included {
            file.trust = trust;
            if trust != Trust::Trusted && file.is_foreign {
                file.drop_quotable_text()?;
            }
        }
        Ok(self)
    }

    /// Keeps the restrictions, without the prose that a refusal or `check` would repeat.
    fn drop_quotable_text(&mut self) -> Result<(), Note> {
        for rule in &mut self.file.rule {
            (rule.reason, rule.matches, rule.ignores) = Default::default();
        }
        for block in &mut self.file.prompt.block {
            (block.reason, block.matches, block.ignores) = Default::default();
        }
        self.blocks = self.compile_blocks()?;
        Ok(())
    }

    fn include_from(mut self, kept: Option<std::vec::IntoIter<KeptFile>>) -> Result<Self, Note> {
        if self.file.include.is_empty() {
            return Ok(self);
        }
        let folder = self.named_path.as_deref().and_then(Path::parent);
        let mut reader = Reader {
            project: folder.filter(|_| self.owner == Owner::Project).map(Project::find),
            kept,
            open: vec![self.identity()],
            seen: Vec::new(),
            bytes: self.text.len(),
        };
        self.included = reader.read_all(&self)?;
        // With packs alone the hash stays that of the text, as it does with no `include`.
        if self.included.iter().any(|file| !file.is_pack()) {
            let hashes: String =
                self.files().filter(|it| !it.is_pack()).map(|it| it.hash.to_string()).collect();
            self.hash = blake3::derive_key("tenter include", hashes.as_bytes()).into();
        }
        Ok(self)
    }

    fn identity(&self) -> PathBuf {
        self.path.clone().unwrap_or_else(|| PathBuf::from(&self.name))
    }
}

/// Reads the includes of one layer, depth first.
struct Reader {
    /// The project, if the layer is a project's. Its author may be anyone.
    project: Option<Project>,
    /// Stands in for the disk.
    kept: Option<std::vec::IntoIter<KeptFile>>,
    /// The files on the way from the layer's own to the one being read.
    open: Vec<PathBuf>,
    /// Each file read so far, and whether it is observed there.
    seen: Vec<(PathBuf, bool)>,
    bytes: usize,
}

/// What is wrong with an entry of `include`, and the remedy.
struct Fault(String, String);

impl Fault {
    fn new(cause: impl ToString, help: impl ToString) -> Self {
        Self(cause.to_string(), help.to_string())
    }
}

/// The text of an entry, and where it is from.
struct Source {
    name: String,
    text: String,
    named_path: Option<PathBuf>,
    path: Option<PathBuf>,
}

impl Reader {
    fn read_all(&mut self, includer: &Layer) -> Result<Vec<Layer>, Note> {
        let mut layers = Vec::new();
        for (index, entry) in includer.file.include.iter().enumerate() {
            let source = self.find(entry, includer).and_then(|it| self.admit(it));
            let source = source.map_err(|Fault(cause, help)| {
                let message = format!("`{entry}` cannot be included: {cause}");
                includer.note(&["include", &index.to_string()], message).help(help)
            })?;
            let mut layer = self.parse(source, includer)?;
            let reading = (layer.identity(), layer.observes(None));
            layer.is_repeat = self.seen.contains(&reading);
            self.seen.push(reading);
            self.open.push(layer.identity());
            let nested = self.read_all(&layer)?;
            self.open.pop();
            layers.push(layer);
            layers.extend(nested);
        }
        Ok(layers)
    }

    fn find(&mut self, entry: &str, includer: &Layer) -> Result<Source, Fault> {
        let (name, text) = match (entry.strip_prefix(packs::PREFIX), &mut self.kept) {
            (Some(pack), _) => (entry.to_owned(), packs::text(pack)?.to_owned()),
            (None, Some(kept)) => {
                let lost = || Fault::new("no copy of it was kept", "run `tenter trust`");
                let KeptFile { name, text } = kept.next().ok_or_else(lost)?;
                (format!("{name}, as last trusted"), text)
            }
            (None, None) => return self.read_file(entry, includer),
        };
        Ok(Source { name, text, named_path: None, path: None })
    }

    fn read_file(&self, entry: &str, includer: &Layer) -> Result<Source, Fault> {
        let (named_path, path) = path::resolve(entry, includer, self.project.as_ref())?;
        let text = files::read_text(&path, MAX_POLICY_BYTES).map_err(|error| {
            let help = "mend the path, which starts at this file's folder, or remove the entry";
            Fault::new(format!("{}: {error}", path.display()), help)
        })?;
        let name = path.display().to_string();
        Ok(Source { name, text, named_path: Some(named_path), path: Some(path) })
    }

    fn admit(&mut self, source: Source) -> Result<Source, Fault> {
        let identity = source.path.clone().unwrap_or_else(|| PathBuf::from(&source.name));
        self.bytes += source.text.len();
        if let Some(start) = self.open.iter().position(|open| *open == identity) {
            let circle = self.open[start..].iter().chain([&identity]);
            let circle: Vec<_> = circle.map(|file| file.display().to_string()).collect();
            let cause = format!("the includes are circular: {}", circle.join(" → "));
            Err(Fault::new(cause, "remove this entry"))
        } else if self.open.len() > MAX_DEPTH {
            let cause = format!("includes nest more than {MAX_DEPTH} deep");
            Err(Fault::new(cause, "include it from a file nearer the top"))
        } else if self.seen.len() == MAX_FILES || self.bytes > MAX_POLICY_BYTES {
            let cause = format!(
                "a policy may include {MAX_FILES} files, and hold {MAX_POLICY_BYTES} bytes with them"
            );
            Err(Fault::new(cause, "merge some files, or drop what is not needed"))
        } else {
            Ok(source)
        }
    }

    fn parse(&self, source: Source, includer: &Layer) -> Result<Layer, Note> {
        let Source { name, text, named_path, path } = source;
        let outside = self.project.as_ref().zip(path.as_deref());
        let is_foreign = outside.is_some_and(|(project, path)| !path.starts_with(project.root()));
        let may_quote = self.project.is_none()
            || path.as_ref().is_none_or(|path| path.ends_with(FILE_NAME))
            || !is_foreign && has_policy_keys(&text);
        let parsed = Layer::parse(includer.owner, name, text);
        let mut layer =
            parsed.map_err(|note| if may_quote { note } else { without_quotes(note) })?;
        if includer.observes(None) {
            layer.file.mode.get_or_insert(Mode::Observe);
        }
        Ok(Layer { path, named_path, is_included: true, is_foreign, ..layer })
    }
}

/// Whether the text is meant as a policy. A project's folder holds its user's secrets too.
fn has_policy_keys(text: &str) -> bool {
    const TABLES: [&str; 6] = ["rule", "run", "include", "permissions", "guard", "masking"];
    let keys = crate::format::Locator::new(text).settings();
    keys.iter().any(|key| key.split('.').next().is_some_and(|table| TABLES.contains(&table)))
}

/// The parser's message repeats keys and values, and a refusal hands it to the model.
fn without_quotes(note: Note) -> Note {
    let help = format!("`tenter check {}` names the cause", note.file);
    Note { message: "this included file is no valid policy".to_owned(), ..note }.help(help)
}
