//! Runs `.wast` scripts, the format of the WebAssembly specification's tests.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use wasmtime::Engine;
use wasmtime_wast::{Async, SpectestConfig, WastContext};

/// The scripts that `paths` name: files, and every `.wast` file below folders.
pub fn scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    crate::find_files(paths, "wast")
}

/// A context for one script. Error texts are not compared, as they are each engine's own.
pub fn context(engine: &Engine) -> Result<WastContext> {
    let mut context = WastContext::new(engine, Async::No, crate::guest::lift_limits);
    context.ignore_error_messages(true);
    context
        .register_spectest(&SpectestConfig { use_shared_memory: false, suppress_prints: true })?;
    Ok(context)
}

/// Runs `scripts` on all cores, and returns those that failed, in order and with the reasons.
pub fn run<'a>(engine: &Engine, scripts: &'a [PathBuf]) -> Vec<(&'a Path, anyhow::Error)> {
    let progress = ProgressBar::new(scripts.len() as u64);
    let failure = |script: &'a PathBuf| {
        let result = crate::catch_panic(|| {
            Ok(context(engine)?.run_wast(&script.to_string_lossy(), &crate::read(script)?)?)
        });
        progress.inc(1);
        Some((script.as_path(), result.err()?))
    };
    let failures = scripts.par_iter().filter_map(failure).collect();
    progress.finish_and_clear();
    failures
}
