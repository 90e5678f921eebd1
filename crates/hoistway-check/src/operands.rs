//! Each instruction taken alone: its operands' constraints, and collisions among them.

use alloc::vec::Vec;
use core::ops::Range;

use hoistway::{Access, Block, Constraint, Inst, Location, Operand, Timing};

use crate::graph::{Graph, each};
use crate::places::{Places, overlap, require};
use crate::{Error, View};

pub(crate) fn check(view: &impl View, graph: &Graph, places: &Places<'_>) -> Result<(), Error> {
    let mut operands = Vec::new();
    let mut defs = Vec::new();
    for block in (0..view.block_count()).map(Block::new) {
        for inst in each(view.instructions(block)) {
            operands.clear();
            operands.extend(view.operands(inst));
            let instruction = Instruction { view, places, inst, operands: &operands };
            for (index, &(operand, location)) in operands.iter().enumerate() {
                let fit = instruction.check_constraint(operand, location);
                fit.map_err(|problem| instruction.fault(index, problem))?;
            }
            if graph.is_reachable(block) {
                instruction.check_clobbers()?;
                instruction.check_defs(&mut defs)?;
                instruction.check_uses(&defs)?;
            }
        }
    }
    Ok(())
}

struct Instruction<'a, V> {
    view: &'a V,
    places: &'a Places<'a>,
    inst: Inst,
    operands: &'a [(Operand, Location)],
}

/// The cells that an operand fills, and its index.
type Footprint = (Range<u64>, usize);

impl<V: View> Instruction<'_, V> {
    fn check_constraint(&self, operand: Operand, location: Location) -> Result<(), &'static str> {
        self.places.admit(location, operand.value.class())?;
        let in_slot = matches!(location, Location::Slot(_));
        let allocatable = || {
            location
                .register()
                .filter(|&register| self.places.machine.allocatable.contains(register))
                .ok_or("is not an allocatable register")
        };
        match operand.constraint {
            Constraint::Any if in_slot => Ok(()),
            Constraint::Any | Constraint::Register => allocatable().map(drop),
            Constraint::Stack => require(in_slot, "is not a slot"),
            Constraint::Fixed(register) => {
                require(location == Location::Register(register), "is not its fixed register")
            }
            Constraint::Limit(limit) => {
                require(allocatable()?.number() < limit, "is not below its limit")
            }
            Constraint::Subset(subset) => {
                require(self.view.subset(subset).contains(allocatable()?), "is outside its subset")
            }
            Constraint::Reuse(input) => {
                require(self.places.real_register(location).is_some(), "is not a register")?;
                let input = self.operands.get(usize::from(input));
                let reused = input.is_some_and(|input| input.1 == location);
                require(reused, "is not the register of the input that it reuses")
            }
        }
    }

    fn check_clobbers(&self) -> Result<(), Error> {
        let clobbers = self.view.clobbers(self.inst);
        for (index, operand, location) in self.with_values() {
            let outlasts = operand.access == Access::Def || operand.timing == Timing::Late;
            if outlasts && location.register().is_some_and(|it| clobbers.contains(it)) {
                return Err(self.fault(index, "the instruction clobbers"));
            }
        }
        Ok(())
    }

    /// Checks that the defs are disjoint, dead ones included, and leaves them sorted in `defs`.
    fn check_defs(&self, defs: &mut Vec<Footprint>) -> Result<(), Error> {
        defs.clear();
        defs.extend(self.footprints(Access::Def));
        defs.sort_unstable_by_key(|(cells, index)| (cells.start, *index));
        for [(earlier, other), (later, def)] in defs.array_windows() {
            let repeated = self.operands[*other].0.value == self.operands[*def].0.value;
            if overlap(earlier, later) && !repeated {
                return Err(self.collision(*def, *other));
            }
        }
        Ok(())
    }

    /// Checks that only a late def takes the place of a use, and only that of an early one.
    fn check_uses(&self, defs: &[Footprint]) -> Result<(), Error> {
        for (cells, index) in self.footprints(Access::Use) {
            let first = defs.partition_point(|(written, _)| written.end <= cells.start);
            for &(_, def) in defs[first..].iter().take_while(|def| overlap(&def.0, &cells)) {
                let writer = self.operands[def].0;
                let reuses =
                    matches!(writer.constraint, Constraint::Reuse(it) if usize::from(it) == index);
                let too_soon = writer.timing == Timing::Early && !reuses;
                if too_soon || self.operands[index].0.timing == Timing::Late {
                    return Err(self.collision(def, index));
                }
            }
        }
        Ok(())
    }

    fn with_values(&self) -> impl Iterator<Item = (usize, Operand, Location)> {
        let operands = self.operands.iter().enumerate();
        operands
            .map(|(index, &(operand, location))| (index, operand, location))
            .filter(|(_, operand, _)| !operand.is_reserved())
    }

    fn footprints(&self, access: Access) -> impl Iterator<Item = Footprint> {
        self.with_values().filter(move |(_, operand, _)| operand.access == access).map(
            |(index, operand, location)| {
                (self.places.cells(location, operand.value.class()), index)
            },
        )
    }

    fn fault(&self, index: usize, problem: &'static str) -> Error {
        let (Operand { value, .. }, location) = self.operands[index];
        Error::Operand { inst: self.inst, index, value, location, problem }
    }

    fn collision(&self, def: usize, other: usize) -> Error {
        Error::Overlap { inst: self.inst, def, other, location: self.operands[def].1 }
    }
}
