//! The one definition of each value in reachable code.
//!
//! Dominance needs no test of its own: a use that its definition does not dominate has a path from
//! the entry on which its location holds something else.

use hashbrown::HashMap;
use hoistway::{Access, Action, Block, Inst, Location, Value};

use crate::graph::{Graph, each};
use crate::{Error, View};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Definition {
    /// The parameter at `index` of the block with this [`Graph::rank`].
    Parameter {
        rank: u32,
        index: u32,
    },
    Operand {
        inst: Inst,
        location: Location,
    },
}

/// By value number, which may be sparse.
pub(crate) struct Definitions(HashMap<u32, (Value, Definition)>);

/// For each parameter, its argument if that is the same on every edge. Recomputing that argument
/// yields the parameter too. Empty if nothing is recomputed.
pub(crate) fn sole_arguments(view: &impl View, graph: &Graph) -> HashMap<Value, Option<Value>> {
    let mut arguments = HashMap::new();
    if view.edits().any(|edit| matches!(edit.action, Action::Recompute { .. })) {
        for &block in &graph.forward_order {
            for (successor, target) in view.successors(block).enumerate() {
                for (parameter, passed) in
                    view.parameters(target).zip(view.arguments(block, successor))
                {
                    arguments
                        .entry(parameter)
                        .or_insert(Some(passed))
                        .take_if(|sole| *sole != passed);
                }
            }
        }
    }
    arguments
}

impl Definitions {
    pub fn new(view: &impl View, graph: &Graph) -> Result<Self, Error> {
        if view.parameters(view.entry()).next().is_some() {
            return Err(Error::Block {
                block: view.entry(),
                problem: "is the entry, with parameters",
            });
        }
        let mut definitions = Self(HashMap::with_capacity(view.instruction_count()));
        // A definition that dominates a use comes before it in this order.
        for &block in &graph.forward_order {
            let instructions = view.instructions(block);
            for (value, index) in view.parameters(block).zip(0..) {
                let definition = Definition::Parameter { rank: graph.rank[block], index };
                definitions.define(value, definition, instructions.start, false)?;
            }
            for inst in each(instructions) {
                definitions.add_instruction(view, inst)?;
            }
            definitions.check_arguments(view, block)?;
        }
        Ok(definitions)
    }

    pub fn get(&self, value: Value) -> Option<Definition> {
        self.0.get(&value.number()).filter(|known| known.0 == value).map(|known| known.1)
    }

    fn add_instruction(&mut self, view: &impl View, inst: Inst) -> Result<(), Error> {
        let operands = |access| {
            let operands = view.operands(inst);
            operands.filter(move |(operand, _)| operand.access == access && !operand.is_reserved())
        };
        for (operand, _) in operands(Access::Use) {
            self.expect(operand.value, inst)?;
        }
        for (operand, location) in operands(Access::Def) {
            let definition = Definition::Operand { inst, location };
            self.define(operand.value, definition, inst, view.allows_repeated_defs())?;
        }
        Ok(())
    }

    fn check_arguments(&self, view: &impl View, block: Block) -> Result<(), Error> {
        for (successor, target) in view.successors(block).enumerate() {
            let classes = view.parameters(target).map(Value::class);
            if !view.arguments(block, successor).map(Value::class).eq(classes) {
                let problem = "passes arguments that do not match its successor's parameters";
                return Err(Error::Block { block, problem });
            }
            for value in view.arguments(block, successor) {
                self.expect(value, view.instructions(block).end - 1)?;
            }
        }
        Ok(())
    }

    fn define(
        &mut self,
        value: Value,
        definition: Definition,
        inst: Inst,
        may_repeat: bool,
    ) -> Result<(), Error> {
        let problem = match self.0.insert(value.number(), (value, definition)) {
            None => return Ok(()),
            Some(earlier) if may_repeat && earlier == (value, definition) => return Ok(()),
            Some((same, Definition::Operand { inst: earlier, .. }))
                if may_repeat && (same, earlier) == (value, inst) =>
            {
                "is defined in two locations"
            }
            Some(_) => "is defined again",
        };
        Err(Error::Value { value, inst, problem })
    }

    fn expect(&self, value: Value, inst: Inst) -> Result<(), Error> {
        let problem = "is used without a definition";
        self.get(value).map(drop).ok_or(Error::Value { value, inst, problem })
    }
}
