//! A compiler for a tiny language, from source to assembly for x86-64 or AArch64 Linux.
//!
//! ```sh
//! source=crates/hoistway/examples/tiny/programs/primes.tiny
//! cargo run -p hoistway --example tiny $source > primes.s
//! cc primes.s -o primes && ./primes
//! ```
//!
//! A second argument names a target triple other than the host's.

mod aarch64;
mod emit;
mod lower;
mod target;
#[cfg(test)]
mod tests;
mod tokens;
mod x86_64;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hoistway::{Allocator, Convention, Effort};
use target_lexicon::{Architecture, BinaryFormat, Triple};

use target::Target;

fn main() -> Result<()> {
    let (path, triple) = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [path] => (path.clone(), Triple::host()),
        [path, name] => (path.clone(), name.parse().map_err(|error| anyhow!("{name}: {error}"))?),
        _ => bail!("usage: tiny FILE [TRIPLE]"),
    };
    let source = std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let (target, convention) = select(&triple)?;
    print!("{}", compile(&source, target, &convention).context(path)?);
    Ok(())
}

fn select(triple: &Triple) -> Result<(&'static dyn Target, Convention)> {
    ensure!(triple.binary_format == BinaryFormat::Elf, "{triple} does not use ELF");
    match (triple.architecture, Convention::for_triple(triple)) {
        (Architecture::X86_64, Some(convention)) => Ok((&x86_64::X86_64, convention)),
        (Architecture::Aarch64(_), Some(convention)) => Ok((&aarch64::Aarch64, convention)),
        _ => bail!("{triple} is neither x86-64 nor AArch64"),
    }
}

fn compile(source: &str, target: &dyn Target, convention: &Convention) -> Result<String> {
    let mut allocator = Allocator::default();
    let mut assembly = target.runtime().to_owned();
    for (program, code) in lower::functions(source, target, convention)? {
        let placement = program.allocate(&mut allocator, &convention.machine, Effort::Full)?;
        assembly += &emit::function(&code, &placement, target, convention)?;
    }
    Ok(assembly)
}
