//! Makes a wasm-smith module harder for a register allocator.
//!
//! As generated, a function keeps few values alive, and unconditional branches leave most of it
//! dead. So each function gets extra locals that live throughout and feed a checksum, and most
//! of its unconditional branches come to depend on them. That relies on wasm-smith typing the
//! code after a branch as if it were reachable.

use anyhow::{Context, Result};
use wasm_encoder::{
    AbstractHeapType, BlockType, CodeSection, ConstExpr, Encode, ExportKind, GlobalType, HeapType,
    InstructionSink, RawSection, SectionId, ValType,
};
use wasmparser::{
    BinaryReader, FuncValidator, FunctionBody, Operator, Parser, ValidPayload, Validator,
    ValidatorResources, WasmFeatures, WasmModuleResources,
};

/// Rewrites `wasm`. `counter` is its last global, a mutable `i32`.
pub fn add(wasm: &[u8], counter: u32, noise: &mut dyn FnMut() -> u64) -> Result<Vec<u8>> {
    let checksum = counter + 1;
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let mut code = CodeSection::new();
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        sections.extend(payload.as_section());
        if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
            let validator = function.into_validator(Default::default());
            code.raw(&rewrite(&body, validator, counter, checksum, noise)?);
        }
    }

    let mut module = wasm_encoder::Module::new();
    for (id, range) in sections {
        let mut item = Vec::new();
        if id == SectionId::Code as u8 {
            module.section(&code);
            continue;
        } else if id == SectionId::Global as u8 {
            GlobalType { val_type: ValType::I64, mutable: true, shared: false }.encode(&mut item);
            ConstExpr::i64_const(0).encode(&mut item);
        } else if id == SectionId::Export as u8 {
            "checksum of the extra locals".encode(&mut item);
            ExportKind::Global.encode(&mut item);
            checksum.encode(&mut item);
        } else {
            module.section(&RawSection { id, data: &wasm[range] });
            continue;
        }
        module.section(&RawSection { id, data: &with_item(&wasm[range], &item)? });
    }
    Ok(module.finish())
}

/// An encoded vector with one more item.
fn with_item(vector: &[u8], item: &[u8]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(vector, 0);
    let mut count = Vec::new();
    (reader.read_var_u32()? + 1).encode(&mut count);
    Ok([&count, &vector[reader.current_position()..], item].concat())
}

fn rewrite(
    body: &FunctionBody,
    mut validator: FuncValidator<ValidatorResources>,
    counter: u32,
    checksum: u32,
    noise: &mut dyn FnMut() -> u64,
) -> Result<Vec<u8>> {
    let mut reader = body.get_binary_reader();
    validator.read_locals(&mut reader)?;
    let (locals, _) = body.as_bytes().split_at(reader.current_position());
    let pairs = 1 + (noise() % 16) as u32;
    let mut extras = Extras { first: validator.len_locals(), pairs, checksum, noise };
    let mut code = locals.to_vec();
    for ty in [ValType::I64, ValType::F64] {
        let mut item = Vec::new();
        pairs.encode(&mut item);
        ty.encode(&mut item);
        code = with_item(&code, &item)?;
    }
    return_early_at_times(&mut InstructionSink::new(&mut code), &validator, counter);
    extras.initialise(&mut InstructionSink::new(&mut code), counter);

    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        let sink = &mut InstructionSink::new(&mut code);
        let exit = match &operator {
            Operator::Br { relative_depth } => Some((*relative_depth, 0)),
            Operator::BrTable { targets } => Some((targets.default(), 1)),
            Operator::Return => Some((validator.control_stack_height() - 1, 0)),
            _ => None,
        };
        let arity = operator.operator_arity(&validator.visitor(start));
        validator.op(start, &operator)?;
        if let Some((depth, selectors)) = exit.filter(|_| extras.below(6) > 0) {
            let (operands, _) = arity.context("a branch has no arity")?;
            (0..selectors).for_each(|_| _ = sink.drop());
            extras.condition(sink).br_if(depth);
            (selectors..operands).for_each(|_| _ = sink.drop());
            continue;
        }
        if matches!(operator, Operator::End | Operator::Loop { .. }) {
            extras.mix(sink);
        }
        let base = body.range().start;
        code.extend(&body.as_bytes()[start - base..operators.original_position() - base]);
    }
    Ok(code)
}

/// Makes a function return zeros at once for half of the counter's values, though not for its
/// first. Otherwise nearly every call recurses until the counter runs out.
fn return_early_at_times(
    sink: &mut InstructionSink,
    validator: &FuncValidator<ValidatorResources>,
    counter: u32,
) {
    use wasmparser::ValType::*;
    const { assert!(super::STEPS & 2 != 0) };
    let resources = validator.resources();
    let id = resources.type_id_of_function(validator.index()).expect("the module is valid");
    let results = resources.sub_type_at_id(id).unwrap_func().results();
    if !results.iter().all(|ty| ty.is_defaultable()) {
        return;
    }
    sink.global_get(counter).i32_const(2).i32_and().i32_eqz().if_(BlockType::Empty);
    for ty in results {
        match ty {
            I32 => sink.i32_const(0),
            I64 => sink.i64_const(0),
            F32 => sink.f32_const(0.0.into()),
            F64 => sink.f64_const(0.0.into()),
            V128 => sink.v128_const(0),
            Ref(ty) => sink.ref_null(bottom_type(resources.top_type(&ty.heap_type()))),
        };
    }
    sink.return_().end();
}

/// The type whose null belongs to every nullable type below `top`.
fn bottom_type(top: wasmparser::HeapType) -> HeapType {
    use wasmparser::AbstractHeapType::{Exn, Extern, Func};
    let ty = match top {
        wasmparser::HeapType::Abstract { ty: Func, .. } => AbstractHeapType::NoFunc,
        wasmparser::HeapType::Abstract { ty: Extern, .. } => AbstractHeapType::NoExtern,
        wasmparser::HeapType::Abstract { ty: Exn, .. } => AbstractHeapType::NoExn,
        _ => AbstractHeapType::None,
    };
    HeapType::Abstract { shared: false, ty }
}

/// The locals that a function gains: `pairs` integers from `first`, then as many floats.
struct Extras<'a> {
    first: u32,
    pairs: u32,
    checksum: u32,
    noise: &'a mut dyn FnMut() -> u64,
}

impl Extras<'_> {
    fn below(&mut self, limit: u32) -> u32 {
        ((self.noise)() % u64::from(limit)) as u32
    }

    fn integer(&mut self) -> u32 {
        self.first + self.below(self.pairs)
    }

    fn initialise(&mut self, sink: &mut InstructionSink, counter: u32) {
        for local in self.first..self.first + self.pairs {
            sink.global_get(counter).i64_extend_i32_u().i64_const((self.noise)() as i64).i64_mul();
            sink.local_tee(local).f64_convert_i64_s().local_set(local + self.pairs);
        }
    }

    /// Changes one integer and one float, and adds both to the checksum.
    fn mix(&mut self, sink: &mut InstructionSink) {
        let [changed, other] = [self.integer(), self.integer()];
        sink.local_get(changed).local_get(other).i64_add().local_tee(changed);
        let [changed, other] = [changed, other].map(|it| it + self.pairs);
        sink.local_get(changed).local_get(other).f64_add().local_tee(changed);
        sink.i64_reinterpret_f64().i64_xor();
        sink.global_get(self.checksum).i64_add().global_set(self.checksum);
    }

    /// Pushes a condition that holds one time in four.
    fn condition<'s, 'b>(
        &mut self,
        sink: &'s mut InstructionSink<'b>,
    ) -> &'s mut InstructionSink<'b> {
        sink.local_get(self.integer()).global_get(self.checksum).i64_add();
        sink.i64_const(3 << 20).i64_and().i64_eqz()
    }
}
