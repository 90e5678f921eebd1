//! The runner of `hoistway-exec` on upstream regalloc2.

use clap::Parser;

fn main() -> std::process::ExitCode {
    let command = hoistway_exec::Command::parse();
    hoistway_engine::exit(hoistway_engine::allocator(None).and_then(|name| command.run(name)))
}
