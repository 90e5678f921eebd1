//! Runs what Cranelift compiled, to compare register allocators.
