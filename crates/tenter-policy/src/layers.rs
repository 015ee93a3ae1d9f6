//! The files that make up one session's policy.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tenter_home::{Home, Project};
use tenter_rules::PathContext;

use crate::{Layer, Note, Owner, Places, files};

/// The policy of one project: its files, from the highest layer down.
#[derive(Clone, Debug)]
pub struct Layers {
    pub(crate) places: Places,
    /// Where the session starts.
    pub(crate) folder: PathBuf,
    pub(crate) project: Project,
    layers: Vec<Arc<Layer>>,
    /// Further files, of which only the restrictions count.
    pub(crate) inherited: Vec<Arc<Layer>>,
    /// A remark on each file that is gone or invalid, and whose last trusted version stands in.
    pub(crate) unusable_files: Vec<Note>,
    /// Made for the first tool call, since it reads the disk.
    path_context: OnceLock<PathContext>,
}

impl Layers {
    pub(crate) fn empty(places: Places, folder: &Path) -> Self {
        let folder = tenter_home::real_path(folder);
        Self {
            places,
            project: Project::find(&folder),
            folder,
            layers: Vec::new(),
            inherited: Vec::new(),
            unusable_files: Vec::new(),
            path_context: OnceLock::new(),
        }
    }

    /// A file that is already a higher layer stays that, and counts once.
    pub(crate) fn with(mut self, layer: Arc<Layer>) -> Self {
        if !self.own_files().any(|higher| higher.path == layer.path) {
            self.layers.push(layer);
        }
        self
    }

    pub(crate) fn with_those_above_the_project(self) -> Result<Self, Note> {
        let existing = |file: Option<PathBuf>| file.filter(|file| !files::is_absent(file));
        let files = [
            (Owner::Organisation, existing(self.places.organisation.clone())),
            (Owner::Named, self.places.named.clone()),
            (Owner::User, existing(self.places.home.as_ref().map(Home::policy_file))),
        ];
        files.into_iter().try_fold(self, |layers, (owner, file)| match file {
            Some(file) => Ok(layers.with(Arc::new(Layer::read(owner, &file)?))),
            None => Ok(layers),
        })
    }

    /// The places that give a call's paths their meaning, and those that the guard protects.
    pub(crate) fn path_context(&self) -> &PathContext {
        self.path_context.get_or_init(|| {
            let mut path_context = path_context_of(&self.project);
            if let Some(home) = &self.places.home {
                path_context = path_context.with_tenter_folders(home.config(), home.data());
            }
            let links = self.all().filter(|layer| layer.named_path != layer.path);
            let links = links.filter_map(|layer| layer.named_path.as_deref());
            let files = self.all().filter_map(|layer| layer.path.as_deref()).chain(links);
            let path_context = files.fold(path_context, PathContext::with_policy_file);
            self.program_scripts().fold(path_context, |all, script| all.with_policy_file(&script))
        })
    }

    /// The files, from the highest layer down, each followed by those that it includes.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Layer> + Clone {
        self.own_files().flat_map(Layer::files)
    }

    /// Each layer's own file, without those that it includes.
    pub(crate) fn own_files(&self) -> impl DoubleEndedIterator<Item = &Layer> + Clone {
        self.layers.iter().map(Arc::as_ref)
    }

    /// The files of which only the restrictions count.
    pub fn inherited(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.inherited.iter().flat_map(|layer| layer.files())
    }

    /// The layers and the inherited files. Any of them may restrict, trusted or not.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.iter().chain(self.inherited())
    }

    /// The project's root.
    pub fn root(&self) -> &Path {
        self.project.root()
    }

    /// Identifies all that the decisions rest on: each layer's content and trust, and the release
    /// whose guard applies. It is the same on every machine.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
        for layer in self.all() {
            hasher.update(&[layer.owner as u8, layer.is_trusted().into()]);
            hasher.update(layer.hash.as_bytes());
        }
        // A content decides differently once it is only inherited.
        hasher.update(&vec![0; self.inherited.len()]);
        hasher.finalize().to_hex()[..16].to_owned()
    }
}

pub(crate) fn path_context_of(project: &Project) -> PathContext {
    let (context, worktrees) = (PathContext::discover(project.root()), project.other_worktrees());
    worktrees.iter().fold(context, |context, root| context.with_worktree(root))
}
