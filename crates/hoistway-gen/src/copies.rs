//! Functions that are little but one parallel copy: a loop whose back edge permutes its parameters.

use hoistway::{Constraint, Flow, Operand, Value};
use hoistway_text::Document;

use crate::dice::Dice;
use crate::draft::{Draft, DraftBlock, DraftEdge, DraftInst};
use crate::machine::{self, Target};
use crate::{Case, Features};

/// The loop that `bytes` stand for, on a small random machine.
///
/// An instruction at each end of the back edge pins every value to a register or a slot, so the
/// edge has cycles, fan-out and copies from memory to memory, often with no register free.
pub fn generate_copies(bytes: &[u8]) -> Case {
    let dice = &mut Dice::new(bytes, Features::REGALLOC2);
    let target = machine::random(dice);
    let count = 2 + dice.size(8, 70);
    let classes: Vec<_> = (0..count).map(|_| dice.pick(&target.classes)).collect();
    let [initial, parameters, fresh]: [Vec<Value>; 3] = [0, count, 2 * count].map(|first| {
        (first as u32..).zip(&classes).map(|(n, &class)| Value::new(n, class)).collect()
    });
    let mut arguments = parameters.clone();
    let mut defs = Vec::new();
    for index in 0..count {
        let other = dice.below(index + 1);
        if dice.one_in(4) {
            arguments[index] = fresh[index];
            defs.push(fresh[index]);
        } else if classes[index] == classes[other] && dice.one_in(6) {
            arguments[index] = arguments[other];
        } else if classes[index] == classes[other] {
            arguments.swap(index, other);
        }
    }
    let mut pin = |flow, values: &[Value], operand| pinned(dice, &target, flow, values, operand);
    let edge = |target, arguments: &[Value]| DraftEdge::new(target, arguments.to_vec());
    let branch = || DraftInst::new(Flow::Branch, Vec::new());
    let block = |instructions, edges| DraftBlock { instructions, edges, ..DraftBlock::default() };
    let (read, write): (fn(_) -> _, fn(_) -> _) = (Operand::read, Operand::write);
    let latch = vec![pin(Flow::Next, &defs, write), pin(Flow::Next, &arguments, read), branch()];
    let mut blocks = vec![
        block(vec![pin(Flow::Next, &initial, write), branch()], vec![edge(1, &initial)]),
        block(vec![pin(Flow::Branch, &parameters, read)], vec![edge(2, &[]), edge(3, &[])]),
        block(latch, vec![edge(1, &arguments)]),
        block(vec![pin(Flow::Return, &initial[..count / 4], read)], Vec::new()),
    ];
    blocks[1].parameters = parameters;
    let draft = Draft { blocks, layout: (0..4).collect(), ..Draft::default() };
    let features = dice.used() | Features::LOOPS | Features::PARAMETERS | Features::PERMUTATIONS;
    Case { document: Document::new(target.machine, draft.to_function()), features }
}

fn pinned(
    dice: &mut Dice,
    target: &Target,
    flow: Flow,
    values: &[Value],
    operand: fn(Value) -> Operand,
) -> DraftInst {
    let mut free = target.machine.allocatable | target.machine.memory_registers;
    let operands = values.iter().map(|&value| {
        let register = dice.choose(free.of_class(value.class())).filter(|_| !dice.one_in(4));
        register.inspect(|&register| free.remove(register));
        let memory =
            if dice.roll(Features::STACK, 1) { Constraint::Stack } else { Constraint::Any };
        operand(value).with(register.map_or(memory, Constraint::Fixed))
    });
    DraftInst::new(flow, operands.collect())
}
