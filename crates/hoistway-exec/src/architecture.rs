//! The architectures that we run code for, and the tools that each one needs.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use cranelift_codegen::isa;
use target_lexicon::Triple;

/// An instruction set whose code runs here, natively or under QEMU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Architecture {
    /// 64-bit x86.
    #[value(name = "x86_64")]
    X86_64,
    /// 64-bit Arm.
    Aarch64,
    /// 64-bit RISC-V.
    Riscv64,
    /// IBM Z.
    S390x,
}

/// Code for an architecture cannot run on this machine, for the reason given.
#[derive(Debug)]
pub struct Unavailable(String);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
            Self::Riscv64 => "riscv64",
            Self::S390x => "s390x",
        })
    }
}

impl Architecture {
    pub(crate) fn triple(self) -> Triple {
        format!("{self}-unknown-linux-gnu").parse().expect("these four triples are valid")
    }

    /// Cranelift's back end for the baseline processor.
    pub(crate) fn isa_builder(self) -> Result<isa::Builder> {
        Ok(isa::lookup(self.triple())?)
    }

    pub(crate) fn is_host(self) -> bool {
        self.to_string() == std::env::consts::ARCH
    }

    /// Whether the processor that will run the code has the extension behind a Cranelift flag.
    pub(crate) fn supports(self, flag: &str) -> bool {
        if self.is_host() {
            let host = cranelift_native::builder().expect("the host is one of our architectures");
            let host = host.finish(cranelift_codegen::settings::Flags::new(
                cranelift_codegen::settings::builder(),
            ));
            let flags = host.map(|host| host.isa_flags()).unwrap_or_default();
            return flags.iter().any(|it| it.name == flag && it.as_bool() == Some(true));
        }
        !self.missing_from_qemu().iter().any(|prefix| flag.starts_with(prefix))
    }

    /// Prefixes of the flags that QEMU 7.2, the oldest that we support, does not implement.
    fn missing_from_qemu(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["has_avx512", "has_avx_vnni"],
            Self::Aarch64 => &[],
            Self::Riscv64 => &["has_zcb", "has_zfa", "has_zicond", "has_zvbb", "has_zvfh"],
            Self::S390x => &["has_mie4", "has_vxrs_ext3"],
        }
    }

    fn qemu_processor(self) -> &'static str {
        match self {
            Self::X86_64 | Self::S390x => "max",
            // The architected pointer signature is very slow to emulate.
            Self::Aarch64 => "max,sve=off,pauth-impdef=on",
            Self::Riscv64 => "rv64,v=true,vlen=128,vext_spec=v1.0,Zfh=true,Zfhmin=true,zbkb=true",
        }
    }

    /// The C compiler for this architecture.
    pub(crate) fn c_compiler(self) -> Result<Command> {
        if self.is_host() { self.tool("cc") } else { self.tool(&format!("{self}-linux-gnu-gcc")) }
    }

    /// A command that runs `program`, a static executable for this architecture.
    pub(crate) fn command(self, program: &Path) -> Result<Command> {
        if self.is_host() {
            return Ok(Command::new(program));
        }
        let mut qemu = self.tool(&format!("qemu-{self}"))?;
        qemu.args(["-cpu", self.qemu_processor()]).arg(program);
        Ok(qemu)
    }

    fn tool(self, name: &str) -> Result<Command> {
        let version = Command::new(name).arg("--version").stdout(Stdio::null()).status();
        let reason = match version {
            _ if !cfg!(target_os = "linux") => "only Linux hosts are supported".to_string(),
            Ok(_) => return Ok(Command::new(name)),
            Err(error) => format!("`{name}` is needed and could not be started ({error})"),
        };
        Err(Unavailable(format!("cannot run {self} code: {reason}")).into())
    }
}
