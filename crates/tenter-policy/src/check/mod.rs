//! What `tenter check` and `tenter doctor` report about a policy that loads.

mod examples;
mod features;
mod programs;
mod rules;
mod samples;
mod settings;
mod untrusted;

use std::fmt;

use tenter_hooks::Host;

use crate::format::Locator;
use crate::{FILE_NAME, Layer, Layers, Note};
pub use features::Feature;

/// The outcome of checking a policy.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// How many examples were run.
    pub examples: usize,
    /// What was found, by layer and line.
    pub problems: Vec<Problem>,
    /// The features that the policy relies on, each with the first place in a file that does.
    pub features: Vec<(Feature, Note)>,
}

/// Something that the policy's author should know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// What kind of thing it is.
    pub kind: ProblemKind,
    /// Where it is, and what to do.
    pub note: Note,
}

/// What kind of thing a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// An example fails, or a pattern cannot be used.
    Error,
    /// Something is ignored until the user runs `tenter trust`.
    Untrusted,
    /// Something can have no effect, or is likely a mistake.
    Warning,
}

impl Layers {
    /// Runs the examples, and looks for what can have no effect. `host` tells what tools exist.
    pub fn check(&self, host: Host) -> Review {
        let mut review = Review::default();
        for layer in self.iter() {
            let locator = Locator::new(&layer.text);
            let mut checker =
                Checker { layers: self, layer, host, locator, review: Review::default() };
            checker.run_examples();
            checker.check_rules();
            checker.check_programs();
            if let Err(note) = layer.check_patterns() {
                checker.report(ProblemKind::Error, note);
            }
            if layer.is_trusted() {
                checker.check_settings();
            } else {
                checker.report_ignored();
            }
            checker.list_features();
            checker.review.problems.sort_by_key(|problem| problem.note.position);
            review.examples += checker.review.examples;
            review.problems.extend(checker.review.problems);
            review.features.extend(checker.review.features);
        }
        let unusable = self.unusable_files.iter().cloned();
        review.problems.extend(unusable.map(|note| Problem { kind: ProblemKind::Untrusted, note }));
        review.problems.extend(self.misplaced_files());
        review
    }

    /// A `tenter.toml` below the root looks as if it applied to its folder, and is never read.
    fn misplaced_files(&self) -> impl Iterator<Item = Problem> {
        let below_root = self.folder.ancestors().take_while(|folder| *folder != self.root());
        let files = below_root.map(|folder| folder.join(FILE_NAME)).filter(|file| file.is_file());
        files.filter(|file| self.iter().all(|layer| layer.path.as_ref() != Some(file))).map(
            |file| {
                let message = "this file has no effect, because it is not at the repository's root";
                let note = Note::new(file.display(), message)
                    .help(format!("move it to {}", self.root().display()));
                Problem { kind: ProblemKind::Warning, note }
            },
        )
    }
}

/// Checks one layer, in the light of the others.
struct Checker<'c> {
    layers: &'c Layers,
    layer: &'c Layer,
    host: Host,
    locator: Locator<'c>,
    review: Review,
}

impl Checker<'_> {
    fn note(&self, path: &[&str], message: impl fmt::Display) -> Note {
        Note::new(&self.layer.name, message).at(self.locator.find(path))
    }

    fn report(&mut self, kind: ProblemKind, note: Note) {
        self.review.problems.push(Problem { kind, note });
    }

    fn warn(&mut self, path: &[&str], message: impl fmt::Display) {
        self.report(ProblemKind::Warning, self.note(path, message));
    }
}
