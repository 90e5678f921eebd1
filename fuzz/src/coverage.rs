//! Measures which of the allocator's lines a level-1 campaign executes, with LLVM's instrumentation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hoistway_fuzz::{build, repository};

const ADVICE: &str = "install LLVM's tools with `rustup component add llvm-tools`, or set \
                      LLVM_COV and LLVM_PROFDATA to those of the LLVM that `rustc -vV` names";

/// Prints the report. Returns whether the campaign passed.
pub fn run(cases: u64) -> Result<bool> {
    let (profdata, cov) = (tool("llvm-profdata", "LLVM_PROFDATA")?, tool("llvm-cov", "LLVM_COV")?);
    let (folder, scratch) = (repository().join("fuzz/target/coverage"), tempfile::tempdir()?);
    // Build scripts are instrumented too, and would leave their profiles among the sources.
    let program = build(&repository().join("fuzz"), "hoistway-fuzz", |cargo| {
        cargo.env("RUSTFLAGS", "-C instrument-coverage").arg("--target-dir").arg(&folder);
        cargo.env("LLVM_PROFILE_FILE", scratch.path().join("build/%m.profraw"))
    })?;
    let profiles = scratch.path().join("profiles");
    let mut campaign = Command::new(&program);
    campaign.args(["--level", "1", "--cases", &cases.to_string(), "--dir"]).arg(scratch.path());
    let passed = campaign.env("LLVM_PROFILE_FILE", profiles.join("%m.profraw")).status()?.success();

    let merged = folder.join("merged.profdata");
    succeed(Command::new(profdata).args(["merge", "-sparse", "-o"]).arg(&merged).arg(profiles))?;
    let report = |arguments: &[&str]| {
        let mut command = Command::new(&cov);
        command.args(arguments).arg(&program).arg("--instr-profile").arg(&merged);
        succeed(command.arg(repository().join("crates/hoistway/src")).current_dir(&folder))
    };
    report(&["show", "--output-dir=report", "--show-instantiations=false"])?;
    report(&["report", "--show-region-summary=false", "--show-branch-summary=false"])?;
    println!("Counts for each line are in {}", folder.join("report").display());
    Ok(passed)
}

/// The tool that `variable` names, or else the Rust toolchain's.
fn tool(name: &str, variable: &str) -> Result<OsString> {
    let libraries = Command::new("rustc").args(["--print", "target-libdir"]).output()?.stdout;
    let bundled: PathBuf =
        Path::new(str::from_utf8(&libraries)?.trim()).with_file_name("bin").join(name);
    let tool = std::env::var_os(variable).unwrap_or(bundled.into());
    Command::new(&tool)
        .arg("--help")
        .output()
        .with_context(|| format!("cannot run {name}; {ADVICE}"))?;
    Ok(tool)
}

fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "{command:?} failed; {ADVICE}");
    Ok(())
}
