//! A saved finding: comments that say what it is and how to replay it, and then its input.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use hoistway_fuzz::{Input, Target};

const MAGIC: &str = "# hoistway-fuzz ";
const VERSION: &str = "1";

/// The command that replays `file`.
pub fn replay_command(file: &Path) -> String {
    let path = file.to_string_lossy();
    format!("cargo xtask fuzz replay {}", shlex::try_quote(&path).expect("a path has no NUL"))
}

pub fn write(file: &Path, target: Target, message: &str, input: &Input) -> Result<()> {
    let comments = format!("{}\n\n{message}", replay_command(file));
    let comments: String = comments.lines().map(|line| format!("# {line}\n")).collect();
    replace(file, &format!("{MAGIC}{VERSION} {target}\n{comments}{input}"))
}

/// Reads a finding or a plain document, as an input of `target` if that is given.
pub fn read(file: &Path, target: Option<Target>) -> Result<(Target, Input)> {
    let text = fs::read_to_string(file)?;
    let mut named = Target::Native;
    if let Some(header) = text.trim_start_matches('\u{feff}').trim_start().strip_prefix(MAGIC) {
        let mut words = header.split_whitespace();
        let (version, name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        ensure!(
            version == VERSION,
            "it has format version {version}, but this release reads {VERSION}"
        );
        named =
            Target::from_str(name, false).map_err(|_| anyhow!("there is no target `{name}`"))?;
    }
    let target = target.unwrap_or(named);
    Ok((target, target.read(&text)?))
}

/// Writes `file` so that it is never seen half written.
pub fn replace(file: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        fs::create_dir_all(file.parent().context("it is in no folder")?)?;
        let partial = file.with_extension("partial");
        fs::write(&partial, text)?;
        Ok(fs::rename(partial, file)?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
