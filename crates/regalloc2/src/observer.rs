//! A view of every allocation in the process, for statistics, capture and failure reports.
//!
//! Cranelift offers no way to pass anything to its allocator, so observers are registered globally.
//! They run on whichever thread compiles a function, and so possibly on several at once.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt::Display;
use core::time::Duration;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Instant;
use std::{fs, io};

use hoistway_text::Document;
use sha2::{Digest, Sha256};

use crate::native::Input;
use crate::{Block, Failure, Function, MachineEnv, Output, RegallocOptions};

/// Something that watches allocations. Any `Fn(&mut Call<'_>)` is one.
pub trait Observer: Send + Sync {
    /// Sees a finished call, before its client does.
    fn observe(&self, call: &mut Call<'_>);

    /// Sees the input of a function whose allocation the [`checker`](crate::checker) has rejected.
    fn rejected(&self, _document: &Document, _error: &dyn Display) {}
}

impl<F: Fn(&mut Call<'_>) + Send + Sync> Observer for F {
    fn observe(&self, call: &mut Call<'_>) {
        self(call);
    }
}

/// One call of [`run`](crate::run) or [`run_with_ctx`](crate::run_with_ctx).
#[non_exhaustive]
pub struct Call<'a> {
    /// The client's function.
    pub function: &'a dyn Function,
    /// The client's machine.
    pub env: &'a MachineEnv,
    /// The client's settings.
    pub options: &'a RegallocOptions,
    /// How long the allocation took, with both mappings and without observers.
    pub time: Duration,
    /// What came of it.
    pub result: Result<Success<'a>, &'a Failure>,
}

/// The result of a call that succeeded.
pub struct Success<'a> {
    /// What the client will read. An observer that adds edits must keep them sorted.
    pub output: &'a mut Output,
    /// The same in the allocator's terms, which include each edit's reason.
    pub allocation: &'a hoistway::Allocation,
}

impl Call<'_> {
    /// Builds a copy of the call's input, malformed or not, that prints in the text format.
    pub fn document(&self) -> Document {
        document(self.function, self.env)
    }
}

fn document(function: &(impl Function + ?Sized), env: &MachineEnv) -> Document {
    let mut input = Input::default();
    // The copy is complete even if the input is refused.
    let _ = input.read(function, env);
    let blocks = input.function.blocks();
    let mut document = Document::new(input.machine, input.function);
    document.value_count = Some(function.num_vregs());
    document.slots_named_by_last = input.slots_named_by_last;
    document.declare_predecessors(blocks.map(|block| {
        function.block_preds(Block(block.raw())).iter().map(|it| it.native()).collect()
    }));
    document
}

type Observers = Arc<[Arc<dyn Observer>]>;

/// Replaced as a whole, so that no lock is held while an observer runs.
static OBSERVERS: RwLock<Option<Observers>> = RwLock::new(None);

fn observers() -> Option<Observers> {
    OBSERVERS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

fn change_observers(change: impl FnOnce(&mut Vec<Arc<dyn Observer>>)) {
    let mut current = OBSERVERS.write().unwrap_or_else(PoisonError::into_inner);
    let mut list = current.as_deref().unwrap_or_default().to_vec();
    change(&mut list);
    *current = (!list.is_empty()).then(|| list.into());
}

/// Shows `observer` every call that starts before the result is dropped. Observers run in the order
/// of their registration.
pub fn register(observer: Arc<dyn Observer>) -> Registration {
    change_observers(|list| list.push(observer.clone()));
    Registration(observer)
}

/// Keeps an observer registered.
#[must_use = "dropping this removes the observer"]
pub struct Registration(Arc<dyn Observer>);

impl Drop for Registration {
    fn drop(&mut self) {
        change_observers(|list| {
            if let Some(place) = list.iter().position(|it| Arc::ptr_eq(it, &self.0)) {
                list.remove(place);
            }
        });
    }
}

/// A call in progress that has observers.
pub(crate) struct Watch {
    observers: Observers,
    start: Instant,
}

impl Watch {
    pub fn start() -> Option<Self> {
        Some(Self { observers: observers()?, start: Instant::now() })
    }

    pub fn report(
        self,
        function: &dyn Function,
        env: &MachineEnv,
        options: &RegallocOptions,
        result: &Result<&hoistway::Allocation, Failure>,
        output: &mut Output,
    ) {
        let time = self.start.elapsed();
        let result = result.as_ref().map(|&allocation| Success { output, allocation });
        let mut call = Call { function, env, options, time, result };
        self.observers.iter().for_each(|observer| observer.observe(&mut call));
    }
}

pub(crate) fn report_rejection(
    function: &(impl Function + ?Sized),
    env: &MachineEnv,
    error: &dyn Display,
) {
    if let Some(observers) = observers() {
        let document = document(function, env);
        observers.iter().for_each(|observer| observer.rejected(&document, error));
    }
}

/// An observer that saves each function in the text format. A file is named by a hash of its
/// contents, so the folder does not depend on the order of compilation, and equal functions share
/// one.
pub struct Capture {
    folder: PathBuf,
    names: Mutex<BTreeSet<String>>,
    error: Mutex<Option<io::Error>>,
}

impl Capture {
    /// A capture into `folder`, which is created if it is missing.
    pub fn new(folder: impl Into<PathBuf>) -> io::Result<Self> {
        let folder = folder.into();
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, names: Mutex::default(), error: Mutex::default() })
    }

    /// The number of files written so far, or the first error in writing one.
    pub fn finish(&self) -> io::Result<usize> {
        match &*self.error.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => Ok(self.names.lock().unwrap_or_else(PoisonError::into_inner).len()),
        }
    }
}

impl Observer for Capture {
    fn observe(&self, call: &mut Call<'_>) {
        let text = call.document().to_string();
        let name = format!("{:.32x}.hw", Sha256::digest(&text));
        let path = self.folder.join(&name);
        let is_new = self.names.lock().unwrap_or_else(PoisonError::into_inner).insert(name);
        if is_new && let Err(error) = fs::write(&path, text) {
            let error = io::Error::new(error.kind(), format!("{}: {error}", path.display()));
            self.error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        }
    }
}
