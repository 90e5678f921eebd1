//! Writes an object file with cranelift-object. Its `main` keeps more values across calls to libc
//! than there are registers, and exits with 0 only if their sum is right.

use std::error::Error;
use std::io::Write;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I32};
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};

fn main() -> Result<(), Box<dyn Error>> {
    let mut flags = settings::builder();
    flags.enable("is_pic")?;
    flags.enable("regalloc_checker")?;
    let isa = cranelift_native::builder()?.finish(Flags::new(flags))?;
    let mut module = ObjectModule::new(ObjectBuilder::new(isa, "sum", default_libcall_names())?);

    let mut context = module.make_context();
    context.func.signature.params.push(AbiParam::new(I32));
    context.func.signature.returns.push(AbiParam::new(I32));
    let main = module.declare_function("main", Linkage::Export, &context.func.signature)?;
    let abs = module.declare_function("abs", Linkage::Import, &context.func.signature)?;
    let abs = module.declare_func_in_func(abs, &mut context.func);

    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let mut values = Vec::new();
    for number in 1..=40 {
        let negative = builder.ins().iconst(I32, -number);
        let call = builder.ins().call(abs, &[negative]);
        values.push(builder.inst_results(call)[0]);
    }
    let sum = values.into_iter().reduce(|sum, value| builder.ins().iadd(sum, value)).unwrap();
    let expected = builder.ins().iconst(I32, 820);
    let wrong = builder.ins().icmp(IntCC::NotEqual, sum, expected);
    let status = builder.ins().uextend(I32, wrong);
    builder.ins().return_(&[status]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());

    module.define_function(main, &mut context)?;
    Ok(std::io::stdout().write_all(&module.finish().emit()?)?)
}
