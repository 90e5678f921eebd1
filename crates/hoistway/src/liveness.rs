//! Which variables are live where nodes start and end.
//!
//! - Input: the graph and a stream.
//! - Output: constant-time queries. A variable that outlives its node has a column in a bit matrix.
//!   Variables whose intervals do not overlap share a column, so a row is a word or two even in
//!   huge functions.
//! - Invariant: what is live into a node is live out of all its predecessors. Branch arguments are
//!   uses in the source; they are not live out for that alone.
//! - Cost: linear, as the matrix has a budget. A variable that gets no column counts as live
//!   wherever its interval and its definition allow, which is safe.

use alloc::vec::Vec;

use index_vec::{IndexSlice, IndexVec};

use crate::graph::{Graph, NodeId};
use crate::ids::{Maybe, id, push_if, reset};
use crate::sets::ones;
use crate::stream::{Stream, Var};
use crate::tuning;

id!(pub(crate) Column, "column{}");

#[derive(Clone, Copy)]
struct Tenant {
    /// The node of the definition.
    node: NodeId,
    /// The number of later nodes that its interval reaches.
    reach: u32,
    /// Any column will do for a variable that reaches no other node.
    column: Maybe<Column>,
    next_ending: Maybe<Var>,
}

/// One word of each of a node's rows.
#[derive(Clone, Copy, Default)]
struct Word {
    live_in: u64,
    live_out: u64,
    defined: u64,
}

#[derive(Default)]
pub(crate) struct Liveness {
    tenants: IndexVec<Var, Tenant>,
    /// The variables with a column whose intervals end in each node.
    ending: IndexVec<NodeId, Maybe<Var>>,
    /// The variables that outlive their nodes.
    lasting: Vec<Var>,
    vacant: Vec<Column>,
    matrix: Vec<Word>,
    /// The words in a row.
    width: usize,
    /// Whether every variable that outlives its node has a column.
    pub is_exact: bool,
}

impl Liveness {
    pub fn compute(&mut self, graph: &Graph, stream: &Stream, columns: usize) {
        self.assign_columns(graph, stream, columns);
        if !stream.imports.is_empty() && !self.solve(graph, stream) {
            self.assign_columns(graph, stream, 0);
        }
    }

    #[inline(always)]
    pub fn row<'a>(&'a self, graph: &'a Graph, stream: &'a Stream, node: NodeId) -> Row<'a> {
        Row { node, words: self.words(node), tenants: &self.tenants, graph, stream }
    }

    /// Whether it is certain that nothing is live into `node`.
    #[inline]
    pub fn starts_empty(&self, node: NodeId) -> bool {
        self.is_exact && self.words(node).iter().all(|word| word.live_in == 0)
    }

    /// Whether it is certain that all that is live out of `source` is live into `target`.
    #[inline]
    pub fn carries_all(&self, source: NodeId, target: NodeId) -> bool {
        let mut pairs = self.words(source).iter().zip(self.words(target));
        self.is_exact && pairs.all(|(from, to)| from.live_out == to.live_in)
    }

    #[inline(always)]
    fn words(&self, node: NodeId) -> &[Word] {
        &self.matrix[node.index() * self.width..][..self.width]
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.width * 64
    }

    /// The variables that hold their columns up to `node`, and no further.
    #[inline]
    pub fn ending_in(&self, node: NodeId) -> impl Iterator<Item = (Var, Column)> {
        let vars = self.ending[node].chain(|var| self.tenants[var].next_ending);
        vars.filter_map(|var| Some((var, self.tenants[var].column.get()?)))
    }

    /// The index of the word of `node` that has the column of `var`, and the column's bit.
    #[inline]
    fn cell(&self, var: Var, node: NodeId) -> Option<(usize, u64)> {
        let column = self.tenants[var].column.get()?.index();
        Some((node.index() * self.width + column / 64, 1 << (column % 64)))
    }

    fn assign_columns(&mut self, graph: &Graph, stream: &Stream, limit: usize) {
        self.tenants.clear();
        self.lasting.clear();
        self.tenants.extend(stream.variables.iter_enumerated().map(|(var, variable)| {
            let (node, reach) = (variable.node, variable.last_node.raw() - variable.node.raw());
            push_if(&mut self.lasting, var, reach > 0);
            let column = if reach == 0 { Maybe::some(Column::new(0)) } else { Maybe::NONE };
            Tenant { node, reach, column, next_ending: Maybe::NONE }
        }));
        reset(&mut self.ending, graph.nodes.len(), Maybe::NONE);
        self.is_exact = true;
        let Self { tenants, ending, vacant, .. } = self;
        vacant.clear();
        let (mut columns, mut swept) = (0, 0);
        for &var in &self.lasting {
            let Tenant { node, reach, .. } = tenants[var];
            for ended in &ending.raw[swept..node.index()] {
                for tenant in ended.chain(|it| tenants[it].next_ending) {
                    vacant.push(Column::new(tenants[tenant].column.index_or_max()));
                }
            }
            swept = node.index();
            // Exactness matters most to short intervals, so long ones leave them some room.
            let is_long = reach as usize > tuning::SHORT_INTERVAL;
            if columns - vacant.len() >= if is_long { limit - limit / 4 } else { limit } {
                self.is_exact = false;
                continue;
            }
            let column = vacant.pop().unwrap_or_else(|| Column::new(columns));
            columns = columns.max(column.index() + 1);
            let next_ending = ending[node + reach as usize].replace(var);
            tenants[var] = Tenant { node, reach, column: Maybe::some(column), next_ending };
        }
        self.width = columns.div_ceil(64).max(1);
        self.matrix.clear();
        self.matrix.resize(graph.nodes.len() * self.width, Word::default());
    }

    /// Returns false if loops that are not natural need too many sweeps.
    fn solve(&mut self, graph: &Graph, stream: &Stream) -> bool {
        for &var in &self.lasting {
            if let Some((word, bit)) = self.cell(var, self.tenants[var].node) {
                self.matrix[word].defined |= bit;
            }
        }
        for &(var, node) in &stream.imports {
            if let Some((word, bit)) = self.cell(var, node) {
                self.matrix[word].live_in |= bit;
            }
        }
        if !graph.has_natural_loops {
            return (0..tuning::LIVENESS_SWEEPS).any(|_| !self.sweep(graph));
        }
        self.sweep(graph);
        self.spread_over_loops(graph);
        true
    }

    /// Propagates backwards once. Returns whether more came to be live at some loop's header, which
    /// alone can call for another sweep.
    fn sweep(&mut self, graph: &Graph) -> bool {
        let mut changed = 0;
        for node in graph.nodes.indices().rev() {
            let is_header = graph.headed_by(node).is_some();
            for index in 0..self.width {
                let targets = graph.outgoing(node).iter().map(|link| link.target.index());
                let live_out = targets.fold(0, |live, target| {
                    live | self.matrix[target * self.width + index].live_in
                });
                let word = &mut self.matrix[node.index() * self.width + index];
                changed |= if is_header { live_out & !word.defined & !word.live_in } else { 0 };
                word.live_out = live_out;
                word.live_in |= live_out & !word.defined;
            }
        }
        changed != 0
    }

    /// In SSA form, what is live into the header of a natural loop is live throughout it.
    fn spread_over_loops(&mut self, graph: &Graph) {
        let Some(first) = graph.loops.raw.get(1) else { return };
        for node in graph.nodes.indices().skip(first.header.index()) {
            let innermost = graph.nodes[node].innermost;
            let parent = graph.headed_by(node).map(|own| graph.loops[own].parent);
            for around in parent.into_iter().chain([innermost]).filter(|&it| it != Graph::BODY) {
                let header = graph.loops[around].header;
                for index in 0..self.width {
                    let live = self.matrix[header.index() * self.width + index].live_in;
                    let word = &mut self.matrix[node.index() * self.width + index];
                    word.live_in |= live;
                    word.live_out |= live;
                }
            }
        }
    }
}

/// The liveness at the two ends of one node.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    node: NodeId,
    words: &'a [Word],
    tenants: &'a IndexSlice<Var, [Tenant]>,
    graph: &'a Graph,
    stream: &'a Stream,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn is_live_in(&self, var: Var) -> bool {
        let tenant = &self.tenants[var];
        let is_reached = self.node.raw().wrapping_sub(tenant.node.raw() + 1) < tenant.reach;
        is_reached
            & match self.words.get(tenant.column.index_or_max() / 64) {
                Some(word) => has(word.live_in, tenant),
                None => self.graph.dominates(tenant.node, self.node),
            }
    }

    /// Whether `var`, which is live or defined somewhere in the node, is still live after it.
    #[inline(always)]
    pub fn outlives(&self, var: Var) -> bool {
        let tenant = &self.tenants[var];
        (tenant.reach > 0)
            & match self.words.get(tenant.column.index_or_max() / 64) {
                Some(word) => has(word.live_out, tenant),
                None => self.stream.variables[var].end >= self.graph.nodes[self.node].exit,
            }
    }

    /// Whether `var`, which outlives some predecessor or lingers there, is live into the node. It
    /// holds its column in that predecessor, so no other variable that is live here can.
    #[inline(always)]
    pub fn receives(&self, var: Var) -> bool {
        let tenant = &self.tenants[var];
        match self.words.get(tenant.column.index_or_max() / 64) {
            Some(word) => has(word.live_in, tenant),
            None => self.is_live_in(var),
        }
    }

    #[inline]
    pub fn count_live_out(&self) -> u32 {
        self.words.iter().map(|word| word.live_out.count_ones()).sum()
    }

    #[inline]
    pub fn live_in(&self) -> impl Iterator<Item = Column> + use<'a> {
        ones(self.words.iter().map(|word| word.live_in)).map(Column::new)
    }

    #[inline]
    pub fn live_out(&self) -> impl Iterator<Item = Column> + use<'a> {
        ones(self.words.iter().map(|word| word.live_out)).map(Column::new)
    }
}

#[inline(always)]
fn has(bits: u64, tenant: &Tenant) -> bool {
    bits >> (tenant.column.index_or_max() % 64) & 1 != 0
}
