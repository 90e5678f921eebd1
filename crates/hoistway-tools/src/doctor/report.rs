//! The doctor's findings, and how they are printed.

use std::fmt;

use cargo_metadata::camino::Utf8PathBuf;

use super::WASMTIME;

/// What [`examine`](super::examine) found. `Display` writes it, with the remedy in numbered steps.
#[derive(Debug, Default)]
pub struct Report {
    pub(super) notes: Vec<String>,
    problems: Vec<String>,
    pub(super) remedy: Vec<Step>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    AddPatch {
        manifest: Utf8PathBuf,
        key: String,
        entry: String,
    },
    RemovePatch {
        manifest: Utf8PathBuf,
        key: String,
    },
    SetVersion {
        manifest: Utf8PathBuf,
        key: String,
        version: String,
    },
    /// For someone else's package, whose releases are unknown.
    Replace {
        manifest: Utf8PathBuf,
        key: String,
    },
    Run(String),
}

impl Report {
    /// Whether the project is known to allocate registers with Hoistway.
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    pub(super) fn problem(&mut self, problem: impl Into<String>) {
        let problem = problem.into();
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub(super) fn prescribe(&mut self, step: Step) {
        if !self.remedy.contains(&step) {
            self.remedy.push(step);
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        self.problems.iter().try_for_each(|problem| writeln!(out, "problem: {problem}"))?;
        if self.is_healthy() {
            return writeln!(out, "The swap is in effect.");
        }
        if !self.remedy.is_empty() {
            writeln!(out, "\nDo this, and then run `hoistway doctor` again:")?;
        }
        (1..).zip(&self.remedy).try_for_each(|(number, step)| writeln!(out, "{number}. {step}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::AddPatch { manifest, key, entry } => {
                write!(out, "In {manifest}, under [patch.crates-io], set `{key} = {entry}`")
            }
            Step::RemovePatch { manifest, key } => {
                write!(out, "In {manifest}, under [patch.crates-io], remove `{key}`")
            }
            Step::SetVersion { manifest, key, version } => {
                write!(out, "In {manifest}, change the version of `{key}` to `{version}`")
            }
            Step::Replace { manifest, key } => {
                write!(
                    out,
                    "In {manifest}, move `{key}` to a release that uses Wasmtime {WASMTIME}"
                )?;
                write!(out, " or Cranelift {}", super::CRANELIFT)
            }
            Step::Run(command) => write!(out, "In the project's folder, run `{command}`"),
        }
    }
}
