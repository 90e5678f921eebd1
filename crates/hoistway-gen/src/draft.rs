//! A function as a tree that is easy to edit, for the generators and the reducer.

use std::collections::BTreeSet;

use hoistway::{Block, Flow, Function, Inst, Label, Operand, RegisterSet, Value};

#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub entry: usize,
    pub blocks: Vec<DraftBlock>,
    /// The blocks in the order of their instructions.
    pub layout: Vec<usize>,
    pub subsets: Vec<RegisterSet>,
    pub labels: Vec<Label>,
    pub allow_repeated_defs: bool,
    pub recomputable: BTreeSet<Value>,
}

#[derive(Clone, Default)]
pub(crate) struct DraftBlock {
    pub parameters: Vec<Value>,
    pub instructions: Vec<DraftInst>,
    pub edges: Vec<DraftEdge>,
    pub cold: bool,
    pub frequency: Option<f32>,
}

#[derive(Clone)]
pub(crate) struct DraftInst {
    pub flow: Flow,
    pub operands: Vec<Operand>,
    pub clobbers: RegisterSet,
}

#[derive(Clone)]
pub(crate) struct DraftEdge {
    pub target: usize,
    pub arguments: Vec<Value>,
    pub unsplittable: bool,
}

impl DraftEdge {
    pub fn new(target: usize, arguments: Vec<Value>) -> Self {
        Self { target, arguments, unsplittable: false }
    }
}

impl DraftInst {
    pub fn new(flow: Flow, operands: Vec<Operand>) -> Self {
        Self { flow, operands, clobbers: RegisterSet::EMPTY }
    }
}

impl Draft {
    /// Returns `None` unless the entry and all targets exist, and the blocks tile the instructions.
    pub fn from_function(function: &Function) -> Option<Self> {
        let mut layout: Vec<Block> = function.blocks().collect();
        layout.sort_by_key(|&block| function.instruction_range(block).start);
        let end = layout.iter().try_fold(Inst::new(0), |start, &block| {
            let range = function.instruction_range(block);
            (range.start == start && start < range.end).then_some(range.end)
        })?;
        let edges = function.blocks().flat_map(|block| function.edges(block));
        let mut named = edges.map(|edge| function.target(edge)).chain([function.entry]);
        if end != function.instructions().len() || named.any(|block| block >= layout.len()) {
            return None;
        }
        Some(Self {
            entry: function.entry.index(),
            blocks: function.blocks().map(|block| read_block(function, block)).collect(),
            layout: layout.iter().map(|block| block.index()).collect(),
            subsets: function.subsets().to_vec(),
            labels: function.labels().to_vec(),
            allow_repeated_defs: function.allow_repeated_defs,
            recomputable: function.recomputable.clone(),
        })
    }

    pub fn to_function(&self) -> Function {
        let mut function = Function::default();
        function.entry = Block::new(self.entry);
        function.allow_repeated_defs = self.allow_repeated_defs;
        function.recomputable.clone_from(&self.recomputable);
        let mut starts = vec![Inst::new(0); self.blocks.len()];
        for &block in &self.layout {
            starts[block] = Inst::new(function.instructions().len());
            for inst in &self.blocks[block].instructions {
                function.push_instruction(inst.flow, inst.operands.iter().copied(), inst.clobbers);
            }
        }
        for (draft, start) in self.blocks.iter().zip(starts) {
            let instructions = start..start + draft.instructions.len();
            let block = function.push_block(instructions, draft.parameters.iter().copied());
            for edge in &draft.edges {
                let id =
                    function.push_edge(Block::new(edge.target), edge.arguments.iter().copied());
                function.unsplittable.extend(edge.unsplittable.then_some(id));
            }
            if draft.cold {
                function.set_cold(block);
            }
            if let Some(frequency) = draft.frequency {
                function.set_frequency(block, frequency);
            }
        }
        for &subset in &self.subsets {
            function.add_subset(subset);
        }
        // The reducer removes instructions without regard to labels.
        let end = Inst::new(function.instructions().len());
        for &label in &self.labels {
            function.push_label(Label {
                start: label.start.min(end),
                end: label.end.min(end),
                ..label
            });
        }
        function
    }

    /// Keeps the blocks in `order`, numbered by their place in it. Edges to others go.
    pub fn select_blocks(&mut self, order: &[usize]) {
        let mut numbers = vec![None; self.blocks.len()];
        for (number, &block) in order.iter().enumerate() {
            numbers[block] = Some(number);
        }
        let renumber = |block: &mut usize| numbers[*block].map(|number| *block = number).is_some();
        self.blocks = order.iter().map(|&block| std::mem::take(&mut self.blocks[block])).collect();
        for block in &mut self.blocks {
            block.edges.retain_mut(|edge| renumber(&mut edge.target));
        }
        self.layout.retain_mut(renumber);
        renumber(&mut self.entry);
    }
}

fn read_block(function: &Function, block: Block) -> DraftBlock {
    let instructions = function.block_instructions(block).map(|inst| DraftInst {
        flow: function.flow(inst),
        operands: function.operands(inst).to_vec(),
        clobbers: function.clobbers(inst),
    });
    let edges = function.edges(block).map(|edge| DraftEdge {
        target: function.target(edge).index(),
        arguments: function.arguments(edge).to_vec(),
        unsplittable: function.unsplittable.contains(&edge),
    });
    DraftBlock {
        parameters: function.parameters(block).to_vec(),
        instructions: instructions.collect(),
        edges: edges.collect(),
        cold: function.is_cold(block),
        frequency: function.frequency(block),
    }
}
