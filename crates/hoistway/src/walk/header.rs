//! The state in which a loop's header starts, planned from the whole body.
//!
//! A variable gets a register at the header if its uses in the loop outweigh the times that the
//! loop would push it out again. That hoists reloads of invariants, and moves what the loop does
//! not use out of its way beforehand.

use super::Walker;
use super::merge::Wish;
use super::state::Delivery;
use crate::graph::LoopId;
use crate::mask::Mask;
use crate::stream::Var;

impl Walker<'_> {
    #[inline(never)]
    pub(super) fn enter_loop(&mut self, id: LoopId) {
        let header = self.job.graph.loops[id].header;
        match self.next_attempt() {
            Some(state) => self.own.album.restore(state, &mut self.own.registers),
            None => self.plan_header(id),
        }
        for parameter in self.job.stream.sections[header].parameters.ids::<Var>() {
            self.draft.births[parameter] = self.own.registers.of(parameter).first();
            self.own.memories[parameter].home = None;
            self.own.memories[parameter].stored_at_def = false;
        }
        self.own.entries[header] = self.own.album.save(&self.own.registers);
        self.settle_homes(id);
    }

    /// Makes the header's registers the homes of their variables for the rest of loop `id`.
    fn settle_homes(&mut self, id: LoopId) {
        let state = self.own.entries[self.job.graph.loops[id].header];
        self.reserved = state.occupied;
        for register in state.occupied {
            let var = self.own.album.holder(state, register);
            self.scratch.due[register] = self.ahead.hint(var).refilled;
            let memory = &mut self.own.memories[var];
            (memory.home, memory.settled_until) = (Some(register), self.job.graph.extent(id).1);
        }
    }

    fn plan_header(&mut self, id: LoopId) {
        let (graph, ahead) = (self.job.graph, self.ahead);
        let header = graph.loops[id].header;
        let Some(main) = graph.hottest(graph.arrivals(header)) else { return };
        if !self.job.is_thorough() {
            return self.follow(main);
        }
        self.resume(main);
        let allowed = self.allowed_on_entry(header);
        let mut room =
            Room { spare: allowed.len(), survivors: (allowed & ahead.calls.survivors).len() };
        self.scratch.wishes.clear();
        for candidate in ahead.loops.candidates(id) {
            let delivery = self.delivery_of(main, candidate.id());
            self.admit(id, candidate.id(), delivery, candidate.weight(), &mut room);
        }
        self.drop_dead(main);
        // What only passes through saves a store and a reload around the loop by staying.
        let passing = self.own.registers.occupied;
        for register in (passing & ahead.calls.survivors).chain(passing - ahead.calls.survivors) {
            let var = self.own.registers.holder(register);
            if !self.scratch.wishes.iter().any(|wish| wish.var == var) {
                let stores = if self.store_cost(var) > 0.0 { 2.0 } else { 1.0 };
                self.admit(
                    id,
                    var,
                    self.own.registers.delivery(var),
                    graph.loops[id].entries * stores,
                    &mut room,
                );
            }
        }
        self.own.registers.vacate(Mask::ALL);
        self.grant_wishes(header, allowed);
    }

    /// Wishes a register for `var` if holding it saves more than it costs.
    fn admit(&mut self, id: LoopId, var: Var, delivery: Delivery, saved: f32, room: &mut Room) {
        let Some(spare) = room.spare.checked_sub(1) else { return };
        let (profile, calls) = (&self.ahead.loops.profiles[id], &self.ahead.calls);
        let Delivery { holders: delivered, is_stored } = delivery;
        let is_parameter = self.job.stream.variables[var].defined >= self.extent.0;
        let disturbed = if is_parameter {
            self.ahead.stake(var).crossed.min(profile.calls)
        } else {
            profile.calls
        };
        let wants_survivor = disturbed.min(saved) > self.job.graph.loops[id].entries;
        let survives = room.survivors > 0
            && disturbed > 0.0
            && (wants_survivor || delivered.intersects(calls.survivors));
        let mut evictions = self.ahead.loops.overflow(id, spare);
        evictions += if survives { 0.0 } else { disturbed };
        if saved <= evictions.min(self.frequency) {
            return;
        }
        room.spare = spare;
        room.survivors -= u32::from(survives);
        let suitable = match survives {
            true => calls.survivors,
            false if disturbed > 0.0 && room.survivors == 0 => {
                Mask::ALL - calls.survivors - profile.fixed
            }
            false => Mask::ALL - profile.fixed,
        };
        self.scratch.wishes.push(Wish { var, delivered, suitable, is_stored });
    }

    /// Joins the links into the header of the loop that just ended. Returns false if the loop is to
    /// be walked again.
    #[inline(never)]
    pub(super) fn leave_loop(&mut self, id: LoopId) -> bool {
        let graph = self.job.graph;
        let own = graph.loops[id];
        let entry = self.own.entries[own.header];
        self.own.album.restore(entry, &mut self.own.registers);
        self.resumes = None;
        graph.incoming(own.header).for_each(|link| self.repair(link, entry));
        if !own.has_children && self.job.is_thorough() && self.tries_again(id, entry) {
            return false;
        }
        self.settle_homes(own.parent);
        true
    }
}

/// The registers that a header's plan has not yet given away.
struct Room {
    spare: u32,
    survivors: u32,
}
