//! The largest input that the allocator accepts. Anything larger gets
//! [`Error::TooLarge`](crate::Error::TooLarge) before any work is done.

/// The most instructions, the most blocks and the most edges in a function.
pub const INSTRUCTIONS: usize = 1 << 29;

/// The most operands, block parameters and branch arguments in a function, all together.
pub const MENTIONS: usize = 1 << 30;

/// The most units in a frame. Only this limit can be met after work has begun.
pub const FRAME_UNITS: usize = u32::MAX as usize;
