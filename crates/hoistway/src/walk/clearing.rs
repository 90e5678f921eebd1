//! Moves a variable out of the register that a def is bound for, where a move is due anyway.

use super::Walker;
use crate::mask::{Mask, Reg};
use crate::stream::{Step, Var};
use crate::{Reason, tuning};

impl Walker<'_> {
    /// Frees the fixed register that `def` is bound for, unless it is `spared`, if its holder would
    /// have to leave later anyway. The instruction reads the registers `read`.
    #[inline(always)]
    pub(super) fn clear_way(&mut self, step: &Step, def: Var, spared: Mask, read: Mask) {
        let wanted = self.ahead.hint(def).at_definition();
        if let Some(wanted) =
            wanted.filter(|&it| (self.own.registers.occupied - spared).contains(it))
        {
            self.displace_early(step, def, wanted, spared | read);
        }
    }

    #[cold]
    fn displace_early(&mut self, step: &Step, def: Var, wanted: Reg, busy: Mask) {
        let (holder, calls) = (self.own.registers.holder(wanted), &self.ahead.calls);
        let (deadline, next) = (self.ahead.hint(def).deadline(), self.next_use(holder));
        if deadline > self.exit
            || next.is_some_and(|it| it.time <= deadline)
            || self.ahead.stake(def).keeps
        {
            return;
        }
        let stake = self.ahead.stake(holder);
        let lasting =
            if stake.keeps { calls.survivors } else { Mask::ALL.only_if(stake.crossed == 0.0) };
        let free = (self.usable & lasting) - self.own.registers.occupied - busy;
        if !free.is_empty() && !self.own.registers.of(holder).has_several() {
            let refuge = self.choose_for_reload(holder, free);
            self.copy_in(holder, refuge, Reason::Displaced, step);
        }
        self.evict(wanted, step);
    }

    /// Frees the register in which a loop's next iteration expects `def`. A move here replaces one
    /// on the back edge, which would bring a jump with it.
    #[inline(always)]
    pub(super) fn clear_home(&mut self, step: &Step, def: Var, read: Mask) {
        if self.ahead.hint(def).sink.get().is_some_and(|sink| sink < def) {
            self.displace_from_home(step, def, read);
        }
    }

    #[inline(never)]
    fn displace_from_home(&mut self, step: &Step, def: Var, read: Mask) {
        let (occupied, calls) = (self.own.registers.occupied, &self.ahead.calls);
        let is_blocked = |home: &Reg| (occupied & self.reserved).contains(*home);
        let Some(home) = self.destination(def).filter(is_blocked) else { return };
        let holder = self.own.registers.holder(home);
        let is_rare = self.ahead.hint(def).heir_weight < self.frequency * tuning::IN_PLACE;
        if is_rare || self.is_expected(holder) {
            return;
        }
        let mut free = self.usable - occupied - read;
        match self.destination(holder) {
            Some(onward) if free.contains(onward) => free = onward.mask(),
            _ if self.ahead.stake(holder).keeps && calls.survivors.contains(home) => {
                free &= calls.survivors
            }
            _ => {}
        }
        if !free.is_empty() {
            let refuge = self.choose_for_reload(holder, free);
            self.copy_in(holder, refuge, Reason::Displaced, step);
            self.own.registers.vacate(home.mask());
        }
    }
}
