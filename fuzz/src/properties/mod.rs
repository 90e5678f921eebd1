//! The properties of level 1.

pub mod checker;
pub mod damaged;
pub mod differential;
mod execute;
pub mod native;
pub mod ssa;

use std::hash::BuildHasher;

use hoistway_text::Document;

/// The seed of the random choices that are made about `document`.
fn seed(document: &Document) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(&document.name)
}

/// The settings to test `document` with. A generated one has a name, which picks one of them, as new
/// functions find more than new settings do. A document without a name gets them all.
fn settings_for<'a, T>(document: &Document, all: &'a [T]) -> &'a [T] {
    match document.name {
        Some(_) => std::slice::from_ref(&all[(seed(document) >> 8) as usize % all.len()]),
        None => all,
    }
}
