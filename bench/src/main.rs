//! Compares Hoistway with regalloc2's allocators. `docs/performance.md` gives the method.

mod allocators;
mod cache;
mod corpus;
mod defaults;
mod end_to_end;
mod footprint;
mod heap;
mod loops;
mod options;
mod plot;
mod progress;
mod quality;
mod report;
mod runner;
mod scaling;
mod score;
mod session;
mod show;
mod speed;
mod suite;
mod table;
mod tools;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use fs_err as fs;

use options::Options;
use report::Report;
use session::Session;
use table::Table;

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse().with_lists()) else { return ExitCode::SUCCESS };
    // A reader such as `head` may leave early.
    if error
        .downcast_ref::<io::Error>()
        .is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe)
    {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    if let Some(trial) = &options.trial {
        return scaling::Trial::serve(trial);
    }
    let mut session = Session::new(options)?;
    if let Some(path) = &options.show {
        let listed = session.capture_root(&options.targets[0]).join(path);
        let path = if path.exists() { path } else { &listed };
        return show::show(path, &session.lineup, options.min_count, &mut io::stdout().lock());
    }
    // Read before measuring, so that a mistyped name costs no run.
    let saved = options.compare.as_deref().map(Report::load).transpose()?;
    options.update.as_deref().map(fs::metadata).transpose()?;

    let print = |table: &Table| -> Result<()> {
        if !table.is_empty() && (options.details || !table.detail) {
            writeln!(io::stdout(), "{table}\n")?;
        }
        Ok(())
    };
    let report = match &options.load {
        Some(path) => Report::load(path)?,
        None => session.measure(print)?,
    };
    if options.load.is_some() {
        report.tables.iter().try_for_each(print)?;
    }
    if let Some(path) = &options.json {
        report.save(path)?;
    }
    if let Some(saved) = saved {
        let changes = report.changes_since(&saved)?;
        changes.iter().try_for_each(print)?;
        if changes.iter().all(Table::is_empty) {
            writeln!(io::stdout(), "No figure differs from the saved run.")?;
        }
    }
    publish(options, &report)?;
    ensure!(session.faults.is_empty(), "{}", session.faults.join("\n"));
    Ok(())
}

fn publish(options: &Options, report: &Report) -> Result<()> {
    if let Some(path) = &options.plot {
        plot::draw(report, &options.targets[0], path)?;
    }
    if let Some(path) = &options.update {
        let document = fs::read_to_string(path)?;
        let (filled, missing) = report.fill_in(&document)?;
        fs::write(path, filled)?;
        if !missing.is_empty() {
            eprintln!("note: not measured, and so left as they were: {}", missing.join(", "));
        }
    }
    Ok(())
}
