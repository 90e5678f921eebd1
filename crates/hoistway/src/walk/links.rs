//! The parallel copy on a link, from the state in which its source ends to the one in which its
//! target starts. Any two states can be joined this way, which is why every plan is only advice.

use super::state::{Delivery, Snapshot};
use super::{Tables, Walker};
use crate::draft::{Effects, Place, Transfer};
use crate::graph::{LinkId, Site};
use crate::ids::{Maybe, push_if};
use crate::lookahead::Fate;
use crate::mask::Mask;
use crate::stream::Var;
use crate::{Reason, tuning};

impl Walker<'_> {
    /// Notes where the arguments of `id` are, and offers their registers to later arguments of the
    /// same parameters. Returns the registers of those that do not outlive the node.
    #[inline]
    pub(super) fn hand_over(&mut self, id: LinkId) -> Mask {
        let (graph, stream) = (self.job.graph, self.job.stream);
        let (link, span) = (&graph.links[id], stream.argument_span(id));
        if span.is_empty() {
            return Mask::EMPTY;
        }
        let is_main = link.frequency >= graph.nodes[link.target].frequency * tuning::RIVAL;
        let is_undecided = graph.headed_by(link.target).is_none();
        let Tables { registers, memories, deliveries, .. } = &mut self.own;
        let records = deliveries[span.range()].iter_mut().zip(&self.ahead.fates[span.range()]);
        let mut spent = Mask::EMPTY;
        for ((parameter, argument), (delivery, &fate)) in stream.bindings(graph, id).zip(records) {
            *delivery = registers.delivery(argument);
            let holders = delivery.holders;
            spent |= holders.only_if(fate == Fate::Spent);
            let home = &mut memories[parameter].home;
            let offers = is_undecided & (is_main | home.is_none()) & (fate != Fate::Alongside);
            *home = holders.only_if(offers).first().or(*home);
        }
        spent
    }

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
        let deliveries = &self.own.deliveries[stream.argument_span(id).range()];
        for ((parameter, argument), &delivery) in stream.bindings(graph, id).zip(deliveries) {
            let holders = self.own.registers.of(parameter);
            passed |= holders;
            if !holders.intersects(delivery.holders) && self.job.is_used(parameter) {
                let to = Place::of(parameter, holders);
                self.draft.push(delivery.bring(argument, to, Reason::Parameter), link.frequency);
            }
        }
        let same = self.own.album.agreement(exit, &self.own.registers) - passed;
        for register in entry.occupied - passed - same {
            let var = self.own.registers.holder(register);
            let holders = self.own.album.find(exit, var);
            let delivery = Delivery { holders, is_stored: (holders - exit.clean).is_empty() };
            self.draft.transfers.push(delivery.bring(var, Place::register(register), reason));
        }
        let row = self.job.row(link.target);
        for register in exit.occupied - exit.clean - (same - entry.clean) {
            let var = self.own.album.holder(exit, register);
            if self.own.registers.is_stored(var)
                && row.receives(var)
                && self.own.album.find(exit, var).first() == Some(register)
            {
                self.draft.push(Transfer::store(var, register, reason), link.frequency);
                self.own.memories[var].stored_at_def |=
                    self.job.def_frequency(var) <= link.frequency;
            }
        }
        self.draft.links[id] = Maybe::NONE;
        if self.draft.transfers.len() > first {
            let (site, position) = graph.site(self.job.function, id);
            let group = self.draft.close_group(position, link.frequency, Effects::default());
            self.draft.links[id] = group;
            push_if(&mut self.draft.detours, id, site == Site::Detour);
            let Some(group) = group.get() else { return };
            self.draft.groups[group].live_after = entry.occupied;
            if site == Site::Target {
                self.draft.put_on_top(group);
            }
        }
    }
}

impl Delivery {
    /// The copy that takes `var`, which is delivered so, to another place.
    #[inline(always)]
    fn bring(self, var: Var, to: Place, reason: Reason) -> Transfer {
        let from = Place::of(var, self.holders);
        Transfer { is_stored: self.is_stored, ..Transfer::new(var, from, to, reason) }
    }
}
