//! Sessions: finding them, summing them up, and joining their calls with their endings.

use std::collections::{BTreeSet, HashMap, HashSet};

use tenter_hooks::Decision;

use super::calls::positioned;
use super::{Position, Reader};
use crate::index::Match;
use crate::timeline::InFlight;
use crate::{Agents, Error, Figure, Filter, Summary};

/// A tool call and the result or error that ended it.
#[derive(Clone, Debug)]
pub struct Link {
    /// The call.
    pub call: Position,
    /// Its ending.
    pub ending: Position,
}

/// Where one step of a session's timeline is.
#[derive(Clone, Debug)]
pub struct StepRef {
    /// The call.
    pub call: Position,
    /// The result or error of a tool call.
    pub ending: Option<Position>,
    /// Whether the tool ran, as far as the log shows.
    pub ran: bool,
    /// What was decided.
    pub decision: Option<Decision>,
    /// How far below the root agent its agent is.
    pub depth: usize,
}

impl Reader {
    /// The ids of the sessions that start with `prefix`.
    pub fn sessions_starting(&mut self, prefix: &str) -> Result<BTreeSet<String>, Error> {
        let chained = self.source.sessions(prefix)?.into_iter().map(|session| session.id);
        let spooled = self.index.spooled.iter().map(|(_, row)| &row.session);
        Ok(chained.chain(spooled.filter(|id| id.starts_with(prefix)).cloned()).collect())
    }

    /// A summary of each of these whole sessions, with the figures of the calls that `counted` takes.
    pub fn summaries(
        &mut self,
        sessions: &[&str],
        counted: &Filter,
    ) -> Result<Vec<Summary>, Error> {
        let wanted: HashSet<_> = sessions.iter().copied().collect();
        let mut summaries = HashMap::<String, (Summary, Option<Position>)>::new();
        let blocks = self.blocks_of_sessions(sessions)?;
        self.read(&blocks, &Filter::default(), |matches| {
            for (position, Match { context, facts, .. }) in positioned(matches) {
                if wanted.contains(&*context.session) && !summaries.contains_key(&context.session) {
                    summaries.insert(context.session.clone(), (Summary::new(context), None));
                }
                if Figure::Prompts.counts(context, facts)
                    && let Some((_, first_prompt)) = summaries.get_mut(&context.session)
                {
                    first_prompt.get_or_insert(position);
                }
            }
            for (context, facts, tally) in matches.tallies() {
                if let Some((summary, _)) = summaries.get_mut(&context.session) {
                    summary.add_alike(context, facts, tally);
                }
            }
        })?;
        self.read(&blocks, counted, |matches| {
            for (context, facts, tally) in matches.tallies() {
                if let Some((summary, _)) = summaries.get_mut(&context.session) {
                    summary.stats.add_alike(context, facts, tally);
                }
            }
        })?;
        let prompts = self.entries(summaries.values().filter_map(|(_, prompt)| prompt.as_ref()))?;
        let with_prompt = |(summary, prompt): (Summary, Option<Position>)| {
            let prompt = prompt.and_then(|position| prompts.get(&position)?.record.prompt());
            Summary { first_prompt: prompt.map(str::to_owned), ..summary }
        };
        Ok(sessions.iter().filter_map(|id| summaries.remove(*id)).map(with_prompt).collect())
    }

    /// The steps of a session, in order. Routine records are left out, but for the one at `kept`.
    pub fn timeline(
        &mut self,
        session: &str,
        kept: Option<&Position>,
    ) -> Result<Vec<StepRef>, Error> {
        let (mut steps, mut in_flight) = (Vec::<StepRef>::new(), InFlight::<usize>::default());
        let mut agents = Agents::default();
        self.scan(&Filter { session: Some(session.to_owned()), ..Filter::default() }, |matches| {
            for (position, Match { context, facts, arguments, .. }) in positioned(matches) {
                let agent = context.agent.as_deref();
                match in_flight.follow(agent, facts, arguments, || steps.len()) {
                    None if facts.is_routine && Some(&position) != kept => {}
                    Some(call) => {
                        (steps[call].ending, steps[call].ran) = (Some(position), !facts.is_refusal)
                    }
                    None => steps.push(StepRef {
                        call: position,
                        ending: None,
                        ran: false,
                        decision: facts.decision,
                        depth: agents.depth_of(agent, context.parent_agent.as_deref()),
                    }),
                }
            }
        })?;
        Ok(steps)
    }

    /// For each of these records that is a call with an ending, or the ending of a call, both.
    pub fn links(
        &mut self,
        records: &[(&Position, &str)],
    ) -> Result<HashMap<Position, Link>, Error> {
        let wanted: HashSet<_> = records.iter().map(|&(position, _)| position).collect();
        let mut sessions: HashMap<_, _> =
            records.iter().map(|&(_, session)| (session, InFlight::default())).collect();
        let blocks = self.blocks_of_sessions(&Vec::from_iter(sessions.keys().copied()))?;
        let mut links = HashMap::new();
        self.read(&blocks, &Filter::default(), |matches| {
            for (position, Match { context, facts, arguments, .. }) in positioned(matches) {
                let Some(in_flight) = sessions.get_mut(&*context.session) else { continue };
                let call = in_flight
                    .follow(context.agent.as_deref(), facts, arguments, || position.clone());
                let Some(link) = call.map(|call| Link { call, ending: position }) else { continue };
                for end in [&link.call, &link.ending] {
                    if wanted.contains(end) {
                        links.insert(end.clone(), link.clone());
                    }
                }
            }
        })?;
        Ok(links)
    }
}
