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
        let outcome = match self.write(document) {
            Ok(path) => format!(
                "is saved. To replay it, with --single-pass if that was set:\n    \
                 hoistway alloc --check {path:?}"
            ),
            Err(error) => format!("cannot be saved: {error}"),
        };
        hoistway_engine::complain(format_args!("error: {problem}\nThe function {outcome}"));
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

#[cfg(test)]
mod tests {
    use hoistway_engine::Settings;

    use super::*;

    /// Compiles a small function, which `sabotage` sees, and returns the documents that are saved.
    fn saved(sabotage: fn(&mut Call<'_>)) -> Vec<Document> {
        let folder = tempfile::tempdir().unwrap();
        let _saving = observer::register(Arc::new(Saver(folder.path().into())));
        let _sabotaging = observer::register(Arc::new(sabotage));
        let engine = Settings { check: true, ..Settings::default() }.engine().unwrap();
        let module = b"(func (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))";
        let _ = hoistway_engine::catch_panic(|| Ok(engine.precompile_module(module)?));
        let text = |file: io::Result<std::fs::DirEntry>| std::fs::read_to_string(file?.path());
        folder.path().read_dir().unwrap().map(|file| text(file).unwrap().parse().unwrap()).collect()
    }

    // One test, since observers are global.
    #[test]
    fn failures_are_saved_and_nothing_else() {
        assert_eq!(saved(|_| {}).len(), 0);

        let rejected = saved(|call| call.result.as_mut().unwrap().output.allocs.rotate_left(1));
        assert_eq!(rejected.len(), 1);
        assert!(rejected[0].function.all_operands().len() > 2);
    }
}
