//! An abstract machine that runs a function with and without its allocation, in step.
//!
//! Each execution of a def yields a new number, which goes both to the value and to its location.
//! Each use must then find its value's number there. Clobbered registers, scratch registers and
//! untouched memory hold garbage, and branches go at random. Unlike a checker it follows only some
//! paths, but it shares none of a checker's reasoning.

use hoistway::{
    Access, Action, Allocation, Block, Class, Edit, Inst, Location, Operand, Position, Register,
    Timing, Value,
};
use hoistway_gen::Failure;
use hoistway_text::Document;

/// What no def yields.
const GARBAGE: u64 = 0;

/// What an execution cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Executed {
    /// The number of times that the function was entered.
    pub calls: u64,
    pub edits: u64,
}

/// Runs about twice as many instructions as the valid function has, from the entry again after each
/// return. The path depends on the function alone.
pub fn execute(document: &Document, allocation: &Allocation) -> Result<Executed, Failure> {
    execute_path(document, allocation, super::seed(document))
}

/// Like [`execute`], along so many paths that a wrong allocation hardly escapes.
pub fn execute_thoroughly(document: &Document, allocation: &Allocation) -> Result<(), Failure> {
    (0..1000).try_for_each(|seed| execute_path(document, allocation, seed).map(drop))
}

fn execute_path(
    document: &Document,
    allocation: &Allocation,
    seed: u64,
) -> Result<Executed, Failure> {
    let function = &document.function;
    if allocation.locations.len() != function.all_operands().len() {
        return Err(Failure::new("the allocation has no location for some operand"));
    }
    let mut machine = Machine {
        document,
        allocation,
        values: Vec::new(),
        registers: [GARBAGE; Register::COUNT],
        frame: vec![(GARBAGE, 0); allocation.frame_size as usize],
        defs: GARBAGE,
        executed: Executed { calls: 0, edits: 0 },
        pending: &[],
    };
    let mut random = fastrand::Rng::with_seed(seed);
    let mut fuel = 2 * function.instructions().len() + 8;
    let mut next = None;
    while fuel > 0 {
        let block = next.unwrap_or_else(|| machine.call());
        fuel = fuel.saturating_sub(function.block_instructions(block).len());
        let wrong = |problem| Failure::of(allocation, format!("when executed, {problem}"));
        next = machine.block(block, &mut random).map_err(wrong)?;
    }
    Ok(machine.executed)
}

struct Machine<'a> {
    document: &'a Document,
    allocation: &'a Allocation,
    /// The state of the unallocated function, by value number.
    values: Vec<u64>,
    registers: [u64; Register::COUNT],
    /// By unit, a number and which part of it the unit holds.
    frame: Vec<(u64, u32)>,
    defs: u64,
    executed: Executed,
    /// The edits from the current position on.
    pending: &'a [Edit],
}

impl Machine<'_> {
    fn call(&mut self) -> Block {
        self.executed.calls += 1;
        self.registers.fill(GARBAGE);
        self.frame.fill((GARBAGE, 0));
        self.document.function.entry
    }

    /// Runs `block` and one of its edges, and returns that edge's target.
    fn block(&mut self, block: Block, random: &mut fastrand::Rng) -> Result<Option<Block>, String> {
        let function = &self.document.function;
        let range = function.instruction_range(block);
        self.seek(|position| matches!(position, Position::Before(at) | Position::After(at) if at < range.start));
        for inst in function.block_instructions(block) {
            self.edits_at(Position::Before(inst))?;
            self.instruction(inst)?;
            if inst + 1 < range.end {
                self.edits_at(Position::After(inst))?;
            }
        }
        let Some(edge) = random.choice(function.edges(block)) else { return Ok(None) };
        self.seek(|position| !matches!(position, Position::Edge(at) if at >= edge));
        if !function.unsplittable.contains(&edge) {
            self.edits_at(Position::Edge(edge))?;
        }
        let passed: Vec<u64> = function.arguments(edge).iter().map(|&it| *self.value(it)).collect();
        for (&parameter, number) in function.parameters(function.target(edge)).iter().zip(passed) {
            *self.value(parameter) = number;
        }
        Ok(Some(function.target(edge)))
    }

    fn seek(&mut self, is_earlier: impl Fn(Position) -> bool) {
        let edits = &self.allocation.edits;
        self.pending = &edits[edits.partition_point(|edit| is_earlier(edit.position))..];
    }

    fn edits_at(&mut self, position: Position) -> Result<(), String> {
        while let [edit, rest @ ..] = self.pending
            && edit.position == position
        {
            self.edit(edit.action)?;
            self.executed.edits += 1;
            self.pending = rest;
        }
        Ok(())
    }

    fn edit(&mut self, action: Action) -> Result<(), String> {
        match action {
            Action::Copy { from, to } => {
                let ((Location::Register(register), _) | (_, Location::Register(register))) =
                    (from, to)
                else {
                    return Err("an edit copies from slot to slot".into());
                };
                let number = self.read(from, register.class())?;
                self.write(to, register.class(), number)?;
            }
            Action::Swap(first, second) => self.registers.swap(first.index(), second.index()),
            Action::Recompute { value, to } => {
                self.registers[to.index()] = self.constant(value).unwrap_or(GARBAGE);
            }
        }
        Ok(())
    }

    /// The number that every def of a recomputable value yields.
    fn constant(&self, value: Value) -> Option<u64> {
        let is_constant = self.document.function.recomputable.contains(&value);
        is_constant.then_some(1 << 63 | u64::from(value.number()))
    }

    fn instruction(&mut self, inst: Inst) -> Result<(), String> {
        let Document { function, machine, .. } = self.document;
        let locations = &self.allocation.locations[function.operand_range(inst)];
        let operands = function.operands(inst).iter().copied().zip(locations.iter().copied());
        let operands = operands.filter(|(operand, _)| !operand.is_reserved());
        let defs = operands.clone().filter(|(operand, _)| operand.access == Access::Def);
        for (def, _) in defs.clone() {
            self.defs += 1;
            *self.value(def.value) = self.constant(def.value).unwrap_or(self.defs);
        }
        for timing in [Timing::Early, Timing::Late] {
            for (def, location) in defs.clone().filter(|(def, _)| def.timing == timing) {
                let number = *self.value(def.value);
                self.write(location, def.value.class(), number)?;
            }
            if timing == Timing::Late {
                let scratch = machine.scratch.into_iter().flatten();
                for register in function.clobbers(inst).iter().chain(scratch) {
                    self.registers[register.index()] = GARBAGE;
                }
            }
            // Defs are read back at the end, so that even a dead one cannot be overwritten.
            let due = |it: Operand| if it.access == Access::Def { Timing::Late } else { it.timing };
            for (operand, location) in operands.clone().filter(|&(it, _)| due(it) == timing) {
                if self.read(location, operand.value.class())? != *self.value(operand.value) {
                    return Err(format!("{inst} does not have {} in {location}", operand.value));
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, value: Value) -> &mut u64 {
        let index = value.number() as usize;
        if index >= self.values.len() {
            self.values.resize(2 * index + 1, u64::MAX);
        }
        &mut self.values[index]
    }

    fn read(&mut self, location: Location, class: Class) -> Result<u64, String> {
        if let Location::Register(register) = location {
            return Ok(if register.class() == class {
                self.registers[register.index()]
            } else {
                GARBAGE
            });
        }
        let units = self.units(location, class)?;
        let is_whole = units.iter().zip(0..).all(|(&unit, part)| unit == (units[0].0, part));
        Ok(if is_whole { units[0].0 } else { GARBAGE })
    }

    fn write(&mut self, location: Location, class: Class, number: u64) -> Result<(), String> {
        if let Location::Register(register) = location {
            self.registers[register.index()] = number;
        } else {
            self.units(location, class)?
                .iter_mut()
                .zip(0..)
                .for_each(|(unit, part)| *unit = (number, part));
        }
        Ok(())
    }

    fn units(&mut self, location: Location, class: Class) -> Result<&mut [(u64, u32)], String> {
        let size = self.document.machine.slot_size[class.index()].max(1) as usize;
        let units = match location {
            Location::Slot(slot) => self.frame.get_mut(slot.index()..slot.index() + size),
            Location::Register(_) => None,
        };
        units.ok_or_else(|| format!("{location} lies outside the frame"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(body: &str) -> Result<Executed, String> {
        let text = format!("machine p0-p1 p0f\nslot_size 1 2 1\nframe 2\nblock0:\n{body}");
        let document: Document = text.replace(';', "\n").parse().unwrap();
        execute(&document, document.allocation.as_ref().unwrap()).map_err(|failure| failure.message)
    }

    #[test]
    fn a_right_allocation_runs() {
        let body =
            "op def v0@p0; spill p0 -> slot1; op clobbers(p0-p1); reload slot1 -> p1; return v0@p1";
        assert_eq!(run(body), Ok(Executed { calls: 5, edits: 10 }));
    }

    #[test]
    fn wrong_allocations_do_not() {
        for body in [
            "op def v0@p0; op clobbers(p0); return v0@p0",
            "op def v0@p0; op early def v1@p0, v0@p0; return",
            "op def v0@p0; op def v1@p0, late v0@p0; return",
            "op def v0@p0, def v1@p0; return",
            "op def v0f:any@slot0; op def v1:any@slot1; return v0f:any@slot0",
            "op def v0f:any@slot1; return",
            "op def v0@p0; jump block1; after move p0 -> p1; block1:; return v0@p1",
            "op def v0@p0; jump block1(v0); block1(v1):; op def v2@p1, v1@p0; jump block1(v2)",
        ] {
            assert!(run(body).is_err(), "{body}");
        }
    }
}
