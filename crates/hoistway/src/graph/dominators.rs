//! Dominators by Lengauer and Tarjan's simple algorithm, which no graph can make quadratic.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::search::{Search, VertexId};
use crate::ids::Maybe;

/// A subtree of the dominator tree, as a run of preorder numbers.
#[derive(Clone, Copy)]
pub(super) struct Dominance {
    first: u32,
    size: u32,
}

impl Dominance {
    pub fn numbers(self) -> core::ops::Range<u32> {
        self.first..self.first + self.size
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        other.first.wrapping_sub(self.first) < self.size
    }
}

#[derive(Clone, Copy)]
struct Entry {
    semi: VertexId,
    dominator: VertexId,
    /// The way up the forest of finished vertices, shortened by path compression.
    ancestor: VertexId,
    /// The vertex with the least `semi` from here up to `ancestor`, that one excluded.
    least: VertexId,
    /// The vertices whose semidominator this is, and whose dominator is still open.
    bucket: Maybe<VertexId>,
    next_in_bucket: Maybe<VertexId>,
    subtree: Dominance,
    /// The number that the next child's subtree starts at.
    next_number: u32,
}

#[derive(Default)]
pub(super) struct Dominators {
    entries: IndexVec<VertexId, Entry>,
    path: Vec<VertexId>,
}

impl Dominators {
    pub fn run(&mut self, search: &Search) {
        self.entries.clear();
        self.entries.extend(search.vertices.iter().map(|vertex| Entry {
            semi: vertex.parent,
            dominator: vertex.parent,
            ancestor: vertex.parent,
            least: vertex.parent,
            bucket: Maybe::NONE,
            next_in_bucket: Maybe::NONE,
            subtree: Dominance { first: 0, size: 1 },
            next_number: 1,
        }));
        for vertex in search.vertices.indices().skip(1).rev() {
            self.visit(search, vertex);
        }
        self.number_tree();
    }

    pub fn dominance(&self, vertex: VertexId) -> Dominance {
        self.entries[vertex].subtree
    }

    fn visit(&mut self, search: &Search, vertex: VertexId) {
        let facts = &search.vertices[vertex];
        let (parent, mut semi) = (facts.parent, facts.parent);
        self.entries[vertex].least = vertex;
        if facts.arrivals > 1 || facts.is_header {
            for arc in search.incoming(vertex) {
                if arc.source <= vertex {
                    semi = semi.min(arc.source);
                } else {
                    let least = self.least_above(arc.source, vertex);
                    semi = semi.min(self.entries[least].semi);
                }
            }
        }
        // A vertex whose semidominator is its parent is dominated by it, as the entry already says.
        if semi != parent {
            self.entries[vertex].semi = semi;
            self.entries[vertex].next_in_bucket = self.entries[semi].bucket.replace(vertex);
        }
        let mut waiting = core::mem::take(&mut self.entries[parent].bucket);
        while let Some(member) = waiting.get() {
            let least = self.least_above(member, vertex - 1);
            let deferred = self.entries[least].semi < parent;
            self.entries[member].dominator = if deferred { least } else { parent };
            waiting = self.entries[member].next_in_bucket;
        }
    }

    /// The vertex with the least semidominator among `vertex` and its ancestors above `floor`.
    fn least_above(&mut self, vertex: VertexId, floor: VertexId) -> VertexId {
        let mut top = vertex;
        while self.entries[top].ancestor > floor {
            self.path.push(top);
            top = self.entries[top].ancestor;
        }
        let Entry { ancestor, mut least, .. } = self.entries[top];
        while let Some(below) = self.path.pop() {
            let own = self.entries[below].least;
            if self.entries[own].semi <= self.entries[least].semi {
                least = own;
            }
            self.entries[below].least = least;
            self.entries[below].ancestor = ancestor;
        }
        least
    }

    fn number_tree(&mut self) {
        let below_root = self.entries.indices().skip(1);
        for vertex in below_root.clone() {
            let Entry { semi, dominator, .. } = self.entries[vertex];
            if dominator != semi {
                self.entries[vertex].dominator = self.entries[dominator].dominator;
            }
        }
        for vertex in below_root.clone().rev() {
            let Entry { dominator, subtree, .. } = self.entries[vertex];
            self.entries[dominator].subtree.size += subtree.size;
        }
        for vertex in below_root {
            let Entry { dominator, subtree, .. } = self.entries[vertex];
            let first = self.entries[dominator].next_number;
            self.entries[dominator].next_number += subtree.size;
            self.entries[vertex].subtree.first = first;
            self.entries[vertex].next_number = first + 1;
        }
    }
}
