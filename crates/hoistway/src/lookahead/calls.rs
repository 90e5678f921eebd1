//! Decides which variables should live in registers that survive calls, and how many registers
//! with a first-use cost the function should pay for.
//!
//! The sweep adds up what each variable would save by surviving the calls that it crosses. The
//! variables then take seats at those calls, best first. The n-th costly register is worth having
//! if the variables that sit n-th, or the pressure in some block, save more than it costs.
//!
//! Where very many variables are live, only those that die in a call's node compete for its seats.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::{Prospect, Prospects};
use crate::graph::NodeId;
use crate::ids::{Maybe, Ranked, id, push_if};
use crate::job::Job;
use crate::mask::Mask;
use crate::stream::{Step, Var};
use crate::{Register, tuning};

id!(CallId, "call{}");
id!(CrossingId, "crossing{}");

/// What a variable has at stake at calls.
#[derive(Clone, Copy)]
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

impl Stake {
    pub(super) const NONE: Self = Self {
        benefit: 0.0,
        crossed: 0.0,
        demand: 0.0,
        crossings: Maybe::NONE,
        seat: 0,
        keeps: false,
        leads_to_keeper: false,
    };

    /// Returns the benefit that the variable has after this use.
    #[inline]
    pub(super) fn note_use(&mut self, weight: f32) -> f32 {
        self.demand = if weight > self.demand { weight } else { self.demand };
        self.benefit
    }

    /// A variable that starts in a fixed register needs a move to get into a surviving one.
    #[inline]
    pub(super) fn note_fixed_def(&mut self, frequency: f32) {
        self.benefit -= frequency.min(self.crossed) * tuning::MOVE;
    }

    /// Raises the benefit to what is `saved` in a loop, where uses precede calls too.
    pub(super) fn note_loop(&mut self, saved: f32) {
        self.benefit = self.benefit.max(saved);
    }
}

/// By a number of registers, what each would save where just that many are needed.
struct Savings([f32; Register::PER_CLASS + 1]);

impl Default for Savings {
    fn default() -> Self {
        Self([0.0; _])
    }
}

#[derive(Default)]
pub(crate) struct Calls {
    /// The registers that survive the most frequent call.
    pub survivors: Mask,
    /// The registers that are free of cost or worth it.
    pub usable: Mask,
    survivors_frequency: f32,
    savings: Savings,
    /// For each call, the seats that are taken.
    seats: IndexVec<CallId, u8>,
    crossings: IndexVec<CrossingId, (CallId, Maybe<CrossingId>)>,
    crossers: Vec<Var>,
    ranking: Vec<Ranked<Var>>,
    /// In a node whose calls are followed: the live variables, and some whose defs were passed.
    live: Vec<Var>,
    follows_node: bool,
    frequency: f32,
    /// The frequency of the innermost loop's header.
    ceiling: f32,
}

impl Calls {
    pub(super) fn prepare(&mut self) {
        (self.survivors, self.survivors_frequency) = (Mask::EMPTY, 0.0);
        self.savings = Savings::default();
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
        self.follows_node = job.survey.blocks[node.block].calls;
        self.live.clear();
        if !self.follows_node {
            return;
        }
        self.frequency = node.frequency;
        self.ceiling = job.graph.nodes[job.graph.loops[node.innermost].header].frequency;
        if pressure as usize <= tuning::CROSSERS {
            self.live.extend(live_out);
        }
    }

    /// Notes a use of `var`, and whether it is news that `var` is live.
    #[inline(always)]
    pub(super) fn note_use(&mut self, var: Var, is_news: bool) {
        if self.follows_node {
            push_if(&mut self.live, var, is_news);
        }
    }

    /// Notes that registers for `pressure` variables would save `saving` each.
    #[inline(always)]
    pub(super) fn note_pressure(&mut self, pressure: u32, saving: f32) {
        self.savings.0[pressure.min(Register::PER_CLASS as u32) as usize] += saving;
    }

    /// Notes a call that overwrites `claimed`.
    pub(super) fn cross(
        &mut self,
        job: &Job,
        step: &Step,
        claimed: Mask,
        prospects: &mut Prospects,
    ) {
        if !self.follows_node {
            return;
        }
        let (frequency, survivors) = (self.frequency, job.bank.allocatable - claimed);
        if frequency > self.survivors_frequency && !survivors.is_empty() {
            (self.survivors, self.survivors_frequency) = (survivors, frequency);
        }
        let call = self.seats.push(0);
        self.live.retain(|&var| job.stream.variables[var].defined < step.time);
        self.live.drain(..self.live.len().saturating_sub(tuning::CROSSERS));
        for &var in &self.live {
            let Prospect { hint, stake, .. } = &mut prospects[var];
            hint.cross_call(frequency);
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
            push_if(&mut self.crossers, var, earlier.get().is_none());
        }
    }

    /// Decides, once the sweep has found the `peak` of the pressure.
    pub(super) fn finish(&mut self, job: &Job, peak: u32, prospects: &mut Prospects) {
        let bank = &job.bank;
        let (gratis, costly) = (bank.gratis.len() as usize, bank.allocatable - bank.gratis);
        // Inexact liveness hides the pressure, and comes only with functions that are huge.
        self.usable = if job.liveness.is_exact { bank.gratis } else { bank.allocatable };
        if self.crossers.is_empty() && peak as usize <= gratis {
            return;
        }
        // A register helps wherever the pressure would take it or one beyond it.
        let mut savings = self.savings.0;
        for pressure in (gratis + 1..(peak as usize).min(Register::PER_CLASS)).rev() {
            savings[pressure] += savings[pressure + 1];
        }
        let savings = &mut savings[gratis + 1..];
        self.take_seats(job, prospects, savings);
        self.usable |= worth_paying(job, costly, self.survivors, savings);
        let seats = (self.usable & self.survivors).len();
        if seats > 0 {
            for &var in &self.crossers {
                let stake = &mut prospects[var].stake;
                stake.keeps = u32::from(stake.seat) < seats;
                stake.leads_to_keeper = stake.keeps;
            }
            mark_forebears(prospects);
        }
    }

    /// Adds to the `savings` of the n-th costly register those of the variables that sit n-th.
    fn take_seats(&mut self, job: &Job, prospects: &mut Prospects, savings: &mut [f32]) {
        self.ranking.clear();
        for &var in &self.crossers {
            let stake = &mut prospects[var].stake;
            stake.benefit += job.def_frequency(var).min(stake.crossed);
            stake.seat = u8::MAX;
            push_if(&mut self.ranking, Ranked::new(stake.benefit, var), stake.benefit > 0.0);
        }
        self.ranking.sort_unstable();
        let capacity = self.survivors.len() as u8;
        let gratis_seats = (self.survivors & job.bank.gratis).len() as usize;
        for ranked in &self.ranking {
            let stake = &mut prospects[ranked.id()].stake;
            let calls = || {
                let crossings = stake.crossings.chain(|crossing| self.crossings[crossing].1);
                crossings.map(|crossing| self.crossings[crossing].0)
            };
            let seat = calls().try_fold(0, |seat, call| {
                Some(self.seats[call].max(seat)).filter(|&seat| seat < capacity)
            });
            let Some(seat) = seat else { continue };
            calls().for_each(|call| self.seats[call] += 1);
            stake.seat = seat;
            let register = usize::from(seat).checked_sub(gratis_seats);
            if let Some(saving) = register.and_then(|index| savings.get_mut(index)) {
                *saving += stake.benefit;
            }
        }
    }
}

fn mark_forebears(prospects: &mut Prospects) {
    for var in prospects.indices().rev() {
        let heir = prospects[var].hint.heir.get().map_or(var, |heir| heir.max(var));
        prospects[var].stake.leads_to_keeper |= prospects[heir].stake.leads_to_keeper;
    }
}

/// The first few of `costly`, survivors first, that together save the most over their cost.
fn worth_paying(job: &Job, costly: Mask, survivors: Mask, savings: &[f32]) -> Mask {
    let (mut chosen, mut best, mut taken, mut gain) = (Mask::EMPTY, 0.0, Mask::EMPTY, 0.0);
    for (register, saving) in (costly & survivors).chain(costly - survivors).zip(savings) {
        taken |= register.mask();
        gain += saving - job.first_use_cost(register);
        if gain > best {
            (chosen, best) = (taken, gain);
        }
    }
    chosen
}
