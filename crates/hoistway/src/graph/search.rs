//! A depth-first search that numbers the reachable blocks and folds those that only jump on.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::ids::{Maybe, Span, id, reset};
use crate::survey::Survey;
use crate::{Block, Edge, Function};

id!(
    /// A reachable block, numbered in preorder.
    pub(super) VertexId, "vertex{}"
);
id!(pub(super) ArcId, "arc{}");

pub(super) struct Vertex {
    pub block: Block,
    pub parent: VertexId,
    /// The highest number in the vertex's subtree. None while the search is inside it.
    last_descendant: Maybe<VertexId>,
    pub outgoing: Span,
    incoming: Maybe<ArcId>,
    /// The number of incoming arcs that do not go back.
    pub arrivals: u32,
    /// Whether some arc goes back to this vertex.
    pub is_header: bool,
}

pub(super) struct Arc {
    pub source: VertexId,
    pub target: VertexId,
    pub edge: Edge,
    pub forwarder: Maybe<Block>,
    /// Whether the target is an ancestor of the source, or the source itself.
    pub goes_back: bool,
    /// Whether a folded block is marked cold.
    pub cold: bool,
    next_incoming: Maybe<ArcId>,
}

#[derive(Default)]
pub(super) struct Search {
    pub vertices: IndexVec<VertexId, Vertex>,
    pub arcs: IndexVec<ArcId, Arc>,
    /// The vertices in the order in which the search left them.
    pub postorder: Vec<VertexId>,
    /// Whether some arc goes back.
    pub has_cycles: bool,
    /// For a folded block, the source of its arc.
    vertex_of: IndexVec<Block, Maybe<VertexId>>,
    /// The current path, with the arcs that each vertex has yet to follow.
    path: Vec<(VertexId, Span)>,
}

impl Search {
    pub fn run(&mut self, function: &Function, survey: &Survey) {
        self.vertices.clear();
        self.arcs.clear();
        self.postorder.clear();
        self.has_cycles = false;
        reset(&mut self.vertex_of, function.blocks().len(), Maybe::NONE);
        self.discover(function, survey, function.entry, VertexId::new(0));
        while let Some((vertex, remaining)) = self.path.last_mut() {
            let source = *vertex;
            if remaining.is_empty() {
                self.path.pop();
                self.postorder.push(source);
                self.vertices[source].last_descendant = Maybe::some(self.vertices.last_idx());
                continue;
            }
            // Following the last arc first leaves the arms in their own order in reverse postorder.
            remaining.end -= 1;
            let id = ArcId::from_raw(remaining.end);
            let block = function.target(self.arcs[id].edge);
            let known = self.vertex_of[block].get();
            let target = known.unwrap_or_else(|| self.discover(function, survey, block, source));
            let (arc, vertex) = (&mut self.arcs[id], &mut self.vertices[target]);
            arc.target = target;
            arc.goes_back = known.is_some() && vertex.last_descendant.get().is_none();
            arc.next_incoming = vertex.incoming.replace(id);
            vertex.is_header |= arc.goes_back;
            self.has_cycles |= arc.goes_back;
            vertex.arrivals += u32::from(!arc.goes_back);
        }
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.vertex_of[block].get().is_some()
    }

    pub fn reaches_all(&self) -> bool {
        !self.vertex_of.contains(&Maybe::NONE)
    }

    #[inline]
    pub fn incoming(&self, vertex: VertexId) -> impl Iterator<Item = &Arc> {
        let arcs = self.vertices[vertex].incoming.chain(|arc| self.arcs[arc].next_incoming);
        arcs.map(|arc| &self.arcs[arc])
    }

    #[inline]
    pub fn descends_from(&self, vertex: VertexId, ancestor: VertexId) -> bool {
        ancestor <= vertex && Some(vertex) <= self.vertices[ancestor].last_descendant.get()
    }

    #[inline(always)]
    fn discover(
        &mut self,
        function: &Function,
        survey: &Survey,
        block: Block,
        parent: VertexId,
    ) -> VertexId {
        let source = self.vertices.next_idx();
        self.vertex_of[block] = Maybe::some(source);
        let first = self.arcs.len();
        for mut edge in function.edges(block) {
            let (mut forwarder, mut cold) = (Maybe::NONE, false);
            while let Some(onward) = sole_jump(function, survey, function.target(edge)) {
                let folded = function.target(edge);
                self.vertex_of[folded] = Maybe::some(source);
                cold |= function.is_cold(folded);
                (forwarder, edge) = (Maybe::some(folded), onward);
            }
            let (target, next_incoming) = (source, Maybe::NONE);
            let goes_back = false;
            self.arcs.push(Arc { source, target, edge, forwarder, goes_back, cold, next_incoming });
        }
        let outgoing = Span::new(first, self.arcs.len());
        self.path.push((source, outgoing));
        self.vertices.push(Vertex {
            block,
            parent,
            last_descendant: Maybe::NONE,
            outgoing,
            incoming: Maybe::NONE,
            arrivals: 0,
            is_header: false,
        })
    }
}

/// The edge out of `block`, if the block has one way in and does nothing but jump.
#[inline]
fn sole_jump(function: &Function, survey: &Survey, block: Block) -> Option<Edge> {
    let facts = survey.blocks[block];
    if facts.only_jumps & (facts.entries == 1) { function.edges(block).next() } else { None }
}
