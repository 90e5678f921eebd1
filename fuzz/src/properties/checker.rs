//! The checker rejects every damaged allocation that goes wrong on the abstract machine.

use fastrand::Rng;
use hoistway::{Action, Allocation, Allocator, Effort, Location, Register, Slot};
use hoistway_gen::{Failure, allocate_checked, catch_panic};
use hoistway_text::Document;

use super::execute::execute;
use crate::report::{Blame, Log};

const ATTEMPTS: usize = 3;

pub fn test(documents: &[Document], log: &mut Log) {
    for document in documents {
        if let Err(failure) = damage_and_check(document, log) {
            log.fail(Blame::Hoistway, "Hoistway", document, failure);
        }
    }
}

fn damage_and_check(document: &Document, log: &mut Log) -> Result<(), Failure> {
    let mut allocator = Allocator::default();
    let right = allocate_checked(&mut allocator, document, Effort::Full)?;
    let mut random = Rng::with_seed(super::seed(document));
    for _ in 0..ATTEMPTS {
        let mut damaged = right.clone();
        damage(&mut damaged, document, &mut random);
        let check = || hoistway_check::check(&document.function, &document.machine, &damaged);
        if catch_panic(check)?.is_err() {
            log.tally.count("damage rejected", 1);
        } else if let Err(failure) = execute(document, &damaged) {
            let message = format!("the checker accepts a wrong allocation: {}", failure.message);
            return Err(Failure { message, ..failure });
        } else {
            log.tally.count("damage harmless", 1);
            log.tally.executed += 1;
        }
    }
    Ok(())
}

fn damage(allocation: &mut Allocation, document: &Document, random: &mut Rng) {
    let Allocation { locations, edits, frame_size, .. } = allocation;
    let index = random.usize(..edits.len().max(1));
    let other = |register: &mut Register, random: &mut Rng| {
        let others = document.machine.allocatable.of_class(register.class());
        *register = random.choice(others.collect::<Vec<_>>()).unwrap_or(*register);
    };
    if let Some(Action::Swap(_, to) | Action::Recompute { to, .. }) =
        edits.get_mut(index).map(|edit| &mut edit.action)
        && random.bool()
    {
        return other(to, random);
    }
    match random.u8(..6) {
        0 if !edits.is_empty() => drop(edits.remove(index)),
        1 if index + 1 < edits.len() => {
            let (first, second) = (edits[index].position, edits[index + 1].position);
            edits.swap(index, index + 1);
            (edits[index].position, edits[index + 1].position) = (first, second);
        }
        2 if index + 1 < edits.len() => edits[index].position = edits[index + 1].position,
        _ => {
            let ends = edits.iter_mut().flat_map(|edit| match &mut edit.action {
                Action::Copy { from, to } => vec![from, to],
                _ => Vec::new(),
            });
            match random.choice(locations.iter_mut().chain(ends).collect::<Vec<_>>()) {
                Some(Location::Slot(slot)) => *slot = Slot::from_raw(random.u32(..=*frame_size)),
                Some(Location::Register(register)) => other(register, random),
                None => {}
            }
        }
    }
}
