//! The control-flow graph: its validation, its predecessors and the orders in which to visit it.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use hoistway::{Block, Edge, Inst};
use index_vec::IndexVec;

use crate::{Error, View};

pub(crate) struct Graph {
    /// The source and the target of each edge, so sorted by source.
    pub edges: IndexVec<Edge, (Block, Block)>,
    /// The reachable blocks, each before its successors unless a loop prevents it.
    pub forward_order: Vec<Block>,
    /// The last instruction of each block, sorted.
    pub terminators: Vec<Inst>,
    pub successors: Adjacency,
    pub predecessors: Adjacency,
    /// One more than a block's place in `forward_order`, or zero if it is unreachable.
    pub rank: IndexVec<Block, u32>,
}

impl Graph {
    pub fn new(view: &impl View) -> Result<Self, Error> {
        let count = view.block_count();
        let terminators = terminators(view)?;
        let mut edges = IndexVec::new();
        for block in (0..count).map(Block::new) {
            for target in view.successors(block) {
                if target.index() >= count {
                    return Err(Error::Block {
                        block,
                        problem: "has a successor that is no block",
                    });
                }
                edges.push((block, target));
            }
        }
        let successors = Adjacency::new(count, edges.iter().copied());
        let predecessors = Adjacency::new(count, edges.iter().map(|&(from, to)| (to, from)));
        let forward_order = successors.search([view.entry()], vec![true; count].into());
        let mut rank: IndexVec<Block, u32> = vec![0; count].into();
        for (&block, place) in forward_order.iter().zip(1..) {
            rank[block] = place;
        }
        Ok(Self { edges, forward_order, terminators, successors, predecessors, rank })
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != 0
    }

    /// The reachable blocks, in an order that leads backwards from each outermost loop's header
    /// through its latches into the loops that it contains.
    pub fn inward_order(&self) -> Vec<Block> {
        let reachable = self.rank.iter().map(|&rank| rank != 0).collect();
        self.predecessors.search(self.forward_order.iter().copied(), reachable)
    }
}

/// Checks that the entry exists and that the blocks tile the instructions.
fn terminators(view: &impl View) -> Result<Vec<Inst>, Error> {
    if view.entry().index() >= view.block_count() {
        return Err(Error::Block { block: view.entry(), problem: "is the entry, but is no block" });
    }
    let mut blocks: Vec<Block> = (0..view.block_count()).map(Block::new).collect();
    blocks.sort_by_key(|&block| view.instructions(block).start);
    let mut terminators = Vec::with_capacity(blocks.len());
    let mut next = Inst::new(0);
    for (place, &block) in blocks.iter().enumerate() {
        let range = view.instructions(block);
        let ends_wrongly = place + 1 == blocks.len() && range.end != view.instruction_count();
        if range.is_empty() || range.start != next || ends_wrongly {
            let problem = "is empty, or does not meet its neighbours in the instruction order";
            return Err(Error::Block { block, problem });
        }
        next = range.end;
        terminators.push(next - 1);
    }
    Ok(terminators)
}

/// The members of a range of instructions.
pub(crate) fn each(range: Range<Inst>) -> impl DoubleEndedIterator<Item = Inst> {
    (range.start.index()..range.end.index()).map(Inst::new)
}

/// The neighbours of each block, in one direction.
pub(crate) struct Adjacency {
    starts: Vec<usize>,
    neighbours: Vec<Block>,
}

impl Adjacency {
    fn new(count: usize, pairs: impl Iterator<Item = (Block, Block)>) -> Self {
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_by_key(|&(block, _)| block);
        let starts = (0..=count).map(|block| pairs.partition_point(|pair| pair.0 < block));
        Self { starts: starts.collect(), neighbours: pairs.iter().map(|pair| pair.1).collect() }
    }

    /// Where the neighbours of `block` lie among all. For successors, these are edge numbers.
    pub fn range(&self, block: Block) -> Range<usize> {
        self.starts[block.index()]..self.starts[block.index() + 1]
    }

    pub fn of(&self, block: Block) -> &[Block] {
        &self.neighbours[self.range(block)]
    }

    /// Searches the `open` blocks depth first, and lists each root's tree in reverse postorder.
    fn search(
        &self,
        roots: impl IntoIterator<Item = Block>,
        mut open: IndexVec<Block, bool>,
    ) -> Vec<Block> {
        let mut order = Vec::new();
        let mut stack = Vec::new();
        for root in roots {
            let tree = order.len();
            if core::mem::take(&mut open[root]) {
                stack.push((root, self.of(root).iter()));
            }
            while let Some((block, rest)) = stack.last_mut() {
                if let Some(&next) = rest.find(|&&next| core::mem::take(&mut open[next])) {
                    stack.push((next, self.of(next).iter()));
                } else {
                    order.push(*block);
                    stack.pop();
                }
            }
            order[tree..].reverse();
        }
        order
    }
}
