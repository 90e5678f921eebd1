//! The commands on files in the text format: `alloc` and `check`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use hoistway::{Allocator, Effort};
use hoistway_cli::statistics::Statistics;
use hoistway_text::Document;

use crate::{conclude, print};

/// Allocate functions in the text format, and print them with their statistics
#[derive(clap::Args)]
pub struct Alloc {
    /// Verify every allocation with the symbolic checker
    #[arg(long)]
    check: bool,
    /// Spend the effort of Wasmtime's single-pass setting
    #[arg(long)]
    single_pass: bool,
    /// Print only the statistics, as one line of JSON for each function
    #[arg(long)]
    json: bool,
    /// Files, or folders of .hw files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

impl Alloc {
    pub fn execute(self) -> Result<ExitCode> {
        let mut allocator = Allocator::default();
        let (_, failed) = for_each_document(&self.paths, |name, document| {
            self.allocate(&mut allocator, name, document)
        })?;
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn allocate(
        &self,
        allocator: &mut Allocator,
        name: &str,
        mut document: Document,
    ) -> Result<()> {
        let effort = if self.single_pass { Effort::Quick } else { Effort::Full };
        let start = Instant::now();
        let allocation = allocator.allocate(&document.function, &document.machine, effort)?;
        let mut statistics = Statistics::default();
        statistics.add(document.function.instructions().len(), allocation, start.elapsed());
        document.allocation = Some(allocation.clone());
        if self.json {
            let mut report = serde_json::to_value(statistics)?;
            report["name"] = name.into();
            print(format_args!("{report}\n"))?;
        } else {
            // As comments, so that the output is a valid file.
            let comments: String =
                statistics.to_string().lines().map(|line| format!("# {line}\n")).collect();
            print(format_args!("{document}{comments}\n"))?;
        }
        if self.check { check(&document) } else { Ok(()) }
    }
}

/// Verify the allocations in text-format files with the symbolic checker
#[derive(clap::Args)]
pub struct Check {
    /// Files, or folders of .hw files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let (total, failed) = for_each_document(&self.paths, |_, document| check(&document))?;
        conclude(total, failed)
    }
}

fn check(document: &Document) -> Result<()> {
    let allocation = document.allocation.as_ref();
    let allocation = allocation.context("has no allocation; `hoistway alloc` adds one")?;
    Ok(hoistway_check::check(&document.function, &document.machine, allocation)?)
}

/// Gives `action` each function with a name for it, and prints its errors. Returns how many
/// functions there were and how many failed. A file that cannot be parsed ends the work.
pub fn for_each_document(
    paths: &[PathBuf],
    mut action: impl FnMut(&str, Document) -> Result<()>,
) -> Result<(usize, usize)> {
    let (mut total, mut failed) = (0, 0);
    for file in hoistway_engine::find_files(paths, hoistway_cli::EXTENSION)? {
        let path = file.display();
        let bytes = hoistway_engine::read(&file)?;
        // This follows a byte-order mark, which PowerShell's `>` writes before UTF-16. Other bytes
        // that are not UTF-8 do no harm in a comment, and the parser points at them in code.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let documents: Vec<_> =
            hoistway_text::parse_all(&text).collect::<Result<_, _>>().map_err(|error| {
                anyhow!("{path}:{}:{}: {}", error.line, error.column, error.message)
            })?;
        ensure!(!documents.is_empty(), "{path} holds no function");
        let several = documents.len() > 1;
        for (number, document) in (1..).zip(documents) {
            let name = match &document.name {
                Some(name) => format!("{path} ({name})"),
                None if several => format!("{path} (function {number})"),
                None => path.to_string(),
            };
            total += 1;
            if let Err(error) = action(&name, document) {
                hoistway_engine::complain(format_args!("error: {name}: {error:#}"));
                failed += 1;
            }
        }
    }
    Ok((total, failed))
}
