//! A JIT on stock Cranelift whose registers Hoistway allocates.
//!
//! The swap is all in `Cargo.toml`. This code names `regalloc2` only to show that it happened.

use std::error::Error;
use std::sync::{Arc, mpsc};

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use regalloc2::observer::{self, Call};

fn main() -> Result<(), Box<dyn Error>> {
    let (sender, allocations) = mpsc::channel();
    let _watching = observer::register(Arc::new(move |call: &mut Call<'_>| {
        sender.send(call.function.num_insts()).expect("main still listens");
    }));

    let gcd = compile_gcd()?;
    let instructions = allocations.try_recv().map_err(|_| "Cranelift did not call Hoistway")?;
    println!("Hoistway allocated registers for {instructions} instructions");
    println!("gcd(1071, 462) = {}", gcd(1071, 462));
    assert_eq!(gcd(1071, 462), 21);
    Ok(())
}

fn compile_gcd() -> Result<extern "C" fn(u64, u64) -> u64, Box<dyn Error>> {
    let mut module = JITModule::new(JITBuilder::new(default_libcall_names())?);
    let mut context = module.make_context();
    context.func.signature.params = vec![AbiParam::new(I64); 2];
    context.func.signature.returns = vec![AbiParam::new(I64)];
    let id = module.declare_anonymous_function(&context.func.signature)?;

    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    write_gcd(&mut builder);
    builder.finalize(module.target_config());

    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: the function has this signature, and a dropped module leaves its code mapped.
    Ok(unsafe {
        std::mem::transmute::<*const u8, extern "C" fn(u64, u64) -> u64>(
            module.get_finalized_function(id),
        )
    })
}

/// `while b != 0 { (a, b) = (b, a % b) }; return a`
fn write_gcd(builder: &mut FunctionBuilder) {
    let [entry, test, step, done] = [(); 4].map(|()| builder.create_block());
    let [a, b] = [I64; 2].map(|ty| builder.declare_var(ty));

    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.def_var(a, builder.block_params(entry)[0]);
    builder.def_var(b, builder.block_params(entry)[1]);
    builder.ins().jump(test, &[]);

    builder.switch_to_block(test);
    let (dividend, divisor) = (builder.use_var(a), builder.use_var(b));
    builder.ins().brif(divisor, step, &[], done, &[]);

    builder.switch_to_block(step);
    let remainder = builder.ins().urem(dividend, divisor);
    builder.def_var(a, divisor);
    builder.def_var(b, remainder);
    builder.ins().jump(test, &[]);

    builder.switch_to_block(done);
    builder.ins().return_(&[dividend]);
    builder.seal_all_blocks();
}
