//! Sets of ids.

use alloc::vec::Vec;

use index_vec::{Idx, IndexVec};

use crate::mask::Mask;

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

/// A set of small numbers. It spares tables that few ids use from being reset in full.
#[derive(Default)]
pub(crate) struct Bits {
    words: Vec<u64>,
}

impl Bits {
    /// Empties the set, and makes room for the numbers below `limit`.
    #[inline]
    pub fn reset(&mut self, limit: usize) {
        self.words.clear();
        self.words.resize(limit.div_ceil(64), 0);
    }

    #[inline(always)]
    pub fn insert(&mut self, number: usize) {
        self.words[number / 64] |= 1 << (number % 64);
    }

    #[inline(always)]
    pub fn contains(&self, number: usize) -> bool {
        self.words.get(number / 64).is_some_and(|word| word >> (number % 64) & 1 != 0)
    }

    /// The members, in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        ones(self.words.iter().copied())
    }
}

/// The positions of the set bits in a run of words.
#[inline]
pub(crate) fn ones(words: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    words.enumerate().flat_map(|(index, word)| Mask(word).map(move |bit| index * 64 + bit.index()))
}
