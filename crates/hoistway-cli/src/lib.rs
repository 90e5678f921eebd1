//! What the programs that run Wasmtime on Hoistway share: all that watches the allocator at work.

pub mod capture;
mod counters;
pub mod failures;
pub mod statistics;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use regalloc2::observer::{self, Call};

/// The extension of files in the text format.
pub const EXTENSION: &str = "hw";

/// Names the allocator that Cranelift really calls; see [`hoistway_engine::allocator`].
pub fn allocator() -> Result<&'static str> {
    static ALLOCATED: AtomicU64 = AtomicU64::new(0);
    let _counting = observer::register(Arc::new(|_: &mut Call<'_>| {
        ALLOCATED.fetch_add(1, Ordering::Relaxed);
    }));
    hoistway_engine::allocator(Some(|| ALLOCATED.load(Ordering::Relaxed)))
}

/// Fails unless Cranelift calls Hoistway. The manifest makes the patch a must, but cannot keep a
/// later Cranelift from taking another series of regalloc2 beside it.
pub fn require_swap() -> Result<&'static str> {
    let name = allocator()?;
    anyhow::ensure!(name == "hoistway", "this build's Cranelift calls {name}, not Hoistway");
    Ok(name)
}

/// Runs `action`, and writes each distinct function that it allocates to `folder` in the text
/// format. Returns its result and the number of files.
pub fn capturing<T>(folder: &Path, action: impl FnOnce() -> Result<T>) -> Result<(T, usize)> {
    let fault = || format!("cannot capture to {}", folder.display());
    let capture = Arc::new(observer::Capture::new(folder).with_context(fault)?);
    let _registration = observer::register(capture.clone());
    Ok((action()?, capture.finish().with_context(fault)?))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct EmbeddingManual;
