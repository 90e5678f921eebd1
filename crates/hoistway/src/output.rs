//! Gathers the classes' results into one [`Allocation`].
//!
//! - Input: edits in any order of positions, and each class's number of slots.
//! - Output: the frame's layout, and the edits sorted by position.
//! - Invariant: edits at one position keep their order.
//! - Cost: a counting sort.

use alloc::vec::Vec;

use crate::{Allocation, Class, Edit, Error, Function, Location, Machine, Position, Slot, limits};

#[derive(Default)]
pub(crate) struct Output {
    pub allocation: Allocation,
    unsorted: Vec<Edit>,
    /// By the rank of a position, the number of its edits or, in the sort, the index of the next.
    offsets: Vec<u32>,
    /// The number of positions at instructions, which rank before those on edges.
    first_edge: usize,
    /// The number of all positions.
    ranks: usize,
    area: Area,
}

/// The part of the frame that holds one class's slots.
#[derive(Clone, Copy, Default)]
struct Area {
    start: u64,
    size: u64,
    stride: u64,
}

impl Output {
    pub fn prepare(&mut self, function: &Function) {
        let allocation = &mut self.allocation;
        // Operands in slots learn which one only at the end.
        allocation.locations.clear();
        allocation.locations.resize(function.all_operands().len(), Location::Slot(Slot::new(0)));
        allocation.label_ranges.clear();
        allocation.frame_size = 0;
        self.unsorted.clear();
        self.first_edge = 2 * function.instructions().len();
        self.ranks = self.first_edge + function.edge_count();
    }

    /// Starts the slots of `class` at the end of the frame.
    pub fn open_area(&mut self, machine: &Machine, class: Class) {
        let size = u64::from(machine.slot_size[class.index()].max(1));
        let stride = size.next_power_of_two();
        let start = u64::from(self.allocation.frame_size).next_multiple_of(stride);
        self.area = Area { start, size, stride };
    }

    /// The slot with this number in the open area.
    #[inline]
    pub fn slot(&self, number: u32) -> Location {
        Location::Slot(Slot::from_raw(
            (self.area.start + u64::from(number) * self.area.stride) as u32,
        ))
    }

    /// Extends the frame by the open area, which has `slots` slots.
    pub fn close_area(&mut self, slots: u32) -> Result<(), Error> {
        let Some(last) = slots.checked_sub(1) else { return Ok(()) };
        let end = self.area.start + u64::from(last) * self.area.stride + self.area.size;
        let count = usize::try_from(end).unwrap_or(usize::MAX);
        if count > limits::FRAME_UNITS {
            return Err(Error::TooLarge { what: "frame units", count, limit: limits::FRAME_UNITS });
        }
        self.allocation.frame_size = end as u32;
        Ok(())
    }

    /// Makes room for `count` more edits.
    pub fn reserve(&mut self, count: usize) {
        self.unsorted.reserve(count);
    }

    #[inline]
    pub fn push(&mut self, edit: Edit) {
        self.unsorted.push(edit);
    }

    #[inline]
    pub fn edit_count(&self) -> usize {
        self.unsorted.len()
    }

    /// Takes back all but the first `count` edits.
    #[inline]
    pub fn retract(&mut self, count: usize) {
        self.unsorted.truncate(count);
    }

    pub fn sort_edits(&mut self) {
        let Some(&filler) = self.unsorted.first() else { return self.allocation.edits.clear() };
        self.offsets.clear();
        self.offsets.resize(self.ranks.next_multiple_of(UNROLLED), 0);
        let offsets = &mut self.offsets[..];
        self.unsorted.iter().for_each(|edit| offsets[rank(edit.position, self.first_edge)] += 1);
        let mut total = 0;
        for chunk in offsets.as_chunks_mut::<UNROLLED>().0 {
            chunk.iter_mut().for_each(|offset| total += core::mem::replace(offset, total));
        }
        // What an earlier function left here is all overwritten.
        self.allocation.edits.resize(self.unsorted.len(), filler);
        let sorted = &mut self.allocation.edits[..];
        for edit in &self.unsorted {
            let offset = &mut offsets[rank(edit.position, self.first_edge)];
            sorted[*offset as usize] = *edit;
            *offset += 1;
        }
    }
}

/// The offsets that are summed in one round of the loop.
const UNROLLED: usize = 8;

#[inline]
fn rank(position: Position, first_edge: usize) -> usize {
    let is_after = matches!(position, Position::After(_));
    match position {
        Position::Before(inst) | Position::After(inst) => 2 * inst.index() + usize::from(is_after),
        Position::Edge(edge) => first_edge + edge.index(),
    }
}
