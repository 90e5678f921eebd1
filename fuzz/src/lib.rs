//! The properties that Hoistway is fuzzed for, each written once for the campaign and for
//! `cargo fuzz`. `docs/fuzzing.md` is the manual.

#![forbid(unsafe_code)]

pub mod process;
mod properties;
pub mod report;
pub mod runners;
mod target;

use std::path::Path;
use std::process::Command;

pub use target::{Input, Target};

/// The folder of the repository that this was built from.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in a folder")
}

/// Builds one optimised program of the workspace in `folder`, and returns its path.
pub fn build(
    folder: &Path,
    program: &str,
    configure: impl FnOnce(&mut Command) -> &mut Command,
) -> anyhow::Result<std::path::PathBuf> {
    use anyhow::Context;

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--message-format=json-render-diagnostics",
        "--bin",
        program,
    ]);
    configure(cargo.current_dir(folder).stderr(std::process::Stdio::inherit()));
    let output = cargo.output().context("cannot start cargo")?;
    anyhow::ensure!(output.status.success(), "cannot build {program} in {}", folder.display());
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let path = |message: serde_json::Value| Some(message["executable"].as_str()?.into());
    messages.flatten().filter_map(path).last().context("cargo reported no program")
}
