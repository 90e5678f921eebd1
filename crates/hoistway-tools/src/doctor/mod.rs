//! Finds out whether a Cargo project's Cranelift uses Hoistway and, if not, what would make it.
//!
//! The verdict comes from the graph that Cargo resolves, so it holds however the patch is declared.
//! The manifests and the lock file are read only to explain it.

mod project;
mod report;

use std::path::Path;

use anyhow::Result;
use cargo_metadata::Package;
use cargo_metadata::semver::Version;

use project::Project;
pub use report::Report;
use report::Step;

const PACKAGE: &str = "regalloc2";

/// The version of the drop-in.
pub const VERSION: Version = Version::new(0, 15, 4);
/// The Wasmtime that is recommended.
pub const WASMTIME: &str = "48";
/// That Wasmtime's Cranelift.
pub const CRANELIFT: &str = "0.135";

/// The folder of the drop-in in the checkout that this was built from.
pub fn own_drop_in() -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(PACKAGE).display().to_string()
}

/// Examines the project that contains `folder`, and leaves its files as they are. A project without
/// a patch is told to use the drop-in in the folder `drop_in`.
///
/// # Errors
/// If Cargo cannot read the project, for a cause other than the swap.
pub fn examine(folder: &Path, drop_in: &str) -> Result<Report> {
    let project = &Project::read(folder)?;
    let version = project.unused_patch().filter(is_of_series).unwrap_or(VERSION);
    let mut doctor = Doctor { project, drop_in, version, report: Report::default() };
    if project.resolves {
        doctor.examine_graph()?;
    } else if doctor.examine_patch()? {
        let problem = "Cargo.lock is missing or out of date, so the patch may not be used";
        doctor.report.problem(problem);
    }
    if !project.resolves || !doctor.report.remedy.is_empty() {
        doctor.prescribe_update();
    }
    Ok(doctor.report)
}

struct Doctor<'a> {
    project: &'a Project,
    drop_in: &'a str,
    /// The version of the drop-in that the project has, or would get.
    version: Version,
    report: Report,
}

impl Doctor<'_> {
    fn examine_graph(&mut self) -> Result<()> {
        let project = self.project;
        let allocators = project.metadata.packages.iter().filter(|it| it.name == PACKAGE);
        let uses: Vec<_> =
            allocators.flat_map(|it| project.users(it).map(move |user| (user, it))).collect();
        let is_cranelift = |user: &Package| user.name == "cranelift-codegen";
        let has_cranelift = uses.iter().any(|(user, _)| is_cranelift(user));
        if uses.is_empty() {
            let problem = "nothing here uses regalloc2; Wasmtime does with its feature `cranelift`";
            self.report.problem(problem);
        } else if !has_cranelift {
            self.report.notes.push("note: this project has no Cranelift".to_owned());
        }
        for (user, allocator) in uses {
            // Beside Cranelift, other packages may have a regalloc2 of their own.
            let matters = is_cranelift(user) || !has_cranelift;
            let (name, version) = (&user.name, &user.version);
            let stock =
                format!("{name} {version} uses regalloc2 {}, not Hoistway", allocator.version);
            match (is_drop_in(allocator), matters) {
                (true, true) => {
                    self.report.notes.push(format!("ok: {name} {version} uses Hoistway"))
                }
                (false, true) => {
                    self.report.problem(stock);
                    self.explain(user, allocator)?;
                }
                (false, false) if !project.users(allocator).any(is_cranelift) => {
                    self.report.notes.push(format!("note: {stock}"));
                }
                (_, false) => {}
            }
        }
        Ok(())
    }

    /// Says why `user` has an `allocator` that is not the drop-in.
    fn explain(&mut self, user: &Package, allocator: &Package) -> Result<()> {
        let wanted = user.dependencies.iter().filter(|it| it.name == PACKAGE).map(|it| &it.req);
        let unmet = wanted.into_iter().find(|wanted| !wanted.matches(&self.version));
        if let Some(wanted) = unmet {
            let (name, own) = (&user.name, &self.version);
            let problem =
                format!("{name} asks for regalloc2 {wanted}, and Hoistway replaces {own}");
            self.report.problem(problem);
            self.prescribe_versions(if user.source.is_some() { user } else { allocator })?;
            self.examine_patch()?;
        } else if !allocator.source.as_ref().is_some_and(|source| source.is_crates_io()) {
            let folder = allocator.manifest_path.with_file_name("");
            self.report.problem(format!("regalloc2 is replaced by another package, in {folder}"));
            self.prescribe_own_patch()?;
        } else if self.examine_patch()? {
            let (locked, own) = (&allocator.version, &self.version);
            let age = if locked < own { "older" } else { "newer" };
            let problem =
                format!("Cargo.lock keeps the {age} {locked}, so Cargo ignores the patch");
            self.report.problem(problem);
            self.prescribe_update();
        }
        Ok(())
    }

    /// Returns whether Cargo sees a patch, and prescribes one if not.
    fn examine_patch(&mut self) -> Result<bool> {
        let (project, root) = (self.project, self.project.root_manifest());
        if let Some(version) = project.unused_patch().filter(|it| !is_of_series(it)) {
            self.report.problem(format!(
                "the patch offers regalloc2 {version}, and not Hoistway's {VERSION}"
            ));
            self.prescribe_own_patch()?;
            return Ok(false);
        }
        // The last two find one in Cargo's configuration.
        if project::patch_in(&root)?.is_some()
            || project.unused_patch().is_some()
            || project
                .metadata
                .packages
                .iter()
                .filter(|it| is_drop_in(it))
                .any(|it| project.users(it).any(|user| user.source.is_some()))
        {
            return Ok(true);
        }
        if self.report.remedy.iter().any(|step| matches!(step, Step::AddPatch { .. })) {
            return Ok(false);
        }
        for package in project.metadata.packages.iter().filter(|it| it.source.is_none()) {
            let manifest = package.manifest_path.clone();
            let Some((key, entry)) = project::patch_in(&manifest)? else { continue };
            let problem =
                format!("Cargo ignores the patch in {manifest}, which is not the workspace's root");
            self.report.problem(problem);
            let entry = entry.to_string();
            self.report.prescribe(Step::AddPatch { manifest: root, key: key.clone(), entry });
            if project.metadata.workspace_members.contains(&package.id) {
                self.report.prescribe(Step::RemovePatch { manifest, key });
            }
            return Ok(false);
        }
        self.report.problem(format!("{root} has no patch for regalloc2"));
        self.prescribe_own_patch()?;
        Ok(false)
    }

    fn prescribe_own_patch(&mut self) -> Result<()> {
        let manifest = self.project.root_manifest();
        let key = project::patch_in(&manifest)?.map_or(PACKAGE.to_owned(), |patch| patch.0);
        let mut entry = toml::Table::from_iter([("path".to_owned(), self.drop_in.into())]);
        if key != PACKAGE {
            entry.insert("package".to_owned(), PACKAGE.into());
        }
        let entry = toml::Value::from(entry).to_string();
        self.report.prescribe(Step::AddPatch { manifest, key, entry });
        Ok(())
    }

    /// Prescribes a new version for each of the project's dependencies that leads to `package`.
    fn prescribe_versions(&mut self, package: &Package) -> Result<()> {
        for (owner, dependency) in self.project.ways_to(package) {
            let name = dependency.name.as_str();
            let version = match name.split('-').next() {
                Some("wasmtime" | "wiggle") => Some(WASMTIME.to_owned()),
                Some("cranelift") => Some(CRANELIFT.to_owned()),
                _ => (name == PACKAGE).then(|| self.version.to_string()),
            };
            let declared = owner.dependencies.iter().filter(|it| it.name == name);
            for declared in declared.filter(|it| it.req.matches(&dependency.version)) {
                let key = declared.rename.as_deref().unwrap_or(name).to_owned();
                let mut manifest = owner.manifest_path.clone();
                if project::inherits(&manifest, &key)? {
                    manifest = self.project.root_manifest();
                }
                self.report.prescribe(match version.clone() {
                    Some(version) => Step::SetVersion { manifest, key, version },
                    None => Step::Replace { manifest, key },
                });
            }
        }
        Ok(())
    }

    /// Prescribes, as the last step, the least that brings the lock file into line.
    fn prescribe_update(&mut self) {
        // A lock entry of the drop-in's series holds against the patch, unless the two are equal.
        let holds = |locked: &Version| is_of_series(locked) && *locked != self.version;
        let command = match self.project.locked_releases().find(holds) {
            Some(locked) => format!("cargo update {PACKAGE}@{locked}"),
            None => "cargo update --workspace".to_owned(),
        };
        self.report.remedy.retain(|step| !matches!(step, Step::Run(_)));
        self.report.prescribe(Step::Run(command));
    }
}

fn is_of_series(version: &Version) -> bool {
    (version.major, version.minor) == (VERSION.major, VERSION.minor)
}

/// Upstream's package lacks this feature.
fn is_drop_in(package: &Package) -> bool {
    package.name == PACKAGE && package.features.contains_key("hoistway")
}
