//! The Wasmtime settings that reach the register allocator or change its input.

use anyhow::{Context, Result};
use target_lexicon::{Architecture, Triple};
use wasmtime::{Config, Engine, RegallocAlgorithm};

/// How to compile. Wasmtime's cache is not even built in, as it cannot tell allocators apart.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// Verify every allocation with the symbolic checker
    #[arg(long, alias = "checker")]
    pub check: bool,
    /// Use Wasmtime's single-pass allocator setting instead of its default, backtracking
    #[arg(long)]
    pub single_pass: bool,
    /// Compile in the checks for epoch interruption
    #[arg(long)]
    pub epochs: bool,
    /// Compile in fuel metering
    #[arg(long)]
    pub fuel: bool,
    /// Generate debug information, for which the allocator tracks variables
    #[arg(long)]
    pub debug_info: bool,
    /// On this machine, use no x86-64 extension beyond AVX2, so that Valgrind can run the code
    #[arg(long)]
    pub avx2: bool,
    /// The machine to compile for, or `None` for this one with all its extensions.
    #[arg(skip)]
    pub target: Option<Triple>,
    /// Whether to compile on all cores.
    #[arg(skip)]
    pub parallel: bool,
}

impl Settings {
    /// Wasmtime's defaults, which cover WebAssembly 3.0, with these settings.
    pub fn config(&self) -> Result<Config> {
        let mut config = Config::new();
        config
            .cranelift_regalloc_algorithm(if self.single_pass {
                RegallocAlgorithm::SinglePass
            } else {
                RegallocAlgorithm::Backtracking
            })
            .epoch_interruption(self.epochs)
            .consume_fuel(self.fuel)
            .debug_info(self.debug_info)
            .parallel_compilation(self.parallel);
        if let Some(target) = &self.target {
            config.target(&target.to_string())?;
            if matches!(target.architecture, Architecture::Riscv64(_)) {
                // Cranelift panics on SIMD without the vector extension.
                // SAFETY: nothing here runs code that was compiled for a named RISC-V target.
                unsafe { config.cranelift_flag_enable("has_v") };
            }
        } else if self.avx2 && cfg!(target_arch = "x86_64") {
            let flags = cranelift_codegen::isa::lookup(Triple::host())?;
            let is_later = |name: &&str| name.starts_with("has_avx512") || name.ends_with("vnni");
            for name in flags.iter().map(|flag| flag.name).filter(is_later) {
                // SAFETY: code without an extension runs wherever code with it does.
                unsafe { config.cranelift_flag_set(name, "false") };
            }
        }
        if self.check {
            // SAFETY: this flag adds a check and leaves the generated code as it is.
            unsafe { config.cranelift_flag_enable("regalloc_checker") };
        }
        Ok(config)
    }

    /// An engine with [`Settings::config`].
    pub fn engine(&self) -> Result<Engine> {
        let engine = self.config().and_then(|config| Ok(Engine::new(&config)?));
        engine.with_context(|| match &self.target {
            Some(target) => format!("cannot set up Wasmtime for {target}"),
            None => "cannot set up Wasmtime".into(),
        })
    }
}
