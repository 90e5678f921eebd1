//! Typed ids, and the span that links one flat table to another.

use core::ops::Range;

/// Declares a `u32` index type that prints with the given format.
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $format:literal) => {
        index_vec::define_index_type! {
            $(#[$doc])*
            #[derive(Default)]
            $visibility struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
            DEBUG_FORMAT = $format;
            DISPLAY_FORMAT = $format;
        }
    };
}
#[allow(unused_imports)]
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
}
