//! What the tests of single allocations share.

#![allow(dead_code, reason = "each test program uses only some of these")]

use hoistway::{Allocation, Allocator, EditKind, Effort, Error};
use hoistway_text::Document;

/// Allocates and checks `text`, whose lines may be separated by `;`.
pub fn allocate(text: &str) -> Result<Allocation, Error> {
    allocate_with(Effort::Full, text)
}

pub fn parse(text: &str) -> Document {
    text.replace(';', "\n").parse().unwrap()
}

pub fn allocate_with(effort: Effort, text: &str) -> Result<Allocation, Error> {
    let Document { function, machine, .. } = parse(text);
    let allocation = Allocator::default().allocate(&function, &machine, effort)?.clone();
    assert_eq!(hoistway_check::check(&function, &machine, &allocation), Ok(()));
    Ok(allocation)
}

pub fn kinds(allocation: &Allocation) -> Vec<EditKind> {
    allocation.edits.iter().map(|edit| edit.kind()).collect()
}
