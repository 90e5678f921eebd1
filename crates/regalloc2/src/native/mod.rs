//! The mapping between the client's types and the allocator's.

mod input;
mod target;
mod writer;

pub(crate) use input::Input;
pub use target::machine;
pub(crate) use writer::Writer;
