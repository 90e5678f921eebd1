//! Captured functions, read from `<captures>/<target>/<program>/`.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fs_err as fs;
use hoistway_text::Document;
use rayon::prelude::*;

use crate::progress;

/// Heuristics are tuned on one half of the programs, so that the other can show overfitting.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Half {
    Tuning,
    HeldOut,
}

impl Half {
    /// Depends on the name alone, so a program stays in its half when others come and go.
    pub fn of(program: &str) -> Self {
        let parity = program.bytes().fold(0, |parity, byte| parity ^ byte) & 1;
        if parity == 0 { Half::Tuning } else { Half::HeldOut }
    }
}

impl fmt::Display for Half {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Half::Tuning { "tuning half" } else { "held-out half" })
    }
}

pub struct Captured {
    pub path: PathBuf,
    pub document: Document,
}

/// The upper bounds and names of the ranges by which functions are grouped.
pub const SIZES: [(usize, &str); 4] =
    [(50, "under 50"), (500, "50 to 499"), (5000, "500 to 4,999"), (usize::MAX, "5,000 and more")];

impl Captured {
    pub fn executed(&self) -> bool {
        self.document.counts.iter().any(|&count| count > 0)
    }

    pub fn size(&self) -> usize {
        self.document.function.instructions().len()
    }

    /// The name of the function's range in [`SIZES`].
    pub fn size_range(&self) -> &'static str {
        SIZES[SIZES.partition_point(|&(bound, _)| bound <= self.size())].1
    }

    /// The end of the path, which `--show` takes.
    pub fn name(&self) -> String {
        let mut parts = self.path.iter().rev().map(|part| part.display());
        let (file, program) = (parts.next(), parts.next());
        program.zip(file).map_or_else(String::new, |(program, file)| format!("{program}/{file}"))
    }

    /// Runs `work` on the function, and names its file in any error or panic.
    pub fn attempt<T>(&self, work: impl FnOnce(&Document) -> Result<T>) -> Result<T> {
        panic::catch_unwind(AssertUnwindSafe(|| work(&self.document)))
            .unwrap_or_else(|_| Err(anyhow!("the panic above")))
            .with_context(|| format!("failed on {}", self.path.display()))
    }
}

pub struct Program {
    pub name: String,
    pub functions: Vec<Captured>,
}

/// The programs that were captured for one target.
pub struct Corpus {
    pub programs: Vec<Program>,
}

/// One figure or several for each function of a corpus.
pub type Measured<'a, T> = Vec<(&'a Program, Vec<(&'a Captured, T)>)>;

impl Corpus {
    /// Reads every `sample`th file of each program's folder.
    pub fn load(folders: &[PathBuf], sample: usize, only_executed: bool) -> Result<Self> {
        let mut programs = Vec::new();
        for folder in progress::over("reading captures", folders) {
            let paths: Vec<PathBuf> = entries(folder)?.into_iter().step_by(sample).collect();
            let files = paths.par_iter().filter(|path| path.extension() == Some("hw".as_ref()));
            let functions: Vec<_> =
                files.map(|path| read(path, only_executed)).collect::<Result<_>>()?;
            let functions = functions.into_iter().flatten().collect();
            programs.push(Program { name: file_name(folder), functions });
        }
        Ok(Self { programs })
    }

    pub fn functions(&self) -> impl Iterator<Item = &Captured> {
        self.programs.iter().flat_map(|program| &program.functions)
    }

    /// Runs `work` on each `wanted` function, on all cores. Leaves out programs without one.
    pub fn measure<T: Send>(
        &self,
        task: &'static str,
        wanted: impl Fn(&Captured) -> bool + Sync,
        work: impl Fn(&Document) -> Result<T> + Sync,
    ) -> Result<Measured<'_, T>> {
        let mut measured = Vec::new();
        for program in progress::over(task, &self.programs) {
            let functions = program.functions.par_iter().filter(|function| wanted(function));
            let results = functions.map(|function| Ok((function, function.attempt(&work)?)));
            measured.push((program, results.collect::<Result<Vec<_>>>()?));
        }
        measured.retain(|(_, functions)| !functions.is_empty());
        Ok(measured)
    }
}

/// Groups the functions of all programs by [`SIZES`].
pub fn by_size<'a, T>(
    measured: &'a Measured<'_, T>,
) -> impl Iterator<Item = (&'static str, Vec<&'a T>)> {
    let groups = SIZES.into_iter().map(move |(_, range)| {
        let functions = measured.iter().flat_map(|(_, functions)| functions);
        let members = functions.filter(|(function, _)| function.size_range() == range);
        (range, members.map(|(_, figures)| figures).collect::<Vec<_>>())
    });
    groups.filter(|(_, members)| !members.is_empty())
}

/// Groups the functions by program.
pub fn by_program<'a, T>(
    measured: &'a Measured<'_, T>,
) -> impl Iterator<Item = (&'a str, Vec<&'a T>)> {
    measured.iter().map(|(program, functions)| {
        (program.name.as_str(), functions.iter().map(|(_, figures)| figures).collect())
    })
}

/// Reads the functions of one file.
pub fn read(path: &Path, only_executed: bool) -> Result<Vec<Captured>> {
    let text = fs::read_to_string(path)?;
    // Most functions never run, and parsing them would take longer than scoring the rest.
    if only_executed && text.matches("count").count() == text.matches("count(0)").count() {
        return Ok(Vec::new());
    }
    let capture = |document: Result<Document, _>| {
        let document = document?;
        let (counts, blocks) = (document.counts.len(), document.function.blocks().len());
        ensure!(counts == 0 || counts == blocks, "only {counts} of {blocks} blocks have a count");
        Ok(Captured { path: path.to_owned(), document })
    };
    let functions: Result<_> = hoistway_text::parse_all(&text).map(capture).collect();
    functions.with_context(|| format!("cannot read {}", path.display()))
}

/// What `folder` holds, sorted by name.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
