//! Guesses from a block's shape how likely a branch is to choose it.

use crate::survey::Survey;
use crate::{Block, Function, tuning};

/// How ordinary it is to run `block` and then the best of its successors, whose outlook is
/// `onward`: 1 as a rule, and near 0 for what is cold or must end in a trap.
#[inline]
pub(super) fn outlook(
    function: &Function,
    survey: &Survey,
    block: Block,
    onward: Option<f32>,
) -> f32 {
    if function.is_cold(block) {
        return tuning::COLD;
    }
    onward.unwrap_or_else(|| exit_outlook(function, survey, block))
}

/// A trap cannot be told from a return without values, so this goes by the surroundings.
fn exit_outlook(function: &Function, survey: &Survey, block: Block) -> f32 {
    let mut backwards = function.block_instructions(block).rev();
    if backwards.next().is_some_and(|exit| !function.operands(exit).is_empty()) {
        1.0
    } else if survey.returns_values {
        tuning::COLD
    } else if backwards.next().is_some_and(|inst| function.has_clobbers(inst)) {
        tuning::CALL_THEN_EXIT
    } else {
        1.0
    }
}

/// The weight of a branch arm that starts with `block`, for what the block itself does.
#[inline]
pub(super) fn appeal(function: &Function, survey: &Survey, block: Block) -> f32 {
    let facts = survey.blocks[block];
    let calls = if facts.calls && facts.entries == 1 { tuning::CALLING_ARM } else { 1.0 };
    let returns = if function.edges(block).len() == 0 { tuning::RETURNING_ARM } else { 1.0 };
    calls * returns
}
