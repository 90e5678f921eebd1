//! Tests the campaign: plants the faults of `planted.toml` in a copy of the sources, and checks that
//! each is found. One build holds them all, and an environment variable switches one on.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use hoistway_fuzz::{build, repository};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

const VARIABLE: &str = "HOISTWAY_PLANTED";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    name: String,
    /// Relative to `crates/`.
    file: String,
    /// Text that occurs once in the file.
    find: String,
    /// Its replacement, in which `FAULT` is a condition that holds when the fault is on.
    replace: String,
}

fn faults() -> Result<Vec<Fault>> {
    #[derive(Deserialize)]
    struct List {
        fault: Vec<Fault>,
    }
    let text = fs::read_to_string(repository().join("fuzz/planted.toml"))?;
    Ok(toml::from_str::<List>(&text).context("cannot read planted.toml")?.fault)
}

/// Returns whether the faults with these `names`, or all of them, were found.
pub fn run(names: &[String]) -> Result<bool> {
    let mut faults = faults()?;
    if let Some(unknown) = names.iter().find(|&name| faults.iter().all(|it| it.name != *name)) {
        bail!("planted.toml has no fault `{unknown}`");
    }
    let copy = repository().join("fuzz/target/planted");
    copy_sources(&copy, &faults)?;
    // The folder is named, so that CARGO_TARGET_DIR cannot mix this build with the real one.
    let program =
        build(&copy.join("fuzz"), "hoistway-fuzz", |cargo| cargo.args(["--target-dir", "target"]))?;
    faults.retain(|fault| names.is_empty() || names.contains(&fault.name));
    let mut found = 0;
    for Fault { name, .. } in &faults {
        let start = Instant::now();
        let finding = campaign(&program, name, &copy.join("campaigns").join(name))?;
        found += usize::from(finding.is_some());
        let finding = finding.unwrap_or("NOT FOUND".into());
        println!("{name:<34}{:>5.1} s  {finding:.100}", start.elapsed().as_secs_f64());
    }
    println!("Found {found} of {} planted faults.", faults.len());
    Ok(found == faults.len())
}

/// The first finding of a level-1 campaign with that fault on. It must vanish with the fault off.
fn campaign(program: &Path, fault: &str, folder: &Path) -> Result<Option<String>> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let mut command = Command::new(program);
    command.args(["--level", "1", "--fail-fast", "--minutes", "1", "--dir"]).arg(folder);
    let output = command.env(VARIABLE, fault).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "the campaign cannot run: {errors}");
    let finding = errors.lines().find_map(|line| line.strip_prefix("Found ")?.split_once(".hw: "));
    let Some((stem, signature)) = finding else { return Ok(None) };
    let mut replay = Command::new(program);
    let replay = replay.arg("replay").arg(format!("{stem}.hw")).env_remove(VARIABLE).output()?;
    ensure!(replay.status.success(), "{stem}.hw shows a real fault, which hides the planted one");
    Ok(Some(signature.into()))
}

/// Makes `copy` equal to the sources with the faults planted. Files that are right already are left
/// alone, to spare a rebuild.
fn copy_sources(copy: &Path, faults: &[Fault]) -> Result<()> {
    let files = sources(repository())?;
    for file in &files {
        let (bytes, destination) = (planted_in(file, faults)?, copy.join(file));
        if fs::read(&destination).ok().as_ref() != Some(&bytes) {
            fs::create_dir_all(destination.parent().context("a file is in a folder")?)?;
            fs::write(destination, bytes)?;
        }
    }
    for stale in sources(copy)?.difference(&files) {
        fs::remove_file(copy.join(stale))?;
    }
    Ok(())
}

/// The files that the fuzzer is built from, relative to `root`.
fn sources(root: &Path) -> Result<BTreeSet<PathBuf>> {
    const PRODUCTS: [&str; 4] = ["target", "campaigns", "corpus", "artifacts"];
    let is_source = |entry: &DirEntry| PRODUCTS.iter().all(|&name| entry.file_name() != name);
    let mut files = BTreeSet::new();
    for top in ["Cargo.toml", "crates", "fuzz"] {
        for entry in WalkDir::new(root.join(top)).into_iter().filter_entry(is_source) {
            let entry = entry?;
            if entry.file_type().is_file() {
                files.insert(entry.path().strip_prefix(root)?.into());
            }
        }
    }
    Ok(files)
}

/// The contents of a file of the repository, with its faults planted.
fn planted_in(file: &Path, faults: &[Fault]) -> Result<Vec<u8>> {
    let mut bytes = fs::read(repository().join(file))?;
    let own = faults.iter().filter(|fault| Path::new("crates").join(&fault.file) == file);
    for Fault { name, find, replace, .. } in own {
        let text = String::from_utf8(bytes)?;
        let count = text.matches(find).count();
        ensure!(
            count == 1,
            "the text of fault `{name}` occurs {count} times in {}",
            file.display()
        );
        let switch = format!(
            "bool::clone({{ extern crate std; static ON: std::sync::LazyLock<bool> = std::sync::LazyLock::new(\
             || std::env::var({VARIABLE:?}).is_ok_and(|name| name == {name:?})); &*ON }})"
        );
        bytes = text.replace(find, &replace.replace("FAULT", &switch)).into();
    }
    Ok(bytes)
}

#[test]
fn every_fault_still_has_its_place() {
    let faults = faults().unwrap();
    for fault in &faults {
        let planted = planted_in(&Path::new("crates").join(&fault.file), &faults).unwrap();
        assert!(String::from_utf8(planted).unwrap().contains(&format!("{:?}", fault.name)));
    }
}
