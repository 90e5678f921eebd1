//! The runner of `hoistway-engine` on upstream regalloc2.

use clap::Parser;
use hoistway_engine::runner::Command;

fn main() -> std::process::ExitCode {
    hoistway_engine::exit(Command::parse().execute(|| hoistway_engine::allocator(None)))
}
