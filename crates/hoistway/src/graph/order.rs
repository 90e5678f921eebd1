//! Orders the vertices and estimates their frequencies, in one topological sweep.
//!
//! Arcs that leave a loop are held back until the loop is complete. That keeps the loop contiguous,
//! and lets its exits be scaled so that as much flows out of it as flowed in.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::NodeId;
use super::likelihood::Likelihood;
use super::nesting::Nesting;
use super::search::{ArcId, Search, VertexId};
use crate::ids::{Maybe, reset};
use crate::tuning;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub node: NodeId,
    pub frequency: f32,
    /// The arcs into the vertex whose flow is not yet known.
    waiting: u32,
    /// For the header of an open loop, its index in [`Order::open`].
    level: Option<u32>,
    next_ready: Maybe<VertexId>,
}

struct OpenLoop {
    header: Maybe<VertexId>,
    /// The flow into the loop.
    entries: f32,
    /// The frequency of the header, which no block of the loop itself exceeds.
    ceiling: f32,
    ready: Maybe<VertexId>,
    first_exit: usize,
}

#[derive(Default)]
pub(super) struct Order {
    pub sequence: IndexVec<NodeId, VertexId>,
    pub places: IndexVec<VertexId, Place>,
    pub flows: IndexVec<ArcId, f32>,
    /// The loops around the current vertex, the function's body first.
    open: Vec<OpenLoop>,
    exits: Vec<ArcId>,
}

impl Order {
    pub fn run(&mut self, search: &Search, nesting: &Nesting, likelihood: &Likelihood) {
        self.prepare(search, 0.0);
        let entry = VertexId::new(0);
        self.places[entry].frequency = 1.0;
        let (header, ready) = (Maybe::NONE, Maybe::some(entry));
        self.open.push(OpenLoop { header, entries: 1.0, ceiling: 1.0, ready, first_exit: 0 });
        while let Some(innermost) = self.open.last_mut() {
            let Some(vertex) = innermost.ready.get() else {
                self.close_loop(search, nesting);
                continue;
            };
            let place = &mut self.places[vertex];
            innermost.ready = place.next_ready;
            place.node = self.sequence.push(vertex);
            place.frequency = tuning::bounded(place.frequency.min(innermost.ceiling));
            if search.vertices[vertex].is_header {
                self.open_loop(vertex);
            }
            self.branch(search, nesting, likelihood, vertex);
        }
    }

    /// Takes the search's own order, in which loops may be mixed, and counts everything as equally
    /// frequent.
    pub fn adopt_reverse_postorder(&mut self, search: &Search) {
        self.prepare(search, 1.0);
        for &vertex in search.postorder.iter().rev() {
            self.places[vertex].node = self.sequence.push(vertex);
        }
    }

    #[inline]
    fn prepare(&mut self, search: &Search, frequency: f32) {
        self.sequence.clear();
        reset(&mut self.flows, search.arcs.len(), 1.0);
        self.places.clear();
        self.places.extend(search.vertices.iter().map(|vertex| Place {
            node: NodeId::new(0),
            frequency,
            waiting: vertex.arrivals,
            level: None,
            next_ready: Maybe::NONE,
        }));
    }

    fn open_loop(&mut self, header: VertexId) {
        let place = &mut self.places[header];
        let entries = place.frequency;
        place.frequency = tuning::bounded(entries * tuning::ITERATIONS);
        place.level = Some(self.open.len() as u32);
        self.open.push(OpenLoop {
            header: Maybe::some(header),
            entries,
            ceiling: place.frequency,
            ready: Maybe::NONE,
            first_exit: self.exits.len(),
        });
    }

    fn close_loop(&mut self, search: &Search, nesting: &Nesting) {
        let Some(closed) = self.open.pop() else { return };
        let Some(header) = closed.header.get() else { return };
        self.places[header].level = None;
        let exits = closed.first_exit..self.exits.len();
        let leaving: f32 = self.exits[exits.clone()].iter().map(|&arc| self.flows[arc]).sum();
        // A loop whose only exits are traps must not make them look ordinary.
        let scale = (closed.entries / leaving).min(tuning::ITERATIONS);
        for index in exits.rev() {
            let arc = self.exits[index];
            self.flows[arc] = tuning::bounded(self.flows[arc] * scale);
            self.release(search, nesting, arc);
        }
        self.exits.truncate(closed.first_exit);
    }

    /// Divides the frequency of `vertex` among its arcs, and passes it on.
    fn branch(
        &mut self,
        search: &Search,
        nesting: &Nesting,
        likelihood: &Likelihood,
        vertex: VertexId,
    ) {
        let arcs = search.vertices[vertex].outgoing.ids::<ArcId>();
        let home = self.open.last().and_then(|innermost| innermost.header.get());
        let leaves = |target: VertexId| {
            home.is_some() && Some(target) != home && nesting.enclosing[target].get() != home
        };
        let (mut total, mut first, mut best) = (0.0, None, 0.0);
        let mut bias = likelihood.ratings[vertex].bias;
        for id in arcs.clone() {
            let arc = &search.arcs[id];
            let target = &search.vertices[arc.target];
            let mut weight =
                if arc.goes_back { 1.0 } else { likelihood.ratings[arc.target].appeal };
            weight *= core::mem::replace(&mut bias, 1.0);
            weight *= if arc.cold { tuning::COLD } else { 1.0 };
            weight *= if leaves(arc.target) { tuning::LOOP_EXIT } else { 1.0 };
            self.flows[id] = weight;
            total += weight;
            // The likeliest arm goes first and so sets the pattern for the others. A dead end goes
            // before even that: left for last, it would stretch the intervals of its values.
            let rank = if target.outgoing.is_empty() { f32::MAX } else { weight };
            if rank > best {
                (first, best) = (Some(id), rank);
            }
        }
        let scale = self.places[vertex].frequency / total;
        for id in arcs.rev().filter(|&id| Some(id) != first).chain(first) {
            let arc = &search.arcs[id];
            self.flows[id] = tuning::bounded(self.flows[id] * scale);
            if leaves(arc.target) {
                self.exits.push(id);
            } else {
                self.release(search, nesting, id);
            }
        }
    }

    /// Adds an arc's flow to its target, which becomes ready with the last such arc.
    #[inline]
    fn release(&mut self, search: &Search, nesting: &Nesting, id: ArcId) {
        let arc = &search.arcs[id];
        if arc.goes_back {
            return;
        }
        self.places[arc.target].frequency += self.flows[id];
        self.places[arc.target].waiting -= 1;
        if self.places[arc.target].waiting == 0 {
            // Past a side entry, the target's own loop may be closed already.
            let level = match nesting.enclosing[arc.target].get() {
                Some(header) => self.places[header].level.unwrap_or(self.open.len() as u32 - 1),
                None => 0,
            };
            self.places[arc.target].next_ready =
                self.open[level as usize].ready.replace(arc.target);
        }
    }
}
