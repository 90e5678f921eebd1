//! The `hoistway` command.

mod text;
mod tools;
mod wasm;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

/// Wasmtime on the Hoistway register allocator, and tools for Hoistway's text format
#[derive(Parser)]
#[command(name = "hoistway", version)]
enum Command {
    Run(wasm::Run),
    Wast(wasm::Wast),
    Compile(wasm::Compile),
    Alloc(text::Alloc),
    Check(text::Check),
    View(tools::View),
    Reduce(tools::Reduce),
    Doctor(tools::Doctor),
}

fn main() -> ExitCode {
    hoistway_engine::exit(match Command::parse() {
        Command::Run(run) => run.execute(),
        Command::Wast(wast) => wast.execute(),
        Command::Compile(compile) => compile.execute(),
        Command::Alloc(alloc) => alloc.execute(),
        Command::Check(check) => check.execute(),
        Command::View(view) => view.execute(),
        Command::Reduce(reduce) => reduce.execute(),
        Command::Doctor(doctor) => doctor.execute(),
    })
}

/// Writes to standard output. Unlike `print!`, it does not panic when a pipe's reader has left.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match io::stdout().write_all(text.to_string().as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints the closing line of a command that tests `total` things.
fn conclude(total: usize, failed: usize) -> Result<ExitCode> {
    print(format_args!("{} passed, {failed} failed\n", total - failed))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
