//! The drop-in, as its clients see it.

#[path = "../common/mod.rs"]
mod common;

mod checker;
mod context;
mod cranelift;
mod malformed;
mod reported;
mod serialize;
mod types;

use common::Inexpressible;

/// Declares a test for each function that both algorithms must allocate correctly.
macro_rules! allocates {
    ($($(#[$doc:meta])* $name:ident: $text:expr,)*) => {
        $($(#[$doc])* #[test] fn $name() { crate::common::allocate(&$text); })*
    };
}
pub(crate) use allocates;
