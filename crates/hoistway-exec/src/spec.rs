//! Takes `.wast` scripts to targets other than this machine, with the checker on.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hoistway_engine::{Settings, read, write};
use target_lexicon::Triple;
use wasmtime::{Engine, Module};

use crate::{Architecture, catch_panic};

/// What to do with the scripts.
#[derive(Debug, clap::Subcommand)]
pub enum Scripts {
    /// Compile every module for a target, and run nothing
    Compile {
        /// A target triple, or `pulley32` or the like
        #[arg(value_parser = hoistway_engine::compile::parse_target)]
        target: Triple,
    },
    /// Execute them in Wasmtime's Pulley interpreter
    Pulley,
    /// Compile them here, and execute them on aarch64
    Aarch64 {
        /// The `wast-guest` executable, built for aarch64
        guest: PathBuf,
    },
}

impl Scripts {
    /// Prints the scripts that fail and a summary, and returns whether all passed.
    pub(crate) fn run(&self, paths: &[PathBuf], allocator: &str) -> Result<bool> {
        let scripts = hoistway_engine::wast::scripts(paths)?;
        let (target, verb) = match self {
            Self::Compile { target } => (target.clone(), "compiled"),
            Self::Pulley => ("pulley64".parse().expect("a valid target"), "passed"),
            Self::Aarch64 { guest } => {
                // A missing program is one error, and not a failure of every script.
                ensure!(guest.is_file(), "the guest {} does not exist", guest.display());
                Architecture::Aarch64.command(guest)?;
                (Architecture::Aarch64.triple(), "passed")
            }
        };
        let engine = engine(&target)?;
        let mut failed = 0;
        for script in &scripts {
            if let Err(error) = catch_panic(|| self.run_script(&engine, script)) {
                failed += 1;
                println!("{}: {error:#}", script.display());
            }
        }
        let passed = scripts.len() - failed;
        println!("{target} with {allocator}: {passed} scripts {verb}, {failed} failed");
        Ok(failed == 0)
    }

    fn run_script(&self, engine: &Engine, script: &Path) -> Result<()> {
        if let Self::Pulley = self {
            let mut context = hoistway_engine::wast::context(engine)?;
            return Ok(context.run_wast(&script.to_string_lossy(), &read(script)?)?);
        }
        let precompiled = tempfile::tempdir()?;
        precompile(engine, script, precompiled.path())?;
        if let Self::Aarch64 { guest } = self {
            let mut command = Architecture::Aarch64.command(guest)?;
            let output = command.args([precompiled.path(), script]).output()?;
            let message = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "{}\n{}", output.status, message.trim_end());
        }
        Ok(())
    }
}

fn engine(target: &Triple) -> Result<Engine> {
    let settings = Settings { check: true, target: Some(target.clone()), ..Settings::default() };
    let mut config = settings.config()?;
    // The guest is built without the component model, and loads only what it supports.
    config.wasm_component_model(false).concurrency_support(false);
    Ok(Engine::new(&config)?)
}

/// Writes what `WastContext::precompile_load` reads: the commands, and each module's code.
/// `precompile_save` would do, but without the component model it stops at a malformed module.
fn precompile(engine: &Engine, script: &Path, folder: &Path) -> Result<()> {
    let (name, text) = (script.to_string_lossy(), String::from_utf8(read(script)?)?);
    let mut lexer = wast::lexer::Lexer::new(&text);
    lexer.allow_confusing_unicode(true);
    let tokens = wast::parser::ParseBuffer::new_with_lexer(lexer)?;
    let mut commands =
        json_from_wast::Opts::default().convert(&name, &text, wast::parser::parse(&tokens)?)?;
    // The host judges validity, so that a feature which the target lacks is an error.
    let host = Settings::default().engine()?;
    for (file, module) in std::mem::take(&mut commands.wasms) {
        // The guest finds an invalid module missing, which fails unless the script expects it.
        if Module::validate(&host, &module).is_ok() {
            write(&folder.join(file).with_extension("cwasm"), engine.precompile_module(&module)?)?;
        }
    }
    let file = folder.join(script.file_name().unwrap_or_default()).with_extension("json");
    write(&file, serde_json::to_vec(&commands)?)
}
