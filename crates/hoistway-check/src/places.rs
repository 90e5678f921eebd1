//! Which locations exist, and which overlap.

use core::ops::Range;

use hoistway::{Class, Constraint, Inst, Location, Machine, Register, RegisterSet};

use crate::View;

/// The cell of the frame's first unit. Registers and frame units are cells in one numbering, which
/// has 34 bits. The gap between them exceeds any slot's size, and gives them different top bits.
pub(crate) const FRAME: u64 = 1 << 33;

pub(crate) struct Places<'a> {
    pub machine: &'a Machine,
    pub scratch: RegisterSet,
    /// The registers that edits may touch.
    pub editable: RegisterSet,
    frame_size: u64,
    named_by_last_unit: bool,
}

impl<'a> Places<'a> {
    pub fn new(view: &'a impl View) -> Self {
        let machine = view.machine();
        let scratch: RegisterSet = machine.scratch.into_iter().flatten().collect();
        let mut editable = machine.allocatable | scratch;
        for inst in (0..view.instruction_count()).map(Inst::new) {
            for (operand, _) in view.operands(inst) {
                if let Constraint::Fixed(register) = operand.constraint
                    && !operand.is_reserved()
                {
                    editable.insert(register);
                }
            }
        }
        let frame_size = view.frame_size().into();
        let named_by_last_unit = view.names_slots_by_last_unit();
        Self { machine, scratch, editable, frame_size, named_by_last_unit }
    }

    /// The cells that a value of `class` fills in `location`.
    pub fn cells(&self, location: Location, class: Class) -> Range<u64> {
        let (name, size) = match location {
            Location::Register(register) => (register.index() as u64, 1),
            Location::Slot(slot) => (FRAME + u64::from(slot.raw()), self.slot_size(class)),
        };
        let start = if self.named_by_last_unit { name + 1 - size } else { name };
        start..start + size
    }

    /// The size of the largest slot.
    pub fn widest(&self) -> u64 {
        Class::ALL.into_iter().map(|class| self.slot_size(class)).fold(1, u64::max)
    }

    fn slot_size(&self, class: Class) -> u64 {
        self.machine.slot_size[class.index()].max(1).into()
    }

    /// The register that `location` is, unless it lies in memory.
    pub fn real_register(&self, location: Location) -> Option<Register> {
        location.register().filter(|&register| !self.machine.memory_registers.contains(register))
    }

    /// Checks that `location` can hold a value of `class` at all.
    pub fn admit(&self, location: Location, class: Class) -> Result<(), &'static str> {
        if let Location::Register(register) = location {
            return require(register.class() == class, "is of the wrong class");
        }
        let cells = self.cells(location, class);
        let inside = cells.start >= FRAME && cells.end <= FRAME + self.frame_size;
        require(inside, "reaches outside the frame")?;
        let alignment = self.slot_size(class).next_power_of_two();
        require(cells.start.is_multiple_of(alignment), "is misaligned in the frame")
    }
}

pub(crate) fn overlap(left: &Range<u64>, right: &Range<u64>) -> bool {
    left.start < right.end && right.start < left.end
}

pub(crate) fn require(condition: bool, problem: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(problem) }
}
