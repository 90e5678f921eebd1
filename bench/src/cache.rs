//! Folders of generated files, made again when what they were made from changes.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// A digest of the names and contents of the files of `walk` that `matter`.
pub fn stamp(walk: WalkDir, matter: impl Fn(&Path) -> bool) -> Result<String> {
    let mut digest = Sha256::new();
    for entry in walk.sort_by_file_name() {
        let entry = entry?;
        if entry.path().is_file() && matter(entry.path()) {
            digest.update(entry.file_name().as_encoded_bytes());
            digest.update(fs::read(entry.path())?);
        }
    }
    Ok(format!("{:x}", digest.finalize()))
}

/// Empties `folder` and lets `make` fill it, unless that has been done for the same `stamp`.
pub fn ensure(folder: &Path, stamp: &str, make: impl FnOnce() -> Result<()>) -> Result<()> {
    let record = folder.join("stamp");
    if fs::read_to_string(&record).is_ok_and(|found| found == stamp) {
        return Ok(());
    }
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    make()?;
    // Written last, so that an interrupted run leaves nothing that counts as done.
    Ok(fs::write(record, stamp)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_folder_is_made_again_after_a_failure_or_a_change() {
        let cache = tempfile::tempdir().unwrap();
        let attempts =
            [("a", false), ("a", true), ("a", true), ("b", true)].map(|(stamp, succeeds)| {
                let mut ran = false;
                _ = super::ensure(&cache.path().join("made"), stamp, || {
                    ran = true;
                    anyhow::ensure!(succeeds);
                    Ok(())
                });
                ran
            });
        assert_eq!(attempts, [true, true, false, true]);
    }
}
