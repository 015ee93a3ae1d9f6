//! One search of a piece of text: every source of findings, less the exceptions.

use crate::Masker;
use crate::find::{self, Finding, LineState, Undecided, char_start};

impl Masker {
    /// The secrets in whole lines or in one window, in order and apart.
    pub(crate) fn find(
        &self,
        text: &[u8],
        state: &mut LineState,
        given: Option<Finding<'static>>,
    ) -> Vec<Finding<'_>> {
        self.search(text, state, given).0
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
        let (found, mut undecided) = self.search(line, &mut state.clone(), None);
        self.variables().note_unfinished(line, &mut undecided);
        found.iter().for_each(|finding| undecided.secret(line, &finding.span));
        for pattern in self.patterns().iter().filter(|_| !is_paused) {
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

    fn search(
        &self,
        text: &[u8],
        state: &mut LineState,
        given: Option<Finding<'static>>,
    ) -> (Vec<Finding<'_>>, Undecided) {
        let mut found: Vec<Finding<'_>> = Vec::from_iter(given);
        self.patterns().iter().for_each(|pattern| pattern.find(text, &mut found));
        let undecided = find::built_in(text, state, &mut found);
        self.variables().find(text, &mut found);
        found.retain(|finding| !self.is_excepted(&text[finding.span.clone()]));
        (find::sort_and_merge(text, found), undecided)
    }
}
