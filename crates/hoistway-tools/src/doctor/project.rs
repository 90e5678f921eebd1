//! What Cargo and a project's files say about it. Nothing here writes to the project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::semver::Version;
use cargo_metadata::{CargoOpt, Metadata, MetadataCommand, Package, PackageId};
use toml::{Table, Value};

use super::PACKAGE;

pub(super) struct Project {
    /// With the whole graph if the project `resolves`, and otherwise with the members alone.
    pub metadata: Metadata,
    /// Whether the lock file is current, and so tells what Cargo would build.
    pub resolves: bool,
    /// The packages that depend on each package.
    users: BTreeMap<PackageId, Vec<PackageId>>,
    packages: BTreeMap<PackageId, Package>,
    lock: Value,
}

impl Project {
    pub fn read(folder: &Path) -> Result<Self> {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        let mut command = MetadataCommand::new();
        // With all features, so that an optional Wasmtime is seen.
        command.current_dir(folder).features(CargoOpt::AllFeatures);
        command.other_options(["--locked".to_owned()]).env("CARGO_TERM_COLOR", "never");
        let (metadata, resolves) = match command.exec() {
            Ok(metadata) => (metadata, true),
            Err(error) if has_remedy(&error) => (command.no_deps().exec()?, false),
            Err(error) => return Err(error.into()),
        };
        let mut users: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in metadata.resolve.iter().flat_map(|resolve| &resolve.nodes) {
            for dependency in &node.dependencies {
                users.entry(dependency.clone()).or_default().push(node.id.clone());
            }
        }
        let packages = metadata.packages.iter().map(|it| (it.id.clone(), it.clone())).collect();
        let lock = metadata.workspace_root.join("Cargo.lock");
        let lock = if lock.exists() { read(&lock)? } else { Table::new().into() };
        Ok(Self { metadata, resolves, users, packages, lock })
    }

    pub fn root_manifest(&self) -> Utf8PathBuf {
        self.metadata.workspace_root.join("Cargo.toml")
    }

    /// The packages that depend on `package` directly.
    pub fn users(&self, package: &Package) -> impl Iterator<Item = &Package> {
        self.users.get(&package.id).into_iter().flatten().map(|id| &self.packages[id])
    }

    /// The project's own packages that lead to `package`, each with the dependency that does.
    pub fn ways_to<'a>(&'a self, package: &'a Package) -> Vec<(&'a Package, &'a Package)> {
        let (mut ways, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![package]);
        while let Some(dependency) = pending.pop() {
            for user in self.users(dependency) {
                if user.source.is_none() {
                    ways.push((user, dependency));
                } else if seen.insert(&user.id) {
                    pending.push(user);
                }
            }
        }
        ways
    }

    /// The versions of regalloc2 that the lock file takes from a registry.
    pub fn locked_releases(&self) -> impl Iterator<Item = Version> {
        let is_released = |entry: &&Value| {
            let source = entry.get("source").and_then(Value::as_str);
            source.is_some_and(|source| !source.starts_with("git+"))
        };
        entries(self.lock.get("package")).filter(is_released).filter_map(version)
    }

    /// The version of a patch for regalloc2 that Cargo saw and did not use.
    pub fn unused_patch(&self) -> Option<Version> {
        entries(self.lock.get("patch").and_then(|patch| patch.get("unused"))).find_map(version)
    }
}

/// Whether Cargo only wants another lock file, or misses the feature that the drop-in alone has.
fn has_remedy(error: &cargo_metadata::Error) -> bool {
    let cargo_metadata::Error::CargoMetadata { stderr } = error else { return false };
    stderr.contains("--locked") || stderr.contains("feature `hoistway`")
}

/// The entries for regalloc2 in one of the lock file's lists.
fn entries(list: Option<&Value>) -> impl Iterator<Item = &Value> {
    let entries = list.and_then(Value::as_array).into_iter().flatten();
    entries.filter(|entry| entry.get("name").and_then(Value::as_str) == Some(PACKAGE))
}

fn version(entry: &Value) -> Option<Version> {
    entry.get("version")?.as_str()?.parse().ok()
}

/// The patch for regalloc2 in a manifest, with its key. A path in it is made absolute.
pub(super) fn patch_in(manifest: &Utf8Path) -> Result<Option<(String, Value)>> {
    let content = read(manifest)?;
    let patches = content.get("patch").and_then(|it| it.get("crates-io")?.as_table());
    let found = patches.into_iter().flatten().find(|(key, entry)| {
        entry.get("package").and_then(Value::as_str).unwrap_or(key) == PACKAGE
    });
    let Some((key, mut entry)) = found.map(|(key, it)| (key.clone(), it.clone())) else {
        return Ok(None);
    };
    if let Some(Value::String(path)) = entry.get_mut("path") {
        let joined = manifest.with_file_name("").join(&path);
        *path = joined.canonicalize_utf8().unwrap_or(joined).into();
    }
    Ok(Some((key, entry)))
}

/// Whether a manifest leaves the version of the dependency `key` to its workspace.
pub(super) fn inherits(manifest: &Utf8Path, key: &str) -> Result<bool> {
    fn within(value: &Value, key: &str) -> bool {
        let mut children = value.as_table().into_iter().flat_map(Table::values);
        value.get(key).is_some_and(|entry| entry.get("workspace").is_some())
            || children.any(|child| within(child, key))
    }
    Ok(within(&read(manifest)?, key))
}

fn read(path: &Utf8Path) -> Result<Value> {
    toml::from_str(&fs_err::read_to_string(path)?).with_context(|| format!("cannot read {path}"))
}
