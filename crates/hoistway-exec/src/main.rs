//! The runner of `hoistway-exec` on Hoistway.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use hoistway_exec::Command;

/// Runs code that was compiled with Hoistway
#[derive(Parser)]
struct Arguments {
    /// Write every function that is allocated to this folder, in the text format
    #[arg(long, global = true, value_name = "DIR")]
    capture: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    hoistway_engine::exit(run(Arguments::parse()))
}

fn run(Arguments { capture, command }: Arguments) -> Result<ExitCode> {
    let allocator = hoistway_cli::require_swap()?;
    // A campaign keeps its own findings, and repeats each many times to reduce it.
    let _saving = (!matches!(command, Command::Worker { .. })).then(hoistway_cli::failures::save);
    let Some(folder) = capture else { return command.run(allocator) };
    let (status, count) = hoistway_cli::capturing(&folder, || command.run(allocator))?;
    eprintln!("captured {count} functions");
    Ok(status)
}
