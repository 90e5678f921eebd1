//! `cargo xtask`: runs the tests, the fuzzer and the benchmark across the workspaces.

mod execute;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// The packages that link Wasmtime.
const WITH_WASMTIME: [&str; 3] = ["hoistway-cli", "hoistway-engine", "hoistway-exec"];

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the tests
    Test {
        /// Also run the public suites in this folder; see docs/command.md
        #[arg(long, value_name = "DIR")]
        suites: Option<PathBuf>,
        /// Fail, instead of leaving tests out, where QEMU, a cross compiler or a browser is missing
        #[arg(long)]
        strict: bool,
    },
    /// Execute .wast scripts on aarch64 under QEMU
    WastAarch64 {
        /// A script, or a folder of them
        scripts: PathBuf,
    },
    /// Run the fuzzer
    Fuzz(Forwarded),
    /// Run the benchmark
    Bench(Forwarded),
}

/// Arguments for another workspace's program, which also answers `--help`.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test { suites, strict } => test(suites.as_deref(), strict),
        Task::WastAarch64 { scripts } => execute::wast_aarch64(&scripts),
        Task::Fuzz(forwarded) => forwarded.run_in("fuzz"),
        Task::Bench(forwarded) => forwarded.run_in("bench"),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

impl Forwarded {
    fn run_in(&self, workspace: &str) -> Result<ExitCode> {
        let status =
            cargo("run", workspace).args(["--release", "--"]).args(&self.arguments).status()?;
        Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
    }
}

fn test(suites: Option<&Path>, is_strict: bool) -> Result<ExitCode> {
    let specification = suites.map(|suites| suite(suites, "wasm-spec")).transpose()?;
    let run_tests = suites.map(|suites| suite(suites, "clif-runtests")).transpose()?;
    let tests = |workspace| {
        let mut command = cargo("test", workspace);
        command.envs(is_strict.then_some(("HOISTWAY_STRICT", "1")));
        command
    };

    // The allocator is tested with its debug assertions. Wasmtime is only ever built optimised.
    let each = |flag| WITH_WASMTIME.into_iter().flat_map(move |package| [flag, package]);
    run(tests(".").arg("--workspace").args(each("--exclude")))?;
    run(tests(".").arg("--release").args(each("--package")))?;
    run(tests("fuzz").args(["--workspace", "--release"]))?;
    run(&mut tests("bench"))?;
    run(&mut cargo("run", "examples/jit"))?;

    if let Some(scripts) = specification {
        for setting in [None, Some("--single-pass")] {
            run(built("hoistway").args(["wast", "--check"]).args(setting).arg(&scripts))?;
        }
        execute::wast_on_other_targets(&scripts)?;
    }
    if let Some(run_tests) = run_tests {
        execute::clif(&run_tests, is_strict)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The folder of one suite. A missing one is reported before the long build.
fn suite(suites: &Path, name: &str) -> Result<PathBuf> {
    let folder = suites.join(name);
    ensure!(folder.is_dir(), "{} is not a folder; see docs/command.md", folder.display());
    Ok(folder)
}

/// A Cargo command for the workspace in that folder of the repository. It keeps the current
/// folder, so that the user's relative paths hold.
fn cargo(subcommand: &str, workspace: &str) -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("crates/xtask");
    let mut command = Command::new(env!("CARGO"));
    command.args([subcommand, "--manifest-path"]).arg(root.join(workspace).join("Cargo.toml"));
    command
}

/// Runs one of the root workspace's optimised programs.
fn built(program: &str) -> Command {
    let mut command = cargo("run", ".");
    command.args(["--release", "--bin", program, "--"]);
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}
