//! Disjoint sets of ids.

use index_vec::{Idx, IndexVec};

/// A union-find forest in which the caller picks each set's representative.
pub(crate) struct Sets<I: Idx> {
    parents: IndexVec<I, I>,
}

impl<I: Idx> Default for Sets<I> {
    fn default() -> Self {
        Self { parents: IndexVec::new() }
    }
}

impl<I: Idx> Sets<I> {
    /// Puts each of the first `count` ids in a set of its own.
    pub fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend((0..count).map(I::from_usize));
    }

    #[inline]
    pub fn find(&mut self, mut id: I) -> I {
        while self.parents[id] != id {
            let grandparent = self.parents[self.parents[id]];
            self.parents[id] = grandparent;
            id = grandparent;
        }
        id
    }

    /// Merges the set that `absorbed` represents into the one that `survivor` represents.
    #[inline]
    pub fn attach(&mut self, absorbed: I, survivor: I) {
        self.parents[absorbed] = survivor;
    }
}
