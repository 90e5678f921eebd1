//! Shapes on which a checker with a table for each block, or with recursion, would never finish.
//! Each passes on a small stack, and fails once its far end is spoiled.

use hoistway::{
    Allocation, Block, Class, Constraint, Flow, Function, Inst, Location, Machine, Operand,
    RegisterSet, Slot, Value,
};
use hoistway_check::{Error, check};

const LIVE: usize = 10_000;
const DEPTH: usize = 11_000;

/// A function whose value `n` lives in slot `n`.
#[derive(Default)]
struct Shape {
    function: Function,
    allocation: Allocation,
}

fn value(number: usize) -> Value {
    Value::new(number as u32, Class::Int)
}

impl Shape {
    /// Appends a block of one instruction.
    fn block(
        &mut self,
        defs: impl IntoIterator<Item = usize>,
        uses: impl IntoIterator<Item = usize>,
        successors: impl IntoIterator<Item = usize>,
    ) {
        let defs = defs.into_iter().map(value).map(Operand::write);
        let operands = defs.chain(uses.into_iter().map(value).map(Operand::read));
        let inst = self.instruction(operands, |operand| operand.value.number());
        self.function.push_block(inst..inst + 1, []);
        for successor in successors {
            self.function.push_edge(Block::new(successor), []);
        }
    }

    fn instruction(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        slot: impl Fn(Operand) -> u32,
    ) -> Inst {
        let operands = operands.into_iter().map(|operand| {
            self.allocation.locations.push(Location::Slot(Slot::from_raw(slot(operand))));
            operand.with(Constraint::Stack)
        });
        self.function.push_instruction(Flow::Branch, operands, RegisterSet::EMPTY)
    }

    fn assert_checked(mut self) {
        let machine = Machine::new(RegisterSet::EMPTY);
        self.allocation.frame_size = 1 << 20;
        let run = move || {
            assert_eq!(check(&self.function, &machine, &self.allocation), Ok(()));
            self.allocation.locations[0] = Location::Slot(Slot::new((1 << 20) - 1));
            let result = check(&self.function, &machine, &self.allocation);
            assert!(matches!(result, Err(Error::WrongValue { .. })), "{result:?}");
        };
        std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
    }
}

#[test]
fn many_values_live_through_many_loops_with_one_handler() {
    const BLOCKS: usize = 20_000;
    let mut shape = Shape::default();
    shape.block(0..LIVE, [], [1]);
    for block in 1..BLOCKS {
        shape.block([], [block % LIVE], [block + 1, block, BLOCKS + 1]);
    }
    shape.block([], (0..LIVE).step_by(2), []);
    shape.block([], (1..LIVE).step_by(2), []);
    shape.assert_checked();
}

#[test]
fn wide_merge() {
    const WAYS: usize = 50_000;
    let mut shape = Shape::default();
    shape.block([], [], 1..=WAYS);
    for way in 1..=WAYS {
        let inst = shape.instruction([Operand::write(value(way))], |_| 0);
        shape.function.push_block(inst..inst + 1, []);
        shape.function.push_edge(Block::new(WAYS + 1), [value(way)]);
    }
    let inst = shape.instruction([Operand::read(value(0))], |_| 0);
    shape.function.push_block(inst..inst + 1, [value(0)]);
    shape.assert_checked();
}

/// Nested loops, each with a header that reads a value of its own from outside them all.
fn nest(exit_from_header: bool) {
    let latch = |level| 2 * DEPTH + 1 - level;
    let mut shape = Shape::default();
    shape.block(1..=DEPTH, [], [1]);
    for level in 1..=DEPTH {
        let exit = exit_from_header.then(|| latch(level) + 1);
        shape.block([], [level], [level + 1].into_iter().chain(exit));
    }
    for level in (1..=DEPTH).rev() {
        let exit = (!exit_from_header).then(|| latch(level) + 1);
        shape.block([], [], [level].into_iter().chain(exit));
    }
    shape.block([], [], []);
    shape.assert_checked();
}

#[test]
fn deep_nest_tested_at_the_top() {
    nest(true);
}

#[test]
fn deep_nest_tested_at_the_bottom() {
    nest(false);
}
