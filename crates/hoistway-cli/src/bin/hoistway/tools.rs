//! The commands `view`, `reduce` and `doctor`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use hoistway_engine::complain;
use hoistway_text::Document;
use hoistway_tools::{doctor, reduce};
use hoistway_view::{Error, Page};

use crate::print;
use crate::text::for_each_document;

/// Show functions in the text format, with their allocations, as one HTML page
#[derive(clap::Args)]
pub struct View {
    /// The page to write
    #[arg(short, long, value_name = "FILE", default_value = "hoistway.html")]
    output: PathBuf,
    /// Files, or folders of .hw files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

impl View {
    pub fn execute(self) -> Result<ExitCode> {
        let output = self.output.display();
        // A slip of the hand must not replace an input.
        let is_html = self.output.extension().is_some_and(|it| it == "html" || it == "htm");
        ensure!(is_html, "{output} does not end in .html");
        let mut page = Page::default();
        let mut is_full = false;
        let (total, failed) = for_each_document(&self.paths, |name, document| {
            let result = page.add(name, document);
            is_full = matches!(result, Err(Error::Full));
            if is_full { Ok(()) } else { Ok(result?) }
        })?;
        ensure!(!is_full, Error::Full);
        ensure!(failed < total, "there is nothing to show");
        hoistway_engine::write(&self.output, page.to_string())?;
        print(format_args!("wrote {output}\n"))?;
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Shrink a function in the text format while a command keeps failing on it
#[derive(clap::Args)]
pub struct Reduce {
    /// A new file for the result [default: the input's name, with .reduced.hw]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Count a run as failing only if it prints this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    matching: Option<String>,
    /// End each run after this long; if the first run takes longer, reduce that hang
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// A file with one function
    input: PathBuf,
    /// The command, which gets a candidate's path as its last argument
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

impl Reduce {
    pub fn execute(self) -> Result<ExitCode> {
        static STOP: AtomicBool = AtomicBool::new(false);
        let Self { output, matching, timeout, input, command } = self;
        let output = output.unwrap_or_else(|| input.with_extension("reduced.hw"));
        let mut documents = Vec::new();
        for_each_document(std::slice::from_ref(&input), |_, document| {
            documents.push(document);
            Ok(())
        })?;
        let [document] = &documents[..] else {
            bail!("{} holds {} functions, and not one", input.display(), documents.len())
        };

        ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed))?;
        let options = reduce::Options { command, matching, timeout, output };
        let progress = indicatif::ProgressBar::new_spinner().with_message(size(document));
        let reduced =
            reduce::reduce(document, &options, &STOP, |it| progress.set_message(size(it)));
        progress.finish_and_clear();
        let reduced = reduced?;
        if reduced.is_empty() {
            complain("warning: the command fails even on an empty function; try --matching");
        }
        print(format_args!(
            "failure  {}\nruns     {}\nbefore   {}\nafter    {}\nwrote {}\n",
            reduced.failure,
            reduced.runs,
            size(document),
            size(&reduced.document),
            options.output.display()
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?)?;
    ensure!(!duration.is_zero(), "no command ends that soon");
    Ok(duration)
}

fn size(Document { function, .. }: &Document) -> String {
    let (blocks, instructions) = (function.blocks().len(), function.instructions().len());
    let operands = function.all_operands().len();
    format!("blocks: {blocks}, instructions: {instructions}, operands: {operands}")
}

/// Check that a Cargo project really uses Hoistway, and say what to do if not
#[derive(clap::Args)]
pub struct Doctor {
    /// A folder of the project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Doctor {
    pub fn execute(self) -> Result<ExitCode> {
        let report = doctor::examine(&self.folder, &doctor::own_drop_in())?;
        print(&report)?;
        Ok(if report.is_healthy() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
