//! Captures a module's functions in the text format, with exact block counts from a real run.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use hoistway::{Block, Function};
use hoistway_engine::Settings;
use hoistway_engine::compile::{Compiled, parse_target};
use hoistway_engine::runner::Workload;
use hoistway_text::Document;
use regalloc2::observer::{self, Call};
use target_lexicon::Triple;

use crate::counters::{self, Counters};

/// Write each function of a module to a file, numbered in the order of compilation
#[derive(clap::Args)]
pub struct Capture {
    /// A .wasm or .wat file
    module: PathBuf,
    /// A new or empty folder for the files
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The machine to compile for [default: this one]
    #[arg(long, value_name = "TRIPLE", value_parser = parse_target)]
    target: Option<Triple>,
    /// Run the module here, and record how often each block executes. With --target, functions
    /// get the counts where their graphs are the same on both machines
    // The checker allows no edit before a function takes its arguments, not even a marker.
    #[arg(long, conflicts_with = "check")]
    counts: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    workload: Workload,
    /// Where to write a report in JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Capture {
    /// Does what the arguments say.
    pub fn execute(self) -> Result<ExitCode> {
        let allocator = crate::require_swap()?;
        make_empty_folder(&self.output)?;
        let for_target = Settings { target: self.target.clone(), ..self.settings.clone() };
        let documents = match (self.counts, &self.target) {
            (false, _) => self.compile(&for_target, false)?.1,
            (true, None) => self.count()?,
            (true, Some(_)) => {
                let mut documents = self.compile(&for_target, false)?.1;
                transfer_counts(self.count()?, &mut documents)?;
                documents
            }
        };
        for (number, document) in documents.iter().enumerate() {
            let file = self.output.join(format!("{number:06}.{}", crate::EXTENSION));
            hoistway_engine::write(&file, document.to_string())?;
        }
        if let Some(file) = &self.report {
            let counted = documents.iter().filter(|document| !document.counts.is_empty()).count();
            let report = serde_json::json!({
                "allocator": allocator,
                "functions": documents.len(),
                "functions_with_counts": counted,
            });
            hoistway_engine::write(file, format!("{report}\n"))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Compiles on one thread, so that the functions come in the same order for every target.
    fn compile(&self, settings: &Settings, mark: bool) -> Result<(Compiled, Vec<Document>)> {
        let recording = Arc::new(Mutex::new((Vec::new(), 0)));
        let recorder = recording.clone();
        let _registration = observer::register(Arc::new(move |call: &mut Call<'_>| {
            let (documents, blocks) = &mut *recorder.lock().unwrap();
            documents.push(call.document());
            if mark && let Ok(success) = &mut call.result {
                counters::mark(call.function, success.output, *blocks);
            }
            *blocks += call.function.num_blocks();
        }));
        let compiled = Compiled::from_file(&self.module, settings)?;
        let documents = std::mem::take(&mut recording.lock().unwrap().0);
        Ok((compiled, documents))
    }

    /// The functions for this machine, with the counts of one run.
    fn count(&self) -> Result<Vec<Document>> {
        ensure!(cfg!(target_arch = "x86_64"), "blocks can be counted only on an x86-64 machine");
        let guest = self.workload.guest()?;
        let (mut compiled, mut documents) = self.compile(&self.settings, true)?;
        let blocks = documents.iter().map(|document| document.function.blocks().len()).sum();
        // SAFETY: the increments write only to the counters, which outlive the one run.
        let counters = Counters::install(unsafe { compiled.code_mut() }?, blocks)?;
        let status = guest.run(&compiled.load()?)?.status;
        ensure!(status == 0, "{} exited with status {status}", self.module.display());
        let mut values = counters.values();
        for document in &mut documents {
            document.counts = values.by_ref().take(document.function.blocks().len()).collect();
        }
        Ok(documents)
    }
}

/// Files of an earlier capture would pass for part of this one.
fn make_empty_folder(folder: &Path) -> Result<()> {
    let mut entries = std::fs::create_dir_all(folder)
        .and_then(|()| folder.read_dir())
        .with_context(|| format!("cannot create the folder {}", folder.display()))?;
    ensure!(entries.next().is_none(), "the folder {} is not empty", folder.display());
    Ok(())
}

fn transfer_counts(counted: Vec<Document>, documents: &mut [Document]) -> Result<()> {
    ensure!(counted.len() == documents.len(), "the two targets need different functions");
    for (counted, document) in counted.into_iter().zip(documents) {
        if graph(&counted.function).eq(graph(&document.function)) {
            document.counts = counted.counts;
        }
    }
    Ok(())
}

/// Each block's successors.
fn graph(function: &Function) -> impl Iterator<Item = Vec<Block>> {
    function.blocks().map(|block| function.edges(block).map(|edge| function.target(edge)).collect())
}
