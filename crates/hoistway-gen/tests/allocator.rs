//! Seeded runs of generator, allocator and checker. `cargo xtask fuzz` runs far more.

use hoistway::{Allocator, Effort};
use hoistway_gen::{
    Case, Features, allocate_checked, check_ssa, generate, generate_copies, reduce, seeded_bytes,
};
use hoistway_text::Document;

const EFFORTS: [Effort; 2] = [Effort::Full, Effort::Quick];

/// Panics with the reduced function if one of the cases is not allocated correctly.
fn assert_correct(seeds: u64, generate: impl Fn(&[u8]) -> Case) {
    for seed in 0..seeds {
        let document = generate(&seeded_bytes(seed)).document;
        for effort in EFFORTS {
            let failure = |document: &Document| {
                allocate_checked(&mut Allocator::default(), document, effort).err()
            };
            if let Some(first) = failure(&document) {
                let same = |it: &Document| {
                    failure(it).is_some_and(|it| it.signature() == first.signature())
                };
                panic!("seed {seed}, {effort:?}: {}\n{}", first.message, reduce(&document, same));
            }
        }
    }
}

#[test]
fn functions_like_cranelifts_are_allocated_correctly() {
    assert_correct(500, |bytes| generate(bytes, Features::CRANELIFT));
}

#[test]
fn functions_with_every_feature_are_allocated_correctly() {
    assert_correct(1000, |bytes| generate(bytes, Features::all()));
}

#[test]
fn parallel_copies_are_resolved_correctly() {
    assert_correct(500, generate_copies);
}

#[test]
fn parallel_copies_are_resolved_correctly_with_swaps() {
    assert_correct(300, |bytes| {
        let mut case = generate_copies(bytes);
        case.document.machine.swaps = [true; 3];
        case
    });
}

#[test]
fn functions_compute_the_same_in_ssa_form() {
    let (mut refused, mut parameters) = (0, 0);
    for seed in 0..1000 {
        let document = generate(&seeded_bytes(seed), Features::all()).document;
        match check_ssa(&document, seed) {
            Ok(Some(count)) => parameters += count,
            Ok(None) => refused += 1,
            Err(failure) => panic!("seed {seed}: {}", failure.message),
        }
    }
    assert!((30..500).contains(&refused) && parameters > 1000, "{refused}, {parameters}");
}

#[test]
fn history_never_changes_an_allocation() {
    let mut reused = Allocator::default();
    for seed in 0..300 {
        let Document { function, machine, .. } =
            generate(&seeded_bytes(seed), Features::all()).document;
        let effort = EFFORTS[seed as usize % 2];
        let expected = Allocator::default().allocate(&function, &machine, effort).unwrap().clone();
        assert_eq!(reused.allocate(&function, &machine, effort), Ok(&expected), "seed {seed}");
    }
}

#[test]
fn allocations_print_and_parse() {
    let mut allocator = Allocator::default();
    for seed in 0..300 {
        let features = Features::all() - Features::EXTREME_FREQUENCIES;
        let mut document = generate(&seeded_bytes(seed), features).document;
        let allocation = allocator.allocate(&document.function, &document.machine, Effort::Full);
        document.allocation = Some(allocation.unwrap().clone());
        assert_eq!(document.to_string().parse(), Ok(document));
    }
}
