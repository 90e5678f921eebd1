//! The allocator's own view of control flow.
//!
//! - Input: a surveyed function.
//! - Output: a [`Graph`] of the reachable blocks. A block that only jumps on is folded into the
//!   link through it, which removes about a third of Cranelift's blocks from every later phase.
//! - Invariant: a node follows all its predecessors except those that reach it by a back link, and
//!   each back link lies within a loop, which is a run of nodes that starts at the link's target.
//! - Cost: O(E log B) for dominators, near linear for the rest.

mod dominators;
mod likelihood;
mod nesting;
mod order;
mod search;

use index_vec::IndexVec;

use crate::ids::{Maybe, Span, id};
use crate::survey::Survey;
use crate::{Block, Edge, Effort, Function, Inst, Position, tuning};
use dominators::{Dominance, Dominators};
use likelihood::Likelihood;
use nesting::Nesting;
use order::Order;
use search::Search;

id!(
    /// A reachable block, numbered in the order of the walk.
    pub(crate) NodeId, "node{}"
);
id!(pub(crate) LinkId, "link{}");
id!(pub(crate) LoopId, "loop{}");

/// A point in the order of the walk. An instruction takes two ticks: its early and its late half.
pub(crate) type Time = u32;

/// The ticks from one instruction to the next.
pub(crate) const TICKS: Time = 2;

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub block: Block,
    /// When the parameters are defined.
    pub start: Time,
    /// When the branch arguments are read.
    pub exit: Time,
    /// Executions for each call of the function.
    pub frequency: f32,
    pub innermost: LoopId,
    pub outgoing: Span,
    incoming: Maybe<LinkId>,
    /// Whether several links enter the node.
    pub merges: bool,
    dominance: Dominance,
}

/// A path between two nodes: an edge, or several through blocks that only jump.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub source: NodeId,
    pub target: NodeId,
    /// The last edge of the path, which carries the arguments.
    pub edge: Edge,
    /// The last block that was folded into the link.
    pub forwarder: Maybe<Block>,
    pub frequency: f32,
    next_incoming: Maybe<LinkId>,
}

impl Link {
    #[inline]
    pub fn goes_back(&self) -> bool {
        self.target <= self.source
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub header: NodeId,
    pub last: NodeId,
    pub parent: LoopId,
    /// The frequency with which the loop is entered from outside.
    pub entries: f32,
    pub has_children: bool,
}

/// Where the copies of a link go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site {
    /// At the top of the target, whose only link this is.
    Target,
    /// Before the source's jump, which has no operands.
    Source,
    /// In a block of their own, which costs a jump unless it stays empty.
    Detour,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: IndexVec<NodeId, Node>,
    pub links: IndexVec<LinkId, Link>,
    /// In order of their headers, after [`Graph::BODY`].
    pub loops: IndexVec<LoopId, Loop>,
    /// Whether it is known that every loop is entered through its header alone, and holds only
    /// nodes that lead back to it.
    pub has_natural_loops: bool,
    search: Search,
    dominators: Dominators,
    nesting: Nesting,
    likelihood: Likelihood,
    order: Order,
}

impl Graph {
    /// The whole function, as the loop that encloses all others.
    pub const BODY: LoopId = LoopId::from_raw(0);

    pub fn build(&mut self, function: &Function, survey: &Survey, effort: Effort) {
        self.search.run(function, survey);
        self.dominators.run(&self.search);
        if effort == Effort::Full {
            self.has_natural_loops = self.nesting.run(&self.search);
            self.likelihood.run(function, survey, &self.search);
            self.order.run(&self.search, &self.nesting, &self.likelihood);
        } else {
            self.has_natural_loops = !self.search.has_cycles;
            self.order.adopt_reverse_postorder(&self.search);
        }
        self.number_nodes(function);
        self.connect_nodes();
        if survey.has_frequencies {
            self.adopt_frequencies(function);
        }
        self.find_loops();
    }

    /// Whether any path leads to `block`.
    pub fn reaches(&self, block: Block) -> bool {
        self.search.reaches(block)
    }

    pub fn reaches_all(&self) -> bool {
        self.search.reaches_all()
    }

    #[inline]
    pub fn dominates(&self, dominator: NodeId, node: NodeId) -> bool {
        self.nodes[dominator].dominance.covers(self.nodes[node].dominance)
    }

    /// The nodes that `node` dominates, itself first, by their numbers in a preorder of that tree.
    pub fn dominated(&self, node: NodeId) -> core::ops::Range<u32> {
        self.nodes[node].dominance.numbers()
    }

    #[inline]
    pub fn outgoing(&self, node: NodeId) -> &[Link] {
        &self.links.raw[self.nodes[node].outgoing.range()]
    }

    /// The links into `node`, from the latest source to the earliest.
    #[inline]
    pub fn incoming(&self, node: NodeId) -> impl Iterator<Item = LinkId> {
        self.nodes[node].incoming.chain(|link| self.links[link].next_incoming)
    }

    /// The links into `node` from earlier nodes.
    #[inline]
    pub fn arrivals(&self, node: NodeId) -> impl Iterator<Item = LinkId> {
        self.incoming(node).filter(|&link| !self.links[link].goes_back())
    }

    /// The most frequent of `links`; among equals, the last.
    #[inline]
    pub fn hottest(&self, links: impl Iterator<Item = LinkId>) -> Option<LinkId> {
        links.max_by(|&a, &b| self.links[a].frequency.total_cmp(&self.links[b].frequency))
    }

    /// The loop that `node` heads.
    #[inline]
    pub fn headed_by(&self, node: NodeId) -> Option<LoopId> {
        let innermost = self.nodes[node].innermost;
        (innermost != Self::BODY && self.loops[innermost].header == node).then_some(innermost)
    }

    /// The first and the last tick of a loop.
    #[inline]
    pub fn extent(&self, id: LoopId) -> (Time, Time) {
        let Loop { header, last, .. } = self.loops[id];
        (self.nodes[header].start, self.nodes[last].exit)
    }

    /// The instruction of `node` that executes at `time`, or its first if none has yet.
    pub fn instruction_at(&self, function: &Function, node: NodeId, time: Time) -> Inst {
        let node = &self.nodes[node];
        function.instruction_range(node.block).start
            + ((time - node.start) / TICKS).saturating_sub(1) as usize
    }

    /// Where the copies of `link` execute.
    pub fn site(&self, function: &Function, link: LinkId) -> (Site, Position) {
        let link = &self.links[link];
        let (source, target) = (&self.nodes[link.source], &self.nodes[link.target]);
        let jump = function.terminator(source.block);
        if !target.merges {
            (Site::Target, Position::Before(function.instruction_range(target.block).start))
        } else if let Some(forwarder) = link.forwarder.get() {
            (Site::Detour, Position::Before(function.terminator(forwarder)))
        } else if source.outgoing.len() == 1 && function.operands(jump).is_empty() {
            (Site::Source, Position::Before(jump))
        } else {
            (Site::Detour, Position::Edge(link.edge))
        }
    }

    fn number_nodes(&mut self, function: &Function) {
        self.nodes.clear();
        let mut clock = 0;
        self.nodes.extend(self.order.sequence.iter().map(|&vertex| {
            let block = self.search.vertices[vertex].block;
            let start = clock;
            let exit = start + TICKS * (function.block_instructions(block).len() as Time + 1);
            clock = exit + 1;
            Node {
                block,
                start,
                exit,
                frequency: self.order.places[vertex].frequency,
                innermost: Self::BODY,
                outgoing: Span::default(),
                incoming: Maybe::NONE,
                merges: false,
                dominance: self.dominators.dominance(vertex),
            }
        }));
    }

    fn connect_nodes(&mut self) {
        self.links.clear();
        self.links.reserve(self.search.arcs.len());
        for (source, &vertex) in self.order.sequence.iter_enumerated() {
            let first = self.links.len();
            for id in self.search.vertices[vertex].outgoing.ids::<search::ArcId>() {
                let arc = &self.search.arcs[id];
                let target = self.order.places[arc.target].node;
                let node = &mut self.nodes[target];
                let next_incoming = node.incoming.replace(self.links.next_idx());
                node.merges = next_incoming.get().is_some() || target == 0;
                self.links.push(Link {
                    source,
                    target,
                    edge: arc.edge,
                    forwarder: arc.forwarder,
                    frequency: self.order.flows[id],
                    next_incoming,
                });
            }
            self.nodes[source].outgoing = Span::new(first, self.links.len());
        }
    }

    /// Replaces the estimate with the client's frequencies, scaled to one call of the function.
    fn adopt_frequencies(&mut self, function: &Function) {
        let given = |block| function.frequency(block).unwrap_or(0.0);
        // A profile that starts inside the function has no count for the entry.
        let positive = || self.nodes.iter().map(|node| given(node.block)).filter(|&it| it > 0.0);
        let rarest = || positive().reduce(f32::min).unwrap_or(1.0);
        let calls = Some(given(function.entry)).filter(|&it| it > 0.0).unwrap_or_else(rarest);
        let scaled = |block| tuning::bounded(given(block) / calls);
        for node in &mut self.nodes {
            node.frequency = scaled(node.block);
        }
        for link in &mut self.links {
            let ends = self.nodes[link.source].frequency.min(self.nodes[link.target].frequency);
            link.frequency = link.forwarder.get().map_or(ends, scaled);
        }
    }

    /// Derives the loops from the final order, so that they hold the module's invariant even where
    /// the order mixes them, for side entries or for haste.
    fn find_loops(&mut self) {
        self.loops.clear();
        let (header, last) = (NodeId::new(0), self.nodes.last_idx());
        let body = Loop { header, last, parent: Self::BODY, entries: 1.0, has_children: false };
        let mut open = self.loops.push(body);
        if !self.search.has_cycles {
            return;
        }
        for node in self.nodes.indices() {
            let latest = self.nodes[node].incoming.get().map(|link| self.links[link]);
            if let Some(latch) = latest.filter(Link::goes_back) {
                let entries = self.arrivals(node).map(|link| self.links[link].frequency).sum();
                self.loops[open].has_children = true;
                open = self.loops.push(Loop {
                    header: node,
                    last: latch.source,
                    parent: open,
                    entries: tuning::bounded(entries),
                    has_children: false,
                });
            }
            self.nodes[node].innermost = open;
            while open != Self::BODY && self.loops[open].last <= node {
                self.loops[open].last = node;
                open = self.loops[open].parent;
            }
        }
    }
}
