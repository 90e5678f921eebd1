//! Gives an instruction's operands their timings and constraints, and the instruction its clobbers.
//!
//! It first draws a witness, a legal location for each operand, and then picks only constraints and
//! clobbers that the witness meets. So the instruction can always be satisfied.

use hoistway::{Access, Constraint, Flow, Operand, Register, RegisterSet, Subset, Timing};

use crate::Features;
use crate::dice::Dice;
use crate::draft::DraftInst;
use crate::machine::Target;

/// The operands that regalloc2's `Reuse` can name.
const REUSABLE_OPERANDS: usize = 32;

/// An operand, and the register that it has in the witness. `None` stands for a slot.
type Placed = (Operand, Option<Register>);

struct Witness<'a, 'b> {
    dice: &'a mut Dice<'b>,
    target: &'a Target,
    placed: Vec<Placed>,
    /// The registers that are taken in each half of the instruction.
    early: RegisterSet,
    late: RegisterSet,
}

pub(crate) fn constrain(
    dice: &mut Dice,
    target: &Target,
    inst: &mut DraftInst,
    subsets: &mut Vec<RegisterSet>,
) {
    // A bare branch may lead to a merge, where regalloc2 allows it no operands.
    if inst.flow == Flow::Branch && inst.operands.is_empty() {
        return;
    }
    let may_clobber = inst.flow == Flow::Next || dice.allows(Features::TERMINATOR_DEFS);
    let is_call = may_clobber && dice.roll(Features::CALLS, 6);
    let placed = Vec::with_capacity(inst.operands.len());
    let mut witness =
        Witness { dice, target, placed, early: RegisterSet::EMPTY, late: RegisterSet::EMPTY };
    // Defs come first, since a use that finds no place can be left out.
    for access in [Access::Def, Access::Use] {
        for &operand in inst.operands.iter().filter(|operand| operand.access == access) {
            witness.place(operand);
        }
    }
    witness.dice.shuffle(&mut witness.placed);
    inst.operands.clear();
    for index in 0..witness.placed.len() {
        let constraint = witness.loosen(witness.placed[index], is_call, subsets);
        inst.operands.push(witness.placed[index].0.with(constraint));
    }
    witness.add_reuses(&mut inst.operands);
    if witness.dice.roll(Features::RESERVED, 12) {
        inst.operands.extend(witness.dice.choose(target.reserved.iter()).map(Operand::reserved));
    }
    if is_call || may_clobber && witness.dice.roll(Features::CLOBBERS, 6) {
        inst.clobbers = witness.clobbers(is_call);
    }
}

/// Whether an operand needs its location in the first half, and in the second.
fn halves(operand: Operand) -> (bool, bool) {
    let (is_use, is_early) = (operand.access == Access::Use, operand.timing == Timing::Early);
    (is_use || is_early, !is_use || !is_early)
}

impl Witness<'_, '_> {
    fn place(&mut self, mut operand: Operand) {
        let is_def = operand.access == Access::Def;
        if is_def && self.dice.roll(Features::EARLY_DEFS, 5) {
            operand.timing = Timing::Early;
        } else if !is_def && self.dice.roll(Features::LATE_USES, 5) {
            operand.timing = Timing::Late;
        }
        let register = self.register_for(operand);
        if register.is_none() && !self.has_slots() {
            debug_assert!(!is_def, "without slots, an instruction has no more defs than registers");
            return;
        }
        let (early, late) = halves(operand);
        self.early |= register.filter(|_| early).into_iter().collect();
        self.late |= register.filter(|_| late).into_iter().collect();
        self.placed.push((operand, register));
        if is_def && self.dice.roll(Features::REPEATED_DEFS, 10) {
            self.placed.push((operand.at(Timing::Late), register));
        }
    }

    fn has_slots(&self) -> bool {
        self.dice.allows(Features::ANY) || self.dice.allows(Features::STACK)
    }

    fn register_for(&mut self, operand: Operand) -> Option<Register> {
        if self.has_slots() && self.dice.one_in(8) {
            return None;
        }
        let (early, late) = halves(operand);
        let is_twin =
            |(other, _): &&Placed| other.value == operand.value && (!late || halves(*other).1);
        if let Some(&(_, shared)) = self.placed.iter().rev().take(8).find(is_twin)
            && self.dice.one_in(2)
        {
            return shared;
        }
        let class = operand.value.class();
        let taken = [(early, self.early), (late, self.late)];
        let free = |set| taken.iter().filter(|half| half.0).fold(set, |set, half| set - half.1);
        let machine = &self.target.machine;
        for (feature, set) in [
            (Features::FIXED_UNALLOCATABLE, self.target.unallocatable),
            (Features::MEMORY_REGISTERS, machine.memory_registers),
        ] {
            if free(set).mask(class) != 0 && self.dice.roll(feature, 12) {
                return self.dice.choose(free(set).of_class(class));
            }
        }
        // Sharing with a def makes a reuse possible, and low registers make conflicts likely.
        let free = free(machine.allocatable);
        let shared = free & self.late;
        let pool = if shared.mask(class) != 0 && self.dice.one_in(2) { shared } else { free };
        let reach = if self.dice.one_in(2) { Register::PER_CLASS } else { 3 };
        self.dice.choose(pool.of_class(class).take(reach))
    }

    fn loosen(
        &mut self,
        placed: Placed,
        is_call: bool,
        subsets: &mut Vec<RegisterSet>,
    ) -> Constraint {
        let dice = &mut *self.dice;
        let Some(register) = placed.1 else {
            let stack_odds = if dice.allows(Features::ANY) { 2 } else { 1 };
            if dice.roll(Features::STACK, stack_odds) {
                return Constraint::Stack;
            }
            dice.note(Features::ANY);
            return Constraint::Any;
        };
        if !self.target.machine.allocatable.contains(register)
            || is_call && !dice.one_in(4) && dice.roll(Features::FIXED, 1)
            || dice.roll(Features::FIXED, 5)
        {
            Constraint::Fixed(register)
        } else if dice.roll(Features::LIMIT, 6) {
            Constraint::Limit(
                ((register.number() + 1).next_power_of_two() << dice.below(2)).min(64),
            )
        } else if dice.roll(Features::SUBSET, 5) {
            subset_with(dice, register, subsets)
        } else if dice.roll(Features::ANY, 10) {
            Constraint::Any
        } else {
            Constraint::Register
        }
    }

    /// Ties late defs to the early uses with which they share a register in the witness.
    fn add_reuses(&mut self, operands: &mut [Operand]) {
        let mut count = 0;
        for (index, &(def, register)) in self.placed.iter().enumerate() {
            let is_input =
                |&(other, place): &Placed| place == register && halves(other) == (true, false);
            if halves(def) == (false, true)
                && register
                    .is_some_and(|register| self.target.machine.allocatable.contains(register))
                && let Some(input) = self.placed.iter().take(REUSABLE_OPERANDS).position(is_input)
                && (count == 0 || self.dice.allows(Features::SEVERAL_REUSES))
                && self.dice.roll(Features::REUSE, 2)
            {
                operands[index].constraint = Constraint::Reuse(input as u8);
                let constraint = &mut operands[input].constraint;
                if *constraint != Constraint::Register
                    && !self.dice.roll(Features::CONSTRAINED_REUSE, 2)
                {
                    *constraint = Constraint::Register;
                }
                count += 1;
            }
        }
        if count > 1 {
            self.dice.note(Features::SEVERAL_REUSES);
        }
    }

    fn clobbers(&mut self, is_call: bool) -> RegisterSet {
        let machine = &self.target.machine;
        let random = RegisterSet::from_masks(self.dice.masks());
        let others =
            self.target.unallocatable | machine.scratch.iter().flatten().copied().collect();
        let clobbers = match is_call {
            true if self.dice.one_in(3) => machine.allocatable | others,
            true => machine.preferred | others,
            false => (machine.allocatable | machine.memory_registers | others) & random,
        };
        clobbers - self.late
    }
}

fn subset_with(dice: &mut Dice, register: Register, subsets: &mut Vec<RegisterSet>) -> Constraint {
    if subsets.len() > usize::from(u8::MAX) || dice.one_in(4) {
        return Constraint::Limit(register.number() + 1 + dice.size(3, 190) as u8);
    }
    let mut masks = [0; 3];
    masks[register.class().index()] = dice.masks()[0];
    let set = RegisterSet::from_masks(masks).with(register);
    let index = subsets.iter().position(|&known| known == set).unwrap_or_else(|| {
        subsets.push(set);
        subsets.len() - 1
    });
    Constraint::Subset(Subset(index as u8))
}
