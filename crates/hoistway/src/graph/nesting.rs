//! The loop forest, by Tarjan's method: innermost first, each loop is flooded backwards from its
//! latches and then collapsed into its header. Side entries are skipped, so each arc is followed
//! once even in an irreducible graph.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::search::{Search, VertexId};
use crate::ids::{Maybe, reset};
use crate::sets::Sets;

#[derive(Default)]
pub(super) struct Nesting {
    /// The header of the innermost loop around each vertex; for a header, around its own loop.
    pub enclosing: IndexVec<VertexId, Maybe<VertexId>>,
    collapsed: Sets<VertexId>,
    frontier: Vec<VertexId>,
}

impl Nesting {
    /// Returns whether the graph is reducible.
    pub fn run(&mut self, search: &Search) -> bool {
        reset(&mut self.enclosing, search.vertices.len(), Maybe::NONE);
        if !search.has_cycles {
            return true;
        }
        self.collapsed.reset(search.vertices.len());
        let mut reducible = true;
        for (header, vertex) in search.vertices.iter_enumerated().rev() {
            if vertex.is_header {
                reducible &= self.flood(search, header);
            }
        }
        reducible
    }

    /// Returns whether the loop has no side entry.
    fn flood(&mut self, search: &Search, header: VertexId) -> bool {
        let mut single_entry = true;
        let latches = search.incoming(header).filter(|arc| arc.goes_back);
        self.frontier.extend(latches.map(|arc| arc.source));
        while let Some(vertex) = self.frontier.pop() {
            let member = self.collapsed.find(vertex);
            if !search.descends_from(member, header) {
                single_entry = false;
            } else if member != header {
                self.enclosing[member] = Maybe::some(header);
                self.collapsed.attach(member, header);
                self.frontier.extend(search.incoming(member).map(|arc| arc.source));
            }
        }
        single_entry
    }
}
