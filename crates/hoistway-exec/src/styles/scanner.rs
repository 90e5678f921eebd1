//! A finite automaton with one block per state, as a lexer or regular expression compiles to.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Writer;

pub fn write(writer: &mut Writer, [sink, start, end, hash]: [Value; 4]) -> Value {
    let [cursor, hash] = [start, hash].map(|it| writer.variable(it));
    // The positions at which the token and its captured groups began.
    let marks = Vec::from_iter((0..writer.choices.number(1..=12)).map(|_| writer.variable(start)));
    let count = writer.choices.number(4..=48);
    let states = Vec::from_iter((0..count).map(|_| writer.builder.create_block()));
    let finish = writer.builder.create_block();

    writer.builder.ins().jump(states[0], &[]);
    for (number, &state) in states.iter().enumerate() {
        writer.builder.switch_to_block(state);
        let position = writer.advance(cursor, 1);
        let is_at_end = writer.builder.ins().icmp(IntCC::Equal, position, end);
        writer.leave_if(is_at_end, finish);
        let byte = writer.load(I8, position, 0);
        let byte = writer.builder.ins().uextend(I32, byte);

        let (mark, before) = (writer.choices.pick(&marks), writer.builder.use_var(hash));
        match writer.choices.index(8) {
            0..=2 => writer.builder.def_var(mark, position),
            3..=4 => {
                let scaled = writer.builder.ins().imul_imm_u(before, 31);
                let after = writer.builder.ins().bxor(scaled, position);
                writer.builder.def_var(hash, after);
            }
            5 => {
                let from = writer.builder.use_var(mark);
                writer.helper("emit_token", &[sink, from, position, before]);
            }
            _ => {}
        }
        transitions(writer, byte, &states, states[(number + 1) % count]);
    }

    writer.builder.switch_to_block(finish);
    for (index, &mark) in marks.iter().enumerate() {
        let position = writer.builder.use_var(mark);
        writer.store(position, sink, index);
    }
    writer.builder.use_var(hash)
}

/// Ends a state with a jump table, or with a chain of comparisons.
fn transitions(writer: &mut Writer, byte: Value, states: &[Block], default: Block) {
    if writer.choices.one_in(6) {
        let targets = Vec::from_iter((0..16).map(|_| writer.choices.pick(states)));
        let class = writer.builder.ins().ushr_imm_u(byte, 3);
        return writer.switch(class, &targets, default);
    }
    for step in 1..=writer.choices.number(1..=3) as i64 {
        let is_below = writer.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, byte, 32 * step);
        let target = writer.choices.pick(states);
        writer.leave_if(is_below, target);
    }
    writer.builder.ins().jump(default, &[]);
}
