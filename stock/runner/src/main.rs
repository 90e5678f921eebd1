//! The runner of `hoistway-engine` on upstream regalloc2.

fn main() {}
