//! Executes Cranelift's `test run` files, once for each `target` line of an architecture.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use cranelift_codegen::Context;
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{Function, InstBuilder, Signature, UserFuncName, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_reader::{IsaSpec, ParseOptions, RunCommand, TestFile};

use crate::clif::{self, LITTLE};
use crate::image::Image;
use crate::loader::{Exit, Loader};
use crate::{Architecture, catch_panic};

/// What fails with upstream's allocator too.
const STOCK_FAILURES: &str = include_str!("../stock-failures.txt");

/// The bytes that one argument or result takes in a call's data.
const STRIDE: usize = 16;

/// Runs the files that `paths` name and prints a summary. Returns whether exactly those tests
/// failed that fail on stock.
pub fn run(paths: &[PathBuf], architecture: Architecture, allocator: &str) -> Result<bool> {
    let mut suite = Suite::new(architecture)?;
    let (mut passed, mut known, mut unexpected) = (0, 0, 0);
    for path in hoistway_engine::find_files(paths, "clif")? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let builds = suite.builds;
        let mut failures = Failures::new();
        if let Err(error) = catch_panic(|| suite.run_file(&path, &mut failures)) {
            failures.insert(WHOLE_FILE.to_string(), error);
        }
        let listed = stock_failures(architecture, &name);
        let mut surprises = Vec::new();
        for (part, error) in failures.iter().filter(|it| !listed.contains(&it.0.as_str())) {
            surprises.push(format!("{part}: {error:#}"));
        }
        for part in listed.iter().filter(|it| !failures.contains_key(**it)) {
            surprises.push(format!("{part}: passes, but is listed as failing on stock"));
        }
        surprises.iter().for_each(|it| println!("{architecture} {} {it}", path.display()));
        match (surprises.is_empty(), listed.is_empty()) {
            (false, _) => unexpected += 1,
            (true, false) => known += 1,
            (true, true) => passed += usize::from(suite.builds > builds),
        }
    }
    println!(
        "{architecture} with {allocator}: {passed} files passed, {known} failed as on stock, \
         {unexpected} failed otherwise ({} builds, {} calls)",
        suite.builds, suite.calls
    );
    if !suite.missing.is_empty() {
        let flags = Vec::from_iter(suite.missing).join(", ");
        println!("  left out, as the processor lacks them: the builds with {flags}");
    }
    ensure!(passed + known + unexpected > 0, "no file has a test that runs on {architecture}");
    Ok(unexpected == 0)
}

/// The first error of each function of a file, or of the [`WHOLE_FILE`].
type Failures = BTreeMap<String, anyhow::Error>;

const WHOLE_FILE: &str = "*";

/// The parts of `file` that fail on stock.
fn stock_failures(architecture: Architecture, file: &str) -> Vec<&'static str> {
    let prefix = format!("{architecture} {file} ");
    STOCK_FAILURES.lines().filter_map(|line| line.strip_prefix(&prefix)).collect()
}

struct Suite {
    architecture: Architecture,
    loader: Loader,
    builds: usize,
    calls: usize,
    /// The extensions for whose lack a build was left out.
    missing: BTreeSet<&'static str>,
}

impl Suite {
    fn new(architecture: Architecture) -> Result<Self> {
        let loader = Loader::new(architecture)?;
        Ok(Self { architecture, loader, builds: 0, calls: 0, missing: BTreeSet::new() })
    }

    fn run_file(&mut self, path: &Path, failures: &mut Failures) -> Result<()> {
        let text = String::from_utf8(hoistway_engine::read(path)?)?;
        let file = cranelift_reader::parse_test(&text, ParseOptions::default())?;
        if !file.commands.iter().any(|it| it.command == "run") {
            return Ok(());
        }
        let IsaSpec::Some(targets) = &file.isa_spec else { bail!("`test run` needs a `target`") };
        for target in targets {
            if let Some(isa) = self.runnable_isa(&**target)? {
                self.builds += 1;
                self.run_build(&file, &*isa, failures)?;
            }
        }
        Ok(())
    }

    /// `target` with the checker on, if its code can run in our loader.
    fn runnable_isa(&mut self, target: &dyn TargetIsa) -> Result<Option<OwnedTargetIsa>> {
        if target.triple().architecture != self.architecture.triple().architecture {
            return Ok(None);
        }
        let mut builder = self.architecture.isa_builder()?;
        for flag in target.isa_flags() {
            let is_needed = flag.name.starts_with("has_") && flag.as_bool() == Some(true);
            if is_needed && !self.architecture.supports(flag.name) {
                self.missing.insert(flag.name);
                return Ok(None);
            }
            builder.set(flag.name, &flag.value_string())?;
        }
        let mut shared = settings::builder();
        for flag in target.flags().iter() {
            shared.set(flag.name, &flag.value_string())?;
        }
        shared.enable("regalloc_checker")?;
        Ok(Some(builder.finish(settings::Flags::new(shared))?))
    }

    fn run_build(
        &mut self,
        file: &TestFile,
        isa: &dyn TargetIsa,
        failures: &mut Failures,
    ) -> Result<()> {
        let mut functions: Vec<_> = file.functions.iter().map(|it| it.0.clone()).collect();
        let mut runs = Vec::new();
        for (function, details) in &file.functions {
            let mut commands = Vec::new();
            for comment in &details.comments {
                let command =
                    cranelift_reader::parse_run_command(comment.text, &function.signature);
                commands.extend(command?);
            }
            if !commands.is_empty() {
                runs.push((functions.len(), function, commands));
                functions.push(trampoline(function, functions.len(), isa));
            }
        }

        let image = Image::new(&mut Context::new(), isa, functions, self.loader.helpers())?;
        self.loader.load(&image)?;
        for (trampoline, function, commands) in runs {
            for command in commands {
                let (RunCommand::Print(call) | RunCommand::Run(call, ..)) = &command;
                let results = self.call(image.entries[trampoline], &function.signature, &call.args);
                let verdict = (results.with_context(|| command.to_string())).and_then(|results| {
                    command.run(|_, _| Ok(results)).map_err(anyhow::Error::msg)
                });
                if let Err(error) = verdict {
                    failures.entry(function.name.to_string()).or_insert(error);
                }
            }
        }
        Ok(())
    }

    fn call(
        &mut self,
        trampoline: u64,
        signature: &Signature,
        arguments: &[DataValue],
    ) -> Result<Vec<DataValue>> {
        let mut data = vec![0; STRIDE * arguments.len().max(signature.returns.len())];
        for (argument, bytes) in arguments.iter().zip(data.chunks_mut(STRIDE)) {
            argument.write_to_slice_le(bytes);
        }
        self.calls += 1;
        match self.loader.call(trampoline, &mut data)? {
            Exit::Returned => {}
            exit => bail!("the call {exit}"),
        }
        let results = signature.returns.iter().zip(data.chunks(STRIDE));
        Ok(results.map(|(it, bytes)| DataValue::read_from_slice_le(bytes, it.value_type)).collect())
    }
}

/// A C function that calls `callee` with arguments from its data, and puts the results there.
fn trampoline(callee: &Function, index: usize, isa: &dyn TargetIsa) -> Function {
    let signature = clif::signature(CallConv::SystemV, &[types::I64], &[]);
    let name = UserFuncName::testcase(format!("trampoline#{index}"));
    clif::function(name, signature, isa, |builder, parameters| {
        let data = parameters[0];
        let offsets = || (0..).step_by(STRIDE);
        let arguments: Vec<_> = (callee.signature.params.iter().zip(offsets()))
            .map(|(it, offset)| builder.ins().load(it.value_type, LITTLE, data, offset))
            .collect();
        let callee = clif::import(builder, &callee.name, &callee.signature, true);
        let call = builder.ins().call(callee, &arguments);
        for (result, offset) in builder.inst_results(call).to_vec().into_iter().zip(offsets()) {
            builder.ins().store(LITTLE, result, data, offset);
        }
        builder.ins().return_(&[]);
    })
}
