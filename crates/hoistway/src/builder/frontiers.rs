//! The dominator tree, and its dominance frontiers.
//!
//! Frontiers are never stored, as together they can be quadratic in size. Nodes are ranked in
//! preorder, so the links that leave a subtree are a run in a list sorted by source. A link's key
//! is the rank of its target's dominator or, if higher, of its target's previous source. The
//! frontier of a node is then the targets of the links in its run with keys below its rank, each
//! listed once. A tree of minima finds each of those in logarithmic time.

use alloc::vec;
use alloc::vec::Vec;

use index_vec::{IndexVec, index_vec};

use crate::graph::{Graph, NodeId};
use crate::ids::id;

id!(
    /// A node's number in a preorder of the dominator tree.
    pub(super) Rank, "rank{}"
);

const TAKEN: Rank = Rank::from_raw(u32::MAX);

pub(super) struct Frontiers {
    pub nodes: IndexVec<Rank, NodeId>,
    /// For each node, the rank after the last one that it dominates.
    pub ends: IndexVec<Rank, Rank>,
    /// For each rank and one past the last, the index of its first link.
    first_links: IndexVec<Rank, usize>,
    targets: Vec<Rank>,
    /// A binary heap's layout: the links' keys in the second half, and above them their minima.
    minima: Vec<Rank>,
    /// The leaves that were taken, with their keys.
    taken: Vec<(usize, Rank)>,
}

pub(super) fn rank(graph: &Graph, node: NodeId) -> Rank {
    Rank::from_raw(graph.dominated(node).start)
}

/// Turns the dominators of the node before `node`, from the entry down, into those of `node`.
pub(super) fn descend(path: &mut Vec<Rank>, ends: &IndexVec<Rank, Rank>, node: Rank) {
    while path.pop_if(|above| ends[*above] <= node).is_some() {}
    path.push(node);
}

impl Frontiers {
    pub fn new(graph: &Graph) -> Self {
        let mut nodes: IndexVec<Rank, NodeId> = index_vec![NodeId::new(0); graph.nodes.len()];
        graph.nodes.indices().for_each(|node| nodes[rank(graph, node)] = node);
        let ends: IndexVec<Rank, Rank> =
            nodes.iter().map(|&node| Rank::from_raw(graph.dominated(node).end)).collect();

        // The entry never has parameters, so it is in no frontier.
        let (mut next_keys, mut path) = (IndexVec::<Rank, Rank>::new(), Vec::new());
        for node in nodes.indices() {
            descend(&mut path, &ends, node);
            next_keys.push(path.iter().copied().nth_back(1).unwrap_or(TAKEN));
        }
        let (mut first_links, mut targets, mut keys) = (IndexVec::new(), Vec::new(), Vec::new());
        for (source, &node) in nodes.iter_enumerated() {
            first_links.push(targets.len());
            for target in graph.outgoing(node).iter().map(|link| rank(graph, link.target)) {
                let key = &mut next_keys[target];
                targets.push(target);
                keys.push(core::mem::replace(key, source.max(*key)));
            }
        }
        first_links.push(targets.len());
        let mut minima = keys.repeat(2);
        for index in (1..keys.len()).rev() {
            minima[index] = minima[2 * index].min(minima[2 * index + 1]);
        }
        Self { nodes, ends, first_links, targets, minima, taken: Vec::new() }
    }

    /// A member of the frontier of `node` that lies below its dominator `root`, through a link that
    /// has not been taken yet. A member that does not is dropped for good, as it lies below no
    /// later root either.
    pub fn take(&mut self, node: Rank, root: Rank) -> Option<Rank> {
        loop {
            let leaf = self.find(node)?;
            let (key, target) = (self.minima[leaf], self.targets[leaf - self.targets.len()]);
            self.set(leaf, TAKEN);
            if root < target && target < self.ends[root] {
                self.taken.push((leaf, key));
                return Some(target);
            }
        }
    }

    /// The leaf of a link to the frontier of `node`.
    fn find(&self, node: Rank) -> Option<usize> {
        let leaves = self.targets.len();
        let mut low = leaves + self.first_links[node];
        let mut high = leaves + self.first_links[self.ends[node]];
        let mut index = loop {
            if low >= high {
                return None;
            } else if low % 2 == 1 && self.minima[low] < node {
                break low;
            } else if high % 2 == 1 && self.minima[high - 1] < node {
                break high - 1;
            }
            (low, high) = (low.div_ceil(2), high / 2);
        };
        while index < leaves {
            index = 2 * index + usize::from(self.minima[2 * index] >= node);
        }
        Some(index)
    }

    /// Puts back all that was taken.
    pub fn restore(&mut self) {
        while let Some((index, key)) = self.taken.pop() {
            self.set(index, key);
        }
    }

    fn set(&mut self, mut index: usize, key: Rank) {
        self.minima[index] = key;
        while index > 1 {
            index /= 2;
            self.minima[index] = self.minima[2 * index].min(self.minima[2 * index + 1]);
        }
    }
}
