//! Decides which variables should live in registers that survive calls, and how many registers
//! with a first-use cost the function should pay for.
//!
//! The sweep adds up what each variable would save by surviving the calls that it crosses. The
//! variables then take seats at those calls, best first. The n-th costly register is worth having
//! if the variables that sit n-th, or the pressure in some block, save more than it costs.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::Hints;
use crate::bank::Bank;
use crate::graph::NodeId;
use crate::ids::{Maybe, id, reset};
use crate::job::Job;
use crate::mask::{Mask, Reg};
use crate::stream::{Step, Var};
use crate::tuning;

id!(CallId, "call{}");
id!(CrossingId, "crossing{}");

/// What a variable has at stake at calls.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stake {
    /// The instructions that a surviving register saves it.
    pub benefit: f32,
    /// The summed frequency of the calls that it crosses.
    pub crossed: f32,
    /// The frequency with which it would be reloaded after a call at the current point.
    demand: f32,
    crossings: Maybe<CrossingId>,
    /// How many better variables cross the most crowded of its calls.
    seat: u8,
    /// Whether it should have a surviving register.
    pub keeps: bool,
    /// Whether it or an heir of it should.
    pub leads_to_keeper: bool,
}

#[derive(Default)]
pub(crate) struct Calls {
    pub stakes: IndexVec<Var, Stake>,
    /// The registers that survive the most frequent call.
    pub survivors: Mask,
    /// The registers that are free of cost or worth it.
    pub usable: Mask,
    survivors_frequency: f32,
    /// The number of registers that are free of cost.
    gratis: u32,
    /// What the n-th costly register would save.
    savings: Vec<f32>,
    /// For each call, the seats that are taken.
    seats: IndexVec<CallId, u8>,
    crossings: IndexVec<CrossingId, (CallId, Maybe<CrossingId>)>,
    crossers: Vec<Var>,
    /// In a node whose calls are followed: the live variables, and some whose defs were passed.
    live: Vec<Var>,
    follows_node: bool,
    work_left: usize,
    frequency: f32,
    /// The frequency of the innermost loop's header.
    ceiling: f32,
}

/// Whether an instruction with these clobbers is treated as a call.
#[inline]
pub(crate) fn is_call(bank: &Bank, clobbers: Mask) -> bool {
    !clobbers.is_empty() && (clobbers & bank.allocatable).len() * 4 > bank.allocatable.len()
}

impl Calls {
    pub(super) fn prepare(&mut self, job: &Job) {
        reset(&mut self.stakes, job.stream.variables.len(), Stake::default());
        (self.survivors, self.survivors_frequency) = (Mask::EMPTY, 0.0);
        self.gratis = job.bank.gratis.len();
        self.savings.clear();
        self.savings.resize((job.bank.allocatable - job.bank.gratis).len() as usize, 0.0);
        self.work_left = job.budget.crossings;
        self.seats.clear();
        self.crossings.clear();
        self.crossers.clear();
    }

    #[inline]
    pub(super) fn open_node(
        &mut self,
        job: &Job,
        id: NodeId,
        pressure: u32,
        live_out: impl Iterator<Item = Var>,
    ) {
        let node = &job.graph.nodes[id];
        self.follows_node =
            job.is_thorough() && job.survey.blocks[node.block].calls && self.spend(pressure);
        self.live.clear();
        if self.follows_node {
            self.live.extend(live_out);
            self.frequency = node.frequency;
            self.ceiling = job.graph.nodes[job.graph.loops[node.innermost].header].frequency;
        }
    }

    /// Takes the work for `variables` out of the budget, if it is there.
    #[inline]
    fn spend(&mut self, variables: u32) -> bool {
        self.work_left.checked_sub(variables as usize).map(|left| self.work_left = left).is_some()
    }

    /// Notes that `var` is live before the current point, and whether that is news.
    #[inline]
    pub(super) fn note_birth(&mut self, var: Var, is_news: bool) {
        if self.follows_node && is_news {
            self.live.push(var);
        }
    }

    /// Returns the benefit that `var` has after this use.
    #[inline]
    pub(super) fn note_use(&mut self, var: Var, weight: f32) -> f32 {
        let stake = &mut self.stakes[var];
        stake.demand = if weight > stake.demand { weight } else { stake.demand };
        stake.benefit
    }

    /// A variable that starts in a fixed register needs a move to get into a surviving one.
    #[inline]
    pub(super) fn note_fixed_def(&mut self, var: Var, frequency: f32) {
        let stake = &mut self.stakes[var];
        stake.benefit -= frequency.min(stake.crossed) * tuning::MOVE;
    }

    /// Notes that registers for `pressure` variables would save `saving` each.
    #[inline]
    pub(super) fn note_pressure(&mut self, pressure: u32, saving: f32) {
        if pressure > self.gratis {
            let needed = ((pressure - self.gratis) as usize).min(self.savings.len());
            if let Some(last) = self.savings[..needed].last_mut() {
                *last += saving;
            }
        }
    }

    /// Raises the benefit of `var` to what it saves in a loop, where uses precede calls too.
    pub(super) fn note_loop(&mut self, var: Var, saved: f32) {
        let stake = &mut self.stakes[var];
        stake.benefit = stake.benefit.max(saved);
    }

    /// Notes a call that overwrites `claimed`, with `pressure` variables live across it.
    pub(super) fn cross(
        &mut self,
        job: &Job,
        step: &Step,
        claimed: Mask,
        pressure: u32,
        hints: &mut Hints,
    ) {
        if !self.follows_node || !self.spend(pressure) {
            return;
        }
        let (frequency, survivors) = (self.frequency, job.bank.allocatable - claimed);
        if frequency > self.survivors_frequency && !survivors.is_empty() {
            (self.survivors, self.survivors_frequency) = (survivors, frequency);
        }
        let call = self.seats.push(0);
        self.live.retain(|&var| job.stream.variables[var].defined < step.time);
        for &var in &self.live {
            hints.cross_call(var, frequency);
            let stake = &mut self.stakes[var];
            if survivors.is_empty() {
                stake.demand = (stake.demand - frequency).max(0.0);
                continue;
            }
            let reloads = stake.demand.min(frequency);
            stake.demand = stake.demand.min(self.ceiling) - reloads;
            stake.benefit += reloads + tuning::CROSSING_SIZE;
            stake.crossed += frequency;
            let earlier = stake.crossings.replace(self.crossings.next_idx());
            self.crossings.push((call, earlier));
            if earlier.get().is_none() {
                self.crossers.push(var);
            }
        }
    }

    pub(super) fn finish(&mut self, job: &Job, hints: &Hints) {
        let bank = &job.bank;
        let costly = bank.allocatable - bank.gratis;
        // A register helps wherever the pressure would take it or one beyond it.
        for index in (1..self.savings.len()).rev() {
            self.savings[index - 1] += self.savings[index];
        }
        self.take_seats(job, (self.survivors & bank.gratis).len() as usize);
        self.usable = bank.gratis | worth_paying(job, costly, self.survivors, &self.savings);
        let seats = (self.usable & self.survivors).len();
        for &var in &self.crossers {
            let stake = &mut self.stakes[var];
            stake.keeps = u32::from(stake.seat) < seats;
            stake.leads_to_keeper = stake.keeps;
        }
        if seats > 0 {
            self.mark_forebears(hints);
        }
    }

    fn take_seats(&mut self, job: &Job, gratis_seats: usize) {
        for &var in &self.crossers {
            let stake = &mut self.stakes[var];
            stake.benefit += job.def_frequency(var).min(stake.crossed);
        }
        let stakes = &mut self.stakes;
        self.crossers.sort_unstable_by(|&a, &b| {
            stakes[b].benefit.total_cmp(&stakes[a].benefit).then(a.cmp(&b))
        });
        let capacity = self.survivors.len() as u8;
        for &var in &self.crossers {
            let stake = &mut stakes[var];
            let calls = || {
                let crossings = stake.crossings.chain(|crossing| self.crossings[crossing].1);
                crossings.map(|crossing| self.crossings[crossing].0)
            };
            let seat = calls().map(|call| self.seats[call]).max().unwrap_or(0);
            if seat >= capacity || stake.benefit <= 0.0 {
                stake.seat = u8::MAX;
                continue;
            }
            calls().for_each(|call| self.seats[call] += 1);
            stake.seat = seat;
            let register = usize::from(seat).checked_sub(gratis_seats);
            if let Some(saving) = register.and_then(|index| self.savings.get_mut(index)) {
                *saving += stake.benefit;
            }
        }
    }

    fn mark_forebears(&mut self, hints: &Hints) {
        for (var, hint) in hints.of.iter_enumerated().rev() {
            if let Some(heir) = hint.heir.get().filter(|&heir| heir > var) {
                self.stakes[var].leads_to_keeper |= self.stakes[heir].leads_to_keeper;
            }
        }
    }
}

/// The first few of `costly`, survivors first, that together save the most over their cost.
fn worth_paying(job: &Job, costly: Mask, survivors: Mask, savings: &[f32]) -> Mask {
    let cost = |it: Reg| f32::from(job.machine.first_use_cost[it.in_class(job.bank.class).index()]);
    let (mut chosen, mut best, mut taken, mut gain) = (Mask::EMPTY, 0.0, Mask::EMPTY, 0.0);
    for (register, saving) in (costly & survivors).chain(costly - survivors).zip(savings) {
        taken |= register.mask();
        gain += saving - cost(register) * tuning::FIRST_USE;
        if gain > best {
            (chosen, best) = (taken, gain);
        }
    }
    chosen
}
