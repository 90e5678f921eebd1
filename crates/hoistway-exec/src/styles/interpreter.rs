//! A stack machine's dispatch loop, with the machine's registers in variables.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Opcode, Value};
use cranelift_frontend::Variable;

use super::Writer;

struct Machine {
    runtime: Value,
    pc: Variable,
    stack: Variable,
    /// The top of the stack.
    top: Variable,
    budget: Variable,
    /// The frame, the constants, the globals and the like.
    tables: Vec<Variable>,
}

pub fn write(writer: &mut Writer, [runtime, pc, stack, top]: [Value; 4]) -> Value {
    let tables = Vec::from_iter((0..writer.choices.number(2..=8)).map(|index| {
        let table = writer.load(I64, runtime, index + 1);
        writer.variable(table)
    }));
    let budget = writer.load(I64, runtime, 0);
    let [pc, stack, top, budget] = [pc, stack, top, budget].map(|it| writer.variable(it));
    let machine = Machine { runtime, pc, stack, top, budget, tables };

    let [dispatch, halt] = [(); 2].map(|()| writer.builder.create_block());
    let count = writer.choices.number(12..=96);
    let handlers = Vec::from_iter((0..count).map(|_| writer.builder.create_block()));
    writer.jump(dispatch, dispatch);
    let address = writer.advance(pc, 1);
    let opcode = writer.load(I8, address, 0);
    let opcode = writer.builder.ins().uextend(I32, opcode);
    writer.switch(opcode, &handlers, halt);

    for handler in handlers {
        writer.builder.switch_to_block(handler);
        // Two steps make a superinstruction.
        (0..writer.choices.number(1..=2)).for_each(|_| machine.step(writer));
        writer.builder.ins().jump(dispatch, &[]);
    }
    writer.builder.switch_to_block(halt);
    writer.builder.use_var(top)
}

impl Machine {
    fn step(&self, writer: &mut Writer) {
        let top = writer.builder.use_var(self.top);
        let top = match writer.choices.index(12) {
            0..=2 => {
                let address = writer.advance(self.stack, -8);
                writer.store(top, address, 0);
                let slot = self.slot(writer);
                writer.load(I64, slot, 0)
            }
            3..=4 => {
                let slot = self.slot(writer);
                writer.store(top, slot, 0);
                self.pop(writer)
            }
            5..=7 => {
                use Opcode::*;
                let opcode = writer.choices.pick(&[Iadd, Isub, Imul, Band, Bxor, Ishl, Sdiv]);
                let left = self.pop(writer);
                let (instruction, dfg) = writer.builder.ins().Binary(opcode, I64, left, top);
                dfg.first_result(instruction)
            }
            8 => {
                let [left, right] = [self.pop(writer), top]
                    .map(|it| writer.builder.ins().bitcast(F64, MemFlagsData::new(), it));
                let product = writer.builder.ins().fmul(left, right);
                writer.builder.ins().bitcast(I64, MemFlagsData::new(), product)
            }
            9..=10 => self.branch(writer, top),
            _ => {
                let arguments = [self.runtime, writer.builder.use_var(self.stack), top];
                writer.helper("call_value", &arguments)
            }
        };
        writer.builder.def_var(self.top, top);
    }

    fn pop(&self, writer: &mut Writer) -> Value {
        let address = writer.advance(self.stack, 8);
        writer.load(I64, address, 1)
    }

    fn immediate(&self, writer: &mut Writer) -> Value {
        let address = writer.advance(self.pc, 2);
        let immediate = writer.load(I16, address, 0);
        writer.builder.ins().sextend(I64, immediate)
    }

    /// The address of the table entry that the instruction names.
    fn slot(&self, writer: &mut Writer) -> Value {
        let table = writer.builder.use_var(writer.choices.pick(&self.tables));
        let index = self.immediate(writer);
        let offset = writer.builder.ins().ishl_imm_u(index, 3);
        writer.builder.ins().iadd(table, offset)
    }

    /// A conditional jump, which at times yields to the runtime. That may move a table.
    fn branch(&self, writer: &mut Writer, condition: Value) -> Value {
        let (distance, next) = (self.immediate(writer), writer.builder.use_var(self.pc));
        let target = writer.builder.ins().iadd(next, distance);
        let pc = writer.builder.ins().select(condition, target, next);
        writer.builder.def_var(self.pc, pc);
        let budget = writer.advance(self.budget, -1);
        let is_spent = writer.builder.ins().icmp_imm_s(IntCC::Equal, budget, 0);
        writer.seldom(is_spent, |writer| {
            let budget = writer.helper("interrupt", &[self.runtime, pc]);
            writer.builder.def_var(self.budget, budget);
            let table = writer.load(I64, self.runtime, 1);
            writer.builder.def_var(self.tables[0], table);
        });
        self.pop(writer)
    }
}
