//! The proof that every read finds its value.
//!
//! Each read demands that a location hold a value, and the demand travels backwards along every
//! path. A copy into the location passes it to the copy's source, an edge turns a parameter into
//! its argument, and the value's def or its recomputation meets it. Any other write to the location
//! is a fault, and so is a demand that reaches the entry. Dead contents are never tracked.
//!
//! A stale copy from an earlier loop iteration is caught as well: its demand passes the def unmet,
//! and from there it also follows the path of the first iteration, on which nothing can meet it.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;
use hoistway::{Access, Action, Block, Class, Edge, Inst, Position, Register, Value};
use index_vec::IndexVec;

use crate::definitions::{Definition, Definitions};
use crate::demands::{Demand, Demands, Query, Unions};
use crate::edits::Edits;
use crate::graph::{Graph, each};
use crate::labels::Claims;
use crate::places::{Places, overlap};
use crate::{Error, Found, Reader, Transfer, View};

/// An allocated function whose parts have passed their separate checks.
pub(crate) struct Program<'a, V> {
    pub view: &'a V,
    pub graph: Graph,
    pub places: Places<'a>,
    pub definitions: Definitions,
    pub sole_arguments: HashMap<Value, Option<Value>>,
    pub edits: Edits,
    pub labels: Claims,
}

/// What a block demands of its predecessors.
#[derive(Clone, Default)]
struct Needs {
    /// The demands for its parameters, by their indices.
    parameters: Vec<(usize, Demand)>,
    others: Demands,
}

impl Needs {
    fn len(&self) -> usize {
        self.parameters.len() + self.others.len()
    }
}

impl<V: View> Program<'_, V> {
    pub fn check(&self) -> Result<(), Error> {
        let count = self.view.block_count();
        let mut needs: IndexVec<Block, Needs> = vec![Needs::default(); count].into();
        let mut stale: IndexVec<Block, bool> = vec![true; count].into();
        let mut walk = Walk::new(self);
        // One order carries demands out of a whole nest of loops and the other into it. Either
        // alone would need a sweep for each level of some nests.
        let outward = self.graph.forward_order.iter().rev().copied().collect();
        for order in [outward, self.graph.inward_order()].iter().cycle() {
            let mut settled = true;
            for &block in order {
                if !core::mem::take(&mut stale[block]) {
                    continue;
                }
                let found = walk.block(block, &needs)?;
                // Needs only grow, so their number tells whether they changed.
                if found.len() > needs[block].len() {
                    settled = false;
                    self.graph.predecessors.of(block).iter().for_each(|&it| stale[it] = true);
                }
                needs[block] = found;
            }
            if settled {
                break;
            }
        }
        Ok(())
    }
}

/// The demands at one point, as it moves backwards through a block.
struct Walk<'a, V> {
    program: &'a Program<'a, V>,
    demands: Demands,
    unions: Unions,
    /// The demands that were last taken out.
    taken: Vec<Demand>,
    /// The demands on an edit's sources, held back until all its destinations are dealt with.
    passed: Vec<Demand>,
}

const ALL_CELLS: Range<u64> = 0..u64::MAX;

impl<'a, V: View> Walk<'a, V> {
    fn new(program: &'a Program<'a, V>) -> Self {
        Self {
            program,
            demands: Demands::default(),
            unions: Unions::default(),
            taken: Vec::new(),
            passed: Vec::new(),
        }
    }

    fn block(&mut self, block: Block, needs: &IndexVec<Block, Needs>) -> Result<Needs, Error> {
        let Program { view, graph, edits, .. } = self.program;
        let mut at_end = Demands::default();
        for (successor, edge) in graph.successors.range(block).map(Edge::new).enumerate() {
            self.edge(edge, view.arguments(block, successor), &needs[graph.edges[edge].1])?;
            at_end.add_all(core::mem::take(&mut self.demands), &mut self.unions);
        }
        self.demands = at_end;

        let range = view.instructions(block);
        let mut edits =
            edits.between(Position::Before(range.start), Position::Before(range.end - 1));
        for inst in each(range).rev() {
            self.copies_at(Position::After(inst), &mut edits)?;
            self.writes(inst)?;
            self.reads(inst);
            self.copies_at(Position::Before(inst), &mut edits)?;
        }

        if block == view.entry() {
            self.take(ALL_CELLS, 0, |_| true);
            self.blame(|_| true, Found::Nothing)?;
        }
        Ok(self.needs(graph.rank[block]))
    }

    fn edge(
        &mut self,
        edge: Edge,
        arguments: impl Iterator<Item = Value>,
        needs: &Needs,
    ) -> Result<(), Error> {
        self.demands = needs.others.clone();
        let mut parameters = needs.parameters.iter().peekable();
        for (index, value) in arguments.enumerate() {
            while let Some(&(_, demand)) = parameters.next_if(|it| it.0 == index) {
                self.demand(Demand { value, ..demand });
            }
        }
        let position = Position::Edge(edge);
        self.copies_at(position, &mut self.program.edits.between(position, position))
    }

    /// Splits the demands at the top of the block with this rank.
    fn needs(&mut self, rank: u32) -> Needs {
        let definitions = &self.program.definitions;
        let index_of = |demand: &Demand| match definitions.get(demand.value) {
            Some(Definition::Parameter { rank: its, index }) if its == rank => Some(index as usize),
            _ => None,
        };
        self.take(ALL_CELLS, rank, |demand| index_of(demand).is_some());
        let mut parameters: Vec<_> =
            self.taken.iter().filter_map(|demand| Some((index_of(demand)?, *demand))).collect();
        parameters.sort_by_key(|parameter| parameter.0);
        Needs { parameters, others: core::mem::take(&mut self.demands) }
    }

    /// Passes over those of the last `edits` that are at `position`, and drops them from the list.
    fn copies_at(
        &mut self,
        position: Position,
        edits: &mut &[(Transfer, Class)],
    ) -> Result<(), Error> {
        while let Some((&(edit, class), earlier)) = edits.split_last()
            && edit.position == position
        {
            *edits = earlier;
            self.edit(edit, class)?;
        }
        Ok(())
    }

    fn edit(&mut self, edit: Transfer, class: Class) -> Result<(), Error> {
        let mut sources = edit.action.sources();
        for to in edit.action.destinations() {
            self.take_overlapping(self.program.places.cells(to, class));
            let torn = |demand: &Demand| demand.location != to || demand.value.class() != class;
            self.blame(torn, Found::Fragment(edit))?;
            if let Action::Recompute { value, .. } = edit.action {
                let is_copy = |it| self.program.sole_arguments.get(&it) == Some(&Some(value));
                let unmet = |demand: &Demand| demand.value != value && !is_copy(demand.value);
                self.blame(unmet, Found::Recomputed(edit))?;
            }
            if let Some(location) = sources.next() {
                self.passed.extend(self.taken.iter().map(|&demand| Demand { location, ..demand }));
            }
        }
        while let Some(demand) = self.passed.pop() {
            self.demand(demand);
        }
        Ok(())
    }

    fn writes(&mut self, inst: Inst) -> Result<(), Error> {
        let Program { view, places, .. } = self.program;
        for (operand, location) in view.operands(inst) {
            if operand.access == Access::Def && !operand.is_reserved() {
                let value = operand.value;
                self.take_overlapping(places.cells(location, value.class()));
                let unmet = |demand: &Demand| (demand.value, demand.location) != (value, location);
                self.blame(unmet, Found::Def { inst, value, location })?;
            }
        }
        // The client may use the scratch registers inside any instruction.
        let clobbers = view.clobbers(inst) | places.scratch;
        if !clobbers.is_empty() {
            self.take(0..Register::COUNT as u64, 0, |demand| {
                demand.location.register().is_some_and(|register| clobbers.contains(register))
            });
            self.blame(|_| true, Found::Clobber(inst))?;
        }
        Ok(())
    }

    fn reads(&mut self, inst: Inst) {
        let Program { view, labels, .. } = self.program;
        let uses = view.operands(inst).zip(0..).filter_map(|((operand, location), index)| {
            let reads = operand.access == Access::Use && !operand.is_reserved();
            reads.then_some(Reader::Operand { inst, index, value: operand.value, location })
        });
        for reader in uses.chain(labels.at(inst)) {
            let (value, location) = reader.expectation();
            self.demand(Demand { location, value, reader });
        }
    }

    fn demand(&mut self, demand: Demand) {
        let cell = self.program.places.cells(demand.location, demand.value.class()).start;
        // Whatever else is live at the top of a block was defined at a lower rank, so the rank
        // leads straight to the block's own parameters.
        let rank = match self.program.definitions.get(demand.value) {
            Some(Definition::Parameter { rank, .. }) => rank,
            _ => 0,
        };
        self.demands.insert(cell, rank, demand, &mut self.unions);
    }

    fn take_overlapping(&mut self, cells: Range<u64>) {
        let places = &self.program.places;
        self.take(cells.start.saturating_sub(places.widest() - 1)..cells.end, 0, |demand| {
            overlap(&places.cells(demand.location, demand.value.class()), &cells)
        });
    }

    fn take(&mut self, cells: Range<u64>, rank: u32, filter: impl Fn(&Demand) -> bool) {
        self.taken.clear();
        self.demands.take(&Query { cells, rank, filter }, &mut self.taken);
    }

    /// Fails if any of the demands just taken is `unmet`.
    fn blame(&self, unmet: impl Fn(&Demand) -> bool, found: Found) -> Result<(), Error> {
        self.taken.iter().find(|demand| unmet(demand)).map_or(Ok(()), |demand| {
            let Demand { location: origin, value: needed, reader } = *demand;
            Err(Error::WrongValue { reader, needed, origin, found })
        })
    }
}
