//! Fuzz level 2: random cranelift-frontend programs, and what they do when they run.
//!
//! A program is a few functions, each of which calls only later ones and takes a bounded number
//! of back edges, so it always ends. No value depends on an address or on unwritten memory. So
//! any two correct allocations end the same way and leave the same data.

mod body;
mod call;
mod control;
mod data;
mod operation;

use std::collections::BTreeSet;

use anyhow::Result;
use cranelift_codegen::Context;
use cranelift_codegen::ir::types::*;
use cranelift_codegen::ir::{Function, Signature, UserFuncName};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use crate::choices::Choices;
use crate::image::Image;
use crate::loader::{Exit, Loader};
use crate::worker::Trace;
use crate::{Architecture, clif};

const MAX_FUNCTIONS: usize = 6;
/// How often a program runs, each time on other data.
const RUNS: u64 = 3;

/// The types of values, the common ones more than once.
const TYPES: [Type; 20] = [
    I64, I64, I64, I32, I32, I32, I16, I8, I128, I128, F64, F64, F32, F32, I8X16, I16X8, I32X4,
    I64X2, F32X4, F64X2,
];

/// Generates programs for one architecture and runs them.
pub struct Runner {
    architecture: Architecture,
    check: bool,
    loader: Loader,
    context: Context,
}

impl Runner {
    pub fn new(architecture: Architecture, check: bool) -> Result<Self> {
        Ok(Self {
            architecture,
            check,
            loader: Loader::new(architecture)?,
            context: Context::new(),
        })
    }

    /// Runs the program that `bytes` describe.
    pub fn run(&mut self, bytes: &[u8], trace: &mut Trace) -> Result<()> {
        let mut choices = Choices::new(bytes);
        let target = self.target(&mut choices, trace)?;
        let seed = choices.bits();
        let declarations = declare(&mut choices, self.architecture);
        let (functions, features): (Vec<Function>, Vec<BTreeSet<_>>) = (0..declarations.len())
            .map(|index| body::generate(&mut choices, &target, &declarations, index))
            .unzip();
        functions.iter().for_each(|function| trace.explain(function));

        let image = Image::new(&mut self.context, &*target.isa, functions, self.loader.helpers())?;
        self.loader.load(&image)?;
        let mut entered = BTreeSet::new();
        for run in 0..RUNS {
            let mut data = data::initial(seed.wrapping_add(run));
            let exit = self.loader.call(image.entries[0], &mut data)?;
            trace.observe(format_args!("run {run} {exit}"));
            trace.observe_memory(&data);
            trace.features.insert(match exit {
                Exit::Returned => "returned",
                Exit::Trapped(_) => "trapped",
                Exit::Uncaught => "exception uncaught",
            });
            trace.features.extend(data::has_caught(&data).then_some("exception caught"));
            entered.extend(data::entered(&data));
        }
        trace.functions = entered.len();
        trace.features.extend(entered.into_iter().flat_map(|index| &features[index]));
        Ok(())
    }

    fn target(&self, choices: &mut Choices, trace: &mut Trace) -> Result<Target> {
        let is_optimised = choices.one_in(3);
        let level = if is_optimised { "speed" } else { "none" };
        let mut shared = settings::builder();
        shared.set("opt_level", level)?;
        shared.set("regalloc_checker", &self.check.to_string())?;
        // Cranelift's verifier guards the generator, for which a sample of the cases is enough.
        shared.set("enable_verifier", &choices.one_in(16).to_string())?;
        shared.enable("enable_llvm_abi_extensions")?;
        shared.enable("enable_multi_ret_implicit_sret")?;
        shared.enable("preserve_frame_pointers")?;
        let is_pinned = choices.one_in(8) && self.architecture != Architecture::S390x;
        shared.set("enable_pinned_reg", &is_pinned.to_string())?;

        let (required, optional) = extensions(self.architecture);
        let mut flags = [required, &optional[..choices.number(0..=optional.len())]].concat();
        flags.retain(|flag| self.architecture.supports(flag));
        let mut builder = self.architecture.isa_builder()?;
        flags.iter().try_for_each(|flag| builder.enable(flag))?;

        trace.explain(format_args!("set opt_level={level} enable_pinned_reg={is_pinned}"));
        trace.explain(format_args!("target {} {}", self.architecture, flags.join(" ")));
        trace.features.extend(is_optimised.then_some("optimised"));
        let isa = builder.finish(settings::Flags::new(shared))?;
        Ok(Target { architecture: self.architecture, isa, is_optimised })
    }
}

/// The extensions that programs always use, and those of which they use a prefix.
fn extensions(architecture: Architecture) -> (&'static [&'static str], &'static [&'static str]) {
    match architecture {
        Architecture::X86_64 => (
            &["has_sse3", "has_ssse3", "has_cmpxchg16b"],
            &["has_sse41", "has_sse42", "has_bmi1", "has_bmi2", "has_avx", "has_fma", "has_avx2"],
        ),
        Architecture::Aarch64 => (&[], &["has_lse"]),
        Architecture::Riscv64 => (&["has_v"], &["has_zba", "has_zbb", "has_zbs"]),
        Architecture::S390x => (&[], &["has_mie3", "has_vxrs_ext2"]),
    }
}

struct Target {
    architecture: Architecture,
    isa: OwnedTargetIsa,
    is_optimised: bool,
}

/// What a function's callers know about it.
struct Declaration {
    name: UserFuncName,
    signature: Signature,
    /// Whether it throws by itself. Callers mostly catch what it throws.
    throws: bool,
}

/// The functions of a program. The first is the entry point, which the loader calls.
fn declare(choices: &mut Choices, architecture: Architecture) -> Vec<Declaration> {
    let name = |index| UserFuncName::user(0, index as u32);
    let signature = clif::signature(CallConv::SystemV, &[I64], &[]);
    let mut declarations = vec![Declaration { name: name(0), signature, throws: false }];
    for index in 1..choices.number(1..=MAX_FUNCTIONS) {
        let call_conv = choices.pick(conventions(architecture));
        let palette = palette(choices);
        let mut types = |limits: &[usize]| {
            Vec::from_iter((0..choices.up_to(limits)).map(|_| choices.pick(&palette)))
        };
        let (parameters, mut results) = (types(&[2, 6, 12, 24]), types(&[1, 2, 4, 20]));
        if architecture == Architecture::Riscv64 {
            // Cranelift copies a result from the stack to a spill slot as an integer, so an f32
            // lacks its NaN box when it is reloaded. Any allocator may give the result a slot.
            results.iter_mut().skip(2).filter(|ty| **ty == F32).for_each(|ty| *ty = F64);
        }
        let mut signature = clif::signature(call_conv, &parameters, &results);

        let previous = &declarations[index - 1].signature;
        if call_conv == CallConv::PreserveAll {
            signature.returns.clear();
        } else if call_conv == CallConv::Tail && previous.call_conv == CallConv::Tail {
            // A tail call needs equal results.
            signature.returns.clone_from(&previous.returns);
        }
        let throws = call::can_catch(call_conv) && choices.one_in(2);
        declarations.push(Declaration { name: name(index), signature, throws });
    }
    declarations
}

fn conventions(architecture: Architecture) -> &'static [CallConv] {
    use CallConv::*;
    match architecture {
        Architecture::X86_64 => &[SystemV, Tail, Tail, Tail, PreserveAll, Fast, WindowsFastcall],
        Architecture::Aarch64 => &[SystemV, Tail, Tail, Tail, PreserveAll, Fast, AppleAarch64],
        Architecture::Riscv64 | Architecture::S390x => &[SystemV, Tail, Tail, Tail, PreserveAll],
    }
}

/// A few types to draw from, so that many values compete for one class of registers.
fn palette(choices: &mut Choices) -> Vec<Type> {
    (0..choices.number(1..=5)).map(|_| choices.pick(&TYPES)).collect()
}
