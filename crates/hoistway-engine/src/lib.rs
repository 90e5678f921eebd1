//! Drives Wasmtime, whichever register allocator it was built with.
//!
//! This library never names the allocator. The root workspace builds it on Hoistway and the
//! `stock` workspace on upstream regalloc2, so both sides of a comparison run the same code.

pub mod compile;
pub mod guest;
mod repeatable;
mod ruby;
pub mod runner;
mod settings;
pub mod wast;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};

pub use settings::Settings;
pub use wasmtime;

/// Names the allocator that Cranelift really calls: `"hoistway"` or `"regalloc2"`.
///
/// `allocated` counts the functions that Hoistway has been given, and is `None` in a program
/// that does not link it. Linking it proves nothing, as Cargo can drop a patch with only a
/// warning, so this compiles a function and looks whether the count rose.
pub fn allocator(allocated: Option<fn() -> u64>) -> Result<&'static str> {
    let Some(allocated) = allocated else { return Ok("regalloc2") };
    let before = allocated();
    Settings::default().engine()?.precompile_module(b"(module (func (export \"probe\")))")?;
    Ok(if allocated() > before { "hoistway" } else { "regalloc2" })
}

/// Reads a file, less the byte order mark that some editors put before text.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let mut bytes =
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(bytes)
}

/// Writes a file, with an error that names it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if one of `outputs` would overwrite `module`.
pub fn spare_module<'a>(
    module: &Path,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    for output in outputs.into_iter().filter(|output| output.is_file()) {
        let is_input = same_file::is_same_file(output, module).unwrap_or(false);
        ensure!(!is_input, "{} is the module itself; name another output", output.display());
    }
    Ok(())
}

/// The files among `paths`, and those with `extension` below its folders, which must have some.
pub fn find_files(paths: &[PathBuf], extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => anyhow!("cannot read {}: {cause}", path.display()),
                _ => anyhow!("{error}"),
            })?;
            let wanted = entry.depth() == 0 || entry.path().extension() == Some(extension.as_ref());
            if wanted && !entry.file_type().is_dir() {
                files.push(entry.into_path());
            }
        }
        ensure!(files.len() > before, "{} holds no .{extension} file", path.display());
    }
    Ok(files)
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic when a pipe's reader has
/// left, as there is nowhere to report that.
pub fn complain(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Ends a `main`: prints the error, if any, with its causes.
pub fn exit(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        complain(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

/// Turns a panic into an error, since that is how Cranelift reports a failed allocation.
pub fn catch_panic<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(action)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        anyhow::bail!("panicked: {}", message.unwrap_or("no message"))
    })
}
