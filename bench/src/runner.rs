//! Drives the two builds of the Wasmtime runner: the stock one, and the one with the swap.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::suite::{Entry, Module};
use crate::tools;

#[derive(Clone, Copy, Debug, PartialEq, enum_map::Enum)]
pub enum Build {
    Stock,
    Swapped,
}

impl Build {
    /// The name by which a runner of this build knows its allocator.
    fn allocator(self) -> &'static str {
        if self == Build::Stock { "regalloc2" } else { "hoistway" }
    }
}

pub struct Runner {
    build: Build,
    program: PathBuf,
}

/// A runner's report on a compilation.
#[derive(Deserialize)]
pub struct Compiled {
    allocator: String,
    pub compile_seconds: f64,
    pub regalloc_seconds: f64,
    pub code_bytes: f64,
    pub code_sha256: String,
}

#[derive(Deserialize)]
struct Ran {
    run_seconds: f64,
}

/// Cachegrind's totals for a whole process.
#[derive(Debug, PartialEq)]
pub struct Events {
    pub instructions: f64,
    pub data_accesses: f64,
}

const REMEDY: &str = "name a runner that exists, or leave out the option to have it built";

impl Runner {
    /// Takes the `prebuilt` runner, or else builds it.
    pub fn new(build: Build, prebuilt: Option<&Path>) -> Result<Self> {
        let program = match build {
            Build::Stock => tools::built(prebuilt, "../stock", "stock-runner"),
            Build::Swapped => tools::built(prebuilt, "..", "swapped-runner"),
        };
        Ok(Self { build, program: program? })
    }

    /// Compiles `module` into `image`, and verifies that this build's allocator did it.
    pub fn compile(&self, module: &Module, flags: &[String], image: &Path) -> Result<Compiled> {
        let mut command = Command::new(&self.program);
        command.arg("compile").arg(&module.path).args(flags).arg("-o").arg(image);
        let (compiled, _): (Compiled, _) = with_report(&mut command, REMEDY)?;
        let (found, wanted) = (&compiled.allocator, self.build.allocator());
        ensure!(found == wanted, "{} holds {found}, not {wanted}", self.program.display());
        Ok(compiled)
    }

    /// Runs `image`, compiled from `module`, and returns the seconds taken and the output.
    pub fn run(&self, module: &Module, flags: &[String], image: &Path) -> Result<(f64, Output)> {
        let mut command = Command::new(&self.program);
        command.arg("run").arg(image).args(flags).args(workload(module));
        let (ran, output): (Ran, _) = with_report(&mut command, REMEDY)?;
        Ok((ran.run_seconds, output))
    }

    /// Runs `image` under cachegrind.
    pub fn count(
        &self,
        module: &Module,
        flags: &[String],
        image: &Path,
    ) -> Result<(Events, Output)> {
        let profile = NamedTempFile::new()?;
        let mut destination = OsString::from("--cachegrind-out-file=");
        destination.push(profile.path());
        let mut command = Command::new("valgrind");
        command
            .args(["--tool=cachegrind", "--cache-sim=yes", "--log-file=/dev/null"])
            .arg(destination);
        command.arg(&self.program).arg("run").arg(image).args(flags).args(workload(module));
        let (_, output): (Ran, _) =
            with_report(&mut command, "install valgrind, or pass --no-cachegrind")?;
        let events = Events::parse(&fs::read_to_string(profile.path())?);
        Ok((events.context("cachegrind's profile lacks its totals")?, output))
    }

    /// Writes the functions of `module` to `folder`, with block counts if it can run.
    pub fn capture(&self, module: &Module, target: &str, folder: &Path) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.arg("capture").arg(&module.path).arg("-o").arg(folder).args(target_flags(target));
        if module.entry != Entry::None {
            command.arg("--counts").args(workload(module));
        }
        tools::run(&mut command, REMEDY).map(drop)
    }
}

/// The kinds of function that `swapped-exec` builds through cranelift-frontend.
pub const STYLES: [&str; 4] = ["dynamic", "interpreter", "kernel", "scanner"];

/// Has `generator` write its functions of one style to `folder`. They never run.
pub fn capture_style(generator: &Path, style: &str, target: &str, folder: &Path) -> Result<()> {
    let mut command = Command::new(generator);
    tools::run(command.args(["style", target, style, "--capture"]).arg(folder), REMEDY).map(drop)
}

/// The runner's flags for `target`. Without `--target`, it uses the host's extensions.
pub fn target_flags(target: &str) -> &'static [&'static str] {
    match target {
        // Valgrind knows no later extension.
        "x86_64" if cfg!(target_arch = "x86_64") => &["--avx2"],
        "aarch64" if cfg!(target_arch = "aarch64") => &[],
        "aarch64" => &["--target", "aarch64-unknown-linux-gnu"],
        _ => &["--target", "x86_64-unknown-linux-gnu"],
    }
}

fn workload(module: &Module) -> Vec<OsString> {
    let mut arguments = vec!["--dir".into(), module.folder().into()];
    if let Entry::Ruby(script) = &module.entry {
        arguments.extend(["--ruby".into(), script.into()]);
    }
    arguments
}

fn with_report<T: DeserializeOwned>(command: &mut Command, remedy: &str) -> Result<(T, Output)> {
    let report = NamedTempFile::new()?;
    let output = tools::run(command.arg("--report").arg(report.path()), remedy)?;
    let report = serde_json::from_slice(&fs::read(report.path())?);
    Ok((report.with_context(|| format!("{command:?} left no report"))?, output))
}

impl Events {
    fn parse(profile: &str) -> Option<Self> {
        let words = |key| {
            profile.lines().find_map(|line| line.strip_prefix(key)).map(str::split_whitespace)
        };
        let total = |event| {
            let position = words("events:")?.position(|name| name == event)?;
            words("summary:")?.nth(position)?.parse::<f64>().ok()
        };
        Some(Self { instructions: total("Ir")?, data_accesses: total("Dr")? + total("Dw")? })
    }
}

#[cfg(test)]
mod tests {
    use super::Events;

    #[test]
    fn cachegrind_totals_are_found_by_their_names() {
        let head =
            "cmd: runner\nevents: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw \nfn=main\n1 5 0 0\n";
        let events = Events::parse(&format!("{head}summary: 900 1 2 70 3 4 30 5 6\n"));
        assert_eq!(events, Some(Events { instructions: 900.0, data_accesses: 100.0 }));
        assert_eq!(Events::parse(head), None);
    }
}
