//! Programs that cannot start, or would not do what their author expects. None is started here.

use std::path::Path;

use super::{Checker, Feature, ProblemKind};
use crate::Owner;
use crate::format::{Run, RunEvent};

impl Checker<'_> {
    pub(super) fn check_programs(&mut self) {
        let layer = self.layer;
        for (index, (run, conditions)) in
            layer.file.run.iter().zip(&layer.run_conditions).enumerate()
        {
            let index = index.to_string();
            let path = |key| ["run", &index, key];
            if let Some(Err(error)) = conditions.as_ref().map(|it| it.compile()) {
                let note = self.note(&path("content"), format!("run `{}`: {error}", run.name));
                self.report(ProblemKind::Error, note);
            }
            if !layer.is_trusted() {
                continue;
            }
            if let Some((key, what, remedy)) = self.doubt_about(run) {
                let note = self.note(&path(key), format!("run `{}` {what}", run.name));
                self.report(ProblemKind::Warning, note.help(remedy));
            }
            if layer.observes(run.mode) {
                continue;
            }
            let feature = match run.on {
                RunEvent::BeforeTool => None,
                RunEvent::AfterWrite => Some(Feature::AfterWrite),
                RunEvent::BeforeStop => Some(Feature::BeforeStop),
            };
            if let Some(feature) = feature {
                self.list(feature, &path("on"), &format!("`{}`", run.on));
            }
            let time = Feature::ProgramTime {
                time: run.timeout(),
                at_stop: run.on == RunEvent::BeforeStop,
            };
            self.list(
                time,
                &path("timeout_seconds"),
                &format!("the timeout of run `{}`", run.name),
            );
        }
    }

    /// The key in doubt, what is wrong with it, and the remedy.
    fn doubt_about(&self, run: &Run) -> Option<(&'static str, String, &'static str)> {
        let program = &run.program[0];
        let is_relative = program.contains(std::path::is_separator)
            && Path::new(program).is_relative()
            && !program.starts_with("~/");
        Some(if self.layer.observes(run.mode) {
            ("name", "is observed, so it is not started".to_owned(), "give it `mode = \"enforce\"`")
        } else if run.conditions().empty_list().is_some() {
            (
                "name",
                "has no effect, because nothing meets an empty list".to_owned(),
                "fill the list",
            )
        } else if is_relative && self.layer.owner < Owner::Project {
            let what = format!("starts each project's own `{program}`, trusted or not");
            ("program", what, "give the whole path, which may start with `~/`")
        } else if run.find_program(self.layers.root()).is_none() {
            let what = format!("will fail, because `{program}` is missing here, or not executable");
            (
                "program",
                what,
                "a name is looked up on PATH, and a path starts at the project's root",
            )
        } else if run.on == RunEvent::AfterWrite && !self.layers.makes_checkpoints() {
            let what = "gets only the files that a call names, and none that a script changes";
            ("on", what.to_owned(), "checkpoints show the rest: set `enabled = true` under [undo]")
        } else {
            return None;
        })
    }
}
