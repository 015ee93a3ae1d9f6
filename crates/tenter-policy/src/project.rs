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
    /// trusted of any file that has since changed, gone or, if it is not the own, become invalid.
    pub(crate) fn with_the_projects(mut self) -> Result<Self, Note> {
        let project = self.project.clone();
        let record = self.trust_record(&project);
        let own = files_of(&project).next().map(|file| read(&file, record.as_ref())).transpose()?;
        let own_trust = own.as_ref().map(|layer| layer.trust);
        if let Some(layer) = own {
            self = self.with(Arc::new(layer));
        }
        let layers = self.read_inherited(&project, own_trust)?;
        self.inherit(layers.into_iter());
        for outer in project.outer() {
            let layers = self.read_inherited(&outer, None)?.into_iter();
            self.inherit(layers.map(|layer| within(layer, &outer)));
        }
        Ok(self)
    }

    /// This project's inherited versions that the user has trusted. What they make tenter keep,
    /// checkpoints and records, is still kept.
    pub(crate) fn trusted_earlier(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.inherited().filter(|layer| layer.outer_project.is_none() && layer.is_trusted())
    }

    fn trust_record(&self, project: &Project) -> Option<TrustRecord> {
        self.places.data().map(|data| TrustRecord::of(project, data))
    }

    /// `own` is the trust in the project's first file, if that has been read as the session's own.
    fn read_inherited(
        &mut self,
        project: &Project,
        own: Option<Trust>,
    ) -> Result<Vec<Layer>, Note> {
        let (record, file) = (self.trust_record(project), project_file(project));
        let last_trusted = || record.as_ref()?.last_version(&file);
        if own.is_none() && files::is_absent(&file) {
            if !record.as_ref().is_some_and(TrustRecord::expects_a_file) {
                return Ok(Vec::new());
            }
            let last = last_trusted();
            self.unusable_files.push(removal_note(&file, last.is_some()));
            return Ok(Vec::from_iter(last));
        }
        let mut layers = Vec::new();
        for other in files_of(project).skip(own.iter().count()) {
            let usable = read(&other, record.as_ref()).and_then(|layer| {
                // Trusting a file checks its patterns.
                if layer.is_trusted() {
                    Ok(layer)
                } else {
                    layer.check_all_patterns().map(|()| layer)
                }
            });
            layers.push(match usable {
                Ok(layer) => layer,
                Err(error) => {
                    let last = last_trusted().ok_or_else(|| error.clone())?;
                    let help = "the restrictions that you trusted last apply until it is mended";
                    self.unusable_files.push(error.help(help));
                    last
                }
            });
        }
        if own.into_iter().chain(layers.iter().map(|it| it.trust)).any(|it| it == Trust::Changed) {
            layers.extend(last_trusted());
        }
        Ok(layers)
    }

    fn inherit(&mut self, layers: impl Iterator<Item = Layer>) {
        for layer in layers {
            let is_same = |other: &Layer| {
                other.hash == layer.hash
                    && (other.outer_project == layer.outer_project || other.path == layer.path)
            };
            if !self.own_files().chain(self.inherited.iter().map(Arc::as_ref)).any(is_same) {
                self.inherited.push(Arc::new(layer));
            }
        }
    }
}

fn read(file: &Path, record: Option<&TrustRecord>) -> Result<Layer, Note> {
    let layer = Layer::read(Owner::Project, file)?;
    let trust = record.map_or(Trust::Untrusted, |record| record.judge(&layer.hash));
    layer.with_trust(trust)
}

fn within(mut layer: Layer, outer: &Project) -> Layer {
    layer.included.iter_mut().for_each(|file| file.outer_project = Some(outer.clone()));
    Layer { outer_project: Some(outer.clone()), ..layer }
}

fn removal_note(file: &Path, is_kept: bool) -> Note {
    let effect = match is_kept {
        true => "The restrictions that you trusted last still apply",
        false => "No copy of it was kept, so its restrictions no longer apply",
    };
    let root = file.parent().unwrap_or(file).display();
    Note::new(file.display(), format!("this policy is gone. {effect}"))
        .help(format!("bring it back, or accept its removal with `tenter trust` in {root}"))
}
