//! Generates a function's blocks and the branches between them.
//!
//! Any block may branch to any other, so loops nest, overlap and have several entries. A counter
//! bounds the branches that lead backwards.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use cranelift_frontend::Variable;

use super::body::Body;
use super::data;
use crate::clif::LITTLE;

/// The blocks of a function, and how far generation has come.
struct Graph {
    blocks: Vec<Block>,
    /// The index of the block that is being filled.
    current: usize,
    /// For each block, whether an earlier one branches to it.
    is_reached: Vec<bool>,
    /// How many more backward branches may be taken.
    laps: Variable,
}

impl Graph {
    fn edge_to(&mut self, index: usize) -> Block {
        self.is_reached[index] = true;
        self.blocks[index]
    }

    fn next(&mut self) -> Block {
        self.edge_to(self.current + 1)
    }
}

impl Body<'_, '_, '_> {
    /// Generates all that follows the declaration of the variables.
    pub fn control_flow(&mut self) {
        let count = 1 + self.choices.up_to(&[3, 6, 10, 16]);
        let blocks = Vec::from_iter((0..count).map(|_| self.builder.create_block()));
        let laps = self.declare_laps();
        self.builder.ins().jump(blocks[0], &[]);

        let mut graph = Graph { blocks, current: 0, is_reached: vec![false; count], laps };
        for index in 0..count {
            graph.current = index;
            self.builder.switch_to_block(graph.blocks[index]);
            if self.choices.one_in(8) {
                self.builder.set_cold_block(graph.blocks[index]);
            }
            for _ in 0..self.choices.up_to(&[2, 6, 12]) {
                self.statement();
            }
            if index + 1 < count {
                self.branch(&mut graph);
            }
        }
        // The entry point ends by calling every function, so that few are compiled in vain.
        if self.is_entry_point {
            self.callees.iter().for_each(|callee| self.call_to(callee));
        }
        self.exit(1);
    }

    /// Every 32 calls of a run cost later functions a lap, so nested loops cannot multiply far.
    fn declare_laps(&mut self) -> Variable {
        let calls = self.builder.ins().load(I32, LITTLE, self.data, data::CALLS);
        let calls = self.builder.ins().iadd_imm_s(calls, 1);
        self.builder.ins().store(LITTLE, calls, self.data, data::CALLS);
        let cost = self.builder.ins().ushr_imm_u(calls, 5);
        let limit = self.builder.ins().iconst(I32, self.choices.number(1..=6) as i64);
        let limit = self.builder.ins().isub(limit, cost);
        let laps = self.builder.declare_var(I32);
        self.builder.def_var(laps, limit);
        laps
    }

    fn branch(&mut self, graph: &mut Graph) {
        // Only a block whose successor is reachable without it may lead elsewhere.
        let is_free = graph.is_reached[graph.current + 1];
        match self.choices.index(16) {
            0..=4 if is_free => {
                let target = self.later_block(graph);
                self.builder.ins().jump(target, &[]);
            }
            5 if is_free && !self.is_entry_point => self.exit(2),
            0..=7 => {
                let (condition, target) = (self.condition(), self.later_block(graph));
                self.branch_either_way(condition, target, graph.next());
            }
            8..=12 => {
                self.features.insert("loops");
                let target = graph.blocks[self.choices.number(0..=graph.current)];
                let mut condition = self.take_lap(graph);
                if self.choices.one_in(2) {
                    let other = self.condition();
                    condition = self.builder.ins().band(condition, other);
                }
                self.branch_either_way(condition, target, graph.next());
            }
            13..=14 => self.jump_table(graph),
            _ => {
                let (condition, trap) = (self.rare_condition(), self.builder.create_block());
                self.builder.ins().brif(condition, trap, &[], graph.next(), &[]);
                self.builder.switch_to_block(trap);
                self.record_variables(4);
                let code = self.trap_code();
                self.builder.ins().trap(code);
            }
        }
    }

    fn later_block(&mut self, graph: &mut Graph) -> Block {
        let nearest = graph.current + 1;
        let farthest = (graph.blocks.len() - 1).min(nearest + 4);
        graph.edge_to(self.choices.number(nearest..=farthest))
    }

    /// The order of the targets decides the order in which the allocator sees the blocks.
    fn branch_either_way(&mut self, condition: Value, taken: Block, other: Block) {
        if self.choices.one_in(2) {
            let inverse = self.builder.ins().icmp_imm_u(IntCC::Equal, condition, 0);
            self.builder.ins().brif(inverse, other, &[], taken, &[]);
        } else {
            self.builder.ins().brif(condition, taken, &[], other, &[]);
        }
    }

    /// Counts a backward branch, and tells whether it may be taken.
    fn take_lap(&mut self, graph: &Graph) -> Value {
        let laps = self.builder.use_var(graph.laps);
        let left = self.builder.ins().iadd_imm_s(laps, -1);
        self.builder.def_var(graph.laps, left);
        self.builder.ins().icmp_imm_s(IntCC::SignedGreaterThan, laps, 0)
    }

    fn jump_table(&mut self, graph: &mut Graph) {
        self.features.insert("jump tables");
        let size = self.choices.up_to(&[3, 8]);
        let index = self.read(I32);
        let mut index = self.builder.ins().urem_imm_u(index, size as i64 + 1);
        let may_loop = self.choices.one_in(2);
        if may_loop {
            let (allowed, outside) = (self.take_lap(graph), self.builder.ins().iconst(I32, 100));
            index = self.builder.ins().select(allowed, index, outside);
        }
        let first = if may_loop { 0 } else { graph.current + 1 };
        let last = graph.blocks.len() - 1;
        let dfg = &mut self.builder.func.dfg;
        let entries = Vec::from_iter(
            (0..size)
                .map(|_| dfg.block_call(graph.edge_to(self.choices.number(first..=last)), &[])),
        );
        let table = JumpTableData::new(dfg.block_call(graph.next(), &[]), &entries);
        let table = self.builder.create_jump_table(table);
        self.builder.ins().br_table(index, table);
    }

    /// Records every `step`th variable and leaves the function.
    fn exit(&mut self, step: usize) {
        self.record_variables(step);
        self.maybe_throw();
        if !self.tail_call() {
            let results = self.read_all(&self.own.signature.returns);
            self.builder.ins().return_(&results);
        }
    }
}
