//! Shrinks a function for as long as a command keeps failing on it in the same way.

mod probe;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hoistway_text::Document;

use probe::{End, Probe};

/// How long the first run may take, unless the user says.
const FIRST_TIMEOUT: Duration = Duration::from_secs(60);

/// What to run, and where the result goes.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A program and its arguments. A candidate's path is added as the last.
    pub command: Vec<OsString>,
    /// Text that a failing run must print.
    pub matching: Option<String>,
    /// The limit for each run. If it is given and the first run reaches it, that is the failure to
    /// keep. By default, later runs get ten times as long as the first, and two seconds more.
    pub timeout: Option<Duration>,
    /// A file that does not exist yet. It always holds the smallest failing function so far.
    pub output: PathBuf,
}

/// The result of [`reduce`].
#[derive(Debug)]
pub struct Reduced {
    /// The smallest failing function that was found.
    pub document: Document,
    /// How the command fails on it.
    pub failure: String,
    /// How often the command ran.
    pub runs: usize,
}

impl Reduced {
    /// Whether nothing is left of the function, as when the command fails whatever it is given.
    pub fn is_empty(&self) -> bool {
        let function = &self.document.function;
        function.instructions().len() == 1 && function.all_operands().is_empty()
    }
}

/// Shrinks `document`, and tells `progress` of each smaller one. Setting `stop` ends the command
/// and the work.
///
/// # Errors
/// If the command does not fail on `document`, or cannot be run; if the output exists or cannot be
/// written; or after `stop`.
pub fn reduce(
    document: &Document,
    options: &Options,
    stop: &AtomicBool,
    mut progress: impl FnMut(&Document),
) -> Result<Reduced> {
    let output = options.output.display();
    ensure!(!options.output.exists(), "{output} exists; remove it, or name another with --output");
    let mut probe = Probe::new(&options.command, options.timeout.unwrap_or(FIRST_TIMEOUT), stop)?;
    let failure = first_failure(document, options, &mut probe)?;
    let mut fails = |candidate: &Document| -> Result<bool> {
        Ok(probe.run(candidate)? == failure && prints_match(&probe, options)?)
    };

    let plain = Document {
        allocation: None,
        counts: Vec::new(),
        predecessors: BTreeMap::new(),
        ..document.clone()
    };
    ensure!(
        fails(&plain)?,
        "the command does not fail again in the same way. Either it is erratic, or it needs the \
         allocation, counts or predecessor lists, which a smaller function would lack"
    );
    save(&plain, &options.output)?;

    let mut error = None;
    let mut keeps = |candidate: &Document| -> Result<bool> {
        let is_kept = fails(candidate)?;
        if is_kept {
            save(candidate, &options.output)?;
            progress(candidate);
        }
        Ok(is_kept)
    };
    let document = hoistway_gen::reduce_while(&plain, |candidate| {
        keeps(candidate).map_err(|cause| error = Some(cause)).ok()
    });
    match error {
        Some(error) => Err(error.context(format!("stopped, with the smallest so far in {output}"))),
        None => Ok(Reduced { document, failure: failure.to_string(), runs: probe.runs }),
    }
}

/// How the command fails on the input. Also sets the time limit for later runs.
fn first_failure(document: &Document, options: &Options, probe: &mut Probe<'_>) -> Result<End> {
    let start = Instant::now();
    let end = probe.run(document)?;
    probe.timeout = options.timeout.unwrap_or(start.elapsed() * 10 + Duration::from_secs(2));
    match end {
        End::Exit(status) if status.success() => {
            bail!("the command succeeds on this function, so there is no failure to keep")
        }
        End::Timeout if options.timeout.is_none() => bail!(
            "the command did not end in {FIRST_TIMEOUT:?}; give a longer --timeout if it is slow, \
             or a short one to reduce a hang"
        ),
        _ => {}
    }
    ensure!(
        prints_match(probe, options)?,
        "the command fails ({end}), but without the text of --matching"
    );
    Ok(end)
}

fn prints_match(probe: &Probe<'_>, options: &Options) -> Result<bool> {
    options.matching.as_ref().map_or(Ok(true), |text| Ok(probe.output()?.contains(text)))
}

/// Replaces the file in one step, so that no interruption leaves half of it.
fn save(document: &Document, path: &Path) -> Result<()> {
    let replace = || -> Result<()> {
        let folder = path.parent().context("it is not a file's name")?;
        let mut file =
            tempfile::Builder::new().make_in(folder, |it| std::fs::File::create_new(it))?;
        file.write_all(document.to_string().as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
