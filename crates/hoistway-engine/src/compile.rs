//! Compiles a module and times it, with Cranelift's own timer for the allocator's share.

use std::any::Any;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cranelift_codegen::timing::{DefaultProfiler, Pass, Profiler, set_thread_profiler};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use target_lexicon::Triple;
use wasmtime::{Engine, Module};

use crate::Settings;

/// Parses a target triple on the command line.
pub fn parse_target(text: &str) -> Result<Triple, String> {
    text.parse().map_err(|error| format!("{error}"))
}

/// A precompiled module and what it took to make.
pub struct Compiled {
    engine: Engine,
    image: Vec<u8>,
    /// The wall time of the whole compilation.
    pub compile_time: Duration,
    /// The time in Cranelift's `regalloc` pass, summed over threads.
    pub allocation_time: Duration,
    /// How many functions Cranelift allocated, trampolines included.
    pub functions: u64,
}

impl Compiled {
    /// Compiles the `.wasm` or `.wat` file at `path`.
    pub fn from_file(path: &Path, settings: &Settings) -> Result<Compiled> {
        let source = crate::read(path)?;
        ensure!(
            wat::Detect::from_bytes(&source).is_wasm(),
            "{} is not WebAssembly, either in binary or as text in UTF-8",
            path.display()
        );
        let wasm = wat::Parser::new().parse_bytes(Some(path), &source)?;
        crate::catch_panic(|| Compiled::new(&wasm, settings))
            .with_context(|| format!("cannot compile {}", path.display()))
    }

    fn new(wasm: &[u8], settings: &Settings) -> Result<Compiled> {
        let engine = settings.engine()?;
        let timer = AllocationTimer::default();
        let for_threads = timer.clone();
        // Cranelift keeps a profiler per thread, so the threads must be ours. Zero means all cores.
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(if settings.parallel { 0 } else { 1 })
            .start_handler(move |_| drop(set_thread_profiler(Box::new(for_threads.clone()))))
            .build()?;
        let start = Instant::now();
        let image = threads.install(|| engine.precompile_module(wasm))?;
        let compile_time = start.elapsed();
        let (allocation_time, functions) = *timer.0.lock().unwrap();
        Ok(Compiled { engine, image, compile_time, allocation_time, functions })
    }

    /// The module as a `.cwasm` file holds it.
    pub fn image(&self) -> &[u8] {
        &self.image
    }

    /// The machine code, without the module's data and tables.
    pub fn code(&self) -> Result<&[u8]> {
        Ok(&self.image[self.code_range()?])
    }

    /// The machine code, to patch it.
    ///
    /// # Safety
    ///
    /// The code must remain safe to run for as long as any module loaded from it is used.
    pub unsafe fn code_mut(&mut self) -> Result<&mut [u8]> {
        let range = self.code_range()?;
        Ok(&mut self.image[range])
    }

    fn code_range(&self) -> Result<Range<usize>> {
        let file = object::File::parse(&*self.image)?;
        let range = file.section_by_name(".text").and_then(|section| section.file_range());
        let (start, size) = range.context("the module has no code section")?;
        Ok(start as usize..(start + size) as usize)
    }

    /// The total size of the functions, without the padding that fills the last page of code.
    pub fn code_size(&self) -> Result<u64> {
        let file = object::File::parse(&*self.image)?;
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        Ok(functions.map(|function| function.size()).sum())
    }

    /// Loads the module to run it.
    pub fn load(&self) -> Result<Module> {
        // SAFETY: Wasmtime made the image in this process.
        Ok(unsafe { Module::deserialize(&self.engine, &self.image) }?)
    }
}

/// Totals the time and the number of `regalloc` passes.
#[derive(Clone, Default)]
struct AllocationTimer(Arc<Mutex<(Duration, u64)>>);

impl Profiler for AllocationTimer {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        // The default profiler still runs, so that the whole takes as long as in any embedder.
        let token = DefaultProfiler.start_pass(pass);
        match pass {
            Pass::regalloc => Box::new((RunningPass(self.clone(), Instant::now()), token)),
            _ => token,
        }
    }
}

/// Cranelift drops this when the pass ends.
struct RunningPass(AllocationTimer, Instant);

impl Drop for RunningPass {
    fn drop(&mut self) {
        let elapsed = self.1.elapsed();
        let (time, passes) = &mut *self.0.0.lock().unwrap();
        *time += elapsed;
        *passes += 1;
    }
}
