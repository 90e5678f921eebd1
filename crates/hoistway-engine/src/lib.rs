//! Drives Wasmtime, whichever register allocator it was built with.

pub use wasmtime;
