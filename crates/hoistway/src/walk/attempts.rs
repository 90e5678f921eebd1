//! Walks an innermost loop again if it ends in another state than it starts in, this time from the
//! state in which it ended. The cheapest attempt stays.

use super::Walker;
use super::state::Snapshot;
use crate::draft::Mark;
use crate::graph::LoopId;
use crate::lookahead::Claim;
use crate::stream::Var;
use crate::tuning;

/// The walks so far of the current innermost loop.
#[derive(Default)]
pub(super) struct Attempts<'a> {
    /// The draft and the claims ahead as the first walk found them.
    start: Option<(Mark, &'a [Claim])>,
    made: u32,
    /// The least cost so far, and the header's state that led to it.
    best: Option<(f32, Snapshot)>,
    /// The header's state for the next walk.
    next: Option<Snapshot>,
}

impl Walker<'_> {
    /// The header's state if the loop that starts here has been walked before.
    pub(super) fn next_attempt(&mut self) -> Option<Snapshot> {
        let next = self.attempts.next.take();
        if next.is_none() {
            let start = Some((self.draft.mark(), self.claims));
            self.attempts = Attempts { start, ..Attempts::default() };
        }
        next
    }

    /// Undoes the walk of loop `id` from the header's state `entry`, if another should follow.
    pub(super) fn tries_again(&mut self, id: LoopId, entry: Snapshot) -> bool {
        let graph = self.job.graph;
        let header = graph.loops[id].header;
        let Some((mark, claims)) = self.attempts.start else { return false };
        self.attempts.made += 1;
        let latch =
            graph.hottest(graph.incoming(header).filter(|&link| graph.links[link].goes_back()));
        let untidy = latch.filter(|&link| self.draft.links[link].get().is_some());
        if self.attempts.made > tuning::ATTEMPTS || untidy.is_none() && self.attempts.made == 1 {
            return false;
        }
        let cost = self.cost_since(mark);
        let better = self.attempts.best.filter(|&(least, _)| least <= cost);
        self.attempts.best = better.or(Some((cost, entry)));
        self.attempts.next = match (untidy, better) {
            (Some(latch), _) if self.attempts.made < tuning::ATTEMPTS => {
                self.follow(latch);
                Some(self.own.album.save(&self.own.registers))
            }
            (_, Some((_, state))) => {
                self.attempts.made = tuning::ATTEMPTS;
                Some(state)
            }
            (_, None) => return false,
        };
        self.draft.rewind(mark);
        self.claims = claims;
        self.forget_loop(id);
        true
    }

    /// The estimated instructions that the copies since `mark` execute, jumps of detours included.
    fn cost_since(&self, mark: Mark) -> f32 {
        let (graph, draft) = (self.job.graph, &self.draft);
        let mut cost = 0.0;
        for group in &draft.groups.raw[mark.groups..] {
            for transfer in draft.transfers_of(group) {
                cost += match (transfer.from.owner(), transfer.to.owner()) {
                    (_, Some(var)) => group.frequency.min(self.job.def_frequency(var)),
                    (Some(_), _) => group.frequency,
                    _ => group.frequency * tuning::MOVE,
                };
            }
        }
        let detours = draft.detours[mark.detours..].iter();
        cost + detours.map(|&link| graph.links[link].frequency).sum::<f32>()
    }

    /// Forgets the homes that the last walk of a loop gave its inner parameters.
    fn forget_loop(&mut self, id: LoopId) {
        let own = self.job.graph.loops[id];
        for section in &self.job.stream.sections[own.header..own.last + 1] {
            section.parameters.ids::<Var>().for_each(|var| self.own.memories[var].home = None);
        }
    }
}
