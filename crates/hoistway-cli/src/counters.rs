//! Counts how often each block executes, with stock Cranelift and at nearly native speed.
//!
//! The allocator's output is the one place where code can be added to every block that Cranelift
//! emits, and it can only add copies. So each block opens with a marker: moves of a register to
//! itself, whose registers spell the number of a counter. Each marker in the finished x86-64 code
//! is then overwritten with code that increments its counter.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use regalloc2::{Allocation, Block, Edit, Function, Output, PReg, ProgPoint, RegClass};

/// A marker opens with a move of `rax`, since Cranelift's own code just before it can end in a move
/// that reads as a digit. Then comes a move for each octal digit, from `r8` for 0 to `r15` for 7.
const OPENING: [u8; MOVE_SIZE] = [0x48, 0x89, 0xc0];
const DIGITS: usize = 8;
const MOVE_SIZE: usize = 3;
const MARKER_SIZE: usize = (1 + DIGITS) * MOVE_SIZE;

/// Opens the blocks of `function` with markers, numbered upwards from `first`.
pub(crate) fn mark(function: &dyn Function, output: &mut Output, first: usize) {
    let mut edits = Vec::new();
    for block in 0..function.num_blocks() {
        let start = ProgPoint::before(function.block_insns(Block::new(block)).first());
        let digits = (0..DIGITS).rev().map(|place| 8 + (((first + block) >> (3 * place)) & 7));
        edits.extend([0].into_iter().chain(digits).map(|number| {
            let register = Allocation::reg(PReg::new(number, RegClass::Int));
            (start, Edit::Move { from: register, to: register })
        }));
    }
    edits.append(&mut output.edits);
    // The sort is stable, so the edits at each point keep their order.
    edits.sort_by_key(|&(point, _)| point);
    output.edits = edits;
}

/// One counter for each marker.
pub(crate) struct Counters(Box<[AtomicU64]>);

impl Counters {
    /// Turns the markers in `code`, numbered below `count`, into increments of the new counters.
    /// The code must not run once they are dropped.
    pub(crate) fn install(code: &mut [u8], count: usize) -> Result<Counters> {
        ensure!(count <= 1 << (3 * DIGITS), "{count} blocks are too many to count");
        let counters: Box<[_]> = (0..count).map(|_| AtomicU64::new(0)).collect();
        let mut found = vec![false; count];
        let mut offset = 0;
        while let Some(window) = code[offset..].first_chunk_mut() {
            let Some(number) = read_marker(window) else {
                offset += 1;
                continue;
            };
            ensure!(found.get(number) == Some(&false), "other code looks like a block's marker");
            found[number] = true;
            window.copy_from_slice(&increment(&counters[number]));
            offset += MARKER_SIZE;
        }
        ensure!(!found.contains(&false), "a block's marker is missing from the compiled code");
        Ok(Counters(counters))
    }

    /// The counts, by marker number.
    pub(crate) fn values(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|counter| counter.load(Ordering::Relaxed))
    }
}

fn read_marker(code: &[u8; MARKER_SIZE]) -> Option<usize> {
    code.strip_prefix(&OPENING)?.chunks(MOVE_SIZE).try_fold(0, |number, bytes| {
        let digit = bytes[2] & 7;
        (bytes == [0x4d, 0x89, 0xc0 | digit << 3 | digit]).then(|| number * 8 + usize::from(digit))
    })
}

/// Code that adds one to `counter` and changes no register or flag. It may push, as Cranelift
/// keeps nothing below the stack pointer.
fn increment(counter: &AtomicU64) -> Vec<u8> {
    let address = (counter.as_ptr().expose_provenance() as u64).to_le_bytes();
    [
        &[0x50, 0x48, 0xa1][..], // push rax; mov rax, [address]
        &address,
        &[0x48, 0x8d, 0x40, 0x01], // lea rax, [rax + 1]
        &[0x48, 0xa3],             // mov [address], rax
        &address,
        &[0x58, 0x90], // pop rax; nop
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_that_reads_as_a_digit_may_come_before_a_marker() {
        let (zero, one) = ([0x4d, 0x89, 0xc0], [0x4d, 0x89, 0xc9]);
        let mut code = [&[one, OPENING][..], &[zero; DIGITS], &[one]].concat().concat();
        let counters = Counters::install(&mut code, 1).unwrap();
        assert_eq!(code, [&one[..], &increment(&counters.0[0]), &one].concat());
    }
}
