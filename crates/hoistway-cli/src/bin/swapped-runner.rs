//! The runner of `hoistway-engine` on Hoistway, which can also capture functions.

use std::process::ExitCode;

use clap::Parser;
use hoistway_cli::capture::Capture;
use hoistway_engine::runner;

/// Compile, run and capture modules for the benchmark
#[derive(Parser)]
enum Command {
    #[command(flatten)]
    Shared(runner::Command),
    Capture(Capture),
}

fn main() -> ExitCode {
    hoistway_engine::exit(match Command::parse() {
        Command::Shared(command) => command.execute(hoistway_cli::allocator),
        Command::Capture(capture) => capture.execute(),
    })
}
