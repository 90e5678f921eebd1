//! Random control-flow graphs. Block 0 is the entry, and each block's dominators precede it.

use crate::Features;
use crate::dice::Dice;

#[derive(Clone, Default)]
pub(crate) struct Node {
    pub successors: Vec<usize>,
    /// A block whose values this one may use.
    pub dominator: Option<usize>,
    /// Whether the last instruction may have operands.
    pub busy_exit: bool,
    /// Whether the block was made to split an edge from its dominator.
    pub splits_edge: bool,
}

pub(crate) struct Graph {
    pub nodes: Vec<Node>,
}

pub(crate) fn generate(dice: &mut Dice) -> Graph {
    // Small graphs are seldom irreducible, and have few shapes of dominator tree.
    let is_tangled = dice.allows(Features::LOOPS | Features::IRREDUCIBLE_LOOPS) && dice.one_in(4);
    let count = dice.size(7, 120) + if is_tangled { 6 } else { 1 };
    let mut graph = Graph { nodes: vec![Node::default(); count] };
    graph.add_forward_edges(dice);
    graph.find_dominators();
    let odds = if is_tangled { 1 } else { 2 } + dice.below(3);
    graph.add_backward_edges(dice, odds);
    graph.find_dominators();
    if graph.is_irreducible() {
        dice.note(Features::IRREDUCIBLE_LOOPS);
    }
    while graph.nodes.len() < 128 && dice.roll(Features::UNREACHABLE_BLOCKS, 3) {
        graph.add_unreachable_block(dice);
    }
    for node in &mut graph.nodes {
        node.busy_exit = node.successors.len() != 1 || dice.one_in(4);
        dice.shuffle(&mut node.successors);
    }
    graph.split_edges(dice);
    graph
}

impl Graph {
    /// `block` and its dominators, from the nearest.
    pub fn dominators(&self, block: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(block), |&block| self.nodes[block].dominator)
    }

    /// The blocks with each edge block right after its source, as Cranelift has them.
    pub fn natural_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&block| {
            let node = &self.nodes[block];
            node.dominator.filter(|_| node.splits_edge).unwrap_or(block)
        });
        order
    }

    fn add_edge(&mut self, dice: &mut Dice, source: usize, target: usize) -> bool {
        let successors = &mut self.nodes[source].successors;
        let fits = successors.len() < 2 || dice.roll(Features::WIDE_BRANCHES, 1);
        if fits {
            successors.push(target);
        }
        fits
    }

    fn add_forward_edges(&mut self, dice: &mut Dice) {
        let count = self.nodes.len();
        for block in 1..count {
            let source = block - 1 - dice.size(2, block - 1);
            if !self.add_edge(dice, source, block) {
                self.add_edge(dice, block - 1, block);
            }
        }
        for block in 0..count - 1 {
            let is_exit = self.nodes[block].successors.is_empty();
            let extra = if dice.allows(Features::WIDE_BRANCHES) && dice.one_in(12) {
                dice.size(6, 40)
            } else {
                usize::from(dice.one_in(3) != is_exit)
            };
            for _ in 0..extra {
                let target = block + 1 + dice.size(3, count - block - 2);
                self.add_edge(dice, block, target);
            }
        }
    }

    fn add_backward_edges(&mut self, dice: &mut Dice, odds: usize) {
        for block in 0..self.nodes.len() {
            if !dice.allows(Features::LOOPS) || !dice.one_in(odds) {
                continue;
            }
            let target = if dice.allows(Features::IRREDUCIBLE_LOOPS) && dice.one_in(2) {
                block - dice.size(4, block)
            } else {
                self.dominators(block).take(1 + dice.size(4, block)).last().unwrap_or(block)
            };
            if (target > 0 || dice.allows(Features::ENTRY_LOOPS))
                && self.add_edge(dice, block, target)
            {
                if self.dominators(block).any(|dominator| dominator == target) {
                    dice.note(Features::LOOPS);
                }
                if target == 0 {
                    dice.note(Features::ENTRY_LOOPS);
                }
            }
        }
    }

    /// Lifts each block's dominator until it is above all of the block's predecessors.
    fn find_dominators(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for source in 0..self.nodes.len() {
                for index in 0..self.nodes[source].successors.len() {
                    let target = self.nodes[source].successors[index];
                    let (mut left, mut right) =
                        (source, self.nodes[target].dominator.unwrap_or(source));
                    while left != right {
                        (left, right) =
                            (left.min(right), self.nodes[left.max(right)].dominator.unwrap_or(0));
                    }
                    if target > 0 {
                        changed |= self.nodes[target].dominator.replace(left) != Some(left);
                    }
                }
            }
        }
    }

    /// Whether a cycle remains once the edges to dominators are gone.
    fn is_irreducible(&self) -> bool {
        let forward = |source: usize| {
            let targets = self.nodes[source].successors.iter().copied();
            targets.filter(move |&target| !self.dominators(source).any(|block| block == target))
        };
        let mut waiting = vec![0; self.nodes.len()];
        (0..self.nodes.len()).flat_map(forward).for_each(|target| waiting[target] += 1);
        let mut ready = vec![0];
        while let Some(source) = ready.pop() {
            for target in forward(source) {
                waiting[target] -= 1;
                if waiting[target] == 0 {
                    ready.push(target);
                }
            }
        }
        waiting.iter().any(|&count| count > 0)
    }

    fn add_unreachable_block(&mut self, dice: &mut Dice) {
        let block = self.nodes.len();
        self.nodes.push(Node {
            // No path leads here, so every definition dominates the block.
            dominator: dice.one_in(2).then(|| dice.below(block)),
            successors: (0..dice.below(3)).map(|_| 1 + dice.below(block)).collect(),
            ..Node::default()
        });
    }

    fn split_edges(&mut self, dice: &mut Dice) {
        let mut entries = vec![0; self.nodes.len()];
        entries[0] = 1;
        self.nodes.iter().flat_map(|node| &node.successors).for_each(|&block| entries[block] += 1);
        for source in 0..entries.len() {
            for index in 0..self.nodes[source].successors.len() {
                let target = self.nodes[source].successors[index];
                let is_critical = entries[target] > 1 && self.nodes[source].busy_exit;
                if is_critical && !dice.roll(Features::CRITICAL_EDGES, 2) {
                    self.nodes[source].successors[index] = self.nodes.len();
                    self.nodes.push(Node {
                        successors: vec![target],
                        dominator: Some(source),
                        busy_exit: false,
                        splits_edge: true,
                    });
                }
            }
        }
    }
}
