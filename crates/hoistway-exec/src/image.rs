//! Compiles functions and links them into one block of code for the loader.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{Endianness, Function, InstructionData, TrapCode};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{
    CompiledCode, Context, ExceptionContextLoc, FinalizedMachCallSite,
    FinalizedMachExceptionHandler, FinalizedRelocTarget,
};

use crate::loader::{CODE, Handler, NONE};

/// Linked code. Every address in it is the one that it has in the loader.
#[derive(Default)]
pub struct Image {
    pub code: Vec<u8>,
    /// The address of each function, in the order given.
    pub entries: Vec<u64>,
    pub traps: BTreeMap<u64, TrapCode>,
    pub handlers: Vec<Handler>,
}

/// Compiles `function`, reusing the context as an embedder would.
pub fn compile<'a>(
    context: &'a mut Context,
    isa: &dyn TargetIsa,
    function: Function,
) -> Result<&'a CompiledCode> {
    context.clear();
    context.func = function;
    context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| anyhow!("cannot compile a function: {:?}", error.inner))
}

impl Image {
    /// Compiles `functions`, which may name each other and the `helpers`.
    pub fn new(
        context: &mut Context,
        isa: &dyn TargetIsa,
        functions: Vec<Function>,
        helpers: &BTreeMap<String, u64>,
    ) -> Result<Self> {
        let names: Vec<String> = functions.iter().map(|it| it.name.to_string()).collect();
        let index_of = |name: &str| names.iter().position(|it| it == name);
        let mut text = isa.text_section_builder(functions.len());
        let mut image = Self::default();
        // Absolute addresses, as (place, symbol, addend), are filled in once all are known.
        let mut absolutes = Vec::new();

        for (mut function, own_name) in functions.into_iter().zip(&names) {
            make_addresses_absolute(&mut function);
            let parameters = function.params.clone();
            let buffer = &compile(context, isa, function)?.buffer;
            let alignment = buffer.alignment.max(isa.function_alignment().preferred);
            let start = text.append(true, buffer.data(), alignment, &mut ControlPlane::default());

            for reloc in buffer.relocs() {
                let place = start + u64::from(reloc.offset);
                let (name, offset) = match &reloc.target {
                    FinalizedRelocTarget::Func(offset) => (own_name.clone(), *offset),
                    target => (target.display(Some(&parameters)), 0),
                };
                if reloc.kind == Reloc::Abs8 {
                    absolutes.push((place as usize, name, reloc.addend + i64::from(offset)));
                    continue;
                }
                let is_linked = index_of(&name)
                    .is_some_and(|it| text.resolve_reloc(place, reloc.kind, reloc.addend, it));
                ensure!(is_linked, "cannot link a {} reference to {name}", reloc.kind);
            }

            let entry = CODE + start;
            image.entries.push(entry);
            image.traps.extend(buffer.traps().iter().map(|it| (entry + it.offset as u64, it.code)));
            buffer.call_sites().try_for_each(|site| image.add_handlers(entry, &site))?;
        }

        image.code = text.finish(&mut ControlPlane::default());
        for (place, name, addend) in absolutes {
            let own = index_of(&name).map(|it| &image.entries[it]);
            let symbol =
                own.or(helpers.get(&name)).with_context(|| format!("{name} is undefined"))?;
            let address = symbol.wrapping_add_signed(addend);
            image.code[place..place + 8].copy_from_slice(&match isa.endianness() {
                Endianness::Little => address.to_le_bytes(),
                Endianness::Big => address.to_be_bytes(),
            });
        }
        Ok(image)
    }

    fn add_handlers(&mut self, entry: u64, site: &FinalizedMachCallSite) -> Result<()> {
        let mut context = NONE;
        for item in site.exception_handlers {
            let (tag, offset) = match *item {
                FinalizedMachExceptionHandler::Tag(tag, offset) => (tag.as_u32().into(), offset),
                FinalizedMachExceptionHandler::Default(offset) => (NONE, offset),
                FinalizedMachExceptionHandler::Context(ExceptionContextLoc::SPOffset(offset)) => {
                    context = offset.into();
                    continue;
                }
                FinalizedMachExceptionHandler::Context(ExceptionContextLoc::GPR(_)) => {
                    bail!("an exception context is in a register, where no unwinder can read it")
                }
            };
            self.handlers.push(Handler {
                return_address: entry + u64::from(site.ret_addr),
                frame_size: site.frame_offset.context("a handler has no frame size")?.into(),
                tag,
                address: entry + u64::from(offset),
                context,
            });
        }
        Ok(())
    }
}

/// Cranelift's text builder links relative calls, but not relative `func_addr`s.
fn make_addresses_absolute(function: &mut Function) {
    for block in function.stencil.layout.blocks() {
        for instruction in function.stencil.layout.block_insts(block) {
            let dfg = &mut function.stencil.dfg;
            if let InstructionData::FuncAddr { func_ref, .. } = dfg.insts[instruction] {
                dfg.ext_funcs[func_ref].colocated = false;
            }
        }
    }
}
