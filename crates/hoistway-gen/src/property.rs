//! The property that every allocation has, and the failures of any property.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use hoistway::{Allocation, Allocator, Effort};
use hoistway_text::Document;

/// A property that did not hold.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What happened. The first line says what kind of failure it is.
    pub message: String,
    /// The allocation that is wrong, if it came to one.
    pub allocation: Option<Box<Allocation>>,
}

impl Failure {
    /// A failure without an allocation.
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), allocation: None }
    }

    /// The failure of a wrong `allocation`.
    pub fn of(allocation: &Allocation, message: impl ToString) -> Self {
        Self { allocation: Some(Box::new(allocation.clone())), ..Self::new(message) }
    }

    /// The message's first line without its numbers and ids, which cases of one fault tend to
    /// share.
    pub fn signature(&self) -> String {
        let varies =
            |word: &str| word.contains(|c: char| c.is_ascii_digit()) && !word.contains(".rs:");
        let words = self.message.lines().take(1).flat_map(str::split_whitespace);
        let mut words: Vec<&str> =
            words.map(|word| if varies(word) { "_" } else { word }).collect();
        words.dedup();
        words.join(" ")
    }
}

/// Allocates a valid document and checks the result. An error or a panic is a failure too.
pub fn allocate_checked<'a>(
    allocator: &'a mut Allocator,
    document: &Document,
    effort: Effort,
) -> Result<&'a Allocation, Failure> {
    let Document { function, machine, .. } = document;
    let allocation = catch_panic(move || { allocator }.allocate(function, machine, effort))?
        .map_err(|error| Failure::new(format!("refused a valid function: {error}")))?;
    catch_panic(|| hoistway_check::check(function, machine, allocation))?
        .map_err(|error| Failure::of(allocation, error))?;
    let mut actions = allocation.edits.iter().map(|edit| edit.action);
    match actions.find(|action| action.sources().eq(action.destinations())) {
        Some(idle) => Err(Failure::of(allocation, format!("`{idle}` changes nothing"))),
        None => Ok(allocation),
    }
}

/// Runs `action`, and turns a panic into a failure instead of printing it.
pub fn catch_panic<T>(action: impl FnOnce() -> T) -> Result<T, Failure> {
    thread_local! {
        static CATCHING: Cell<bool> = const { Cell::new(false) };
        static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match CATCHING.get() {
            true => MESSAGE.set(describe(panic)),
            false => previous(panic),
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(action));
    CATCHING.set(was_catching);
    result.map_err(|_| Failure::new(MESSAGE.take()))
}

/// A panic's place and message, without the folders that differ between computers.
fn describe(panic: &PanicHookInfo) -> String {
    let (file, line) = panic.location().map_or(("", 0), |place| (place.file(), place.line()));
    let file = file.rsplit("src/").next().unwrap_or(file);
    format!("panicked at {file}:{line}: {}", panic.payload_as_str().unwrap_or_default())
}
