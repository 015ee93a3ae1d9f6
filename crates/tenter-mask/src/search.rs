//! One search of a piece of text: every source of findings, less the exceptions.

use crate::Masker;
use crate::find::{self, AFTER_A_SECRET, Finding, LineState, Undecided, char_start};

impl Masker {
    /// The secrets in whole lines or in one window, in order and apart.
    pub(crate) fn find(
        &self,
        text: &[u8],
        state: &mut LineState,
        given: Option<Finding<'static>>,
    ) -> Vec<Finding<'_>> {
        self.search(text, text.len(), state, given).0
    }

    /// The secrets in a line that has not ended, and how much of the line can be passed on.
    ///
    /// The first `passed_on` bytes already have been.
    pub(crate) fn find_in_unfinished(
        &self,
        line: &[u8],
        state: &LineState,
        passed_on: usize,
        is_paused: bool,
    ) -> (Vec<Finding<'_>>, usize) {
        let decided = line.len().saturating_sub(AFTER_A_SECRET);
        let (found, mut undecided) = self.search(line, decided, &mut state.clone(), None);
        self.settings.environment().note_unfinished(line, &mut undecided);
        if let Some(project) = self.settings.project() {
            project.note_unfinished(line, &mut undecided);
        }
        found.iter().for_each(|finding| undecided.secret(line, &finding.span));
        for pattern in self.settings.patterns.iter().filter(|_| !is_paused) {
            if let Some(start) = pattern.unfinished_match(line, passed_on) {
                undecided.possible_from(start);
            }
        }
        let mut end = undecided.start(line, is_paused);
        if end < line.len() {
            end = char_start(line, end);
        }
        let cut = found.iter().find(|finding| finding.span.contains(&end));
        let end = cut.map_or(end, |finding| finding.span.start);
        (found, end)
    }

    /// Secrets that end within the first `decided` bytes are learned.
    fn search(
        &self,
        text: &[u8],
        decided: usize,
        state: &mut LineState,
        given: Option<Finding<'static>>,
    ) -> (Vec<Finding<'_>>, Undecided) {
        let settings = &*self.settings;
        let mut found: Vec<Finding<'_>> = Vec::from_iter(given);
        settings.patterns.iter().for_each(|pattern| pattern.find(text, &mut found));
        let mut undecided = find::built_in(text, state, &mut found);
        if self.masks_lone_values {
            find::lone_values(text, &mut found, &mut undecided);
        }
        settings.environment().find(text, &mut found);
        let mut found = self.without_exceptions(text, found);

        if let Some(project) = settings.project() {
            let certain = found
                .iter()
                .filter(|finding| finding.span.end <= decided && finding.is_worth_learning(text));
            project
                .learn(&settings.key, certain.map(|secret| &text[secret.span.clone()]).collect());
            project.find(&settings.key, text, &mut found);
            found = self.without_exceptions(text, found);
        }
        (found, undecided)
    }

    fn without_exceptions<'k>(&self, text: &[u8], mut found: Vec<Finding<'k>>) -> Vec<Finding<'k>> {
        let exceptions = &self.settings.exceptions;
        found.retain(|finding| {
            !exceptions.iter().any(|one| one.covers(&text[finding.span.clone()]))
        });
        find::sort_and_merge(text, found)
    }
}
