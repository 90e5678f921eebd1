//! Runs `.wast` scripts whose modules were compiled on another machine.
//!
//! The arguments are the folder of precompiled files and the name of one script.

use std::path::PathBuf;

use wasmtime::{Engine, Result, bail};
use wasmtime_wast::{Async, SpectestConfig, WastContext};

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [precompiled, script] = &arguments[..] else { bail!("usage: wast-guest FOLDER SCRIPT") };
    let mut context = WastContext::new(&Engine::default(), Async::No, |_| {});
    context.precompile_load(precompiled).ignore_error_messages(true);
    context
        .register_spectest(&SpectestConfig { use_shared_memory: false, suppress_prints: true })?;
    context.run_file(script)
}
