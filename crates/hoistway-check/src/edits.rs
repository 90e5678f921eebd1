//! Each edit taken alone: whether the client can emit it, and whether it would execute.

use alloc::vec::Vec;

use hoistway::{Access, Class, Constraint, Edge, Inst, Position};

use crate::graph::Graph;
use crate::places::{Places, register_of, require};
use crate::{Error, Transfer, View};

/// The edits, sorted by position, each with the class that decides how many cells it copies.
pub(crate) struct Edits(pub Vec<(Transfer, Class)>);

impl Edits {
    pub fn new(view: &impl View, graph: &Graph, places: &Places<'_>) -> Result<Self, Error> {
        let mut previous = Position::Before(Inst::new(0));
        let checked = view.edits().map(|edit| {
            let in_order = order(previous) <= order(edit.position);
            previous = edit.position;
            require(in_order, "is out of order")
                .and_then(|()| check_position(view, graph, edit))
                .and_then(|()| check_locations(places, edit))
                .map(|class| (edit, class))
                .map_err(|problem| Error::Edit { edit, problem })
        });
        checked.collect::<Result<_, _>>().map(Self)
    }

    /// The edits from position `first` to position `last`, inclusive.
    pub fn between(&self, first: Position, last: Position) -> &[(Transfer, Class)] {
        let start = self.0.partition_point(|(edit, _)| order(edit.position) < order(first));
        let end = self.0.partition_point(|(edit, _)| order(edit.position) <= order(last));
        &self.0[start..end]
    }
}

fn order(position: Position) -> u64 {
    match position {
        Position::Before(inst) => u64::from(inst.raw()) * 2,
        Position::After(inst) => u64::from(inst.raw()) * 2 + 1,
        Position::Edge(edge) => (1 << 33) + u64::from(edge.raw()),
    }
}

fn check_position(view: &impl View, graph: &Graph, edit: Transfer) -> Result<(), &'static str> {
    match edit.position {
        Position::Before(inst) | Position::After(inst) if inst >= view.instruction_count() => {
            Err("is at no instruction")
        }
        Position::Before(inst) => {
            // Fixed defs at the very start emit no code: they name what the caller left there.
            let takes_arguments = inst == view.instructions(view.entry()).start
                && view.operands(inst).any(|(operand, _)| {
                    operand.access == Access::Def
                        && matches!(operand.constraint, Constraint::Fixed(_))
                });
            let harmful = takes_arguments && register_of(edit.to).is_some();
            require(!harmful, "may overwrite an incoming argument")
        }
        Position::After(inst) => {
            require(graph.terminators.binary_search(&inst).is_err(), "follows its block's end")
        }
        Position::Edge(edge) => check_edge(view, graph, edge),
    }
}

/// Clients that split no edges rely on edits' being at instructions wherever that is possible.
fn check_edge(view: &impl View, graph: &Graph, edge: Edge) -> Result<(), &'static str> {
    let &(source, target) = graph.edges.get(edge).ok_or("is on no edge")?;
    let merges = graph.predecessors.of(target).len() > 1 || target == view.entry();
    let branches = graph.successors.of(source).len() > 1
        || view.operands(view.instructions(source).end - 1).next().is_some();
    require(merges && branches, "is on an edge that needs no splitting")
}

fn check_locations(places: &Places<'_>, edit: Transfer) -> Result<Class, &'static str> {
    let register = places.real_register(edit.from).or(places.real_register(edit.to));
    let class = register.ok_or("goes from memory to memory")?.class();
    for location in [edit.from, edit.to] {
        places.admit(location, class)?;
        let editable = register_of(location).is_none_or(|it| places.editable.contains(it));
        require(editable, "touches a register that is not the allocator's")?;
    }
    Ok(class)
}
