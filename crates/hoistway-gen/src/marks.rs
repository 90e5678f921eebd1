//! Adds what only the allocator's own API can say: swaps, recomputable values, unsplittable edges.

use hoistway::{Access, Machine, Value};

use crate::Features;
use crate::dice::Dice;
use crate::draft::Draft;

pub(crate) fn add(dice: &mut Dice, draft: &mut Draft, machine: &mut Machine, values: &[Value]) {
    machine.swaps = machine.swaps.map(|_| dice.roll(Features::SWAPS, 2));
    let odds = 1 + dice.below(4);
    draft.recomputable.extend(values.iter().filter(|_| dice.roll(Features::RECOMPUTABLE, odds)));
    if !dice.allows(Features::UNSPLITTABLE_EDGES) {
        return;
    }
    for block in 0..draft.blocks.len() {
        let branch = draft.blocks[block].instructions.last().expect("blocks are never empty");
        let defs = branch.operands.iter().filter(|operand| operand.access == Access::Def);
        let defs: Vec<Value> = defs.map(|def| def.value).collect();
        for index in 0..draft.blocks[block].edges.len() {
            let (earlier, rest) = draft.blocks[block].edges.split_at(index);
            let edge = &rest[0];
            let is_ambiguous = earlier.iter().any(|other| {
                other.unsplittable
                    && other.target == edge.target
                    && other.arguments != edge.arguments
            });
            let is_possible = !is_ambiguous
                && !edge.arguments.iter().any(|value| defs.contains(value))
                && !is_read(draft, &defs, edge.target, block);
            draft.blocks[block].edges[index].unsplittable =
                is_possible && dice.roll(Features::UNSPLITTABLE_EDGES, odds);
        }
    }
}

/// Whether a path from `start` reads one of `values` before it comes to their `home`.
fn is_read(draft: &Draft, values: &[Value], start: usize, home: usize) -> bool {
    let mut seen = vec![values.is_empty(); draft.blocks.len()];
    seen[home] = true;
    let mut pending = vec![start];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut seen[index], true) {
            let block = &draft.blocks[index];
            let operands = block.instructions.iter().flat_map(|inst| &inst.operands);
            let arguments = block.edges.iter().flat_map(|edge| &edge.arguments);
            if operands.map(|it| &it.value).chain(arguments).any(|it| values.contains(it)) {
                return true;
            }
            pending.extend(block.edges.iter().map(|edge| edge.target));
        }
    }
    false
}
