//! Reads one register class of the function into dense tables, in the order of the walk.
//!
//! - Input: the function and its graph.
//! - Output: a [`Stream`]. Classes share nothing, so each later phase sees one class only.
//! - Invariant: each variable has one definition, which dominates its uses, and is live only
//!   between [`Variable::defined`] and [`Variable::end`]. Variables are numbered by definition.
//! - Cost: one pass over the operands.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::bank::Bank;
use crate::graph::{Graph, LinkId, LoopId, NodeId, TICKS, Time};
use crate::ids::{Span, id};
use crate::{Access, Constraint, Error, Flow, Function, Inst, Operand, Timing, Value, tuning};

id!(
    /// A value of the class that is being allocated.
    pub(crate) Var, "var{}"
);

pub(crate) struct Variable {
    pub value: Value,
    /// The node of the definition.
    pub node: NodeId,
    /// The last node in which the variable can be live.
    pub last_node: NodeId,
    pub defined: Time,
    /// The last use or, if later, the end of the outermost loop that has a use but not the def.
    pub end: Time,
    pub use_count: u32,
    /// The summed frequency of the instructions that read the variable.
    pub weight: f32,
    /// The node of the latest use.
    seen_in: NodeId,
}

/// An operand of this class.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub var: Var,
    /// Its index among all operands of the function.
    pub operand: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Early uses and late defs in any register, few enough to fit, and no def by a terminator.
    Plain,
    /// The same, with a single def that reuses the register of the use with this index.
    Tied(u8),
    /// Anything else.
    Constrained,
}

/// An instruction that has operands or clobbers of this class.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub inst: Inst,
    pub time: Time,
    first_use: u32,
    first_def: u32,
    end: u32,
    pub shape: Shape,
}

impl Step {
    #[inline]
    pub fn uses(&self) -> Span {
        Span { start: self.first_use, end: self.first_def }
    }

    #[inline]
    pub fn defs(&self) -> Span {
        Span { start: self.first_def, end: self.end }
    }

    /// The uses, then the defs.
    #[inline]
    pub fn mentions(&self) -> Span {
        Span { start: self.first_use, end: self.end }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Section {
    pub parameters: Span,
    pub steps: Span,
}

#[derive(Default)]
pub(crate) struct Stream {
    pub variables: IndexVec<Var, Variable>,
    pub sections: IndexVec<NodeId, Section>,
    pub steps: Vec<Step>,
    pub mentions: Vec<Mention>,
    /// Each pair of a variable and a node that uses it without defining it.
    pub imports: Vec<(Var, NodeId)>,
    arguments: Vec<Var>,
    passed: IndexVec<LinkId, Span>,
    /// By value number. An entry counts only if its variable points back, so none is ever cleared.
    numbered: Vec<Var>,
    /// The values whose numbers are too sparse for that table.
    outliers: BTreeMap<u32, Var>,
    /// The numbers that earlier classes of this function have defined.
    other_classes: Vec<u32>,
    /// The loops around the current node, outermost first.
    open_loops: Vec<LoopId>,
}

impl Stream {
    /// Forgets the previous function.
    pub fn prepare(&mut self) {
        self.variables.clear();
        self.other_classes.clear();
    }

    pub fn scan(&mut self, function: &Function, graph: &Graph, bank: &Bank) -> Result<(), Error> {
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
            graph,
            bank,
            plain_limit: bank.gratis.len().min(u8::MAX.into()),
            dense_limit: mentions.saturating_mul(tuning::NUMBERS_PER_MENTION).max(1 << 12),
            node: NodeId::new(0),
            frequency: 0.0,
            stream: self,
        };
        graph.nodes.indices().try_for_each(|node| scanner.scan_node(node))?;
        let mut namesakes = self.other_classes.iter().map(|&it| Value::new(it, bank.class));
        let Some(var) = namesakes.find_map(|value| self.find(value)) else { return Ok(()) };
        let Variable { value, node, defined, .. } = self.variables[var];
        Err(Error::Redefined { value, inst: graph.instruction_at(function, node, defined) })
    }

    #[inline]
    pub fn steps(&self, node: NodeId) -> &[Step] {
        &self.steps[self.sections[node].steps.range()]
    }

    #[inline]
    pub fn arguments(&self, link: LinkId) -> &[Var] {
        &self.arguments[self.passed[link].range()]
    }

    /// Each parameter of the target of `link`, with the argument that the link passes to it.
    #[inline]
    pub fn bindings(&self, graph: &Graph, link: LinkId) -> impl Iterator<Item = (Var, Var)> {
        let parameters = self.sections[graph.links[link].target].parameters;
        parameters.ids().zip(self.arguments(link).iter().copied())
    }

    /// The variable whose value `var` takes over `link`: its argument if it is a parameter of the
    /// link's target, and else itself.
    #[inline]
    pub fn origin(&self, graph: &Graph, link: LinkId, var: Var) -> Var {
        let first = self.sections[graph.links[link].target].parameters.start;
        self.arguments(link).get(var.raw().wrapping_sub(first) as usize).copied().unwrap_or(var)
    }

    /// The variable of `value`, if it has been defined.
    #[inline]
    pub fn find(&self, value: Value) -> Option<Var> {
        let names = |&var: &Var| self.variables.get(var).is_some_and(|it| it.value == value);
        let dense = self.numbered.get(value.number() as usize).copied().filter(names);
        dense.or_else(|| self.outliers.get(&value.number()).copied())
    }
}

struct Scanner<'a> {
    function: &'a Function,
    graph: &'a Graph,
    bank: &'a Bank,
    stream: &'a mut Stream,
    plain_limit: u32,
    dense_limit: usize,
    node: NodeId,
    frequency: f32,
}

impl Scanner<'_> {
    fn scan_node(&mut self, id: NodeId) -> Result<(), Error> {
        let (function, graph, class) = (self.function, self.graph, self.bank.class);
        let node = &graph.nodes[id];
        (self.node, self.frequency) = (id, node.frequency);
        while self.stream.open_loops.pop_if(|open| graph.loops[*open].last < id).is_some() {}
        self.stream.open_loops.extend(graph.headed_by(id));

        let (first_variable, first_step) = (self.stream.variables.len(), self.stream.steps.len());
        for &value in function.parameters(node.block).iter().filter(|it| it.class() == class) {
            if self.stream.find(value).is_some() {
                let inst = function.instruction_range(node.block).start;
                return Err(Error::Redefined { value, inst });
            }
            self.define(value, node.start);
        }
        let parameters = Span::new(first_variable, self.stream.variables.len());
        let mut time = node.start;
        for inst in function.block_instructions(node.block) {
            time += TICKS;
            self.scan_instruction(inst, time)?;
        }
        let steps = Span::new(first_step, self.stream.steps.len());
        self.stream.sections.push(Section { parameters, steps });

        for link in graph.outgoing(id) {
            let first = self.stream.arguments.len();
            for &value in function.arguments(link.edge).iter().filter(|it| it.class() == class) {
                let undefined =
                    || Error::Undefined { value, inst: function.terminator(node.block) };
                let var = self.read(value, node.exit, 0.0).ok_or_else(undefined)?;
                self.stream.arguments.push(var);
            }
            self.stream.passed.push(Span::new(first, self.stream.arguments.len()));
        }
        Ok(())
    }

    #[inline]
    fn scan_instruction(&mut self, inst: Inst, time: Time) -> Result<(), Error> {
        let (function, class) = (self.function, self.bank.class);
        let indices = function.operand_range(inst);
        let operands = function.operands(inst).iter().zip(indices.start as u32..);
        let mut plain = function.clobbers(inst).mask(class) == 0;
        let first_use = self.stream.mentions.len() as u32;
        for (operand, index) in operands.clone() {
            let value = operand.value;
            if operand.access == Access::Use && value.class() == class {
                plain &= *operand == Operand::read(value);
                if !operand.is_reserved() {
                    let var = self.read(value, time + tick(operand), self.frequency);
                    let var = var.ok_or(Error::Undefined { value, inst })?;
                    self.stream.mentions.push(Mention { var, operand: index });
                }
            }
        }
        let first_def = self.stream.mentions.len() as u32;
        let mut reused = None;
        for (operand, index) in operands {
            if operand.access == Access::Def && operand.value.class() == class {
                plain &= operand.timing == Timing::Late && function.flow(inst) == Flow::Next;
                match operand.constraint {
                    Constraint::Register => {}
                    Constraint::Reuse(input) => reused = Some(indices.start + usize::from(input)),
                    _ => plain = false,
                }
                if !operand.is_reserved() {
                    let (var, is_new) = self.write(operand, inst, time)?;
                    plain &= is_new;
                    self.stream.mentions.push(Mention { var, operand: index });
                }
            }
        }
        let end = self.stream.mentions.len() as u32;
        if !plain || end > first_use {
            let mut step =
                Step { inst, time, first_use, first_def, end, shape: Shape::Constrained };
            if plain {
                step.shape = self.plain_shape(&step, reused);
            }
            self.stream.steps.push(step);
        }
        Ok(())
    }

    #[inline]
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
    #[inline]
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

    fn import(&mut self, var: Var) -> Option<()> {
        let (graph, stream) = (self.graph, &mut *self.stream);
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
    #[inline]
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

    #[inline]
    fn define(&mut self, value: Value, time: Time) -> Var {
        let (stream, node) = (&mut *self.stream, self.node);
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
