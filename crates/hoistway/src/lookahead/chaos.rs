//! Replaces the advice with noise, so that tests can show that correctness never rests on it.

use super::loops::Candidate;
use super::{Lookahead, Prospect};
use crate::ids::Maybe;
use crate::job::Job;
use crate::mask::Mask;
use crate::stream::Var;

impl Lookahead {
    pub fn scramble(&mut self, job: &Job, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut mask = |within: Mask| Mask(random.u64(..)) & within;
        self.calls.usable = job.bank.gratis | mask(job.bank.allocatable);
        self.calls.survivors = mask(job.bank.allocatable);
        self.claims.contested = mask(Mask::ALL);
        for claim in &mut self.claims.list {
            claim.registers = mask(Mask::ALL);
        }
        for profile in &mut self.loops.profiles {
            profile.fixed = mask(Mask::ALL);
        }
        for next in &mut self.uses {
            next.fixed = mask(Mask::ALL).first();
        }
        let mut weight = || random.f32() * 10f32 * random.f32();
        for next in &mut self.uses {
            (next.weight, next.benefit) = (weight() + 0.001, weight());
        }
        for profile in &mut self.loops.profiles {
            profile.calls = weight();
        }
        for candidate in &mut self.loops.candidates {
            *candidate = Candidate::new(weight(), candidate.id());
        }
        let count = job.stream.variables.len();
        for Prospect { hint, stake, .. } in &mut self.prospects {
            hint.sink = Maybe::some(Var::new(random.usize(..count)));
            (stake.keeps, stake.leads_to_keeper) = (random.bool(), random.bool());
            (stake.benefit, stake.crossed) = (random.f32() * 10.0, random.f32() * 10.0);
        }
    }
}
