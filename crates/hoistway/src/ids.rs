//! Typed ids, and the small types that link one flat table to another.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Range;

use index_vec::{Idx, IndexVec};

/// Declares a `u32` index type that prints with the given format.
///
/// `index_vec`'s own macro also implements comparisons and arithmetic for `usize`. Those reach
/// every crate that links this one and break its type inference, as they do in `wasmtime-wasi`.
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        #[allow(dead_code, reason = "few private ids need every method")]
        impl $name {
            /// The id with this number, which must fit in 32 bits.
            #[inline]
            $visibility const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The id with this number.
            #[inline]
            $visibility const fn from_raw(number: u32) -> Self {
                Self(number)
            }

            /// Its number, as an index.
            #[inline]
            $visibility const fn index(self) -> usize {
                self.0 as usize
            }

            /// Its number.
            #[inline]
            $visibility const fn raw(self) -> u32 {
                self.0
            }
        }

        impl index_vec::Idx for $name {
            #[inline]
            fn from_usize(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self::new(index)
            }
        }

        impl core::ops::Add<usize> for $name {
            type Output = Self;

            #[inline]
            fn add(self, count: usize) -> Self {
                Self(self.0.wrapping_add(count as u32))
            }
        }

        impl core::ops::Sub<usize> for $name {
            type Output = Self;

            #[inline]
            fn sub(self, count: usize) -> Self {
                Self(self.0.wrapping_sub(count as u32))
            }
        }

        impl core::ops::AddAssign<usize> for $name {
            #[inline]
            fn add_assign(&mut self, count: usize) {
                *self = *self + count;
            }
        }

        impl PartialEq<usize> for $name {
            #[inline]
            fn eq(&self, number: &usize) -> bool {
                self.index() == *number
            }
        }

        impl PartialOrd<usize> for $name {
            #[inline]
            fn partial_cmp(&self, number: &usize) -> Option<core::cmp::Ordering> {
                self.index().partial_cmp(number)
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(formatter, $format, self.0)
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, formatter)
            }
        }
    };
}
pub(crate) use id;

id!(
    /// A basic block of a [`Function`](crate::Function).
    pub Block, "block{}"
);
id!(
    /// An instruction of a [`Function`](crate::Function).
    pub Inst, "inst{}"
);
id!(
    /// A control-flow edge of a [`Function`](crate::Function).
    pub Edge, "edge{}"
);
id!(
    /// A spill slot, named by its lowest unit in the frame.
    pub Slot, "slot{}"
);

/// A half-open run of entries in a flat table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn ids<I: Idx>(self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone {
        self.range().map(I::from_usize)
    }
}

/// An optional id in four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Maybe<I>(u32, PhantomData<I>);

impl<I: Idx> Maybe<I> {
    pub const NONE: Self = Self(u32::MAX, PhantomData);

    #[inline]
    pub fn some(id: I) -> Self {
        Self(id.index() as u32, PhantomData)
    }

    #[inline]
    pub fn get(self) -> Option<I> {
        (self.0 != u32::MAX).then(|| I::from_usize(self.0 as usize))
    }

    /// The id's index or, for none, one that no table reaches.
    #[inline]
    pub fn index_or_max(self) -> usize {
        self.0 as usize
    }

    /// Makes `id` the head of the linked list that starts here, and returns the old head.
    #[inline]
    pub fn replace(&mut self, id: I) -> Self {
        core::mem::replace(self, Self::some(id))
    }

    /// The linked list that starts here and goes on through `next`.
    #[inline]
    pub fn chain(self, next: impl Fn(I) -> Self) -> impl Iterator<Item = I> {
        core::iter::successors(self.get(), move |&id| next(id).get())
    }
}

impl<I: Idx> Default for Maybe<I> {
    fn default() -> Self {
        Self::NONE
    }
}

/// An id with a weight that is not negative. The heaviest sorts first, and then the lowest id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranked<I>(u64, PhantomData<I>);

impl<I: Idx> Ranked<I> {
    #[inline]
    pub fn new(weight: f32, id: I) -> Self {
        Self(u64::from(!weight.to_bits()) << 32 | id.index() as u64, PhantomData)
    }

    #[inline]
    pub fn id(self) -> I {
        I::from_usize(self.0 as u32 as usize)
    }

    #[inline]
    pub fn weight(self) -> f32 {
        f32::from_bits(!(self.0 >> 32) as u32)
    }
}

/// Refills `table` with `length` copies of `value`, keeping its memory.
#[inline]
pub(crate) fn reset<I: Idx, T: Clone>(table: &mut IndexVec<I, T>, length: usize, value: T) {
    table.clear();
    table.resize(length, value);
}

/// Makes `table` at least `length` long, for entries that are written before they are read.
#[inline]
pub(crate) fn grow<I: Idx, T: Clone>(table: &mut IndexVec<I, T>, length: usize, filler: T) {
    if table.len() < length {
        table.resize(length, filler);
    }
}

/// Appends `item` if `condition` holds, without a branch on it that could be mispredicted.
#[inline(always)]
pub(crate) fn push_if<T: Copy>(list: &mut Vec<T>, item: T, condition: bool) {
    let length = list.len();
    list.push(item);
    list.truncate(length + usize::from(condition));
}
