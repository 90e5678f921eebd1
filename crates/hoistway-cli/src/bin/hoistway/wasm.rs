//! The commands that drive Wasmtime: `run`, `wast` and `compile`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hoistway_cli::statistics::Statistics;
use hoistway_cli::{capturing, failures, require_swap};
use hoistway_engine::compile::{Compiled, parse_target};
use hoistway_engine::guest::{Entry, Guest};
use hoistway_engine::{Settings, complain, wast};
use regalloc2::observer::{self, Call};
use target_lexicon::Triple;

use crate::{conclude, print};

/// Run a WebAssembly module with WASI
#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    settings: Settings,
    /// Let the module read and write this folder, which it sees at GUEST or at the same path
    #[arg(long = "dir", value_name = "DIR[::GUEST]", value_parser = parse_folder)]
    folders: Vec<(PathBuf, String)>,
    /// Give the module an environment variable
    #[arg(long = "env", value_name = "NAME=VALUE", value_parser = parse_variable)]
    variables: Vec<(String, String)>,
    /// Call this export with ARGS as numbers and print its results, instead of calling _start
    #[arg(long, value_name = "FUNCTION")]
    invoke: Option<String>,
    /// A .wasm or .wat file
    file: PathBuf,
    /// The module's arguments. Put `--` first if one looks like an option of this command
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<String>,
}

fn parse_folder(text: &str) -> Result<(PathBuf, String)> {
    let (host, guest) = text.split_once("::").unwrap_or((text, text));
    Ok((host.into(), guest.into()))
}

fn parse_variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        require_swap()?;
        let _saving = failures::save();
        let settings = Settings { parallel: true, ..self.settings };
        let module = Compiled::from_file(&self.file, &settings)?.load()?;
        let guest = Guest {
            entry: self.invoke.map_or(Entry::Command, Entry::Export),
            arguments: [vec![self.file.display().to_string()], self.args].concat(),
            variables: self.variables,
            folders: self.folders,
            benchmark: false,
        };
        let outcome = guest.run(&module)?;
        for result in &outcome.results {
            print(format_args!("{result}\n"))?;
        }
        Ok(outcome.status.into())
    }
}

/// Run .wast test scripts
#[derive(clap::Args)]
pub struct Wast {
    #[command(flatten)]
    settings: Settings,
    /// Scripts, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

impl Wast {
    pub fn execute(self) -> Result<ExitCode> {
        require_swap()?;
        let _saving = failures::save();
        let scripts = wast::scripts(&self.paths)?;
        let failures = wast::run(&self.settings.engine()?, &scripts);
        for (script, error) in &failures {
            complain(format_args!("{}: {error:#}", script.display()));
        }
        conclude(scripts.len(), failures.len())
    }
}

/// Compile a module, and report what the allocator did
#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    settings: Settings,
    /// The machine to compile for, such as aarch64-unknown-linux-gnu [default: this one]
    #[arg(long, value_name = "TRIPLE", value_parser = parse_target)]
    target: Option<Triple>,
    /// Write the precompiled module to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write each function to this folder, in the text format
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    /// A .wasm or .wat file
    file: PathBuf,
}

impl Compile {
    pub fn execute(self) -> Result<ExitCode> {
        hoistway_engine::spare_module(&self.file, &self.output)?;
        let allocator = require_swap()?;
        let _saving = failures::save();
        let (compiled, statistics) = match &self.capture {
            None => self.compile()?,
            Some(folder) => capturing(folder, || self.compile())?.0,
        };
        if let Some(output) = &self.output {
            hoistway_engine::write(output, compiled.image())?;
        }
        let (seconds, bytes) = (compiled.compile_time.as_secs_f64(), compiled.code_size()?);
        if self.json {
            let mut report = serde_json::to_value(statistics)?;
            report["allocator"] = allocator.into();
            report["compile_seconds"] = seconds.into();
            report["code_bytes"] = bytes.into();
            print(format_args!("{report}\n"))?;
        } else {
            print(format_args!("allocator     {allocator}\n{statistics}"))?;
            print(format_args!("compilation   {:.3} ms\ncode bytes    {bytes}\n", seconds * 1e3))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Compiles on one thread, so that the allocator's time is a share of the whole.
    fn compile(&self) -> Result<(Compiled, Statistics)> {
        let statistics = Arc::new(Mutex::new(Statistics::default()));
        let totals = statistics.clone();
        let _counting = observer::register(Arc::new(move |call: &mut Call<'_>| {
            if let Ok(success) = &call.result {
                let instructions = call.function.num_insts();
                totals.lock().unwrap().add(instructions, success.allocation, call.time);
            }
        }));
        let settings = Settings { target: self.target.clone(), ..self.settings.clone() };
        let compiled = Compiled::from_file(&self.file, &settings)?;
        let statistics = statistics.lock().unwrap().clone();
        Ok((compiled, statistics))
    }
}
