//! Builds functions as a JIT or a language's back end would, for the benchmark to capture.
//!
//! Wasm brings only structured code with few cold paths. These functions stand for Cranelift's
//! other users. They are synthetic, and are compiled but never run.

mod dynamic;
mod interpreter;
mod kernel;
mod scanner;

use anyhow::Result;
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    Block, InstBuilder, JumpTableData, MemFlagsData, Type, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, Variable};

use crate::choices::{Choices, seeded_case};
use crate::{Architecture, clif, image};

/// A kind of code that producers other than Wasmtime give to Cranelift.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Style {
    /// A bytecode interpreter: one loop around a jump table.
    Interpreter,
    /// A dynamic language's method: guarded fast paths, with cold helper calls and exits.
    Dynamic,
    /// A numeric kernel: nested loops over an unrolled tile of accumulators.
    Kernel,
    /// A generated scanner: states that jump to each other, in irreducible loops.
    Scanner,
}

/// Compiles `count` functions, which depend only on the style and their numbers. Returns the
/// bytes of machine code.
pub fn compile(architecture: Architecture, style: Style, count: u32) -> Result<usize> {
    let mut shared = settings::builder();
    shared.set("opt_level", "speed")?;
    let isa = architecture.isa_builder()?.finish(settings::Flags::new(shared))?;
    let mut context = Context::new();
    let mut size = 0;
    for number in 0..count {
        let bytes = seeded_case(number.into(), 8192);
        let signature = clif::signature(CallConv::SystemV, &[I64; 4], &[I64]);
        let name = UserFuncName::user(0, number);
        let function = clif::function(name, signature, &*isa, |builder, parameters| {
            let parameters = parameters.try_into().expect("the signature has four");
            let writer = &mut Writer { builder, choices: Choices::new(&bytes) };
            let result = match style {
                Style::Interpreter => interpreter::write(writer, parameters),
                Style::Dynamic => dynamic::write(writer, parameters),
                Style::Kernel => kernel::write(writer, parameters),
                Style::Scanner => scanner::write(writer, parameters),
            };
            builder.ins().return_(&[result]);
        });
        size += image::compile(&mut context, &*isa, function)?.code_buffer().len();
    }
    Ok(size)
}

/// The constructs that the styles share.
struct Writer<'a, 'function> {
    builder: &'a mut FunctionBuilder<'function>,
    choices: Choices<'a>,
}

impl Writer<'_, '_> {
    fn variable(&mut self, value: Value) -> Variable {
        let variable = self.builder.declare_var(self.builder.func.dfg.value_type(value));
        self.builder.def_var(variable, value);
        variable
    }

    /// Adds to a variable, and returns its earlier value.
    fn advance(&mut self, variable: Variable, amount: i64) -> Value {
        let before = self.builder.use_var(variable);
        let after = self.builder.ins().iadd_imm_s(before, amount);
        self.builder.def_var(variable, after);
        before
    }

    /// Loads an element of an array.
    fn load(&mut self, ty: Type, base: Value, index: usize) -> Value {
        self.builder.ins().load(ty, MemFlagsData::trusted(), base, index as i32 * ty.bytes() as i32)
    }

    fn store(&mut self, value: Value, base: Value, index: usize) {
        let size = self.builder.func.dfg.value_type(value).bytes() as i32;
        self.builder.ins().store(MemFlagsData::trusted(), value, base, index as i32 * size);
    }

    /// Calls a function of the language's runtime.
    fn helper(&mut self, name: &str, arguments: &[Value]) -> Value {
        let types =
            Vec::from_iter(arguments.iter().map(|&it| self.builder.func.dfg.value_type(it)));
        let signature = clif::signature(CallConv::SystemV, &types, &[I64]);
        let callee = clif::import(self.builder, &UserFuncName::testcase(name), &signature, false);
        let call = self.builder.ins().call(callee, arguments);
        self.builder.inst_results(call)[0]
    }

    fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// Branches to `target` if the condition holds, and otherwise goes on in a new block.
    fn leave_if(&mut self, condition: Value, target: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, target, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    /// Ends the current block with a jump to `target`, and goes on in `next`.
    fn jump(&mut self, target: Block, next: Block) {
        self.builder.ins().jump(target, &[]);
        self.builder.switch_to_block(next);
    }

    fn switch(&mut self, index: Value, targets: &[Block], default: Block) {
        let dfg = &mut self.builder.func.dfg;
        let targets = Vec::from_iter(targets.iter().map(|&it| dfg.block_call(it, &[])));
        let table = JumpTableData::new(dfg.block_call(default, &[]), &targets);
        let table = self.builder.create_jump_table(table);
        self.builder.ins().br_table(index, table);
    }

    /// Runs `body`, which is seldom needed, if the condition holds.
    fn seldom(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (slow, merge) = (self.cold_block(), self.builder.create_block());
        self.builder.ins().brif(condition, slow, &[], merge, &[]);
        self.builder.switch_to_block(slow);
        body(self);
        self.jump(merge, merge);
    }

    /// A loop that gives `body` each number below `limit`.
    fn repeat(&mut self, limit: Value, body: impl FnOnce(&mut Self, Value)) {
        let [header, exit] = [(); 2].map(|()| self.builder.create_block());
        let zero = self.builder.ins().iconst(I64, 0);
        let counter = self.variable(zero);
        self.jump(header, header);
        let index = self.builder.use_var(counter);
        let is_done = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, limit);
        self.leave_if(is_done, exit);
        body(self, index);
        self.advance(counter, 1);
        self.jump(header, exit);
    }
}
