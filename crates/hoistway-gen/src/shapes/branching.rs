//! Shapes with many blocks and no loop.

use hoistway::{Constraint, Flow, Operand, Timing};

use super::writer::Writer;

/// A module of functions with a dozen blocks each, where the cost of starting one matters.
pub(super) fn small_functions(writer: &mut Writer, size: usize) {
    for index in 0..size {
        let context = writer.begin();
        let values = writer.loads(context, 2 + index % 5);
        for step in 0..4 {
            writer.maybe_call(values[step % values.len()]);
        }
        writer.return_sum(context, &values);
    }
}

/// Each arm of a table passes a fresh value to one parameter.
pub(super) fn wide_merge(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let join = writer.merge();
    writer.switch(context, size, |writer, _| {
        let value = writer.load(context);
        writer.jump(join, &[value]);
    });
    let result = writer.start(join, 1);
    writer.return_sum(context, &result);
}

/// A run of branches with two values live across them for every seven: 10,000 at full size.
pub(super) fn live_across_branches(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let values = writer.loads(context, (size * 2).div_ceil(7));
    let mut total = writer.load(context);
    for &value in values.iter().cycle().take(size) {
        let join = writer.merge();
        writer.branch_out(value, (join, &[total]));
        let more = writer.add(total, value);
        writer.jump(join, &[more]);
        total = writer.start(join, 1)[0];
    }
    writer.return_sum(total, &values);
}

/// A match whose arms each keep their own temporaries across a call, while many values wait.
pub(super) fn large_match(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let values = writer.loads(context, size.div_ceil(50));
    let join = writer.merge();
    writer.switch(context, size, |writer, arm| {
        let temporaries = writer.loads(values[arm % values.len()], 6);
        let result = writer.call(&[context]);
        let total = writer.sum(result, &temporaries);
        writer.jump(join, &[total]);
    });
    let result = writer.start(join, 1);
    writer.return_sum(result[0], &values);
}

/// Each branch lies in an arm of the one before, so the dominator tree is a long path.
pub(super) fn nested_branches(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let mut total = writer.load(context);
    let joins: Vec<_> = (0..size).map(|_| writer.merge()).collect();
    for &join in &joins {
        writer.branch_out(context, (join, &[total]));
        total = writer.add(total, context);
    }
    for &join in joins.iter().rev() {
        writer.jump(join, &[total]);
        let joined = writer.start(join, 1)[0];
        total = writer.add(joined, context);
    }
    writer.return_sum(total, &[]);
}

/// Calls that end their blocks, define their own branch arguments and share one handler.
pub(super) fn throwing_calls(writer: &mut Writer, size: usize) {
    let context = writer.begin();
    let values = writer.loads(context, 8);
    let handler = writer.merge();
    let mut last = context;
    for &value in values.iter().cycle().take(size) {
        let (result, next) = (writer.value(), writer.arm());
        let mut operands = writer.call_operands(result, &[last, value]);
        operands.push(Operand::read(context).with(Constraint::Any).at(Timing::Late));
        writer.push(Flow::Branch, operands, writer.call_clobbers(writer.allocatable));
        writer.leave(&[(handler, &[result]), (next, &[result])]);
        last = writer.start(next, 1)[0];
    }
    writer.return_sum(last, &[]);
    let payload = writer.start(handler, 1)[0];
    writer.return_sum(payload, &values);
}
