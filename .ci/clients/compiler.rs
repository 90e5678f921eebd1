//! A client of the allocator itself, with a function that needs exactly one move.

use hoistway::{Allocator, Effort};
use hoistway_text::Document;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = "machine p0-p1 \n block0: \n op def v0:p0 \n return v0:p1";
    let Document { function, machine, .. } = text.parse()?;
    let mut allocator = Allocator::default();
    let allocation = allocator.allocate(&function, &machine, Effort::Full)?;
    hoistway_check::check(&function, &machine, allocation)?;
    assert_eq!(allocation.edits.len(), 1);
    Ok(())
}
