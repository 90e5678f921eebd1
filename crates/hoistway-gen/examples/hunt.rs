//! Runs seeds through the allocator and the checker, and prints each kind of failure, reduced.
//! It builds in seconds, so it suits work on the allocator; `cargo xtask fuzz` tests far more.
//!
//! `hunt SEEDS [FEATURES]`, where FEATURES is `cranelift`, `regalloc2`, `copies`, or flags to leave
//! out such as `'SUBSET|STACK'`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use hoistway::{Allocator, Effort};
use hoistway_gen::{Features, allocate_checked, generate, generate_copies, reduce, seeded_bytes};
use hoistway_text::Document;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let seeds: u64 = arguments.next().ok_or("usage: hunt SEEDS [FEATURES]")?.parse()?;
    let features = match arguments.next().unwrap_or_default().as_str() {
        "copies" => None,
        "cranelift" => Some(Features::CRANELIFT),
        "regalloc2" => Some(Features::REGALLOC2),
        flags => Some(!bitflags::parser::from_str::<Features>(flags).map_err(|e| e.to_string())?),
    };
    let run = |document: &Document, effort| {
        allocate_checked(&mut Allocator::default(), document, effort).err()
    };
    let size = |document: &Document| document.function.all_operands().len();
    let mut kinds: BTreeMap<String, (u64, Effort, Document)> = BTreeMap::new();
    for seed in 0..seeds {
        let bytes = seeded_bytes(seed);
        let case = features.map_or_else(|| generate_copies(&bytes), |it| generate(&bytes, it));
        let effort = if seed % 3 == 0 { Effort::Quick } else { Effort::Full };
        let Some(failure) = run(&case.document, effort) else { continue };
        let kind = kinds.entry(failure.signature()).or_insert((0, effort, case.document.clone()));
        kind.0 += 1;
        if size(&case.document) < size(&kind.2) {
            (kind.1, kind.2) = (effort, case.document);
        }
    }
    for (signature, (count, effort, document)) in &kinds {
        let same = |it: &Document| run(it, *effort).is_some_and(|it| it.signature() == *signature);
        let mut reduced = reduce(document, same);
        let failure = run(&reduced, *effort).ok_or("the failure does not repeat")?;
        reduced.allocation = failure.allocation.map(|allocation| *allocation);
        println!(
            "# {count} times, {effort:?}: {}\n{reduced}",
            failure.message.replace('\n', "\n# ")
        );
    }
    println!("# {} of {seeds} seeds failed", kinds.values().map(|kind| kind.0).sum::<u64>());
    Ok(ExitCode::from(u8::from(!kinds.is_empty())))
}
