//! Fills a [`Stream`], and checks on the way that the function is in SSA form.

use super::{Mention, Section, Shape, Step, Stream, Var, Variable};
use crate::bank::Bank;
use crate::graph::{Graph, LoopId, NodeId, TICKS, Time};
use crate::ids::Span;
use crate::survey::Survey;
use crate::{
    Access, Class, Constraint, Error, Flow, Function, Inst, Operand, Timing, Value, tuning,
};

impl Stream {
    pub fn scan(
        &mut self,
        function: &Function,
        survey: &Survey,
        graph: &Graph,
        bank: &Bank,
    ) -> Result<(), Error> {
        self.other_classes.extend(self.variables.drain(..).map(|it| it.value.number()));
        self.sections.clear();
        self.steps.clear();
        self.mentions.clear();
        self.imports.clear();
        self.arguments.clear();
        self.passed.clear();
        self.outliers.clear();
        self.open_loops.clear();
        let mentions = function.all_operands().len() + function.parameters_and_arguments().len();
        let mut scanner = Scanner {
            function,
            survey,
            graph,
            class: bank.class,
            plain_limit: bank.gratis.len().min(u8::MAX.into()),
            dense_limit: mentions.saturating_mul(tuning::NUMBERS_PER_MENTION).max(1 << 12),
            node: NodeId::new(0),
            frequency: 0.0,
            stream: core::mem::take(self),
        };
        let result = graph.nodes.indices().try_for_each(|node| scanner.scan_node(node));
        *self = scanner.stream;
        result?;
        let mut namesakes = self.other_classes.iter().map(|&it| Value::new(it, bank.class));
        let Some(var) = namesakes.find_map(|value| self.find(value)) else { return Ok(()) };
        let Variable { value, node, defined, .. } = self.variables[var];
        Err(Error::Redefined { value, inst: graph.instruction_at(function, node, defined) })
    }
}

struct Scanner<'a> {
    function: &'a Function,
    survey: &'a Survey,
    graph: &'a Graph,
    class: Class,
    /// Moved in for the scan, which saves an indirection on every access.
    stream: Stream,
    plain_limit: u32,
    dense_limit: usize,
    node: NodeId,
    frequency: f32,
}

impl Scanner<'_> {
    #[inline(never)]
    fn scan_node(&mut self, id: NodeId) -> Result<(), Error> {
        let (function, graph, class) = (self.function, self.graph, self.class);
        let node = &graph.nodes[id];
        (self.node, self.frequency) = (id, node.frequency);
        while self.stream.open_loops.pop_if(|open| graph.loops[*open].last < id).is_some() {}
        self.stream.open_loops.extend(graph.headed_by(id));

        let (first_variable, first_step) = (self.stream.variables.len(), self.stream.steps.len());
        for &value in function.parameters(node.block).iter().filter(|it| it.is_in(class)) {
            if self.stream.find(value).is_some() {
                let inst = function.instruction_range(node.block).start;
                return Err(Error::Redefined { value, inst });
            }
            self.define(value, node.start);
        }
        let parameters = Span::new(first_variable, self.stream.variables.len());
        let mut time = node.start;
        if self.survey.blocks[node.block].concerns(class) {
            for inst in function.block_instructions(node.block) {
                time += TICKS;
                self.scan_instruction(inst, time)?;
            }
        }
        let steps = Span::new(first_step, self.stream.steps.len());

        let first_argument = self.stream.arguments.len();
        for link in graph.outgoing(id) {
            let first = self.stream.arguments.len();
            for &value in function.arguments(link.edge).iter().filter(|it| it.is_in(class)) {
                let undefined =
                    || Error::Undefined { value, inst: function.terminator(node.block) };
                let var = self.read(value, node.exit, 0.0).ok_or_else(undefined)?;
                self.stream.arguments.push(var);
            }
            self.stream.passed.push(Span::new(first, self.stream.arguments.len()));
        }
        let passes = self.stream.arguments.len() > first_argument;
        self.stream.sections.push(Section { parameters, steps, passes });
        Ok(())
    }

    #[inline(always)]
    fn scan_instruction(&mut self, inst: Inst, time: Time) -> Result<(), Error> {
        let (function, class) = (self.function, self.class);
        let (first, operands) = (function.operand_range(inst).start, function.operands(inst));
        let first_use = self.stream.mentions.len() as u32;
        // The defs are a second pass, but only over the run of operands that has any.
        let (mut plain, mut defs) = (true, operands.len()..0);
        for (index, operand) in operands.iter().enumerate() {
            let value = operand.value;
            if !value.is_in(class) {
                continue;
            } else if operand.access == Access::Def {
                defs = defs.start.min(index)..index + 1;
                continue;
            } else if !matches!(operand.constraint, Constraint::Register)
                || operand.timing == Timing::Late
            {
                plain = false;
                if operand.is_reserved() {
                    continue;
                }
            }
            let Some(var) = self.read(value, time + tick(operand), self.frequency) else {
                return Err(Error::Undefined { value, inst });
            };
            self.stream.mentions.push(Mention { var, operand: (first + index) as u32 });
        }
        let first_def = self.stream.mentions.len() as u32;
        let mut reused = None;
        for index in defs {
            let operand = &operands[index];
            if operand.access == Access::Def && operand.value.is_in(class) {
                plain &= operand.timing == Timing::Late && function.flow(inst) == Flow::Next;
                match operand.constraint {
                    Constraint::Register => {}
                    Constraint::Reuse(input) => reused = Some(first + usize::from(input)),
                    _ => plain = false,
                }
                if !operand.is_reserved() {
                    let (var, is_new) = self.write(operand, inst, time)?;
                    plain &= is_new;
                    self.stream.mentions.push(Mention { var, operand: (first + index) as u32 });
                }
            }
        }
        let end = self.stream.mentions.len() as u32;
        let mut step = Step { inst, time, first_use, first_def, end, shape: Shape::Constrained };
        let has_clobbers = function.has_clobbers(inst) && function.clobbers(inst).mask(class) != 0;
        match (plain, has_clobbers, end > first_use) {
            (true, false, false) => return Ok(()),
            (true, false, true) => step.shape = self.plain_shape(&step, reused),
            (true, true, false) => step.shape = Shape::Clobbers,
            _ => {}
        }
        self.stream.steps.push(step);
        Ok(())
    }

    #[inline(always)]
    fn plain_shape(&self, step: &Step, reused: Option<usize>) -> Shape {
        if step.mentions().len() > self.plain_limit as usize {
            return Shape::Constrained;
        }
        let Some(operand) = reused else { return Shape::Plain };
        let uses = &self.stream.mentions[step.uses().range()];
        match uses.iter().position(|mention| mention.operand as usize == operand) {
            Some(index) if step.defs().len() == 1 => Shape::Tied(index as u8),
            _ => Shape::Constrained,
        }
    }

    /// Notes a use, unless no definition dominates it.
    #[inline(always)]
    fn read(&mut self, value: Value, time: Time, frequency: f32) -> Option<Var> {
        let var = self.stream.find(value)?;
        let variable = &mut self.stream.variables[var];
        variable.use_count += 1;
        variable.weight += frequency;
        variable.end = variable.end.max(time);
        if variable.seen_in != self.node {
            self.import(var)?;
        }
        Some(var)
    }

    #[inline]
    fn import(&mut self, var: Var) -> Option<()> {
        let (graph, stream) = (self.graph, &mut self.stream);
        let variable = &mut stream.variables[var];
        variable.seen_in = self.node;
        variable.last_node = variable.last_node.max(self.node);
        let around_def = |open: &LoopId| graph.loops[*open].header <= variable.node;
        if !stream.open_loops.last().is_none_or(around_def) {
            let outermost = stream.open_loops[stream.open_loops.partition_point(around_def)];
            variable.last_node = graph.loops[outermost].last;
            variable.end = graph.nodes[variable.last_node].exit;
        }
        stream.imports.push((var, self.node));
        graph.dominates(variable.node, self.node).then_some(())
    }

    /// Notes a def, and says whether it is the value's first.
    #[inline(always)]
    fn write(&mut self, operand: &Operand, inst: Inst, time: Time) -> Result<(Var, bool), Error> {
        let Some(var) = self.stream.find(operand.value) else {
            let var = self.define(operand.value, time + tick(operand));
            self.stream.variables[var].end = time + 1;
            return Ok((var, true));
        };
        let variable = &mut self.stream.variables[var];
        if !self.function.allow_repeated_defs || variable.defined < time {
            return Err(Error::Redefined { value: operand.value, inst });
        }
        variable.defined = variable.defined.min(time + tick(operand));
        Ok((var, false))
    }

    #[inline(always)]
    fn define(&mut self, value: Value, time: Time) -> Var {
        let (stream, node) = (&mut self.stream, self.node);
        let var = stream.variables.push(Variable {
            value,
            node,
            last_node: node,
            defined: time,
            end: time,
            use_count: 0,
            weight: 0.0,
            seen_in: node,
        });
        let number = value.number() as usize;
        if let Some(entry) = stream.numbered.get_mut(number) {
            *entry = var;
        } else if number < self.dense_limit {
            stream.numbered.resize(number + 1, var);
        } else {
            stream.outliers.insert(value.number(), var);
        }
        var
    }
}

#[inline]
fn tick(operand: &Operand) -> Time {
    Time::from(operand.timing == Timing::Late)
}
