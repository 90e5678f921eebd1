//! Generates calls, tail calls and exceptions.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, BlockCall, ExceptionTableData, ExceptionTableItem, ExceptionTag,
    FuncRef, InstBuilder, SigRef, Type, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;

use super::body::Body;
use super::{Declaration, data};
use crate::clif;

/// Functions throw the tags below this one.
const UNUSED_TAG: u32 = 2;

/// Whether a `try_call` to this convention clobbers every register. Only then can a handler
/// run, as the loader's unwinder, like Wasmtime's, restores none.
pub fn can_catch(call_conv: CallConv) -> bool {
    matches!(call_conv, CallConv::Tail | CallConv::PreserveAll)
}

/// All that a call instruction needs.
struct Call {
    function: FuncRef,
    signature: SigRef,
    /// The callee's address, if the call is indirect.
    address: Option<Value>,
    arguments: Vec<Value>,
}

impl Body<'_, '_, '_> {
    pub fn read_all(&mut self, list: &[AbiParam]) -> Vec<Value> {
        list.iter().map(|it| self.read(it.value_type)).collect()
    }

    /// Calls a later function, if the budget allows.
    pub fn call(&mut self) {
        if let Some(callee) = self.choices.pick_any(self.callees).filter(|_| self.calls_left > 0) {
            self.calls_left -= 1;
            self.call_to(callee);
        }
    }

    pub fn call_to(&mut self, callee: &Declaration) {
        let call = self.prepare(callee);
        let is_guarded = callee.throws != self.choices.one_in(if callee.throws { 16 } else { 3 });
        if is_guarded && callee.signature.call_conv.supports_exceptions() {
            return self.try_call(callee, &call);
        }
        let instruction = match call.address {
            Some(address) => {
                self.builder.ins().call_indirect(call.signature, address, &call.arguments)
            }
            None => self.builder.ins().call(call.function, &call.arguments),
        };
        let results = self.builder.inst_results(instruction).to_vec();
        self.write_most(results);
    }

    /// Keeps all but a few of `values`; the others are dead results.
    fn write_most(&mut self, values: Vec<Value>) {
        for value in values {
            if !self.choices.one_in(8) {
                self.write(value);
            }
        }
    }

    fn prepare(&mut self, callee: &Declaration) -> Call {
        let Declaration { name, signature, .. } = callee;
        self.features.insert(match signature.call_conv {
            CallConv::Tail => "tail convention",
            CallConv::PreserveAll => "preserve_all convention",
            CallConv::WindowsFastcall => "Windows convention",
            CallConv::AppleAarch64 => "Apple convention",
            _ => "System V convention",
        });
        self.features.extend((signature.params.len() > 8).then_some("over 8 arguments"));
        self.features.extend((signature.returns.len() > 8).then_some("over 8 results"));

        let function = clif::import(self.builder, name, signature, !self.choices.one_in(4));
        let address = self.choices.one_in(4).then(|| self.builder.ins().func_addr(I64, function));
        self.features.extend(address.map(|_| "indirect calls"));
        let arguments = self.read_all(&signature.params);
        let signature = self.builder.func.dfg.ext_funcs[function].signature;
        Call { function, signature, address, arguments }
    }

    fn try_call(&mut self, callee: &Declaration, call: &Call) {
        self.features.insert("try_call");
        let results = callee.signature.returns.iter().map(|it| it.value_type);
        let (normal, normal_edge) = self.landing(results, BlockArg::TryCallRet);
        let (items, handlers) = self.handlers(can_catch(callee.signature.call_conv));
        let table = ExceptionTableData::new(call.signature, normal_edge, items);
        let table = self.builder.func.dfg.exception_tables.push(table);
        match call.address {
            Some(address) => self.builder.ins().try_call_indirect(address, &call.arguments, table),
            None => self.builder.ins().try_call(call.function, &call.arguments, table),
        };

        let merge = self.builder.create_block();
        for block in handlers.into_iter().chain([normal]) {
            self.builder.switch_to_block(block);
            if block != normal {
                self.set_flag(data::CAUGHT);
            }
            self.write_most(self.builder.block_params(block).to_vec());
            self.builder.ins().jump(merge, &[]);
        }
        self.builder.switch_to_block(merge);
    }

    /// A block that receives what a `try_call` defines, and the edge to it.
    fn landing(
        &mut self,
        types: impl IntoIterator<Item = Type>,
        argument: fn(u32) -> BlockArg,
    ) -> (Block, BlockCall) {
        let block = self.builder.create_block();
        let mut arguments = Vec::new();
        for (index, ty) in (0..).zip(types) {
            self.builder.append_block_param(block, ty);
            arguments.push(argument(index));
        }
        (block, self.builder.func.dfg.block_call(block, &arguments))
    }

    /// An exception table's items and their blocks. Unless they may run, they match no throw.
    fn handlers(&mut self, may_run: bool) -> (Vec<ExceptionTableItem>, Vec<Block>) {
        let tags: &[Option<u32>] = match may_run {
            true => self.choices.pick(&[&[None][..], &[Some(0), None], &[Some(1), Some(0)]]),
            false => self.choices.pick(&[&[Some(UNUSED_TAG)][..], &[]]),
        };
        let (mut items, mut blocks) = (Vec::new(), Vec::new());
        if may_run && self.choices.one_in(2) {
            self.features.insert("exception contexts");
            items.push(ExceptionTableItem::Context(self.read(I64)));
        }
        for tag in tags {
            let payload = [I64; 2].into_iter().take(self.choices.number(0..=2));
            let (block, edge) = self.landing(payload, BlockArg::TryCallExn);
            blocks.push(block);
            items.push(match *tag {
                Some(tag) => ExceptionTableItem::Tag(ExceptionTag::from_u32(tag), edge),
                None => ExceptionTableItem::Default(edge),
            });
        }
        (items, blocks)
    }

    /// Throws on some runs, if the function is declared to.
    pub fn maybe_throw(&mut self) {
        if !self.own.throws {
            return;
        }
        let [throw, rest] = [(); 2].map(|()| self.builder.create_block());
        let condition = self.condition();
        self.builder.ins().brif(condition, throw, &[], rest, &[]);

        self.builder.switch_to_block(throw);
        let signature = clif::signature(CallConv::SystemV, &[I64, I64, I64, I32, I64, I64], &[]);
        let name = UserFuncName::testcase("__cranelift_throw");
        let helper = clif::import(self.builder, &name, &signature, false);
        let frame = self.builder.ins().get_frame_pointer(I64);
        let tag = self.builder.ins().iconst(I32, self.choices.index(UNUSED_TAG as usize) as i64);
        let arguments = [frame, frame, frame, tag, self.read(I64), self.read(I64)];
        self.builder.ins().call(helper, &arguments);
        let code = self.trap_code();
        self.builder.ins().trap(code);
        self.builder.switch_to_block(rest);
    }

    /// Ends the block with a tail call, if it finds a callee that fits.
    pub fn tail_call(&mut self) -> bool {
        let own = &self.own.signature;
        let fitting = self.callees.iter().filter(|Declaration { signature, .. }| {
            [own.call_conv, signature.call_conv] == [CallConv::Tail; 2]
                && own.returns == signature.returns
        });
        let Some(callee) = self.choices.pick_any(fitting).filter(|_| self.choices.one_in(2)) else {
            return false;
        };
        self.features.insert("tail calls");
        let Call { function, signature, address, arguments } = self.prepare(callee);
        match address {
            Some(address) => {
                self.builder.ins().return_call_indirect(signature, address, &arguments)
            }
            None => self.builder.ins().return_call(function, &arguments),
        };
        true
    }
}
