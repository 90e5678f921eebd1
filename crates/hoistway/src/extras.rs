//! Looks up what only the allocator's own API can say: recomputable values and unsplittable edges.
//!
//! - Input: the function, its graph and a stream.
//! - Output: constant-time queries.
//! - Cost: none for a function that has neither, as the tables then stay empty.

use index_vec::IndexVec;

use crate::graph::{Graph, LinkId, NodeId};
use crate::ids::reset;
use crate::stream::{Stream, Var};
use crate::{Function, Position};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Ordinary,
    Recomputable,
    PadParameter,
}

#[derive(Default)]
pub(crate) struct Extras {
    roles: IndexVec<Var, Role>,
    pads: IndexVec<NodeId, bool>,
}

impl Extras {
    #[inline]
    pub fn find(&mut self, function: &Function, graph: &Graph, stream: &Stream) {
        self.roles.clear();
        self.pads.clear();
        if !function.recomputable.is_empty() || !function.unsplittable.is_empty() {
            self.fill(function, graph, stream);
        }
    }

    #[cold]
    fn fill(&mut self, function: &Function, graph: &Graph, stream: &Stream) {
        reset(&mut self.roles, stream.variables.len(), Role::Ordinary);
        for var in function.recomputable.iter().filter_map(|&value| stream.find(value)) {
            self.roles[var] = Role::Recomputable;
        }
        for node in graph.nodes.indices() {
            let is_pad = graph.incoming(node).any(|link| is_rigid(function, graph, link));
            self.pads.push(is_pad);
            for parameter in stream.sections[node].parameters.ids::<Var>() {
                self.roles[parameter] = if is_pad { Role::PadParameter } else { Role::Ordinary };
            }
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pads.is_empty()
    }

    #[inline]
    pub fn is_recomputable(&self, var: Var) -> bool {
        self.roles.get(var) == Some(&Role::Recomputable)
    }

    /// Whether `var` may share a slot with a parameter that it is passed to.
    #[inline]
    pub fn may_share_slot(&self, var: Var) -> bool {
        self.roles.get(var).is_none_or(|&role| role == Role::Ordinary)
    }

    /// Whether a rigid link enters `node`, which must then start with everything in memory.
    #[inline]
    pub fn is_pad(&self, node: NodeId) -> bool {
        self.pads.get(node) == Some(&true)
    }
}

/// Whether the copies of `link` would need a block of their own, which it cannot have.
pub(crate) fn is_rigid(function: &Function, graph: &Graph, link: LinkId) -> bool {
    let (_, position) = graph.site(function, link);
    matches!(position, Position::Edge(edge) if function.unsplittable.contains(&edge))
}
