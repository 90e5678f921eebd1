//! The parallel copy on a link, from the state in which its source ends to the one in which its
//! target starts. Any two states can be joined this way, which is why every plan is only advice.

use super::Walker;
use super::state::Snapshot;
use crate::Reason;
use crate::draft::{Effects, Place, Transfer};
use crate::graph::LinkId;
use crate::ids::Maybe;
use crate::mask::Mask;
use crate::stream::Var;

impl Walker<'_> {
    /// Records the copies of `id`, whose target starts in state `entry`, which the registers have.
    pub(super) fn repair(&mut self, id: LinkId, entry: Snapshot) {
        let (graph, stream) = (self.job.graph, self.job.stream);
        let link = &graph.links[id];
        let exit = self.own.exits[link.source];
        let reason = match graph.headed_by(link.target) {
            Some(_) if link.goes_back() => Reason::BackEdge,
            Some(_) => Reason::LoopEntry,
            None => Reason::Merge,
        };
        let first = self.draft.transfers.len();
        // Over a back link a parameter may be in the same register, yet with its old value.
        let mut passed = Mask::EMPTY;
        for (parameter, argument) in stream.bindings(graph, id) {
            let holders = self.own.registers.of(parameter);
            passed |= holders;
            if self.job.is_used(parameter) {
                let to = holders.first().map_or(Place::Slot(parameter), Place::Register);
                self.deliver(exit, argument, to, Reason::Parameter);
            }
        }
        let same = self.own.album.agreement(exit, &self.own.registers) - passed;
        for register in entry.occupied - passed - same {
            self.deliver(
                exit,
                self.own.registers.holder(register),
                Place::Register(register),
                reason,
            );
        }
        let row = self.job.row(link.target);
        for register in exit.occupied - exit.clean - (same - entry.clean) {
            let var = self.own.album.holder(exit, register);
            if self.own.registers.is_stored(var)
                && row.is_live_in(var)
                && self.own.album.find(exit, var).first() == Some(register)
            {
                self.draft.transfers.push(Transfer::store(var, register, reason));
                self.own.memories[var].stored_at_def |=
                    self.job.def_frequency(var) <= link.frequency;
            }
        }
        self.draft.links[id] = Maybe::NONE;
        if self.draft.transfers.len() > first {
            let (_, position) = graph.site(self.job.function, id);
            self.draft.links[id] =
                self.draft.close_group(position, link.frequency, Effects::default());
        }
    }

    /// Adds a copy of `var` from where `exit` has it, unless it is in place.
    #[inline(always)]
    fn deliver(&mut self, exit: Snapshot, var: Var, to: Place, reason: Reason) {
        let holders = self.own.album.find_near(exit, var, to.registers());
        if holders.intersects(to.registers()) {
            return;
        }
        let from = holders.first().map_or(Place::Slot(var), Place::Register);
        let is_stored = (holders - exit.clean).is_empty();
        self.draft.transfers.push(Transfer { is_stored, ..Transfer::new(var, from, to, reason) });
    }
}
