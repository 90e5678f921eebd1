//! Each edit taken alone: whether the client can emit it, and whether it would execute.

use alloc::vec::Vec;

use hoistway::{Access, Action, Class, Constraint, Edge, Inst, Location, Position};

use crate::definitions::{Definition, Definitions};
use crate::graph::Graph;
use crate::places::{Places, require};
use crate::{Error, Transfer, View};

/// The edits, sorted by position, each with the class that decides how many cells it copies.
pub(crate) struct Edits(pub Vec<(Transfer, Class)>);

impl Edits {
    pub fn new(
        view: &impl View,
        graph: &Graph,
        places: &Places<'_>,
        definitions: &Definitions,
    ) -> Result<Self, Error> {
        let mut previous = Position::Before(Inst::new(0));
        let checked = view.edits().map(|edit| {
            let in_order = order(previous) <= order(edit.position);
            previous = edit.position;
            require(in_order, "is out of order")
                .and_then(|()| check_position(view, graph, edit))
                .and_then(|()| check_ability(view, definitions, edit.action))
                .and_then(|()| check_locations(places, edit.action))
                .map(|class| (edit, class))
                .map_err(|problem| Error::Edit { edit, problem })
        });
        checked.collect::<Result<_, _>>().map(Self)
    }

    /// The edits from position `first` to position `last`, inclusive.
    pub fn between(&self, first: Position, last: Position) -> &[(Transfer, Class)] {
        let start = self.0.partition_point(|(edit, _)| order(edit.position) < order(first));
        let rest = &self.0[start..];
        &rest[..rest.iter().take_while(|(edit, _)| order(edit.position) <= order(last)).count()]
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
            let harmful =
                takes_arguments && edit.action.destinations().any(|to| to.register().is_some());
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
    require(view.can_split(edge), "is on an edge that cannot be split")?;
    let merges = graph.predecessors.of(target).len() > 1 || target == view.entry();
    let branches = graph.successors.of(source).len() > 1
        || view.operands(view.instructions(source).end - 1).next().is_some();
    require(merges && branches, "is on an edge that needs no splitting")
}

fn check_ability(
    view: &impl View,
    definitions: &Definitions,
    action: Action,
) -> Result<(), &'static str> {
    match action {
        Action::Copy { .. } => Ok(()),
        Action::Swap(first, second) => {
            let machine = view.machine();
            let in_memory = [first, second].iter().any(|&it| machine.memory_registers.contains(it));
            require(!in_memory && first != second, "does not have two registers")?;
            require(machine.swaps[first.class().index()], "is in a class without swaps")
        }
        Action::Recompute { value, to } => {
            let is_result = matches!(definitions.get(value), Some(Definition::Operand { .. }));
            require(
                is_result && view.can_recompute(value),
                "has a value that is not recomputable",
            )?;
            require(value.class() == to.class(), "is of the wrong class")
        }
    }
}

fn check_locations(places: &Places<'_>, action: Action) -> Result<Class, &'static str> {
    let locations = action.sources().chain(action.destinations());
    let register = locations.clone().find_map(|it: Location| places.real_register(it));
    let class = register.ok_or("goes from memory to memory")?.class();
    for location in locations {
        places.admit(location, class)?;
        let editable = location.register().is_none_or(|it| places.editable.contains(it));
        require(editable, "touches a register that is not the allocator's")?;
    }
    Ok(class)
}
