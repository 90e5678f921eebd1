//! Finds the Wasm modules in a folder, with their inputs and expected outputs.
//!
//! The layout is Sightglass's. A module runs in its own folder, and `NAME.wasm` must print
//! `NAME.stdout.expected` and `NAME.stderr.expected` where those exist.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use walkdir::WalkDir;
use wasmparser::{Parser, Payload};

use crate::cache;
use crate::corpus::file_name;

#[derive(Debug, PartialEq)]
pub enum Entry {
    /// A WASI command.
    Command,
    /// Ruby's interpreter, with the script `NAME.rb`.
    Ruby(PathBuf),
    /// The module is only compiled.
    None,
}

pub struct Module {
    pub name: String,
    pub path: PathBuf,
    pub entry: Entry,
}

impl Module {
    pub fn new(name: String, path: PathBuf) -> Result<Self> {
        let script = path.with_extension("rb");
        let is_command = exports_start(&fs::read(&path)?)
            .with_context(|| format!("{} is not a Wasm module", path.display()))?;
        let entry = match (is_command, script.exists()) {
            (true, _) => Entry::Command,
            (false, true) => Entry::Ruby(script),
            (false, false) => Entry::None,
        };
        Ok(Self { name, path, entry })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().expect("a file lies in a folder")
    }

    /// Changes when the module does, or a file beside it that it may read.
    pub fn stamp(&self) -> Result<String> {
        let is_other_module = |path: &Path| is_wasm(path) && path != self.path;
        cache::stamp(WalkDir::new(self.folder()).max_depth(1), |path| !is_other_module(path))
    }

    /// What the module must write to `stream`, which is `stdout` or `stderr`, if that is known.
    pub fn expected(&self, stream: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path.with_extension(format!("{stream}.expected"));
        Ok(path.exists().then(|| fs::read(path)).transpose()?)
    }
}

fn is_wasm(path: &Path) -> bool {
    path.extension() == Some("wasm".as_ref()) && path.is_file()
}

fn exports_start(wasm: &[u8]) -> Result<bool> {
    if Parser::is_component(wasm) {
        return Ok(false);
    }
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::ExportSection(exports) = payload? {
            return Ok(exports.into_iter().flatten().any(|export| export.name == "_start"));
        }
    }
    Ok(false)
}

/// The modules under `folder` whose names are `wanted`. One is named after its file, or after its
/// folder if the file is `benchmark.wasm`.
pub fn discover(folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<Module>> {
    let folder = fs::canonicalize(folder)?;
    // A Sightglass checkout also holds its own tests' modules.
    let is_sightglass = folder.join("benchmarks/default.suite").exists();
    let folder = if is_sightglass { folder.join("benchmarks") } else { folder };
    let (mut modules, mut found) = (Vec::new(), false);
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let path = entry?.into_path();
        if is_wasm(&path) {
            found = true;
            let name = match file_name(&path.with_extension("")) {
                stem if stem == "benchmark" => file_name(path.parent().unwrap_or(&path)),
                stem => stem,
            };
            if wanted(&name) {
                modules.push(Module::new(name, path)?);
            }
        }
    }
    ensure!(found, "there is no .wasm file under {}", folder.display());
    Ok(modules)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: &[u8] = b"\0asm\x01\0\0\0";
    const EXPORTS_START: &[u8] = b"\0asm\x01\0\0\0\x07\x0a\x01\x06_start\0\0";

    #[test]
    fn modules_are_named_and_entered_by_their_files() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
        fs::create_dir(folder.path().join("bz2")).unwrap();
        write("bz2/benchmark.wasm", EXPORTS_START);
        write("bz2/benchmark.stdout.expected", b"done");
        write("sql.js.wasm", EMPTY);
        write("unwanted.wasm", b"not Wasm");
        let modules = discover(folder.path(), |name| name != "unwanted").unwrap();
        let found: Vec<_> = modules.iter().map(|module| (&*module.name, &module.entry)).collect();
        assert_eq!(found, [("bz2", &Entry::Command), ("sql.js", &Entry::None)]);
        assert_eq!(modules[0].expected("stdout").unwrap().unwrap(), b"done");
        assert_eq!(modules[0].expected("stderr").unwrap(), None);
        let error = discover(folder.path(), |_| true).err().unwrap();
        assert!(error.to_string().ends_with("unwanted.wasm is not a Wasm module"));
    }
}
