//! Guesses from a block's shape how likely a branch is to choose it.

use super::search::Vertex;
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

/// The weight of a branch arm that goes forward to `target`. One that skips ahead to a merge is
/// favoured: if the guess is wrong, the copies that it causes are few beside the arm that ran.
#[inline]
pub(super) fn appeal(target: &Vertex) -> f32 {
    let calls = if target.must_call { tuning::CALLING_ARM } else { 1.0 };
    let skips = if target.arrivals > 1 && !target.is_header { tuning::SKIPPING_ARM } else { 1.0 };
    target.outlook * calls * skips
}

/// The extra weight of the first arm of `block`. A value that is tested on its own, by the branch
/// or against itself just before, is seldom zero.
#[inline]
pub(super) fn first_arm(function: &Function, block: Block) -> f32 {
    let mut backwards =
        function.block_instructions(block).rev().map(|inst| function.operands(inst));
    let tests_one = matches!(backwards.next(), Some([_]))
        || matches!(backwards.next(), Some([left, right]) if left == right);
    if tests_one { tuning::NONZERO_ARM } else { 1.0 }
}
