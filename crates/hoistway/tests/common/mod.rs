//! What the tests of single allocations share.

use hoistway::{Allocation, Allocator, EditKind, Effort, Error};
use hoistway_text::Document;

/// Allocates and checks `text`, whose lines may be separated by `;`.
pub fn allocate(text: &str) -> Result<Allocation, Error> {
    let Document { function, machine, .. } = text.replace(';', "\n").parse().unwrap();
    let allocation = Allocator::default().allocate(&function, &machine, Effort::Full)?.clone();
    assert_eq!(hoistway_check::check(&function, &machine, &allocation), Ok(()));
    Ok(allocation)
}

pub fn kinds(allocation: &Allocation) -> Vec<EditKind> {
    allocation.edits.iter().map(|edit| edit.kind()).collect()
}
