//! The state in which a node starts when paths join there, or when it has parameters.
//!
//! The most frequent way in sets the pattern, so that the rarer ones pay for the repairs.

use super::Walker;
use super::state::Delivery;
use crate::graph::{Link, LinkId, NodeId};
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::tuning;

/// A variable that is to start a node in a register.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub var: Var,
    /// The registers in which the most frequent link delivers it.
    pub delivered: Mask,
    /// The registers that suit it.
    pub suitable: Mask,
    pub is_stored: bool,
}

/// The summed frequency of the links that deliver a variable in some way.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// In no register.
    absent: f32,
    /// In a register and not in its slot.
    unstored: f32,
}

impl Walker<'_> {
    #[inline(never)]
    pub(super) fn enter_merge(&mut self, node: NodeId) {
        let graph = self.job.graph;
        let Some(main) = graph.hottest(graph.incoming(node)) else { return };
        if self.job.is_thorough() {
            self.plan_merge(node, main);
        } else {
            self.follow(main);
        }
        let entry = self.own.album.save(&self.own.registers);
        self.own.entries[node] = entry;
        graph.incoming(node).for_each(|link| self.repair(link, entry));
    }

    /// Sets the registers to what `main` delivers, less what would cost the other links too much.
    #[inline]
    fn plan_merge(&mut self, node: NodeId, main: LinkId) {
        let allowed = self.allowed_on_entry(node);
        self.resume(main);
        self.scratch.wishes.clear();
        self.drop_dead(main);
        let parameters = self.job.stream.sections[node].parameters.ids();
        for (index, parameter) in parameters.enumerate() {
            let delivered = self.own.deliveries(&self.job, main)[index].holders;
            self.consider_parameter(node, parameter, index, delivered);
        }
        self.thin_out(node, main, allowed);
        self.grant_wishes(node, allowed);
    }

    /// Sets the registers to the state of its target that `link` delivers with the fewest copies.
    pub(super) fn follow(&mut self, link: LinkId) {
        let target = self.job.graph.links[link].target;
        self.resume(link);
        self.scratch.wishes.clear();
        for var in self.job.stream.sections[target].parameters.ids() {
            let delivered = self.delivery_of(link, var).holders;
            if self.job.is_used(var) && !delivered.is_empty() {
                self.scratch.wishes.push(Wish {
                    var,
                    delivered,
                    suitable: Mask::ALL,
                    is_stored: false,
                });
            }
        }
        self.drop_dead(link);
        let allowed = self.allowed_on_entry(target);
        let registers = &self.own.registers;
        let spare =
            registers.occupied.matching(|it| !self.better_half(registers.holder(it)).contains(it));
        self.own.registers.vacate(spare | (Mask::ALL - allowed));
        self.grant_wishes(target, allowed);
        self.resumes = None;
    }

    /// How `link`, whose source's state the registers have, delivers a parameter of its target or
    /// a variable that is live there.
    pub(super) fn delivery_of(&self, link: LinkId, var: Var) -> Delivery {
        let first = self.job.stream.sections[self.job.graph.links[link].target].parameters.start;
        let passed =
            self.own.deliveries(&self.job, link).get(var.raw().wrapping_sub(first) as usize);
        passed.copied().unwrap_or_else(|| self.own.registers.delivery(var))
    }

    /// The registers that can hold something when `node` starts.
    pub(super) fn allowed_on_entry(&self, node: NodeId) -> Mask {
        if self.job.extras.is_pad(node) {
            return Mask::EMPTY;
        }
        if !self.job.survey.has_clobbering_branch {
            return self.usable;
        }
        let links = self.job.graph.incoming(node);
        links.fold(self.usable, |allowed, link| allowed - self.job.clobbers_after_copies(link))
    }

    fn consider_parameter(&mut self, node: NodeId, parameter: Var, index: usize, delivered: Mask) {
        self.draft.births[parameter] = None;
        if !self.job.is_used(parameter) {
            return;
        }
        let graph = self.job.graph;
        // The register that the parameter is bound for next stands against the one it arrives in.
        let onward = self.destination(parameter).map_or(Mask::EMPTY, Reg::mask);
        let mut lead = self.ahead.hint(parameter).heir_weight.min(self.frequency);
        let mut tally = Tally::default();
        for id in graph.incoming(node) {
            let link = &graph.links[id];
            let delivery =
                self.own.deliveries[self.job.stream.argument_span(id).start as usize + index];
            let holders = delivery.holders;
            tally.count(self.weight_of(link), holders, holders.only_if(delivery.is_stored));
            lead += if holders.intersects(onward) { link.frequency } else { 0.0 };
            lead -= if holders.intersects(delivered) { link.frequency } else { 0.0 };
        }
        // A parameter in memory takes a store from every register, unless it shares the slot.
        if tally.absent == 0.0 || self.pays_to_keep(parameter, tally, tally.unstored) {
            let onward = onward - self.own.registers.occupied;
            let delivered = if lead > 0.0 && !onward.is_empty() { onward } else { delivered };
            self.scratch.wishes.push(Wish {
                var: parameter,
                delivered,
                suitable: Mask::ALL,
                is_stored: false,
            });
        }
    }

    /// What a copy on `link` into the current node costs. However rare, it takes up code.
    #[inline]
    fn weight_of(&self, link: &Link) -> f32 {
        link.frequency + self.frequency * tuning::SIZE
    }

    /// Keeps one register for each variable that is worth it, and decides which count as stored.
    fn thin_out(&mut self, node: NodeId, main: LinkId, allowed: Mask) {
        let graph = self.job.graph;
        let (mut disputed, mut everywhere) = (Mask::EMPTY, allowed);
        for link in graph.incoming(node).filter(|&link| link != main) {
            let exit = self.own.exits[graph.links[link].source];
            everywhere &= self.own.album.agreement(exit, &self.own.registers);
            disputed |= self.own.registers.clean - exit.clean;
        }
        disputed |= Mask::ALL - everywhere;
        while let Some(register) = (disputed & self.own.registers.occupied).first() {
            disputed -= register.mask();
            let var = self.own.registers.holder(register);
            let others = self.own.registers.of(var) - register.mask();
            let is_spare = !others.is_empty()
                && !everywhere.contains(register)
                && (others.intersects(everywhere) || !self.better_half(var).contains(register));
            if is_spare || !allowed.contains(register) {
                self.own.registers.vacate(register.mask());
                continue;
            }
            let mut tally = Tally::default();
            for link in graph.incoming(node).map(|link| &graph.links[link]) {
                let exit = self.own.exits[link.source];
                tally.count(
                    self.weight_of(link),
                    self.own.album.find_near(exit, var, register.mask()),
                    exit.clean,
                );
            }
            self.weigh_resident(var, tally);
        }
    }

    fn weigh_resident(&mut self, var: Var, tally: Tally) {
        let is_spilled = self.own.memories[var].stored_at_def;
        let stores = if is_spilled { 0.0 } else { tally.unstored.min(self.job.def_frequency(var)) };
        let holders = self.own.registers.of(var);
        if tally.absent > 0.0 && !self.pays_to_keep(var, tally, stores) {
            self.own.registers.vacate(holders);
        } else if tally.unstored > self.frequency * tuning::FREQUENT {
            self.own.registers.clean -= holders;
        }
    }

    /// Whether reloading `var` on the links that lack it costs less than `stores` on the others and
    /// a reload when it is needed.
    fn pays_to_keep(&mut self, var: Var, tally: Tally, stores: f32) -> bool {
        let (soon, later) =
            if self.is_expected(var) { (self.frequency, 0.0) } else { self.demand(var) };
        let stake = self.ahead.stake(var);
        let stays = stake.keeps || stake.crossed < self.frequency * tuning::RIVAL;
        let reloads = if stake.keeps { (soon + later).min(self.frequency) } else { soon };
        let saved = reloads + if stays { stores } else { 0.0 };
        tally.absent * tuning::EDGE_RELOAD < saved
    }

    /// Puts the wishes into free registers of `allowed`: first those that can stay where they are.
    pub(super) fn grant_wishes(&mut self, node: NodeId, allowed: Mask) {
        let mut wishes = core::mem::take(&mut self.scratch.wishes);
        wishes.retain(|wish| {
            let free = (allowed & wish.delivered & wish.suitable) - self.own.registers.occupied;
            free.first().map(|register| self.grant(node, wish, register)).is_none()
        });
        for wish in wishes.drain(..) {
            let free = (allowed - self.own.registers.occupied)
                .prefer(wish.suitable)
                .prefer(wish.delivered);
            if !free.is_empty() {
                let register = self.choose_for_reload(wish.var, free);
                self.grant(node, &wish, register);
            }
        }
        self.scratch.wishes = wishes;
    }

    fn grant(&mut self, node: NodeId, wish: &Wish, register: Reg) {
        if self.job.stream.variables[wish.var].node == node {
            self.define(wish.var, register);
        } else {
            self.own.registers.put(register, wish.var, wish.is_stored);
        }
    }
}

impl Tally {
    #[inline]
    fn count(&mut self, frequency: f32, holders: Mask, clean: Mask) {
        if holders.is_empty() {
            self.absent += frequency;
        } else if !holders.intersects(clean) {
            self.unstored += frequency;
        }
    }
}
