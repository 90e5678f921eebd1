//! Random machines, from one register to sixty, and Cranelift's own.

use hoistway::{Class, Machine, Register, RegisterSet};
use hoistway_text::machines;

use crate::Features;
use crate::dice::Dice;

/// A machine, and the ways in which a function may use its other registers.
pub(crate) struct Target {
    pub machine: Machine,
    /// The classes that values take. Each has an allocatable register.
    pub classes: Vec<Class>,
    /// Registers that hold a value only where an operand is fixed to them.
    pub unallocatable: RegisterSet,
    /// Registers for operands without a value.
    pub reserved: RegisterSet,
}

pub(crate) fn generate(dice: &mut Dice) -> Target {
    if dice.roll(Features::X86_64, 4) {
        real(dice, machines::x86_64())
    } else if dice.roll(Features::AARCH64, 5) {
        real(dice, machines::aarch64())
    } else {
        random(dice)
    }
}

fn real(dice: &mut Dice, machine: Machine) -> Target {
    let classes = classes(dice, &mut [Class::Int, Class::Float]);
    let mut others = (RegisterSet::from_masks([u64::MAX, 0, 0]) - machine.allocatable).iter();
    let reserved = others.by_ref().take(1).collect();
    Target { machine, classes, unallocatable: others.take(1).collect(), reserved }
}

fn classes(dice: &mut Dice, available: &mut [Class]) -> Vec<Class> {
    dice.shuffle(available);
    let several = dice.roll(Features::SEVERAL_CLASSES, 2);
    available[..if several { 2 + dice.below(available.len() - 1) } else { 1 }].to_vec()
}

pub(crate) fn random(dice: &mut Dice) -> Target {
    let mut target = Target {
        machine: Machine::new(RegisterSet::EMPTY),
        classes: classes(dice, &mut Class::ALL.clone()),
        unallocatable: RegisterSet::EMPTY,
        reserved: RegisterSet::EMPTY,
    };
    for class in target.classes.clone() {
        add_class(dice, &mut target, class);
    }
    let machine = &mut target.machine;
    machine.preferred = machine.allocatable - RegisterSet::from_masks(dice.masks());
    if dice.roll(Features::FIRST_USE_COSTS, 1) {
        let costly = machine.allocatable & RegisterSet::from_masks(dice.masks());
        machine.set_first_use_cost(costly, dice.pick(&[2, 1, 2, u8::MAX]));
    }
    target
}

fn add_class(dice: &mut Dice, target: &mut Target, class: Class) {
    let count = if dice.roll(Features::SINGLE_REGISTER, 12) {
        1
    } else if dice.roll(Features::TINY_MACHINE, 1) {
        2 + dice.below(2)
    } else {
        4 + dice.size(5, 52)
    };
    // Any odd stride visits each register once. The last is regalloc2's invalid register.
    let (first, stride) =
        if dice.one_in(3) { (dice.below(64), dice.below(32) * 2 + 1) } else { (0, 1) };
    let numbers = (0..64).map(|step| ((first + step * stride) % 64) as u8).filter(|&n| n != 63);
    let mut registers = numbers.map(|number| Register::new(class, number));
    let mut take = |count| registers.by_ref().take(count).collect::<RegisterSet>();
    let machine = &mut target.machine;
    machine.allocatable |= take(count);
    target.reserved |= take(1);
    target.unallocatable |= take(2);
    if dice.allows(Features::MEMORY_REGISTERS) {
        machine.memory_registers |= take(3);
    }
    if dice.roll(Features::SCRATCH, 2) {
        machine.scratch[class.index()] = take(1).iter().next();
    }
    if dice.roll(Features::ODD_SLOTS, 4) {
        machine.slot_size[class.index()] = dice.pick(&[3, 0, 5, 6]);
    } else if dice.roll(Features::WIDE_SLOTS, 2) {
        machine.slot_size[class.index()] = dice.pick(&[2, 2, 4, 16]);
    }
}
