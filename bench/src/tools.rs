//! Runs other programs, and says what to install when one is missing.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Result, bail};

/// The folder of this package.
pub fn package() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Runs `command` to a successful end. `remedy` tells how to get its program.
pub fn run(command: &mut Command, remedy: &str) -> Result<Output> {
    let program = command.get_program().display().to_string();
    match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{program} is missing: {remedy}")
        }
        Err(error) => bail!("cannot start {program}: {error}"),
        Ok(output) if output.status.success() => Ok(output),
        Ok(Output { status, stderr, .. }) => {
            bail!(
                "{command:?} ended with {status}\n{}",
                String::from_utf8_lossy(&stderr).trim_end()
            )
        }
    }
}

/// The `prebuilt` program, or else the program `name`, built now in `workspace`.
pub fn built(prebuilt: Option<&Path>, workspace: &str, name: &str) -> Result<PathBuf> {
    if let Some(program) = prebuilt {
        return Ok(std::path::absolute(program)?);
    }
    let (workspace, mut cargo) = (package().join(workspace), cargo());
    cargo.current_dir(&workspace).stderr(Stdio::inherit());
    // The stock and the swapped build each need their own folder, whatever the environment says.
    cargo.args(["build", "--release", "--target-dir", "target", "--bin", name]);
    run(&mut cargo, "install Rust")?;
    Ok(workspace.join("target/release").join(name))
}
