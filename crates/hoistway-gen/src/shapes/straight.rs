//! Shapes of a single block.

use hoistway::{Constraint, Flow, Operand, Value};

use super::writer::Writer;

/// An unrolled cipher: more state than registers, mixed again and again.
pub(super) fn line(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let mut state = writer.loads(context, 32);
    for step in 0..size {
        let (left, right) = (step * 5 % 32, (step * 11 + step / 32) % 32);
        state[left] = writer.add(state[left], state[right]);
    }
    writer.return_sum(context, &state);
}

/// Every value is defined before any is used.
pub(super) fn all_live(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let values = writer.loads(context, size);
    writer.return_sum(context, &values);
}

/// Two values swap argument registers at each call, so each use splits their ranges.
pub(super) fn alternating_calls(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let mut pair = [context, writer.load(context)];
    for _ in 0..size {
        writer.call(&pair);
        pair.reverse();
    }
    writer.return_sum(context, &[]);
}

/// Each call wants one surviving value in two fixed registers and in a free one.
pub(super) fn repeated_operands(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let mut last = writer.load(context);
    for _ in 0..size {
        let result = writer.value();
        let mut operands = writer.call_operands(result, &[context, last, context]);
        operands.push(Operand::read(context));
        writer.push(Flow::Next, operands, writer.call_clobbers(writer.caller_saved));
        last = writer.add(result, last);
    }
    writer.return_sum(context, &[last]);
}

/// One call whose results may be anywhere.
pub(super) fn many_results(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let results: Vec<Value> = (0..size).map(|_| writer.value()).collect();
    let defs = results.iter().map(|&result| Operand::write(result).with(Constraint::Any));
    writer.push(Flow::Next, defs, writer.caller_saved);
    writer.return_sum(context, &results);
}

/// A generated initialiser, which leaves most value numbers unused. At full size they pass 2^21.
pub(super) fn sparse_numbers(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let mut total = writer.load(context);
    for _ in 0..size {
        writer.next_number += 24;
        total = writer.add(total, context);
    }
    writer.return_sum(total, &[]);
}
