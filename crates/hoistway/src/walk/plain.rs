//! The fast path: instructions whose operands take any register, which is most of them.

use super::Walker;
use crate::ids::Span;
use crate::mask::{Mask, Reg};
use crate::stream::{Mention, Step, Var};
use crate::{Position, Reason};

impl Walker<'_> {
    #[inline(always)]
    pub(super) fn plain_step(&mut self, step: &Step) {
        let (read, dying) = self.place_uses(step);
        self.own.registers.vacate(dying);
        if step.defs().is_empty() {
            return self.effects.then(read, Mask::EMPTY);
        }
        let index = step.defs().start as usize;
        let Mention { var, operand } = self.mentions[index];
        self.clear_way(step, var, Mask::EMPTY, read);
        self.clear_home(step, var, read);
        let free = self.room(step, Mask::EMPTY);
        // Without hints, a loop's next value does best to replace the one that it is made from.
        let inherited = (dying & self.reserved).only_if(!self.job.is_thorough());
        let register = self.choose_for_def(var, free.prefer(inherited));
        self.define(var, register);
        self.locations[operand as usize] = self.job.bank.location(register);
        self.own.registers.vacate(register.mask().only_if(self.ends[index]));
        self.effects.then(read, register.mask());
    }

    /// An instruction whose one def overwrites the use with index `input`.
    #[inline(always)]
    pub(super) fn tied_step(&mut self, step: &Step, input: u8) {
        let (index, def_index) =
            (step.uses().start as usize + usize::from(input), step.defs().start as usize);
        let (input, def) = (self.mentions[index], self.mentions[def_index]);
        let mut is_needed = !self.ends[index];
        if is_needed && self.own.registers.of(input.var).is_empty() {
            // The slot keeps the input, so the reloaded copy is the def's alone.
            self.reload_for(def.var, input.var, step);
            is_needed = false;
        }
        let (read, dying) = self.place_uses(step);
        let holders = self.own.registers.of(input.var);
        let register = match holders.first() {
            Some(only) if !holders.has_several() && !is_needed => only,
            Some(only) if !holders.has_several() => {
                self.duplicate(step, input.var, def.var, only, read)
            }
            _ => self.choose_copy(def.var, input.var),
        };
        // Making room for a copy may have taken a dying input's spare register.
        self.own
            .registers
            .vacate(if is_needed { self.dying(step.uses()) } else { dying } | register.mask());
        self.define(def.var, register);
        self.own.registers.vacate(register.mask().only_if(self.ends[def_index]));
        let location = self.job.bank.location(register);
        self.locations[input.operand as usize] = location;
        self.locations[def.operand as usize] = location;
        self.effects.then(read | register.mask(), register.mask());
    }

    /// Picks which of several copies of `input` becomes `def`.
    #[cold]
    fn choose_copy(&mut self, def: Var, input: Var) -> Reg {
        self.choose_for_def(def, self.own.registers.of(input).avoid(self.better_half(input)))
    }

    /// Gives each use a register that holds its variable. Returns those registers, and all that
    /// hold a variable that dies here.
    #[inline(always)]
    fn place_uses(&mut self, step: &Step) -> (Mask, Mask) {
        let (mut read, mut dying) = (Mask::EMPTY, Mask::EMPTY);
        let uses = step.uses().range();
        for (&Mention { var, operand }, &dies) in
            self.mentions[uses.clone()].iter().zip(&self.ends[uses])
        {
            let holders = self.own.registers.of(var);
            let register = holders.first().unwrap_or_else(|| {
                let register = self.reload(var, step);
                dying -= register.mask();
                register
            });
            self.locations[operand as usize] = self.job.bank.location(register);
            read |= register.mask();
            dying |= (holders | register.mask()).only_if(dies);
        }
        (read, dying)
    }

    /// The registers of those of `mentions` that are their variable's last.
    #[inline]
    pub(super) fn dying(&self, mentions: Span) -> Mask {
        let last = self.mentions[mentions.range()].iter().zip(&self.ends[mentions.range()]);
        last.fold(Mask::EMPTY, |all, (mention, &dies)| {
            all | self.own.registers.of(mention.var).only_if(dies)
        })
    }

    /// Some free registers outside `spared`, of which there must be one; evicts if none is free.
    #[inline(always)]
    fn room(&mut self, step: &Step, spared: Mask) -> Mask {
        let free = self.usable - self.own.registers.occupied;
        if free.is_empty() { self.make_room(step, spared) } else { free }
    }

    #[cold]
    fn make_room(&mut self, step: &Step, spared: Mask) -> Mask {
        let victim = self.victim(self.usable - spared);
        self.evict(victim, step);
        victim.mask()
    }

    pub(super) fn evict(&mut self, register: Reg, step: &Step) {
        let var = self.own.registers.holder(register);
        if !self.own.registers.of(var).has_several() {
            self.store(var, Reason::Pressure);
            self.close_group(Position::Before(step.inst));
        }
        self.own.registers.vacate(register.mask());
    }

    /// Free registers for one more input of `step`.
    fn room_for_input(&mut self, step: &Step) -> Mask {
        let uses = self.mentions[step.uses().range()].iter();
        let first_holders = uses.filter_map(|mention| self.own.registers.of(mention.var).first());
        self.room(step, first_holders.collect())
    }

    #[cold]
    fn reload(&mut self, var: Var, step: &Step) -> Reg {
        let free = self.room_for_input(step);
        let register = self.choose_for_reload(var, free);
        self.copy_in(var, register, Reason::Operand, step);
        register
    }

    /// Reloads `input` into the register that suits `def`, which is about to overwrite it.
    #[cold]
    fn reload_for(&mut self, def: Var, input: Var, step: &Step) {
        let free = self.room_for_input(step);
        let register = self.choose_for_def(def, free);
        self.copy_in(input, register, Reason::Operand, step);
    }

    pub(super) fn copy_in(&mut self, var: Var, register: Reg, reason: Reason, step: &Step) {
        let is_stored = self.own.registers.is_stored(var);
        self.fetch(var, register, reason);
        self.close_group(Position::Before(step.inst));
        self.own.registers.put(register, var, is_stored);
    }

    /// Keeps `input` alive, which is only in `register` and is about to be overwritten by `def`.
    /// Returns the register for `def`.
    #[inline(never)]
    fn duplicate(&mut self, step: &Step, input: Var, def: Var, register: Reg, read: Mask) -> Reg {
        self.clear_way(step, def, read, read);
        let mut free = self.usable - self.own.registers.occupied;
        if free.is_empty() {
            let victim = self.victim((self.usable - read) | register.mask());
            self.evict(victim, step);
            if victim == register {
                return register;
            }
            free = victim.mask();
        }
        if self.should_take_over(def, input, register, free) {
            let refuge = self.choose_for_reload(input, free);
            self.copy_in(input, refuge, Reason::Reuse, step);
            return register;
        }
        let copy = self.choose_for_def(def, free);
        self.copy_in(input, copy, Reason::Reuse, step);
        copy
    }
}
