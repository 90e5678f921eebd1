//! Runs the public suites on each architecture, under QEMU where it is not this machine's.

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::{built, run};

/// The runner's exit status when it lacks QEMU or a C compiler, which it has then named.
const UNAVAILABLE: i32 = 3;

const COMPILED_TARGETS: [&str; 7] = [
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "riscv64gc-unknown-linux-gnu",
    "s390x-unknown-linux-gnu",
    "pulley32",
    "pulley64be",
];

/// Executes Cranelift's run tests. Unless `is_strict`, it leaves out the architectures whose
/// tools are missing, and says so.
pub fn clif(tests: &Path, is_strict: bool) -> Result<()> {
    for architecture in ["x86_64", "aarch64", "riscv64", "s390x"] {
        let status = built("swapped-exec").args(["clif", architecture]).arg(tests).status()?;
        if status.code() == Some(UNAVAILABLE) && !is_strict {
            println!("LEFT OUT: Cranelift's run tests on {architecture}; see docs/fuzzing.md");
        } else {
            ensure!(status.success(), "Cranelift's run tests failed on {architecture} ({status})");
        }
    }
    Ok(())
}

/// Executes `scripts` on Pulley, and compiles them for each other back end and convention.
pub fn wast_on_other_targets(scripts: &Path) -> Result<()> {
    run(built("swapped-exec").arg("wast").arg(scripts).arg("pulley"))?;
    for target in COMPILED_TARGETS {
        run(built("swapped-exec").arg("wast").arg(scripts).args(["compile", target]))?;
    }
    Ok(())
}

/// Builds a Wasmtime for aarch64, and has it execute `scripts` as Hoistway compiled them.
pub fn wast_aarch64(scripts: &Path) -> Result<ExitCode> {
    ensure!(scripts.exists(), "{} does not exist", scripts.display());
    // Cargo finds the guest's target and linker in the configuration of the current folder.
    let guest = Path::new(env!("CARGO_MANIFEST_DIR")).join("../hoistway-exec/guest");
    let mut build = Command::new(env!("CARGO"));
    build.current_dir(&guest).args(["build", "--target-dir", "target"]);
    if let Some(compiler) = std::env::var_os("GUEST_RUSTC") {
        build.env("RUSTC", compiler);
    }
    run(&mut build).context("cannot build for aarch64; docs/fuzzing.md lists what that needs")?;

    let guest = guest.join("target/aarch64-unknown-linux-gnu/debug/wast-guest");
    run(built("swapped-exec").arg("wast").arg(scripts).arg("aarch64").arg(guest))?;
    Ok(ExitCode::SUCCESS)
}
