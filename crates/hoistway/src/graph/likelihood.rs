//! Guesses from a block's shape how likely a branch is to choose it.

use index_vec::IndexVec;

use super::search::{Search, Vertex, VertexId};
use crate::ids::reset;
use crate::survey::Survey;
use crate::{Block, Function, tuning};

#[derive(Clone, Copy)]
pub(super) struct Rating {
    /// The weight of an arm that goes forward to the vertex.
    pub appeal: f32,
    /// The extra weight of the vertex's own first arm.
    pub bias: f32,
    /// How ordinary the best way on from here is: near zero if all of them trap or are cold.
    outlook: f32,
    /// Whether every way on from here meets a call before it meets another path.
    must_call: bool,
}

#[derive(Default)]
pub(super) struct Likelihood {
    pub ratings: IndexVec<VertexId, Rating>,
}

impl Likelihood {
    pub fn run(&mut self, function: &Function, survey: &Survey, search: &Search) {
        // This is how a header looks from its latches, which are rated first.
        let ordinary = Rating { appeal: 1.0, bias: 1.0, outlook: 1.0, must_call: false };
        reset(&mut self.ratings, search.vertices.len(), ordinary);
        for &id in &search.postorder {
            self.ratings[id] = self.rate(function, survey, search, &search.vertices[id]);
        }
    }

    #[inline]
    fn rate(
        &self,
        function: &Function,
        survey: &Survey,
        search: &Search,
        vertex: &Vertex,
    ) -> Rating {
        let Vertex { block, outgoing, .. } = *vertex;
        let (mut outlook, mut all_call) = (0.0, !outgoing.is_empty());
        for arc in &search.arcs.raw[outgoing.range()] {
            let target = &self.ratings[arc.target];
            outlook = if target.outlook > outlook { target.outlook } else { outlook };
            all_call &= target.must_call;
        }
        if function.is_cold(block) {
            outlook = tuning::COLD;
        } else if outgoing.is_empty() {
            outlook = exit_outlook(function, survey, block);
        }
        let facts = survey.blocks[block];
        let must_call = facts.entries == 1 && (facts.calls || all_call);
        let bias = if outgoing.len() == 2 { first_arm(function, block) } else { 1.0 };
        Rating { appeal: appeal(vertex, outlook, must_call), bias, outlook, must_call }
    }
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

/// An arm that skips ahead to a merge is favoured: if the guess is wrong, the copies that it causes
/// are few beside the arm that ran.
#[inline]
fn appeal(target: &Vertex, outlook: f32, must_call: bool) -> f32 {
    let calls = if must_call { tuning::CALLING_ARM } else { 1.0 };
    let skips = if target.arrivals > 1 && !target.is_header { tuning::SKIPPING_ARM } else { 1.0 };
    outlook * calls * skips
}

/// The extra weight of the first arm of `block`. A value that is tested on its own, by the branch
/// or against itself just before, is seldom zero.
#[inline]
fn first_arm(function: &Function, block: Block) -> f32 {
    let mut backwards =
        function.block_instructions(block).rev().map(|inst| function.operands(inst));
    let tests_one = matches!(backwards.next(), Some([_]))
        || matches!(backwards.next(), Some([left, right]) if left == right);
    if tests_one { tuning::NONZERO_ARM } else { 1.0 }
}
