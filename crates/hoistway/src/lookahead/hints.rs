//! Carries wishes for registers backwards: from fixed uses, through dying inputs that a def
//! reuses, and through branch arguments.

use alloc::vec::Vec;

use super::Prospects;
use crate::graph::Time;
use crate::ids::Maybe;
use crate::mask::{Mask, PerReg, Reg};
use crate::stream::Var;
use crate::tuning;

/// A register that a later use is fixed to.
#[derive(Clone, Copy)]
struct Fixed {
    register: Reg,
    /// When the use is. Never, if there is none.
    time: Time,
    weight: f32,
}

impl Fixed {
    const NONE: Self = Self { register: Reg::FIRST, time: Time::MAX, weight: 0.0 };

    #[inline]
    fn register(self) -> Option<Reg> {
        (self.time != Time::MAX).then_some(self.register)
    }
}

#[derive(Clone, Copy)]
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

impl Hint {
    /// The hint of a variable that ends at `until`, before the sweep.
    #[inline]
    pub(super) const fn new(until: Time) -> Self {
        let (heir, sink) = (Maybe::NONE, Maybe::NONE);
        Self { fixed: Fixed::NONE, heir, heir_weight: 0.0, sink, until, refilled: 0 }
    }

    /// The fixed register that the variable should get at its definition, once the sweep is past.
    #[inline]
    pub fn at_definition(&self) -> Option<Reg> {
        self.fixed.register()
    }

    /// When the register of [`Hint::at_definition`] is needed.
    #[inline]
    pub fn deadline(&self) -> Time {
        self.fixed.time
    }

    #[inline]
    pub(super) fn fix(&mut self, register: Reg, time: Time, weight: f32) {
        self.offer(Fixed { register, time, weight });
    }

    /// Forgets the fixed register if a call that is about as frequent would overwrite it.
    #[inline]
    pub(super) fn cross_call(&mut self, frequency: f32) {
        if self.fixed.time != Time::MAX && frequency >= self.fixed.weight * tuning::RIVAL {
            self.fixed = Fixed::NONE;
        }
    }

    /// The variable dies as it becomes `parameter`, whose hint is `later`.
    #[inline]
    pub(super) fn pass(&mut self, parameter: Var, later: Self, frequency: f32) {
        if frequency >= self.heir_weight {
            self.heir = Maybe::some(parameter);
            self.sink = self.heir;
            self.heir_weight = frequency;
        }
        self.offer(Fixed { weight: later.fixed.weight.min(frequency), ..later.fixed });
    }

    /// The variable dies as `def`, whose hint is `later`, takes its register.
    #[inline]
    pub(super) fn tie(&mut self, def: Var, later: Self, frequency: f32) {
        if frequency >= self.heir_weight {
            self.heir = Maybe::some(def);
            self.sink = later.sink;
            self.heir_weight = frequency;
            self.until = self.until.max(later.until);
        }
        self.offer(later.fixed);
    }

    /// The nearer hint wins, unless it is much rarer.
    #[inline]
    fn offer(&mut self, nearer: Fixed) {
        if nearer.register().is_some() && nearer.weight >= self.fixed.weight * tuning::RIVAL {
            self.fixed = nearer;
        }
    }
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
pub(crate) struct Claims {
    /// In order of time, once the sweep is over.
    pub list: Vec<Claim>,
    /// The registers that some use is fixed to.
    pub contested: Mask,
    /// When each register is next fixed by an instruction in the middle of a block.
    fixed_at: PerReg<Time>,
}

impl Claims {
    pub(super) fn prepare(&mut self) {
        self.list.clear();
        self.contested = Mask::EMPTY;
        self.fixed_at.0.fill(Fixed::NONE.time - 1);
    }

    pub(super) fn finish(&mut self) {
        self.list.reverse();
    }

    /// The register of `hint`, if it can be kept from the current point until it is needed.
    #[inline(always)]
    pub(super) fn attainable(&self, hint: &Hint) -> Option<Reg> {
        (self.fixed_at[hint.fixed.register] >= hint.fixed.time).then_some(hint.fixed.register)
    }

    /// Notes the definition of `var`.
    #[inline(always)]
    pub(super) fn define(
        &mut self,
        prospects: &mut Prospects,
        var: Var,
        time: Time,
        frequency: f32,
    ) {
        let hint = &prospects[var].hint;
        if hint.sink.get().is_some() | hint.at_definition().is_some() {
            self.define_hinted(prospects, var, time, frequency);
        }
    }

    #[inline(always)]
    fn define_hinted(&mut self, prospects: &mut Prospects, var: Var, time: Time, frequency: f32) {
        let sinks = prospects[var].hint.sink.chain(|sink| prospects[sink].hint.sink);
        let next_round = sinks.take(tuning::SINK_DEPTH).find(|&sink| sink < var);
        if let Some(parameter) = next_round {
            prospects[parameter].hint.refilled = time;
        }
        let hint = &mut prospects[var].hint;
        match self.attainable(hint).map(Reg::mask) {
            Some(registers) => {
                let frequency = frequency.min(hint.fixed.weight);
                self.list.push(Claim { time: time + 1, frequency, registers, is_call: false });
            }
            None => hint.fixed = Fixed::NONE,
        }
    }

    /// Notes the `claim` of an instruction. One that is `aside` may lie on another path than the
    /// hints across it, or is dealt with through exact liveness.
    #[inline]
    pub(super) fn add(&mut self, claim: Claim, aside: bool) {
        if !aside {
            claim.registers.for_each(|register| self.fixed_at[register] = claim.time);
        }
        self.list.push(claim);
    }
}
