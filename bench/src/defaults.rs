//! Fetches and builds the default programs that `programs/programs.toml` describes.
//!
//! Cargo and npm do the fetching, and verify the checksums in their lock files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::suite::Module;
use crate::{cache, progress, tools};

const CLANG_REMEDY: &str = "install clang and its WASI libraries; on Debian, \
    `apt install clang lld wasi-libc libclang-rt-dev-wasm32`";
/// The parts of POSIX that wasi-libc emulates on request.
const EMULATED: [&str; 4] = ["getpid", "mman", "process-clocks", "signal"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    module: Option<String>,
    #[serde(default)]
    sources: Vec<String>,
    #[serde(default)]
    flags: Vec<String>,
    input: Option<String>,
    script: Option<String>,
    output: Option<String>,
}

fn recipes() -> PathBuf {
    tools::package().join("programs")
}

/// The default programs whose names are `wanted`, built into `cache` unless they are there.
pub fn modules(cache: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<Module>> {
    let text = fs::read_to_string(recipes().join("programs.toml"))?;
    let mut all: BTreeMap<String, Recipe> = toml::from_str(&text)?;
    all.retain(|name, _| wanted(name));
    let (mut modules, stamp) = (Vec::new(), cache::stamp(WalkDir::new(recipes()), |_| true)?);
    for (name, recipe) in progress::over("building programs", all) {
        let folder = cache.join("programs").join(&name);
        let module = folder.join(format!("{name}.wasm"));
        cache::ensure(&folder, &stamp, || recipe.make(&name, &module, cache))
            .with_context(|| format!("cannot prepare {name}"))?;
        modules.push(Module::new(name, module)?);
    }
    Ok(modules)
}

impl Recipe {
    fn make(&self, name: &str, module: &Path, cache: &Path) -> Result<()> {
        if let Some(path) = &self.module {
            fs::copy(path.replace("{npm}", &npm_packages(cache)?.to_string_lossy()), module)?;
        } else {
            let crates = Crates::fetch()?;
            self.compile(name, module, &crates)?;
            if let Some(input) = &self.input {
                fs::copy(
                    recipes().join(crates.expand(input)),
                    module.with_file_name("default.input"),
                )?;
            }
        }
        if let Some(script) = &self.script {
            fs::copy(recipes().join(script), module.with_extension("rb"))?;
        }
        if let Some(output) = &self.output {
            fs::write(module.with_extension("stdout.expected"), output)?;
        }
        Ok(())
    }

    fn compile(&self, name: &str, module: &Path, crates: &Crates) -> Result<()> {
        let mut clang = Command::new("clang");
        clang.current_dir(recipes()).args(["--target=wasm32-wasi", "-O2", "-w"]);
        clang.arg("-Wl,--strip-debug,-z,stack-size=1048576");
        for part in EMULATED {
            clang.arg(format!("-D_WASI_EMULATED_{}", part.replace('-', "_").to_uppercase()));
            clang.arg(format!("-lwasi-emulated-{part}"));
        }
        clang.args(self.flags.iter().map(|flag| crates.expand(flag))).arg(format!("{name}.c"));
        for pattern in &self.sources {
            clang.args(crates.files(pattern)?);
        }
        tools::run(clang.arg("-o").arg(module), CLANG_REMEDY).with_context(|| {
            format!("clang failed; if a header or library is missing, {CLANG_REMEDY}")
        })?;
        Ok(())
    }
}

/// The folder of each pinned crate, by its name in braces.
struct Crates(BTreeMap<String, PathBuf>);

impl Crates {
    fn fetch() -> Result<Self> {
        #[derive(Deserialize)]
        struct Metadata {
            packages: Vec<Package>,
        }
        #[derive(Deserialize)]
        struct Package {
            name: String,
            manifest_path: PathBuf,
        }
        let mut cargo = tools::cargo();
        cargo.current_dir(recipes().join("packages")).args([
            "metadata",
            "--locked",
            "--format-version=1",
        ]);
        let metadata: Metadata =
            serde_json::from_slice(&tools::run(&mut cargo, "install Rust")?.stdout)?;
        let entry = |package: Package| {
            (format!("{{{}}}", package.name), package.manifest_path.with_file_name(""))
        };
        Ok(Self(metadata.packages.into_iter().map(entry).collect()))
    }

    fn expand(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.into(), |text, (name, folder)| text.replace(name, &folder.to_string_lossy()))
    }

    /// The files that match `pattern`, which starts with a crate's name.
    fn files(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let (name, rest) = pattern.split_once('/').context("a source lacks its crate")?;
        let folder = self.0.get(name).with_context(|| format!("{name} is not pinned"))?;
        let matcher = globset::Glob::new(rest)?.compile_matcher();
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        let mut files = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.strip_prefix(folder).is_ok_and(|file| matcher.is_match(file)));
        ensure!(!files.is_empty(), "no file matches {pattern}");
        Ok(files)
    }
}

fn npm_packages(cache: &Path) -> Result<PathBuf> {
    let (pins, folder) = (recipes().join("packages"), cache.join("npm"));
    cache::ensure(&folder, &cache::stamp(WalkDir::new(&pins), |_| true)?, || {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(pins.join(file), folder.join(file))?;
        }
        let mut npm = Command::new("npm");
        npm.current_dir(&folder).args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
        tools::run(&mut npm, "install Node.js with npm").map(drop)
    })?;
    Ok(folder.join("node_modules"))
}
