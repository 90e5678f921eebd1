//! The mapping out: one pass over the allocation.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use hoistway::{Action, Class, Edge, Location, Position};

use super::Input;
use crate::error::within_limit;
use crate::{Allocation, Edit, Failure, Inst, Output, PReg, ProgPoint, SpillSlot, Stats};

#[derive(Default)]
pub(crate) struct Writer {
    /// Each label with the distinct slot sizes of its values, sorted.
    label_sizes: Vec<(u32, u32)>,
}

impl Writer {
    /// Replaces the contents of `output` with `allocation`.
    pub fn write(
        &mut self,
        input: &Input,
        allocation: &hoistway::Allocation,
        output: &mut Output,
    ) -> Result<(), Failure> {
        let function = &input.function;
        output.num_spillslots = allocation.frame_size as usize;
        output.stats = Stats { edits_count: allocation.edits.len() };
        within_limit("units of spill slots", output.num_spillslots, Allocation::INDICES)?;

        output.allocs.clear();
        output.allocs.extend(allocation.locations.iter().map(|&location| name(location)));
        output.inst_alloc_offsets.clear();
        let offsets = function.instructions().map(|inst| function.operand_range(inst).start as u32);
        output.inst_alloc_offsets.extend(offsets);

        output.edits.clear();
        output.edits.reserve(allocation.edits.len());
        for edit in &allocation.edits {
            let point = match edit.position {
                Position::Before(inst) => before(inst),
                Position::After(inst) => before(inst).next(),
                Position::Edge(edge) => return Err(unsplit(function, edge)),
            };
            let Action::Copy { from, to } = edit.action else {
                unreachable!("the input has no swaps and no recomputable values");
            };
            output.edits.push((point, Edit::Move { from: name(from), to: name(to) }));
        }

        output.debug_locations.clear();
        output.debug_locations.extend(allocation.label_ranges.iter().map(|range| {
            (range.label, before(range.start), before(range.end), name(range.location))
        }));

        if input.slots_named_by_last {
            self.rename_slots(input, output);
        }
        Ok(())
    }

    /// Names each slot by its highest unit.
    fn rename_slots(&mut self, input: &Input, output: &mut Output) {
        let size = |class: Class| input.machine.slot_size[class.index()];
        let rename = |location: &mut Allocation, size: u32| {
            if let Some(slot) = location.as_stack() {
                *location = Allocation::stack(slot.plus(size as usize - 1));
            }
        };
        for (location, operand) in output.allocs.iter_mut().zip(input.function.all_operands()) {
            rename(location, size(operand.value.class()));
        }
        for (_, Edit::Move { from, to }) in &mut output.edits {
            if let Some(register) = from.as_reg().or(to.as_reg()) {
                rename(from, size(register.class().native()));
                rename(to, size(register.class().native()));
            }
        }

        let sizes = &mut self.label_sizes;
        sizes.clear();
        sizes.extend(input.function.labels().iter().map(|it| (it.label, size(it.value.class()))));
        sizes.sort_unstable();
        sizes.dedup();
        // A range does not say which value it follows. If its label's values differ in size, its
        // slot has no certain name, and no location is better than a wrong one.
        output.debug_locations.retain_mut(|(label, _, _, location)| {
            let rest = &sizes[sizes.partition_point(|it| it.0 < *label)..];
            let certain = rest.first().filter(|_| rest.get(1).is_none_or(|it| it.0 != *label));
            certain.inspect(|it| rename(location, it.1)).is_some() || location.is_reg()
        });
    }
}

#[inline]
fn name(location: Location) -> Allocation {
    // Registers and slots alternate at random, so both names are made and one is chosen.
    let register = location.register().map_or(0, |it| it.index());
    let slot = if let Location::Slot(slot) = location { slot.index() } else { 0 };
    select_unpredictable(
        location.register().is_some(),
        Allocation::reg(PReg::from_index(register)),
        Allocation::stack(SpillSlot::new(slot)),
    )
}

#[inline]
fn before(inst: hoistway::Inst) -> ProgPoint {
    ProgPoint::before(Inst(inst.raw()))
}

/// The fault of an edge into a merge that the client's predecessor lists concealed.
#[cold]
fn unsplit(function: &hoistway::Function, edge: Edge) -> Failure {
    let source = function.blocks().find(|&block| function.edges(block).any(|it| it == edge));
    let (from, to) = (source.unwrap_or(function.entry), function.target(edge));
    match function.edges(from).len() {
        1 => Failure::BranchOperands { inst: function.instruction_range(from).end - 1, to },
        _ => Failure::CriticalEdge { from, to },
    }
}
