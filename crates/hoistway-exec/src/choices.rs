//! Turns a byte string into a generator's decisions.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;

/// Decisions that never fail. Zero bytes, and the end of the bytes, give the simplest answer:
/// the lowest number, the first item, or no. So a shorter input is a smaller program.
pub struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn number(&mut self, range: RangeInclusive<usize>) -> usize {
        let lowest = *range.start();
        self.0.int_in_range(range).unwrap_or(lowest)
    }

    /// An index into a list of `length` items, which must not be empty.
    pub fn index(&mut self, length: usize) -> usize {
        self.number(0..=length - 1)
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// Like [`Choices::pick`], for a list that may be empty.
    pub fn pick_any<T: Copy>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items = Vec::from_iter(items);
        (!items.is_empty()).then(|| self.pick(&items))
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.index(count) == count - 1
    }

    /// A number up to one of `limits`, so that large ones can be possible yet rare.
    pub fn up_to(&mut self, limits: &[usize]) -> usize {
        let limit = self.pick(limits);
        self.number(0..=limit)
    }

    pub fn bits(&mut self) -> u64 {
        self.0.arbitrary().unwrap_or(0)
    }

    /// The bytes that are left.
    pub fn rest(&mut self) -> &mut Unstructured<'a> {
        &mut self.0
    }
}

/// Stretches one seed into endless well-mixed words (SplitMix64), for data that steers nothing.
pub fn noise(mut seed: u64) -> impl FnMut() -> u64 {
    move || {
        seed = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

/// Random bytes that depend only on the seed.
pub fn seeded_case(seed: u64, length: usize) -> Vec<u8> {
    std::iter::repeat_with(noise(seed)).flat_map(u64::to_le_bytes).take(length).collect()
}
