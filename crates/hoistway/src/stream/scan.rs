//! Fills a [`Stream`], and checks on the way that the function is in SSA form.

use super::{Mention, Section, Shape, Step, Stream, Var, Variable};
use crate::bank::Bank;
use crate::function::InstRecord;
use crate::graph::{Graph, NodeId, TICKS, Time};
use crate::ids::{Span, push_if};
use crate::{Access, Class, Constraint, Error, Flow, Function, Inst, Operand, Timing, Value};

/// What stays the same throughout a node.
struct Scope<'a> {
    function: &'a Function,
    operands: &'a [Operand],
    class: Class,
    /// The most mentions in a step that is not constrained.
    plain_limit: usize,
    node: NodeId,
    frequency: f32,
}

impl Stream {
    pub fn scan(&mut self, function: &Function, graph: &Graph, bank: &Bank) -> Result<(), Error> {
        self.other_classes.extend(self.variables.iter().map(|it| it.value.number()));
        self.forget_variables();
        self.numbering.reserve(function);
        self.sections.clear();
        self.steps.clear();
        self.mentions.clear();
        self.imports.clear();
        self.arguments.clear();
        self.passed.clear();
        self.sections.reserve(graph.nodes.len());
        self.passed.reserve(graph.links.len());
        self.steps.reserve(function.instructions().len());
        self.mentions.reserve(function.all_operands().len());
        let (operands, class) = (function.all_operands(), bank.class);
        let plain_limit = bank.gratis.len() as usize;
        let result = graph.nodes.iter_enumerated().try_for_each(|(node, facts)| {
            let frequency = facts.frequency;
            self.scan_node(
                &Scope { function, operands, class, plain_limit, node, frequency },
                graph,
            )
        });
        // A fault among the imports so far precedes any that stopped the scan.
        self.settle_imports(function, graph).and(result)?;
        let mut namesakes = self.other_classes.iter().map(|&it| Value::new(it, class));
        let Some(var) = namesakes.find_map(|value| self.find(value)) else { return Ok(()) };
        let Variable { value, node, defined, .. } = self.variables[var];
        Err(Error::Redefined { value, inst: graph.instruction_at(function, node, defined) })
    }

    #[inline(always)]
    fn scan_node(&mut self, scope: &Scope, graph: &Graph) -> Result<(), Error> {
        let (function, class, node) = (scope.function, scope.class, &graph.nodes[scope.node]);
        let (first_variable, first_step) = (self.variables.len(), self.steps.len());
        let mut inst = function.instruction_range(node.block).start;
        for &value in function.parameters(node.block).iter().filter(|it| it.is_in(class)) {
            self.define(scope, value, node.start, node.start)
                .map_err(|_| Error::Redefined { value, inst })?;
        }
        let parameters = Span::new(first_variable, self.variables.len());
        let mut time = node.start;
        for record in function.records(node.block) {
            time += TICKS;
            if record.touched.contains(class) {
                self.scan_instruction(scope, record, inst, time)?;
            }
            inst += 1;
        }
        let steps = Span::new(first_step, self.steps.len());

        let first_argument = self.arguments.len();
        for link in graph.outgoing(scope.node) {
            let first = self.arguments.len();
            for &value in function.arguments(link.edge).iter().filter(|it| it.is_in(class)) {
                let var =
                    self.numbering.get(value).ok_or(Error::Undefined { value, inst: inst - 1 })?;
                self.read(scope, var, node.exit, 0.0, u32::MAX);
                self.arguments.push(var);
            }
            self.passed.push(Span::new(first, self.arguments.len()));
        }
        let passes = self.arguments.len() > first_argument;
        self.sections.push(Section { parameters, steps, passes });
        Ok(())
    }

    #[inline(always)]
    fn scan_instruction(
        &mut self,
        scope: &Scope,
        record: &InstRecord,
        inst: Inst,
        time: Time,
    ) -> Result<(), Error> {
        let operands = &scope.operands[record.operands.range()];
        let first_use = self.mentions.len() as u32;
        let (mut defs, mut last_def, mut is_plain) = (0, 0, true);
        for (operand, index) in operands.iter().zip(record.operands.start..) {
            if !operand.value.is_in(scope.class) {
                continue;
            } else if operand.access == Access::Def {
                (defs, last_def) = (defs + 1, index);
                continue;
            }
            is_plain &= matches!(operand.constraint, Constraint::Register) & (tick(operand) == 0);
            if operand.is_reserved() {
                continue;
            }
            let Some(var) = self.numbering.get(operand.value) else {
                return Err(Error::Undefined { value: operand.value, inst });
            };
            self.read(scope, var, time + tick(operand), scope.frequency, first_use);
            self.mentions.push(Mention { var, operand: index });
        }
        let first_def = self.mentions.len() as u32;
        let step = Step { inst, time, first_use, first_def, end: first_def, shape: Shape::Plain };
        is_plain &= !record.clobbered.contains(scope.class) & (operands.len() <= scope.plain_limit);
        if is_plain && defs == 1 {
            let def = &scope.operands[last_def as usize];
            if let Some(shape) = plain_shape(record, def, &self.mentions[step.uses().range()])
                && let Ok(var) = self.define(scope, def.value, time + 1, time + 1)
            {
                self.mentions.push(Mention { var, operand: last_def });
                self.steps.push(Step { shape, end: first_def + 1, ..step });
                return Ok(());
            }
        }
        self.steps.push(step);
        if !is_plain || defs > 0 { self.scan_defs(scope, record) } else { Ok(()) }
    }

    /// Adds the defs of the last step, which is not plain, and finds its shape.
    #[inline(never)]
    fn scan_defs(&mut self, scope: &Scope, record: &InstRecord) -> Result<(), Error> {
        let last = self.steps.len() - 1;
        let Step { inst, time, .. } = self.steps[last];
        let (mut is_fixed, mut repeats) = (true, false);
        let operands = scope.operands[record.operands.range()].iter().zip(record.operands.start..);
        for (operand, index) in operands.filter(|(it, _)| it.value.is_in(scope.class)) {
            let is_def = operand.access == Access::Def;
            is_fixed &= matches!(operand.constraint, Constraint::Fixed(_))
                & (is_def == (operand.timing == Timing::Late))
                & !operand.is_reserved();
            if is_def && !operand.is_reserved() {
                let defined = self.define(scope, operand.value, time + tick(operand), time + 1);
                repeats |= defined.is_err();
                let var =
                    defined.or_else(|var| self.repeat(scope.function, var, operand, inst, time))?;
                self.mentions.push(Mention { var, operand: index });
            }
        }
        if repeats {
            self.check_repeats(scope.function.operands(inst), inst)?;
        }
        let step = &mut self.steps[last];
        step.end = self.mentions.len() as u32;
        step.shape = match is_fixed && !repeats {
            true if step.mentions().is_empty() => Shape::Clobbers,
            true => Shape::Fixed,
            false => Shape::Constrained,
        };
        Ok(())
    }

    /// Notes a use.
    #[inline(always)]
    fn read(&mut self, scope: &Scope, var: Var, time: Time, frequency: f32, finale: u32) {
        let variable = &mut self.variables[var];
        variable.use_count += 1;
        variable.finale = finale;
        variable.weight += frequency;
        variable.end = variable.end.max(time);
        let is_import = core::mem::replace(&mut variable.last_node, scope.node) != scope.node;
        push_if(&mut self.imports, (var, scope.node), is_import);
    }

    /// Makes a variable for `value`, or fails with the one that it has.
    #[inline(always)]
    fn define(
        &mut self,
        scope: &Scope,
        value: Value,
        defined: Time,
        end: Time,
    ) -> Result<Var, Var> {
        if let Some(known) = self.numbering.insert(value, self.variables.next_idx()) {
            return Err(known);
        }
        let (node, last_node) = (scope.node, scope.node);
        let variable =
            Variable { value, node, last_node, defined, end, finale: 0, use_count: 0, weight: 0.0 };
        Ok(self.variables.push(variable))
    }

    /// Notes a further def of `var`.
    #[cold]
    fn repeat(
        &mut self,
        function: &Function,
        var: Var,
        operand: &Operand,
        inst: Inst,
        time: Time,
    ) -> Result<Var, Error> {
        let variable = &mut self.variables[var];
        if !function.allow_repeated_defs || variable.defined < time {
            return Err(Error::Redefined { value: operand.value, inst });
        }
        variable.defined = variable.defined.min(time + tick(operand));
        Ok(var)
    }

    /// Fails if the defs of one value ask both for an input's location and for none of the inputs'.
    #[cold]
    fn check_repeats(&mut self, operands: &[Operand], inst: Inst) -> Result<(), Error> {
        let is_reuse = |operand: &&Operand| matches!(operand.constraint, Constraint::Reuse(_));
        let defs = || operands.iter().filter(|operand| operand.access == Access::Def);
        self.reusing.clear();
        self.reusing.extend(defs().filter(is_reuse).map(|def| def.value));
        self.reusing.sort_unstable();
        let mut avoiding = defs().filter(|def| def.timing == Timing::Early && !is_reuse(def));
        let contradicted = avoiding.find(|def| self.reusing.binary_search(&def.value).is_ok());
        contradicted.map_or(Ok(()), |def| Err(Error::Redefined { value: def.value, inst }))
    }
}

/// The shape of a step with plain `uses` and one `def`, unless that is constrained.
#[inline(always)]
fn plain_shape(record: &InstRecord, def: &Operand, uses: &[Mention]) -> Option<Shape> {
    match def.constraint {
        _ if (def.timing == Timing::Early) | (record.flow != Flow::Next) => None,
        Constraint::Register => Some(Shape::Plain),
        Constraint::Reuse(input) => {
            let operand = record.operands.start + u32::from(input);
            uses.iter().position(|it| it.operand == operand).map(|index| Shape::Tied(index as u8))
        }
        _ => None,
    }
}

#[inline]
fn tick(operand: &Operand) -> Time {
    Time::from(operand.timing == Timing::Late)
}
