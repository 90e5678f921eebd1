//! Fills a graph with instructions, parameters and arguments, all still unconstrained.
//!
//! A use either picks a value whose definition dominates it, or invents a definition somewhere up
//! the dominator tree. Inventing far up is what makes long live ranges and high pressure.

use hoistway::{Access, Class, Flow, Operand, Value};

use crate::Features;
use crate::dice::Dice;
use crate::draft::{Draft, DraftBlock, DraftEdge, DraftInst};
use crate::graph::Graph;
use crate::machine::Target;

struct Filler<'a, 'b> {
    dice: &'a mut Dice<'b>,
    graph: &'a Graph,
    target: &'a Target,
    blocks: Vec<DraftBlock>,
    /// By block, the values that it defines so far.
    defined: Vec<Vec<Value>>,
    values: Vec<Value>,
    /// One use in this many invents its value.
    invention_odds: usize,
    /// Whether arguments are being chosen, after which no parameter may be added.
    parameters_are_final: bool,
}

/// Returns the function, and all its values in ascending order.
pub(crate) fn generate(dice: &mut Dice, graph: &Graph, target: &Target) -> (Draft, Vec<Value>) {
    let count = graph.nodes.len();
    let length = 2 + dice.size(5, 60).min(400 / count);
    let mut filler = Filler {
        invention_odds: 1 + dice.below(5),
        dice,
        graph,
        target,
        blocks: vec![DraftBlock::default(); count],
        defined: vec![Vec::new(); count],
        values: Vec::new(),
        parameters_are_final: false,
    };
    (0..count).for_each(|block| filler.fill_block(block, length));
    filler.parameters_are_final = true;
    (0..count).for_each(|block| filler.add_edges(block));
    (
        Draft { blocks: filler.blocks, layout: (0..count).collect(), ..Draft::default() },
        filler.values,
    )
}

impl Filler<'_, '_> {
    fn fill_block(&mut self, block: usize, length: usize) {
        let node = &self.graph.nodes[block];
        if !node.splits_edge || self.dice.one_in(8) {
            if self.takes_parameters(block) {
                let many = self.dice.roll(Features::MANY_PARAMETERS, 12);
                for _ in 0..if many { self.dice.size(12, 70) } else { self.dice.below(3) } {
                    let class = self.class();
                    self.add_parameter(block, class);
                }
            }
            for _ in 0..self.dice.below(length) {
                self.add_instruction(block, Flow::Next);
            }
        }
        let flow = if node.successors.is_empty() { Flow::Return } else { Flow::Branch };
        if node.busy_exit {
            self.add_instruction(block, flow);
        } else {
            self.blocks[block].instructions.push(DraftInst::new(flow, Vec::new()));
        }
    }

    fn takes_parameters(&self, block: usize) -> bool {
        block > 0 && !self.parameters_are_final && self.dice.allows(Features::PARAMETERS)
    }

    fn add_instruction(&mut self, block: usize, flow: Flow) {
        let (uses, defs) = if self.dice.allows(Features::ANY)
            && self.dice.one_in(4)
            && self.dice.roll(Features::MANY_OPERANDS, 40)
        {
            (self.dice.size(30, 300), self.dice.size(12, 300))
        } else {
            (self.dice.size(4, 16), self.dice.size(2, 6))
        };
        let mut operands: Vec<Operand> = Vec::with_capacity(uses + defs);
        for _ in 0..uses {
            let repeats = !operands.is_empty() && self.dice.one_in(8);
            let class = self.class();
            operands.push(match repeats {
                true => self.dice.pick(&operands),
                false => Operand::read(self.available(block, class)),
            });
        }
        let instructions = &mut self.blocks[block].instructions;
        let index = instructions.len();
        instructions.push(DraftInst::new(flow, operands));
        for _ in 0..defs {
            let class = self.class();
            self.add_def(block, index, class);
        }
    }

    fn add_edges(&mut self, block: usize) {
        for &target in &self.graph.nodes[block].successors {
            let mut arguments = self.blocks[target].parameters.clone();
            let is_back_edge = self.graph.dominators(block).any(|dominator| dominator == target);
            let permutes =
                is_back_edge && arguments.len() > 1 && self.dice.roll(Features::PERMUTATIONS, 2);
            for index in 0..arguments.len() {
                let other = self.dice.below(index + 1);
                if !permutes || self.dice.one_in(6) {
                    arguments[index] = self.argument(block, arguments[index].class());
                } else if arguments[index].class() == arguments[other].class() {
                    arguments.swap(index, other);
                }
            }
            self.blocks[block].edges.push(DraftEdge::new(target, arguments));
        }
    }

    fn argument(&mut self, block: usize, class: Class) -> Value {
        let branch = self.blocks[block].instructions.len() - 1;
        let own = if self.dice.one_in(6) { self.add_def(block, branch, class) } else { None };
        own.unwrap_or_else(|| self.available(block, class))
    }

    /// A value that can be used at the current end of `block`.
    fn available(&mut self, block: usize, class: Class) -> Value {
        let dominators = self.graph.dominators(block);
        let distance = self.dice.size(3, dominators.clone().count() - 1);
        let mut candidates = dominators.skip(distance).peekable();
        let home = *candidates.peek().expect("the distance is within the chain");
        if !self.dice.one_in(self.invention_odds) {
            for values in candidates.map(|block| &self.defined[block]) {
                let skipped = self.dice.below(values.len().max(1));
                if let Some(&value) = values[skipped..].iter().find(|value| value.class() == class)
                {
                    return value;
                }
            }
        }
        self.invent(home, class)
    }

    fn invent(&mut self, block: usize, class: Class) -> Value {
        if self.takes_parameters(block) && self.dice.one_in(4) {
            return self.add_parameter(block, class);
        }
        let count = self.blocks[block].instructions.len();
        let index = self.dice.below(count.max(1));
        let joined = if count > 0 && !self.dice.one_in(4) {
            self.add_def(block, index, class)
        } else {
            None
        };
        joined.unwrap_or_else(|| {
            let value = self.new_value(block, class);
            let inst = DraftInst::new(Flow::Next, vec![Operand::write(value)]);
            self.blocks[block].instructions.insert(index, inst);
            value
        })
    }

    /// Adds a def to an instruction, if it can take one.
    fn add_def(&mut self, block: usize, index: usize, class: Class) -> Option<Value> {
        let inst = &self.blocks[block].instructions[index];
        let is_rival =
            |other: &&Operand| other.access == Access::Def && other.value.class() == class;
        let registers = self.target.machine.allocatable.mask(class).count_ones() as usize;
        let fits = self.dice.allows(Features::ANY)
            || inst.operands.iter().filter(is_rival).count() < registers;
        let is_allowed = fits
            && (inst.flow == Flow::Next
                || self.graph.nodes[block].busy_exit
                    && self.dice.roll(Features::TERMINATOR_DEFS, 1));
        let value = is_allowed.then(|| self.new_value(block, class))?;
        self.blocks[block].instructions[index].operands.push(Operand::write(value));
        Some(value)
    }

    fn add_parameter(&mut self, block: usize, class: Class) -> Value {
        self.dice.note(Features::PARAMETERS);
        let value = self.new_value(block, class);
        self.blocks[block].parameters.push(value);
        value
    }

    fn new_value(&mut self, block: usize, class: Class) -> Value {
        let gap =
            if self.dice.roll(Features::SPARSE_VALUES, 8) { 1 + self.dice.size(4, 200) } else { 0 };
        let number = self.values.last().map_or(0, |last| last.number() + 1) + gap as u32;
        let value = Value::new(number, class);
        self.values.push(value);
        self.defined[block].push(value);
        value
    }

    fn class(&mut self) -> Class {
        self.dice.pick(&self.target.classes)
    }
}
