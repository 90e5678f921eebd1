//! Writes functions from top to bottom, with branches to blocks that come later.

use std::mem;

use hoistway::{
    Block, Class, Constraint, Flow, Function, Inst, Machine, Operand, Register, RegisterSet, Value,
};

/// A block that may not have been started yet.
#[derive(Clone, Copy)]
pub(super) struct Target {
    index: usize,
    /// Whether several edges may enter it, so that those from a branch need a block of their own.
    merges: bool,
}

/// A branch's target with its arguments.
pub(super) type Exit<'a> = (Target, &'a [Value]);

struct Draft {
    start: Inst,
    parameters: Vec<Value>,
    edges: Vec<(Target, Vec<Value>)>,
}

pub(super) struct Writer {
    /// The registers that a call with a handler overwrites.
    pub allocatable: RegisterSet,
    /// The registers that a call overwrites.
    pub caller_saved: RegisterSet,
    /// Where a call takes its arguments. The first also holds its result.
    pub argument_registers: [Register; 3],
    /// The number of the next value.
    pub next_number: u32,
    function: Function,
    drafts: Vec<Draft>,
    targets: Vec<Block>,
    finished: Vec<Function>,
}

impl Writer {
    pub fn new(machine: &Machine) -> Self {
        let is_free = |register: &Register| machine.first_use_cost[register.index()] == 0;
        let caller_saved: RegisterSet = machine.allocatable.iter().filter(is_free).collect();
        let mut integers = caller_saved.of_class(Class::Int);
        Self {
            allocatable: machine.allocatable,
            caller_saved,
            argument_registers: [(); 3].map(|()| integers.next().expect("three free registers")),
            next_number: 0,
            function: Function::default(),
            drafts: Vec::new(),
            targets: Vec::new(),
            finished: Vec::new(),
        }
    }

    /// Starts a function, and returns its argument.
    pub fn begin(&mut self) -> Value {
        self.end_function();
        let (entry, argument) = (self.arm(), self.value());
        self.start(entry, 0);
        self.plain([Operand::write(argument).fixed(self.argument_registers[0])]);
        argument
    }

    pub fn finish(mut self) -> Vec<Function> {
        self.end_function();
        self.finished
    }

    fn end_function(&mut self) {
        let mut function = mem::take(&mut self.function);
        let mut drafts = self.drafts.drain(..).peekable();
        while let Some(draft) = drafts.next() {
            let end = Inst::new(function.instructions().len());
            let end = drafts.peek().map_or(end, |next| next.start);
            function.push_block(draft.start..end, draft.parameters);
            for (target, arguments) in draft.edges {
                function.push_edge(self.targets[target.index], arguments);
            }
        }
        if function.blocks().len() > 0 {
            self.finished.push(function);
        }
        self.targets.clear();
        self.next_number = 0;
    }

    /// Names a block that exactly one edge will enter.
    pub fn arm(&mut self) -> Target {
        self.targets.push(Block::default());
        Target { index: self.targets.len() - 1, merges: false }
    }

    /// Names a block that any number of edges will enter.
    pub fn merge(&mut self) -> Target {
        Target { merges: true, ..self.arm() }
    }

    /// Starts the block of `target`, and returns its parameters.
    pub fn start(&mut self, target: Target, parameter_count: usize) -> Vec<Value> {
        let parameters: Vec<Value> = (0..parameter_count).map(|_| self.value()).collect();
        self.targets[target.index] = Block::new(self.drafts.len());
        let start = Inst::new(self.function.instructions().len());
        self.drafts.push(Draft { start, parameters: parameters.clone(), edges: Vec::new() });
        parameters
    }

    /// Jumps to a new block that later edges may enter too, and returns it with its parameters.
    pub fn enter(&mut self, arguments: &[Value]) -> (Target, Vec<Value>) {
        let header = self.merge();
        self.jump(header, arguments);
        (header, self.start(header, arguments.len()))
    }

    /// Names a value that the caller will define.
    pub fn value(&mut self) -> Value {
        self.next_number += 1;
        Value::new(self.next_number - 1, Class::Int)
    }

    pub fn push(
        &mut self,
        flow: Flow,
        operands: impl IntoIterator<Item = Operand>,
        clobbers: RegisterSet,
    ) {
        self.function.push_instruction(flow, operands, clobbers);
    }

    fn plain(&mut self, operands: impl IntoIterator<Item = Operand>) {
        self.push(Flow::Next, operands, RegisterSet::EMPTY);
    }

    /// An instruction that defines a value from another, in any register.
    pub fn load(&mut self, address: Value) -> Value {
        let result = self.value();
        self.plain([Operand::write(result), Operand::read(address)]);
        result
    }

    /// Loads `count` values.
    pub fn loads(&mut self, address: Value, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.load(address)).collect()
    }

    /// A two-address instruction, whose result overwrites `left`.
    pub fn add(&mut self, left: Value, right: Value) -> Value {
        let result = self.value();
        let def = Operand::write(result).with(Constraint::Reuse(1));
        self.plain([def, Operand::read(left), Operand::read(right)]);
        result
    }

    /// Adds each of `values` to `first`.
    pub fn sum(&mut self, first: Value, values: &[Value]) -> Value {
        values.iter().fold(first, |total, &value| self.add(total, value))
    }

    /// The operands of a call with up to three `arguments`.
    pub fn call_operands(&self, result: Value, arguments: &[Value]) -> Vec<Operand> {
        let places = arguments.iter().zip(self.argument_registers);
        let uses = places.map(|(&value, register)| Operand::read(value).fixed(register));
        uses.chain([Operand::write(result).fixed(self.argument_registers[0])]).collect()
    }

    /// `registers` without the one that holds a call's result.
    pub fn call_clobbers(&self, mut registers: RegisterSet) -> RegisterSet {
        registers.remove(self.argument_registers[0]);
        registers
    }

    pub fn call(&mut self, arguments: &[Value]) -> Value {
        let result = self.value();
        let operands = self.call_operands(result, arguments);
        self.push(Flow::Next, operands, self.call_clobbers(self.caller_saved));
        result
    }

    /// A test of `value` that may skip a call.
    pub fn maybe_call(&mut self, value: Value) {
        let (slow, join) = (self.arm(), self.merge());
        self.branch(value, &[(slow, &[]), (join, &[])]);
        self.start(slow, 0);
        self.call(&[value]);
        self.jump(join, &[]);
        self.start(join, 0);
    }

    pub fn jump(&mut self, target: Target, arguments: &[Value]) {
        self.push(Flow::Branch, [], RegisterSet::EMPTY);
        self.add_edge(target, arguments);
    }

    pub fn branch(&mut self, condition: Value, exits: &[Exit<'_>]) {
        self.push(Flow::Branch, [Operand::read(condition)], RegisterSet::EMPTY);
        self.leave(exits);
    }

    /// Takes `exit`, or else goes on in a new block.
    pub fn branch_out(&mut self, condition: Value, exit: Exit<'_>) {
        let next = self.arm();
        self.branch(condition, &[exit, (next, &[])]);
        self.start(next, 0);
    }

    /// Gives its edges to the branch that was pushed last.
    pub fn leave(&mut self, exits: &[Exit<'_>]) {
        let mut edge_blocks = Vec::new();
        for &(target, arguments) in exits {
            if target.merges {
                let edge_block = self.arm();
                self.add_edge(edge_block, &[]);
                edge_blocks.push((edge_block, target, arguments));
            } else {
                self.add_edge(target, arguments);
            }
        }
        for (edge_block, target, arguments) in edge_blocks {
            self.start(edge_block, 0);
            self.jump(target, arguments);
        }
    }

    /// Branches to `count` new blocks, and lets `write` fill each, given its position.
    pub fn switch(&mut self, index: Value, count: usize, mut write: impl FnMut(&mut Self, usize)) {
        let exits: Vec<Exit<'_>> = (0..count).map(|_| (self.arm(), &[][..])).collect();
        self.branch(index, &exits);
        for (position, &(arm, _)) in exits.iter().enumerate() {
            self.start(arm, 0);
            write(self, position);
        }
    }

    fn add_edge(&mut self, target: Target, arguments: &[Value]) {
        let draft = self.drafts.last_mut().expect("a function has begun");
        draft.edges.push((target, arguments.to_vec()));
    }

    /// Returns the sum of `first` and `values`, which thus live until here.
    pub fn return_sum(&mut self, first: Value, values: &[Value]) {
        let result = Operand::read(self.sum(first, values)).fixed(self.argument_registers[0]);
        self.push(Flow::Return, [result], RegisterSet::EMPTY);
    }
}
