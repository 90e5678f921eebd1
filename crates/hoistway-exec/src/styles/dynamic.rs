//! A method of a dynamic language, whose values carry a tag in their lowest bit.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Variable;

use super::Writer;

const MAX_NESTING: usize = 3;

struct Method {
    runtime: Value,
    frame: Value,
    locals: Vec<Variable>,
}

pub fn write(writer: &mut Writer, [runtime, frame, ..]: [Value; 4]) -> Value {
    let locals = Vec::from_iter((0..3 + writer.choices.up_to(&[4, 10, 20])).map(|index| {
        let value = writer.load(I64, frame, index);
        writer.variable(value)
    }));
    let method = Method { runtime, frame, locals };
    (0..writer.choices.number(1..=3)).for_each(|_| method.statements(writer, 0));
    method.local(writer)
}

impl Method {
    fn local(&self, writer: &mut Writer) -> Value {
        writer.builder.use_var(writer.choices.pick(&self.locals))
    }

    fn statements(&self, writer: &mut Writer, depth: usize) {
        for _ in 0..writer.choices.number(1..=5) {
            let target = writer.choices.pick(&self.locals);
            match writer.choices.index(if depth < MAX_NESTING { 12 } else { 9 }) {
                0..=4 => self.arithmetic(writer, target),
                5..=7 => self.property(writer, target),
                8 => {
                    let mut arguments = vec![self.runtime];
                    arguments.extend((0..writer.choices.number(1..=4)).map(|_| self.local(writer)));
                    let result = writer.helper("send", &arguments);
                    writer.builder.def_var(target, result);
                }
                9 => self.conditional(writer, depth + 1),
                _ => self.counted_loop(writer, depth + 1),
            }
        }
    }

    /// Small integers take the fast path. Other values and overflow go to a helper.
    fn arithmetic(&self, writer: &mut Writer, target: Variable) {
        let (left, right) = (self.local(writer), self.local(writer));
        let (slow, merge) = (writer.cold_block(), writer.builder.create_block());
        let either = writer.builder.ins().bor(left, right);
        let is_boxed = writer.builder.ins().band_imm_u(either, 1);
        writer.leave_if(is_boxed, slow);
        let (result, has_overflowed) = match writer.choices.one_in(3) {
            true => writer.builder.ins().ssub_overflow(left, right),
            false => writer.builder.ins().sadd_overflow(left, right),
        };
        writer.leave_if(has_overflowed, slow);
        writer.builder.def_var(target, result);
        writer.jump(merge, slow);
        let result = writer.helper("arithmetic", &[self.runtime, left, right]);
        writer.builder.def_var(target, result);
        writer.jump(merge, merge);
    }

    /// An inline cache. A miss calls a helper, or leaves the method for the interpreter.
    fn property(&self, writer: &mut Writer, target: Variable) {
        let object = self.local(writer);
        let (miss, merge) = (writer.cold_block(), writer.builder.create_block());
        let shape = writer.load(I64, object, 0);
        let expected = 0x1000 + writer.choices.index(256) as i64 * 64;
        let is_other = writer.builder.ins().icmp_imm_u(IntCC::NotEqual, shape, expected);
        writer.leave_if(is_other, miss);
        let field = writer.choices.number(1..=8);
        let value = writer.load(I64, object, field);
        writer.builder.def_var(target, value);
        writer.jump(merge, miss);
        if writer.choices.one_in(2) {
            return self.deoptimise(writer, merge);
        }
        let value = writer.helper("lookup", &[self.runtime, object]);
        writer.builder.def_var(target, value);
        writer.jump(merge, merge);
    }

    fn deoptimise(&self, writer: &mut Writer, next: Block) {
        for (index, &local) in self.locals.iter().enumerate() {
            let value = writer.builder.use_var(local);
            writer.store(value, self.frame, index);
        }
        let result = writer.helper("resume", &[self.runtime, self.frame]);
        writer.builder.ins().return_(&[result]);
        writer.builder.switch_to_block(next);
    }

    fn conditional(&self, writer: &mut Writer, depth: usize) {
        let [other, merge] = [(); 2].map(|()| writer.builder.create_block());
        let (left, right) = (self.local(writer), self.local(writer));
        let is_less = writer.builder.ins().icmp(IntCC::SignedLessThan, left, right);
        writer.leave_if(is_less, other);
        self.statements(writer, depth);
        writer.jump(merge, other);
        self.statements(writer, depth);
        writer.jump(merge, merge);
    }

    /// Each iteration polls for the garbage collector.
    fn counted_loop(&self, writer: &mut Writer, depth: usize) {
        let limit = self.local(writer);
        writer.repeat(limit, |writer, index| {
            let tagged = writer.builder.ins().ishl_imm_u(index, 1);
            writer.builder.def_var(writer.choices.pick(&self.locals), tagged);
            self.statements(writer, depth);
            let is_requested = writer.load(I64, self.runtime, 0);
            writer.seldom(is_requested, |writer| _ = writer.helper("safepoint", &[self.runtime]));
        });
    }
}
