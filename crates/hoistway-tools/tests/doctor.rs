//! The doctor on generated projects, whose printed remedies are then carried out. A folder of empty
//! packages stands in for crates.io, so nothing is fetched or built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use hoistway_tools::doctor::{self, CRANELIFT, Report, VERSION, WASMTIME};
use tempfile::TempDir;
use toml::{Table, Value};

const WASMTIME_48: &str = "[dependencies]\nwasmtime = '48'\n";
const GUARD: &str = "regalloc2 = { version = '0.15.4', features = ['hoistway'] }\n";
const PATCH: &str = "[patch.crates-io]\nregalloc2 = { path = '../drop in' }\n";
const WORKSPACE: &str = "[workspace]\nmembers = ['member']\n";

/// Each release with its dependency.
const REGISTRY: [(&str, &str, &str); 13] = [
    ("regalloc2", "0.12.2", ""),
    ("regalloc2", "0.15.2", ""),
    ("regalloc2", "0.15.4", ""),
    ("regalloc2", "0.15.9", ""),
    ("cranelift-codegen", "0.123.0", "regalloc2 = '0.12.2'"),
    ("cranelift-codegen", "0.135.0", "regalloc2 = '0.15.2'"),
    ("cranelift-codegen", "0.147.0", "regalloc2 = '0.15.9'"),
    ("wasmtime", "36.0.0", "cranelift-codegen = '0.123'"),
    ("wasmtime", "48.0.0", "cranelift-codegen = '0.135'"),
    ("wasmtime", "60.0.0", "cranelift-codegen = '0.147'"),
    ("wasmtime-wasi", "36.0.0", "wasmtime = '36'"),
    ("wasmtime-wasi", "48.0.0", "wasmtime = '48'"),
    ("plugins", "1.0.0", "wasmtime = '36'"),
];

struct World(TempDir);

impl World {
    /// A project whose manifest ends with `parts`. It has no lock file yet.
    fn new(parts: &[&str]) -> Self {
        let world = Self(tempfile::tempdir().unwrap());
        for (name, version, dependency) in REGISTRY {
            let folder = format!("registry/{name}-{version}");
            world.package(&folder, name, version, &format!("[dependencies]\n{dependency}"));
            world.write(&format!("{folder}/.cargo-checksum.json"), r#"{"files":{}}"#);
        }
        let sources = "source.crates-io.replace-with = 'own'\nsource.own.directory = 'registry'";
        world.write(".cargo/config.toml", sources);
        world.package("drop in", "regalloc2", &VERSION.to_string(), "[features]\nhoistway = []");
        world.edit(parts);
        world
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn package(&self, folder: &str, name: &str, version: &str, rest: &str) -> &Self {
        let head = format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2024'\n");
        self.write(&format!("{folder}/Cargo.toml"), &(head + rest));
        self.write(&format!("{folder}/src/lib.rs"), "");
        self
    }

    fn edit(&self, parts: &[&str]) -> &Self {
        self.package("project", "project", "0.1.0", &parts.concat())
    }

    fn try_cargo(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(self.path("project")).args(arguments.split(' ')).output().unwrap()
    }

    fn cargo(&self, arguments: &str) -> &Self {
        let output = self.try_cargo(arguments);
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        self
    }

    /// Does to the lock file what a build would.
    fn build(&self) -> &Self {
        self.cargo("fetch")
    }

    fn examine(&self) -> Report {
        let lock = || fs::read(self.path("project/Cargo.lock")).ok();
        let before = lock();
        let drop_in = self.path("drop in");
        let report = doctor::examine(&self.path("project/src"), drop_in.to_str().unwrap()).unwrap();
        assert_eq!(lock(), before, "the doctor changed the lock file");
        report
    }

    /// Expects a report with `words`, follows its steps as printed, and expects health.
    #[track_caller]
    fn cure(&self, words: &str) {
        let report = self.examine();
        let text = report.to_string();
        assert!(!report.is_healthy() && text.contains(words), "{text}");
        for step in text.lines().filter_map(|line| line.split_once(". In ")) {
            self.follow(step.1);
        }
        let after = self.examine();
        assert!(after.is_healthy(), "{text}\nand then:\n{after}");
        let tree = self.try_cargo("tree --locked --all-features --workspace --invert regalloc2");
        let tree = String::from_utf8([tree.stdout, tree.stderr].concat()).unwrap();
        assert!(tree.contains("drop in") && tree.contains("cranelift-codegen"), "{text}{tree}");
    }

    fn follow(&self, step: &str) {
        let (place, action) = step.split_once(", ").unwrap();
        let words: Vec<&str> = action.split('`').collect();
        if let ["run ", command, ""] = words[..] {
            self.cargo(command.strip_prefix("cargo ").unwrap());
            return;
        }
        let mut manifest = read(Path::new(place));
        match words[..] {
            ["under [patch.crates-io], set ", line, ""] => {
                let patch: Table = format!("[patch.crates-io]\n{line}").parse().unwrap();
                manifest.as_table_mut().unwrap().extend(patch);
            }
            ["under [patch.crates-io], remove ", key, ""] => {
                manifest["patch"]["crates-io"].as_table_mut().unwrap().remove(key).unwrap();
            }
            ["change the version of ", key, " to ", version, ""] => {
                let owner = match manifest.get("workspace") {
                    Some(_) => &mut manifest["workspace"],
                    None => &mut manifest,
                };
                match &mut owner["dependencies"][key] {
                    Value::Table(entry) => entry["version"] = version.into(),
                    entry => *entry = version.into(),
                }
            }
            _ => panic!("cannot follow: {step}"),
        }
        fs::write(place, toml::to_string(&manifest).unwrap()).unwrap();
    }
}

fn read(path: &Path) -> Value {
    toml::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn a_healthy_project() {
    for guard in ["", GUARD] {
        let report = World::new(&[WASMTIME_48, guard, PATCH]).build().examine();
        let expected = "ok: cranelift-codegen 0.135.0 uses Hoistway\nThe swap is in effect.\n";
        assert_eq!((report.is_healthy(), report.to_string().as_str()), (true, expected));
    }
}

#[test]
fn the_guard_does_not_resolve_without_the_patch() {
    let world = World::new(&[WASMTIME_48, GUARD, PATCH]);
    let output = world.build().edit(&[WASMTIME_48, GUARD]).try_cargo("fetch");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && message.contains("feature `hoistway`"), "{message}");
}

#[test]
fn no_patch() {
    World::new(&[WASMTIME_48]).cure("has no patch");
    World::new(&[WASMTIME_48]).build().cure("has no patch");
    World::new(&[WASMTIME_48, GUARD]).cure("has no patch");
    World::new(&["[dependencies]\nwasmtime = { version = '48', optional = true }"])
        .build()
        .cure("has no patch");
    // A dependency on the drop-in does not give it to Cranelift.
    World::new(&[WASMTIME_48, "regalloc2 = { path = '../drop in' }"]).build().cure("has no patch");
}

#[test]
fn a_patch_for_another_package() {
    let world = World::new(&[WASMTIME_48, &PATCH.replace("drop in", "fork")]);
    world.package("fork", "regalloc2", "0.15.4", "").build().cure("replaced by another package");
    let patch = "[patch.crates-io]\nown = { package = 'regalloc2', path = '../fork' }";
    let world = World::new(&[WASMTIME_48, patch]);
    world.package("fork", "regalloc2", "0.14.0", "").build().cure("offers regalloc2 0.14.0");
}

#[test]
fn a_lock_entry_that_holds_against_the_patch() {
    for (locked, words) in
        [("0.15.2", "keeps the older 0.15.2"), ("0.15.9", "keeps the newer 0.15.9")]
    {
        let before_the_patch = || {
            let world = World::new(&[WASMTIME_48, &format!("regalloc2 = '={locked}'")]);
            world.build().edit(&[WASMTIME_48]).build();
            world
        };
        before_the_patch().edit(&[WASMTIME_48, PATCH]).build().cure(words);
        before_the_patch().edit(&[WASMTIME_48, PATCH]).cure("out of date");
        before_the_patch().edit(&[WASMTIME_48, GUARD, PATCH]).cure("out of date");

        let world = before_the_patch();
        world.write("project/.cargo/config.toml", PATCH);
        world.build().cure(words);
    }
}

#[test]
fn no_lock_file() {
    World::new(&[WASMTIME_48, GUARD, PATCH]).cure("Cargo.lock is missing");
}

#[test]
fn a_patch_outside_the_root() {
    let patch = PATCH.replace("..", "../..");
    let with_member = |guard| {
        let world = World::new(&[WORKSPACE]);
        world.package("project/member", "member", "0.1.0", &[WASMTIME_48, guard, &patch].concat());
        world
    };
    let words = "member/Cargo.toml, which is not the workspace's root";
    with_member("").build().cure(words);
    with_member(GUARD).cure(words);

    let world = World::new(&["[dependencies]\nlibrary = { path = '../library' }"]);
    world.package("library", "library", "0.1.0", &[WASMTIME_48, PATCH].concat());
    world.build().cure("library/Cargo.toml, which is not");
}

#[test]
fn a_wasmtime_that_asks_for_another_regalloc2() {
    let old = "[dependencies]\nwasmtime = '36'\nwasmtime-wasi = '36'\n";
    World::new(&[old, PATCH]).build().cure("asks for regalloc2 ^0.12.2");
    World::new(&[old]).build().cure("asks for regalloc2 ^0.12.2");
    World::new(&["[dependencies]\nwasmtime = '60'\n", PATCH]).build().cure("regalloc2 ^0.15.9");

    let world = World::new(&[WORKSPACE, "dependencies.wasmtime = '36'\n", PATCH]);
    world.package("project/member", "member", "0.1.0", "[dependencies]\nwasmtime.workspace = true");
    world.build().cure("project/Cargo.toml, change the version of `wasmtime`");
}

#[test]
fn two_versions_of_regalloc2() {
    // The guard is met, and Cranelift still has upstream's.
    World::new(&["[dependencies]\nwasmtime = '36'\n", GUARD, PATCH])
        .build()
        .cure("0.12.2, not Hoistway");
    let jit = "jit = { package = 'cranelift-codegen', version = '0.123' }\n";
    World::new(&[WASMTIME_48, jit, PATCH]).build().cure("version of `jit` to `0.135`");

    let report = World::new(&[WASMTIME_48, "plugins = '1'\n", PATCH]).build().examine();
    assert!(!report.is_healthy() && report.to_string().contains("move `plugins` to"), "{report}");

    let report = World::new(&[WASMTIME_48, "regalloc2 = '0.12'\n", PATCH]).build().examine();
    assert!(report.is_healthy() && report.to_string().contains("note: project"), "{report}");
}

#[test]
fn nothing_to_swap() {
    let report = World::new(&[PATCH]).build().examine();
    assert!(!report.is_healthy() && report.to_string().contains("nothing here uses"), "{report}");
}

#[test]
fn other_faults_are_errors() {
    let world = World::new(&["[dependencies]\nmissing = '1'\n", PATCH]);
    let error = |folder| doctor::examine(&world.path(folder), "").unwrap_err().to_string();
    assert!(error("project").contains("`missing`"));
    assert!(error("registry").contains("could not find `Cargo.toml`"));
    assert!(error("nowhere").contains("is not a folder"));
}

#[test]
fn the_recommended_versions_are_the_workspaces() {
    let drop_in = PathBuf::from(doctor::own_drop_in());
    let version = &read(&drop_in.join("Cargo.toml"))["package"]["version"];
    assert_eq!(version.as_str().unwrap(), VERSION.to_string());
    let dependencies = &read(&drop_in.join("../../Cargo.toml"))["workspace"]["dependencies"];
    assert_eq!(dependencies["wasmtime"]["version"].as_str(), Some(WASMTIME));
    assert_eq!(dependencies["cranelift-codegen"]["version"].as_str(), Some(CRANELIFT));
}
