//! Runs a module with WASI preview 1 and with Sightglass's `bench.start` and `bench.end`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use wasmtime::error::Context;
use wasmtime::{Caller, Engine, Instance, Linker, Module, Result, Store, Val, ValType};
use wasmtime::{bail, ensure};
use wasmtime_wasi::p1::{self, WasiP1Ctx};
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtx};

use crate::{repeatable, ruby};

/// What to call in a module, and what it may see. It shares the process's standard streams.
#[derive(Clone, Debug, Default)]
pub struct Guest {
    /// Where execution starts.
    pub entry: Entry,
    /// The program's name, then its arguments.
    pub arguments: Vec<String>,
    /// Its environment variables.
    pub variables: Vec<(String, String)>,
    /// The folders that it may read and write, each with the path that it knows it by.
    pub folders: Vec<(PathBuf, String)>,
    /// Makes the clock and random numbers repeat, and lets unknown imports trap when called.
    pub benchmark: bool,
}

/// Where a guest's execution starts.
#[derive(Clone, Debug, Default)]
pub enum Entry {
    /// At `_start`, as in every WASI command.
    #[default]
    Command,
    /// At this export, which takes the guest's arguments as numbers.
    Export(String),
    /// At this script, for the module of npm's `@ruby/3.4-wasm-wasi`.
    Ruby(Vec<u8>),
}

/// How a guest ended, if it did not trap.
#[derive(Debug)]
pub struct Outcome {
    /// Its exit status.
    pub status: u8,
    /// What an [`Entry::Export`] returned, as text.
    pub results: Vec<String>,
    /// The time from each `bench.start` to its `bench.end`, or else of the whole call.
    pub time: Duration,
}

struct Host {
    wasi: WasiP1Ctx,
    started: Option<Instant>,
    measured: Option<Duration>,
}

impl Guest {
    /// Instantiates `module` and runs it to its end.
    pub fn run(&self, module: &Module) -> Result<Outcome> {
        let host = Host { wasi: self.wasi()?, started: None, measured: None };
        let mut store = Store::new(module.engine(), host);
        lift_limits(&mut store);
        let mut linker = linker(module.engine())?;
        if self.benchmark {
            ruby::link(&mut linker)?;
            linker.define_unknown_imports_as_traps(module)?;
        }
        let start = Instant::now();
        let ended = linker
            .instantiate(&mut store, module)
            .and_then(|instance| self.enter(&mut store, instance));
        let time = store.data().measured.unwrap_or(start.elapsed());
        match ended {
            Ok(results) => Ok(Outcome { status: 0, results, time }),
            Err(error) => match error.downcast_ref() {
                Some(&I32Exit(status)) => {
                    Ok(Outcome { status: status.try_into()?, results: Vec::new(), time })
                }
                None => Err(error),
            },
        }
    }

    fn wasi(&self) -> Result<WasiP1Ctx> {
        let mut wasi = WasiCtx::builder();
        wasi.allow_blocking_current_thread(true).inherit_stdio();
        wasi.args(&self.arguments).envs(&self.variables);
        for (folder, name) in &self.folders {
            wasi.preopened_dir(folder, name, FsPerms::ReadWrite)
                .with_context(|| format!("cannot open the folder {}", folder.display()))?;
        }
        if self.benchmark {
            repeatable::configure(&mut wasi);
        }
        Ok(wasi.build_p1())
    }

    fn enter(&self, store: &mut Store<Host>, instance: Instance) -> Result<Vec<String>> {
        // WASI has a host call this before any other export of a library.
        if let Some(initialize) = instance.get_func(&mut *store, "_initialize") {
            initialize.call(&mut *store, &[], &mut [])?;
        }
        match &self.entry {
            Entry::Command => invoke(store, instance, "_start", &[]),
            Entry::Export(name) => {
                invoke(store, instance, name, self.arguments.get(1..).unwrap_or_default())
            }
            Entry::Ruby(script) => ruby::evaluate(store, instance, script).map(|()| Vec::new()),
        }
    }
}

/// Lets code that was compiled with fuel or epochs pay for its checks and never be stopped.
pub(crate) fn lift_limits<T>(store: &mut Store<T>) {
    store.set_epoch_deadline(1);
    if store.engine().get_consume_fuel() {
        store.set_fuel(u64::MAX).expect("fuel is enabled");
    }
}

fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    p1::add_to_linker_sync(&mut linker, |host: &mut Host| &mut host.wasi)?;
    linker.func_wrap("bench", "start", |mut caller: Caller<Host>| {
        caller.data_mut().started = Some(Instant::now());
    })?;
    linker.func_wrap("bench", "end", |mut caller: Caller<Host>| -> Result<()> {
        let host = caller.data_mut();
        let started = host.started.take().context("bench.end came before bench.start")?;
        *host.measured.get_or_insert_default() += started.elapsed();
        Ok(())
    })?;
    Ok(linker)
}

fn invoke(
    store: &mut Store<Host>,
    instance: Instance,
    name: &str,
    arguments: &[String],
) -> Result<Vec<String>> {
    let function = instance
        .get_func(&mut *store, name)
        .with_context(|| format!("the module exports no function `{name}`"))?;
    let signature = function.ty(&*store);
    let (expected, given) = (signature.params().len(), arguments.len());
    ensure!(expected == given, "`{name}` takes {expected} argument(s), not {given}");
    let parse = |(kind, text): (ValType, &String)| {
        parse_value(&kind, text).with_context(|| format!("cannot pass `{text}` as {kind}"))
    };
    let arguments = signature.params().zip(arguments).map(parse).collect::<Result<Vec<_>>>()?;
    let mut results = vec![Val::I32(0); signature.results().len()];
    function.call(store, &arguments, &mut results)?;
    Ok(results.iter().map(show_value).collect())
}

fn parse_value(kind: &ValType, text: &str) -> Result<Val> {
    // WebAssembly's integers have no sign, so both readings of their bits are accepted.
    Ok(match kind {
        ValType::I32 => Val::I32(text.parse().or_else(|_| text.parse().map(u32::cast_signed))?),
        ValType::I64 => Val::I64(text.parse().or_else(|_| text.parse().map(u64::cast_signed))?),
        ValType::F32 => text.parse::<f32>()?.into(),
        ValType::F64 => text.parse::<f64>()?.into(),
        ValType::V128 | ValType::Ref(_) => bail!("only numbers can be given as arguments"),
    })
}

fn show_value(value: &Val) -> String {
    match *value {
        Val::I32(number) => number.to_string(),
        Val::I64(number) => number.to_string(),
        Val::F32(bits) => f32::from_bits(bits).to_string(),
        Val::F64(bits) => f64::from_bits(bits).to_string(),
        Val::V128(vector) => format!("{:#034x}", vector.as_u128()),
        _ if value.ref_().is_some_and(|reference| reference.is_null()) => "null".into(),
        _ => "<reference>".into(),
    }
}
