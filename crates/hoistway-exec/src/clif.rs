//! Shorthands for building functions with cranelift-frontend.

use cranelift_codegen::ir::{
    AbiParam, Endianness, ExtFuncData, ExternalName, FuncRef, Function, MemFlagsData, Signature,
    Type, UserFuncName, Value,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

/// Data is little-endian on every architecture.
pub const LITTLE: MemFlagsData = MemFlagsData::new().with_endianness(Endianness::Little);

pub fn signature(call_conv: CallConv, parameters: &[Type], results: &[Type]) -> Signature {
    let list = |types: &[Type]| types.iter().copied().map(AbiParam::new).collect();
    Signature { params: list(parameters), returns: list(results), call_conv }
}

/// Builds a function. `body` starts in the entry block, and is given the parameters.
pub fn function(
    name: UserFuncName,
    signature: Signature,
    isa: &dyn TargetIsa,
    body: impl FnOnce(&mut FunctionBuilder, &[Value]),
) -> Function {
    let mut function = Function::with_name_signature(name, signature);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let parameters = builder.block_params(entry).to_vec();
    body(&mut builder, &parameters);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    function
}

/// Declares a callee. A colocated one is called directly, any other through a register.
pub fn import(
    builder: &mut FunctionBuilder,
    name: &UserFuncName,
    signature: &Signature,
    colocated: bool,
) -> FuncRef {
    let name = match name {
        UserFuncName::Testcase(name) => ExternalName::TestCase(name.clone()),
        UserFuncName::User(name) => {
            ExternalName::User(builder.func.declare_imported_user_function(name.clone()))
        }
    };
    let signature = builder.import_signature(signature.clone());
    builder.import_function(ExtFuncData { name, signature, colocated, patchable: false })
}
