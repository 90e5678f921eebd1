//! Saves any function that the allocator fails on, since all that Cranelift does is panic.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use hoistway_text::Document;
use regalloc2::observer::{self, Call, Observer, Registration};

/// Until the result is dropped, saves each function whose allocation fails or is rejected by the
/// checker in the system's temporary folder, and says so on standard error.
pub fn save() -> Registration {
    observer::register(Arc::new(Saver(std::env::temp_dir())))
}

struct Saver(PathBuf);

impl Saver {
    fn report(&self, document: &Document, problem: std::fmt::Arguments<'_>) {
        match self.write(document) {
            Ok(path) => eprintln!(
                "error: {problem}\nThe function is saved. To replay it, with --single-pass if that \
                 was set:\n    hoistway alloc --check {path:?}"
            ),
            Err(error) => eprintln!("error: {problem}\nThe function cannot be saved: {error}"),
        }
    }

    fn write(&self, document: &Document) -> io::Result<PathBuf> {
        let suffix = format!(".{}", crate::EXTENSION);
        let file =
            tempfile::Builder::new().prefix("hoistway-").suffix(&suffix).tempfile_in(&self.0);
        let (mut file, path) = file?.keep()?;
        file.write_all(document.to_string().as_bytes())?;
        Ok(path)
    }
}

impl Observer for Saver {
    fn observe(&self, call: &mut Call<'_>) {
        if let Err(failure) = &call.result {
            self.report(&call.document(), format_args!("register allocation failed: {failure}"));
        }
    }

    fn rejected(&self, document: &Document, error: &dyn Display) {
        self.report(document, format_args!("the checker rejected an allocation: {error}"));
    }
}
