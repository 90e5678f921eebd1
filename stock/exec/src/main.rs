//! The runner of `hoistway-exec` on upstream regalloc2.

fn main() {}
