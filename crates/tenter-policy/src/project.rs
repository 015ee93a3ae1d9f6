//! The layers that a project brings: its own file, and the restrictions that it inherits.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenter_home::Project;

use crate::trust::TrustRecord;
use crate::{FILE_NAME, Layer, Layers, Note, Owner, Trust, files};

/// The policy file of a project: its worktree's or, if that has none, the main worktree's.
pub fn project_file(project: &Project) -> PathBuf {
    files_of(project).next().unwrap_or_else(|| project.root().join(FILE_NAME))
}

fn files_of(project: &Project) -> impl Iterator<Item = PathBuf> {
    let main = Some(project.id()).filter(|id| *id != project.root());
    let files = [project.root()].into_iter().chain(main).map(|root| root.join(FILE_NAME));
    files.filter(|file| !files::is_absent(file))
}

impl Layers {
    /// Only the project's own file can loosen anything. The restrictions of these apply beside it:
    /// the main worktree's file, those of the projects around this one, and the version last
    /// trusted of any file that has changed since.
    pub(crate) fn with_the_projects(mut self) -> Result<Self, Note> {
        let mut own = read(&self.project, self.places.data())?.into_iter();
        if let Some(layer) = own.next() {
            self = self.with(Arc::new(layer));
        }
        self.inherit(own);
        for outer in self.project.outer() {
            let layers = read(&outer, self.places.data())?.into_iter();
            self.inherit(layers.map(|layer| Layer { outer_project: Some(outer.clone()), ..layer }));
        }
        Ok(self)
    }

    fn inherit(&mut self, layers: impl Iterator<Item = Layer>) {
        for layer in layers {
            let is_same = |other: &Layer| {
                other.hash == layer.hash
                    && (other.outer_project == layer.outer_project || other.path == layer.path)
            };
            if !self.all().any(is_same) {
                self.inherited.push(Arc::new(layer));
            }
        }
    }
}

/// The project's own file comes first.
fn read(project: &Project, data: Option<&Path>) -> Result<Vec<Layer>, Note> {
    let record = data.map(|data| TrustRecord::of(project, data));
    let read_file = |file: PathBuf| {
        let layer = Layer::read(Owner::Project, &file)?;
        let trust = record.as_ref().map_or(Trust::Untrusted, |record| record.judge(&layer.hash));
        Ok(Layer { trust, ..layer })
    };
    let mut layers = files_of(project).map(read_file).collect::<Result<Vec<_>, Note>>()?;
    let changed = layers.iter().find(|layer| layer.trust == Trust::Changed);
    let last_trusted = changed.zip(record).and_then(|(changed, record)| {
        let name = format!("{}, as last trusted", changed.name);
        // A text that this release cannot read must not stop a project whose file it can.
        Layer::parse(Owner::Project, name, record.last_text()?).ok()
    });
    layers.extend(last_trusted);
    Ok(layers)
}
