//! The commands through which the benchmark drives a stock or a swapped build.
//!
//! Standard output belongs to the guest, so each command reports to a JSON file.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};
use target_lexicon::Triple;
use wasmtime::{Engine, Module};

use crate::Settings;
use crate::compile::{Compiled, parse_target};
use crate::guest::{Entry, Guest};

/// Compile and run modules for the benchmark
#[derive(clap::Parser)]
pub enum Command {
    /// Compile a module, and report the time taken and the size of its code
    Compile(Compile),
    /// Run a module that `compile` wrote, with the same settings, and report the time taken
    Run(Run),
}

impl Command {
    /// Does what the command says. `allocator` names the one that this program was built with.
    pub fn execute(self, allocator: fn() -> Result<&'static str>) -> Result<ExitCode> {
        match self {
            Command::Compile(compile) => compile.execute(allocator()?),
            Command::Run(run) => run.execute(),
        }
    }
}

/// The arguments of [`Command::Compile`].
#[derive(clap::Args)]
pub struct Compile {
    /// A .wasm or .wat file
    module: PathBuf,
    /// Where to write the precompiled module
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The machine to compile for [default: this one]
    #[arg(long, value_name = "TRIPLE", value_parser = parse_target)]
    target: Option<Triple>,
    /// Compile on all cores instead of one
    #[arg(long)]
    parallel: bool,
    #[command(flatten)]
    settings: Settings,
    /// Where to write the report
    #[arg(long, value_name = "FILE")]
    report: PathBuf,
}

impl Compile {
    fn execute(self, allocator: &str) -> Result<ExitCode> {
        crate::spare_module(&self.module, self.output.iter().chain([&self.report]))?;
        let settings = Settings { target: self.target, parallel: self.parallel, ..self.settings };
        let compiled = Compiled::from_file(&self.module, &settings)?;
        if let Some(output) = &self.output {
            crate::write(output, compiled.image())?;
        }
        let report = json!({
            "allocator": allocator,
            "functions": compiled.functions,
            "compile_seconds": compiled.compile_time.as_secs_f64(),
            "regalloc_seconds": compiled.allocation_time.as_secs_f64(),
            "code_bytes": compiled.code_size()?,
            "code_sha256": format!("{:x}", Sha256::digest(compiled.code()?)),
        });
        crate::write(&self.report, format!("{report}\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The arguments of [`Command::Run`].
#[derive(clap::Args)]
pub struct Run {
    /// A precompiled module. It is native code outside any sandbox, so run only your own
    module: PathBuf,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    workload: Workload,
    /// Where to write the report
    #[arg(long, value_name = "FILE")]
    report: PathBuf,
}

impl Run {
    fn execute(self) -> Result<ExitCode> {
        crate::spare_module(&self.module, [&self.report])?;
        // fastalloc's frames are so large that QuickJS overflows the default stack.
        let engine = Engine::new(self.settings.config()?.max_wasm_stack(2 << 20))?;
        // SAFETY: the user vouches for the file, as the argument's help says.
        let module = unsafe { Module::deserialize_file(&engine, &self.module) }?;
        let outcome = self.workload.guest()?.run(&module)?;
        let report = json!({ "run_seconds": outcome.time.as_secs_f64() });
        crate::write(&self.report, format!("{report}\n"))?;
        Ok(outcome.status.into())
    }
}

/// What a benchmark program works on.
#[derive(clap::Args)]
pub struct Workload {
    /// The folder that the program sees as its current one
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Evaluate this script in the module, which is npm's @ruby/3.4-wasm-wasi
    #[arg(long, value_name = "SCRIPT")]
    ruby: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Workload {
    /// A guest that does the same in every run.
    pub fn guest(&self) -> Result<Guest> {
        let script = self.ruby.as_deref().map(crate::read).transpose()?;
        Ok(Guest {
            entry: script.map_or(Entry::Command, Entry::Ruby),
            arguments: [&["program".to_owned()], &self.arguments[..]].concat(),
            variables: Vec::new(),
            folders: self.dir.iter().map(|folder| (folder.clone(), ".".to_owned())).collect(),
            benchmark: true,
        })
    }
}
