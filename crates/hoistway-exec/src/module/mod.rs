//! Fuzz level 3: wasm-smith modules, and what they do when Wasmtime runs them.

mod pressure;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use hoistway_engine::Settings;
use wasmparser::{Operator, Parser, Payload};
use wasmtime::{
    Collector, Engine, Extern, Inlining, Instance, Module, OptLevel, Store, StoreLimits,
    StoreLimitsBuilder, ThrownException, Trap, UpdateDeadline, Val, ValType,
};

use crate::choices::{Choices, noise};
use crate::worker::Trace;

/// The calls and loop iterations after which an instance traps. It is low enough that no
/// recursion overflows the stack, which would make the outcome depend on the size of frames.
const STEPS: u32 = 255;
const MEMORY_BYTES: u32 = 2 << 16;

/// The settings that change what the allocator is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    optimised: bool,
    inlining: bool,
    fuel: bool,
    epochs: bool,
    explicit_checks: bool,
    reference_counting: bool,
}

impl Variant {
    fn new(choices: &mut Choices) -> Self {
        Self {
            optimised: choices.one_in(2),
            inlining: choices.one_in(8),
            fuel: choices.one_in(3),
            epochs: choices.one_in(3),
            explicit_checks: choices.one_in(4),
            reference_counting: choices.one_in(3),
        }
    }

    fn engine(self, check: bool) -> Result<Engine> {
        let Self { fuel, epochs, .. } = self;
        let mut config = Settings { check, fuel, epochs, ..Settings::default() }.config()?;
        config
            .cranelift_opt_level(if self.optimised { OptLevel::Speed } else { OptLevel::None })
            .compiler_inlining(if self.inlining { Inlining::Yes } else { Inlining::No })
            .collector(match self.reference_counting {
                true => Collector::DeferredReferenceCounting,
                false => Collector::Copying,
            })
            .wasm_wide_arithmetic(true)
            .memory_init_cow(false)
            .native_unwind_info(false);
        if self.explicit_checks {
            config.memory_reservation(0).memory_guard_size(0);
        }
        Ok(Engine::new(&config)?)
    }

    fn features(self) -> impl Iterator<Item = &'static str> {
        let names = [
            (self.optimised, "optimised"),
            (self.inlining, "inlining"),
            (self.fuel, "fuel"),
            (self.epochs, "epochs"),
            (self.explicit_checks, "explicit bounds checks"),
        ];
        names.into_iter().filter_map(|(is_on, name)| is_on.then_some(name))
    }
}

/// Generates modules and runs them.
pub struct Runner {
    check: bool,
    engines: BTreeMap<Variant, Engine>,
}

impl Runner {
    pub fn new(check: bool) -> Self {
        Self { check, engines: BTreeMap::new() }
    }

    /// Runs each function of the module that `bytes` describe.
    pub fn run(&mut self, bytes: &[u8], trace: &mut Trace) -> Result<()> {
        let mut choices = Choices::new(bytes);
        let variant = Variant::new(&mut choices);
        let mut noise = noise(choices.bits());
        let wasm = generate(&mut choices, &mut noise)?;
        if trace.is_shown() {
            trace.explain(format_args!(";; {variant:?}\n{}", wasmprinter::print_bytes(&wasm)?));
        }
        trace.features.extend(variant.features());
        trace.features.extend(proposals(&wasm)?);

        let engine = match self.engines.entry(variant) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(variant.engine(self.check)?),
        };
        let module = Module::from_binary(engine, &wasm)?;
        for export in module.exports().filter(|it| it.ty().func().is_some()) {
            run_function(&module, export.name(), &mut noise, trace)?;
        }
        Ok(())
    }
}

fn generate(choices: &mut Choices, noise: &mut impl FnMut() -> u64) -> Result<Vec<u8>> {
    let config = wasm_smith::Config {
        // A module that may trap mostly does so at once.
        disallow_traps: !choices.one_in(8),
        gc_enabled: choices.one_in(2),
        exceptions_enabled: choices.one_in(2),
        simd_enabled: choices.one_in(2),
        memory64_enabled: choices.one_in(4),
        wide_arithmetic_enabled: true,
        // Waiting on a shared memory could block.
        threads_enabled: false,
        allow_start_export: false,
        export_everything: true,
        max_imports: 0,
        min_types: 4,
        max_types: 8,
        min_funcs: choices.number(1..=3),
        max_funcs: 4,
        max_instructions: 250,
        min_globals: 2,
        max_globals: 8,
        min_memories: 1,
        max_memory32_bytes: MEMORY_BYTES.into(),
        max_memory64_bytes: MEMORY_BYTES.into(),
        max_table_elements: 16,
        max_tags: 3,
        min_tags: 1,
        max_data_segments: 2,
        max_element_segments: 2,
        max_elements: 8,
        const_expr_fuel: 4,
        limit_arrays_in_const_exprs: true,
        ..wasm_smith::Config::default()
    };
    let mut module = wasm_smith::Module::new(config, choices.rest())?;
    let counter = module.ensure_termination(STEPS)?;
    pressure::add(&module.to_bytes(), counter, noise)
}

/// The proposals whose instructions occur in the module's functions.
fn proposals(wasm: &[u8]) -> Result<Vec<&'static str>> {
    macro_rules! proposal_of {
        ($(@$proposal:ident $name:ident $({$($fields:tt)*})? => $visit:ident ($($arity:tt)*))*) => {
            |operator: Operator| match operator {
                $(Operator::$name { .. } => stringify!($proposal),)*
                _ => "unknown",
            }
        };
    }
    let proposal_of = wasmparser::for_each_operator!(proposal_of);
    let mut proposals = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            for operator in body.get_operators_reader()? {
                proposals.push(proposal_of(operator?));
            }
        }
    }
    Ok(proposals)
}

struct Host {
    limits: StoreLimits,
    epoch_checks: u32,
}

fn store(engine: &Engine, fuel: u64) -> Result<Store<Host>> {
    let limits = StoreLimitsBuilder::new().memory_size(1 << 20).table_elements(1000).build();
    let mut store = Store::new(engine, Host { limits, epoch_checks: 0 });
    store.limiter(|host| &mut host.limits);
    if engine.get_consume_fuel() {
        store.set_fuel(fuel)?;
    }
    // Every epoch check takes its slow path, and returns from it.
    store.set_epoch_deadline(0);
    store.epoch_deadline_callback(|mut store| {
        store.data_mut().epoch_checks += 1;
        Ok(UpdateDeadline::Continue(0))
    });
    Ok(store)
}

/// Calls one function in a new instance, and observes all that it can have changed.
fn run_function(
    module: &Module,
    name: &str,
    noise: &mut impl FnMut() -> u64,
    trace: &mut Trace,
) -> Result<()> {
    let mut store = store(module.engine(), noise() % 20_000)?;
    let instance = match Instance::new(&mut store, module, &[]) {
        Ok(instance) => instance,
        Err(error) => {
            trace.observe(format_args!("instantiation failed: {}", error.root_cause()));
            return Ok(());
        }
    };
    let exports = Vec::from_iter(instance.exports(&mut store).map(|it| it.into_extern()));
    if let Some(memory) = exports.iter().find_map(|it| it.clone().into_memory()) {
        // Most accesses are near the start, where zeros would hide wrong addresses.
        memory.data_mut(&mut store).iter_mut().take(512).for_each(|byte| *byte ^= noise() as u8);
    }

    let function = instance.get_func(&mut store, name).expect("the module exports it");
    let ty = function.ty(&store);
    // A function that needs a non-null reference runs only when another calls it.
    let arguments: Option<Vec<Val>> = ty.params().map(|ty| argument(&ty, noise)).collect();
    let Some(arguments) = arguments else { return Ok(()) };
    let mut results = vec![Val::I32(0); ty.results().len()];
    trace.functions += 1;
    let (feature, detail) = match function.call(&mut store, &arguments, &mut results) {
        Ok(()) => ("returned", Vec::from_iter(results.iter().map(describe)).join(", ")),
        Err(error) if error.is::<ThrownException>() => ("exception uncaught", String::new()),
        Err(error) if error.downcast_ref() == Some(&Trap::StackOverflow) => {
            trace.skipped = Some("the stack overflowed");
            return Ok(());
        }
        Err(error) => ("trapped", error.root_cause().to_string()),
    };
    trace.features.insert(feature);
    trace.observe(format_args!("{name:?} {feature}: {detail}"));
    let (fuel, epoch_checks) = (store.get_fuel().ok(), store.data().epoch_checks);
    trace.observe(format_args!("fuel {fuel:?}, {epoch_checks} epoch checks"));
    exports.iter().for_each(|export| observe_export(&mut store, export, trace));
    Ok(())
}

fn observe_export(store: &mut Store<Host>, export: &Extern, trace: &mut Trace) {
    match export {
        Extern::Global(it) => trace.observe(format_args!("global {}", describe(&it.get(store)))),
        Extern::Memory(memory) => trace.observe_memory(memory.data(store)),
        Extern::Table(table) => {
            let entries =
                (0..table.size(&*store)).filter_map(|index| table.get(&mut *store, index));
            let is_set = Vec::from_iter(entries.map(|it| u8::from(it.is_non_null())));
            trace.observe(format_args!("table {is_set:?}"));
        }
        _ => {}
    }
}

fn argument(ty: &ValType, noise: &mut impl FnMut() -> u64) -> Option<Val> {
    // Small numbers are valid addresses, and floats that survive arithmetic.
    let number = noise() >> (noise() % 64);
    Some(match ty {
        ValType::I32 => Val::I32(number as i32),
        ValType::I64 => Val::I64(number as i64),
        ValType::F32 => Val::from(number as f32 / 8.0),
        ValType::F64 => Val::from(number as f64 / 8.0),
        ValType::V128 => Val::from(u128::from(noise()) << 64 | u128::from(noise())),
        ValType::Ref(_) => return Val::default_for_ty(ty),
    })
}

/// A value's bits or, as addresses differ between runs, whether a reference is null.
fn describe(value: &Val) -> String {
    match (*value).ref_() {
        Some(reference) if reference.is_null() => "null".to_string(),
        Some(_) => "reference".to_string(),
        None => format!("{value:x?}"),
    }
}
