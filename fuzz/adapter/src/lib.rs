//! Presents a document to upstream regalloc2 and to the drop-in, as a client of their API would.
//!
//! The two have the same API in distinct types, so one source file is compiled against each. It
//! shares no code with the drop-in's own mapping, which it helps to test.

#![forbid(unsafe_code)]
#![allow(clippy::duplicate_mod, reason = "the client is compiled once for each API")]

/// The client of the regalloc2 that is published on crates.io.
#[path = "."]
pub mod upstream {
    pub use ::upstream as api;
    pub use client::Client;
    mod client;
}

/// The client of Hoistway's `regalloc2` package.
#[path = "."]
pub mod dropin {
    pub use ::dropin as api;
    pub use client::Client;
    mod client;
}

/// Something that one side's types can say and the other's cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot convert {0}")]
pub struct Inexpressible(pub &'static str);
