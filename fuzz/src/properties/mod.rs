//! The properties of level 1.

pub mod checker;
pub mod damaged;
pub mod differential;
mod execute;
pub mod native;

use std::hash::BuildHasher;

use hoistway_text::Document;

/// The seed of the random choices that are made about `document`.
fn seed(document: &Document) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(&document.name)
}
