//! Finds the edits that a loop executes needlessly, from the allocation alone.
//!
//! An edit in a natural loop is needless if it runs more often than the loop is entered, and
//! either stores a register that the loop never writes, or reloads a slot that the loop never
//! writes while some register is free throughout and worth its save. One free register is held
//! against every such reload, so the count is an upper bound.

use std::collections::BTreeSet;

use hoistway::{Access, Action, Block, Edit, Location, Position, Register, RegisterSet};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::score::{Code, Cost, registers};

struct Loop {
    header: Block,
    blocks: BTreeSet<Block>,
}

/// The registers that a block reads before writing them, and those that it writes.
#[derive(Clone, Copy, Default)]
struct Effect {
    reads: RegisterSet,
    writes: RegisterSet,
}

/// The needless spills and reloads that were executed, each judged in its innermost loop.
pub fn needless(code: &Code<'_>) -> Cost {
    let mut cost = Cost::default();
    let loops = natural_loops(code);
    if loops.is_empty() {
        return cost;
    }
    let effects: Vec<Effect> = code.function.blocks().map(|block| effect(code, block)).collect();
    let live = live_registers(code, &effects);
    let saved = code.saved_registers();
    let mut judged = BTreeSet::new();
    for Loop { header, blocks } in loops {
        let written =
            blocks.iter().flat_map(|block| effects[block.index()].writes.iter()).collect();
        let free = code.machine.allocatable - written - live[header.index()];
        let stored = stored_slots(code, &blocks);
        // Edges are split, so a block that goes back to the header goes nowhere else.
        let latches = blocks.iter().filter(|&&block| code.successors(block).any(|to| to == header));
        let entries = code.count(header) - latches.map(|&latch| code.count(latch)).sum::<f64>();
        for &block in blocks.iter().filter(|&&block| judged.insert(block)) {
            let gain = code.count(block) - entries;
            let is_worth_it = |register: Register| {
                let save = f64::from(code.machine.first_use_cost[register.index()]);
                saved.contains(register) || save * code.count(code.function.entry) < gain
            };
            let is_needless = |edit: &&Edit| match edit.action {
                Action::Copy { from: Location::Register(from), to: Location::Slot(_) } => {
                    !written.contains(from)
                }
                Action::Copy { from: from @ Location::Slot(_), to: Location::Register(to) } => {
                    !stored.contains(&from) && free.of_class(to.class()).any(is_worth_it)
                }
                _ => false,
            };
            for edit in code.edits[block.index()].iter().filter(|_| gain > 0.0).filter(is_needless)
            {
                cost.add_edit(edit, code.count(block));
            }
        }
    }
    cost
}

/// The loops that ran, inner ones first.
fn natural_loops(code: &Code<'_>) -> Vec<Loop> {
    let blocks = || code.function.blocks();
    let edges =
        blocks().flat_map(|from| code.successors(from).map(move |to| (from.raw(), to.raw())));
    let graph: DiGraph<(), ()> = DiGraph::from_edges(edges);
    if graph.edge_count() == 0 {
        return Vec::new();
    }
    let node = |block: Block| NodeIndex::new(block.index());
    let predecessors = |block| {
        let nodes = graph.neighbors_directed(node(block), petgraph::Incoming);
        nodes.map(|from| Block::new(from.index()))
    };
    let dominators = simple_fast(&graph, node(code.function.entry));
    let mut loops = Vec::new();
    for header in blocks().filter(|&block| code.count(block) > 1.0) {
        // Cranelift numbers blocks in reverse postorder, so only a later one can be a latch.
        let is_latch = |&block: &Block| {
            let mut above = dominators.dominators(node(block)).into_iter().flatten();
            block >= header && above.any(|dominator| dominator == node(header))
        };
        let mut pending: Vec<Block> = predecessors(header).filter(is_latch).collect();
        if !pending.is_empty() {
            let mut blocks = BTreeSet::from([header]);
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    pending.extend(predecessors(block));
                }
            }
            loops.push(Loop { header, blocks });
        }
    }
    loops.sort_by_key(|each| each.blocks.len());
    loops
}

fn effect(code: &Code<'_>, block: Block) -> Effect {
    let mut effect = Effect::default();
    let mut step = |reads: RegisterSet, writes: RegisterSet| {
        effect.reads |= reads - effect.writes;
        effect.writes |= writes;
    };
    let mut edits = code.edits[block.index()].iter().peekable();
    for inst in code.function.block_instructions(block) {
        let is_earlier = |edit: &&Edit| match edit.position {
            Position::After(place) => place < inst,
            position => position == Position::Before(inst),
        };
        while let Some(edit) = edits.next_if(is_earlier) {
            step(registers(edit.action.sources()), registers(edit.action.destinations()));
        }
        let accessed = |access| registers(locations(code, inst, access));
        step(accessed(Access::Use), accessed(Access::Def) | code.function.clobbers(inst));
    }
    effect
}

fn locations<'a>(
    code: &Code<'a>,
    inst: hoistway::Inst,
    access: Access,
) -> impl Iterator<Item = Location> + use<'a> {
    let places = &code.allocation.locations[code.function.operand_range(inst)];
    let operands = code.function.operands(inst).iter().zip(places);
    operands.filter(move |(operand, _)| operand.access == access).map(|(_, &location)| location)
}

/// The registers whose contents matter at the start of each block.
fn live_registers(code: &Code<'_>, effects: &[Effect]) -> Vec<RegisterSet> {
    let mut live = vec![RegisterSet::EMPTY; effects.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in code.function.blocks().rev() {
            let Effect { reads, writes } = effects[block.index()];
            let later = code.successors(block).map(|to| live[to.index()] - writes);
            let now = later.fold(reads, |all, more| all | more);
            changed |= std::mem::replace(&mut live[block.index()], now) != now;
        }
    }
    live
}

fn stored_slots(code: &Code<'_>, blocks: &BTreeSet<Block>) -> BTreeSet<Location> {
    let instructions = blocks.iter().flat_map(|&block| code.function.block_instructions(block));
    let defs = instructions.flat_map(|inst| locations(code, inst, Access::Def));
    let edits = blocks.iter().flat_map(|block| code.edits[block.index()]);
    let targets = defs.chain(edits.flat_map(|edit| edit.action.destinations()));
    targets.filter(|location| matches!(location, Location::Slot(_))).collect()
}

#[cfg(test)]
mod tests {
    use crate::score::tests::with_code;

    /// The needless spills and reloads of a loop that is entered once and runs `body` 50 times.
    fn needless(machine: &str, body: &str, after: &str) -> (f64, f64) {
        let text = format!(
            "machine {machine}\nframe 2
            block0 count(1):\n op def v0@p0, def v1@p1\n spill p0 -> slot0\n branch -> block1
            block1 count(50):\n {body}\n op v0@p0\n branch -> block2, block3
            block2 count(49):\n branch -> block1
            block3 count(1):\n return {after}"
        );
        let cost = with_code(&text, super::needless);
        (cost.spills, cost.reloads)
    }

    const RELOAD: &str = "reload slot0 -> p0";

    #[test]
    fn a_reload_is_needless_only_beside_a_free_register() {
        assert_eq!(needless("p0-p1", RELOAD, ""), (0.0, 50.0));
        assert_eq!(needless("p0-p1", RELOAD, "v1@p1"), (0.0, 0.0));
        assert_eq!(needless("p0-p1", &format!("op clobbers(p1)\n{RELOAD}"), ""), (0.0, 0.0));
        assert_eq!(needless("p0-p1\ncost 2 p1", RELOAD, ""), (0.0, 50.0));
        assert_eq!(needless("p0-p2\ncost 60 p2", RELOAD, "v1@p1"), (0.0, 0.0));
    }

    #[test]
    fn a_slot_that_the_loop_writes_is_not_invariant() {
        assert_eq!(needless("p0-p1", &format!("{RELOAD}\nspill p0 -> slot0"), ""), (0.0, 0.0));
    }

    #[test]
    fn a_store_of_an_unchanging_register_is_needless() {
        assert_eq!(needless("p0-p1", "spill p1 -> slot1", ""), (50.0, 0.0));
    }
}
