//! Carries wishes for registers backwards: from fixed uses, through dying inputs that a def
//! reuses, and through branch arguments.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::graph::{Link, Time};
use crate::ids::Maybe;
use crate::job::Job;
use crate::mask::{Mask, PerReg, Reg};
use crate::stream::Var;
use crate::tuning;

/// A register that a later use is fixed to.
#[derive(Clone, Copy, Default)]
struct Fixed {
    register: Option<Reg>,
    time: Time,
    weight: f32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Hint {
    fixed: Fixed,
    /// The variable that takes over this one's register when it dies.
    pub heir: Maybe<Var>,
    /// How often it does.
    pub heir_weight: f32,
    /// The first parameter among the heirs.
    pub sink: Maybe<Var>,
    /// When the last heir before that parameter dies.
    pub until: Time,
    /// For a parameter of a loop header: when its value for the next iteration is first defined.
    pub refilled: Time,
}

/// Registers that something will want at a certain time. A call wants those of its inputs.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub time: Time,
    pub frequency: f32,
    pub registers: Mask,
    pub is_call: bool,
}

#[derive(Default)]
pub(crate) struct Hints {
    pub of: IndexVec<Var, Hint>,
    /// In order of time, once the sweep is over.
    pub claims: Vec<Claim>,
    /// The registers that some use is fixed to.
    pub contested: Mask,
    /// When each register is next fixed by an instruction in the middle of a block.
    fixed_at: PerReg<Time>,
}

impl Hints {
    pub(super) fn prepare(&mut self, job: &Job) {
        self.of.clear();
        let ends = job.stream.variables.iter().map(|variable| variable.end);
        self.of.extend(ends.map(|until| Hint { until, ..Hint::default() }));
        self.claims.clear();
        self.contested = Mask::EMPTY;
        self.fixed_at.0.fill(Time::MAX);
    }

    pub(super) fn finish(&mut self) {
        self.claims.reverse();
    }

    /// The fixed register that `var` should get at its definition, once the sweep has passed that.
    #[inline]
    pub fn at_definition(&self, var: Var) -> Option<Reg> {
        self.of[var].fixed.register
    }

    /// When the register of [`Hints::at_definition`] is needed.
    #[inline]
    pub fn deadline(&self, var: Var) -> Time {
        self.of[var].fixed.time
    }

    /// The fixed register that `var` could stay in from the current point until it is needed there.
    #[inline]
    pub(super) fn fixed(&self, var: Var) -> Option<Reg> {
        let fixed = self.of[var].fixed;
        fixed.register.filter(|&register| self.fixed_at[register] >= fixed.time)
    }

    #[inline]
    pub(super) fn define(&mut self, var: Var, time: Time, frequency: f32) {
        let sinks = self.of[var].sink.chain(|sink| self.of[sink].sink);
        let next_round = sinks.take(tuning::SINK_DEPTH).find(|&sink| sink < var);
        if let Some(parameter) = next_round {
            self.of[parameter].refilled = time;
        }
        if self.of[var].fixed.register.is_some() {
            self.of[var].fixed.register = self.fixed(var);
            if let Some(registers) = self.fixed(var).map(Reg::mask) {
                let frequency = frequency.min(self.of[var].fixed.weight);
                self.claims.push(Claim { time: time + 1, frequency, registers, is_call: false });
            }
        }
    }

    #[inline]
    pub(super) fn fix(&mut self, var: Var, register: Reg, time: Time, weight: f32) {
        self.contested |= register.mask();
        self.offer(var, Fixed { register: Some(register), time, weight });
    }

    /// Forgets the hint of `var` if a call that is about as frequent would overwrite it.
    #[inline]
    pub(super) fn cross_call(&mut self, var: Var, frequency: f32) {
        let fixed = &mut self.of[var].fixed;
        if frequency >= fixed.weight * tuning::RIVAL {
            *fixed = Fixed::default();
        }
    }

    /// Notes that an instruction fixes or clobbers `registers`. One that is `aside` may lie on
    /// another path than the hints across it, or is dealt with through exact liveness.
    pub(super) fn claim(
        &mut self,
        time: Time,
        registers: Mask,
        frequency: f32,
        is_call: bool,
        aside: bool,
    ) {
        if !aside {
            registers.for_each(|register| self.fixed_at[register] = time);
        }
        self.claims.push(Claim { time, frequency, registers, is_call });
    }

    /// `argument` dies as it becomes `parameter`.
    #[inline]
    pub(super) fn pass(&mut self, argument: Var, parameter: Var, link: &Link) {
        let fixed = self.of[parameter].fixed;
        let hint = &mut self.of[argument];
        if link.frequency >= hint.heir_weight {
            hint.heir = Maybe::some(parameter);
            hint.sink = hint.heir;
            hint.heir_weight = link.frequency;
        }
        self.offer(argument, Fixed { weight: fixed.weight.min(link.frequency), ..fixed });
    }

    /// `input` dies as `def` takes its register.
    #[inline]
    pub(super) fn tie(&mut self, input: Var, def: Var, frequency: f32) {
        let later = self.of[def];
        let hint = &mut self.of[input];
        if frequency >= hint.heir_weight {
            hint.heir = Maybe::some(def);
            hint.sink = later.sink;
            hint.heir_weight = frequency;
            hint.until = hint.until.max(later.until);
        }
        self.offer(input, later.fixed);
    }

    /// The nearer hint wins, unless it is much rarer.
    #[inline]
    fn offer(&mut self, var: Var, nearer: Fixed) {
        let fixed = &mut self.of[var].fixed;
        if nearer.register.is_some() && nearer.weight >= fixed.weight * tuning::RIVAL {
            *fixed = nearer;
        }
    }
}
