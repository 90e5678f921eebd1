//! Tests the runner on this machine's own architecture, which needs no emulator.

#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::process::Command;
use std::sync::Arc;

use clap::ValueEnum;
use hoistway_exec::{Level, Report, Worker, seeded_case};
use regalloc2::observer::{self, Call};

fn runner() -> Command {
    Command::new(env!("CARGO_BIN_EXE_swapped-exec"))
}

/// The exit status, and all that was printed.
fn finish(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn run_clif(body: &str, expectation: &str) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!(
        "test run\ntarget {ARCH}\nfunction %f(i64) -> i64 {{\nblock0(v0: i64):\n{body}\n}}\n\
         ; run: {expectation}\n"
    );
    std::fs::write(&file, text).unwrap();
    finish(runner().args(["clif", ARCH]).arg(file.path()))
}

#[test]
fn a_run_test_passes_only_if_it_returns_the_right_value() {
    let double = "v1 = iadd v0, v0\nreturn v1";
    let (status, output) = run_clif(double, "%f(21) == 42");
    assert_eq!(status, Some(0), "{output}");
    assert!(output.contains("with hoistway: 1 files passed"), "{output}");

    for (body, reason) in [
        (double, "actual: 42"),
        ("trap user7", "trapped with user7"),
        ("v1 = load.i64 notrap v0\nreturn v1", "crashed with signal 11"),
    ] {
        let (status, output) = run_clif(body, "%f(21) == 43");
        assert_eq!(status, Some(1), "{output}");
        assert!(output.contains(reason), "{output}");
    }
}

#[test]
fn a_missing_tool_is_named_and_has_its_own_status() {
    let (status, output) = finish(runner().args(["worker", "cranelift-s390x"]).env("PATH", ""));
    assert_eq!(status, Some(3));
    assert!(output.contains("`s390x-linux-gnu-gcc` is needed"), "{output}");
}

#[test]
fn every_style_is_captured() {
    for style in ["interpreter", "dynamic", "kernel", "scanner"] {
        let folder = tempfile::tempdir().unwrap();
        let arguments = ["style", "aarch64", style, "--count", "2", "--capture"];
        let (status, output) = finish(runner().args(arguments).arg(folder.path()));
        assert_eq!(status, Some(0), "{output}");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2, "{style}");
    }
}

fn reports(level: Level, check: bool, count: u64) -> Vec<Report> {
    let mut worker = Worker::new(level, check).unwrap();
    let cases = (0..count).map(|seed| seeded_case(seed, 3000)).chain([vec![], vec![0xff; 4096]]);
    cases.map(|case| worker.run(&case, false)).collect()
}

/// The only test that compiles in this process, as an observer sees every thread.
#[test]
fn fuzz_cases_are_varied_and_repeatable_and_expose_lost_moves() {
    let native = Level::from_str(&format!("cranelift-{ARCH}"), false).unwrap();
    let programs = ["i128", "SIMD", "atomics", "jump tables", "tail calls", "exception caught"];
    let modules = ["simd", "gc", "exceptions", "tail_call", "fuel", "epochs"];
    for (level, wanted) in [(native, programs), (Level::Wasmtime, modules)] {
        let correct = reports(level, true, 100);
        let (mut seen, mut returned) = (BTreeSet::<&str>::new(), 0);
        for report in &correct {
            let Report::Ran { features, .. } = report else { panic!("{level:?}: {report:?}") };
            returned += usize::from(features.contains("returned"));
            seen.extend(features);
        }
        assert!(seen.is_superset(&wanted.into()), "{level:?}: {seen:?}");
        assert!(returned > 70, "{level:?}: only {returned} cases return");
        assert_eq!(reports(level, false, 100), correct);
    }

    // Wrong code is safe to run only in the loader's process.
    let correct = reports(native, false, 16);
    let _sabotage = observer::register(Arc::new(|call: &mut Call<'_>| {
        if let Ok(success) = &mut call.result {
            success.output.edits.pop();
        }
    }));
    let exposed = reports(native, false, 16).iter().zip(&correct).filter(|(a, b)| a != b).count();
    assert!(exposed > 8, "a lost move changed only {exposed} outcomes");
}
