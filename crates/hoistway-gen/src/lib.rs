//! Functions and machines for testing register allocators, and a reducer for those that fail.
//!
//! Every byte string stands for a valid function whose operands can all be satisfied, so any error
//! from an allocator is the allocator's fault.
//!
//! ```
//! use hoistway_gen::{Features, generate, seeded_bytes};
//!
//! let case = generate(&seeded_bytes(7), Features::CRANELIFT);
//! assert!(Features::CRANELIFT.contains(case.features));
//! println!("{}", case.document);
//! ```

#![forbid(unsafe_code)]

mod constrain;
mod copies;
mod dice;
mod draft;
mod features;
mod graph;
mod machine;
mod marks;
mod mutate;
mod property;
mod reduce;
pub mod shapes;
mod ssa;
mod values;

use hoistway::{Class, Inst, Label, Value};
use hoistway_text::Document;

pub use copies::generate_copies;
pub use dice::seeded_bytes;
pub use features::Features;
pub use mutate::generate_damaged;
pub use property::{Failure, allocate_checked, catch_panic};
pub use reduce::{reduce, reduce_while};
pub use ssa::check_ssa;

use dice::Dice;
use draft::Draft;

/// A generated function and its machine.
pub struct Case {
    /// The function and the machine.
    pub document: Document,
    /// The features that really occur in them.
    pub features: Features,
}

/// The function and machine that `bytes` stand for, using only `allowed` features.
///
/// Each case uses a random part of those, since features crowd each other out. Most cases are
/// small, and a few have thousands of operands.
pub fn generate(bytes: &[u8], allowed: Features) -> Case {
    let dice = &mut Dice::new(bytes, allowed);
    let mut target = machine::generate(dice);
    let graph = graph::generate(dice);
    let (mut draft, values) = values::generate(dice, &graph, &target);
    for block in 0..draft.blocks.len() {
        for index in 0..draft.blocks[block].instructions.len() {
            let instruction = &mut draft.blocks[block].instructions[index];
            constrain::constrain(dice, &target, instruction, &mut draft.subsets);
        }
    }
    draft.allow_repeated_defs = dice.used().contains(Features::REPEATED_DEFS);
    weigh_blocks(dice, &mut draft);
    order_blocks(dice, &mut draft, graph.natural_order());
    add_labels(dice, &mut draft, &values);
    marks::add(dice, &mut draft, &mut target.machine, &values);
    let mut document = Document::new(target.machine, draft.to_function());
    document.slots_named_by_last = dice.roll(Features::SLOTS_NAMED_BY_LAST, 2);
    Case { document, features: dice.used() }
}

fn weigh_blocks(dice: &mut Dice, draft: &mut Draft) {
    const EXTREMES: [f32; 7] = [0.0, -1.0, 1e-40, 1e30, f32::MAX, f32::INFINITY, f32::NAN];
    let weighted = dice.roll(Features::FREQUENCIES, 1);
    for block in &mut draft.blocks {
        block.cold = dice.roll(Features::COLD_BLOCKS, 4);
        if weighted && !dice.one_in(64) {
            let extreme = dice.roll(Features::EXTREME_FREQUENCIES, 3);
            let ordinary = (dice.below(64) as f32 / 4.0).powi(3);
            block.frequency = Some(if extreme { dice.pick(&EXTREMES) } else { ordinary });
        }
    }
}

fn order_blocks(dice: &mut Dice, draft: &mut Draft, mut order: Vec<usize>) {
    if dice.roll(Features::SHUFFLED_BLOCKS, 1) {
        dice.shuffle(&mut order);
    }
    draft.select_blocks(&order);
    draft.layout.sort_unstable();
    if dice.roll(Features::SHUFFLED_LAYOUT, 1) {
        dice.shuffle(&mut draft.layout);
    }
}

fn add_labels(dice: &mut Dice, draft: &mut Draft, values: &[Value]) {
    if values.is_empty() || !dice.roll(Features::LABELS, 1) {
        return;
    }
    let count = draft.blocks.iter().map(|block| block.instructions.len()).sum::<usize>();
    let undefined = Value::new(values[values.len() - 1].number() + 1, Class::Int);
    for label in 0..=dice.below(6) as u32 {
        let mut start = dice.below(count);
        while start < count {
            let end = start + 1 + dice.below(count - start);
            let is_odd = dice.roll(Features::ODD_LABELS, 4);
            let value = if is_odd && dice.one_in(2) { undefined } else { dice.pick(values) };
            let first = Inst::new(if is_odd { dice.below(end + 1) } else { start });
            draft.labels.push(Label { label, value, start: first, end: Inst::new(end) });
            start = end + dice.below(3);
        }
    }
    draft.labels.sort_by_key(|label| label.value);
}
